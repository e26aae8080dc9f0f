"""What the sources have acknowledged, and the engine has yet to read.

It is a file of its own, so that an acknowledgement never waits for a round's transaction.
"""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sensorbench.harness.watch.database import Database

MESSAGE_BYTES = 16 * 2**20
"""The most in one request or MQTT message."""
BACKLOG_BYTES = 256 * 2**20
"""With more waiting, the sources hold their rows back."""
REMEMBERED_KEYS = 100_000

_TABLES = """
    CREATE TABLE IF NOT EXISTS messages (
        number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, machine TEXT, content BLOB);
    CREATE TABLE IF NOT EXISTS keys (number INTEGER PRIMARY KEY, key TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS positions (name TEXT PRIMARY KEY, position TEXT);
"""


class Message(NamedTuple):
    """JSON records, or whole lines of a followed file."""

    kind: Literal["records", "first lines", "lines", "too large"]
    content: bytes
    machine: str | None = None
    """For records that do not name theirs."""


class Inbox:
    def __init__(self, path: Path, done: int) -> None:
        """`done` is the number of the last message that the ledger has seen."""
        # Waiting for the disk would take several times as long as the rest of a request. The
        # ledger does wait for it, a moment later.
        self._database = database = Database(path, _TABLES, syncs=False)
        with database.transaction():
            database.run("DELETE FROM messages WHERE number <= ?", done)
            # After a power cut the ledger may be ahead, and would pass over a number used again.
            self.last: int = database.value("SELECT max(number) FROM messages") or done
            database.run("DELETE FROM sqlite_sequence WHERE name = 'messages'")
            database.run("INSERT INTO sqlite_sequence VALUES ('messages', ?)", self.last)
        self.waiting_bytes: int = database.value("SELECT sum(length(content)) FROM messages") or 0
        self.has_news = threading.Event()
        self._counting = threading.Lock()

    @property
    def is_full(self) -> bool:
        return self.waiting_bytes > BACKLOG_BYTES

    def add(
        self,
        messages: Sequence[Message],
        key: str | None = None,
        position: tuple[str, Any] | None = None,
    ) -> bool:
        """Keep the messages, unless their `key` came before, and with them a source's position."""
        database, last = self._database, self.last
        with self._counting:
            with database.transaction():
                if key is not None and not self._is_new(key):
                    return False
                for kind, content, machine in messages:
                    last = database.value(
                        "INSERT INTO messages VALUES (NULL, ?, ?, ?) RETURNING number",
                        *(kind, machine, content),
                    )
                if position:
                    self.set_position(*position)
            self.last = max(self.last, last)
            self.waiting_bytes += sum(len(message.content) for message in messages)
        self.has_news.set()
        return True

    def after(self, number: int, most_bytes: int) -> tuple[list[Message], int]:
        """Return the next messages, of about so many bytes at most, and the last one's number."""
        messages: list[Message] = []
        sizes = "SELECT number, length(content) FROM messages WHERE number > ? LIMIT 100000"
        last = number
        for each, size in self._database.run(sizes, number):
            if most_bytes <= 0:
                break
            last, most_bytes = each, most_bytes - size
        query = "SELECT kind, content, machine FROM messages WHERE number > ? AND number <= ?"
        messages += (Message(*row) for row in self._database.run(query, number, last))
        return messages, last

    def remove_up_to(self, number: int) -> None:
        statement = "DELETE FROM messages WHERE number <= ? RETURNING length(content)"
        with self._counting:
            self.waiting_bytes -= sum(row[0] for row in self._database.run(statement, number))

    def position(self, name: str) -> Any:
        """Return how far a source has read, or a recipient has been told."""
        stored = self._database.value("SELECT position FROM positions WHERE name = ?", name)
        return stored and json.loads(stored)

    def set_position(self, name: str, position: Any) -> None:
        self._database.run("REPLACE INTO positions VALUES (?, ?)", name, json.dumps(position))

    def close(self) -> None:
        self._database.close()

    def _is_new(self, key: str) -> bool:
        database = self._database
        number = database.value("INSERT OR IGNORE INTO keys (key) VALUES (?) RETURNING number", key)
        if number:
            database.run("DELETE FROM keys WHERE number <= ?", number - REMEMBERED_KEYS)
        return bool(number)
