"""What the searches over cases and over trailing windows share."""

from typing import TypeAlias

import numpy as np

from sensorbench.adapters.arrays import Ints
from sensorbench.adapters.kernels.compiling import subroutine
from sensorbench.adapters.kernels.lanes import (
    IN_ONE_REGISTER,
    LANES,
    Lanes,
    Singles,
    load,
    multiply_add,
    spread,
)

STRIP = 4
"""Query rows that are worked on together, so that each reference is loaded once for all."""
Strip: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


def search_depth(n_neighbors: int) -> int:
    """Return how many neighbours to look for, so that trials with several share one search."""
    # One neighbour, the default, prunes far better and gets a search of its own.
    return 1 if n_neighbors == 1 else max(n_neighbors, 7)


@subroutine(forceinline=True)
def add_costs(
    strips: Singles,
    at: int,
    columns: Singles,
    left_at: int,
    right_at: int,
    channels: int,
    left: Strip,
    right: Strip,
) -> tuple[Strip, Strip]:
    """Add the squared distances from four query rows to two columns of sixteen references.

    Both arrays are flat. The rows are (channel, row) from `at` on, and each column is
    (channel, lane). Eight full registers of sums are what it takes to keep the multipliers busy.
    """
    if not IN_ONE_REGISTER:
        left = add_column(strips, at, columns, left_at, channels, left)
        return left, add_column(strips, at, columns, right_at, channels, right)
    channel = 0
    while True:
        rows = _rows(strips, at + STRIP * channel)
        left = _add_squares(left, rows, load(columns, (left_at + LANES * channel,)))
        right = _add_squares(right, rows, load(columns, (right_at + LANES * channel,)))
        channel += 1
        if channel >= channels:
            return left, right


@subroutine(forceinline=True)
def add_column(
    strips: Singles, at: int, columns: Singles, column_at: int, channels: int, sums: Strip
) -> Strip:
    """Do as `add_costs` does, for one column."""
    channel = 0
    while True:
        rows = _rows(strips, at + STRIP * channel)
        sums = _add_squares(sums, rows, load(columns, (column_at + LANES * channel,)))
        channel += 1
        if channel >= channels:
            return sums


@subroutine(forceinline=True)
def _rows(strips: Singles, at: int) -> Strip:
    return (
        spread(strips, (at,)),
        spread(strips, (at + 1,)),
        spread(strips, (at + 2,)),
        spread(strips, (at + 3,)),
    )


@subroutine(forceinline=True)
def _add_squares(sums: Strip, rows: Strip, column: Lanes) -> Strip:
    # Row by row: four differences at once would not fit in AVX2's registers beside the sums.
    return (
        _add_square(sums[0], rows[0] - column),
        _add_square(sums[1], rows[1] - column),
        _add_square(sums[2], rows[2] - column),
        _add_square(sums[3], rows[3] - column),
    )


@subroutine(forceinline=True)
def _add_square(total: Lanes, gap: Lanes) -> Lanes:
    return multiply_add(gap, gap, total)


@subroutine(forceinline=True)
def offer(distances: Singles, neighbours: Ints, distance: np.float32, neighbour: int) -> None:
    """Put a candidate in its place among the nearest so far. On a tie the lower number wins."""
    for place in range(len(distances)):
        held = distances[place]
        if distance < held or (distance == held and neighbour < neighbours[place]):
            distances[place], distance = distance, held
            neighbours[place], neighbour = neighbour, neighbours[place]
