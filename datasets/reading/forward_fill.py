"""Forward filling: a long table's sensors keep their values, as event logs write only changes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.reading.long_table import by_sensor
from sensorbench.datasets.reading.row_info import RowInfo

STEADY_READINGS, MISSED_READINGS = 20, 10
"""A sensor that kept one pace for so many readings, and then misses so many, has stopped."""
_CELLS_AT_ONCE = 2**16
"""Bounds the memory that a large file takes on top of its rows."""
_HELD, _TIMES = [0, 1, -1], slice(2, None)
"""Of a state: the value, how long it holds and when it was read; and the latest times."""


class _Series:
    """The readings of known sensors, in an order that puts each series' together."""

    def __init__(self, readings: RowInfo, sensors: int) -> None:
        self.readings = readings
        self.order = by_sensor(readings.places)[np.count_nonzero(readings.places < 0) :]
        numbers = (
            readings.runs * sensors + readings.places if readings.runs.any() else readings.places
        )
        self.numbers, self.times = numbers[self.order], readings.times[self.order]
        self._goes_on = self.numbers[1:] == self.numbers[:-1]
        self.lasts = np.flatnonzero(np.append(~self._goes_on, True)[: len(self.order)])

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """Rising numbers, by which to look up a sensor's latest reading."""
        return np.asarray(self.readings.places[self.order] * len(self.readings) + self.order)

    def clashes(self) -> int:
        again = np.flatnonzero(self._goes_on & (self.times[1:] == self.times[:-1]))
        one, other = self.readings.values[self.order[[again, again + 1]]]
        return int((np.abs(one - other) > 0).sum())


class ForwardFill:
    """Holds each sensor's value until its next reading. One that has stopped becomes a gap.

    A series is one sensor of one group. All series are worked on at once, however many there are.
    """

    def __init__(self, sensors: int) -> None:
        self._sensors = sensors
        self.state = np.empty((0, 2 + STEADY_READINGS))
        """For each series: its latest value, how long that holds, and its latest times."""

    def fill(self, readings: RowInfo, ends: NDArray[np.intp]) -> tuple[NDArray[np.float64], int]:
        """Return the (sensor, row) values, and how often a sensor had two values at one time.

        The readings stand group by group and oldest first. `ends` has the last of each row.
        """
        self.state = grown(self.state, (readings.runs.max(initial=-1) + 1) * self._sensors, np.nan)
        series = _Series(readings, self._sensors)
        block, is_read = self._as_read(readings, ends)
        for start in range(0, block.size, _CELLS_AT_ONCE):
            cells = start + np.flatnonzero(~is_read[start : start + _CELLS_AT_ONCE])
            if len(cells):
                sensors, rows = np.divmod(cells, len(ends))
                block[cells] = self._held(series, sensors, ends[rows])
        self.state[series.numbers[series.lasts]] = self._after(series, series.lasts).T
        return block.reshape(self._sensors, len(ends)), series.clashes()

    def _as_read(self, readings: RowInfo, ends: NDArray[np.intp]) -> tuple[Any, Any]:
        """Return the cells, sensor by sensor, and which of them were read at their rows' times."""
        counts = np.diff(ends, prepend=-1)
        known = slice(counts.sum())
        is_own = readings.places[known] >= 0
        for part in (readings.times, readings.runs):
            is_own &= part[known] == np.repeat(part[ends], counts)
        cells = np.repeat(np.arange(len(ends)), counts)
        cells += readings.places[known] * len(ends)
        own = slice(None) if is_own.all() else is_own
        block = np.empty(self._sensors * len(ends))
        is_read = np.zeros(len(block), bool)
        block[cells[own]], is_read[cells[own]] = readings.values[known][own], True
        return block, is_read

    def _held(self, series: "_Series", sensors: Any, ends: Any) -> NDArray[np.float64]:
        """Return the value that each of these sensors still has at the reading in `ends`."""
        readings = series.readings
        wanted = readings.runs[ends] * self._sensors + sensors
        latest = series.ranks.searchsorted(sensors * len(readings) + ends, side="right") - 1
        is_new = latest >= 0
        is_new[is_new] = series.numbers[latest[is_new]] == wanted[is_new]
        codes, used = pd.factorize(latest[is_new])
        states = np.hstack([self._after(series, used)[_HELD], self.state[wanted[~is_new]].T[_HELD]])
        own = len(used) + np.cumsum(~is_new) - 1
        own[is_new] = codes
        value, wait, since = states.take(own, axis=1)
        return np.where(readings.times[ends] - since > wait, np.nan, value)

    def _after(self, series: "_Series", places: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return, as columns, the state of each series just after its reading at these places."""
        first = np.append(0, series.lasts + 1)[series.lasts.searchsorted(places)]
        spots = places + np.arange(-STEADY_READINGS, 1)[:, None]
        recent = series.times.take(spots, mode="clip")
        back, own = np.nonzero(spots < first)
        recent[back, own] = self.state[series.numbers[places[own]], spots[back, own] - first[own]]
        waits = np.diff(recent, axis=0)
        shortest, longest = waits.min(axis=0), waits.max(axis=0)
        is_steady = (longest <= 3 * shortest) & (shortest > 0)
        patience = np.where(is_steady, MISSED_READINGS * longest, np.nan)
        return np.vstack([series.readings.values[series.order[places]], patience, recent[1:]])

    def times(self, group: int) -> NDArray[np.float64]:
        """Return the distinct times of a group's latest readings."""
        times = self._series_of(group)[:, _TIMES]
        return np.unique(times[np.isfinite(times)])

    def last_times(self, readings: RowInfo) -> NDArray[np.float64]:
        """Return when each reading's sensor was last read, or NaN."""
        self.state = grown(self.state, (readings.runs.max(initial=-1) + 1) * self._sensors, np.nan)
        return np.asarray(self.state[readings.runs * self._sensors + readings.places, -1])

    def forget(self, group: int, time: float) -> None:
        """Make gaps of a group's sensors that have been read since this time."""
        series = self._series_of(group)
        series[(series[:, _TIMES] > time).any(axis=1)] = np.nan

    def _series_of(self, group: int) -> NDArray[np.float64]:
        return self.state[group * self._sensors : (group + 1) * self._sensors]


def grown(array: NDArray[Any], length: int, filler: float) -> NDArray[Any]:
    """Return the array with at least so many rows. It doubles, so that growing stays linear."""
    if len(array) >= length:
        return array
    more = np.full((max(length - len(array), len(array)), *array.shape[1:]), filler, array.dtype)
    return np.concatenate([array, more])
