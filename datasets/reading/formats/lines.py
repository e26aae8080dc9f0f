"""Lines as they come, made into rows of one width that Arrow can parse."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.csv

from sensorbench.datasets.reading.formats.dialect import (
    LONGEST_QUOTE,
    RULE,
    Dialect,
    is_open,
    ragged,
    split,
)
from sensorbench.datasets.reading.formats.header import COMMENT, is_value
from sensorbench.datasets.reading.gaps import GAPS
from sensorbench.datasets.reading.notes import Note, RowError, Topic, remark

BLOCK_BYTES = 2**20
_GAPS = sorted({spell(gap) for gap in GAPS for spell in (str.lower, str.upper)} | {"NaN"})
_USUAL_START = re.compile(r' *[-+]?\d|"\d[\w :./+-]*"(?=[,;\t|])')
"""A number or a time, perhaps in quotes. No header, comment or total begins like this."""
_NUMBER, _CUT = (
    re.compile(r"[-+]?[\d.,]*\d(?<!\.\d\d\.\d{4})\W?"),
    re.compile(r"\W{0,2}\d[\d\WTZ]*"),
)
"""A line of another width is a remark unless it holds a reading, or ends within a time."""
_NO_DIGITS = str.maketrans("", "", "0123456789")

Line = tuple[int, str] | RowError | Note
"""A row with its number; or why a line is none; or a line that was never meant as one."""


class EvenLines:
    """Gives each line below the header as many cells as the header has."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        self._source, self._dialect = source, dialect
        self._width = len(dialect.header.names)
        self._number = dialect.header.start
        self._open: list[str] = []
        """The lines so far of a row with a quoted cell that has not ended."""
        # Log rotation writes the title again, with another date.
        above = (line.strip() for line in dialect.preamble)
        self._preamble = {_shape(line) if any(map(str.isalpha, line)) else line for line in above}
        named = [split(line, dialect.separator) for line in dialect.preamble]
        self._names = next((row for row in named if set(row) >= set(dialect.header.names)), None)
        self._moved: tuple[list[int], int] | None = None
        """After a header in another order: each column's new place, and the new width."""

    def take_usual(self, lines: list[str]) -> range | None:
        """Return the lines' numbers if they are all plain rows, which then need no `feed`."""
        if not lines or not all(map(self._is_usual, lines)):
            return None
        self._number += len(lines)
        return range(self._number - len(lines) + 1, self._number + 1)

    def feed(self, lines: Iterable[str]) -> Iterator[Line]:
        for line in lines:
            self._number += 1
            if self._is_usual(line):
                yield self._number, line if line[-1] == "\n" else line + "\n"
            elif not self._open and not is_open(line):
                yield from self._row(self._number, line)
            else:
                yield from self._in_quotes(line)

    def finish(self) -> Iterator[Line]:
        """Give up on a quote that is still open."""
        if self._open:
            rest = self._open[1:]
            self._open, self._number = [], self._number - len(rest)
            yield RowError(
                self._source, self._number, "a quote is never closed", "close or delete it"
            )
            yield from self.feed(rest)
            yield from self.finish()

    def state(self) -> list[Any]:
        """Return what later lines depend on, as JSON's values."""
        return [self._number, self._open, self._moved]

    def restore(self, state: list[Any]) -> None:
        self._number, self._open, self._moved = state

    def _is_usual(self, line: str) -> bool:
        separator = self._dialect.separator
        if self._open or self._moved or len(separator) > 1:
            return False
        start = _USUAL_START.match(line)
        is_even = line.count(separator) == self._width - 1
        return is_even and start is not None and line.find('"', start.end()) < 0

    def _in_quotes(self, line: str) -> Iterator[Line]:
        cells = split(line, self._dialect.separator)
        is_whole_row = (
            len(cells) == self._width > 1 and not is_open(line) and any(map(is_value, cells))
        )
        self._open.append(line)
        if not is_open(text := "".join(self._open)):
            first, self._open = self._number - len(self._open) + 1, []
            yield from self._row(first, text)
        elif is_whole_row or len(self._open) > LONGEST_QUOTE:
            yield from self.finish()

    def _row(self, number: int, line: str) -> Iterator[Line]:
        dialect, bare = self._dialect, line.strip().removeprefix("\ufeff")
        if not bare or COMMENT.match(bare) or RULE.fullmatch(bare):
            return
        cells = split(line.removeprefix("\ufeff"), dialect.separator)
        if self._names and self._width > 1 and set(cells) >= set(self._names):
            is_same = cells == self._names
            self._moved = None if is_same else ([*map(cells.index, self._names)], len(cells))
        elif bare not in self._preamble and _shape(bare) not in self._preamble:
            yield from self._even(number, cells)
            return
        text = f"row {number} skipped (the header or a title again)"
        yield Note(text, Topic.SKIPPED_ROW, "again", rows=0)

    def _even(self, number: int, cells: list[str]) -> Iterator[Line]:
        width, fewest = self._width, self._dialect.fewest_cells
        if self._moved:
            width = fewest = self._moved[1]
        if not any(cell.strip(",;") for cell in cells):
            return
        if any(cell.strip(",;") for cell in cells[width:]) or len(cells) < fewest:
            is_remark = not any(map(_NUMBER.fullmatch, cells)) and not _CUT.fullmatch(cells[-1])
            yield remark(number) if is_remark else ragged(self._source, number, len(cells), width)
            return
        if self._moved:
            cells = [cells[place] for place in self._moved[0]]
        cells = (cells + [""] * self._width)[: self._width]
        delimiter = self._dialect.delimiter
        if any(mark in "".join(cells) for mark in (delimiter, '"', "\n", "\r")):
            cells = ['"' + cell.replace('"', '""') + '"' if cell else "" for cell in cells]
        yield number, delimiter.join(cells) + "\n"


def whole_lines(data: bytes) -> bytes:
    """Cut after the last line, at a length that is whole characters of UTF-16 too."""
    end = max(data.rfind(b"\n"), data.rfind(b"\r"))
    return data if end < 0 else data[: end + end % 2]


def parse_rows(data: Any, dialect: Dialect, skip: int, longest: int) -> Any:
    """Return an Arrow table with a row for each line, or None if the lines are uneven."""
    threads = isinstance(data, str) or len(data) > BLOCK_BYTES
    for numeric in (dialect.numeric, frozenset[str]()):
        try:
            return arrow_table(data, dialect, numeric, skip, longest, threads)
        except pa.ArrowInvalid:
            if not numeric:
                break
    return None


def arrow_table(
    data: Any,
    dialect: Dialect,
    numeric: frozenset[str],
    skip: int,
    longest: int,
    threads: bool = True,
) -> Any:
    """Parse the `numeric` columns as floats, and all others as text."""
    names = dialect.header.names
    return pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=skip,
            block_size=2 * BLOCK_BYTES + longest,
            use_threads=threads,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter, ignore_empty_lines=False, newlines_in_values=True
        ),
        pyarrow.csv.ConvertOptions(
            column_types={name: pa.float64() if name in numeric else pa.string() for name in names},
            null_values=_GAPS,
            decimal_point=dialect.decimal or ".",
        ),
    )


def _shape(line: str) -> str:
    return line.translate(_NO_DIGITS)
