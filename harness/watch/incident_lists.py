"""The ledger's incidents as lists: filtered for people, and as periods for a benchmark."""

import datetime
import sqlite3
from typing import Any, Literal
from zoneinfo import ZoneInfo

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from sensorbench.harness.text import spreadsheet_safe
from sensorbench.harness.watch.dispatch import Shelves, shelved, shelved_until
from sensorbench.harness.watch.labels import FAULT, IGNORE
from sensorbench.harness.watch.ledger import Ledger, sensors_of
from sensorbench.harness.watch.recent_rows import LATE, is_late

Json = dict[str, Any]
_AS_STORED = (
    *("id", "start", "end", "end_seconds", "peak", "severity", "version"),
    *("level", "reading", "expected", "ending", "kind", "remark"),
)


class IncidentFilter(BaseModel):
    """The query of `GET /incidents`."""

    model_config = ConfigDict(extra="forbid")

    unit: str | None = None
    search: str | None = Field(default=None, max_length=1000)
    day: datetime.date | None = None
    zone: ZoneInfo | None = None
    level: int | None = Field(default=None, ge=0, le=10**6)
    mark: Literal["true", "false", "none"] | None = None
    kind: str | None = None
    open: bool | None = None
    limit: int | None = Field(default=None, ge=0, le=10**9)


def incidents(ledger: Ledger, wanted: IncidentFilter) -> list[Json]:
    """Return the latest incidents, oldest first. An open one ends at its last alarm so far."""
    conditions: dict[str, tuple[Any, ...]] = {"1": ()}
    if wanted.unit is not None:
        conditions["machine IN (?, ?)"] = wanted.unit, wanted.unit + LATE
    if wanted.search:
        part = wanted.search.casefold()
        names = [name for (name,) in ledger.run("SELECT name FROM machines")]
        names = [name for name in names if part in name.removesuffix(LATE).casefold()]
        conditions[f"machine IN ({', '.join('?' * len(names))})"] = tuple(names)
    if wanted.day:
        start, end = (
            datetime.datetime.combine(wanted.day, clock, wanted.zone or datetime.UTC).timestamp()
            for clock in (datetime.time.min, datetime.time.max)
        )
        conditions["seconds <= ? AND coalesce(end_seconds, seconds) >= ?"] = end, start
    if wanted.level:
        conditions["level >= ?"] = (wanted.level,)
    if wanted.mark:
        conditions["mark IS ?"] = (None if wanted.mark == "none" else wanted.mark,)
    if wanted.kind:
        conditions["kind = ?"] = (wanted.kind,)
    if wanted.open is not None:
        conditions["open" if wanted.open else "NOT open"] = ()
    rows = ledger.run(
        f"""SELECT * FROM incidents WHERE {" AND ".join(conditions)}
        ORDER BY seconds DESC, id DESC LIMIT ?""",
        *(value for values in conditions.values() for value in values),
        -1 if wanted.limit is None else wanted.limit,
    )
    shelves = shelved(ledger)
    return [incident_json(row, shelves) for row in reversed(rows)]


def incident_json(row: sqlite3.Row, shelves: Shelves) -> Json:
    sensors, machine = sensors_of(row), row["machine"]
    channel = row["channel"] or sensors[0]
    return {
        **{name: row[name] for name in _AS_STORED},
        "unit": machine.removesuffix(LATE),
        "late": is_late(machine),
        "start_seconds": row["seconds"],
        "cause": sensors[0],
        "sensors": sensors,
        "channel": channel,
        "open": bool(row["open"]),
        "mark": row["mark"] and row["mark"] == "true",
        "acknowledged": row["acknowledged"] is not None,
        "shelved_until": shelved_until(shelves, machine, channel) if row["open"] else None,
    }


def periods(ledger: Ledger, unit_column: str | None) -> str:
    """Return the marks as a `periods` table, in which no two rows of a machine overlap.

    Incidents that overlap are one period. A false one that overlaps a true one is left out, as
    `ignore` would cut into the fault.
    """
    marked = ledger.run(
        "SELECT * FROM incidents WHERE mark IS NOT NULL ORDER BY machine, first_row"
    )
    faults = _joined([each for each in marked if each["mark"] == "true"])
    harmless = _joined([each for each in marked if each["mark"] == "false"])
    by_machine: dict[str, list[Json]] = {}
    for fault in faults:
        by_machine.setdefault(fault["machine"], []).append(fault)
    harmless = [
        each
        for each in harmless
        if not any(
            fault["first_row"] <= each["last_row"] and each["first_row"] <= fault["last_row"]
            for fault in by_machine.get(each["machine"], ())
        )
    ]
    rows = sorted(faults + harmless, key=lambda each: (each["machine"], each["first_row"]))
    for each in rows:
        each["label"] = FAULT if each["mark"] == "true" else IGNORE
        each["machine"] = each["machine"].removesuffix(LATE)
        if (each["end_seconds"] or 0) < (each["seconds"] or 0) and each["end_seconds"] is not None:
            each["start"], each["end"] = each["end"], each["start"]  # The clock was set back.
    texts = [name for name in ("kind", "remark") if any(each[name] for each in rows)]
    columns = [*(["machine"] if unit_column else []), "start", "end", "label", *texts]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    table = table.rename(columns={"machine": unit_column})
    return spreadsheet_safe(table).to_csv(index=False, lineterminator="\n")


def _joined(marked: list[sqlite3.Row]) -> list[Json]:
    joined: list[Json] = []
    for each in map(dict, marked):
        last = joined[-1] if joined else None
        if not last or last["machine"] != each["machine"] or last["last_row"] < each["first_row"]:
            joined.append(each)
            continue
        if each["last_row"] > last["last_row"]:
            last |= {name: each[name] for name in ("last_row", "end", "end_seconds")}
        for name in ("kind", "remark"):
            last[name] = "; ".join(dict.fromkeys(filter(None, (last[name], each[name])))) or None
    return joined
