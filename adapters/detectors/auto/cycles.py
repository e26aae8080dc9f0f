"""The columns that repeat a cycle, each compared with its normal cycles at three lengths."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels import cycles
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.cycles import AT_ONCE, BLOCKS
from sensorbench.adapters.kernels.lanes import LANES, Singles

REPEATS = 0.5
"""A column has a cycle if its autocorrelation falls and then rises again by this much."""
SEARCHED_CELLS, FEWEST_SEARCHED = 2**21, 8192
USUAL_PERIOD, LONGEST_BLOCK = 128, 512
MOST_COLUMNS = 16
WINDOWS, FEWEST_WINDOWS = 2048, 64
"""The normal windows of each length, which the columns share. Time and memory grow with them."""
HIDDEN_SHARE = 1 / 8
"""A training row is judged without the windows within this share of the rows on either side."""


@dataclass(frozen=True)
class Cycles:
    """A view is one column's windows of one length: a moment, a quarter cycle, or two cycles."""

    columns: Ints
    low: Floats
    high: Floats
    """Each column's bounds, so that a spike does not linger in a window."""
    owners: Ints
    """For each view, as all that follow: its place in `columns`. They are in order."""
    blocks: Ints
    normal: Singles
    """(view, window, block)."""
    usual: Singles
    gains: Singles
    """They put what a gap exceeds the `usual` one by on the scale of the column's shortest view."""

    @classmethod
    def fit(
        cls, rows: Floats, ages: Ints, judged: Ints, least: Floats, everywhere: bool
    ) -> "tuple[Cycles, Singles] | None":
        """Return the cycles, and the held-out (time, column) residuals of the `judged` rows.

        `ages` counts the rows of each stretch from 1, and `least` is each column's least scale.
        With `everywhere`, the columns that have no cycle get views too.
        """
        periods, strengths = find_periods(rows)
        columns = np.sort(np.argsort(-strengths, kind="stable")[:MOST_COLUMNS])
        columns = np.arange(len(periods)) if everywhere else columns[strengths[columns] > REPEATS]
        periods = np.where(strengths > REPEATS, periods, USUAL_PERIOD)[columns]
        lengths = np.c_[periods * 0, np.maximum(periods / 4, 32), np.maximum(2 * periods, 128)]
        blocks = np.rint(lengths / BLOCKS).clip(1, LONGEST_BLOCK).astype(np.int64)
        # Holding a window out hides all that overlap it, and enough must be left.
        longest = np.sort(ages)[::-1]
        needed = np.minimum(3 * BLOCKS * blocks, len(ages) - 1)
        is_possible = longest[needed] >= BLOCKS * blocks
        if not is_possible.any():
            return None
        owners, blocks = is_possible.nonzero()[0], blocks[is_possible]
        low, high = rows.min(axis=0)[columns], rows.max(axis=0)[columns]
        before = BLOCKS * blocks.max()
        sums = cycles.running_sums(rows, columns, np.zeros((len(columns), before)), low, high)
        count = min(max(WINDOWS // len(columns), FEWEST_WINDOWS), len(rows)) // AT_ONCE * AT_ONCE
        ends = [_scattered(np.flatnonzero(ages >= BLOCKS * block), count) for block in blocks]
        views = list(zip(owners, ends, blocks, strict=True))
        normal = np.array([cycles.windows_at(sums[c], before + e, b) for c, e, b in views])

        firsts, places = np.unique(judged // LANES, return_inverse=True)
        firsts = firsts * LANES
        hidden = np.array([_hidden(each, firsts, block) for _, each, block in views])
        gaps = cycles.nearest_gaps(sums, before + firsts, owners, blocks, normal, hidden)
        gaps = gaps.take(places * LANES + judged % LANES, axis=1)
        usual, scales = np.zeros((2, len(owners), 1), np.float32)
        for view, each in enumerate(gaps):
            whole = each[ages[judged] >= BLOCKS * blocks[view]]
            whole = whole[:: len(whole) // 10_000 + 1].astype(float) if len(whole) else np.zeros(1)
            usual[view] = np.median(whole)
            power = np.mean(np.maximum(whole - usual[view], 0) ** 8)
            scales[view] = (power + least[columns[owners[view]]] ** 8) ** (1 / 8)
        margin = np.maximum(high - low, 1) / 2
        found = cls(columns, low - margin, high + margin, owners, blocks, normal, usual, scales)
        found = replace(found, gains=scales[np.searchsorted(owners, owners)] / scales)
        return found, found._joined(gaps, ages[judged])

    @property
    def reach(self) -> int:
        """The rows of the longest window."""
        return BLOCKS * int(self.blocks.max())

    def start(self) -> Floats:
        """Return the (column, time) running sums that a recording begins with."""
        return np.zeros((len(self.columns), self.reach))

    def residuals(self, rows: Floats, earlier: Floats, seen: int) -> Singles:
        """Return (time, one of `columns`) for the next rows, and move the `earlier` sums on."""
        sums = cycles.running_sums(rows, self.columns, earlier, self.low, self.high)
        before = earlier.shape[1]
        earlier[:] = sums[:, len(rows) : -LANES]
        firsts = np.arange(before, before + len(rows), LANES)
        nothing = np.zeros((len(self.owners), len(firsts), 2), np.int64)
        gaps = cycles.nearest_gaps(sums, firsts, self.owners, self.blocks, self.normal, nothing)
        return self._joined(gaps, np.arange(seen + 1, seen + 1 + len(rows)))

    def _joined(self, gaps: Singles, ages: Ints) -> Singles:
        """Return each column's worst view. A window that is not yet full says nothing."""
        worst = np.zeros((len(self.columns), len(ages)), np.float32)
        _worst_views(gaps, ages, self.owners, self.blocks, self.usual, self.gains, worst)
        return worst.T


@kernel
def _worst_views(
    gaps: Singles,
    ages: Ints,
    owners: Ints,
    blocks: Ints,
    usual: Singles,
    gains: Singles,
    worst: Singles,
) -> None:
    for view, owner in enumerate(owners):
        for row in range(len(ages)):
            if ages[row] >= BLOCKS * blocks[view]:
                excess = (gaps[view, row] - usual[view, 0]) * gains[view, 0]
                worst[owner, row] = max(worst[owner, row], excess)


def find_periods(rows: Floats) -> tuple[Ints, Floats]:
    """Return each column's period in rows, and how well it repeats, from 0 to 1."""
    rows = rows[-max(SEARCHED_CELLS // rows.shape[1], FEWEST_SEARCHED) :]
    series, lags = (rows - rows.mean(axis=0)).T.astype(np.float32), len(rows) // 4 + 1
    size = scipy.fft.next_fast_len(len(rows) + lags, real=True)
    likeness = scipy.fft.irfft(np.abs(scipy.fft.rfft(series, size)) ** 2, size)[:, :lags]
    likeness /= likeness[:, :1] + 1e-9
    recovery = likeness - np.maximum(np.minimum.accumulate(likeness, axis=1), 0)
    strengths = recovery.max(axis=1)
    # Multiples of a period repeat as well as it does, so take the first peak that comes close.
    is_peak = recovery >= np.maximum(np.roll(recovery, -1, axis=1), 0.9 * strengths[:, None])
    return is_peak.argmax(axis=1), strengths.astype(float)


def _scattered(places: Ints, count: int) -> Ints:
    """Choose by the golden ratio: even spacing could meet the same phase of every cycle."""
    if len(places) <= count:
        return places[np.arange(count) * len(places) // count]
    return np.sort(places[(np.arange(count) * (5**0.5 - 1) / 2 % 1 * len(places)).astype(int)])


def _hidden(ends: Ints, firsts: Ints, block: int) -> Ints:
    """Return (first, 2): the range of the normal windows that lie too near to each first row."""
    reach = max(HIDDEN_SHARE * (ends[-1] - ends[0]), BLOCKS * block / 2)
    return np.asarray(np.searchsorted(ends, firsts[:, None] + [-reach, LANES + reach]))
