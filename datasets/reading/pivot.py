"""Which rows the readings of a long table make: one for each distinct time of each group."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.forward_fill import ForwardFill, grown
from sensorbench.datasets.reading.labels import NORMAL, distinct, meaning
from sensorbench.datasets.reading.long_table import (
    SensorReader,
    check_size,
    sensor_names,
    with_units,
)
from sensorbench.datasets.reading.names import counted, find, listed
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.row_info import RowInfo, State
from sensorbench.datasets.reading.schema import LeftOut, Schema
from sensorbench.datasets.reading.values import ValueReader

Rows = tuple[RowInfo, tuple[NDArray[np.float64], dict[str, Any]]]
WILD_TIMES, WILD_SECONDS = 3, 3600.0
"""So few times, at least so far ahead of the readings that come after them, were wrong."""


class Pivot:
    """In a pipe, a row waits until all sensors have reported, or until a later time comes.

    `channels_of` has each machine's own sensors, where a fleet's machines need not have them all.

    With a `wait` in seconds, readings may come in any order, such as sensor by sensor. A row then
    waits until every sensor has reached its time, or for that long. Readings that come later still
    make rows of their own, in which all other sensors are gaps.
    """

    def __init__(
        self,
        schema: Schema,
        source: str,
        is_live: bool,
        channels_of: Mapping[str, Sequence[str]],
        wait: float | None = None,
    ) -> None:
        self._schema, self._source, self._is_live = schema, source, is_live
        self._channels = sorted(schema.channels, key=lambda channel: channel.words)
        self._channels_of, self._wait = channels_of, wait
        self._sensors = SensorReader(self._channels, schema.roles.left_out)
        self._fill = ForwardFill(len(self._channels))
        self._waiting: RowInfo | None = None
        self._numbers: dict[str, int] = {}
        """Each group's place in the arrays below."""
        self._written = np.empty(0)
        """The time of each group's latest row."""
        self._awaited = np.empty((0, len(self._channels)), bool)

    def feed(self, cells: Cells, info: RowInfo, values: ValueReader, notes: list[Note]) -> Rows:
        """Return the complete rows, and add to the notes."""
        info = self._readings(cells, info, values, notes)
        info = replace(info, runs=self._numbered(info))
        if self._wait is not None:
            return self._feed_unordered(info, notes)
        if self._is_live:
            self._drop_wild_times(info)
        is_late = info.times < self._written[info.runs]
        for run in np.unique(info.runs[is_late]):
            rows = np.flatnonzero(is_late & (info.runs == run))
            text = (
                f"{counted(len(rows), 'reading')} from row {info.lines[rows[0]]} on came after "
                "later ones, and made no row; send a long table in time order, or give it as a file"
            )
            whose = info.groups if info.machines is None else info.machines
            notes.append(
                Note(text, Topic.ORDER, "" if whose is None else whose[rows[0]], len(rows))
            )
        return self._complete_rows(info, notes)

    @property
    def waiting_readings(self) -> int:
        return len(self._waiting or ())

    def overdue(self) -> Rows | None:
        """Return the rows whose `wait` is over."""
        waiting = self._waiting
        if not waiting or not self._is_overdue(waiting).any():
            return None
        self._waiting = None
        return self._complete_rows(waiting, [])

    def _feed_unordered(self, info: RowInfo, notes: list[Note]) -> Rows:
        info = replace(info, arrived=np.full(len(info), time.monotonic()))
        is_late = info.times <= self._written[info.runs]
        if not is_late.any():
            return self._complete_rows(info, notes)
        late, late_block = self._lone_rows(info.take(np.flatnonzero(is_late)))
        # A late reading that is its sensor's newest is still the value to hold from now on.
        is_stale = is_late & (info.times <= self._fill.last_times(info))
        rows, block = self._filled(self._complete(info.take(np.flatnonzero(~is_stale))), notes)
        return self._named(RowInfo.joined([late, rows]), np.hstack([late_block, block]))

    def _lone_rows(self, readings: RowInfo) -> tuple[RowInfo, NDArray[np.float64]]:
        """Return a row for each time of each group, with these readings alone."""
        readings = readings.take(np.lexsort((readings.times, readings.runs)))
        is_end = _is_last_of_row(readings)
        block = np.full((len(self._channels), is_end.sum()), np.nan)
        rows: NDArray[np.intp] = np.cumsum(is_end) - is_end
        is_known = readings.places >= 0
        block[readings.places[is_known], rows[is_known]] = readings.values[is_known]
        return readings.take(np.flatnonzero(is_end)), block

    def _complete_rows(self, info: RowInfo, notes: list[Note]) -> Rows:
        return self._named(*self._filled(self._complete(info), notes))

    def _complete(self, info: RowInfo) -> RowInfo:
        """Return, in order, those of these and of the waiting readings that need not wait."""
        others: list[RowInfo] = []
        if self._waiting:
            is_due = np.isin(self._waiting.runs, info.runs)
            others = [self._waiting.take(np.flatnonzero(~is_due))]
            info = RowInfo.joined([self._waiting.take(np.flatnonzero(is_due)), info])
        if (order := info.order(info.runs)) is not None:
            info = info.take(order)
        if self._is_live and len(info):
            waits = self._must_wait(info)
            self._waiting = RowInfo.joined([*others, info.take(np.flatnonzero(waits))])
            info = info.take(np.flatnonzero(~waits))
        return info

    def finish(self) -> Rows | None:
        waiting, self._waiting = self._waiting, None
        if not waiting:
            return None
        return self._named(*self._filled(waiting.take(np.argsort(waiting.runs, kind="stable")), []))

    def forget(self, machine: str | None) -> None:
        """Begin a machine anew, or all groups, as when a clock has been set back."""
        for name, number in self._numbers.items():
            if machine is None or name == machine or name.startswith(f"{machine}/"):
                self._go_back(number, -np.inf)

    def state(self) -> State:
        """Return all that later batches depend on."""
        waiting = self._waiting.state() if self._waiting else {}
        return {f"waiting.{name}": part for name, part in waiting.items()} | {
            "groups": np.array(list(self._numbers), str),
            "written": self._written,
            "awaited": self._awaited,
            "held": self._fill.state,
            "vocabulary": np.array(list(self._sensors.vocabulary), str),
        }

    def restore(self, state: State) -> None:
        """Go on from what `state` returned."""
        self._numbers = {name: n for n, name in enumerate(state["groups"].tolist())}
        self._sensors.vocabulary = {word: n for n, word in enumerate(state["vocabulary"].tolist())}
        self._written, self._awaited = state["written"], state["awaited"]
        self._fill.state = state["held"]
        names = [name for name in state if name.startswith("waiting.")]
        if names:
            self._waiting = RowInfo.restored({n.removeprefix("waiting."): state[n] for n in names})
            if self._wait is not None:  # The wait begins anew, as nothing could come meanwhile.
                now = np.full(len(self._waiting), time.monotonic())
                self._waiting = replace(self._waiting, arrived=now)

    def _readings(
        self, cells: Cells, info: RowInfo, values: ValueReader, notes: list[Note]
    ) -> RowInfo:
        """Return the info with each reading's channel and value."""
        layout, roles = self._schema.layout, self._schema.roles
        codes, names = sensor_names(cells, roles.sensor)
        places = self._sensors.places(names)
        if not self._is_live:
            self._note_absent_sensors(names, places, notes)
        for name, place in zip(names, places, strict=True):
            if place < 0 and not find(name, roles.left_out):
                notes.append(
                    Note(f"left out {name[:60]!r} ({LeftOut.UNTRAINED})", Topic.LEFT_OUT, name)
                )
            elif place >= 0 and name != self._channels[place].name:
                text = f"took {name[:60]!r} for the sensor {self._channels[place].name[:60]!r}"
                notes.append(Note(text, Topic.CHANNELS, name))
        units, own = [self._channels[place].unit for place in places], places[codes]
        numbers = self._sensors.read(
            with_units(cells, roles, roles.readings[0], roles.unit and pa.array(units).take(codes)),
            roles.readings[0],
            own,
            values,
        )
        for quality in roles.quality:
            numbers[values.bad_rows(cells, quality)] = np.nan
        info = replace(info, places=own, values=numbers)
        if not layout.verbatim and (places < 0).any():
            info = info.take(np.flatnonzero(info.places >= 0))
        if layout.step:
            ends = np.ceil(np.round(info.times / layout.step, 6)) * layout.step
            info = replace(info, times=ends, local=info.local + (ends - info.times))
        return info

    def _drop_wild_times(self, info: RowInfo) -> None:
        """A few readings dated far ahead must not make all that follow them late."""
        latest, waiting = self._written.copy(), self._waiting
        if waiting:
            np.maximum.at(latest, waiting.runs, waiting.times)
        is_far_behind = info.times < latest[info.runs] - WILD_SECONDS
        for run in np.unique(info.runs[is_far_behind]):
            moment = info.times[is_far_behind & (info.runs == run)].max()
            known = np.union1d(self._fill.times(run), latest[run])
            before, ahead = known[known <= moment], known[known > moment]
            step = moment - before[-1] if len(before) else 0
            is_known = len(before) and not step and before[-1] < self._written[run]
            is_far = ahead[0] - moment > max(WILD_SECONDS, 100 * step)
            if len(ahead) <= WILD_TIMES and is_far and not is_known:
                self._go_back(run, before[-1] if len(before) else -np.inf)

    def _go_back(self, run: int, moment: float) -> None:
        """Forget a group's readings from after this time."""
        self._written[run] = min(self._written[run], moment)
        self._fill.forget(run, moment)
        if waiting := self._waiting:
            is_kept = (waiting.runs != run) | (waiting.times <= moment)
            self._waiting = waiting.take(np.flatnonzero(is_kept))

    def _numbered(self, info: RowInfo) -> NDArray[np.intp]:
        """Return the number of each reading's group, and make room for the new groups."""
        codes = info.group_codes()
        is_one = info.groups is None
        firsts: Any = [] if is_one else pd.Series(codes).drop_duplicates().index.to_numpy()
        names = [""] if is_one else info.groups[firsts].tolist()
        known = len(self._numbers)
        numbers = np.array(
            [self._numbers.setdefault(n, len(self._numbers)) for n in names], np.intp
        )
        self._written = grown(self._written, len(self._numbers), -np.inf)
        self._awaited = grown(self._awaited, len(self._numbers), True)
        if info.machines is not None and self._channels_of:
            for place in np.flatnonzero(numbers >= known):
                own = set(self._channels_of[info.machines[firsts[place]]])
                self._awaited[numbers[place]] = [one.name in own for one in self._channels]
        return numbers[codes]

    def _note_absent_sensors(
        self, names: list[str], places: NDArray[np.intp], notes: list[Note]
    ) -> None:
        present = set(places)
        absent = [one for n, one in enumerate(self._channels) if n not in present]
        if len(absent) == len(self._channels):
            raise DataError(
                f"{self._source}: has the sensors {listed(names)}, and none of "
                f"{listed(one.name for one in absent)}; give a log of the same sensors as in "
                "training"
            )
        if missed := [one.name for one in absent if not one.optional]:
            notes.append(Note(f"gaps for {listed(missed)} (no reading)", Topic.CHANNELS, "absent"))

    def _must_wait(self, info: RowInfo) -> NDArray[np.bool_]:
        """Tell which readings are of their group's latest time, for which more may yet come."""
        lasts = np.flatnonzero(np.diff(info.runs, append=-1))
        own = np.repeat(np.arange(len(lasts)), np.diff(lasts, prepend=-1))
        is_latest: NDArray[np.bool_] = info.times == info.times[lasts][own]
        has_spans = self._schema.coarse_clock or self._schema.layout.step
        if self._wait is not None:
            reached = np.where(self._awaited[info.runs[lasts]], -np.inf, np.inf)
            known = info.places >= 0
            np.maximum.at(reached, (own[known], info.places[known]), info.times[known])
            complete, given_up = reached.min(axis=1)[own], np.full(len(lasts), -np.inf)
            overdue = self._is_overdue(info) & ~(is_latest & bool(has_spans))
            np.maximum.at(given_up, own[overdue], info.times[overdue])
            is_open = info.times >= complete if has_spans else info.times > complete
            return np.asarray(is_open & (info.times > given_up[own]))
        if has_spans:
            return is_latest
        awaited, reported = self._awaited[info.runs[lasts]], is_latest & (info.places >= 0)
        awaited[own[reported], info.places[reported]] = False
        return np.asarray(is_latest & awaited.any(axis=1)[own])

    def _is_overdue(self, info: RowInfo) -> NDArray[np.bool_]:
        return np.asarray(time.monotonic() - info.arrived >= self._wait)

    def _filled(self, readings: RowInfo, notes: list[Note]) -> tuple[RowInfo, NDArray[np.float64]]:
        """Return a row for each new time in each group's readings."""
        ends = np.flatnonzero(_is_last_of_row(readings))
        ends = ends[readings.times[ends] > self._written[readings.runs[ends]]]
        info = readings.take(representatives(readings, ends))
        is_exempt = self._schema.layout.verbatim or self._is_live
        check_size(self._source, info.times, len(self._channels), len(readings), is_exempt)
        block, clashes = self._fill.fill(readings, ends)
        if clashes and not self._schema.layout.step:
            text = f"repeated times: {clashes:,} with another value of one sensor; the last counts"
            notes.append(Note(text, Topic.REPEATED_TIMES, "sensor"))
        np.maximum.at(self._written, info.runs, info.times)
        return info, block

    def _named(self, info: RowInfo, block: NDArray[np.float64]) -> Rows:
        words = {
            channel.name: self._sensors.words(codes)
            for channel, codes in zip(self._channels, block, strict=True)
            if channel.words
        }
        return info, (block[: len(block) - len(words)], words)


def _is_last_of_row(readings: RowInfo) -> NDArray[np.bool_]:
    times, runs = readings.times, readings.runs
    return np.append((times[1:] != times[:-1]) | (runs[1:] != runs[:-1]), True)[: len(times)]


def representatives(info: RowInfo, ends: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return one reading for each row: an anomalous one if there is any, else its last."""
    if info.labels is None:
        return ends
    codes, names = distinct(info.labels)
    is_labelled = np.array([bool(name) for name in names])
    is_anomalous = is_labelled & [meaning(name) not in NORMAL for name in names]
    order = np.lexsort((is_labelled[codes], is_anomalous[codes], info.times, info.runs))
    return np.asarray(order[ends])
