"""Following a machine: a lasting change raises one incident, and is then a standing change.

Evidence comes in columns, scaled so that their 4-norm passes 1 where the score passes the
threshold. Once an alarm has lasted a while, each column's recent peak, its envelope, is taken as
accepted. Only what rises above that is news, and only news keeps an alarm on.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel, subroutine

_SEEN, _ALARM_ROWS, _SINCE_NEWS, _AGE, _SINCE_BEYOND, _SINCE_NAMING = range(6)
_HIGH, _BUSY, _BEYOND = range(3)


class Pace(NamedTuple):
    """How a recording is followed, with times in rows. They were set on the field data."""

    shortest_alarm: int = 10
    """An alarm stays on this long, so that it cannot chatter."""
    acceptance: int = 12
    """Evidence this old is accepted. Longer adds rows in alarm, and catches no more faults."""
    fading: int = 5
    """An alarm with no more news goes on this long, while the score stays high."""
    lasting_share: float = 0.4
    """Evidence lasts if this share of the latest rows is high. A brief fault is news each time."""
    busy_share: float = 0.15
    """Brief faults are accepted too once they would keep an alarm on for this share of the time."""
    busy_rows: float = 600.0
    """The time over which that share is taken."""
    shortest_memory: float = 30.0
    longest_memory: float = 300.0
    """An envelope sinks with a time constant between these, by how long its change has lasted.
    It doubles with each further incident, so that a restless change soon stops being news."""
    longest_patience: int = 100
    """A slight change dips below the threshold. It stands until it has been gone for a quarter
    of its age, or this long."""
    naming_rows: int = 32
    """A standing change's channels are looked for anew after this many rows."""
    named_share: float = 0.6
    """It is in each channel that has this share of the largest part in the score."""
    outside_rows: int = 12
    """A channel is named too once it has been outside its training range for longer than this."""
    surprise: float = 2.0
    """The evidence of a reading that training never saw the like of."""
    clear: float = 0.8
    """From this much evidence, a column is taken to be part of a change."""


@dataclass
class FollowerState:
    recent: Floats
    """(row, column): the evidence that is too young to be accepted, as a ring."""
    envelope: Floats
    memory: Floats
    counts: Ints
    shares: Floats


class Followed(NamedTuple):
    """One entry per row."""

    alarms: Flags
    is_news: Flags
    lead: Ints
    """For news during a standing change, the column after the first that has most of it, or 0."""
    standing: Flags
    naming: Flags
    """Where to ask which channels the standing change is in."""


class Follower:
    """Follows one recording."""

    def __init__(self, pace: Pace, columns: int) -> None:
        self._pace = pace
        counts = np.zeros(6, np.int64)
        counts[_SINCE_BEYOND] = pace.shortest_alarm
        self.state = FollowerState(
            np.zeros((pace.acceptance, columns)),
            np.zeros(columns),
            np.full(columns, pace.shortest_memory),
            counts,
            np.zeros(3),
        )

    def follow(self, evidence: Floats, usual: Floats, beyond: Flags) -> Followed:
        """Judge the next rows.

        `usual` is each column's high normal evidence, which acceptance never takes away. `beyond`
        flags the rows at which a model that never adapted would be in alarm.
        """
        state = self.state
        memory = state.recent, state.envelope, state.memory, state.counts, state.shares
        alarms, is_news, standing, naming = np.empty((4, len(evidence)), np.bool_)
        followed = Followed(alarms, is_news, np.zeros(len(evidence), np.int64), standing, naming)
        _follow(evidence, usual, np.zeros(len(usual)), beyond, self._pace, *memory, *followed)
        return followed


@kernel
def _follow(
    evidence: Floats,
    usual: Floats,
    nothing: Floats,
    beyond: Flags,
    pace: Pace,
    recent: Floats,
    envelope: Floats,
    memory: Floats,
    counts: Ints,
    shares: Floats,
    alarms: Flags,
    is_news: Flags,
    lead: Ints,
    standing: Flags,
    naming: Flags,
) -> None:
    for row in range(len(evidence)):
        oldest, stood = recent[counts[_SEEN] % len(recent)], counts[_AGE] > 0
        counts[_SEEN] += 1
        lasts = stood or shares[_HIGH] > pace.lasting_share or shares[_BUSY] > pace.busy_share
        accepts = lasts and _excess(oldest, nothing, nothing) > 1
        for column in range(len(envelope)):
            envelope[column] -= max(envelope[column] - oldest[column], 0) / memory[column]
            if accepts:
                envelope[column] = max(envelope[column], oldest[column])
                if oldest[column] > pace.clear and memory[column] < pace.longest_memory:
                    memory[column] += 1
            oldest[column] = evidence[row, column]

        is_high = _excess(evidence[row], nothing, nothing) > 1
        is_news[row] = is_high and _excess(evidence[row], envelope, usual) > 1
        if is_news[row] and stood:
            most = 0.0
            for column in range(len(envelope)):
                news = evidence[row, column] - max(envelope[column] - usual[column], 0)
                if column and news > most:
                    lead[row], most = column, news
                is_restless = news > pace.clear and envelope[column] > usual[column] + 0.1
                if is_restless and not counts[_ALARM_ROWS]:
                    memory[column] = min(2 * memory[column], 8 * pace.longest_memory)
        alarms[row] = _latch(
            is_news[row], is_high or shares[_HIGH] > pace.lasting_share, pace, counts
        )
        shares[_HIGH] += (is_high - shares[_HIGH]) / pace.acceptance

        standing[row] = _stand(is_high, is_high or beyond[row], alarms[row], pace, counts, shares)
        naming[row] = standing[row] and counts[_SINCE_NAMING] == 0
        if stood and not standing[row]:
            for column in range(len(memory)):
                memory[column] = pace.shortest_memory


@subroutine(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _excess(evidence: Floats, envelope: Floats, usual: Floats) -> float:
    """Return the sum of fourth powers of the evidence that is not accepted."""
    total = 0.0
    for column in range(len(evidence)):
        news = max(evidence[column] - max(envelope[column] - usual[column], 0.0), 0.0)
        total += (news * news) ** 2
    return total


@subroutine
def _latch(is_news: bool, is_high: bool, pace: Pace, counts: Ints) -> bool:
    """Tell whether the alarm is on."""
    counts[_SINCE_NEWS] = 0 if is_news else counts[_SINCE_NEWS] + 1
    is_young = counts[_ALARM_ROWS] < pace.shortest_alarm
    is_fading = is_high and counts[_SINCE_NEWS] <= pace.fading
    is_on = is_news or (counts[_ALARM_ROWS] > 0 and (is_young or is_fading))
    counts[_ALARM_ROWS] = counts[_ALARM_ROWS] + 1 if is_on else 0
    return bool(is_on)


@subroutine
def _stand(
    is_high: bool, is_beyond: bool, is_alarm: bool, pace: Pace, counts: Ints, shares: Floats
) -> bool:
    """Begin a standing change at whatever is kept from alarming, and end it once that is gone."""
    shares[_BEYOND] += (is_beyond - shares[_BEYOND]) / pace.acceptance
    counts[_SINCE_BEYOND] = 0 if is_beyond else counts[_SINCE_BEYOND] + 1
    would_alarm = counts[_SINCE_BEYOND] < pace.shortest_alarm
    shares[_BUSY] += (would_alarm - shares[_BUSY]) / pace.busy_rows
    counts[_SINCE_NAMING] += 1
    is_lasting = shares[_BEYOND] > pace.lasting_share
    if counts[_AGE]:
        # A change that comes and goes keeps the model busy without ever lasting.
        is_restless = shares[_BUSY] > pace.busy_share
        patience = max(counts[_AGE] // 4, pace.longest_patience // 2 if is_restless else 0)
        has_gone = counts[_SINCE_BEYOND] > min(pace.fading + patience, pace.longest_patience)
        counts[_AGE] = 0 if has_gone else counts[_AGE] + 1
        if is_beyond and counts[_SINCE_NAMING] >= pace.naming_rows:
            counts[_SINCE_NAMING] = 0
    elif not is_alarm and (is_high or (counts[_SINCE_BEYOND] <= 2 and is_lasting)):
        counts[_AGE], counts[_SINCE_NAMING] = 1, 0
    return bool(counts[_AGE])
