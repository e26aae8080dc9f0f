"""ROCKET features of trailing windows, from one pass of each kernel along the recording."""

import numpy as np

from sensorbench.adapters.arrays import Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Singles,
    aligned,
    every,
    greater,
    if_below,
    load,
    spread,
    store,
)
from sensorbench.adapters.kernels.rocket.convolution import (
    STRIDE,
    Kernels,
    Taps,
    convolve,
)

_WINDOWS_PER_PIECE = 256


def window_features(rows: Singles, ends: Ints, length: int, kernels: Kernels) -> Singles:
    """Return what `transform` gives for each window, under kernels drawn as `trailing`."""
    features = np.empty((len(ends), kernels.n_features), np.float32)

    def work(start: int, stop: int) -> None:
        stretch = rows[ends[start] - length + 1 : ends[stop - 1] + 1]
        signal = np.zeros((rows.shape[1], len(stretch) + STRIDE), np.float32)
        signal[:, : len(stretch)] = stretch.T
        firsts = ends[start:stop] - ends[start]
        _pool(signal, firsts, length, kernels.taps, kernels.thresholds, features[start:stop])

    across_cores(work, len(ends), _WINDOWS_PER_PIECE)
    return features


@kernel
def _pool(
    signal: Singles, firsts: Ints, length: int, taps: Taps, thresholds: Singles, features: Singles
) -> None:
    lengths, dilations = taps[:2]
    steps = firsts[-1] + length
    outputs, counts, tops = aligned(steps + STRIDE), aligned(steps + LANES), aligned(steps + LANES)
    one, n_kernels = every(1), len(lengths)
    for k in range(n_kernels):
        span = (lengths[k] - 1) * dilations[k]
        convolve(signal, 0, 1, taps, k, steps - span, outputs)
        threshold = spread(thresholds, (k,))
        for first in range(0, firsts[-1] + 1, LANES):
            above, top = every(0), every(-np.inf)
            for place in range(first, first + length - span):
                output = load(outputs, (place,))
                above, top = if_below(threshold, output, above + one, above), greater(top, output)
            store(counts, (first,), above / every(length - span))
            store(tops, (first,), top)
        for window in range(len(firsts)):
            features[window, k] = counts[firsts[window]]
            features[window, n_kernels + k] = tops[firsts[window]]
