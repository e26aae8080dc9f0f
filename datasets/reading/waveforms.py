"""The features of a step of raw vibration or current: its size, impacts, bands and envelope."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

FEWEST_SAMPLES = 32
"""In one step. With fewer, the lowest band would have no line of the spectrum."""
_TAPER = 0.125
"""The share of a step that fades at each end. More leaks less, but makes the features noisier."""
_EDGES = (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
"""Of the bands, as shares of the sampling rate: the three highest octaves, and all below them."""


def feature_names(channel: str, rate: float) -> list[str]:
    edges = (f"{float(f'{rate * edge:.3g}'):.10g}" for edge in _EDGES)
    bands = (f"{low}-{high} Hz" for low, high in pairwise(edges))
    features = ("rms", "peak", "kurtosis", *bands, "envelope rms", "envelope peak")
    return [f"{channel} {feature}" for feature in features]


def features(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (feature, step) values of (step, sample) readings, in the readings' unit.

    Gaps count as the step's mean. A step of which they are more than a tenth has no features.
    """
    from scipy import fft

    count, is_read = steps.shape[1], np.isfinite(steps)
    mean = np.where(is_read, steps, 0).sum(axis=1) / np.maximum(is_read.sum(axis=1), 1)
    swing = np.where(is_read, steps - mean[:, None], 0)
    squares = swing * swing
    power = squares.mean(axis=1)
    kurtosis = (squares * squares).mean(axis=1) / np.where(power > 0, power * power, np.inf)

    # Without a window, a strong low tone would leak into every band, by how the step cuts it.
    to_edge = np.minimum(np.arange(count), np.arange(count)[::-1]) / count
    window = np.sin(np.pi / 2 * np.minimum(to_edge / _TAPER, 1)) ** 2
    window /= np.sqrt(np.mean(window**2))
    spectrum, shares = fft.rfft(swing * window), fft.rfftfreq(count)
    energy = 2 * np.abs(spectrum) ** 2 / count**2
    bands = [energy[:, (shares > a) & (shares <= b)].sum(axis=1) for a, b in pairwise(_EDGES)]

    # Impacts ring in the two highest bands. The envelope of those shows how they repeat.
    envelope = np.abs(fft.ifft(2 * spectrum * (shares > _EDGES[2]), count))
    envelope -= window * (envelope.mean(axis=1, keepdims=True) / window.mean())
    line = 2 * np.abs(fft.rfft(envelope)).max(axis=1) / window.sum()

    peak = np.abs(swing + mean[:, None]).max(axis=1)
    found = [np.sqrt(power + mean**2), peak, kurtosis, *np.sqrt(bands), envelope.std(axis=1), line]
    return np.where(is_read.mean(axis=1) >= 0.9, found, np.nan)
