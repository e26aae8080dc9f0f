"""One machine's incidents: from its stream's events to the ledger."""

import json
import time
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.events import Answers, Event
from sensorbench.adapters.alarms.fixed import HOLD_ROWS
from sensorbench.adapters.alarms.incidents import Incident, IncidentLog
from sensorbench.adapters.alarms.policy import CALLS
from sensorbench.harness.migrations import incident_log_of_any_format
from sensorbench.harness.watch.blocks import SEVERITY, Block
from sensorbench.harness.watch.ledger import Ledger

Ending = Literal["cleared", "accepted", "unwatched"]
Kept = Callable[[int, int], Block | None]
"""Returns the machine's rows from one number up to another."""


class MachineIncidents:
    """Each goes by the channel that opened it.

    A new version may have learnt an open fault as normal, with nobody's consent. So when it clears
    an incident of its predecessor, that is held open for as long as its sensor reads as it did.
    """

    def __init__(self, machine: str, saved: dict[str, Any]) -> None:
        self._machine, self.log = (
            machine,
            IncidentLog(incident_log_of_any_format(saved.get("incidents"))),
        )
        self._held = IncidentLog(saved.get("held"))
        self._inherited_before: int = saved.get("inherited_before", 0)

    def save(self) -> dict[str, Any]:
        logs = {"incidents": self.log.save(), "held": self._held.save()}
        return {**logs, "inherited_before": self._inherited_before}

    def names(self) -> list[str]:
        return [*self.log.open, *self._held.open]

    def name_of(self, first_row: int) -> str:
        both = self.log.open | self._held.open
        return next(name for name, incident in both.items() if incident.first_row == first_row)

    def inherit(self) -> None:
        """Note that another model judges the incidents that are open now."""
        self._inherited_before = self.log.rows

    def hold(self, name: str) -> None:
        self._hold(self.log.open.pop(name))

    def end(self, name: str, ending: Ending, ledger: Ledger) -> None:
        incident = self.log.open.pop(name, None) or self._held.open.pop(name)
        self._end(incident, ending, ledger, bool(self.names()))

    def follow(
        self, block: Block, answers: Answers, kept: Kept, ledger: Ledger, version: str
    ) -> None:
        """Take the answers to the next rows. Every event is written, for people to be told."""
        if not answers.events and not self.names():
            self.log.rows += len(block)
            return
        labels, current = block.labels(), dict(self.log.open)
        ended = self.log.follow(labels, answers)
        touched = {each.first_row: each for each in (*ended, *self.log.open.values())}
        for _, incident in sorted(touched.items()):
            self._write(incident, block, ledger, version)
        for event in answers.events:
            row = block.first + event.row
            if event.kind == "opened":
                current[event.incident] = touched[row]
            if event.kind in (*CALLS, "advisory"):
                self._add_event(event, current.get(event.incident), block, labels, ledger)
                continue
            incident = current.pop(event.incident)
            if incident.first_row < self._inherited_before and _stands(incident, row + 1, kept):
                self._hold(incident)
            else:
                self._end(incident, "cleared", ledger, bool(current or self._held.open))
        for name, incident in list(self._held.open.items()):
            incident.end, incident.last_row = labels[-1], block.stop - 1
            self._write(incident, block, ledger, version)
            if not _stands(incident, block.stop, kept):
                del self._held.open[name]
                self._end(incident, "cleared", ledger, bool(self.names()))

    def _hold(self, incident: Incident) -> None:
        """Its name must be none of a channel, in which another incident may open meanwhile."""
        self._held.open[f"{incident.cause} from row {incident.first_row}"] = incident

    def _number(self, incident: Incident, ledger: Ledger) -> int:
        query = "SELECT id FROM incidents WHERE machine = ? AND first_row = ?"
        return int(ledger.value(query, self._machine, incident.first_row) or 0)

    def _write(self, incident: Incident, block: Block, ledger: Ledger, version: str) -> None:
        rows = block.between(incident.first_row, incident.last_row + 1)
        number = self._number(incident, ledger) or ledger.add(
            "incidents",
            machine=self._machine,
            first_row=incident.first_row,
            start=incident.start,
            seconds=rows.seconds[0],
            version=version,
            severity=0,
            open=True,
        )
        if len(rows):
            ledger.run(
                """UPDATE incidents SET last_row = ?, end = ?, end_seconds = ?, peak = ?,
                severity = max(severity, ?), sensors = ? WHERE id = ?""",
                *(incident.last_row, incident.end, rows.seconds[-1], incident.peak),
                rows.answers[:, SEVERITY].max(),
                json.dumps([name for name, _ in incident.causes.most_common()]),
                number,
            )

    def _add_event(
        self,
        event: Event,
        incident: Incident | None,
        block: Block,
        labels: list[str | int],
        ledger: Ledger,
    ) -> None:
        number = self._number(incident, ledger) if incident and event.kind in CALLS else None
        facts: dict[str, Any] = {"channel": event.channel, "level": event.level}
        for name, value in (("reading", event.reading), ("expected", event.expected)):
            facts[name] = value if np.isfinite(value) else None
        ledger.add(
            "events",
            machine=self._machine,
            incident=number,
            kind=event.kind,
            label=labels[event.row],
            seconds=block.seconds[event.row],
            time=time.time(),
            **facts,
        )
        if number:
            ledger.update("incidents", number, acknowledged=None, reminders=0, **facts)

    def _end(self, incident: Incident, ending: Ending, ledger: Ledger, has_others: bool) -> None:
        number = self._number(incident, ledger)
        ledger.update("incidents", number, open=False, ending=ending)
        ledger.add(
            "events",
            machine=self._machine,
            incident=number,
            kind="recovered" if ending == "cleared" and has_others else ending,
            label=incident.end,
            seconds=ledger.value("SELECT end_seconds FROM incidents WHERE id = ?", number),
            channel=incident.channel or incident.cause,
            level=0,
            time=time.time(),
        )


def _stands(incident: Incident, stop: int, kept: Kept) -> bool:
    """Tell whether the rows before `stop` read more like the last call than like normal."""
    rows = kept(stop - HOLD_ROWS, stop)
    if not rows or incident.reading is None or incident.expected is None:
        return False
    if incident.channel not in rows.channels:
        return False
    cells = pd.Series(rows.values[:, rows.channels.index(incident.channel)])
    reading = pd.to_numeric(cells, errors="coerce").dropna().median()
    return not abs(reading - incident.expected) <= abs(reading - incident.reading)
