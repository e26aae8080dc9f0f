"""What the page shows of one machine or incident: its past, and its sensors' charts."""

import json
import math
import sqlite3
import time
from typing import Any

from sensorbench.adapters.errors import ModelError
from sensorbench.harness.watch import charts, incident_lists, similar_faults
from sensorbench.harness.watch.actions import NotFound, find_incident, find_machine
from sensorbench.harness.watch.dispatch import shelved
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.ledger import Ledger, is_standing, sensors_of
from sensorbench.harness.watch.machine import Machine

CONTEXT_ROWS = 200
"""An incident's chart begins at least so many rows before it."""
GLANCE_SECONDS = 5.0
"""A machine's glance is worked out no more often, however many pages show it."""
LISTED = 50
Json = dict[str, Any]


class Details:
    def __init__(self, engine: Engine, ledger: Ledger) -> None:
        self._engine, self._ledger = engine, ledger
        self._glances: dict[str, tuple[object, int, float, Json | None]] = {}

    def incident(self, number: int) -> Json:
        ledger, row = self._ledger, find_incident(self._engine, number)
        events = ledger.run("SELECT * FROM events WHERE incident = ? ORDER BY id", number)
        machine, context = self._engine.machines[row["machine"]], self._engine.context
        like = similar_faults.of_incident(context, machine, row)
        return incident_lists.incident_json(row, shelved(ledger)) | {
            "events": list(map(_event, events)),
            "like": like and like._asdict() | {"words": str(like)},
            "kinds": similar_faults.kinds(ledger),
        }

    def machine(self, name: str) -> Json:
        ledger, version = self._ledger, self._engine.context.version
        unit = version.units.get(name if name in version.units else self._unit(name))
        query = "SELECT * FROM events WHERE incident IS NULL AND machine = ? ORDER BY id DESC"
        return {
            "unit": name,
            "sensors": list(unit.channels) if unit else [],
            "advisories": list(map(_event, ledger.run(f"{query} LIMIT ?", name, LISTED))),
            "repairs": [_cells(one, "label seconds time remark") for one in ledger.repairs(name)],
            "acceptances": [
                _cells(one, "incident reading expected time")
                | {"sensors": json.loads(one["channels"]), "stands": is_standing(one)}
                for one in ledger.acceptances(name)
            ],
        }

    def glances(self, names: list[str]) -> dict[str, Json | None]:
        return {name: self._glance(self._engine.machines.get(name)) for name in names}

    def chart(
        self, name: str | None, number: int | None, sensor: str | None, last: float | None
    ) -> Json:
        """Return a sensor around an incident, or up to now, or for the `last` seconds of either."""
        context = self._engine.context
        incident = find_incident(self._engine, number) if number else self._worst(name or "")
        machine = find_machine(self._engine, incident["machine"] if incident else name or "")
        rows = range(machine.rows)
        if number and incident:
            margin = max(incident["last_row"] - incident["first_row"], CONTEXT_ROWS)
            first = 0 if last else incident["first_row"] - margin
            rows = range(first, incident["last_row"] + margin // 2)
        if not (unit := context.version.units.get(machine.status.unit)):
            raise NotFound("This version has no model for the machine.")
        if sensor is None:
            usual = _channel(incident) if incident else (self._glance(machine) or {}).get("sensor")
            sensor = str(usual if usual in unit.channels else unit.channels[0])
        if sensor not in unit.channels:
            raise NotFound(f"{machine.name[:60]!r} has no sensor {sensor[:60]!r}.")
        repairs = [each["row"] for each in self._ledger.repairs(machine.name)]
        if incident:
            growing = range(incident["first_row"], incident["last_row"] + 1)
        else:
            growing = range(max(repairs, default=0), machine.rows)
        found = charts.chart(context, machine, sensor, rows, last or math.inf, growing)
        if found is None:
            raise NotFound("These rows are no longer kept.")
        first, stop = int(found["rows"][0]), int(found["rows"][-1]) + 1
        shown, _ = self._ledger.periods(machine.name, first, stop)
        return found | {
            "incidents": [[each["first_row"], each["last_row"]] for each in shown],
            "repairs": [row for row in repairs if first <= row <= stop],
        }

    def _unit(self, name: str) -> str:
        return find_machine(self._engine, name).status.unit

    def _worst(self, name: str) -> sqlite3.Row | None:
        query = "SELECT * FROM incidents WHERE open AND machine = ? ORDER BY level DESC, id"
        return next(iter(self._ledger.run(query, name)), None)

    def _glance(self, machine: Machine | None) -> Json | None:
        if machine is None:
            return None
        context, incident, now = self._engine.context, self._worst(machine.name), time.monotonic()
        key = context.version, incident and (incident["id"], incident["level"])
        old_key, rows, made, found = self._glances.get(machine.name, (None, 0, 0.0, None))
        if key != old_key or (rows != machine.rows and now - made > GLANCE_SECONDS):
            rows, since = machine.rows, incident["first_row"] if incident else 0
            sensor = _channel(incident) if incident else next(iter(machine.status.changed), None)
            try:
                found = charts.glance(context, machine, sensor, since)
            except ModelError:  # The card tells of the refusal.
                found = None
            self._glances[machine.name] = key, rows, now, found
        return found


def _channel(incident: sqlite3.Row) -> str:
    return str(incident["channel"] or sensors_of(incident)[0])


def _event(row: sqlite3.Row) -> Json:
    return _cells(row, "kind label seconds channel level reading expected")


def _cells(row: sqlite3.Row, names: str) -> Json:
    return {name: row[name] for name in names.split()}
