"""A column's latest window, as sixteen block means, against the nearest of its normal windows."""

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Singles,
    aligned,
    every,
    lesser,
    load,
    multiply_add,
    spread,
    store,
)

BLOCKS = 16
GRAIN = 2.0**-12
"""Readings are summed as whole multiples of this. The sums are then exact, wherever they began."""
AT_ONCE = 4
"""The normal windows of a view are a multiple of this many."""


@kernel
def running_sums(rows: Floats, columns: Ints, earlier: Floats, low: Floats, high: Floats) -> Floats:
    """Return the (column, time) sums `earlier`, those of the rows' `columns`, and some padding.

    Readings are kept within the bounds, which give way as far as the recent mean has moved from 0.
    Fixed ones would flatten a sound cycle whose level has drifted.
    """
    width, before = earlier.shape
    sums = np.empty((width, before + len(rows) + LANES))
    for column in range(width):
        own, old = sums[column], earlier[column]
        for row in range(before):
            own[row] = old[row]
        total, share = old[-1], GRAIN / before
        for row in range(len(rows)):
            level = (total - own[row]) * share
            value = max(rows[row, columns[column]], low[column] + min(level, 0))
            total += np.rint(min(value, high[column] + max(level, 0)) / GRAIN)
            own[before + row] = total
        own[before + len(rows) :] = total
    return sums


def windows_at(sums: Floats, ends: Ints, block: int) -> Singles:
    """Return (window, block) means, newest first and less their own mean, of one column's sums."""
    means = -np.diff(sums[ends[:, None] - block * np.arange(BLOCKS + 1)]) / block
    return np.asarray(np.rint(means - means.mean(axis=1, keepdims=True)) * GRAIN, np.float32)


def nearest_gaps(
    sums: Floats, firsts: Ints, columns: Ints, blocks: Ints, normal: Singles, hidden: Ints
) -> Singles:
    """Return (view, time): the root mean square gap from each window to the nearest normal one.

    A view is a column and a block length, and `normal` is (view, window, block). Windows end at the
    16 places in `sums` from each of `firsts` on. `hidden` is (view, first, 2): the range of normal
    windows that those may not be matched with.
    """
    squares = np.empty((len(columns), len(firsts) * LANES), np.float32)

    def work(start: int, stop: int) -> None:
        _nearest(sums, firsts, start, stop, columns, blocks, normal, hidden, squares)

    across_cores(work, len(firsts), 2**22 // normal.size + 1)
    return np.sqrt(squares / BLOCKS, out=squares)


@kernel
def _nearest(
    sums: Floats,
    firsts: Ints,
    start: int,
    stop: int,
    columns: Ints,
    blocks: Ints,
    normal: Singles,
    hidden: Ints,
    squares: Singles,
) -> None:
    means = aligned(BLOCKS * LANES).reshape(BLOCKS, LANES)
    for view in range(len(columns)):
        own = normal[view]
        for at in range(start, stop):
            _block_means(sums[columns[view]], firsts[at], blocks[view], means)
            least, low, high = every(1e30), hidden[view, at, 0], hidden[view, at, 1]
            for window in range(0, len(own), AT_ONCE):
                if window + AT_ONCE > low and window < high:
                    continue
                a = b = c = d = every(0)
                for block in range(BLOCKS):
                    mean = load(means, (block,))
                    gap = mean - spread(own, (window, block))
                    a = multiply_add(gap, gap, a)
                    gap = mean - spread(own, (window + 1, block))
                    b = multiply_add(gap, gap, b)
                    gap = mean - spread(own, (window + 2, block))
                    c = multiply_add(gap, gap, c)
                    gap = mean - spread(own, (window + 3, block))
                    d = multiply_add(gap, gap, d)
                least = lesser(least, lesser(lesser(a, b), lesser(c, d)))
            store(squares, (view, at * LANES), least)


@subroutine(forceinline=True)
def _block_means(sums: Floats, first: int, length: int, means: Singles) -> None:
    """Fill (block, lane) for the sixteen windows that end from `first` on."""
    total = every(0)
    for block in range(BLOCKS):
        end = first - block * length
        for lane in range(LANES):
            means[block, lane] = sums[np.uint64(end + lane)] - sums[np.uint64(end + lane - length)]
        total = total + load(means, (block,))
    centre, gain = total * every(1 / BLOCKS), every(GRAIN / length)
    for block in range(BLOCKS):
        store(means, (block,), (load(means, (block,)) - centre) * gain)
