"""Incidents: from each `opened` event to the end of its alarm."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.events import Answers, Event
from sensorbench.adapters.alarms.policy import ALARM, CALLS

COLUMNS = ["start", "end", "peak", "cause"]


@dataclass
class Incident:
    """`start` and `end` label its first and last alarm, whose rows count from the log's start."""

    start: Any
    first_row: int
    end: Any = None
    last_row: int = 0
    peak: float = -np.inf
    causes: Counter[str] = field(default_factory=Counter)
    level: int = ALARM
    """The highest that it has reached."""
    channel: str = ""
    reading: float | None = None
    expected: float | None = None
    """These three are those of its latest call."""

    @property
    def cause(self) -> str:
        return self.causes.most_common(1)[0][0]

    def take_call(self, event: Event) -> None:
        self.level, self.channel = event.level, event.channel
        self.reading, self.expected = (
            value if np.isfinite(value) else None for value in (event.reading, event.expected)
        )


class IncidentLog:
    """Joins one recording's events into incidents as they arrive, in constant memory.

    `saved` is what `save` returned, to go on from there.
    """

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self.rows: int = saved["rows"] if saved else 0
        self.open: dict[str, Incident] = {
            name: Incident(**each | {"causes": Counter(each["causes"])})
            for name, each in (saved["open"] if saved else {}).items()
        }
        """By the channel that opened them, the oldest first."""

    def save(self) -> dict[str, Any]:
        """Return all that the log remembers. It is fit for JSON if the rows' labels are."""
        own = {name: vars(one) | {"causes": dict(one.causes)} for name, one in self.open.items()}
        return {"rows": self.rows, "open": own}

    def follow(self, labels: Any, answers: Answers) -> list[Incident]:
        """Take the answers to the next rows, and return the incidents that have ended with them."""
        ended, first = [], 0
        for event in answers.events:
            self._extend(labels, answers, first, event.row)
            first = event.row
            if event.kind == "opened":
                self.open[event.incident] = Incident(labels[first], self.rows + first)
            if event.kind in CALLS:
                self.open[event.incident].take_call(event)
            elif event.kind != "advisory":
                ended.append(self.open.pop(event.incident))
        self._extend(labels, answers, first, len(answers.scores))
        self.rows += len(answers.scores)
        return ended

    def finish(self) -> list[Incident]:
        """End the recording, and return the incidents that were still open."""
        ended, self.open = list(self.open.values()), {}
        return ended

    def _extend(self, labels: Any, answers: Answers, start: int, stop: int) -> None:
        if not self.open:
            return
        rows = start + np.flatnonzero(answers.levels[start:stop] >= ALARM)
        if not len(rows):
            return
        for name, incident in self.open.items():
            incident.end, incident.last_row = labels[rows[-1]], self.rows + int(rows[-1])
            incident.peak = max(incident.peak, float(answers.scores[rows].max()))
            if len(self.open) == 1:  # A fixed model names a cause for each row.
                incident.causes.update(answers.causes[rows].tolist())
            else:
                incident.causes[name] += len(rows)


def incident_table(incidents: list[Incident]) -> pd.DataFrame:
    """Return the table of `Detector.incidents`."""
    in_order = sorted(incidents, key=lambda one: one.first_row)
    return pd.DataFrame(
        [[getattr(one, name) for name in COLUMNS] for one in in_order], None, COLUMNS
    )
