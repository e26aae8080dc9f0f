"""Cases of any lengths, scaled and packed as the DTW and ROCKET kernels read them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.arrays import FARTHEST, Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel, subroutine
from sensorbench.adapters.kernels.lanes import Singles

CASE_SCALINGS = ("none", "standard", "per-case")
"""Each channel as it is, by its centre and spread in training, or by those within each case."""
_WILD = 1e4


class PackedCases(NamedTuple):
    """Cases laid end to end, each as a flat (channel, time) array."""

    values: Singles
    starts: Ints
    """Each case's first step if all were one recording, and then the number of all steps."""
    width: int

    @property
    def lengths(self) -> Ints:
        """The number of steps of each case."""
        return self.starts[1:] - self.starts[:-1]


@dataclass(frozen=True)
class Packer:
    """Brings cases near zero and one, where float32 holds them well, and packs them."""

    by: tuple[Floats, Floats] | None
    """The (1, channel) centres and spreads, or None where each case is scaled by its own."""

    @classmethod
    def fit(cls, cases: Floats | Sequence[Floats], scaling: str) -> "Packer":
        """Learn one of `CASE_SCALINGS` from (channel, time) cases."""
        if scaling == "per-case":
            return cls(None)
        means, deviations = _moments(*_join(cases))
        centre = _median(means)
        squares = np.square(means - centre) + np.square(deviations)
        # One case with an instrument's error code in it must not flatten all the others.
        typical = _median(squares)
        usual = (squares <= _WILD**2 * typical) | (typical == 0)
        spread = np.sqrt((squares * usual).sum(axis=0, keepdims=True) / usual.sum(axis=0))
        if scaling == "none":
            # One power of two for all channels changes no neighbour, and leaves ties as ties.
            spread[:] = 2.0 ** round(math.log2(spread.max() or 1.0))
            centre = np.rint(centre / spread) * spread
        return cls((centre, spread))

    def __call__(self, cases: Floats | Sequence[Floats]) -> PackedCases:
        values, starts = _join(cases)
        scaled = np.empty(len(values), np.float32)
        _scale(values, starts, *(self.by or _moments(values, starts)), scaled)
        return PackedCases(scaled, starts, len(cases[0]))


def covered(rows: Floats, ends: Ints, length: int) -> tuple[Singles, Ints]:
    """Return only the rows that lie in some trailing window, and the windows' ends among them."""
    if ends[-1] - ends[0] == len(ends) - 1:
        first = ends[0] - length + 1
        return rows[first : ends[-1] + 1].astype(np.float32), ends - first
    kept, places = covered_places(ends, length)
    return rows[kept].astype(np.float32), places


def covered_places(ends: Ints, length: int) -> tuple[Ints, Ints]:
    """Return the places that lie in some trailing window, and the windows' ends among them."""
    if ends[-1] - ends[0] == len(ends) - 1:
        return np.arange(ends[0] - length + 1, ends[-1] + 1), ends - (ends[0] - length + 1)
    fresh = np.minimum(np.diff(ends, prepend=-length), length)
    places = np.cumsum(fresh) - 1
    return np.arange(places[-1] + 1) + np.repeat(ends - places, fresh), places


@subroutine(forceinline=True)
def case_of(series: PackedCases, number: int) -> Singles:
    """Return one case as (channel, time)."""
    start, stop, width = series.starts[number], series.starts[number + 1], series.width
    return series.values[start * width : stop * width].reshape(width, stop - start)


def _join(cases: Floats | Sequence[Floats]) -> tuple[Floats, Ints]:
    if isinstance(cases, np.ndarray):
        # A read-only array would be compiled for once more.
        values = cases.ravel() if cases.flags.writeable else cases.flatten()
        return values, np.arange(len(cases) + 1) * cases.shape[2]
    return np.concatenate(cases, axis=None), np.cumsum([0, *(case.shape[1] for case in cases)])


def _median(table: Floats) -> Floats:
    return np.sort(table, axis=0)[len(table) // 2, None].copy()


@kernel(fastmath={"reassoc", "contract"})
def _moments(values: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Return (case, channel) means and deviations."""
    width = len(values) // starts[-1]
    means, deviations = np.empty((len(starts) - 1, width)), np.empty((len(starts) - 1, width))
    for case in range(len(means)):
        length = starts[case + 1] - starts[case]
        for channel in range(width):
            at = starts[case] * width + channel * length
            # Measured from its first value, a still channel has a deviation of exactly 0.
            first, offsets, squares = values[at], 0.0, 0.0
            for step in range(length):
                offset = _less(values[np.uint64(at + step)], first)
                offsets += offset
                squares += offset * offset
            means[case, channel] = first + offsets / length
            deviations[case, channel] = np.sqrt(max(squares - offsets**2 / length, 0.0) / length)
    return means, deviations


@subroutine(fastmath=False)
def _less(a: float, b: float) -> float:
    """Subtract in a way that the caller's freedom to reorder sums does not reach."""
    return a - b


@kernel
def _scale(values: Floats, starts: Ints, centres: Floats, spreads: Floats, scaled: Singles) -> None:
    """The centres and spreads have one row for each case, or one for all."""
    width = centres.shape[1]
    for case in range(len(starts) - 1):
        length, row = starts[case + 1] - starts[case], min(case, len(centres) - 1)
        for channel in range(width):
            centre, gain = centres[row, channel], 1 / (spreads[row, channel] or 1.0)
            at = starts[case] * width + channel * length
            for step in range(length):
                value = (values[np.uint64(at + step)] - centre) * gain
                scaled[np.uint64(at + step)] = min(max(value, -FARTHEST), FARTHEST)
