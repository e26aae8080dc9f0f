"""Each column's distance to the nearest of its known shapes, with a memory of the new ones."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Lanes,
    Singles,
    every,
    lesser,
    load,
    multiply_add,
    smallest,
    spread,
)

FAR = 1e30
_NEXT, _RIPE, _LAST = range(3)
Four: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


class Remembering(NamedTuple):
    """How a stream's own shapes come to be known."""

    slots: int
    """The most shapes per column, a multiple of 16. The oldest makes way."""
    delay: int
    """A shape is known this many rows after it was seen, so that a fault does not excuse itself."""
    stride: int
    """The fewest rows between two shapes that are kept."""
    novelty: float
    """A shape is kept if it is this many times as far from all others as is usual of late."""


@dataclass
class ShapeMemory:
    """The shapes that one recording has shown."""

    shapes: Singles
    """(column, feature, slot)."""
    unripe: Singles
    """(column, slot): `FAR` until the shape's delay is over, then 0."""
    seen_at: Ints
    counts: Ints
    """(column, 3): the shapes kept so far, those of them that are ripe, and the last one's row."""
    usual_gap: Floats
    rows: int = 0

    @classmethod
    def empty(cls, prototypes: Singles, slots: int) -> "ShapeMemory":
        width = len(prototypes)
        return cls(
            np.repeat(prototypes[:, :, :1], slots, axis=2),
            np.full((width, slots), FAR, np.float32),
            np.zeros((width, slots), np.int64),
            np.zeros((width, 3), np.int64),
            np.zeros(width),
        )


def choose_prototypes(shapes: Singles, count: int) -> Singles:
    """Return (column, feature, prototype) from (time, column, feature) shapes.

    Half are spread evenly over time, and half are the farthest from those chosen before them, so
    that rare shapes are known too. `count` is a multiple of 16.
    """
    prototypes: Singles = _choose(np.ascontiguousarray(shapes.transpose(1, 2, 0)), count)
    return prototypes


def gaps(
    shapes: Singles, prototypes: Singles, how: Remembering, memory: ShapeMemory
) -> tuple[Singles, Singles]:
    """Return (time, column) distances to the prototypes, and to those and the remembered shapes.

    Of each (time, column, feature) shape, as many features count as the prototypes have: 4 or 8.
    """
    trained, known = squares = np.empty((2, len(prototypes), len(shapes)), np.float32)
    state = memory.shapes, memory.unripe, memory.seen_at, memory.counts, memory.usual_gap

    def work(start: int, stop: int) -> None:
        _gaps(shapes, prototypes, start, stop, memory.rows, how, *state, trained, known)

    across_cores(work, len(prototypes), 2**14 // len(shapes) + 1)
    memory.rows += len(shapes)
    squares /= prototypes.shape[1]
    np.sqrt(squares, out=squares)
    return trained.T, known.T


@kernel(fastmath={"nnan", "nsz", "reassoc"})
def _choose(shapes: Singles, count: int) -> Singles:
    width, features, length = shapes.shape
    prototypes = np.empty((width, features, count), np.float32)
    squares = np.empty(length, np.float32)
    for column in range(width):
        nearest, chosen = np.full(length, FAR, np.float32), 0
        for number in range(count):
            squares[:] = 0
            for feature in range(features):
                values = shapes[column, feature]
                value = prototypes[column, feature, number] = values[chosen]
                for row in range(length):
                    squares[row] += (values[row] - value) * (values[row] - value)
            for row in range(length):
                nearest[row] = squares[row] if squares[row] < nearest[row] else nearest[row]
            chosen = int(nearest.argmax()) if number % 2 else (number + 1) * length // count
    return prototypes


@kernel
def _gaps(
    shapes: Singles,
    prototypes: Singles,
    start: int,
    stop: int,
    first_row: int,
    how: Remembering,
    remembered: Singles,
    unripe: Singles,
    seen_at: Ints,
    counts: Ints,
    usual_gap: Floats,
    trained: Singles,
    known: Singles,
) -> None:
    features, slots = remembered.shape[1:]
    for column in range(start, stop):
        kept, ripe, last = counts[column, _NEXT], counts[column, _RIPE], counts[column, _LAST]
        free, ripening, usual = kept % slots, ripe % slots, usual_gap[column]
        is_stale, distance, nearest = True, 0.0, (np.float32(0), np.float32(0))
        for row in range(len(shapes)):
            now = first_row + row
            if ripe < kept and seen_at[column, ripening] + how.delay <= now:
                unripe[column, ripening], is_stale = 0, True
                ripe, ripening = ripe + 1, ripening + 1 if ripening + 1 < slots else 0
            # Many columns stand still for long, and their distances then stay as they are.
            if is_stale or _has_moved(shapes, row, column, features):
                head, tail = _four(shapes, row, column, 0), _four(shapes, row, column, features - 4)
                to_trained = to_known = to_any = every(FAR)
                for first in range(0, prototypes.shape[2], LANES):
                    to_trained = lesser(to_trained, _squares(prototypes, column, first, head, tail))
                for first in range(0, min(kept, slots), LANES):
                    squares = _squares(remembered, column, first, head, tail)
                    to_any = lesser(to_any, squares)
                    to_known = lesser(to_known, squares + load(unripe, (column, first)))
                nearest = smallest(to_trained), smallest(lesser(to_trained, to_known))
                distance, is_stale = np.sqrt(smallest(lesser(to_trained, to_any)) / features), False
            trained[column, row], known[column, row] = nearest
            if now - last >= how.stride and distance > how.novelty * usual:
                for feature in range(features):
                    remembered[column, feature, free] = shapes[row, column, feature]
                unripe[column, free], seen_at[column, free] = FAR, now
                kept, last, free = kept + 1, now, free + 1 if free + 1 < slots else 0
                is_stale = True
            usual += (distance - usual) / min(now + 1, 500)
        counts[column, _NEXT], counts[column, _RIPE], counts[column, _LAST] = kept, ripe, last
        usual_gap[column] = usual


@subroutine(forceinline=True)
def _has_moved(shapes: Singles, row: int, column: int, features: int) -> bool:
    for feature in range(features):
        if shapes[row, column, feature] != shapes[row - 1, column, feature]:
            return True
    return False


@subroutine(forceinline=True)
def _four(shapes: Singles, row: int, column: int, first: int) -> Four:
    """Return four features of a shape, each in every lane."""
    return (
        spread(shapes, (row, column, first)),
        spread(shapes, (row, column, first + 1)),
        spread(shapes, (row, column, first + 2)),
        spread(shapes, (row, column, first + 3)),
    )


@subroutine(forceinline=True)
def _squares(others: Singles, column: int, first: int, head: Four, tail: Four) -> Lanes:
    """Return a shape's squared distances to sixteen others. With 4 features, `tail` is unused."""
    squares = every(0)
    for feature in range(4):
        gap = load(others, (column, feature, first)) - head[feature]
        squares = multiply_add(gap, gap, squares)
    if others.shape[1] > 4:
        for feature in range(4):
            gap = load(others, (column, 4 + feature, first)) - tail[feature]
            squares = multiply_add(gap, gap, squares)
    return squares
