"""The one step that applies a schema: to a file, to a pipe's batches, or to a request."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.checks import MOST_SKIPPED, check_order
from sensorbench.datasets.reading.clock import Clock
from sensorbench.datasets.reading.columns import flags, is_sorted, matches, without
from sensorbench.datasets.reading.dates import DAY, Stamps
from sensorbench.datasets.reading.duplicates import Duplicates
from sensorbench.datasets.reading.gaps import STATUS
from sensorbench.datasets.reading.long_table import sensor_names, with_units
from sensorbench.datasets.reading.names import counted, find_each, listed, suggestion
from sensorbench.datasets.reading.notes import Note, RowError, Topic
from sensorbench.datasets.reading.pivot import Pivot, Rows
from sensorbench.datasets.reading.plain_records import PlainRecords
from sensorbench.datasets.reading.row_info import RowInfo, State, labels_in
from sensorbench.datasets.reading.schema import LeftOut, Schema
from sensorbench.datasets.reading.steps import Stepper
from sensorbench.datasets.reading.table import Table
from sensorbench.datasets.reading.times import not_a_time, parse_times, time_cells
from sensorbench.datasets.reading.values import ValueReader

Mode = Literal["file", "pipe", "request"]
"""A file is put in order. A pipe goes on past a bad row. A request keeps every row in its place."""
Readings = tuple[NDArray[np.float64], dict[str, Any]]
"""The channels of numbers as a (channel, row) array, and those of words by name."""

# As words, all days are equally far apart. 1 January 1970 was a Thursday.
_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")


class Parser:
    """Turns cells into rows. It guesses nothing, so any cut into batches gives the same rows."""

    def __init__(
        self,
        schema: Schema,
        source: str,
        mode: Mode = "file",
        channels_of: Mapping[str, Sequence[str]] | None = None,
        wait: float | None = None,
    ) -> None:
        self.schema, self._source, self._mode = schema, source, mode
        self._numeric = [channel for channel in schema.channels if not channel.words]
        made = [name for channel in self._numeric for name in schema.made_of(channel.name)]
        self._numeric_names = pd.Index(made, dtype=str)
        self._extras = schema.extras
        is_one_series = not schema.roles.sensor and not schema.roles.group
        self._clock = schema.time and Clock(
            schema.time, schema.layout, is_one_series, wait is not None
        )
        self._duplicates = Duplicates(remembers=mode == "pipe")
        self._latest: dict[str, float] = {}
        self.has_read = False
        """Whether any row has had a time and names that could be read."""
        self._notes: list[Note] = []
        if not schema.time and (schema.extras or schema.roles.sensor or schema.steps):
            needy = "a long table" if schema.roles.sensor else (*schema.extras, "`step`")[0]
            raise DataError(f"{source}: {needy} needs times; name their column as `time`")
        roles, self._pivot = schema.roles, None
        self._stepper = schema.steps and Stepper(schema, schema.steps, mode == "pipe")
        if roles.sensor:
            raw = replace(schema, layout=replace(schema.layout, step=None))
            long = raw if schema.steps else schema
            self._pivot = Pivot(long, source, mode == "pipe", channels_of or {}, wait)
        self._absent: list[str] = []
        self._columns = {} if self._pivot else self._columns_of_channels()
        readings = self._columns.values() if not self._pivot else roles.readings
        quality = (one.column for one in roles.quality)
        read = (
            roles.date,
            roles.time,
            *roles.group,
            *roles.sensor,
            roles.unit,
            *quality,
            *readings,
        )
        self.columns = [name for name in dict.fromkeys(read) if name]
        """All columns that it reads."""
        self.plain = None
        if mode == "pipe" and PlainRecords.suit(schema):
            self.plain = PlainRecords(schema, list(self._columns.values()))

    def parse(self, cells: Cells) -> Table | None:
        """Return the rows that are complete with these cells; in a pipe there may be none."""
        self._notes += cells.notes
        if not len(cells):
            return None
        cells, info = self._with_info(cells)
        if not len(cells):
            return None
        self.has_read = True
        values = ValueReader(self.schema)
        if self._pivot:
            info, readings = self._pivot.feed(cells, info, values, self._notes)
        else:
            info, readings = self._without_duplicates(info, self._readings(cells, values))
        self._notes += values.notes()
        return self._stepped((info, readings))

    def parse_plain(self, info: RowInfo, block: NDArray[np.float64]) -> Table | None:
        """Return the rows of what `plain` has read, which are those that `parse` would give."""
        info = self._timed(self._clock, info, slice(None)) if self._clock else info
        return self._stepped(self._without_duplicates(info, (block, {})))

    def finish(self) -> Table | None:
        """Return the rows that were held back for readings which never came."""
        return self._stepped(self._pivot.finish() if self._pivot else None, is_last=True)

    def _stepped(self, rows: Rows | None, is_last: bool = False) -> Table | None:
        if self._stepper:
            rows = self._stepper.feed(rows, self._notes, is_last)
            if rows and not rows[0] and self._mode != "pipe":
                raise DataError(
                    f"{self._source}: has no whole step of its waveforms; sample them at the rate "
                    "of the first training file, for at least one `step`"
                )
        return self._table(*rows) if rows and rows[0] else None

    @property
    def waiting_readings(self) -> int:
        return self._pivot.waiting_readings if self._pivot else 0

    def overdue(self) -> Table | None:
        return self._stepped(self._pivot.overdue()) if self._pivot else None

    def forget(self, machine: str | None) -> None:
        if self._pivot:
            self._pivot.forget(machine)

    def take_notes(self) -> list[Note]:
        """Return what there is to say since this was last called."""
        notes, self._notes = self._notes, []
        return notes

    @cached_property
    def stored_schema(self) -> dict[str, Any]:
        return self.schema.to_json()

    def state(self) -> State:
        """Return what later batches depend on, but for the rows that it knows copies of."""
        state = {
            "latest.groups": np.array(list(self._latest), str),
            "latest.times": np.array(list(self._latest.values())),
        }
        for part in (self._clock, self._pivot, self._stepper):
            state |= part.state() if part else {}
        return state

    def restore(self, state: State) -> None:
        """Go on from what `state` returned."""
        groups, times = state["latest.groups"].tolist(), state["latest.times"].tolist()
        self._latest, self.has_read = dict(zip(groups, times, strict=True)), True
        for part in (self._clock, self._pivot, self._stepper):
            if part:
                part.restore(state)

    def _columns_of_channels(self) -> dict[str, str]:
        roles = self.schema.roles
        names = dict.fromkeys((*roles.readings, *roles.group))
        found = find_each([channel.name for channel in self.schema.channels], names)
        if any(found.values()):
            optional = (channel.name for channel in self.schema.channels if channel.optional)
            self._absent = [name for name in optional if not found[name]]
            found |= {name: name for name in self._absent}
        if missing := [name for name, column in found.items() if column is None]:
            others = [name for name, why in roles.left_out.items() if why == LeftOut.UNTRAINED]
            others += [name for name in names if name not in found.values()]
            hint = f"{suggestion(missing[0], others)} Otherwise " if others else ""
            raise DataError(
                f"{self._source}: has no column {listed(missing)} for the channel of that name; "
                f"{hint}add or rename the column, or list it under `drop` for training"
            )
        return {name: column for name, column in found.items() if column}

    def _with_info(self, cells: Cells) -> tuple[Cells, RowInfo]:
        """Return the rows that say when and whose they are; those of a file in time order."""
        schema, roles = self.schema, self.schema.roles
        for name in (*roles.group, *roles.sensor[-1:]):
            kind = "group" if name in roles.group else "sensor"
            what = "machine" if name == roles.machine else kind
            codes, text = cells.coded(name)
            rows = np.flatnonzero(flags(text.is_null())[codes] if text.null_count else [])
            errors = (cells.error(name, int(row), f"names no {what}", "fill it in") for row in rows)
            if self._mode == "file" and 0 < len(rows) <= MOST_SKIPPED * len(cells):
                text = f"{counted(len(rows), 'row')} skipped, from row {cells.lines[rows[0]]} on"
                self._notes.append(Note(f"{text} (no {what})", Topic.SKIPPED_ROW, what, len(rows)))
                cells = self._without(cells, rows, ())
            else:
                cells = self._without(cells, rows, errors)
        stamps = time_cells(cells, roles.time, roles.date) if roles.time else None
        info = RowInfo(cells.lines, stamps)
        if roles.time and schema.time and len(cells):
            parsed = parse_times(stamps, schema.time, cells.decimal or schema.decimal)
            info = replace(info, times=parsed.seconds, local=parsed.offsets)
            if len(rows := np.flatnonzero(np.isnan(parsed.seconds))):
                errors = (not_a_time(cells, roles.time, roles.date, int(row)) for row in rows)
                cells = self._without(cells, rows, errors)
                info = info.take(np.flatnonzero(~np.isnan(parsed.seconds)))
        if not len(cells):
            return cells, info
        if roles.group:
            machines = _names(cells, [roles.machine]) if roles.machine else None
            is_all = roles.group == (roles.machine,)
            groups = machines if is_all else _names(cells, roles.group)
            info = replace(info, groups=groups, machines=machines)
        if roles.label and self._mode == "file":
            info = replace(info, labels=labels_in(cells, roles.label))

        oldest_first = slice(None)
        if self._clock:
            if self._mode == "file" and not is_sorted(info.times):
                steps = np.diff(info.times)
                if schema.time and schema.time.kind == "times of day":
                    steps = (steps + DAY / 2) % DAY - DAY / 2
                if (steps < 0).sum() > 4 * (steps > 0).sum():
                    oldest_first = slice(None, None, -1)
            info = self._timed(self._clock, info, oldest_first)
        is_plain = info.groups is None and (info.times is None or is_sorted(info.times))
        if self._mode != "file" or is_plain:
            return cells, info
        order = self._order(cells, info, np.arange(len(cells))[oldest_first])
        if not is_sorted(order):
            self._notes.append(Note("rows put in order", Topic.ORDER, rows=0))
            return cells.take(order), info.take(order)
        return cells, info

    def _without(self, cells: Cells, rows: NDArray[np.intp], errors: Iterable[RowError]) -> Cells:
        """Leave out bad rows of a pipe, with a note. Elsewhere, raise the first one's error."""
        for error in errors:
            if self._mode != "pipe":
                raise error
            self._notes.append(error.skipped())
        return cells.take(np.delete(np.arange(len(cells)), rows)) if len(rows) else cells

    def _timed(self, clock: Clock, info: RowInfo, oldest_first: slice) -> RowInfo:
        """Turn the times as they read, and their offsets, into running and local times."""
        before = set(clock.repeated_hours)
        stamps = Stamps(info.times[oldest_first], info.local[oldest_first])
        machines = None if info.machines is None else info.machines[oldest_first]
        times, local = clock.follow(stamps, machines)
        for hour in sorted(clock.repeated_hours - before):
            when = f"{pd.Timestamp(hour, unit='s'):%F %H:%M}"
            text = f"the hour from {when} comes twice, so later times run on; `timezone` gives UTC"
            self._notes.append(Note(text, Topic.CLOCK_CHANGE, when))
        return replace(info, times=times[oldest_first], local=local[oldest_first])

    def _order(self, cells: Cells, info: RowInfo, logged: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the rows group by group, oldest first. Rows of one time stay as logged."""
        times, groups = info.times, info.group_codes()
        logged = logged[np.argsort(groups[logged], kind="stable")]
        if times is None:
            return logged
        goes_back = (np.diff(times[logged]) < 0) & (np.diff(groups[logged]) == 0)
        if not goes_back.any():
            return logged
        check_order(cells, logged, groups, times, self.schema)
        return logged[np.lexsort((times[logged], groups[logged]))]

    def _readings(self, cells: Cells, values: ValueReader) -> Readings:
        cells = cells.with_gaps([name for name in self._absent if name not in cells.names])
        columns = [self._columns[channel.name] for channel in self._numeric]
        if len(columns) == 1:
            cells = with_units(cells, self.schema.roles, columns[0], self._numeric[0].unit)
        block = _parsed_block(cells, columns)
        if block is None:
            block = np.empty((len(columns), len(cells)))
            for place, channel in enumerate(self._numeric):
                block[place] = values.numbers(cells, columns[place], channel)
        if self._mode == "request":  # No note could tell its sender of an odd cell.
            for place in np.flatnonzero(np.isnan(block).any(axis=1)).tolist():
                self._refuse_words(
                    cells.take(np.flatnonzero(np.isnan(block[place]))), columns[place]
                )
        elif self._mode == "file":
            for place in np.flatnonzero(np.isnan(block[:, 0])).tolist():
                if np.isnan(block[place]).all():
                    self._refuse_words(cells, columns[place])
        values.remove_codes(cells, columns, self._numeric, block)
        worded = (channel.name for channel in self.schema.channels if channel.words)
        words = {name: values.words(cells, self._columns[name]) for name in worded}
        for quality in self.schema.roles.quality:
            is_bad = values.bad_rows(cells, quality)
            places = [n for n, column in enumerate(columns) if quality.channel in (None, column)]
            for place in places:
                block[place, is_bad] = np.nan
            for name in words:
                if quality.channel in (None, self._columns[name]):
                    words[name] = without(words[name], pa.array(is_bad))
        return block, words

    def _refuse_words(self, cells: Cells, column: str) -> None:
        """Refuse words other than a sensor's status. A whole column of them is another column."""
        words = cells.words(column)
        missing = pa.array([word.lower() for word in self.schema.layout.missing], pa.string())
        is_word = flags(words.is_valid()) & ~matches(words, STATUS)
        is_word &= ~flags(pc.is_in(pc.utf8_lower(words), missing))
        if is_word.any():
            remedy = "correct it, or list the word under `missing`"
            problem = "is not a number, as this channel's cells were in training"
            raise cells.error(column, int(is_word.argmax()), problem, remedy)

    def _without_duplicates(self, info: RowInfo, readings: Readings) -> tuple[RowInfo, Readings]:
        schema, (block, words) = self.schema, readings
        keeps_all = self._mode == "request" or schema.coarse_clock or schema.layout.verbatim
        if info.times is None or keeps_all:
            return info, readings
        is_repeat = self._duplicates.find(info, block, list(words.values()))
        if not is_repeat.any():
            return info, readings
        copies = int(is_repeat.sum())
        text = f"left out {counted(copies, 'row')} that came before, exactly alike"
        self._notes.append(Note(text, Topic.REPEATED_ROWS, rows=copies))
        kept = np.flatnonzero(~is_repeat)
        return info.take(kept), (block[:, kept], {n: one.take(kept) for n, one in words.items()})

    def _table(self, info: RowInfo, readings: Readings) -> Table:
        schema, (block, others) = self.schema, readings
        if info.times is not None and (self._extras or self._mode == "file"):
            steps, is_first = self._steps(info)
            if self._mode == "file":
                self._notes += _notes_on_steps(steps[~is_first])
            others = others | {name: _extra(name, info.local, steps) for name in self._extras}
        rows = pd.DataFrame(block.T, columns=self._numeric_names, copy=False)
        if others or schema.steps:
            more = pa.table(others).to_pandas()
            rows = pd.concat([rows, more], axis="columns")[schema.names]
        notes = () if self._mode == "pipe" else (*schema.describe(), *self.take_notes())
        hours = tuple(sorted(self._clock.repeated_hours)) if self._clock else ()
        return Table(
            rows=rows,
            times=info.times,
            labels=info.labels,
            groups=info.groups,
            notes=notes,
            schema=schema,
            source=self._source,
            lines=info.lines,
            stamps=info.stamps,
            repeated_hours=hours,
            machines=info.machines,
        )

    def _steps(self, info: RowInfo) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return the seconds since the last row of each row's group, and which rows have none."""
        if info.groups is None:
            steps = np.diff(info.times, prepend=self._latest.get("", np.nan))
            self._latest[""] = info.times[-1]
        else:
            times = pd.Series(info.times).groupby(info.groups)
            codes, names = pd.factorize(info.groups)
            carried = pd.Series(np.array([self._latest.get(one, np.nan) for one in names])[codes])
            steps = info.times - times.shift().fillna(carried).to_numpy()
            self._latest |= {str(group): time for group, time in times.last().items()}
        return np.nan_to_num(steps), np.isnan(steps)


def _names(cells: Cells, columns: Sequence[str]) -> NDArray[Any]:
    """Return each row's name in these columns. Equal names are one object."""
    codes, names = sensor_names(cells, columns, "/")
    return np.asarray(np.array(names, object)[codes])


def _parsed_block(cells: Cells, columns: Sequence[str]) -> NDArray[np.float64] | None:
    """Return the columns from the array that a large file was parsed into, if they are there."""
    if cells.block is None or not columns or not set(columns) <= set(cells.block[0]):
        return None
    names, block = cells.block
    places = np.array([names.index(column) for column in columns])
    return block[places[0] : places[-1] + 1] if (np.diff(places) == 1).all() else block[places]


def _extra(name: str, local: NDArray[np.float64], steps: NDArray[np.float64]) -> Any:
    if name == "day_of_week":
        return pa.array(_WEEKDAYS).take((local // DAY % 7).astype(np.int64))
    return local % DAY if name == "time_of_day" else steps


def _notes_on_steps(steps: NDArray[np.float64]) -> list[Note]:
    moves, notes = steps[steps > 0], []
    usual = np.median(moves) if len(moves) else 0
    if len(gaps := moves[moves > 10 * usual]):
        text = f"gaps in time: {len(gaps):,}, up to {gaps.max():g} s (a usual step is {usual:g} s)"
        notes.append(Note(text, Topic.TIME_GAPS))
    if repeats := len(steps) - len(moves):
        notes.append(Note(f"repeated times: {repeats:,}, all kept", Topic.REPEATED_TIMES))
    return notes
