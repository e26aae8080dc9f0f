"""Incidents: the alarms that would call an operator once."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of

HOLD_ROWS = 10
"""An alarm begins a new incident if more quiet rows than this come before it."""
COLUMNS = ["start", "end", "peak", "cause"]


def incident_starts(alarms: Flags, hold_rows: int = HOLD_ROWS) -> Ints:
    """Return the rows of one recording at which incidents begin."""
    return runs_of(alarms, hold_rows)[:, 0]


@dataclass
class Incident:
    """`start` and `end` label its first and last alarm, whose rows count from the log's start."""

    start: Any
    first_row: int
    end: Any = None
    last_row: int = 0
    peak: float = -np.inf
    causes: Counter[str] = field(default_factory=Counter)

    @property
    def cause(self) -> str:
        return self.causes.most_common(1)[0][0]


class IncidentLog:
    """Joins one recording's reports into incidents as they arrive, in constant memory.

    `start` and `end` are the index labels of an incident's first and last alarm, `peak` is its
    highest score, and `cause` its most frequent one. One with fewer than `min_rows` alarms is
    dropped. `saved` is what `save` returned, to go on from there.
    """

    def __init__(
        self, hold_rows: int = HOLD_ROWS, min_rows: int = 1, saved: dict[str, Any] | None = None
    ) -> None:
        self._hold_rows, self._min_rows = hold_rows, min_rows
        self.rows: int = saved["rows"] if saved else 0
        self.open: Incident | None = None
        """The incident that further alarms would still join."""
        if saved and saved["open"]:
            self.open = Incident(**saved["open"] | {"causes": Counter(saved["open"]["causes"])})

    def save(self) -> dict[str, Any]:
        """Return all that the log remembers. It is fit for JSON if the rows' labels are."""
        incident = self.open and vars(self.open) | {"causes": dict(self.open.causes)}
        return {"rows": self.rows, "open": incident}

    def add(self, report: pd.DataFrame) -> pd.DataFrame:
        """Take the next rows' report, and return the incidents that have ended with it."""
        alarms = report["alarm"].to_numpy(np.bool_)
        scores, causes = report["score"].to_numpy(), report["cause"].to_numpy()
        return _table(self.follow(report.index, scores, alarms, causes))

    def close(self) -> pd.DataFrame:
        """End the recording, and return the incident that was still open, if any."""
        return _table(self.finish())

    def follow(
        self, labels: Any, scores: Floats, alarms: Flags, causes: NDArray[Any]
    ) -> list[Incident]:
        """Do as `add` does, without the tables, which take most of a live row's time."""
        ended = []
        for start, stop in runs_of(alarms, self._hold_rows).tolist() if alarms.any() else ():
            ended += self._ended_before(self.rows + start)
            incident = self.open = self.open or Incident(labels[start], self.rows + start)
            rows = start + np.flatnonzero(alarms[start:stop])
            incident.end, incident.last_row = labels[stop - 1], self.rows + stop - 1
            incident.peak = max(incident.peak, float(scores[rows].max()))
            incident.causes.update(causes[rows])
        self.rows += len(alarms)
        return ended + self._ended_before(self.rows)

    def finish(self) -> list[Incident]:
        """Do as `close` does, without the table."""
        incident, self.open = self.open, None
        return [incident] if incident and incident.causes.total() >= self._min_rows else []

    def closing_row(self, incident: Incident) -> int:
        """Return the row that ends the incident, unless it or one before it is an alarm."""
        return incident.last_row + self._hold_rows + 1

    def _ended_before(self, row: int) -> list[Incident]:
        has_ended = self.open and row > self.closing_row(self.open)
        return self.finish() if has_ended else []


def _table(incidents: list[Incident]) -> pd.DataFrame:
    rows = [(one.start, one.end, one.peak, one.cause) for one in incidents]
    return pd.DataFrame(rows, columns=COLUMNS)
