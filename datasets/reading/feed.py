"""From records, lines or a file to each machine's rows, with the state kept between batches."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.batches import Batch, Splitter
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags
from sensorbench.datasets.reading.files import open_table, with_waveforms
from sensorbench.datasets.reading.formats import PARQUET, format_of
from sensorbench.datasets.reading.formats.json_rows import record_cells
from sensorbench.datasets.reading.formats.parquet import parquet_batches
from sensorbench.datasets.reading.formats.pipe import Expected, LineReader, lines_of
from sensorbench.datasets.reading.inference import infer_schemas, locate
from sensorbench.datasets.reading.inference.roles import assign_roles
from sensorbench.datasets.reading.inference.time_per_signal import stack_signals
from sensorbench.datasets.reading.layout import EXTRAS, Layout
from sensorbench.datasets.reading.machines import Machines
from sensorbench.datasets.reading.names import find, find_each, listed, suggestion
from sensorbench.datasets.reading.notes import AmbiguousTimes, Note, RowError, Topic
from sensorbench.datasets.reading.parser import Mode, Parser
from sensorbench.datasets.reading.requests import locate_in_request
from sensorbench.datasets.reading.schema import Schema
from sensorbench.datasets.reading.spread_columns import with_joined_columns
from sensorbench.datasets.reading.table import Table


class Feed:
    """One source of rows: wide or long, and of one machine or of many in any order.

    A batch is parsed once, whatever the number of machines in it. A bad record or line is skipped,
    with a note. `DataError` means that no row of the batch can be read, and changes nothing.

    Parameters
    ----------
    how : Layout or Schema
        How the rows are read. Without a schema, one is inferred from the first batch.
    source : str
        A name for messages.
    machines : Machines, optional
        Those that the rows are for. The rows of any other are left out, and counted.
    mode : {"pipe", "file", "request"}
        A file or a request comes as one batch, in which a bad row is an error. A file is put in
        order, while a request keeps every row.

    Examples
    --------
    >>> fleet = Machines({"P1": ["flow"], "P2": ["flow"]}, "pump")
    >>> feed = Feed(Layout(unit="pump", use=("flow",)), "the plant", fleet)
    >>> names = ["P1", "P2", "P9", "P1"]
    >>> batch = feed.records([{"pump": name, "flow": n / 2} for n, name in enumerate(names)])
    >>> {piece.unit: piece.values.tolist() for piece in batch.pieces}, batch.unknown
    ({'P1': [[0.0], [1.5]], 'P2': [[0.5]]}, {'P9': 1})
    """

    def __init__(
        self,
        how: Layout | Schema,
        source: str,
        machines: Machines | None = None,
        mode: Mode = "pipe",
    ) -> None:
        self._how, self._source, self._mode = how, source, mode
        self._machines = machines or Machines({}, None)
        if isinstance(how, Layout) and how.waveforms and mode != "file":
            raise DataError(f"{source}: `waveforms` need the schema of a file; give that instead")
        self._expected = _expected(how, self._machines.column)
        self._reader = LineReader(source, self._expected)
        self._parsers: dict[bool, Parser] = {}
        """One for long rows and one for wide ones, each from when it has first read a row."""
        self._timeless: set[str] = set()
        """The columns among which no time has been found."""
        gap = None if mode == "request" else self._expected.layout.max_gap
        self._splitter = Splitter(self._machines.channels, self._machines.default or "", gap)
        self.wait: float | None = None
        """Set it before the first batch where a long table comes in any order: see `Pivot`."""

    @property
    def waiting_readings(self) -> int:
        parser = self._parsers.get(True)
        return parser.waiting_readings if parser else 0

    def overdue(self) -> Batch:
        """Return the rows of a long table that have waited long enough for more readings."""
        parser = self._parsers.get(True)
        return self._batch(parser.overdue() if parser else None, [], {})

    def records(self, records: Sequence[Any]) -> Batch:
        """Take parsed JSON records. They are numbered from 1 in each batch."""
        parser = self._parsers.get(False)
        if parser and parser.plain and (read := parser.plain.read(records, self._machines)):
            return self._batch(parser.parse_plain(*read), parser.take_notes(), {})
        numbers = np.arange(1, len(records) + 1)
        return self.cells(record_cells(self._source, records, numbers), sparse=True)

    def lines(self, lines: list[str]) -> Batch:
        """Take the next whole lines of CSV or of JSON."""
        return self.cells(self._reader.feed(lines), sparse=self._reader.is_json)

    def continuation(self, lines: list[str]) -> list[str] | None:
        """Return the rows among a new file's first lines, unless it is written otherwise."""
        return self._reader.continuation(lines)

    def follow(self, pipe: IO[bytes]) -> Iterator[Batch]:
        """Yield a batch for the lines that are there now, again and again until the pipe ends."""
        for lines in lines_of(pipe, self._source, self._expected):
            yield self.lines(lines)
        yield self.finish()

    def follow_file(self, path: Path) -> Iterator[Batch]:
        """Yield a Parquet file's rows bit by bit, or any other's as a pipe's."""
        with pa.input_stream(path) as file:
            text = map(self._reader.feed, lines_of(file, self._source, self._expected))
            for cells in parquet_batches(path) if format_of(path) == PARQUET else text:
                if stack_signals(cells, self._expected.layout) is not cells:
                    raise DataError(f"{path}: its signals have times of their own; read it whole")
                yield self.cells(cells, sparse=self._reader.is_json)
        yield self.finish()

    def file(self, path: Path) -> Batch:
        """Take a whole file."""
        return self.cells(open_table(path, self._how))

    def cells(self, cells: Cells, sparse: bool = False) -> Batch:
        """Take cells. Where they are `sparse`, as records are, an absent column is one of gaps."""
        return self._batch(*self._parse(cells, sparse))

    def finish(self) -> Batch:
        """Return the rows that were waiting for more lines or readings."""
        table, notes, unknown = self._parse(self._reader.finish(), self._reader.is_json)
        rest = [one for parser in self._parsers.values() if (one := parser.finish())]
        tables = [table, *rest] if table else rest
        return self._batch(Table.joined(tables) if tables else None, notes, unknown)

    def forget(self, machine: str | None) -> None:
        """Take a machine's next readings, or all, as its first, after a clock was set back."""
        for parser in self._parsers.values():
            parser.forget(machine)

    def save(self) -> bytes:
        """Return what later batches depend on, such as the values that a long table holds."""
        arrays = {
            f"{is_long}.{name}": array
            for is_long, parser in self._parsers.items()
            for name, array in parser.state().items()
        }
        about = {
            "schemas": {is_long: one.stored_schema for is_long, one in self._parsers.items()},
            "latest": self._splitter.latest,
            "lines": self._reader.state(),
        }
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, about=json.dumps(about), **arrays)
        return buffer.getvalue()

    def restore(self, saved: bytes) -> None:
        """Go on from `save`, also that of another model. What is for other channels is dropped."""
        arrays = np.load(io.BytesIO(saved), allow_pickle=False)
        about = json.loads(arrays["about"].item())
        self._reader.restore(about["lines"])
        self._splitter.latest = about["latest"]
        for text, stored in about["schemas"].items():
            is_long, schema = json.loads(text), Schema.from_json(stored)
            if isinstance(self._how, Schema):
                channels = {channel.name: channel for channel in self._how.channels}
                kinds = {channel.name: channel.words for channel in schema.channels}
                is_alike = kinds == {name: channel.words for name, channel in channels.items()}
                if not is_alike or schema.steps != self._how.steps:
                    continue
                own = tuple(channels[name] for name in kinds)
                schema = replace(schema, layout=self._how.layout, channels=own)
            if bool(schema.roles.machine) != bool(self._machines.column):
                continue
            self._parsers[is_long] = parser = self._new_parser(schema)
            names = (name for name in arrays if name.startswith(f"{is_long}."))
            parser.restore({name.partition(".")[2]: arrays[name] for name in names})

    def _parse(self, cells: Cells, sparse: bool) -> tuple[Table | None, list[Note], dict[str, int]]:
        """Return the complete rows as they arrived, the notes, and the unknown machines."""
        if self._mode != "file":
            cells = with_joined_columns(cells, self._expected.layout)
        is_long = self._is_long(cells)
        if sparse and not is_long:
            cells = self._with_readings(cells)
        if not len(cells):
            return None, list(cells.notes), {}
        self._require_machines(cells)
        cells, unknown = self._machines.known_rows(cells)
        notes = [self._stranger(name, rows) for name, rows in unknown.items()]
        if not len(cells):
            return None, [*cells.notes, *notes], unknown
        parser = self._parser(cells, is_long, sparse)
        table = parser.parse(_as_expected(cells, parser) if sparse else cells)
        if parser.has_read:
            self._parsers[is_long] = parser
        return table, parser.take_notes() + notes, unknown

    def _batch(self, table: Table | None, notes: list[Note], unknown: dict[str, int]) -> Batch:
        if table is None:
            return Batch(None, (), notes, unknown)
        return Batch(*self._splitter.split(table), (*table.notes, *notes), unknown)

    def _is_long(self, cells: Cells) -> bool:
        """Rows are long that have a long table's columns. So may those that have no channel."""
        expected, names = self._expected, dict.fromkeys(cells.names)
        if expected.long:
            return any(find(name, names) for name in expected.long)
        if not expected.channels or any(find(name, names) for name in expected.channels):
            return False
        return bool(find("value", names))

    def _with_readings(self, cells: Cells) -> Cells:
        """Leave out the records that have none of the channels, such as a status message."""
        names = dict.fromkeys(cells.names)
        is_bare = np.ones(len(cells), bool)
        for channel in self._expected.channels:
            if column := find(channel, names):
                if not cells.table[column].null_count:
                    return cells
                is_bare &= flags(cells.table[column].is_null())
        if not self._expected.channels or not is_bare.any():
            return cells
        notes = [
            RowError(self._source, line, "it has none of the model's channels", "").skipped()
            for line in cells.lines[is_bare]
        ]
        kept = cells.take(np.flatnonzero(~is_bare)) if cells.names else cells.head(0)
        return replace(kept, notes=(*cells.notes, *notes))

    def _require_machines(self, cells: Cells) -> None:
        column = self._machines.column
        if column and not (self._parsers or self._machines.default or find(column, cells.names)):
            raise DataError(
                f"{self._source}: has no column {column!r} to name the machine; add it, or give "
                f"`--unit` one of {listed(self._machines.channels)}"
            )

    def _stranger(self, name: str, rows: int) -> Note:
        known = self._machines.channels
        hint = f"; {suggestion(name, known)}" if self._mode != "pipe" else ""
        text = f"left out the rows of {name[:60]!r}, a machine that the model does not have{hint}"
        return Note(text, Topic.UNKNOWN_MACHINE, name[:60], rows)

    def _parser(self, cells: Cells, is_long: bool, sparse: bool) -> Parser:
        """Return the parser so far; or a new one at first, and when records begin to have times."""
        parser = self._parsers.get(is_long)
        if parser and (parser.schema.time or not sparse or self._timeless >= set(cells.names)):
            return parser
        if sparse:
            wanted = self._expected.long if is_long else self._expected.channels
            cells = cells.with_gaps([name for name in wanted if not find(name, cells.names)])
        schema = self._schema(cells)
        self._timeless = set() if schema.time else set(cells.names)
        return parser if parser and not schema.time else self._new_parser(schema)

    def _new_parser(self, schema: Schema) -> Parser:
        return Parser(schema, self._source, self._mode, self._machines.channels, self.wait)

    def _schema(self, cells: Cells) -> Schema:
        how, is_file = self._how, self._mode == "file"
        if isinstance(how, Schema) and self._mode == "request":
            return locate_in_request(how, cells, self._machines.column)
        if isinstance(how, Schema):
            return locate(how, cells, needs_times=is_file)
        try:
            schemas = infer_schemas([cells], [], how, whole=is_file)
            return (with_waveforms(cells, schemas) if how.waveforms else schemas)[0]
        except AmbiguousTimes:
            needs_times = is_file or how.max_gap or how.step or set(EXTRAS) & {*how.use, *how.extra}
            if needs_times or assign_roles(cells, how).sensor:
                raise
        # A first row seldom settles the order of day and month, and its times can stay unread.
        settled = replace(how, day_first=True, time_unit="s")
        return replace(infer_schemas([cells], [], settled, whole=False)[0], time=None)


def _expected(how: Layout | Schema, machine: str | None) -> Expected:
    machines = (machine,) if machine else ()
    if isinstance(how, Layout):
        return Expected(how, how.use, (), (*how.words, *machines))
    roles, words = how.roles, [channel.name for channel in how.channels if channel.words]
    long = (*roles.sensor, *roles.readings) if roles.sensor else ()
    channels = tuple(channel.name for channel in how.channels)
    text = (*words, *roles.group, *long, *machines)
    return Expected(how.layout, channels, long, text, how.decimal, how.encoding)


def _as_expected(cells: Cells, parser: Parser) -> Cells:
    """Give records the columns that the parser reads, spelt as the first records had them."""
    if set(cells.names) >= set(parser.columns):
        return cells
    found = find_each(parser.columns, cells.names)
    spelt = {column: name for name, column in found.items() if column}
    table = cells.table.rename_columns([spelt.get(name, name) for name in cells.names])
    absent = [name for name, column in found.items() if column is None]
    return replace(cells, table=table, block=None).with_gaps(absent)
