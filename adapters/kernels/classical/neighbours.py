"""Exact nearest neighbours: float32 products find the candidates, and float64 ranks them."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.classical.products import (
    as_panels,
    multiply,
    rows_per_piece,
    workspace,
)
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.lanes import LANES, Singles

Places: TypeAlias = NDArray[np.uint32]
Points: TypeAlias = NDArray[Any]
"""Of float64, or of float32 to save memory."""


@dataclass(frozen=True)
class Neighbours:
    """Points among which to search."""

    points: Points
    panels: Singles = field(compare=False)
    """A row's product with these is its squared distance, less its own squared length."""

    @classmethod
    def among(cls, points: Points) -> "Neighbours":
        """Prepare (point, column) points. They may be kept in another order."""
        if points.shape[1] == 1:
            points = np.sort(points, axis=0)
        return cls(points, as_panels(-2 * points, np.vecdot(points, points, dtype=float), 1e38))

    def __getstate__(self) -> dict[str, Any]:
        return {"points": self.points}  # The panels follow from them.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.among(state["points"])))

    def search(self, rows: Floats, count: int) -> tuple[Floats, Ints]:
        """Return the (row, rank) distances and places of the nearest points, nearest first."""
        distances, places = np.empty((len(rows), count)), np.empty((len(rows), count), np.int64)

        def work(start: int, stop: int) -> None:
            part = slice(start, stop)
            if rows.shape[1] == 1:
                _search_line(rows[part], self.points, distances[part], places[part])
                return
            _search(rows[part], self.points, self.panels, distances[part], places[part])

        across_cores(work, len(rows), rows_per_piece(self.panels))
        return distances, places


@kernel
def _search_line(rows: Floats, points: Points, distances: Floats, places: Ints) -> None:
    """Walk outwards from each row's place among the sorted points of a single column."""
    line = points.ravel()
    for row in range(len(rows)):
        value = rows[row, 0]
        above = np.searchsorted(line, value)
        below = above - 1
        for rank in range(distances.shape[1]):
            down = value - line[below] if below >= 0 else np.inf
            up = line[above] - value if above < len(line) else np.inf
            distances[row, rank], places[row, rank] = min(down, up), below if down <= up else above
            below, above = below - (down <= up), above + (down > up)


@kernel
def _search(rows: Floats, points: Points, panels: Singles, distances: Floats, places: Ints) -> None:
    buffer, products = workspace(len(rows), panels)
    count = distances.shape[1]
    # Point p belongs to group p % groups. Only the groups whose best is near enough are opened.
    groups = max(4 * count, int(np.sqrt(count * len(points)) / 2))
    lows = np.empty(min(-(-groups // LANES) * LANES, len(points)), np.float32)
    opened, candidates = np.empty(len(lows), np.uint32), np.empty(len(points) + 1, np.uint32)
    squares = np.empty(len(points))
    for start in range(0, len(rows), len(buffer)):
        multiply(rows[start : start + len(buffer)], panels, buffer, products)
        for row in range(start, min(start + len(buffer), len(rows))):
            rough = products[row - start]
            _group_minima(rough, lows)
            limit = _widened(_covering(lows, count), rows[row])
            near = candidates[: _collect(rough[: len(points)], lows, limit, opened, candidates)]
            _rank(rows[row], points, near, squares[: len(near)], distances[row], places[row])


@subroutine(fastmath=True)
def _group_minima(values: Singles, lows: Singles) -> None:
    for group in range(len(lows)):
        lows[group] = values[group]
    for start in range(len(lows), len(values), len(lows)):
        part = values[start : start + len(lows)]
        for group in range(len(part)):
            lows[group] = part[group] if part[group] < lows[group] else lows[group]


@subroutine(fastmath=True)
def _covering(values: Singles, count: int) -> float:
    """Return a limit that at least `count` of the values, and few more, do not exceed."""
    low = high = values[0]
    for place in range(len(values)):
        low = values[place] if values[place] < low else low
        high = values[place] if values[place] > high else high
    for _ in range(30):
        middle = np.float32(low + (high - low) * np.float32(0.3))
        within = np.int32(0)
        for place in range(len(values)):
            within = np.int32(within + np.int32(values[place] <= middle))
        if within < count:
            low = middle
        else:
            high = middle
            if within <= count + count // 8:
                break
    return float(high)


@subroutine(fastmath=True)
def _widened(limit: float, row: Floats) -> float:
    """Add twice the most by which rounding can move the product with a point within the limit."""
    square = 0.0
    for column in range(len(row)):
        square += row[column] * row[column]
    length = np.sqrt(square)
    reach = length + np.sqrt(max(limit + square, 0.0))
    return float(limit + (len(row) + 4) * 1.3e-7 * reach * (reach + 2 * length) + 1e-30)


@subroutine
def _collect(rough: Singles, lows: Singles, limit: float, opened: Places, found: Places) -> int:
    """List the points within the limit, without branches, and return how many there are."""
    groups = count = np.uint64(0)
    for group in range(len(lows)):
        opened[groups] = group
        groups += np.uint64(lows[group] <= limit)
    for first in opened[:groups]:
        for point in range(first, len(rough), len(lows)):
            found[count] = point
            count += np.uint64(rough[np.uint64(point)] <= limit)
    return int(np.int64(count))


@subroutine(fastmath={"reassoc", "contract"})
def _rank(
    row: Floats, points: Points, near: Places, squares: Floats, best: Floats, places: Ints
) -> None:
    """Keep the nearest of the candidates. Ties go by their order, which no rounding changes."""
    for index in range(len(near)):
        square = 0.0
        for column in range(len(row)):
            square += (row[column] - points[near[index], column]) ** 2
        squares[index] = square
    if len(near) > 256:
        order = _ascending(squares)
        for rank in range(len(best)):
            best[rank], places[rank] = np.sqrt(squares[order[rank]]), near[order[rank]]
        return
    # Among so few, counting the nearer ones is quicker than sorting.
    for index in range(len(near)):
        square, rank = squares[index], 0
        for other in range(len(near)):
            rank += (squares[other] < square) | ((squares[other] == square) & (other < index))
        if rank < len(best):
            best[rank], places[rank] = np.sqrt(square), near[index]


@subroutine
def _ascending(values: Floats) -> Ints:
    """Return a stable `argsort`, by Shell's method. numba's own takes two seconds to compile."""
    order, gap = np.empty(len(values), np.int64), len(values)
    for place in range(len(values)):
        order[place] = place
    while gap > 1:
        gap = gap // 3 + 1
        for place in range(gap, len(values)):
            moved = order[place]
            while place >= gap:
                other = order[place - gap]
                if values[other] < values[moved] or (
                    values[other] == values[moved] and other < moved
                ):
                    break
                order[place] = other
                place -= gap
            order[place] = moved
    return order
