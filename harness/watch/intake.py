"""From the inbox's messages to each machine's rows."""

import io
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sensorbench.datasets import DataError
from sensorbench.datasets.reading.batches import Batch
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.formats.encoding import encoding_of
from sensorbench.datasets.reading.formats.json_rows import flat_lists
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.reading.notes import Topic
from sensorbench.harness.packaging.unit_choice import open_feed
from sensorbench.harness.watch import notices
from sensorbench.harness.watch.blocks import Block, unanswered
from sensorbench.harness.watch.devices import Devices
from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Message, parse_json
from sensorbench.harness.watch.machine import Context
from sensorbench.harness.watch.options import WAIT_SECONDS, Options
from sensorbench.harness.watch.troubles import described

RECORDS, LINES = "The records", "The followed file"
STRAGGLING_SECONDS = 0.5
"""A step's row is made this long after it, as its last messages may still be on their way."""
ANYONE = ""
"""Stands for the machine of the bad rows that name none."""
YEAR = 366 * 86_400.0
PORTION_BYTES = 16 * 2**20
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
    readable: set[str] = field(default_factory=set)
    """The machines of which a row was of use."""
    bad_since: Counter[str] = field(default_factory=Counter)
    """By machine: how many bad rows came after the last that was of use."""
    problem: str = ""
    """What was wrong with the latest bad row."""
    remarks: dict[object, str] = field(default_factory=dict)
    """One example of each kind of thing that was wrong."""

    def skip(self, rows: int, reason: str, is_anyones: bool = True) -> None:
        self.counts["bad"] += rows
        self.remarks["unreadable"] = self.problem = reason
        self.bad_since[ANYONE] += rows * is_anyones

    def note_good_row(self, machine: str) -> None:
        for name in (machine, ANYONE):
            self.readable.add(name)
            self.bad_since.pop(name, None)


class Intake:
    """Reads by one version's schema. Messages are read many at once, as that is far quicker."""

    def __init__(self, context: Context, options: Options) -> None:
        self._name, self._version, self._ledger = context.name, context.version, context.ledger
        self._unit = options.unit
        self._wait = WAIT_SECONDS if options.wait_seconds is None else options.wait_seconds
        self._machines = self._version.manifest.machines(self._unit)
        self._feeds = {name: self._open(name, self._ledger.fact(name)) for name in (RECORDS, LINES)}
        self._devices = options.topics and Devices(context, options.topics, self._unit)

    def check_topics(self) -> None:
        if self._devices:
            self._devices.check()

    @property
    def waiting_readings(self) -> int:
        return sum(feed.waiting_readings for feed in self._feeds.values())

    def read(self, messages: Sequence[Message], ends_waits: bool) -> Arrivals:
        """Return the rows, and write to the ledger what the next ones depend on."""
        arrivals, used = Arrivals(), set()
        for kind, alike in groupby(messages, lambda message: message.kind):
            if kind == "records":
                for some in _portions(alike):
                    if not self._read_long_lists(some, arrivals):
                        records = [self._records(one, arrivals) for one in some]
                        self._read_records(records, arrivals)
                used.add(RECORDS)
            elif kind == "readings":
                self._read_devices(list(alike), -np.inf, arrivals)
            elif kind == "loss":
                for message in alike:
                    arrivals.remarks["loss"] = why = message.content.decode()
                    self._ledger.tell(notices.rows_lost(self._name, why))
            elif kind == "too large":
                limit = f"{MESSAGE_BYTES // 2**20} MB"
                arrivals.skip(len(list(alike)), f"A message or line of over {limit} was left out.")
            else:
                for message in alike:
                    self._read_lines(message, arrivals)
                used.add(LINES)
        if ends_waits:
            self._read_devices([], time.time() - STRAGGLING_SECONDS, arrivals)
        for source, feed in self._feeds.items():
            if ends_waits and (overdue := feed.overdue()).pieces:
                self.add(overdue, arrivals, [])
                used.add(source)
        for source in used:
            self._ledger.set_fact(source, self._feeds[source].save())
        return arrivals

    def forget(self, machine: str) -> None:
        is_all = not self._version.is_fleet and machine == self._name
        for source, feed in self._feeds.items():
            feed.forget(None if is_all else machine)
            self._ledger.set_fact(source, feed.save())

    def _open(self, source: str, saved: bytes | None = None) -> Feed:
        feed = open_feed(self._version.manifest, source, self._unit)
        feed.wait = self._wait
        if saved:
            feed.restore(saved)
        return feed

    def _records(self, message: Message, arrivals: Arrivals) -> list[Any]:
        try:
            content = parse_json(message.content)
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, list | dict):
            arrivals.skip(
                1, "A message is no JSON record. Name a bare value's channel in --topics."
            )
            return []
        records = content if isinstance(content, list) else [content]
        if message.machine and not self._unit and (column := self._version.manifest.unit_column):
            for record in records:
                if isinstance(record, dict) and not find(column, record):
                    record[column] = message.machine
        return records

    def _read_long_lists(self, messages: list[Message], arrivals: Arrivals) -> bool:
        """Read the many small records of a long table the quick way, and tell whether it worked."""
        schema, contents = self._version.schema, [each.content for each in messages]
        if not (schema and schema.roles.sensor) or any(each.machine for each in messages):
            return False
        batch = None
        with suppress(Exception):  # The usual way finds the guilty record.
            if cells := flat_lists(RECORDS, contents):
                batch = self._feeds[RECORDS].cells(cells, sparse=True)
        if batch:
            self.add(batch, arrivals, chain.from_iterable(map(parse_json, contents)))
        return bool(batch)

    def _read_records(self, messages: list[list[Any]], arrivals: Arrivals) -> None:
        """Where they cannot be read together, halve them until the guilty ones stand alone."""
        records = [record for message in messages for record in message]
        if not records:
            return
        if error := self._try(lambda: self._feeds[RECORDS].records(records), arrivals, records):
            parts = messages
            if len(parts) == 1 and not isinstance(error, DataError):  # that one is about them all
                parts = [[record] for record in records]
            if len(parts) == 1:
                arrivals.skip(len(records), described(error))
            else:
                self._read_records(parts[: len(parts) // 2], arrivals)
                self._read_records(parts[len(parts) // 2 :], arrivals)

    def _read_devices(self, messages: list[Message], until: float, arrivals: Arrivals) -> None:
        if not (devices := self._devices):
            return
        records, strangers = devices.records(messages, until)
        for name, count in strangers.items():
            arrivals.counts["unknown"] += count
            arrivals.remarks[Topic.UNKNOWN_MACHINE] = (
                f"left out the readings of {name[:60]!r}, a machine that the model does not have; "
                "name its machine under `machines` in --topics"
            )
        if records and (
            error := self._try(lambda: devices.feed.records(records), arrivals, records)
        ):
            arrivals.skip(len(records), described(error))

    def _read_lines(self, message: Message, arrivals: Arrivals) -> None:
        lines: list[str] = []

        def read() -> Batch:
            encoding = self._version.layout.encoding or encoding_of(LINES, message.content)
            text = message.content.decode(encoding, "replace").removeprefix("\ufeff")
            lines.extend(io.StringIO(text, newline=None))
            if message.kind == "first lines":
                if (rows := self._feeds[LINES].continuation(lines)) is not None:
                    return self._feeds[LINES].lines(rows) if rows else Batch()
                self._try(self._feeds[LINES].finish, arrivals, [])
                self._feeds[LINES] = self._open(LINES)
            return self._feeds[LINES].lines(lines)

        if error := self._try(read, arrivals, lines):
            arrivals.skip(len(message.content.splitlines()), described(error))

    def _try(
        self, read: Callable[[], Batch], arrivals: Arrivals, sent: Iterable[Any]
    ) -> Exception | None:
        """Add a batch to the arrivals, or return why it cannot be read."""
        try:
            batch = read()
        except Exception as error:  # A message that raised here would come again for ever.
            return error
        self.add(batch, arrivals, sent)
        return None

    def add(self, batch: Batch, arrivals: Arrivals, sent: Iterable[Any]) -> None:
        """`sent` has the records or lines that the batch was made of."""
        arrivals.counts.update(bad=batch.bad, repeated=batch.repeated)
        arrivals.counts["unknown"] += sum(batch.unknown.values())
        last_good_line: dict[str, int] = {}
        for note in batch.notes:
            if note.topic is not Topic.REPEATED_ROWS:
                arrivals.remarks[note.topic] = str(note)
        stamps = batch.table.time_text if batch.table else None
        schema = self._version.schema
        horizon = time.time() + YEAR if schema and schema.time and schema.time.dated else np.inf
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
            is_ahead = block.seconds > horizon
            is_bad = is_ahead | pd.isna(block.values).all(axis=1)
            if not is_bad.all():
                arrivals.note_good_row(machine)
                last_good_line[machine] = int(piece.lines.max())
            if is_bad[-1]:
                arrivals.bad_since[machine] += int(np.append(~is_bad[::-1], True).argmax())
                arrivals.problem = "a row has no reading at all"
            if is_ahead.any():
                arrivals.skip(
                    int(is_ahead.sum()), "A row is dated more than a year ahead.", is_anyones=False
                )
                block = block.take(np.flatnonzero(~is_ahead).tolist())
            if len(block):
                arrivals.blocks[Sender(machine, piece.unit, piece.group)].append(block)
        if batch.bad:
            self._blame(batch, sent, last_good_line, arrivals)

    def _blame(
        self, batch: Batch, sent: Iterable[Any], last_good_line: dict[str, int], arrivals: Arrivals
    ) -> None:
        """Count for each machine the bad rows that came after its last good one."""
        skipped = [note for note in batch.notes if note.topic is Topic.SKIPPED_ROW]
        arrivals.problem = str(skipped[-1])
        lines = np.array([int(note.subject or 0) for note in skipped])
        unmade = Counter(map(self._machine_of, sent))
        for piece in batch.pieces:
            unmade[piece.unit if self._version.is_fleet else ANYONE] -= piece.stop - piece.start
        last_good_line[ANYONE] = max(last_good_line.values(), default=-1)
        for machine, rows in (+unmade).items():
            later = int((lines > last_good_line.get(machine, -1)).sum())
            arrivals.bad_since[machine] += min(rows, later)

    def _machine_of(self, sent: Any) -> str:
        """Return the fleet's machine that a record or a line names, however bad it is."""
        column = self._machines.column
        if column and isinstance(sent, dict):
            words = [str(sent.get(find(column, sent) or "", ""))]
        else:
            words = re.split(r'[,;\t|"\n]', sent) if column and isinstance(sent, str) else []
        return next(filter(None, map(self._machines.find, words)), ANYONE)


def _portions(messages: Iterable[Message]) -> Iterator[list[Message]]:
    portion, size = [], 0
    for message in messages:
        portion.append(message)
        size += len(message.content)
        if size >= PORTION_BYTES:
            yield portion
            portion, size = [], 0
    yield portion
