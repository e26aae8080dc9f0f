"""One latch for each signal, with the on-delay, off-delay and deadband of ISA-18.2.

A signal is a size from 0 up, scaled so that 1 is the limit above which it may not last.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats
from sensorbench.adapters.conditioning.sampling import Sampling
from sensorbench.adapters.kernels.compiling import kernel, subroutine

OFF_SECONDS, OFF_ROWS, FEWEST_OFF_ROWS = 600.0, 10, 4
"""The off-delay: in time, for rows that have none, and the least for slow rows."""
TRAINING_DELAYS = 40
"""Training holds at least so many delays: a process that is seen for minutes is a quick one."""
RECURRENCES, RECURRING_SECONDS, RECURRING_ROWS = 3, 4 * 3600.0, 300.0
"""A signal that has come back so often, each time this soon, stays on between its visits."""
DEADBAND = 0.85
"""The share of its limit that a signal must fall below. Less keeps healthy machines in alarm for
longer, and more makes a marginal fault call again and again."""
SETBACK = 3.0
"""Time above the deadband undoes so many times as much quiet time. Noise need not stop a clear."""
AFTERMATH = 1.5
"""Scores are slow to forget a long fault. Soon after one, their limit is so many times as high."""
GROWTH = 1.05
"""A signal that is on is reported again whenever it passes its peak by this factor."""
OFF, ODD = 0.0, -1.0
"""In place of a size: the signal has cleared, or is beyond training and yet no alarm."""
_SCORE_ON, _ODD = range(2)


class Delays(NamedTuple):
    """In seconds or, where training had no times, in rows."""

    row: float
    """The usual time from one row to the next."""
    on: float
    """The time constant of the mean that must pass the limit."""
    off: float
    together: float
    """Whatever fails or grows this soon after a call belongs to that call."""
    recurring: float
    recurrences: int = RECURRENCES

    @classmethod
    def of(cls, sampling: Sampling | None, training_rows: int) -> "Delays":
        if sampling is None:
            return cls(1.0, OFF_ROWS / 2, OFF_ROWS, 4.0 * OFF_ROWS, RECURRING_ROWS)
        step = sampling.step
        off = max(min(OFF_SECONDS, step * training_rows / TRAINING_DELAYS), FEWEST_OFF_ROWS * step)
        return cls(step, off / 2, off, 4 * off, RECURRING_SECONDS)

    @property
    def lasting_rows(self) -> int:
        """So many rows make up most of the mean."""
        return round(2 * self.on / self.row)

    def within(self, rows_per_call: float, is_rate: bool) -> "Delays":
        """Return delays that leave room for false calls this often, which must not seem to recur.

        A rate is a share of the rows, so with one the off-delay is in rows too.
        """
        interval = rows_per_call * self.row
        off = (
            OFF_ROWS * self.row
            if is_rate
            else min(self.off, max(interval / 50, FEWEST_OFF_ROWS * self.row))
        )
        return self._replace(off=off, recurring=min(self.recurring, interval / 16))

    def steps(self, seconds: Floats | None, count: int) -> Floats:
        """Return the time that each row stands for. A gap shows nothing, and counts for little."""
        if seconds is None:
            return np.full(count, self.row)
        return np.where(seconds >= 0, np.minimum(seconds, max(self.on, self.row)), self.row)


class Limits(NamedTuple):
    """One entry for each signal, on its scale."""

    gross: Floats
    """A single row above this is an alarm."""
    odd: Floats
    """A single row above this is an advisory."""
    drift: Floats
    """A mean above this is an advisory and, when it has lasted, a change."""
    clear: Floats
    """The deadband: a signal clears below this share of the limit that it went on at."""


@dataclass
class Latches:
    """One entry for each signal, of which the score is the last."""

    mean: Floats
    peak: Floats
    """Since it went on; 0 while it is off."""
    limit: Floats
    """The one that it went on at."""
    accepted: Floats
    """Its limits are so many times the usual ones: 1, unless a person has accepted a change."""
    quiet: Floats
    """The time since it was last high, less the setbacks."""
    visits: Floats
    longest_absence: Floats
    differs: Floats
    """For how long it has drifted."""
    timers: Floats
    """Only two: the time since the score went on, and since any signal was odd."""
    lead: Floats
    """Only one: the channel that was furthest off when the score went on."""

    @classmethod
    def start(cls, signals: int) -> "Latches":
        mean, peak, visits, absence, differs = np.zeros((5, signals))
        quiet, timers = np.full(signals, np.inf), np.full(2, np.inf)
        return cls(
            mean,
            peak,
            np.ones(signals),
            np.ones(signals),
            quiet,
            visits,
            absence,
            differs,
            timers,
            np.zeros(1),
        )

    def follow(
        self, sizes: Floats, steps: Floats, limits: Limits, delays: Delays
    ) -> tuple[list[tuple[int, int, float]], Flags, Flags]:
        """Take (time, signal) sizes, and the time that each row stands for.

        Return the switches, as (row, signal, size), then which rows are odd, and which signals
        have long differed in each row.
        """
        is_odd, changed = np.zeros(len(sizes), np.bool_), np.empty(sizes.shape, np.bool_)
        arguments: list[Any] = [
            sizes,
            steps,
            *limits,
            delays,
            *vars(self).values(),
            is_odd,
            changed,
        ]
        switches = _follow(*arguments)
        return switches, is_odd, changed


@kernel
def _follow(
    sizes: Floats,
    steps: Floats,
    gross: Floats,
    odd: Floats,
    drift: Floats,
    clear: Floats,
    delays: Delays,
    mean: Floats,
    peak: Floats,
    limit: Floats,
    accepted: Floats,
    quiet: Floats,
    visits: Floats,
    longest_absence: Floats,
    differs: Floats,
    timers: Floats,
    lead: Floats,
    is_odd: Flags,
    changed: Flags,
) -> list[tuple[int, int, float]]:
    switches, score = [], len(mean) - 1
    for row, step in enumerate(steps):
        rate, oddest, most = 1 - np.exp(-step / delays.on), 0, 1.0
        timers[_SCORE_ON] += step
        timers[_ODD] += step
        for at in range(len(mean)):
            size = sizes[row, at]
            mean[at] += rate * (size - mean[at])
            lasting = min(size, mean[at])  # so that it ends with the fault, and not with the mean
            if not peak[at]:
                # What began to drift as the score rose is the fault, however slight. It keeps the
                # alarm on when a score that only sees the change has fallen again.
                came_with_score = peak[score] and differs[at] <= timers[_SCORE_ON] < delays.together
                limit[at] = accepted[at] * (drift[at] if came_with_score else 1)
                spell = timers[_SCORE_ON] - quiet[at]
                if at == score and quiet[at] < 2 * delays.together < spell:
                    limit[at] *= AFTERMATH
            is_high = size > gross[at] * max(accepted[at], limit[at]) or lasting > limit[at]
            if is_high and not peak[at]:
                recurs = quiet[at] < delays.recurring
                if at == score:  # It recurs only if the same channel is furthest off each time.
                    furthest = _furthest(sizes[row], drift)
                    recurs, lead[0] = recurs and furthest == lead[0], furthest
                visits[at] = visits[at] + 1 if recurs else 0
                longest_absence[at] = max(longest_absence[at], quiet[at]) if recurs else 0
                if at == score:
                    timers[_SCORE_ON] = 0
            if is_high and (not peak[at] or lasting > GROWTH * peak[at]):
                switches.append((row, at, lasting if peak[at] else size))
                peak[at] = max(lasting, limit[at])

            bridged = 1.5 * longest_absence[at] if visits[at] >= delays.recurrences else 0.0
            if is_high:
                quiet[at] = 0
            elif peak[at] and size > clear[at] * limit[at] and quiet[at] <= delays.off:
                quiet[at] = max(quiet[at] - SETBACK * step, 0)
            else:
                quiet[at] += step
            if peak[at] and quiet[at] > max(delays.off, bridged):
                switches.append((row, at, OFF))
                peak[at] = mean[at] = 0

            differs[at] += step if lasting > drift[at] else -step
            differs[at] = min(max(differs[at], 0), delays.together + delays.off)
            changed[row, at] = differs[at] > delays.together
            if changed[row, at] and peak[at] and at != score:
                visits[score] = 0  # A score that comes and goes in a lasting fault does not recur.
            if size > most * odd[at] or lasting > most * drift[at]:
                oddest, most = at, max(size / odd[at], lasting / drift[at])
        if most > 1:
            if timers[_ODD] > delays.together:
                switches.append((row, oddest, ODD))
            is_odd[row], timers[_ODD] = True, 0
    return switches


@subroutine
def _furthest(sizes: Floats, drift: Floats) -> int:
    furthest = 0
    for at in range(len(sizes) - 1):
        if sizes[at] / drift[at] > sizes[furthest] / drift[furthest]:
            furthest = at
    return furthest
