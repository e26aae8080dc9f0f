"""From times as they read to times that run on: through midnight, zones and the end of summer."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.reading.columns import is_sorted
from sensorbench.datasets.reading.dates import DAY, Stamps
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.row_info import State
from sensorbench.datasets.reading.times import TimeFormat
from sensorbench.datasets.reading.zones import offsets_at, offsets_of, zone_named

HOUR = 3600.0
_LATE_ROW = 300.0
"""A step back of fewer seconds is a row that came late, and no change of the clock."""
_NOTHING_YET = np.full(4, np.nan)


class Clock:
    """Follows one log's times in the order in which they were written, batch after batch."""

    def __init__(
        self,
        form: TimeFormat,
        layout: Layout,
        is_one_series: bool = True,
        is_unordered: bool = False,
    ) -> None:
        """Where rows may come late or again, a step back is seldom the end of summer time."""
        self._form, self._verbatim = form, layout.verbatim
        self._is_one_series, self._is_unordered = is_one_series, is_unordered
        written = form.zone or layout.timezone
        self._written_in = zone_named(written) if written and form.dated else None
        self._local = zone_named(layout.timezone) if layout.timezone and form.dated else None
        self._time_of_day = np.nan
        self._recent: dict[str, NDArray[np.float64]] = {}
        """For each machine: its last three times, and the hour that it is going through again."""
        self.repeated_hours: set[float] = set()
        """Where the zone is not known: the start of each hour that the log went through twice."""

    def follow(
        self, stamps: Stamps, machines: Any = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the times in seconds, and the same as the local clock shows them."""
        seconds, offsets = stamps
        if self._form.kind == "times of day":
            seconds = self._past_midnight(seconds)
        has_no_zone = np.isnan(offsets)
        if has_no_zone.any():
            is_local = self._form.dated and not self._verbatim
            found: Any = self._offsets(seconds, machines) if is_local else 0.0
            offsets = found if has_no_zone.all() else np.where(has_no_zone, found, offsets)
            if np.any(found):
                seconds = seconds - found * has_no_zone
        if self._local:
            offsets = offsets_at(seconds, self._local)
        return seconds, seconds if self._verbatim or not np.any(offsets) else seconds + offsets

    def in_utc(self, stamps: Stamps) -> NDArray[np.float64]:
        """Return times that are in no order, such as the starts of periods."""
        if not self._written_in:
            return stamps.seconds
        offsets = offsets_of(stamps.seconds, self._written_in)
        return stamps.seconds - np.where(np.isnan(stamps.offsets), offsets, 0)

    def state(self) -> State:
        """Return what the times of later batches depend on."""
        return {
            "clock.machines": np.array(list(self._recent), str),
            "clock.recent": np.array(list(self._recent.values())),
            "clock.hours": np.array([self._time_of_day, *self.repeated_hours]),
        }

    def restore(self, state: State) -> None:
        """Go on from what `state` returned."""
        machines = state["clock.machines"].tolist()
        self._recent = dict(zip(machines, state["clock.recent"], strict=True))
        self._time_of_day, *hours = state["clock.hours"].tolist()
        self.repeated_hours = set(hours)

    def _past_midnight(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Count on from one day into the next, where times of day are in order but for that."""
        previous = seconds[0] if np.isnan(self._time_of_day) else self._time_of_day
        days = np.cumsum(np.round(-np.diff(seconds, prepend=previous) / DAY))
        unwrapped = seconds + days * DAY
        steps = np.diff(unwrapped)
        is_shuffled = min((steps < 0).sum(), (steps > 0).sum()) > 0.05 * len(steps)
        if is_shuffled and np.isnan(self._time_of_day):
            unwrapped = seconds
        self._time_of_day = unwrapped[-1]
        return unwrapped

    def _offsets(self, local: NDArray[np.float64], machines: Any) -> Any:
        second_pass = np.zeros(len(local), bool)
        for machine, rows in self._logs(local, machines):
            second_pass[rows] = self._second_pass(local[rows], machine)
        if self._written_in:
            return offsets_of(local, self._written_in, second_pass)
        self.repeated_hours.update(np.unique(local[second_pass] // HOUR * HOUR).tolist())
        hours = self.repeated_hours
        return -hours_gained(local, hours) - HOUR * second_pass if hours else 0.0

    def _logs(self, local: NDArray[np.float64], machines: Any) -> Iterator[tuple[str, Any]]:
        """Yield each machine's rows in the hours that can come twice, as one may lag another."""
        if machines is None:
            yield "", slice(None)
            return
        hours = np.unique(local // HOUR) * HOUR
        if zone := self._written_in:
            ends = hours + HOUR - 1
            hours = hours[offsets_of(ends, zone) != offsets_of(ends, zone, second_pass=True)]
        else:
            hours = hours[[_may_end_summer(hour) for hour in hours]]
        if len(hours):
            rows = np.flatnonzero(np.isin(local // HOUR * HOUR, hours))
            for machine, own in pd.Series(rows).groupby(machines[rows]).indices.items():
                yield str(machine), rows[own]

    def _second_pass(self, local: NDArray[np.float64], machine: str) -> NDArray[np.bool_]:
        """Tell which of a machine's rows lie in an hour that has begun anew."""
        *previous, hour_in_second_pass = self._recent.get(machine, _NOTHING_YET)
        if not self._is_one_series and np.isnan(previous[-1]) and is_sorted(local):
            self._recent[machine] = np.append([*previous, *local[-3:]][-3:], np.nan)
            return np.zeros(len(local), bool)
        joined = np.concatenate([previous, local])
        steps = np.diff(joined)
        # A log of one row an hour shows the change only by writing one time twice.
        is_hourly = self._is_one_series and (steps[:-2] == HOUR) & (steps[1:-1] == HOUR)
        steps = steps[2:]
        least = HOUR / 2 if self._is_unordered else _LATE_ROW
        may_end = _ends_summer if self._is_unordered else _may_end_summer
        falls = ((steps <= -least) & (steps > -HOUR)) | ((steps == 0) & is_hourly)
        starts = [
            row
            for row in np.flatnonzero(falls)
            if local[row] // HOUR == joined[row + 2] // HOUR
            and (self._written_in or may_end(local[row]))
        ]
        if local[0] // HOUR == hour_in_second_pass:
            starts.append(np.intp(0))
        second_pass = np.zeros(len(local), bool)
        if starts:
            ends = np.append(np.flatnonzero(np.diff(local // HOUR)) + 1, len(local))
            for start in starts:
                second_pass[start : ends[ends.searchsorted(start, side="right")]] = True
        hour = local[-1] // HOUR if second_pass[-1] else np.nan
        self._recent[machine] = np.append(joined[-3:], hour)
        return second_pass


def hours_gained(local: NDArray[np.float64], repeated: Iterable[float]) -> NDArray[np.float64]:
    """Return the seconds to add to readings of a clock that has gone back after these hours."""
    ends = np.array(sorted(repeated)) + HOUR
    return np.asarray(HOUR * ends.searchsorted(local, side="right"))


def _ends_summer(local: float) -> bool:
    """Tell the hours that come twice in Europe, North America, Australia and New Zealand."""
    moment = pd.Timestamp(local, unit="s")
    is_the_week = (
        moment.day > 24 if moment.month == 10 else moment.month in (4, 11) and moment.day < 8
    )
    return moment.day_of_week == 6 and is_the_week and 1 <= moment.hour <= 3


@lru_cache(maxsize=256)
def _may_end_summer(local: float) -> bool:
    """Clocks go back in the night to a Sunday, in the autumn of either hemisphere."""
    moment = pd.Timestamp(local + HOUR, unit="s")
    return moment.day_of_week == 6 and moment.hour <= 4 and moment.month in (2, 3, 4, 9, 10, 11)
