"""An SQLite file that several threads use. Its SQL must run on SQLite 3.34, which RHEL 9 has."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sensorbench.harness.errors import UsageError


class Database:
    """One connection. A commit is on the disk when it returns."""

    def __init__(self, path: Path, formats: Sequence[str]) -> None:
        """Each of the `formats` is the SQL that turns the one before it, or no file, into it."""
        self._path, self._lock = path, threading.RLock()
        self._connection = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        try:
            found = self.value("PRAGMA user_version")
            if found > len(formats):
                raise UsageError(f"{path} was written by a later sensorbench. Upgrade this one.")
            if not self.value("PRAGMA auto_vacuum"):
                self._connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM;")
            self._connection.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {2**26};
                PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = OFF;"""
            )
            for number, script in enumerate(formats[found:], found + 1):
                self._connection.executescript(
                    f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;"
                )
        except sqlite3.DatabaseError as error:
            raise UsageError(f"{path} cannot be used ({error}). Name another --state.") from None

    def run(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        """Return the first cell of the answer, if there is one."""
        rows = self.run(query, *values)
        return rows[0][0] if rows else None

    def insert(self, statement: str, *values: Any) -> int:
        """Return the new row's id, or 0 if none was added."""
        with self._lock:
            cursor = self._connection.execute(statement, values)
            return (cursor.lastrowid or 0) if cursor.rowcount else 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def size(self) -> int:
        """Return the bytes that it takes on the disk, with its log."""
        return sum(file.stat().st_size for file in self._path.parent.glob(f"{self._path.name}*"))

    def shrink(self) -> None:
        """Give the room of what was deleted back to the disk."""
        with self._lock:
            self._connection.executescript(
                "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);"
            )

    def close(self) -> None:
        with self._lock:
            self._connection.close()
