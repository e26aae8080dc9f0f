"""Exact nearest cases under DTW, with one query against sixteen references at a time."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.dtw.common import STRIP, offer
from sensorbench.adapters.kernels.dtw.table import set_fences, warp
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Singles,
    aligned,
    every,
    load,
    multiply_add,
    smallest,
    spread,
)
from sensorbench.adapters.kernels.series import PackedCases, case_of
from sensorbench.adapters.sharing import shared

_CELLS_PER_PIECE = 2**22


@dataclass(frozen=True)
class CaseBlocks:
    """Cases in blocks of sixteen, side by side."""

    columns: Singles
    """Flat (step, channel, lane), infinite past the end of a case, and with one step to spare."""
    starts: Ints
    """The first step of each block, and then the number of all steps."""
    cases: Ints
    """(block, lane): the number of the case, or -1 for an empty lane."""
    lengths: Ints
    """(block, lane). An empty lane has the length of the block's first."""


def arrange(series: PackedCases, groups: Ints) -> CaseBlocks:
    """Lay cases out for `nearest`, which is faster when those of one group resemble each other."""
    # A block is abandoned only once all its cases are, so like cases go together.
    lengths = series.lengths
    order = np.lexsort((lengths, groups, np.frexp(lengths)[1]))
    cases = np.full((-(-len(order) // LANES), LANES), -1)
    cases.flat[: len(order)] = order
    return CaseBlocks(*_lay_out(series, cases))


@shared
def nearest(
    queries: PackedCases, references: CaseBlocks, count: int, band: float, independent: bool
) -> tuple[Singles, Ints]:
    """Return the (query, count) distances and numbers of the nearest references, nearest first.

    With `independent`, each channel is warped on its own and the distances are added.
    """
    size = len(queries.starts) - 1
    distances = np.full((size, count), np.inf, np.float32)
    neighbours = np.full((size, count), -1)
    together = 1 if independent else queries.width
    blocks = references.columns, references.starts, references.cases, references.lengths

    def work(start: int, stop: int) -> None:
        found = distances[start:stop], neighbours[start:stop]
        _search(queries, start, blocks, float(band), together, *found)

    cells = len(references.columns) * int(queries.starts[-1]) // size // LANES
    across_cores(work, size, max(1, _CELLS_PER_PIECE // cells))
    return distances, neighbours


@kernel
def _lay_out(series: PackedCases, cases: Ints) -> tuple[Singles, Ints, Ints, Ints]:
    lengths, starts = np.empty_like(cases), np.zeros(len(cases) + 1, np.int64)
    for block in range(len(cases)):
        for lane in range(LANES):
            number = cases[block, lane if cases[block, lane] >= 0 else 0]
            lengths[block, lane] = series.starts[number + 1] - series.starts[number]
            starts[block + 1] = max(starts[block + 1], starts[block] + lengths[block, lane])
    size = series.width * LANES
    columns = aligned((starts[-1] + 1) * size)
    for block in range(len(cases)):
        columns[starts[block] * size : starts[block + 1] * size] = np.inf
        # A few channels at a time keep what is being written in the cache.
        for first in range(0, series.width, 8):
            for lane in range(LANES):
                if cases[block, lane] >= 0:
                    case = case_of(series, cases[block, lane])
                    for channel in range(first, min(first + 8, series.width)):
                        at = starts[block] * size + channel * LANES + lane
                        for step in range(case.shape[1]):
                            columns[np.uint64(at + step * size)] = case[channel, step]
    return columns, starts, cases, lengths


@kernel
def _search(
    queries: PackedCases,
    first_query: int,
    blocks: tuple[Singles, Ints, Ints, Ints],
    band: float,
    together: int,
    distances: Singles,
    neighbours: Ints,
) -> None:
    columns, starts, cases, lengths = blocks
    width, longest = queries.width, 0
    for block in range(len(cases)):
        longest = max(longest, starts[block + 1] - starts[block])
    above, sums, bounds = aligned((longest + 1) * LANES), aligned(LANES), aligned(LANES)
    strips = fences = aligned(0)
    n, fenced, diagonals = 0, -1, (0, 0)

    for number in range(len(distances)):
        query = case_of(queries, first_query + number)
        if query.shape[1] != n:
            n, fenced = query.shape[1], -1
            strips = aligned((n + STRIP) * width)
            fences = aligned((n + longest + 3 * STRIP) * LANES)
        for channel in range(width):
            for row in range(n):
                at = (row - row % STRIP) * width + channel * STRIP + row % STRIP
                strips[np.uint64(at)] = query[channel, row]
        best, best_cases = distances[number], neighbours[number]
        # A close neighbour found early is what lets the other blocks be abandoned.
        likeliest = _likeliest_block(query, columns, starts)
        for turn in range(len(cases)):
            block = likeliest + turn - (len(cases) if likeliest + turn >= len(cases) else 0)
            if fenced < 0 or _differ(lengths, block, fenced):
                fenced, diagonals = block, set_fences(n, lengths[block], band, fences)
            candidates = columns[starts[block] * width * LANES :]
            shape = n, starts[block + 1] - starts[block], width
            # The margin keeps ties, and covers the rounding of sums over channels.
            limit = np.float32(best[-1] * 1.0001 + 1e-37)
            sums[:] = 0
            for channel in range(0, width, together):
                for lane in range(LANES):
                    bounds[lane] = limit - sums[lane] if sums[lane] < limit else 0
                table = fences, diagonals, bounds, above
                if together == 1:  # Given as a constant, it leaves no loop over channels.
                    live = warp(strips, candidates, shape, (channel, 1), *table)
                else:
                    live = warp(strips, candidates, shape, (channel, together), *table)
                if live < 0:
                    break
                for lane in range(LANES):
                    last = lengths[block, lane] - 1
                    sums[lane] += above[last * LANES + lane] if last >= live else np.inf
            else:
                for lane in range(LANES):
                    if sums[lane] < limit:
                        offer(best, best_cases, sums[lane], cases[block, lane])


@subroutine(forceinline=True)
def _differ(lengths: Ints, block: int, other: int) -> bool:
    differences = 0
    for lane in range(LANES):
        differences |= lengths[block, lane] ^ lengths[other, lane]
    return differences != 0


@subroutine
def _likeliest_block(query: Singles, columns: Singles, starts: Ints) -> int:
    """Return the block of the nearest case without warping, judged on a sample of the rows."""
    width, n = query.shape
    best, best_block = np.inf, 0
    for block in range(len(starts) - 1):
        pace = (starts[block + 1] - starts[block]) / n
        sums = every(0)
        for row in range(min(n // 2, 1 + n // 16), n, 3 + n // 12):
            at = (starts[block] + int(row * pace)) * width
            for channel in range(width):
                gap = load(columns, ((at + channel) * LANES,)) - spread(query, (channel, row))
                sums = multiply_add(gap, gap, sums)
        if smallest(sums) < best:
            best, best_block = smallest(sums), block
    return best_block
