"""From the inbox's messages to each machine's rows."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from sensorbench.datasets import DataError
from sensorbench.datasets.reading.batches import Batch
from sensorbench.datasets.reading.formats.text import encoding_of
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.reading.notes import Topic
from sensorbench.harness.packaging.routing import open_feed
from sensorbench.harness.watch.blocks import Block, unanswered
from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Message
from sensorbench.harness.watch.machine import Context
from sensorbench.harness.watch.troubles import described

RECORDS, LINES = "The records", "The followed file"
PORTION_BYTES = 4 * 2**20
"""So much JSON is parsed at once. As Python's objects it takes six times the room."""


class Sender(NamedTuple):
    machine: str
    unit: str
    """The one whose model it takes."""
    run: str | None
    """What tells its recordings apart, where the model was trained with a `group` column."""


@dataclass
class Arrivals:
    """What some messages held."""

    blocks: dict[Sender, list[Block]] = field(default_factory=lambda: defaultdict(list))
    counts: Counter[str] = field(default_factory=Counter)
    late: Counter[str] = field(default_factory=Counter)
    """By machine: the readings of a long table that came too late for their row."""
    remarks: dict[object, str] = field(default_factory=dict)
    """One example of each kind of thing that was wrong."""

    def skip(self, rows: int, reason: str) -> None:
        self.counts["bad"] += rows
        self.remarks["unreadable"] = reason


class Intake:
    """Reads by one version's schema. Messages are read many at once, as that is far quicker."""

    def __init__(self, context: Context, unit: str | None) -> None:
        """`unit` is the machine of the rows that name none."""
        self._name, self._version, self._ledger = context.name, context.version, context.ledger
        self._unit = unit
        self._feeds = {
            source: open_feed(self._version.manifest, source, unit, self._ledger.fact(source))
            for source in (RECORDS, LINES)
        }

    def read(self, messages: Sequence[Message]) -> Arrivals:
        """Return the rows, and write to the ledger what the next ones depend on."""
        arrivals, used = Arrivals(), set()
        for kind, alike in groupby(messages, lambda message: message.kind):
            if kind == "records":
                for some in _portions(alike):
                    self._read_records([self._records(one, arrivals) for one in some], arrivals)
                used.add(RECORDS)
            elif kind == "too large":
                limit = f"{MESSAGE_BYTES // 2**20} MB"
                arrivals.skip(len(list(alike)), f"A message or line of over {limit} was left out.")
            else:
                for message in alike:
                    self._read_lines(message, arrivals)
                used.add(LINES)
        for source in used:
            self._ledger.set_fact(source, self._feeds[source].save())
        return arrivals

    def forget(self, machine: str) -> None:
        is_all = not self._version.is_fleet and machine == self._name
        for source, feed in self._feeds.items():
            feed.forget(None if is_all else machine)
            self._ledger.set_fact(source, feed.save())

    def _records(self, message: Message, arrivals: Arrivals) -> list[Any]:
        try:
            content = json.loads(message.content)
        except (ValueError, RecursionError):
            arrivals.skip(1, "A message is not JSON. Send a record, or a list of records.")
            return []
        records = content if isinstance(content, list) else [content]
        if message.machine and not self._unit and (column := self._version.manifest.unit_column):
            for record in records:
                if isinstance(record, dict) and not find(column, record):
                    record[column] = message.machine
        return records

    def _read_records(self, messages: list[list[Any]], arrivals: Arrivals) -> None:
        """Where they cannot be read together, halve them until the guilty ones stand alone."""
        records = [record for message in messages for record in message]
        if not records:
            return
        if error := self._try(lambda: self._feeds[RECORDS].records(records), arrivals):
            parts = messages
            if len(parts) == 1 and not isinstance(error, DataError):  # that one is about them all
                parts = [[record] for record in records]
            if len(parts) == 1:
                arrivals.skip(len(records), described(error))
            else:
                self._read_records(parts[: len(parts) // 2], arrivals)
                self._read_records(parts[len(parts) // 2 :], arrivals)

    def _read_lines(self, message: Message, arrivals: Arrivals) -> None:
        if message.kind == "first lines":
            self._try(self._feeds[LINES].finish, arrivals)
            self._feeds[LINES] = open_feed(self._version.manifest, LINES, self._unit)

        def read() -> Batch:
            encoding = self._version.layout.encoding or encoding_of(LINES, message.content)
            text = message.content.decode(encoding, "replace").removeprefix("\ufeff")
            return self._feeds[LINES].lines(io.StringIO(text, newline=None).readlines())

        if error := self._try(read, arrivals):
            arrivals.skip(len(message.content.splitlines()), described(error))

    def _try(self, read: Callable[[], Batch], arrivals: Arrivals) -> Exception | None:
        """Add a batch to the arrivals, or return why it cannot be read."""
        try:
            batch = read()
        except Exception as error:  # A message that raised here would come again for ever.
            return error
        arrivals.counts.update(bad=batch.bad, late=batch.late, repeated=batch.repeated)
        arrivals.counts["unknown"] += sum(batch.unknown.values())
        for note in batch.notes:
            if note.topic is Topic.ORDER:
                arrivals.late[note.subject or self._name] += note.rows
            if note.topic is not Topic.REPEATED_ROWS:
                arrivals.remarks[note.topic] = str(note)
        stamps = batch.table.time_text if batch.table else None
        for piece in batch.pieces:
            # A single model's unit is named anew by each training, so the watch's name stands in.
            machine = piece.unit if self._version.is_fleet else piece.group or self._name
            rows = piece.stop - piece.start
            block = Block(
                0,
                tuple(self._version.units[piece.unit].channels),
                piece.values,
                np.full(rows, np.nan) if piece.seconds is None else piece.seconds,
                [None] * rows if stamps is None else list(stamps[piece.start : piece.stop]),
                unanswered(rows),
            )
            arrivals.blocks[Sender(machine, piece.unit, piece.group)].append(block)
        return None


def _portions(messages: Iterable[Message]) -> Iterator[list[Message]]:
    portion, size = [], 0
    for message in messages:
        portion.append(message)
        size += len(message.content)
        if size >= PORTION_BYTES:
            yield portion
            portion, size = [], 0
    yield portion
