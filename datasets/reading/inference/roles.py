"""Which column is the time, which the label, and which are no sensors at all."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_text
from sensorbench.datasets.reading.inference import keys, time_columns
from sensorbench.datasets.reading.inference.label_columns import (
    label_columns,
    refuse_misspelt_label,
)
from sensorbench.datasets.reading.inference.quality import quality_columns
from sensorbench.datasets.reading.inference.time_columns import is_counter, numbers_in
from sensorbench.datasets.reading.inference.time_format import rough_times
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find, plain, require
from sensorbench.datasets.reading.schema import LeftOut, Quality, Roles
from sensorbench.datasets.reading.spread_columns import calendar_columns

_HEAD_ROWS = 5000
# What people wrote beside a fault gives it away.
_REMARKS = {"remark", "comment", "note", "description", "annotation"}


def assign_roles(cells: Cells, layout: Layout, known: Roles | None = None) -> Roles:
    """Follow the layout, then the `known` roles of other files, then names and contents."""
    for role, column in layout.usual:
        if not getattr(layout, role) and find(column, cells.names):
            layout = replace(layout, **{role: cast(Any, column)})
    return _Columns(cells, layout, known or Roles()).roles()


def _first(names: Iterable[str]) -> str | None:
    return next(iter(names), None)


class _Columns:
    """A file's columns, which are given their roles one after another.

    A `stamp` is the columns of the time: none, the time's, or the date's and the time's.
    """

    def __init__(self, cells: Cells, layout: Layout, known: Roles) -> None:
        self.cells, self.head = cells, cells.head(_HEAD_ROWS)
        self.layout, self.known = layout, known
        self.free = dict.fromkeys(cells.names)
        """The columns that have no role yet."""
        self.left_out: dict[str, LeftOut] = {}
        self.asked_for = set(self._found((*layout.use, *layout.words)))
        """The user's channels, which nothing that they hold can take away."""
        self.channels = self.asked_for | set(() if known.sensor else self._found(known.readings))

    def roles(self) -> Roles:
        layout, known = self.layout, self.known
        time = _first(self._given(layout.time, [known.time]))
        machine = _first(self._given(layout.unit, [known.machine]))
        runs = self._given(layout.group, (name for name in known.group if name != known.machine))
        group = tuple(dict.fromkeys([machine, *runs])) if machine else runs
        sensor = self._given(layout.sensor, known.sensor)
        value = _first(self._given(layout.value, known.readings if known.sensor else ()))
        if known.sensor and not (sensor and value):  # A live feed may be wide.
            self.free |= dict.fromkeys(name for name in (*sensor, value) if name)
            sensor, value = (), None
        # Training files often lack the label column, and with it other columns to drop.
        label = self._take(layout.label and find(layout.label, self.cells.names))
        self._leave_out(self._found(layout.drop), LeftOut.DROPPED)

        time, date = self._time(time)
        label = label or self._label()
        for name, reason in known.left_out.items():
            self._leave_out(set(self._found([name])) - self.channels - {label}, reason)
        if layout.label:
            self._label()
        stamp = [name for name in (date, time) if name]
        if time or sensor:
            sensor, value = self._long_table(stamp, group, sensor, value)
        if not (sensor and value) and (sensor or (layout.value and not known.sensor)):
            raise DataError(
                f"{self.cells.source}: a long table needs both `sensor` and `value`; name them"
            )
        quality = self._quality(is_long=bool(value))
        unit = None
        if value and not layout.verbatim:
            usual = _first(self._found([known.unit]))
            unit = self._take(usual or keys.unit_column(self.head, self._open()))
        if value:
            self._leave_out(self.free, LeftOut.NO_READING)
        if not group and not layout.verbatim:
            group = self._group(stamp, sensor)
        self._leave_out_the_rest(stamp)
        if not (value or layout.verbatim or known.sensor) and (known.unit or len(self.free) == 2):
            unit = self._take(keys.unit_column(self.head, self._open()))  # That of a lone channel.
        readings = (value,) if value else tuple(n for n in self.cells.names if n in self.free)
        return Roles(
            time, date, label, group, sensor, readings, quality, self.left_out, unit, machine
        )

    def _found(self, names: Iterable[str | None]) -> list[str]:
        columns = dict.fromkeys(self.cells.names)
        return [found for name in names if name and (found := find(name, columns))]

    def _given(self, given: str | None, known: Iterable[str | None]) -> tuple[str, ...]:
        """Take the columns of a role. New files need not have those that training had."""
        known = [name for name in known if name]
        if given and not find(given, known):
            found = [require(self.cells.source, given, self.cells.names)]
        else:
            found = self._found(known)
        for name in found:
            self._take(name)
        return tuple(found)

    def _take(self, name: str | None) -> str | None:
        """Note that a column has a role."""
        self.free.pop(name or "", None)
        self.left_out.pop(name or "", None)
        return name or None

    def _open(self) -> list[str]:
        """Return the columns that have no role yet, and are not known to be channels."""
        return [name for name in self.free if name not in self.channels]

    def _leave_out(self, names: Iterable[str], reason: LeftOut) -> None:
        for name in sorted(set(names) & self.free.keys(), key=self.cells.names.index):
            del self.free[name]
            self.left_out[name] = reason

    def _time(self, time: str | None) -> tuple[str | None, str | None]:
        head, verbatim = self.head, self.layout.verbatim
        found = [name for name in self._open() if time_columns.is_clock(head, name)]
        is_open = len(self.free) > 1 and len(head) >= time_columns.FEWEST_ROWS
        if is_open and not (time or found or verbatim or self.known.readings):
            found = [name for name in self._open() if time_columns.counts_from_1970(head, name)]
        time = time or self._take(time_columns.choose_time(head, found, verbatim))
        date = None
        hour = _first(name for name in self._open() if time_columns.counts_hours(head, name))
        if time and hour and not verbatim and time_columns.gives_day_alone(head, time):
            time, date = self._take(hour), time
        elif time and self.known.date and find(self.known.time or "", [time]):
            date = _first(self._found([self.known.date]))
        date = self._take(date or (time and time_columns.choose_date(head, time, found)))
        parts = set(time_columns.parts_of_dates(head.names, bool(time), verbatim)) - self.channels
        self._leave_out([*found, *parts], LeftOut.CLOCK)
        self._take("-".join(calendar_columns(head.names).values()))  # The file has no such column.
        return time, date

    def _label(self) -> str | None:
        """Take the surest label, unless the user has named one, and leave out all others."""
        names = [name for name in self.free if name not in self.asked_for]
        found = label_columns(self.cells, names, self.layout.verbatim)
        usual = [name for name in self._found([self.known.label]) if name in names]
        label = _first(usual + found)
        if self.layout.label or plain(label or "") == "changepoint":
            label = None
        self._take(label)
        self._leave_out(found, LeftOut.LABEL)
        return label

    def _quality(self, is_long: bool) -> tuple[Quality, ...]:
        """Take the quality columns of the known files or, in the first file, find them."""
        cells = self.cells
        if self.layout.verbatim or self.known.readings:
            quality = tuple(
                replace(one, column=column, channel=one.channel and find(one.channel, cells.names))
                for one in self.known.quality
                for column in self._found([one.column])
            )
        else:
            found = quality_columns(cells, self._open() if is_long else list(self.free), is_long)
            quality = tuple(one for one in found if one.column not in self.channels)
        for one in quality:
            self._take(one.column)
        return quality

    def _long_table(
        self, stamp: list[str], group: tuple[str, ...], sensor: tuple[str, ...], value: str | None
    ) -> tuple[tuple[str, ...], str | None]:
        """Return the columns that name the sensor and that of the values, or none of them."""
        cells, layout = self.cells, self.layout
        if self.known.sensor and sensor:
            return sensor, value
        if self.channels & self.free.keys() and not sensor:
            return (), None
        names = list(self.free)
        value = value or keys.value_column(names, layout.verbatim)
        if value:
            sensor = keys.named_sensor_columns(cells, names, _first(sensor), value)
        if stamp and not layout.verbatim:
            sensor, value = self._by_shape(stamp, group, sensor, value)
        if not (sensor and value):
            return sensor if layout.sensor else (), None
        for name in (*sensor, value):
            self._take(name)
        return sensor, value

    def _by_shape(
        self, stamp: list[str], group: tuple[str, ...], sensor: tuple[str, ...], value: str | None
    ) -> tuple[tuple[str, ...], str | None]:
        """Find the names in a long table by what the columns hold, whatever they are called."""
        cells, head = self.cells, self.head
        names = [name for name in self.free if name not in (*sensor, value)]
        beside = {one.column for one in quality_columns(cells, names, True)}
        names = [name for name in names if name not in beside]
        more = keys.telling_apart(cells, stamp, (*group, *sensor), names)
        names = [name for name in names if name not in more and not keys.describes(head, name)]
        if sensor:
            turns: list[str] = []
            while found := tuple(keys.taking_turns(head, (*group, *more, *turns, *sensor), names)):
                turns.append(names.pop(names.index(found[0])))
            machines = [n for n in names if keys.names_machine(n)]
            machines = keys.varying_within(cells, (*group, *more, *sensor), machines)
            return (*more, *machines, *turns, *sensor), value
        found = more or tuple(keys.taking_turns(head, group, names)[:1])
        others = [name for name in (*names, value) if name and name not in found]
        others = [name for name in others if not is_counter(head, name, False)]
        readings = keys.varying_within(cells, found, others) if found else []
        readings = [n for n in readings if not keys.follows_gaps(head, n, readings)]
        readings = readings or ([value] if value and found else [])  # Idle sensors all read 0.
        if len(readings) != 1 or (not value and any(map(keys.names_machine, found))):
            return (), None
        is_named = keys.names_sensor(found[0]) and readings[0] == value
        if more or is_named:
            return found, readings[0]
        seconds = self._seconds(stamp)
        if keys.sets_the_level(head, found[0], readings[0]) and keys.is_polled(
            head, found[0], seconds
        ):
            return found, readings[0]
        return (), None

    def _group(self, stamp: list[str], sensor: tuple[str, ...]) -> tuple[str, ...]:
        """Return the columns that tell several machines or runs in this file apart."""
        cells = self.cells
        names = [*self.free, *(n for n, why in self.left_out.items() if why == LeftOut.NO_READING)]
        names = [name for name in names if name not in self.channels or is_text(cells.table[name])]
        found = keys.telling_apart(cells, stamp, sensor, names) if stamp else ()
        names = [name for name in names if name not in self.channels]
        machines = [name for name in names if keys.names_machine(name)]
        if not found and stamp and not sensor:
            turns = keys.taking_turns(self.head, (), list(filter(keys.names_id, names)))
            seconds = self._seconds(stamp) if turns else None
            found = tuple(name for name in turns if keys.is_polled(self.head, name, seconds))[:1]
        if not found and machines:
            in_folders = [name for name in machines if name in cells.context]
            several = [name for name in in_folders if len(pc.unique(cells.table[name])) > 1]
            found = tuple(several or keys.taking_turns(self.head, sensor, machines))[:1]
        if not found and not sensor and names:
            counters = (n for n in names if not stamp and is_counter(self.head, n, False))
            for clock in [name for name in stamp if not is_text(cells.table[name])] or counters:
                if run := keys.starting_anew(cells, numbers_in(cells, clock), names):
                    found = (run,)
                    break
        for name in set(found) - self.channels:
            self._take(name)
        return found

    def _leave_out_the_rest(self, stamp: list[str]) -> None:
        head, layout = self.head, self.layout
        self._leave_out(set(self.cells.context) - self.channels, LeftOut.CONTEXT)
        seconds = self._seconds(stamp) if self._open() else None
        for name in self._open():
            is_last = len(self.free) == 1
            if is_counter(head, name, layout.verbatim or is_last):
                self._leave_out([name], LeftOut.COUNTER)
            elif is_text(head.table[name]):
                if plain(name).removesuffix("s") in _REMARKS:
                    self._leave_out([name], LeftOut.REMARKS)
            elif (
                seconds is not None
                and not (is_last or time_columns.names_quantity(name))
                and time_columns.keeps_pace(numbers_in(head, name), seconds)
            ):
                self._leave_out([name], LeftOut.CLOCK)
        if layout.label or not layout.use:
            for name in self._open():
                refuse_misspelt_label(self.cells, name, layout.label)

    def _seconds(self, stamp: list[str]) -> NDArray[np.float64] | None:
        """Return the first rows' times, if there are enough of them to show a pace."""
        if not stamp or len(self.head) < time_columns.FEWEST_ROWS or self.layout.verbatim:
            return None
        date = stamp[0] if len(stamp) > 1 else None
        return rough_times(self.head, stamp[-1], self.layout, date)
