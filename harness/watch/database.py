"""An SQLite file that several threads use."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sensorbench.harness.errors import UsageError

FORMAT = 1


class Database:
    """One connection. A commit outlives a kill and, if it `syncs`, also a power cut."""

    def __init__(self, path: Path, tables: str, syncs: bool) -> None:
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        try:
            if self.value("PRAGMA user_version") > FORMAT:
                raise UsageError(f"{path} was written by a later sensorbench. Upgrade this one.")
            self._connection.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {2**26};
                PRAGMA synchronous = {"FULL" if syncs else "NORMAL"};
                BEGIN; {tables} PRAGMA user_version = {FORMAT}; COMMIT;"""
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

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()
