"""What the watch shows of itself: incidents, machines, health and metrics."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.process_collector import ProcessCollector

from sensorbench.datasets.reading.names import natural
from sensorbench.harness.text import spreadsheet_safe
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.labels import FAULT, IGNORE
from sensorbench.harness.watch.ledger import Ledger, sensors_of
from sensorbench.harness.watch.notifier import Recipient
from sensorbench.harness.watch.recent import LATE, is_late
from sensorbench.harness.watch.troubles import ENGINE, Troubles

FATES = ("scored", "late", "repeated", "bad", "unknown", "refused")
STATES = ("incident", "refused", "silent", "late", "changed", "not ready", "normal", "no rows")
"""Of a machine, the most urgent first."""
Json = dict[str, Any]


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

    def incidents(self, machine: str | None = None, limit: int = -1) -> list[Json]:
        """Return the latest incidents, oldest first. An open one ends at its last alarm so far."""
        query = """SELECT * FROM incidents WHERE ? IS NULL OR machine IN (?, ?)
            ORDER BY seconds DESC, id DESC LIMIT ?"""
        rows = self._ledger.run(query, machine, machine, f"{machine}{LATE}", limit)
        return [_incident(row) for row in reversed(rows)]

    def machines(self) -> list[Json]:
        changes = defaultdict(list)
        accepted = "SELECT incident FROM acceptances WHERE stop_row IS NULL AND NOT is_learned"
        for each in self._ledger.run(f"SELECT * FROM incidents WHERE open OR id IN ({accepted})"):
            changes[each["machine"]].append(_change(each))
        saved, version = self._ledger.machines(), self._engine.context.version
        saved = {name: state for name, state in saved.items() if not is_late(name)}
        found = [_machine(name, state, changes[name]) for name, state in saved.items()]
        unheard = version.units.keys() - saved.keys() if version.is_fleet else ()
        found += ({"unit": name, "state": "no rows", "changes": []} for name in unheard)
        return sorted(
            found, key=lambda each: (STATES.index(each["state"]), natural(Path(each["unit"])))
        )

    def health(self) -> Json:
        context, troubles = self._engine.context, self._troubles.present()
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
            "remarks": self._ledger.fact("remarks", []),
        }

    def periods(self) -> str:
        """Return the marks as a `periods` table."""
        rows = self._ledger.run(
            """SELECT machine, first_row, start, end, iif(mark = 'true', ?, ?) FROM incidents
            WHERE mark IS NOT NULL ORDER BY 1, 2""",
            *(FAULT, IGNORE),
        )
        column = self._engine.context.version.manifest.unit_column
        table = pd.DataFrame(
            list(map(tuple, rows)), columns=["unit", "row", "start", "end", "label"]
        )
        table["unit"] = [name.removesuffix(LATE) for name in table["unit"]]
        table = table.drop(columns=["row"] if column else ["row", "unit"])
        table = table.rename(columns={"unit": column})
        return spreadsheet_safe(table).to_csv(index=False, lineterminator="\n")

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


def _incident(row: sqlite3.Row) -> Json:
    sensors = sensors_of(row)
    return {
        "id": row["id"],
        "unit": row["machine"].removesuffix(LATE),
        "late": is_late(row["machine"]),
        **{name: row[name] for name in ("start", "end", "peak", "severity", "version", "mark")},
        **{name: row[name] for name in ("level", "reading", "expected")},
        "cause": sensors[0],
        "sensors": sensors,
        "open": bool(row["open"]),
    }


def _change(row: sqlite3.Row) -> Json:
    return {
        **{name: row[name] for name in ("id", "start")},
        "channel": sensors_of(row)[0],
        "rows": row["last_row"] - row["first_row"] + 1,
        "accepted": not row["open"],
    }


def _machine(name: str, saved: Json, changes: list[Json]) -> Json:
    status, in_incident = saved["status"], bool(saved["incidents"]["open"])
    holds = {
        "incident": in_incident and not status["is_silent"],
        "refused": status["refusal"],
        "silent": status["is_silent"],
        "late": status["sends_late_rows"],
        "changed": changes,
        "not ready": not status["is_ready"],
    }
    return {
        "unit": name,
        "state": next((state for state, is_so in holds.items() if is_so), "normal"),
        "in_incident": in_incident,
        "changes": changes,
        "last_row": status["last_label"],
        "seconds_since_row": round(time.time() - status["heard"], 1),
        "severity": status["severity"],
        "sends_late_rows": status["sends_late_rows"],
        "refusal": status["refusal"],
        "rows": status["counts"],
    }
