"""What a detector says of some rows, and the events among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.alarms.policy import ALARM, CALLS, Kind
from sensorbench.adapters.arrays import Flags, Floats, Ints


class Event(NamedTuple):
    """Something that an operator is told of, or that is listed for them."""

    row: int
    kind: Kind
    channel: str
    level: int
    """Its incident's: 1 for an advisory, 2 when opened, one more each time worse, 0 at the end."""
    reading: float
    expected: float
    """In the sensor's units. Both are NaN for a channel of words."""
    incident: str
    """The channel that opened the incident, by which it goes while it is open."""


class Answers(NamedTuple):
    """One entry for each row, and the events, whose rows count from the first of these."""

    scores: Floats
    levels: Ints
    causes: NDArray[np.object_]
    changed: Flags
    """(time, channel)."""
    ready: Flags
    events: list[Event]

    @property
    def alarms(self) -> Flags:
        return self.levels >= ALARM

    @property
    def calls(self) -> Ints:
        """The rows at which an operator is called."""
        return np.array([event.row for event in self.events if event.kind in CALLS], np.int64)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        """Return the answers to consecutive rows as one."""
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.scores) for part in parts)]).tolist()
        events = [
            event._replace(row=first + event.row)
            for first, part in zip(firsts, parts, strict=False)
            for event in part.events
        ]
        arrays = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
        return cls._make([*arrays, events])

    def changed_names(self, channels: Sequence[str]) -> NDArray[np.object_]:
        """Return each row's changed channels, as in "level, heat"."""
        if not self.changed.any():
            return np.full(len(self.changed), "", object)
        differs = np.r_[True, (self.changed[1:] != self.changed[:-1]).any(axis=1)]
        names = np.array(channels, object)
        lists = np.array([", ".join(names[flags]) for flags in self.changed[differs]], object)
        return np.asarray(lists[np.cumsum(differs) - 1])

    def report(self, channels: Sequence[str], index: pd.Index | None) -> pd.DataFrame:
        """Return the table of `Detector.report`."""
        columns = {
            "score": self.scores,
            "alarm": self.alarms.astype(np.int64),
            "cause": self.causes,
            "changed": self.changed_names(channels),
            "ready": self.ready.astype(np.int64),
            "level": self.levels,
        }
        return pd.DataFrame(columns, index)

    def event_table(self, times: pd.Index | None, first_row: int) -> pd.DataFrame:
        """Return the table of `Detector.events`, for rows that begin at this position."""
        told = [event for event in self.events if event.kind != "recovered"]
        kinds = {"row": int, "kind": str, "channel": str, "level": int}
        table = pd.DataFrame(told, columns=Event._fields).drop(columns="incident")
        table = table.astype(kinds | {"reading": float, "expected": float})
        untimed = np.full(len(table), np.datetime64("NaT", "us"))
        table.insert(1, "time", untimed if times is None else times[table["row"].to_numpy()])
        return table.assign(row=table["row"] + first_row)
