"""Drawing the kernels of ROCKET (Dempster et al. 2020) and MiniRocket (Dempster et al. 2021)."""

from itertools import combinations

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.lanes import Singles, aligned
from sensorbench.adapters.kernels.rocket.convolution import (
    MOST_TAPS,
    STRIDE,
    Kernels,
    Taps,
    convolve,
    interleave,
)
from sensorbench.adapters.kernels.series import PackedCases

_LENGTHS = (7, 9, MOST_TAPS)
_PATTERNS = np.array(
    [[2 if tap in high else -1 for tap in range(9)] for high in combinations(range(9), 3)],
    np.float32,
)
"""MiniRocket's 84 kernels: every way to weigh three of nine taps with 2, and the rest with -1."""
_MOST_DILATIONS = 32
_GRID = 8
"""A classifier's random weights are multiples of one over this, so that they compress well."""


def draw_rocket(
    count: int, steps: int, width: int, seed: int, *, trailing: bool = False
) -> Kernels:
    """Return random kernels for series of `steps` rows and `width` channels.

    `trailing` kernels fit inside a window and have no padding, so that overlapping windows share
    their outputs. Those that lose their padding keep their weights uncentred instead, because
    centred weights alone cannot see a level.
    """
    random = np.random.default_rng(seed)
    lengths = random.choice(_LENGTHS, count)
    if trailing:
        lengths = np.minimum(lengths, steps)
    widest = np.maximum((steps - 1) / np.maximum(lengths - 1, 1), 1)
    dilations = (widest ** random.random(count)).astype(np.int64)
    padded = random.random(count) < 0.5
    sizes = _subset_sizes(random, np.minimum(lengths, width))
    # Like kernels in a row make the lengths of their loops predictable.
    order = np.lexsort((dilations, padded, lengths, sizes))
    lengths, dilations, padded, sizes = (
        lengths[order],
        dilations[order],
        padded[order],
        sizes[order],
    )

    taps = np.repeat(lengths, sizes)[:, None]
    used = np.arange(MOST_TAPS) < taps
    weights = random.standard_normal(used.shape, np.float32) * used
    centred = used & ~np.repeat(padded | (lengths == 1), sizes)[:, None] if trailing else used
    weights -= centred * (weights.sum(axis=1, keepdims=True) / taps.astype(np.float32))
    if not trailing:  # Rounding the running sums keeps each total at 0.
        weights = np.diff(np.rint(weights.cumsum(axis=1) * _GRID) / _GRID, prepend=np.float32(0))
    term_starts = np.append(0, np.cumsum(sizes))
    return Kernels(
        lengths,
        dilations,
        (padded & (not trailing)) * (lengths - 1) * dilations // 2,
        term_starts,
        _deal_channels(term_starts, width, random.random(len(weights))),
        weights,
        np.arange(count + 1),
        random.uniform(-1, 1, count).astype(np.float32),
        maxima=True,
    )


def draw_minirocket(n_features: int, steps: int, series: PackedCases, seed: int) -> Kernels:
    """Return the fixed kernels, with thresholds at quantiles of their outputs on random cases.

    The number of features is rounded down to a multiple of 84, and is at least 84.
    """
    random = np.random.default_rng(seed)
    patterns, width = len(_PATTERNS), series.width
    dilations, shares = _spread_dilations(max(n_features // patterns, 1), steps)
    level, pattern = np.divmod(np.arange(len(dilations) * patterns), patterns)
    sizes = _subset_sizes(random, np.full(len(level), min(width, 9)))
    term_starts = np.append(0, np.cumsum(sizes))
    kernels = Kernels(
        np.full(len(level), 9),
        dilations[level],
        4 * dilations[level] * ((level + pattern) % 2 == 0),
        term_starts,
        _deal_channels(term_starts, width, random.random(term_starts[-1])),
        _PATTERNS[np.repeat(pattern, sizes)],
        np.append(0, np.cumsum(shares[level])),
        np.empty(patterns * shares.sum(), np.float32),
        maxima=False,
    )
    # Multiples of the golden ratio cover (0, 1) evenly, however many of them a kernel gets.
    quantiles = np.arange(1, kernels.n_features + 1) * (1 + 5**0.5) / 2 % 1
    examples = random.integers(len(series.lengths), size=len(level))
    reach = kernels.reach
    for case in np.unique(examples):
        chosen = np.flatnonzero(examples == case)
        outputs = np.sort(_padded_outputs(series, np.array([case]), kernels.taps, chosen, reach))
        _set_thresholds(kernels.thresholds, kernels.threshold_starts, chosen, outputs, quantiles)
    return kernels


def _subset_sizes(random: np.random.Generator, most: Ints) -> Ints:
    """Return how many channels each kernel gets: from 1 to `most`, and small numbers more often."""
    sizes: Ints = ((most + 1) ** random.random(len(most))).astype(np.int64)
    return sizes


def _spread_dilations(count: int, steps: int) -> tuple[Ints, Ints]:
    """Return dilations on a log scale, and how many of a pattern's `count` features each gets."""
    places = min(count, _MOST_DILATIONS)
    scale = np.geomspace(1, max((steps - 1) / 8, 1), places).astype(np.int64)
    dilations, repeats = np.unique(scale, return_counts=True)
    shares = repeats * count // places
    shares[: count - shares.sum()] += 1
    return dilations, shares


@kernel
def _deal_channels(term_starts: Ints, width: int, uniform: Floats) -> Ints:
    """Return distinct random channels for each kernel. The first goes round, so none is missed."""
    channels, others = np.empty(len(uniform), np.int64), np.empty(width - 1, np.int64)
    for place in range(width - 1):
        others[place] = place + 1
    for k in range(len(term_starts) - 1):
        start = term_starts[k]
        channels[start] = k % width
        for place in range(term_starts[k + 1] - start - 1):
            pick = place + int(uniform[start + place] * (len(others) - place))
            others[place], others[pick] = others[pick], others[place]
            channels[start + place + 1] = (k + others[place]) % width
    return channels


@kernel
def _padded_outputs(
    series: PackedCases, case: Ints, taps: Taps, chosen: Ints, reach: int
) -> Singles:
    dilations = taps[1]
    steps = series.starts[case[0] + 1] - series.starts[case[0]]
    signal = interleave(series, case, 1, reach // 2, steps)
    outputs = aligned(len(chosen) * steps + STRIDE)
    for place in range(len(chosen)):
        k = chosen[place]
        start = reach // 2 - 4 * dilations[k]
        convolve(signal, start, 1, taps, k, steps, outputs[place * steps :])
    return outputs[: len(chosen) * steps].reshape(len(chosen), steps)


@kernel
def _set_thresholds(
    thresholds: Singles, starts: Ints, chosen: Ints, ordered: Singles, quantiles: Floats
) -> None:
    last = ordered.shape[1] - 1
    for row in range(len(chosen)):
        k = chosen[row]
        for feature in range(starts[k], starts[k + 1]):
            place = quantiles[feature] * last
            low, high = ordered[row, int(place)], ordered[row, min(int(place) + 1, last)]
            thresholds[feature] = low + (place - int(place)) * (high - low)
