"""A batch of rows, split into those of each machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.schema import Schema
from sensorbench.datasets.reading.table import Table
from sensorbench.datasets.reading.times import past_gap
from sensorbench.datasets.records import time_index


class BatchColumns:
    """What the pieces of one batch have in common, worked out once for them all."""

    def __init__(
        self, table: Table, names: list[str], channels_of: Mapping[str, Sequence[str]]
    ) -> None:
        self.table, self._names, self._channels_of = table, names, channels_of

    @cached_property
    def values(self) -> NDArray[Any]:
        return self.table.rows.to_numpy()

    @cached_property
    def timed_rows(self) -> pd.DataFrame:
        rows, times = self.table.rows, self.table.times
        return rows if times is None else rows.set_axis(time_index(times))

    def columns_of(self, unit: str) -> list[int] | slice:
        """Return the places of a machine's channels among those of the table."""
        own = self._channels_of.get(unit, self._names)
        return slice(None) if own == self._names else [self._places[name] for name in own]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._names)}


@dataclass(slots=True)
class Piece:
    """Rows `start` to `stop` of a batch's table: the next rows of one recording of one machine."""

    unit: str
    group: str | None
    """What tells its recording from the others: the machine, the run, or both."""
    start: int
    stop: int
    after_gap: bool
    """Whether more than `max_gap` has passed, so that a new recording begins here."""
    shared: BatchColumns = field(repr=False)

    @property
    def values(self) -> NDArray[Any]:
        """The machine's own channels as (time, channel): floats, or objects if any hold words."""
        return self.shared.values[self.start : self.stop, self.shared.columns_of(self.unit)]

    @property
    def names(self) -> dict[str, str]:
        """Its machine and its run, each under the name of its column, if the table has those."""
        roles, group = self.shared.table.schema.roles, self.group or ""
        names = {roles.machine: self.unit} if roles.machine else {}
        if runs := roles.group[len(names) :]:
            names["/".join(runs)] = group.removeprefix(f"{self.unit}/") if names else group
        return names

    @property
    def seconds(self) -> NDArray[np.float64] | None:
        times = self.shared.table.times
        return None if times is None else times[self.start : self.stop]

    @property
    def lines(self) -> NDArray[np.int64]:
        return self.shared.table.lines[self.start : self.stop]

    @property
    def rows(self) -> pd.DataFrame:
        """The machine's own channels, under a `TimedeltaIndex` if they have times."""
        rows, columns = self.shared.timed_rows, self.shared.columns_of(self.unit)
        if (self.start, self.stop) != (0, len(rows)):
            rows = rows.iloc[self.start : self.stop]
        return rows if isinstance(columns, slice) else rows.iloc[:, columns]


@dataclass(frozen=True)
class Batch:
    """What became of some records or lines."""

    table: Table | None = None
    """All rows, in the order of the pieces."""
    pieces: Sequence[Piece] = ()
    notes: Sequence[Note] = ()
    unknown: dict[str, int] = field(default_factory=dict)
    """How many rows were left out of each machine that the model does not have."""

    @property
    def bad(self) -> int:
        """How many records or lines could not be read."""
        return self._count(Topic.SKIPPED_ROW)

    @property
    def repeated(self) -> int:
        """How many rows were exact copies of earlier ones."""
        return self._count(Topic.REPEATED_ROWS)

    @property
    def late(self) -> int:
        """How many readings of a long table came after their row was complete."""
        return self._count(Topic.ORDER)

    def arrival_order(self) -> NDArray[np.intp]:
        """Return the table's rows in the order in which they came."""
        if self.table is None:
            return np.empty(0, np.intp)
        if self.table.groups is None or len(self.pieces) == 1:
            return np.arange(len(self.table.lines))
        # The readings of a long table may come in any order, and its rows are oldest first.
        lines = pd.Series(self.table.lines).groupby(self.table.groups, sort=False).cummax()
        return np.argsort(lines.to_numpy(), kind="stable")

    def _count(self, topic: Topic) -> int:
        return sum(note.rows for note in self.notes if note.topic is topic)


class Splitter:
    """Splits tables into pieces. It remembers each group's latest time, to find the gaps."""

    def __init__(
        self, channels_of: Mapping[str, Sequence[str]], default: str, max_gap: float | None
    ) -> None:
        self._channels_of, self._default, self._max_gap = channels_of, default, max_gap
        self._schema: Schema | None = None
        self._names: list[str] = []
        """The columns of that schema's tables, which pandas is slow to list."""
        self.latest: dict[str, float] = {}

    def split(self, table: Table) -> tuple[Table, list[Piece]]:
        """Return the table with each group's rows together and in their order, and its pieces."""
        count = len(table.lines)
        is_first = np.arange(count) == 0
        if table.groups is not None and count > 1:
            codes = pd.factorize(table.groups)[0]
            if (np.diff(codes) < 0).any():
                order = np.argsort(codes, kind="stable")
                table, codes = table.take(order), codes[order]
            is_first[1:] = np.diff(codes) != 0
        after_gap = self._gaps(table, np.flatnonzero(is_first))
        starts = np.flatnonzero(is_first | after_gap)
        groups = [None] * len(starts) if table.groups is None else table.groups[starts]
        units = [self._default] * len(starts) if table.machines is None else table.machines[starts]
        if table.schema is not self._schema:
            self._schema, self._names = table.schema, table.rows.columns.tolist()
        stops, shared = (
            [*starts[1:].tolist(), count],
            BatchColumns(table, self._names, self._channels_of),
        )
        facts = zip(units, groups, starts.tolist(), stops, after_gap[starts].tolist(), strict=True)
        return table, [Piece(*fact, shared) for fact in facts]

    def _gaps(self, table: Table, firsts: NDArray[np.intp]) -> NDArray[np.bool_]:
        if not self._max_gap or table.times is None:
            return np.zeros(len(table.lines), bool)
        groups = [""] if table.groups is None else table.groups[firsts].tolist()
        before = np.roll(table.times, 1)
        before[firsts] = [self.latest.get(group, np.nan) for group in groups]
        lasts = np.append(firsts[1:], len(before)) - 1
        self.latest |= dict(zip(groups, table.times[lasts].tolist(), strict=True))
        return past_gap(table.times - before, self._max_gap)
