"""One latch for each signal, with the on-delay, off-delay and deadband of ISA-18.2.

A signal is a size from 0 up, scaled so that 1 is the limit above which it may not last.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Flags, Floats
from sensorbench.adapters.conditioning.sampling import Sampling
from sensorbench.adapters.kernels.compiling import kernel, subroutine

OFF_SECONDS, OFF_ROWS, FEWEST_OFF_ROWS = 600.0, 10, 4
"""The off-delay: in time, for rows that have none, and the least for slow rows."""
TRAINING_DELAYS = 40
"""Training holds at least so many delays: a process that is seen for minutes is a quick one."""
RECURRENCES, RECURRING_SECONDS, RECURRING_ROWS = 3, 4 * 3600.0, 300.0
"""A signal that has come back so often, each time this soon, stays on between its visits."""
SLOW_RECURRING_SECONDS = 2 * 86_400.0
"""With slow rows, "soon" is eight off-delays, up to this."""
BRIDGED = 1.5
"""It then waits for so many times its longest absence."""
USUAL_DELAYS, LAPSED = 64, 0.15
"""A signal's usual size is its mean over so many on-delays. An acceptance lapses when that has
fallen to this share of it, as the change has been undone."""
SPIKE = 2.0
"""A row counts in the means for at most so many times the row before: a glitch is no growth."""
UNEVEN = 1.5
"""Nor does it count for more than so many usual steps: one reading after a pause has not lasted."""
DEADBAND = 0.75
"""The share of its limit that a signal must fall below. Less keeps healthy machines in alarm for
longer, and more makes a marginal fault call again and again."""
SETBACK = 3.0
"""Time above the deadband undoes so many times as much quiet time. Noise need not stop a clear."""
STANDS_OUT, MOST_RAISED = 0.6, 1.5
"""Seasons and past faults lift a score for long. It must then pass its usual size by the first
number, up to a limit of the second, unless some sensor has long been slightly off, as in wear.
Less of either keeps more healthy machines in alarm. Both were set on the field families."""
SLIGHT = 1 / 3
"""Slightly off is this share of a drift: about twice a healthy sensor's mean departure."""
RELAPSES = 2
"""Wear at the margin would call at each crossing. So a signal that has come back this often while
its sensor was slightly off stays on until the sensor is not. With fewer, seasons hold alarms on."""
GROWTH = 1.05
"""A signal that is on is reported again whenever it passes its peak by this factor."""
OFF, ODD = 0.0, -1.0
"""In place of a size: the signal has cleared, or is beyond training and yet no alarm."""


class Delays(NamedTuple):
    """In seconds or, where training had no times, in rows."""

    row: float
    """The usual time from one row to the next."""
    on: float
    """The time constant of the mean that must pass the limit."""
    off: float
    together: float
    """A sensor that fails this soon after a call belongs to that call."""
    recurring: float

    @classmethod
    def of(cls, sampling: Sampling | None, training_rows: int) -> "Delays":
        if sampling is None:
            return cls(1.0, OFF_ROWS / 2, OFF_ROWS, 4.0 * OFF_ROWS, RECURRING_ROWS)
        step = sampling.step
        off = max(min(OFF_SECONDS, step * training_rows / TRAINING_DELAYS), FEWEST_OFF_ROWS * step)
        recurring = max(RECURRING_SECONDS, min(8 * off, SLOW_RECURRING_SECONDS))
        return cls(step, off / 2, off, 4 * off, recurring)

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
        return np.where(seconds > 0, np.minimum(seconds, max(self.on, self.row)), self.row)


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


Latches = NDArray[np.void]
"""One record of `_LATCH` for each signal, of which the score is the last."""
_LATCH = {
    "mean": 0.0,  # over the on-delay
    "last": 0.0,  # the size before this one
    "usual": 0.0,  # a far slower mean: what it read before a fault
    "limit": 1.0,  # the one that it went on at
    "accepted": 1.0,  # how many times as high its limits are, once a person has accepted a change
    "peak": 0.0,  # since it went on; 0 while it is off
    "age": np.inf,  # the time since it last went on
    "quiet": np.inf,  # the time since it was last high, less the setbacks
    "visits": 0.0,  # how often it has come back
    "relapses": 0.0,  # the same, over the time of `usual`, with its lead slightly off
    "absence": 0.0,  # the longest time that it has stayed away between those visits
    "differs": 0.0,  # for how long it has drifted
    "lead": 0.0,  # the channel itself; of the score, that which was furthest off at the start
    "since_odd": np.inf,  # of the score: the time since any signal was odd
}


def start_latches(signals: int) -> Latches:
    return np.array([tuple(_LATCH.values())] * signals, [(name, float) for name in _LATCH])


@kernel
def follow(
    latches: Latches, sizes: Floats, steps: Floats, limits: Floats, times: Floats
) -> tuple[list[tuple[int, int, float]], Flags, Flags]:
    """Take (time, signal) sizes, the time that each row stands for, `Limits` and `Delays`.

    Return the switches, as (row, signal, size), then which rows are odd, and which signals have
    long differed in each row.
    """
    gross, odd, drift, clear = limits[0], limits[1], limits[2], limits[3]
    delays = Delays(times[0], times[1], times[2], times[3], times[4])
    is_odd, changed = np.zeros(len(sizes), np.bool_), np.zeros(sizes.shape, np.bool_)
    switches, last = [], len(latches) - 1
    score = latches[last]
    for row, step in enumerate(steps):
        rate = 1 - np.exp(-min(step, UNEVEN * delays.row) / delays.on)
        oddest, most, is_worn = 0, 1.0, False
        for at in range(len(latches)):
            latch, size = latches[at], sizes[row, at]
            steady = min(size, SPIKE * max(latch["last"], 1.0))
            latch["mean"] += rate * (steady - latch["mean"])
            latch["usual"] += rate / USUAL_DELAYS * (steady - latch["usual"])
            latch["last"] = size
            if latch["usual"] < LAPSED * latch["accepted"]:
                latch["accepted"] = 1
            latch["age"] += step
            latch["quiet"] += step
            if at != last and _is_slightly_off(latch, drift[at]):
                # Just after a long fault, it is only that fault which keeps the usual size high.
                is_after = latch["quiet"] < 2 * delays.together < latch["age"] - latch["quiet"]
                is_worn |= latch["peak"] > 0 or not is_after
            if size <= min(odd[at], drift[at]) and not latch["peak"] and not latch["differs"]:
                continue
            lasting = min(size, latch["mean"])  # so that it ends with the fault, not with the mean
            if not latch["peak"] and at == last:
                raised = 1.0 if is_worn else min(latch["usual"] + STANDS_OUT, MOST_RAISED)
                latch["limit"] = max(latch["accepted"], raised)
            elif not latch["peak"]:
                latch["limit"] = _channel_limit(latch, score, drift[at], delays)
            limit = latch["limit"]
            if lasting > limit or size > gross[at] * max(latch["accepted"], limit):
                if not latch["peak"]:
                    lead = _furthest(sizes[row], drift) if at == last else at
                    _go_on(latch, lead, _is_slightly_off(latches[lead], drift[lead]), delays)
                if not latch["peak"] or lasting > GROWTH * latch["peak"]:
                    latch["peak"] = max(lasting, limit)
                    switches.append((row, at, latch["peak"]))
                latch["quiet"] = 0
            elif latch["peak"]:
                lead = int(latch["lead"])
                wears = latch["relapses"] >= RELAPSES and _is_slightly_off(
                    latches[lead], drift[lead]
                )
                if _goes_off(latch, wears or size > clear[at] * limit, step, delays):
                    switches.append((row, at, OFF))

            differs = latch["differs"] + (step if lasting > drift[at] else -step)
            latch["differs"] = min(max(differs, 0), delays.together + delays.off)
            changed[row, at] = latch["differs"] > delays.together
            if changed[row, at] and latch["peak"] and at != last:
                score["visits"] = 0  # One that comes and goes in a lasting fault does not recur.
            if size > most * odd[at] or lasting > most * drift[at]:
                oddest, most = at, max(size / odd[at], lasting / drift[at])
        score["since_odd"] += step
        if most > 1:
            if score["since_odd"] > delays.together:
                switches.append((row, oddest, ODD))
            is_odd[row], score["since_odd"] = True, 0
    return switches, is_odd, changed


@subroutine
def _channel_limit(latch: np.void, score: np.void, drift: float, delays: Delays) -> float:
    """Return the limit of a channel that is off."""
    limit: float = latch["accepted"]
    # What jumps as the score rises is the fault, however slight. It keeps the alarm on when a score
    # that sees only the change has fallen again.
    if score["peak"] and score["age"] < delays.together:
        return min(limit, max(limit * drift / 2, 2 * float(latch["usual"])))
    return limit


@subroutine
def _is_slightly_off(latch: np.void, drift: float) -> bool:
    """Tell whether a channel is so now, and has long been."""
    return bool(min(latch["mean"], latch["usual"]) > SLIGHT * drift)


@subroutine
def _go_on(latch: np.void, lead: int, is_worn: bool, delays: Delays) -> None:
    recurs = latch["quiet"] < delays.recurring and lead == latch["lead"]
    relapses = latch["quiet"] < USUAL_DELAYS * delays.on and lead == latch["lead"] and is_worn
    latch["relapses"] = latch["relapses"] + 1 if relapses else 0
    latch["visits"] = latch["visits"] + 1 if recurs else 0
    latch["absence"] = max(latch["absence"], latch["quiet"]) if recurs else 0
    latch["age"], latch["lead"] = 0, lead


@subroutine
def _goes_off(latch: np.void, is_above_deadband: bool, step: float, delays: Delays) -> bool:
    if is_above_deadband and latch["quiet"] - step <= delays.off:
        latch["quiet"] = max(latch["quiet"] - (1 + SETBACK) * step, 0)
    bridged = BRIDGED * latch["absence"] if latch["visits"] >= RECURRENCES else 0.0
    if latch["quiet"] <= max(delays.off, bridged):
        return False
    latch["peak"] = latch["mean"] = 0
    return True


@subroutine
def _furthest(sizes: Floats, drift: Floats) -> int:
    furthest = 0
    for at in range(len(sizes) - 1):
        if sizes[at] / drift[at] > sizes[furthest] / drift[furthest]:
            furthest = at
    return furthest
