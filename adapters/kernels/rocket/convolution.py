"""Dilated convolutions over cases, pooled into features: the one transform of the ROCKET family.

Cases lie interleaved in a flat signal, either sixteen of them or one. A vector is then one step of
sixteen cases, or sixteen steps of one case, and the same loops give the same bits either way.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sensorbench.adapters.arrays import Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Lanes,
    Singles,
    aligned,
    every,
    greater,
    if_below,
    largest,
    load,
    multiply_add,
    spread,
    store,
    total,
)
from sensorbench.adapters.kernels.series import PackedCases, case_of

MOST_TAPS = 11
STRIDE = 4 * LANES
"""Outputs computed at once. Signals and outputs need this much room past their end."""
_LONGEST_INTERLEAVED = 512
"""Sixteen longer cases would not fit the first-level cache."""
_FEWEST_INTERLEAVED = 8
_KERNELS_PER_PIECE = 2500


Taps: TypeAlias = tuple[Ints, Ints, Ints, Ints, Singles]
Pooling: TypeAlias = tuple[Ints, Ints, Singles, bool]


@dataclass(frozen=True)
class Kernels:
    """Kernel k has the terms `term_starts[k] : term_starts[k + 1]`, one for each of its channels.

    Its features are the share of its outputs above each of its thresholds and, with `maxima`, its
    largest output. All the shares come first.
    """

    lengths: Ints
    dilations: Ints
    paddings: Ints
    term_starts: Ints
    channels: Ints
    """(term,)"""
    weights: Singles
    """(term, tap)"""
    threshold_starts: Ints
    thresholds: Singles
    maxima: bool

    @property
    def n_features(self) -> int:
        """How many features a case gets."""
        return len(self.thresholds) + self.maxima * len(self.lengths)

    @property
    def reach(self) -> int:
        """The most steps between a kernel's first and last tap."""
        return int(((self.lengths - 1) * self.dilations).max())

    @property
    def taps(self) -> Taps:
        """What `convolve` needs, in a form that compiled code can take."""
        return self.lengths, self.dilations, self.term_starts, self.channels, self.weights


def transform(series: PackedCases, kernels: Kernels) -> Singles:
    """Return (case, feature). A case too short for a kernel gets zeros added, for one output."""
    lengths, reach, count = series.lengths, kernels.reach, len(kernels.lengths)
    features = np.empty((len(lengths), kernels.n_features), np.float32)
    order = np.argsort(lengths, kind="stable")
    short = np.count_nonzero(lengths <= _LONGEST_INTERLEAVED)
    short -= short % LANES if short % LANES < _FEWEST_INTERLEAVED else 0
    groups = [order[start : min(start + LANES, short)] for start in range(0, short, LANES)]
    groups += list(order[short:, None])
    shares = -(-count // _KERNELS_PER_PIECE)
    pooling = kernels.paddings, kernels.threshold_starts, kernels.thresholds, kernels.maxima

    def work(piece: int, _: int) -> None:
        group, share = divmod(piece, shares)
        first, stop = count * share // shares, count * (share + 1) // shares
        _transform(series, groups[group], kernels.taps, pooling, reach, first, stop, features)

    across_cores(work, len(groups) * shares, 1)
    return features


@subroutine(forceinline=True)
def convolve(
    signal: Singles, start: int, width: int, taps: Taps, k: int, size: int, outputs: Singles
) -> None:
    """Write `size` outputs of kernel k, whose first tap begins at `signal[channel, start]`."""
    lengths, dilations, term_starts, channels, weights = taps
    length, gap, first, stop = lengths[k], dilations[k] * width, term_starts[k], term_starts[k + 1]
    for place in range(0, size, STRIDE):
        a = b = c = d = every(0)
        for term in range(first, stop):
            at = channels[np.uint64(term)] * signal.shape[1] + start + place
            # Against a constant bound the loop is unrolled, with no loop left for a remainder.
            for tap in range(MOST_TAPS):
                weight = spread(weights, (term, tap))
                a = multiply_add(weight, load(signal, (0, at)), a)
                b = multiply_add(weight, load(signal, (0, at + LANES)), b)
                c = multiply_add(weight, load(signal, (0, at + 2 * LANES)), c)
                d = multiply_add(weight, load(signal, (0, at + 3 * LANES)), d)
                at += gap
                if tap + 1 == length:
                    break
        store(outputs, (place,), a)
        store(outputs, (place + LANES,), b)
        store(outputs, (place + 2 * LANES,), c)
        store(outputs, (place + 3 * LANES,), d)


@subroutine
def interleave(series: PackedCases, cases: Ints, width: int, margin: int, steps: int) -> Singles:
    """Return a (channel, step * width) signal of the cases, between `margin` steps of zeros."""
    size = ((steps + 2 * margin) * width + STRIDE) // LANES * LANES + LANES
    signal = aligned(series.width * size).reshape(series.width, size)
    for lane in range(len(cases)):
        case = case_of(series, cases[lane])
        for channel in range(series.width):
            for step in range(case.shape[1]):
                signal[channel, np.uint64((margin + step) * width + lane)] = case[channel, step]
    return signal


@kernel
def _transform(
    series: PackedCases,
    cases: Ints,
    taps: Taps,
    pooling: Pooling,
    reach: int,
    first: int,
    stop: int,
    features: Singles,
) -> None:
    """Fill in the features of kernels `first` to `stop` for cases in order of length."""
    paddings, threshold_starts, thresholds, maxima = pooling
    kernel_lengths, dilations = taps[:2]
    width = LANES if len(cases) > 1 else 1
    spare = aligned(LANES)
    for lane in range(LANES):
        case = cases[min(lane, len(cases) - 1)]
        spare[lane] = series.starts[case + 1] - series.starts[case]
    lengths, shortest, longest = load(spare, (0,)), int(spare[0]), int(spare[-1])
    for lane in range(LANES):
        spare[lane] = lane // width
    lane_steps = load(spare, (0,))
    margin = reach // 2
    signal = interleave(series, cases, width, margin, max(longest, reach + 1))
    outputs = aligned(longest * width + STRIDE)
    one, nothing = every(1), every(-np.inf)

    for k in range(first, stop):
        lost = (kernel_lengths[k] - 1) * dilations[k] - 2 * paddings[k]
        counts = greater(lengths - every(lost), one)
        size = max(longest - lost, 1) * width
        convolve(signal, (margin - paddings[k]) * width, width, taps, k, size, outputs)
        # Outputs past the end of a case become too low to count in any feature.
        whole = max(shortest - lost, 1) * width // LANES * LANES
        for place in range(whole, (size + STRIDE - 1) // STRIDE * STRIDE, LANES):
            steps = lane_steps + every(place if width == 1 else place // LANES)
            store(outputs, (place,), if_below(steps, counts, load(outputs, (place,)), nothing))
        for feature in range(threshold_starts[k], threshold_starts[k + 1]):
            above = _count_above(outputs, size, spread(thresholds, (feature,)))
            share = (every(total(above)) if width == 1 else above) / counts
            _scatter(share, spare, cases, features, feature)
        if maxima:
            top = _maximum(outputs, size)
            top = every(largest(top)) if width == 1 else top
            _scatter(top, spare, cases, features, len(thresholds) + k)


@subroutine(forceinline=True)
def _count_above(outputs: Singles, size: int, threshold: Lanes) -> Lanes:
    one = every(1)
    a = b = c = d = every(0)
    for place in range(0, size, STRIDE):
        a = if_below(threshold, load(outputs, (place,)), a + one, a)
        b = if_below(threshold, load(outputs, (place + LANES,)), b + one, b)
        c = if_below(threshold, load(outputs, (place + 2 * LANES,)), c + one, c)
        d = if_below(threshold, load(outputs, (place + 3 * LANES,)), d + one, d)
    return (a + b) + (c + d)


@subroutine(forceinline=True)
def _maximum(outputs: Singles, size: int) -> Lanes:
    top = every(-np.inf)
    for place in range(0, size, STRIDE):
        a = greater(load(outputs, (place,)), load(outputs, (place + LANES,)))
        b = greater(load(outputs, (place + 2 * LANES,)), load(outputs, (place + 3 * LANES,)))
        top = greater(top, greater(a, b))
    return top


@subroutine(forceinline=True)
def _scatter(values: Lanes, spare: Singles, cases: Ints, features: Singles, feature: int) -> None:
    store(spare, (0,), values)
    for lane in range(len(cases)):
        features[np.uint64(cases[lane]), np.uint64(feature)] = spare[lane]
