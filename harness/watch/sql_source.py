"""New rows from a database. They reach the inbox together with the place read up to.

Rows are asked for by a column that grows, the cursor. As rows may be committed out of its order,
the latest ones are also counted, and read again when there are more than are known.
"""

import hashlib
import json
import re
import threading
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import ColumnClause, Connection, Select, column, func, literal_column, select

from sensorbench.datasets import DataError
from sensorbench.datasets.reading.formats.sql import Query, chunks, plain
from sensorbench.datasets.reading.names import find
from sensorbench.harness.watch.inbox import Inbox, Message
from sensorbench.harness.watch.troubles import Troubles, log

POLL_SECONDS = 1.0
WINDOW_ROWS = 20_000
"""A row is found if it is inserted among at least so many of the latest."""
_TYPES: dict[str, Callable[[str], Any]] = {
    **{kind.__name__: kind for kind in (int, float, str, Decimal)},
    **{kind.__name__: kind.fromisoformat for kind in (datetime, date)},
}


class PolledRow(NamedTuple):
    cursor: Any
    digest: int


class SqlPoller:
    def __init__(self, query: Query, time_column: str | None, inbox: Inbox) -> None:
        self._query, self._inbox = query, inbox
        self._name, self._cursor = f"--sql {query.path.absolute()}", query.cursor or time_column
        if not self._cursor:
            raise DataError(f"{query.path}: needs `cursor`; name a column that grows with each row")
        self._rows = query.clause.columns().subquery("polled")
        self._window: list[PolledRow] = []
        """The latest rows, in the cursor's order."""

    def run(self, troubles: Troubles, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with self._query.connected() as connection:
                    self._resume(connection, stopping)
                    while not stopping.is_set():
                        self._poll(connection, stopping)
                        connection.rollback()  # The next poll is to see what is committed by then.
                        troubles.clear(self._name)
                        stopping.wait(POLL_SECONDS)
            except DataError as error:
                troubles.report(self._name, error)
                stopping.wait(3 * POLL_SECONDS)

    def _resume(self, connection: Connection, stopping: threading.Event) -> None:
        """Find the window again. The first time, the rows that are there already are history."""
        names = list(connection.execute(self._all().where(literal_column("1") == 0)).keys())
        if not (name := find(str(self._cursor), names)):
            raise DataError(f"`query` has no column {self._cursor!r}; name another as `cursor`")
        key: ColumnClause[Any] = column(name)
        self._key = key
        self._window, saved = [], self._inbox.position(self._name)
        if not saved or saved["cursor"] != name:
            newest = select(key).select_from(self._rows).where(key.is_not(None))
            latest = connection.scalars(newest.order_by(key.desc()).limit(WINDOW_ROWS)).all()
            self._since = latest[-1] if latest else None
            self._window = self._rows_seen(connection)
            self._inbox.add([], position=(self._name, self._position()))
            log.info("%s: the rows that are inserted from now on are scored", self._name)
            return
        self._since, last = _restored(saved["since"]), _restored(saved["last"])
        before = [] if last is None else self._rows_seen(connection, key < last)
        # If those have changed, all go to the engine again, which knows the ones it has scored.
        known = [one.digest for one in before] if _checksum(before) == saved["checksum"] else []
        self._read(connection, self._in_window(), Counter(known + saved["digests"]), stopping)

    def _poll(self, connection: Connection, stopping: threading.Event) -> None:
        """Read again from the latest place before which no row has been added or removed."""
        window, key, first, wanted = self._window, self._key, 0, self._in_window()
        count = select(func.count()).select_from(self._rows).where(wanted)
        for back in (1, 300, 3_000) if window else ():
            cursor = window[-min(back, len(window))].cursor
            place = [one.cursor for one in window].index(cursor)
            if connection.scalar(count.where(key < cursor)) == place:
                first, wanted = place, key >= cursor
                break
        known = Counter(one.digest for one in window[first:])
        del window[first:]
        self._read(connection, wanted, known, stopping)

    def _read(
        self, connection: Connection, wanted: Any, known: Counter[int], stopping: threading.Event
    ) -> None:
        """Add these rows to the window, and pass on those that are not `known`."""
        for rows in chunks(connection, self._all().where(wanted).order_by(self._key)):
            new = []
            for row in rows:
                seen, text = self._seen(row)
                self._window.append(seen)
                if known[seen.digest] > 0:
                    known[seen.digest] -= 1
                else:
                    new.append(text)
            self._trim()
            while self._inbox.is_full and not stopping.wait(0.2):
                pass
            if stopping.is_set():
                return
            if new:
                message = Message("records", f"[{','.join(new)}]".encode())
                self._inbox.add([message], position=(self._name, self._position()))

    def _rows_seen(self, connection: Connection, *wanted: Any) -> list[PolledRow]:
        query = self._all().where(self._in_window(), *wanted).order_by(self._key)
        return [self._seen(row)[0] for rows in chunks(connection, query) for row in rows]

    def _seen(self, row: Any) -> tuple[PolledRow, str]:
        record = row._asdict()
        cursor = record[self._key.name]
        is_sortable = not isinstance(cursor, str) or re.match(r"\d{4}", cursor)
        if type(cursor).__name__ not in _TYPES or not is_sortable:
            raise DataError(
                f"the database cannot sort {self._key.name!r} by time; "
                "name a column that grows with each row, such as an id, as `cursor`"
            )
        text = json.dumps({name: plain(cell) for name, cell in record.items()})
        digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
        return PolledRow(cursor, int.from_bytes(digest)), text

    def _trim(self) -> None:
        """Rows with one cursor stay or go together."""
        if len(self._window) > 1.5 * WINDOW_ROWS:
            self._since = self._window[-WINDOW_ROWS].cursor
            del self._window[: [one.cursor for one in self._window].index(self._since)]

    def _position(self) -> dict[str, Any]:
        """Return enough to tell after a restart whether the window's rows are still the same."""
        last = self._window[-1].cursor if self._window else None
        return {
            "cursor": self._key.name,
            "since": _stored(self._since),
            "last": _stored(last),
            "checksum": _checksum([one for one in self._window if one.cursor != last]),
            "digests": [one.digest for one in self._window if one.cursor == last],
        }

    def _all(self) -> Select[Any]:
        return select(literal_column("*")).select_from(self._rows)

    def _in_window(self) -> Any:
        return self._key.is_not(None) if self._since is None else self._key >= self._since


def _checksum(rows: list[PolledRow]) -> int:
    return sum(one.digest for one in rows) % 2**64


def _stored(cursor: Any) -> tuple[str, str] | None:
    return None if cursor is None else (type(cursor).__name__, str(cursor))


def _restored(stored: tuple[str, str] | None) -> Any:
    return stored and _TYPES[stored[0]](stored[1])
