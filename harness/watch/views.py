"""What the watch shows of itself: incidents, machines, health and metrics."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import pyarrow as pa
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.process_collector import ProcessCollector

from sensorbench.datasets.reading.names import natural
from sensorbench.datasets.reading.times import SPREADSHEET, first_offset
from sensorbench.harness.watch import incident_lists
from sensorbench.harness.watch.details import Details
from sensorbench.harness.watch.dispatch import shelved
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.incident_lists import IncidentFilter, Json
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.notifier import Recipient
from sensorbench.harness.watch.recent_rows import is_late
from sensorbench.harness.watch.troubles import ENGINE, Troubles

FATES = ("scored", "late", "repeated", "bad", "unknown", "refused")
STATES = ("incident", "refused", "silent", "late", "changed", "not ready", "normal", "no rows")
"""Of a machine, the most urgent first."""
HUNG_SECONDS = 300.0
"""No round takes this long, not even the one that loads a thousand models."""


class Views:
    def __init__(
        self,
        engine: Engine,
        inbox: Inbox,
        ledger: Ledger,
        troubles: Troubles,
        recipients: list[Recipient],
    ) -> None:
        self._engine, self._inbox, self._ledger = engine, inbox, ledger
        self._troubles, self._recipients = troubles, recipients
        self.details = Details(engine, ledger)

    def incidents(self, wanted: IncidentFilter | None = None) -> list[Json]:
        wanted, zone = wanted or IncidentFilter(), self.clock()["zone"]
        if wanted.day and not wanted.zone and zone in available_timezones():
            wanted = wanted.model_copy(update={"zone": ZoneInfo(zone)})
        return incident_lists.incidents(self._ledger, wanted)

    def machines(self) -> list[Json]:
        """Return the machines, the worst first: by level, and then by the size of the departure."""
        ledger, version, incidents = self._ledger, self._engine.context.version, defaultdict(list)
        shelves, shelves_of = shelved(ledger), defaultdict[str, dict[str, float]](dict)
        for (name, sensor), until in shelves.items():
            shelves_of[name][sensor] = until
        for each in ledger.run(
            """SELECT * FROM incidents WHERE open UNION ALL SELECT * FROM incidents WHERE id IN (
                SELECT incident FROM acceptances WHERE stop_row IS NULL AND NOT is_learned
            ) AND NOT open"""
        ):
            rows = each["last_row"] - each["first_row"] + 1
            incidents[each["machine"]].append(
                incident_lists.incident_json(each, shelves) | {"rows": rows}
            )
        saved = {name: state for name, state in ledger.machines().items() if not is_late(name)}
        found = [
            _machine(name, state["status"], incidents[name]) | {"shelved": shelves_of[name]}
            for name, state in saved.items()
        ]
        unheard = version.units.keys() - saved.keys() if version.is_fleet else ()
        found += ({"unit": name, "state": "no rows", "changes": []} for name in unheard)
        return sorted(found, key=_urgency)

    def clock(self) -> Json:
        """Say what the rows' seconds mean, so that the page writes all times by one clock.

        Times that name no zone are `as sent`, and their seconds count as if they were in UTC.
        """
        version = self._engine.context.version
        if not (form := version.schema and version.schema.time):
            return {"kind": "rows", "zone": None}
        zone, machines = version.layout.timezone or form.zone, list(self._engine.machines.values())
        stamp = machines[0].status.last_label if machines else None
        is_zoned = bool(zone) or (form.kind == "numbers" and form.unit != SPREADSHEET)
        if not is_zoned and isinstance(stamp, str):
            offset = first_offset(pa.chunked_array([[stamp]]), form)
            is_zoned = offset is not None and math.isfinite(offset)
        kind = "elapsed" if not form.dated else "zoned" if is_zoned else "as sent"
        return {"kind": kind, "zone": zone}

    def health(self) -> Json:
        context, troubles = self._engine.context, self._troubles.present()
        if (idle := time.monotonic() - self._engine.stepped_at) > HUNG_SECONDS:
            troubles = troubles | {ENGINE: f"No machine has been scored for {idle:.0f} seconds."}
        counts, last = self._ledger.fact("counts", {}), self._ledger.last_notice()
        return {
            "status": "failing" if ENGINE in troubles else "degraded" if troubles else "ok",
            "model": context.name,
            "version": context.version.number,
            "rows": {fate: counts.get(fate, 0) for fate in FATES},
            "blind": self._engine.blind(),
            "waiting_rows": self._engine.waiting_rows,
            "waiting_bytes": self._inbox.waiting_bytes,
            "waiting_notices": sum(max(last - each.told, 0) for each in self._recipients),
            "troubles": troubles,
            "clock": self.clock(),
            "review": self._engine.is_review,
            "remarks": self._ledger.fact("remarks", []),
        }

    def periods(self) -> str:
        return incident_lists.periods(
            self._ledger, self._engine.context.version.manifest.unit_column
        )

    def metrics(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics, as Prometheus's client asks of a collector."""
        health, machines = self.health(), self.machines()
        states = Counter(machine["state"] for machine in machines)
        incidents = self._ledger.run("SELECT machine, count(*) FROM incidents GROUP BY machine")
        heard = [machine for machine in machines if "seconds_since_row" in machine]

        def by_unit(key: str) -> dict[str, float]:
            return {each["unit"]: each[key] for each in heard if each[key] is not None}

        yield _family(CounterMetricFamily, "rows", "Rows by their fate", "fate", health["rows"])
        yield _family(
            CounterMetricFamily, "incidents", "Incidents", "unit", dict(map(tuple, incidents))
        )
        for name, about, label, values in (
            ("machines", "Machines in each state", "state", {one: states[one] for one in STATES}),
            ("incident_open", "1 during an incident", "unit", by_unit("in_incident")),
            ("severity", "The last score; 1 is the threshold", "unit", by_unit("severity")),
            ("seconds_since_row", "Since the last new row", "unit", by_unit("seconds_since_row")),
            ("trouble", "1 for a part that fails", "part", dict.fromkeys(health["troubles"], 1)),
            ("version", "1 for the version that scores", "version", {health["version"]: 1}),
        ):
            yield _family(GaugeMetricFamily, name, about, label, values)
        for name, about in (("waiting_bytes", "Rows to score"), ("waiting_notices", "To deliver")):
            yield GaugeMetricFamily(f"sensorbench_{name}", about, health[name])
        yield from ProcessCollector(registry=None).collect()


def _family(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    about: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"sensorbench_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _urgency(machine: Json) -> tuple[Any, ...]:
    level, size = machine.get("level", 0), machine.get("size", 0)
    return STATES.index(machine["state"]), -level, -size, natural(Path(machine["unit"]))


def _machine(name: str, status: Json, incidents: list[Json]) -> Json:
    """`incidents` are the open and the accepted ones."""
    in_alarm, changed = [each for each in incidents if each["open"]], status.get("changed", [])
    worst = max(in_alarm, key=lambda each: (each["level"], -each["id"]), default=None)
    holds = {
        "incident": worst,
        "refused": status["refusal"],
        "silent": status["is_silent"],
        "late": status["sends_late_rows"],
        "changed": changed,
        "not ready": not status["is_ready"],
    }
    return {
        "unit": name,
        "state": next((state for state, is_so in holds.items() if is_so), "normal"),
        "level": worst["level"] if worst else int(bool(changed)),
        "size": status.get("size", 0) if worst else 0,
        "in_incident": bool(worst),
        "incident": worst,
        "changes": [
            {key: each[key] for key in ("id", "channel", "start", "rows")}
            | {"accepted": not each["open"]}
            for each in incidents
            if not each["open"] or each["channel"] in changed
        ],
        "silent": status["is_silent"],
        "last_row": status["last_label"],
        "last_seconds": status["latest"][-1] if status["latest"] else None,
        "seconds_since_row": round(time.time() - status["heard"], 1),
        "severity": status["severity"],
        "sends_late_rows": status["sends_late_rows"],
        "refusal": status["refusal"],
        "rows": status["counts"],
    }
