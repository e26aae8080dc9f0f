"""The alarms of a model with `adapt=False`: a plain threshold, row by row."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.alarms.policy import ALARM, Change, Judged
from sensorbench.adapters.arrays import Flags, Ints, runs_of

HOLD_ROWS = 10
"""A fixed model's incident ends after more quiet rows than this."""


@dataclass
class FixedState:
    quiet_rows: int = -1
    """Since the last alarm of the open incident; -1 if none is open."""
    incident: int = -1


class FixedPolicy:
    """Joins one recording's alarms into incidents."""

    def __init__(self, channels: int, hold_rows: int = HOLD_ROWS) -> None:
        self._channels, self._hold_rows, self.state = channels, hold_rows, FixedState()

    def restart(self, incidents: dict[int, int], called: dict[int, float]) -> None:
        """Forget all, and take the last of these incidents to be open."""
        self.state = FixedState(0, [*incidents][-1]) if incidents else FixedState()

    def accept(self, incident: int) -> None:
        """A plain threshold accepts nothing: the next alarm opens another incident."""
        self.state = FixedState()

    def open_incidents(self) -> list[int]:
        return [self.state.incident] if self.state.quiet_rows >= 0 else []

    def judge(self, alarms: Flags, causes: Ints) -> Judged:
        """Take the next rows' alarms, and the channel behind each."""
        state, count, events = self.state, len(alarms), []
        last = None if state.quiet_rows < 0 else -1 - state.quiet_rows
        runs = runs_of(alarms, self._hold_rows).tolist() if alarms.any() else []
        for start, stop in [*runs, (count, None)]:
            if last is not None and (end := last + self._hold_rows + 1) < start:
                events.append(Change(end, "cleared", state.incident, state.incident, 0))
                last = None
            if stop is not None:
                if last is None:
                    state.incident = int(causes[start])
                    events.append(Change(start, "opened", state.incident, state.incident, ALARM))
                last = stop - 1
        state.quiet_rows = -1 if last is None else count - 1 - last
        return Judged(ALARM * alarms, causes, np.zeros((count, self._channels), np.bool_), events)
