"""All that the watch has found, and how far it has read."""

import json
import sqlite3
import time
from pathlib import Path
from typing import Any

from sensorbench.harness.watch.blocks import Block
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
    # A standing change becomes an acceptance or else, as it should have been, part of its incident.
    """ALTER TABLE incidents ADD COLUMN channel TEXT;
    ALTER TABLE incidents ADD COLUMN end_seconds REAL;
    ALTER TABLE incidents ADD COLUMN ending TEXT;
    ALTER TABLE incidents ADD COLUMN acknowledged REAL;
    ALTER TABLE incidents ADD COLUMN kind TEXT;
    ALTER TABLE incidents ADD COLUMN remark TEXT;
    ALTER TABLE incidents ADD COLUMN signature TEXT;
    ALTER TABLE incidents ADD COLUMN topic TEXT;
    ALTER TABLE incidents ADD COLUMN told_at REAL;
    ALTER TABLE incidents ADD COLUMN reminders INT DEFAULT 0;
    CREATE INDEX open_incidents ON incidents (machine) WHERE open;
    CREATE INDEX marked_incidents ON incidents (machine, first_row) WHERE mark IS NOT NULL;
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, machine TEXT, incident INT, kind TEXT, label, seconds REAL,
        channel TEXT, level INT, reading REAL, expected REAL, time REAL, is_told INT DEFAULT 0);
    CREATE INDEX events_of_incidents ON events (incident, machine);
    CREATE INDEX untold_events ON events (incident) WHERE NOT is_told;
    CREATE TABLE acceptances (
        id INTEGER PRIMARY KEY, machine TEXT, incident INT, first_row INT, row INT, stop_row INT,
        channels TEXT, reading REAL, expected REAL, severity REAL, time REAL,
        is_learned INT DEFAULT 0, text TEXT, numbers BLOB);
    CREATE TABLE repairs (
        id INTEGER PRIMARY KEY, machine TEXT, row INT, label, seconds REAL, time REAL, remark TEXT);
    CREATE TABLE shelves (machine TEXT, channel TEXT, until REAL, PRIMARY KEY (machine, channel));
    UPDATE incidents SET topic = 'incident ' || id, told_at = strftime('%s', 'now') WHERE open;
    ALTER TABLE changes ADD COLUMN incident INT;
    UPDATE changes SET incident = (
        SELECT id FROM incidents i WHERE i.machine = changes.machine
        AND i.first_row <= changes.first_row AND i.last_row + 1 >= changes.first_row);
    INSERT INTO acceptances (machine, incident, first_row, row, stop_row, channels, severity, time)
        SELECT machine, incident, first_row, last_row + 1, iif(open, NULL, last_row + 1),
        '["' || replace(replace(channel, '\\', '\\\\'), '"', '\\"') || '"]', accepted_up_to,
        strftime('%s', 'now') FROM changes WHERE accepted_up_to IS NOT NULL;
    DELETE FROM changes WHERE accepted_up_to IS NOT NULL;
    UPDATE incidents SET last_row = c.last_row, end = c.end
        FROM (SELECT incident, max(last_row) AS last_row, end FROM changes GROUP BY incident) c
        WHERE c.incident = incidents.id AND c.last_row > incidents.last_row AND NOT open;
    DROP TABLE changes;""",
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

    def stream_row(self, machine: str) -> int:
        return int(self.value("SELECT row FROM streams WHERE machine = ?", machine) or 0)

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

    def remove_blocks(self, machine: str) -> None:
        """Remove them, as they are now in files."""
        self.run("DELETE FROM blocks WHERE machine = ?", machine)

    def add(self, table: str, **cells: Any) -> int:
        """Add a row to one of the tables, and return its id."""
        places = ", ".join("?" * len(cells))
        statement = f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({places})"
        return self.insert(statement, *cells.values())

    def update(self, table: str, number: int, **cells: Any) -> None:
        settings = ", ".join(f"{name} = ?" for name in cells)
        self.run(f"UPDATE {table} SET {settings} WHERE id = ?", *cells.values(), number)

    def acceptances(self, machine: str) -> list[sqlite3.Row]:
        """Return the changes that people have found harmless, oldest first.

        One covers the rows from `first_row` that are no more severe than `severity`, until a
        repair, or its undoing, sets `stop_row`. It was made before `row`, and `text` and `numbers`
        are the rows seen. Once a version has learnt those, it `is_learned`, and silences nothing.
        """
        return self.run("SELECT * FROM acceptances WHERE machine = ? ORDER BY id", machine)

    def repairs(self, machine: str) -> list[sqlite3.Row]:
        """Return the logged repairs, oldest first. `row` is the first after each."""
        return self.run("SELECT * FROM repairs WHERE machine = ? ORDER BY id", machine)

    def periods(
        self, machine: str, first: int, stop: int
    ) -> tuple[list[sqlite3.Row], list[sqlite3.Row]]:
        """Return the incidents and the acceptances that have some of these rows."""
        query = "SELECT * FROM {} WHERE machine = ? AND ({}) AND first_row < ?"
        return (
            self.run(query.format("incidents", "last_row >= ?"), machine, first, stop),
            self.run(
                query.format("acceptances", "stop_row IS NULL OR stop_row > ?"),
                *(machine, first, stop),
            ),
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


def is_standing(acceptance: sqlite3.Row) -> bool:
    """Tell whether an acceptance still keeps its change from being an alarm."""
    return acceptance["stop_row"] is None and not acceptance["is_learned"]


def sensors_of(incident: sqlite3.Row) -> list[str]:
    """Return the channels behind an incident's alarms, the most frequent first."""
    return list(json.loads(incident["sensors"]))
