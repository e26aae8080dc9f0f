"""The alarm policy: from the latches of the score and of each channel to levels and events."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from sensorbench.adapters.alarms.latch import (
    ODD,
    OFF,
    Delays,
    Latches,
    Limits,
    follow,
    start_latches,
)
from sensorbench.adapters.arrays import Flags, Floats, Ints

Kind = Literal["advisory", "opened", "worse", "recovered", "cleared"]
"""`recovered` ends an incident while another stays open. `cleared` ends the last one."""
CALLS = ("opened", "worse")
ADVISORY, ALARM = 1, 2
DOUBLING = 1.9
"""A little under 2, so that noise does not hide a departure that has just doubled."""
TOLERATED = 1.5
"""An accepted change calls again at so many times what was seen of it."""


class Change(NamedTuple):
    """An event, with channels as numbers. An incident goes by the channel that opened it."""

    row: int
    kind: Kind
    channel: int
    incident: int
    level: int
    """The incident's."""


class Judged(NamedTuple):
    """What the policy says of some rows."""

    levels: Ints
    causes: Ints
    """That of the newest open incident, or -1."""
    changed: Flags
    """(time, channel)."""
    events: list[Change]


@dataclass
class PolicyState:
    latches: Latches
    member_of: Ints
    """The incident of each channel that is on, or -1."""
    mended_at: Floats
    """When each channel last went off."""
    levels: Ints
    """Of each incident, as the next four; 0 for one that is not open."""
    called_size: Floats
    opened_at: Floats
    rests_on_score: Flags
    causes: Ints
    """The channel of its last call or, once that reads well again, another that does not."""
    clock: float = 0.0
    called_at: float = -np.inf
    last_called: int = 0
    is_score_on: bool = False
    is_resumed: bool = False
    """No call has been made since incidents were taken over, with the sizes of their last."""


class Policy:
    """Follows one recording. Its signals are each channel's departure, and then the score."""

    def __init__(self, limits: Limits, delays: Delays) -> None:
        self._limits, self.delays, self._score = limits, delays, len(limits.gross) - 1
        self._settings = np.array(limits), np.array(delays)  # A kernel takes arrays far quicker.
        self._start()

    def _start(self) -> None:
        none = np.zeros(self._score)
        self.state = PolicyState(
            start_latches(self._score + 1),
            np.full(self._score, -1),
            none + np.inf,
            none.astype(np.int64),
            none + 1,
            none.copy(),
            none.astype(np.bool_),
            np.arange(self._score),
        )

    def restart(self, incidents: dict[int, int], called: dict[int, float]) -> None:
        """Start again, and take these incidents to be open at these levels, with no new call.

        `called` has their sizes at their last calls, so that they call again on doubling. The other
        channels keep their usual sizes: one that has long been a little off has not just jumped.
        """
        usual = self.state.latches["usual"]
        self._start()
        state, others = self.state, np.setdiff1d(np.arange(self._score), list(incidents))
        state.latches["usual"][others] = usual[others]
        for channel, level in incidents.items():
            state.levels[channel], state.rests_on_score[channel] = level, True
            state.called_at, state.last_called, state.is_score_on = 0.0, channel, True
            state.latches[["peak", "age", "quiet", "since_odd"]][self._score] = 1, 0, 0, 0
            state.called_size[channel] = max(called.get(channel, 1), self._limits.drift[channel])
        state.is_resumed = bool(incidents) and incidents.keys() <= called.keys()

    def accept(self, incident: int) -> None:
        """End an incident with no event, and raise its signals' limits above what they read."""
        state, latches = self.state, self.state.latches
        state.levels[incident] = 0
        is_score_needed = state.rests_on_score[self.open_incidents()].any()
        own = np.r_[state.member_of == incident, not is_score_needed]
        self.tolerate(np.where(own, np.maximum(latches["peak"], latches["mean"]), 0))
        latches["peak"][own], latches["quiet"][own] = 0, np.inf
        state.member_of[own[:-1]], state.is_score_on = -1, state.is_score_on and not own[-1]

    def tolerate(self, sizes: Floats) -> bool:
        """Raise each signal's limits above this size. Tell whether any was too low for it."""
        accepted, usual = self.state.latches["accepted"], self.state.latches["usual"]
        np.maximum(usual, sizes, out=usual)
        np.maximum(accepted, TOLERATED * sizes, out=accepted)
        return bool((TOLERATED * sizes > 1).any())

    def has_slight_incident(self) -> bool:
        """Tell whether one is open whose departure was too small to be an alarm by itself."""
        return bool((self.state.called_size[self.state.levels > 0] < 1).any())

    def open_incidents(self) -> list[int]:
        return list(np.flatnonzero(self.state.levels).tolist())

    def judge(self, sizes: Floats, steps: Floats, blame: Callable[[int], int]) -> Judged:
        """Judge the next rows, as `latch.follow` takes them. `blame` names a score's channel."""
        state = self.state
        switches, is_odd, changed = follow(state.latches, sizes, steps, *self._settings)
        levels, causes = np.empty((2, len(sizes)), np.int64)
        clock, first, events = state.clock + steps.cumsum(), 0, []
        for row, own in groupby(switches, lambda switch: switch[0]):
            levels[first:row], causes[first:row] = self._standing()
            first, state.clock = row, clock[row]
            # The channel that is furthest off opens the incident, and the others join it.
            order = sorted(
                (s == ODD, at == self._score, -sizes[row, at], at, s) for _, at, s in own
            )
            for *_, signal, size in order:
                if signal != self._score:
                    events += self._switch_channel(row, signal, size)
                elif size != ODD:
                    state.is_score_on = size != OFF
                if size != OFF and not state.levels.any():
                    channel = blame(row) if signal == self._score else signal
                    own_size = min(max(sizes[row, channel], self._limits.drift[channel]), 1)
                    advisory = Change(row, "advisory", channel, channel, ADVISORY)
                    events += [
                        advisory if size == ODD else self._open(row, channel, own_size, True)
                    ]
            events += self._endings(row)
        levels[first:], causes[first:] = self._standing()
        state.clock = clock[-1]
        return Judged(np.maximum(levels, is_odd), causes, changed[:, :-1], events)

    def _standing(self) -> tuple[int, int]:
        """Return the machine's level, and the cause of its newest open incident."""
        state = self.state
        if not (level := int(state.levels.max())):
            return 0, -1
        return level, int(state.causes[np.where(state.levels, state.opened_at, -1).argmax()])

    def _switch_channel(self, row: int, signal: int, size: float) -> list[Change]:
        state = self.state
        if size == OFF:
            incident, state.member_of[signal] = state.member_of[signal], -1
            state.mended_at[signal], others = (
                state.clock,
                np.flatnonzero(state.member_of == incident),
            )
            if incident >= 0 and state.causes[incident] == signal and len(others):
                state.causes[incident] = others[0]
        if size in (OFF, ODD):
            return []
        is_together = state.clock - state.called_at < self.delays.together
        if state.member_of[signal] < 0:
            if state.levels[signal]:
                state.member_of[signal] = signal
                has_failed_anew = state.clock - state.mended_at[signal] > self.delays.recurring
                if has_failed_anew and np.count_nonzero(state.member_of == signal) > 1:
                    return [self._call(row, "worse", signal, signal, size)]
            elif is_together and state.levels[state.last_called]:
                state.member_of[signal] = state.last_called
            else:
                state.member_of[signal] = signal
                return [self._open(row, signal, size, False)]
        incident = int(state.member_of[signal])
        if state.rests_on_score[incident]:
            state.rests_on_score[incident], state.causes[incident] = False, signal
        # The mean takes two on-delays to reach what was called for.
        if state.clock - state.called_at <= 2 * self.delays.on and not state.is_resumed:
            state.called_size[incident] = max(state.called_size[incident], size)
        elif size > DOUBLING * state.called_size[incident]:
            return [self._call(row, "worse", signal, incident, size)]
        return []

    def _open(self, row: int, channel: int, size: float, rests_on_score: bool) -> Change:
        state = self.state
        state.levels[channel], state.opened_at[channel] = ALARM - 1, state.clock
        state.rests_on_score[channel], state.mended_at[channel] = rests_on_score, np.inf
        return self._call(row, "opened", channel, channel, size)

    def _call(self, row: int, kind: Kind, channel: int, incident: int, size: float) -> Change:
        state = self.state
        state.levels[incident] += 1
        state.called_size[incident], state.called_at = size, state.clock
        state.last_called, state.causes[incident], state.is_resumed = incident, channel, False
        return Change(row, kind, channel, incident, int(state.levels[incident]))

    def _endings(self, row: int) -> list[Change]:
        """End the incidents that have no channel on. The score keeps the last one, and its own."""
        state, events = self.state, []
        for incident in self.open_incidents():
            if incident in state.member_of:
                continue
            is_last = np.count_nonzero(state.levels) == 1
            if state.is_score_on and (is_last or state.rests_on_score[incident]):
                continue
            state.levels[incident] = 0
            events.append(Change(row, "cleared" if is_last else "recovered", incident, incident, 0))
        return events
