"""Putting a machine's rows in order: the wait for missing rows, and telling copies from news."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Flags, Floats
from sensorbench.harness.watch.blocks import Block

MISSED_STEP = 1.5
"""In sampling steps. After a longer one, a row is missing."""
MOST_WAITING_ROWS = 10_000
"""Of one machine. They are written anew with each round, so more wait no longer."""


@dataclass(frozen=True)
class RowTiming:
    """What training showed of a machine's times."""

    step: float
    """Infinite where rows come when something happens, so that none is ever missing."""
    longest_step: float
    """Anything longer is a gap."""
    is_coarse: bool
    """Whether several rows share a time as a rule, so that equal rows are no copies."""


class Waits(NamedTuple):
    """Seconds for which a row waits."""

    for_rows: float
    for_readings: float


class WaitingRows:
    """The rows that wait for an earlier row, or for the rest of their own readings.

    Unless rows come in parts, one that lacks only a few readings, or that a fuller row follows, has
    gaps and does not wait.
    """

    def __init__(self, rows: Block | None = None) -> None:
        self.rows = rows
        self._arrived: Floats = np.full(len(rows or ()), time.monotonic())
        self._is_in_parts = bool(rows)
        """Whether a row has been put together from several, or may have been."""

    @property
    def waited(self) -> float:
        """Seconds, of the row that has waited longest."""
        return time.monotonic() - self._arrived.min() if self.rows else 0.0

    def add(self, block: Block, timing: RowTiming) -> int:
        """Put rows in their places, and join the parts of one. Return how many were copies."""
        rows = Block.joined([self.rows, block]) if self.rows else block
        arrived, copies = np.append(self._arrived, np.full(len(block), time.monotonic())), 0
        if (rows.seconds[1:] <= rows.seconds[:-1]).any():
            places = np.argsort(rows.seconds, kind="stable").tolist()
            if not timing.is_coarse:
                rows = replace(rows, values=rows.values.copy())
                places, copies = _join_parts(rows, places)
                self._is_in_parts |= len(places) + copies < len(rows)
            rows, arrived = rows.take(places), arrived[places]
        self.rows, self._arrived = rows, arrived
        return copies

    def release(self, last: float, timing: RowTiming, longest: Waits) -> Block | None:
        """Take out the rows that need wait no longer, given the time of the `last` that went."""
        if not (rows := self.rows):
            return None
        stop = self._first_waiting(rows, last, timing, longest)
        self.rows = rows.between(rows.first + stop, rows.stop) if stop < len(rows) else None
        self._arrived = self._arrived[stop:]
        return rows.between(rows.first, rows.first + stop) or None

    def _first_waiting(self, rows: Block, last: float, timing: RowTiming, longest: Waits) -> int:
        gaps, follows_hole = pd.isna(rows.values), rows.steps(last) > MISSED_STEP * timing.step
        if timing.is_coarse or not (gaps.any() or follows_hole.any()):
            return len(rows)
        missed = gaps.mean(axis=1)
        is_sparse_to_the_end = np.minimum.accumulate(missed[::-1])[::-1] >= 0.5
        is_part = (missed < 1) & (missed > 0 if self._is_in_parts else is_sparse_to_the_end)
        waits = np.zeros(len(rows), bool)
        for is_open, seconds in zip((follows_hole, is_part), longest, strict=True):
            if is_open.any():
                overdue = np.flatnonzero(time.monotonic() - self._arrived >= seconds)
                first = max(overdue.max(initial=-1) + 1, len(rows) - MOST_WAITING_ROWS)
                waits[first:] |= is_open[first:]
        return int(np.append(waits, True).argmax())


class KnownRows:
    """Rows that have been scored, by their times."""

    def __init__(self, blocks: Iterable[Block | None]) -> None:
        self._rows: dict[float, list[NDArray[Any]]] = defaultdict(list)
        for block in filter(None, blocks):
            for moment, row in zip(block.seconds.tolist(), block.values, strict=True):
                self._rows[moment].append(row)

    def has(self, moment: float) -> bool:
        return bool(self._rows[moment])

    def copies_in(self, block: Block) -> Flags:
        """Tell which rows have no reading that a known row of their time lacks."""
        rows = zip(block.seconds.tolist(), block.values, strict=True)
        return np.array(
            [any(_is_part(row, known) for known in self._rows[moment]) for moment, row in rows],
            bool,
        )

    def completed(self, block: Block) -> Block:
        """Return the rows with their gaps filled from the latest known row of the same time."""
        values = block.values.copy()
        for moment, row in zip(block.seconds.tolist(), values, strict=True):
            if known := self._rows[moment]:
                row[pd.isna(row)] = known[-1][pd.isna(row)]
        return replace(block, values=values)


def _join_parts(rows: Block, order: list[int]) -> tuple[list[int], int]:
    """Write each row into an earlier one of its time that does not contradict it.

    Return the places of the rows that remain, and how many of the others added nothing.
    """
    places, copies = order[:1], 0
    for place in order[1:]:
        row, earlier = rows.values[place], rows.values[places[-1]]
        if rows.seconds[place] != rows.seconds[places[-1]]:
            places.append(place)
        elif _is_part(row, earlier):
            copies += 1
        elif _is_part(row[~(gaps := pd.isna(earlier))], earlier[~gaps]):
            earlier[gaps] = row[gaps]
        else:
            places.append(place)
    return places, copies


def _is_part(row: NDArray[Any], whole: NDArray[Any]) -> bool:
    return bool((pd.isna(row) | (row == whole)).all())
