"""The cells of a pipe, batch by batch: CSV or JSON lines."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.dialect import Dialect, sniff
from sensorbench.datasets.reading.formats.encoding import encoding_of
from sensorbench.datasets.reading.formats.header import SAMPLE_ROWS, is_value
from sensorbench.datasets.reading.formats.json_rows import not_json, record_cells
from sensorbench.datasets.reading.formats.lines import (
    BLOCK_BYTES,
    EvenLines,
    Line,
    parse_rows,
    whole_lines,
)
from sensorbench.datasets.reading.formats.stray_rows import data_rows
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.reading.notes import Note, RowError

_LONGEST_PREAMBLE = 50
"""Lines. If no channel's name has come by then, the pipe lacks them."""


@dataclass(frozen=True)
class Expected:
    """What is known of a pipe before its first line."""

    layout: Layout
    channels: tuple[str, ...]
    long: tuple[str, ...]
    """The columns of a long table, which may come in place of the channels."""
    text: tuple[str, ...]
    """The columns that hold words."""
    decimal: str | None = None
    encoding: str | None = None


class LineReader:
    """Turns whole lines into cells, as they come. Those that are no rows become notes."""

    def __init__(self, source: str, expected: Expected) -> None:
        self._source, self._expected = source, expected
        self._head: list[str] = []
        """The first lines, until they show how the rest is written."""
        self._opening: list[str] = []
        self._even: EvenLines | None = None
        self._json_lines = 0
        self.is_json = False

    def feed(self, lines: list[str]) -> Cells:
        """Return the rows that are complete with these lines."""
        if not self.is_json and self._even is None:
            self._head = lines = self._head + lines
            self.is_json = _is_json(lines)
            if not self.is_json:
                if len(lines) < SAMPLE_ROWS and not _has_begun(self._source, lines, self._expected):
                    return Cells.of(self._source, {})
                lines = self._begin()
            self._head = []
        if self._even is None:
            return self._records(lines)
        if numbers := self._even.take_usual(lines):
            return _parsed(self._source, lines, numbers, self._dialect)
        return _cells(self._source, self._even.feed(lines), self._dialect, self._words)

    def finish(self) -> Cells:
        """Return the rows that were still waiting when the lines ended."""
        lines = self._begin() if self._head else []
        if self._even is None:
            return Cells.of(self._source, {})
        rest = chain(self._even.feed(lines), self._even.finish())
        return _cells(self._source, rest, self._dialect, self._words)

    def continuation(self, lines: list[str]) -> list[str] | None:
        """Return the rows among the first lines of a log's next file, if they go on from the last.

        They do if that has the same header, or none, as after a rotation that the writer missed.
        """
        if self._even is None or _is_json(lines):
            return lines if self.is_json and _is_json(lines) else None
        header, delimiter = self._dialect.header, self._dialect.delimiter
        above = self._opening[: header.start]
        if lines[: len(above)] == above:
            return lines[len(above) :]
        names = [name for name in header.names if not is_value(name)]
        cells = [
            [cell.strip('" \n') for cell in re.split("[,;|\t]", one)]
            for one in lines[:_LONGEST_PREAMBLE]
        ]
        has_header = any(
            2 * sum(bool(find(one, row)) for one in names) >= len(names) for row in cells
        )
        may_be_title = header.line > 1 and not any(delimiter in line for line in lines)
        return None if has_header or may_be_title else lines

    def state(self) -> dict[str, Any]:
        """Return, as JSON's values, what it takes to go on in the middle of the lines."""
        read = self._even.state() if self._even else self._json_lines
        return {"head": self._head, "opening": self._opening, "read": read}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from what `state` returned."""
        if state["opening"]:
            self._head = state["opening"]
            self._begin()
        if self._even:
            self._even.restore(state["read"])
        else:
            self._json_lines, self.is_json = state["read"], state["read"] > 0
        self._head = state["head"]

    def _begin(self) -> list[str]:
        """Settle how the lines are written, and return those below the header."""
        head, self._head, expected = self._head, [], self._expected
        self._opening = head[:SAMPLE_ROWS]
        dialect = sniff(self._source, self._opening, expected.layout)
        self._words = {name for name in dialect.header.names if find(name, expected.text)}
        numeric = dialect.numeric
        if expected.channels:
            numeric = frozenset(name for name in numeric if find(name, expected.channels))
        decimal = dialect.decimal or expected.decimal
        self._dialect = replace(dialect, numeric=numeric - self._words, decimal=decimal)
        self._even = EvenLines(self._source, self._dialect)
        return head[dialect.header.start :]

    def _records(self, lines: list[str]) -> Cells:
        documents: dict[int, Any] = {}
        notes: list[Note] = []
        for number, line in enumerate(lines, self._json_lines + 1):
            try:
                if line.strip():
                    documents[number] = json.loads(line)
            except (ValueError, RecursionError) as error:
                notes.append(not_json(self._source, number, error).skipped())
        self._json_lines += len(lines)
        cells = record_cells(self._source, list(documents.values()), list(documents))
        return replace(cells, notes=(*notes, *cells.notes))


def lines_of(file: IO[bytes], source: str, expected: Expected) -> Iterator[list[str]]:
    """Yield the whole lines that are there now, without waiting for more."""
    # `read` would wait until it has all that was asked for.
    read = getattr(file, "read1", file.read)
    data = b""
    while b"\n" not in data and b"\r" not in data and (more := read(BLOCK_BYTES)):
        data += more
        check_limit(source, len(data), "bytes in one line")
    sample = whole_lines(data)
    shown = expected.encoding if sample.isascii() else None
    letters = codecs.getincrementaldecoder(
        expected.layout.encoding or shown or encoding_of(source, sample)
    )
    decoder = io.IncrementalNewlineDecoder(letters("replace"), translate=True)
    text = decoder.decode(data).removeprefix("\ufeff")
    while True:
        *lines, rest = text.split("\n")
        check_limit(source, len(rest), "bytes in one line")
        if lines:
            yield [line + "\n" for line in lines]
        if not (data := read(BLOCK_BYTES)):
            break
        text = rest + decoder.decode(data)
    if rest:
        yield [rest + "\n"]


def _is_json(head: list[str]) -> bool:
    return "".join(head[:3]).lstrip().startswith("{")


def _has_begun(source: str, head: list[str], expected: Expected) -> bool:
    """Tell whether the header and a row of data are there, and not just a title."""
    try:
        dialect = sniff(source, head, expected.layout)
    except DataError:
        return False
    header = dialect.header
    if not dialect.has_data or "".join(head).count('"') % 2:
        return len(head) > _LONGEST_PREAMBLE
    if not expected.channels:
        return bool(dialect.numeric) and (header.line > 0 or dialect.numeric == set(header.names))
    found = [name for name in (*expected.channels, *expected.long) if find(name, header.names)]
    is_all_words = set(found) <= set(expected.text) and not expected.long
    if found:
        return header.has_values or is_all_words or len(head) > _LONGEST_PREAMBLE
    return len(head) - header.start > (10 if header.line else _LONGEST_PREAMBLE)


def _cells(source: str, lines: Iterable[Line], dialect: Dialect, words: set[str]) -> Cells:
    rows, notes = [], []
    for line in lines:
        if isinstance(line, tuple):
            rows.append(line)
        else:
            notes.append(line.skipped() if isinstance(line, RowError) else line)
    if not rows:
        return Cells.of(source, {}, notes=tuple(notes))
    numbers, texts = zip(*rows, strict=True)
    return data_rows(replace(_parsed(source, texts, numbers, dialect), notes=tuple(notes)), words)


def _parsed(source: str, rows: Sequence[str], numbers: Sequence[int], dialect: Dialect) -> Cells:
    data = "".join(rows).encode()
    table = parse_rows(pa.py_buffer(data), dialect, 0, len(data))
    return Cells(source, table, np.array(numbers), dialect.decimal, units=dialect.header.units)
