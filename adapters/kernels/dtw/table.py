"""The warping table of one query against sixteen references, pruned as it is filled.

A cell costs the squared Euclidean distance between two rows. For series of n and m rows, a band b
lets the path stray floor(b * max(n, m)) cells beyond the diagonals through the two corners.
"""

import numpy as np

from sensorbench.adapters.arrays import Ints
from sensorbench.adapters.kernels.compiling import subroutine
from sensorbench.adapters.kernels.dtw.common import STRIP, Strip, add_column, add_costs
from sensorbench.adapters.kernels.lanes import (
    IN_ONE_REGISTER,
    LANES,
    Lanes,
    Singles,
    any_below,
    every,
    if_below,
    lesser,
    load,
    store,
)


@subroutine
def set_fences(n: int, lengths: Ints, band: float, fences: Singles) -> tuple[int, int]:
    """Give each diagonal 0 inside a lane's band and infinity outside. Return the first and last.

    A cell's cost starts from its diagonal's fence, so that lanes with different bands need no
    branch. Diagonal d is at `n + STRIP + d`, and `fences` has room for `n + m + 3 * STRIP`.
    """
    low = high = 0
    for lane in range(LANES):
        m = lengths[lane]
        radius = int(band * max(n, m))
        lowest, highest = max(min(m - n, 0) - radius, 1 - n), min(max(m - n, 0) + radius, m - 1)
        low, high = min(low, lowest), max(high, highest)
        fences[lane], fences[LANES + lane] = lowest, highest + 1
    lows, stops, wall = load(fences, (0,)), load(fences, (LANES,)), every(np.inf)
    for diagonal in range(low - STRIP, high + STRIP + 1):
        inside = if_below(every(diagonal), stops, every(0), wall)
        store(
            fences, ((n + STRIP + diagonal) * LANES,), if_below(every(diagonal), lows, wall, inside)
        )
    return low, high


@subroutine(forceinline=True)
def warp(
    strips: Singles,
    columns: Singles,
    shape: tuple[int, int, int],
    channels: tuple[int, int],
    fences: Singles,
    diagonals: tuple[int, int],
    bounds: Singles,
    above: Singles,
) -> int:
    """Leave the table's last row in `above`, and return its first live column, or -1 if none is.

    The query's n rows are (strip, channel, row), and the m columns (column, channel, lane), both
    flat. `channels` is the first to use and their number. `columns` and `above` have one to spare.

    A cell is live if some lane is below its bound. Paths through other cells cannot win, so each
    strip covers only the columns that live cells reach (pruning and early abandoning in one).
    """
    n, m, width = shape
    wall, bound, size = every(np.inf), load(bounds, (0,)), width * LANES
    for column in range(m + 1):
        store(above, (column * LANES,), wall)
    live = live_stop = 0
    for row in range(0, n, STRIP):
        column, stop = max(live, row + diagonals[0]), min(m, row + STRIP + diagonals[1])
        corner = load(above, ((column - 1) * LANES,)) if column > live else wall
        corner = corner if row else every(0)
        live, cells, at = column, (wall, wall, wall, wall), row * width + channels[0] * STRIP
        while column < stop:
            fence, left_at = n + STRIP + column - row, column * size + channels[0] * LANES
            left, right = _fences(fences, fence), _fences(fences, fence + 1)
            if IN_ONE_REGISTER:
                left, right = add_costs(
                    strips, at, columns, left_at, left_at + size, channels[1], left, right
                )
            else:  # There is room for one column's costs at a time.
                left = add_column(strips, at, columns, left_at, channels[1], left)
            up = load(above, (column * LANES,))
            cells = _advance(cells, corner, up, left)
            store(above, (column * LANES,), _bottom(cells, n - row))
            if not IN_ONE_REGISTER:
                right = _fences(fences, fence + 1)
                right = add_column(strips, at, columns, left_at + size, channels[1], right)
            corner = load(above, ((column + 1) * LANES,))
            cells = _advance(cells, up, corner, right)
            store(above, ((column + 1) * LANES,), _bottom(cells, n - row))
            column += 2
            if column > live_stop:
                lowest = lesser(lesser(cells[0], cells[1]), lesser(cells[2], cells[3]))
                if not any_below(lowest, bound):
                    break
        live_stop = min(column, m)
        while live < live_stop and not any_below(load(above, (live * LANES,)), bound):
            live += 1
        if live >= live_stop:
            return -1
        while not any_below(load(above, ((live_stop - 1) * LANES,)), bound):
            live_stop -= 1
            store(above, (live_stop * LANES,), wall)
    return live


@subroutine(forceinline=True)
def _fences(fences: Singles, diagonal: int) -> Strip:
    """Return the fences of a strip's column, whose top cell lies on this diagonal."""
    at = diagonal * LANES
    return (
        load(fences, (at,)),
        load(fences, (at - LANES,)),
        load(fences, (at - 2 * LANES,)),
        load(fences, (at - 3 * LANES,)),
    )


@subroutine(forceinline=True)
def _advance(before: Strip, corner: Lanes, up: Lanes, costs: Strip) -> Strip:
    """Return a strip's next column of cells."""
    a = costs[0] + lesser(lesser(corner, up), before[0])
    b = costs[1] + lesser(lesser(before[0], before[1]), a)
    c = costs[2] + lesser(lesser(before[1], before[2]), b)
    return a, b, c, costs[3] + lesser(lesser(before[2], before[3]), c)


@subroutine(forceinline=True)
def _bottom(cells: Strip, rows: int) -> Lanes:
    """Return the lowest cell of a strip that may reach past the `rows` that are left."""
    return cells[3] if rows > 3 else cells[2] if rows == 3 else cells[1] if rows == 2 else cells[0]
