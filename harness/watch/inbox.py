"""What the sources have acknowledged, and the engine has yet to read.

It is a file of its own, so that an acknowledgement never waits for a round's transaction.
"""

import asyncio
import json
import sqlite3
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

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
    """JSON records, a device's `readings`, whole lines of a file, or word of a `loss`."""

    kind: Literal["records", "readings", "loss", "first lines", "lines", "too large"]
    content: bytes
    machine: str | None = None
    """For records that do not name theirs."""


def parse_json(content: bytes) -> Any:
    try:
        return from_json(content)  # twice as fast as `json`, but only for plain UTF-8
    except ValueError:
        return json.loads(content)


class _Delivery(NamedTuple):
    messages: Sequence[Message]
    key: str | None
    position: tuple[str, Any] | None
    is_new: Future[bool]


class Inbox:
    def __init__(self, path: Path, done: int) -> None:
        """`done` is the number of the last message that the ledger has seen."""
        self.database = database = Database(path, [_TABLES])
        with database.transaction():
            database.run("DELETE FROM messages WHERE number <= ?", done)
            # The ledger would pass over a number used again, as by an inbox from a backup.
            self.last: int = database.value("SELECT max(number) FROM messages") or done
            database.run("DELETE FROM sqlite_sequence WHERE name = 'messages'")
            database.run("INSERT INTO sqlite_sequence VALUES ('messages', ?)", self.last)
        self.waiting_bytes: int = database.value("SELECT sum(length(content)) FROM messages") or 0
        self.has_news = threading.Event()
        self.failure: Exception | None = None
        """Why the latest messages could not be stored."""
        self._writing = threading.Lock()
        self._deliveries: deque[_Delivery] = deque()

    @property
    def is_full(self) -> bool:
        return self.waiting_bytes > BACKLOG_BYTES

    def add(self, messages: Sequence[Message], position: tuple[str, Any] | None = None) -> None:
        """Put messages on the disk, with a source's position.

        What other threads bring during one commit shares the next, and its wait for the disk.
        """
        self._deliveries.append(delivery := _Delivery(messages, None, position, Future()))
        self._outcome(delivery)

    async def add_in_loop(self, messages: Sequence[Message], key: str | None) -> bool:
        """Add them unless `key` came before. It holds up the loop, as a thread costs more."""
        self._deliveries.append(delivery := _Delivery(messages, key, None, Future()))
        await asyncio.sleep(0)  # The other requests that have come by now join this commit.
        return self._outcome(delivery)

    def after(self, number: int, most_bytes: int) -> tuple[list[Message], int]:
        """Return the next messages, of about so many bytes at most, and the last one's number."""
        messages: list[Message] = []
        sizes = "SELECT number, length(content) FROM messages WHERE number > ? LIMIT 100000"
        last = number
        for each, size in self.database.run(sizes, number):
            if most_bytes <= 0:
                break
            last, most_bytes = each, most_bytes - size
        query = "SELECT kind, content, machine FROM messages WHERE number > ? AND number <= ?"
        messages += (Message(*row) for row in self.database.run(query, number, last))
        return messages, last

    def remove_up_to(self, number: int) -> None:
        sizes = "SELECT total(length(content)) FROM messages WHERE number <= ?"
        with self._writing:
            size = int(self.database.value(sizes, number))
            self.database.run("DELETE FROM messages WHERE number <= ?", number)
            self.waiting_bytes -= size

    def position(self, name: str) -> Any:
        """Return how far a source has read, or a recipient has been told."""
        stored = self.database.value("SELECT position FROM positions WHERE name = ?", name)
        return stored and json.loads(stored)

    def set_position(self, name: str, position: Any) -> None:
        self.database.run("REPLACE INTO positions VALUES (?, ?)", name, json.dumps(position))

    def close(self) -> None:
        self.database.close()

    def _outcome(self, delivery: _Delivery) -> bool:
        with self._writing:
            if not delivery.is_new.done():
                self._commit([self._deliveries.popleft() for _ in range(len(self._deliveries))])
        return delivery.is_new.result()

    def _commit(self, group: list[_Delivery]) -> None:
        database, last, size, outcomes = self.database, self.last, 0, []
        try:
            with database.transaction():
                for messages, key, position, _ in group:
                    outcomes.append(is_new := key is None or self._is_new(key))
                    for kind, content, machine in messages if is_new else ():
                        statement = "INSERT INTO messages VALUES (NULL, ?, ?, ?)"
                        last = database.insert(statement, kind, machine, content)
                        size += len(content)
                    if position:
                        self.set_position(*position)
        except Exception as error:
            self.failure = error if isinstance(error, sqlite3.OperationalError) else None
            for delivery in group:
                delivery.is_new.set_exception(error)
            return
        self.last, self.failure = last, None
        self.waiting_bytes += size
        self.has_news.set()
        for delivery, is_new in zip(group, outcomes, strict=True):
            delivery.is_new.set_result(is_new)

    def _is_new(self, key: str) -> bool:
        if number := self.database.insert("INSERT OR IGNORE INTO keys (key) VALUES (?)", key):
            self.database.run("DELETE FROM keys WHERE number <= ?", number - REMEMBERED_KEYS)
        return bool(number)
