"""Forward filling: a long table's sensors keep their values, as event logs write only changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.datasets.reading.long_table import by_sensor
from sensorbench.datasets.reading.row_info import RowInfo

STEADY_READINGS, MISSED_READINGS = 20, 10
"""A sensor that kept one pace for so many readings, and then misses so many, has stopped."""
_VALUE, _PATIENCE, _TIMES = 0, 1, slice(2, None)


class _Series:
    """The readings of known sensors: sensor by sensor, then group by group, oldest first."""

    def __init__(self, readings: RowInfo, sensors: int) -> None:
        places, runs = readings.places, readings.runs
        self.order = by_sensor(places)[np.count_nonzero(places < 0) :]
        self.numbers = (runs * sensors + places if runs.any() else places)[self.order]
        self.times, self.values = readings.times[self.order], readings.values[self.order]
        goes_on = self.numbers[1:] == self.numbers[:-1]
        self.lasts = np.flatnonzero(np.append(~goes_on, True)[: len(self.order)])
        self.firsts = np.append(0, self.lasts + 1)
        again = np.flatnonzero(goes_on & (self.times[1:] == self.times[:-1]))
        self.clashes = int((np.abs(self.values[again] - self.values[again + 1]) > 0).sum())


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
        if self._are_rounds(readings, ends):
            lap = np.argsort(readings.places[: self._sensors])
            cells = readings.values.reshape(len(ends), -1).T[lap]
            latest = len(readings) - np.arange((STEADY_READINGS + 1) * self._sensors, 0, -1)
            series = _Series(readings.take(latest), self._sensors)
        else:
            series = _Series(readings, self._sensors)
            cells = self._cells(readings, series, ends) if len(ends) else np.empty(0)
        self.state[series.numbers[series.lasts]] = self._states(series, series.lasts)
        return cells.reshape(self._sensors, len(ends)), series.clashes

    def _are_rounds(self, readings: RowInfo, ends: NDArray[np.intp]) -> bool:
        """Tell many rows of one group, each of which has every sensor, in one order."""
        if len(ends) <= STEADY_READINGS or len(readings) != len(ends) * self._sensors:
            return False
        places, times = (part.reshape(len(ends), -1) for part in (readings.places, readings.times))
        has_all = sorted(places[0]) == [*range(self._sensors)] and (places == places[0]).all()
        is_one_group = readings.runs[0] == readings.runs[-1]
        return bool(has_all and is_one_group and (readings.times[ends] == times.T).all())

    def _cells(self, readings: RowInfo, series: _Series, ends: NDArray[np.intp]) -> Any:
        """Return the cells sensor by sensor. Each value is repeated up to the row of the next."""
        count, row_times, groups = len(ends), readings.times[ends], readings.runs[ends]
        starts = np.repeat(
            np.arange(count + 1), np.diff(ends, prepend=-1, append=len(readings) - 1)
        )
        starts += readings.places * count

        # Each group's rows begin with the values that its series had before.
        sensors = np.arange(self._sensors)[:, None]
        tops = np.flatnonzero(np.diff(groups, prepend=-1))
        earlier = self.state[(groups[tops] * self._sensors + sensors).ravel()]
        run, sensor = np.divmod(series.numbers[series.lasts], self._sensors)
        wanted = (sensors * len(self.state) + groups[tops]).ravel()
        at = series.firsts[(sensor * len(self.state) + run).searchsorted(wanted)]
        starts = np.insert(starts[series.order], at, (sensors * count + tops).ravel())
        lengths = np.diff(starts, append=self._sensors * count)
        cells = np.repeat(np.insert(series.values, at, earlier[:, _VALUE]), lengths)

        # Only a value that is held for many times the step before it can run out.
        times, inserted = np.insert(series.times, at, earlier[:, -1]), at + np.arange(len(at))
        step = np.diff(times, prepend=0)
        step[inserted] = 0
        held = row_times[(starts + lengths - 1) % count] - times
        doubtful = np.flatnonzero((held > MISSED_READINGS * step) & (lengths > 0))
        before = inserted.searchsorted(doubtful, side="right")
        is_new = inserted[before - 1] != doubtful
        patience = earlier[before - 1, _PATIENCE]
        patience[is_new] = self._states(series, (doubtful - before)[is_new])[:, _PATIENCE]
        runs_out = held[doubtful] > patience
        for one, wait in zip(doubtful[runs_out], patience[runs_out], strict=True):
            first, row = starts[one], starts[one] % count
            is_stale = row_times[row : row + lengths[one]] - times[one] > wait
            cells[first : first + lengths[one]][is_stale] = np.nan
        return cells

    def _states(self, series: _Series, places: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the state of each series just after its reading at these places."""
        first = series.firsts[series.lasts.searchsorted(places)]
        spots = places + np.arange(-STEADY_READINGS, 1)[:, None]
        recent = series.times.take(spots, mode="clip")
        back, own = np.nonzero(spots < first)
        recent[back, own] = self.state[series.numbers[places[own]], spots[back, own] - first[own]]
        waits = np.diff(recent, axis=0)
        shortest, longest = waits.min(axis=0), waits.max(axis=0)
        is_steady = (longest <= 3 * shortest) & (shortest > 0)
        patience = np.where(is_steady, MISSED_READINGS * longest, np.nan)
        return np.vstack([series.values[places], patience, recent[1:]]).T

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
