"""Nearest normal windows under DTW, for the trailing windows of a recording.

Consecutive windows share all rows but one. So the costs from a row to every normal row are computed
once, and serve each window that holds the row, both in its lower bounds and in its warping tables.
"""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.dtw.common import STRIP, add_costs, offer
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Lanes,
    Singles,
    aligned,
    any_below,
    every,
    lesser,
    load,
    multiply_add,
    smallest,
    store,
)

_SHELF_BYTES = 2**19


@dataclass(frozen=True)
class Library:
    """Normal rows, cut into sixteen runs that lie side by side.

    Window number `16 * column + lane` is `columns[column : column + length, :, lane]`.
    """

    columns: Singles
    """(time, channel, lane)."""
    closed: Singles
    """(time, lane): 0 where a normal window starts, else infinite."""
    length: int

    def windows(self, numbers: Ints) -> Singles:
        """Return a (window, time, channel) copy of some windows."""
        columns, lanes = np.divmod(numbers[:, None], LANES)
        return np.ascontiguousarray(self.columns[columns + np.arange(self.length), :, lanes])


def collect(rows: Singles, ends: Ints, length: int) -> Library:
    """Lay out the windows of `length` rows that end at `ends`."""
    run = (len(rows) - length) // LANES + 1
    places = np.arange(run + length - 1)[:, None] + run * np.arange(LANES)
    columns = aligned(places.size * rows.shape[1]).reshape(len(places), -1, LANES)
    columns[:] = rows[np.minimum(places, len(rows) - 1)].transpose(0, 2, 1)
    closed = np.full((run, LANES), np.inf, np.float32)
    lanes, firsts = np.divmod(ends - length + 1, run)
    closed[firsts, lanes] = 0
    return Library(columns, closed, int(length))


def nearest(
    rows: Singles, ends: Ints, library: Library, radius: int, count: int
) -> tuple[Singles, Ints]:
    """Return the (window, count) distances and numbers of the nearest normal windows.

    The path strays at most `radius` cells from the diagonal. Windows of one row give the squared
    Euclidean distance.
    """
    distances = np.full((len(ends), count), np.inf, np.float32)
    neighbours = np.full((len(ends), count), -1)
    # The library is searched a shelf at a time, which stays in the cache for a whole piece.
    per_column = 4 * LANES * (rows.shape[1] + 2 * (library.length + STRIP))
    shelf = max(_SHELF_BYTES // per_column, 8 * library.length)

    def work(start: int, stop: int) -> None:
        found = distances[start:stop], neighbours[start:stop]
        for first in range(0, len(library.closed), shelf):
            columns = library.columns[first : first + shelf + library.length - 1]
            closed = library.closed[first : first + shelf]
            _search(rows, ends[start:stop], columns, closed, first * LANES, radius, *found)

    # A piece must compute the costs of its first window's rows anew, so it holds many windows.
    across_cores(work, len(ends), max(64, 32 * library.length))
    return distances, neighbours


@kernel
def path_costs(windows: Singles, others: Singles, radius: int) -> Floats:
    """Return each channel's part in the DTW distance of each pair of (time, channel) windows."""
    count, length, width = windows.shape
    parts, table = np.zeros((count, width)), np.full((length + 1, length + 1), np.inf)
    table[0, 0] = 0
    for pair in range(count):
        for i in range(length):
            for j in range(max(i - radius, 0), min(i + radius + 1, length)):
                cost = min(table[i, j], table[i, j + 1], table[i + 1, j])
                for channel in range(width):
                    cost += (windows[pair, i, channel] - others[pair, j, channel]) ** 2
                table[i + 1, j + 1] = cost
        i = j = length - 1
        while i >= 0:
            for channel in range(width):
                parts[pair, channel] += (windows[pair, i, channel] - others[pair, j, channel]) ** 2
            corner, up, left = table[i, j], table[i, j + 1], table[i + 1, j]
            if corner <= min(up, left):
                i, j = i - 1, j - 1
            elif up <= left:
                i -= 1
            else:
                j -= 1
    return parts


@kernel
def _search(
    rows: Singles,
    ends: Ints,
    columns: Singles,
    closed: Singles,
    first_number: int,
    radius: int,
    distances: Singles,
    neighbours: Ints,
) -> None:
    length, size = len(columns) - len(closed) + 1, len(columns) * LANES
    kept, stop = length + STRIP - 1, closed.size
    # Rings over the latest rows: their costs, and each cost's smallest neighbour within the band.
    costs = aligned(kept * size)
    floors = aligned(kept * size) if radius else costs
    bounds, above, rests = aligned(stop), aligned((length + 1) * LANES), aligned(length * LANES)
    strip, slots = aligned(rows.shape[1] * STRIP), np.empty(length, np.int64)
    row = 0
    for number in range(len(ends)):
        first = ends[number] - length + 1
        row = max(row, first)
        while row <= ends[number]:
            for step in range(min(STRIP, len(rows) - row)):
                for channel in range(rows.shape[1]):
                    strip[channel * STRIP + step] = rows[row + step, channel]
            _add_strip(strip, row, columns, radius, costs, floors)
            row += STRIP
        for step in range(length):
            slots[step] = (first + step) % kept * size
        best, best_windows = distances[number], neighbours[number]
        likeliest = _bound_below(costs, floors, slots, closed, bounds)
        for turn in range(0, stop, LANES):
            at, limit = (
                likeliest + turn - (stop if likeliest + turn >= stop else 0),
                every(best[-1]),
            )
            if any_below(load(bounds, (at,)), limit):
                opened = load(closed, (0, at))
                found = _warp(costs, floors, slots, at, radius, opened, limit, above, rests)
                if any_below(found, limit):
                    store(above, (0,), found)
                    for lane in range(LANES):
                        if above[lane] < best[-1]:
                            offer(best, best_windows, above[lane], first_number + at + lane)


@subroutine
def _add_strip(
    strip: Singles, row: int, columns: Singles, radius: int, costs: Singles, floors: Singles
) -> None:
    """Put the costs and floors of four rows, from `row` on, in their places in the rings."""
    count, channels, size = len(columns), columns.shape[1], len(columns) * LANES
    kept, zeros, flat = (
        len(costs) // size,
        (every(0), every(0), every(0), every(0)),
        columns.ravel(),
    )
    places = row % kept * size, (row + 1) % kept * size, (row + 2) % kept * size
    slots = (*places, (row + 3) % kept * size)
    for column in range(0, count, 2):
        at, next_at = column * LANES, min(column + 1, count - 1) * LANES
        left, right = add_costs(
            strip, 0, flat, at * channels, next_at * channels, channels, zeros, zeros
        )
        for step in range(STRIP):
            store(costs, (slots[step] + at,), left[step])
            store(costs, (slots[step] + next_at,), right[step])
    if radius:
        for slot in slots:
            for at in range(0, size, LANES):
                floor = load(costs, (slot + at,))
                for away in range(1, radius + 1):
                    before = load(costs, (slot + max(at - away * LANES, 0),))
                    after = load(costs, (slot + min(at + away * LANES, size - LANES),))
                    floor = lesser(floor, lesser(before, after))
                store(floors, (slot + at,), floor)


@subroutine
def _bound_below(
    costs: Singles, floors: Singles, slots: Ints, closed: Singles, bounds: Singles
) -> int:
    """Fill in a lower bound for every normal window, and return where the lowest lies.

    A path holds both corners and a cell of each row between. They are added in the path's order,
    so that rounding cannot lift the bound above the distance.
    """
    last = len(slots) - 1
    lowest, likeliest = np.float32(np.inf), 0
    for at in range(0, len(bounds), LANES):
        bound = load(closed, (0, at)) + load(costs, (slots[0] + at,))
        for step in range(1, last):
            bound = bound + load(floors, (slots[step] + at + step * LANES,))
        if last:
            bound = bound + load(costs, (slots[last] + at + last * LANES,))
        store(bounds, (at,), bound)
        if any_below(bound, every(lowest)):
            lowest, likeliest = smallest(bound), at
    return likeliest


@subroutine(forceinline=True)
def _warp(
    costs: Singles,
    floors: Singles,
    slots: Ints,
    at: int,
    radius: int,
    opened: Lanes,
    limit: Lanes,
    above: Singles,
    rests: Singles,
) -> Lanes:
    """Return the distances to the windows at `at`, or infinity if none is below `limit`."""
    length, wall = len(slots), every(np.inf)
    # The least that the rows after each can add, less a margin for rounding.
    rest, left = every(0), wall
    for step in range(length - 1, -1, -1):
        store(rests, (step * LANES,), rest)
        store(above, ((step + 1) * LANES,), wall)
        floor = load(floors, (slots[step] + at + step * LANES,))
        rest = multiply_add(floor, every(0.999), rest)
    store(above, (0,), opened)
    for step in range(length):
        first = max(step - radius, 0)
        corner, left, lowest = load(above, (first * LANES,)), wall, wall
        store(above, (first * LANES,), wall)
        for column in range(first, min(step + radius + 1, length)):
            up = load(above, ((column + 1) * LANES,))
            cost = load(costs, (slots[step] + at + column * LANES,))
            left = cost + lesser(lesser(corner, up), left)
            store(above, ((column + 1) * LANES,), left)
            corner, lowest = up, lesser(lowest, left)
        if not any_below(lowest + load(rests, (step * LANES,)), limit):
            return wall
    return left
