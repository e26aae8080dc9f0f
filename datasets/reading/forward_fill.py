"""A long table's sensors keep their values between readings, as event logs write only changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.datasets.reading.long_table import by_sensor
from sensorbench.datasets.reading.row_info import RowInfo

STEADY_READINGS, MISSED_READINGS = 20, 10
"""A sensor that kept one pace for so many readings, and then misses so many, has stopped."""
_CELLS_AT_ONCE = 2**18
"""Bounds the memory that a large file takes on top of its rows."""
_VALUE, _PATIENCE, _TIMES = 0, 1, slice(2, None)


class ForwardFill:
    """Holds each sensor's value until its next reading. One that has stopped becomes a gap.

    A series is one sensor of one group. All series are worked on at once, however many there are.
    """

    def __init__(self, sensors: int) -> None:
        self._sensors = sensors
        self.state = np.empty((0, 2 + STEADY_READINGS))
        """For each series: its latest value, how long that holds, and its latest times."""

    def fill(
        self, readings: RowInfo, groups: NDArray[np.intp], ends: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return the (sensor, row) values. `ends` has the last of the readings of each row.

        The readings stand group by group and oldest first, and `groups` numbers their groups.
        """
        self.state = grown(self.state, (groups.max(initial=-1) + 1) * self._sensors, np.nan)
        order = by_sensor(readings.places)
        order = order[readings.places[order] >= 0]
        places, times, values = (
            readings.places[order],
            readings.times[order],
            readings.values[order],
        )
        series = groups[order] * self._sensors + places
        patience, after = self._follow(series, times, values)

        # A reading of no series goes first, so that every search finds one.
        ranks, series = np.append(-1, places * len(readings) + order), np.append(-1, series)
        values, times, patience = (np.append(np.nan, one) for one in (values, times, patience))
        block = np.empty((self._sensors, len(ends)))
        at_once = max(1, _CELLS_AT_ONCE // max(1, len(ends)))
        for first in range(0, self._sensors, at_once):
            sensors = np.arange(first, min(first + at_once, self._sensors))[:, None]
            wanted = groups[ends] * self._sensors + sensors
            latest = ranks.searchsorted(sensors * len(readings) + ends, side="right") - 1
            value, since, wait = values[latest], times[latest], patience[latest]
            is_held = series[latest] != wanted
            for part, column in ((value, _VALUE), (since, -1), (wait, _PATIENCE)):
                part[is_held] = self.state[wanted[is_held], column]
            block[sensors[:, 0]] = np.where(readings.times[ends] - since > wait, np.nan, value)
        self.state[series[1:][np.diff(series[1:], append=-1) != 0]] = after
        return block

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

    def _follow(
        self, series: NDArray[np.intp], times: NDArray[np.float64], values: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return how long each reading holds, and the new state of each series among them."""
        is_first = np.diff(series, prepend=-1) != 0
        firsts, lasts = np.flatnonzero(is_first), np.flatnonzero(np.diff(series, append=-1))
        # In `line`, each series' earlier times stand before its new ones.
        spots = np.arange(len(series)) + STEADY_READINGS * np.cumsum(is_first)
        before = np.arange(-STEADY_READINGS, 0)
        line = np.empty(len(series) + STEADY_READINGS * len(firsts))
        line[spots] = times
        line[spots[firsts, None] + before] = self.state[series[firsts], _TIMES]
        steps, patience = np.diff(line), np.empty(len(series))
        for start in range(0, len(series), size := _CELLS_AT_ONCE // STEADY_READINGS):
            waits = steps[spots[start : start + size] + before[:, None]]
            shortest, longest = waits.min(axis=0), waits.max(axis=0)
            is_steady = (longest <= 3 * shortest) & (shortest > 0)
            patience[start : start + size] = np.where(is_steady, MISSED_READINGS * longest, np.nan)
        recent = line[spots[lasts, None] + before + 1]
        return patience, np.column_stack([values[lasts], patience[lasts], recent])


def grown(array: NDArray[Any], length: int, filler: float) -> NDArray[Any]:
    """Return the array with at least so many rows. It doubles, so that growing stays linear."""
    if len(array) >= length:
        return array
    more = np.full((max(length - len(array), len(array)), *array.shape[1:]), filler, array.dtype)
    return np.concatenate([array, more])
