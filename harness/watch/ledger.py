"""All that the watch has found, and how far it has read."""

import json
import sqlite3
import time
from pathlib import Path
from typing import Any

from sensorbench.adapters.alarms.incidents import Incident
from sensorbench.harness.watch.blocks import SEVERITY, Block
from sensorbench.harness.watch.changes import Change
from sensorbench.harness.watch.database import Database
from sensorbench.harness.watch.notices import Notice

KEPT_NOTICES = 100_000

# `start` and `end` have no type, as they are a time as it was sent, or a row's number.
_TABLES = """
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS machines (name TEXT PRIMARY KEY, state TEXT);
    CREATE TABLE IF NOT EXISTS streams (machine TEXT PRIMARY KEY, model TEXT, row INT, saved BLOB);
    CREATE TABLE IF NOT EXISTS blocks (
        machine TEXT, stop INT, first INT, text TEXT, numbers BLOB, UNIQUE (machine, stop));
    CREATE TABLE IF NOT EXISTS incidents (
        id INTEGER PRIMARY KEY, machine TEXT, first_row INT, last_row INT, start, end, peak REAL,
        severity REAL, sensors TEXT, open INT, version TEXT, mark TEXT, seconds REAL,
        UNIQUE (machine, first_row));
    CREATE INDEX IF NOT EXISTS incidents_in_order ON incidents (seconds);
    CREATE TABLE IF NOT EXISTS changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, machine TEXT, channel TEXT, first_row INT,
        last_row INT, start, end, open INT, accepted_up_to REAL,
        UNIQUE (machine, channel, first_row));
    CREATE INDEX IF NOT EXISTS open_changes ON changes (open);
    CREATE TABLE IF NOT EXISTS notices (
        id INTEGER PRIMARY KEY, time REAL, level TEXT, title TEXT, body TEXT);
"""
_FORMATS = (
    _TABLES,
    """CREATE TABLE waiting (machine TEXT PRIMARY KEY, text TEXT, numbers BLOB);
    ALTER TABLE notices ADD COLUMN topic TEXT DEFAULT '';
    REPLACE INTO facts VALUES ('identity', '"' || lower(hex(randomblob(6))) || '"');""",
    """ALTER TABLE incidents ADD COLUMN level INT DEFAULT 2;
    ALTER TABLE incidents ADD COLUMN reading REAL;
    ALTER TABLE incidents ADD COLUMN expected REAL;""",
)
"""To change the tables, add the SQL that does so. Stored ledgers then take it as they open."""


class Ledger(Database):
    """The engine writes through one. Readers share another, and so never wait for a round."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _FORMATS)

    def fact(self, name: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM facts WHERE name = ?", name)
        if stored is None:
            return default
        return stored if isinstance(stored, bytes) else json.loads(stored)

    def set_fact(self, name: str, value: Any) -> None:
        stored = value if isinstance(value, bytes) else json.dumps(value)
        self.run("REPLACE INTO facts VALUES (?, ?)", name, stored)

    def machines(self) -> dict[str, dict[str, Any]]:
        return {name: json.loads(state) for name, state in self.run("SELECT * FROM machines")}

    def set_machine(self, name: str, state: dict[str, Any]) -> None:
        self.run("REPLACE INTO machines VALUES (?, ?)", name, json.dumps(state))

    def stream(self, machine: str, model: str) -> tuple[int, bytes | None] | None:
        """Return the row before which its stream of this model was saved, and what was saved."""
        query = "SELECT row, saved FROM streams WHERE machine = ? AND model = ?"
        return next(((row, saved) for row, saved in self.run(query, machine, model)), None)

    def set_stream(self, machine: str, model: str, row: int, saved: bytes | None) -> None:
        self.run("REPLACE INTO streams VALUES (?, ?, ?, ?)", machine, model, row, saved)

    def waiting(self) -> dict[str, Block]:
        """Return each machine's rows that wait for earlier ones."""
        return {name: Block.decode(0, *rows) for name, *rows in self.run("SELECT * FROM waiting")}

    def set_waiting(self, machine: str, rows: Block | None) -> None:
        self.run("DELETE FROM waiting WHERE machine = ?", machine)
        if rows:
            self.run("INSERT INTO waiting VALUES (?, ?, ?)", machine, *rows.encode())

    def add_block(self, machine: str, block: Block) -> None:
        statement = "INSERT INTO blocks VALUES (?, ?, ?, ?, ?)"
        self.run(statement, machine, block.stop, block.first, *block.encode())

    def blocks(self, machine: str, first: int, stop: int) -> list[Block]:
        """Return the blocks with some of these rows. Older ones have moved to the recent rows."""
        query = """SELECT first, text, numbers FROM blocks
            WHERE machine = ? AND stop > ? AND first < ? ORDER BY stop"""
        return [Block.decode(*row) for row in self.run(query, machine, first, stop)]

    def remove_blocks(self, machine: str, first_kept_row: int) -> None:
        """Remove those that are now in files, and the changes whose rows are all gone."""
        self.run("DELETE FROM blocks WHERE machine = ?", machine)
        statement = "DELETE FROM changes WHERE machine = ? AND NOT open AND last_row < ?"
        self.run(statement, machine, first_kept_row)

    def set_incident(
        self, machine: str, incident: Incident, is_open: bool, rows: Block | None, version: str
    ) -> tuple[int, int]:
        """Return the incident's id, and its level so far or 0. `rows` are its own since then."""
        key = machine, incident.first_row
        query = "SELECT id, level FROM incidents WHERE machine = ? AND first_row = ?"
        known, level = next(iter(self.run(query, *key)), (None, 0))
        number = known or self.insert(
            """INSERT INTO incidents (machine, first_row, start, seconds, version, severity)
            VALUES (?, ?, ?, ?, ?, 0)""",
            *(*key, incident.start, rows.seconds[0] if rows else None, version),
        )
        severity = rows.answers[:, SEVERITY].max() if rows else 0
        sensors = json.dumps([name for name, _ in incident.causes.most_common()])
        self.run(
            """UPDATE incidents SET last_row = ?, end = ?, peak = ?, severity = max(severity, ?),
            sensors = ?, open = ?, level = ?, reading = ?, expected = ? WHERE id = ?""",
            *(incident.last_row, incident.end, incident.peak, severity, sensors, is_open),
            *(incident.level, incident.reading, incident.expected, number),
        )
        return number, level

    def set_change(self, machine: str, change: Change, is_open: bool) -> None:
        self.run(
            """INSERT INTO changes (machine, channel, first_row, start, last_row, end, open)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (machine, channel, first_row)
            DO UPDATE SET last_row = excluded.last_row, end = excluded.end, open = excluded.open""",
            *(machine, change.channel, change.first_row, change.start),
            *(change.last_row, change.end, is_open),
        )

    def periods(
        self, machine: str, first: int, stop: int
    ) -> tuple[list[sqlite3.Row], list[sqlite3.Row]]:
        """Return the incidents and the standing changes that have some of these rows."""
        condition = "WHERE machine = ? AND last_row >= ? AND first_row < ?"
        return (
            self.run(f"SELECT * FROM incidents {condition}", machine, first, stop),
            self.run(f"SELECT * FROM changes {condition}", machine, first, stop),
        )

    def tell(self, notice: Notice) -> None:
        statement = "INSERT INTO notices VALUES (NULL, ?, ?, ?, ?, ?)"
        number = self.insert(statement, time.time(), *notice)
        self.run("DELETE FROM notices WHERE id <= ?", number - KEPT_NOTICES)

    def last_notice(self) -> int:
        return int(self.value("SELECT max(id) FROM notices") or 0)

    def notice_after(self, number: int) -> tuple[int, float, Notice] | None:
        """Return the next notice, after its number and the time at which it was raised."""
        rows = self.run("SELECT * FROM notices WHERE id > ? LIMIT 1", number)
        return next(((row[0], row[1], Notice(*row[2:])) for row in rows), None)


def sensors_of(incident: sqlite3.Row) -> list[str]:
    """Return the channels behind an incident's alarms, the most frequent first."""
    return list(json.loads(incident["sensors"]))
