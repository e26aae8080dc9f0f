"""A file's cells before they have a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.columns import is_text, trimmed, without
from sensorbench.datasets.reading.gaps import GAPS
from sensorbench.datasets.reading.notes import Note, RowError
from sensorbench.datasets.reading.numbers import Spellings, plain_numbers


@dataclass(frozen=True, eq=False)
class Cells:
    """Named Arrow columns, each of numbers, of dates or of text yet to be understood."""

    source: str
    table: Any
    lines: NDArray[np.int64]
    """Where each row stands in the file, counting from 1."""
    decimal: str | None = None
    """The decimal mark, where the file shows it or the user gave it."""
    notes: tuple[Note, ...] = ()
    header_line: int = 0
    encoding: str | None = None
    """Of a text file that is not plain ASCII."""
    transposed: bool = False
    context: tuple[str, ...] = ()
    """Columns from around the rows, such as a folder's name. They are no readings."""
    block: tuple[list[str], NDArray[np.float64]] | None = None
    """For a large file: its columns of numbers as one (column, row) array, in the same memory."""
    units: dict[str, str] = field(default_factory=dict)
    """By column: what a row of units under the header says."""
    is_whole: bool = False
    """Whether these are all rows of a file, and no batch that others will follow."""

    @classmethod
    def of(cls, source: object, columns: dict[str, Any], **details: Any) -> "Cells":
        """Return columns from a format that has no lines, and no doubt about its decimal mark."""
        table = pa.table(columns)
        details.setdefault("decimal", ".")
        return cls(str(source), table, np.arange(len(table)) + 1, **details)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> list[str]:
        return list(self.table.column_names)

    def take(self, rows: NDArray[Any]) -> "Cells":
        return replace(self, table=self.table.take(rows), lines=self.lines[rows], block=None)

    def head(self, rows: int) -> "Cells":
        block = self.block and (self.block[0], self.block[1][:, :rows])
        return replace(self, table=self.table[:rows], lines=self.lines[:rows], block=block)

    def with_gaps(self, names: Sequence[str]) -> "Cells":
        """Return the cells with further columns, all of gaps."""
        table = self.table
        for name in names:
            table = table.append_column(name, pa.nulls(len(self), pa.string()))
        return replace(self, table=table) if names else self

    def error(
        self, name: str, row: int, problem: str, remedy: str, kind: type[RowError] = RowError
    ) -> RowError:
        """Return an error that points at one cell and quotes it."""
        return kind(
            self.source, self.lines[row], f"{self.quoted(name, row)} {problem}", remedy, name
        )

    def quoted(self, name: str, row: int) -> str:
        cell = trimmed(self.table[name].slice(row, 1))[0].as_py()
        return repr(cell[:60]) if cell else "an empty cell"

    def text(self, name: str) -> Any:
        """Return a column as trimmed text, with nulls for its empty cells."""
        return trimmed(self.table[name])

    def coded(self, name: str) -> tuple[NDArray[np.int32], Any]:
        """Return a code for each cell, and each code's `text`. It is worked out only once."""
        if name not in self._coded:
            raw = self.table[name].dictionary_encode(null_encoding="encode").combine_chunks()
            text = trimmed(raw.dictionary).dictionary_encode(null_encoding="encode")
            codes = (
                raw.indices if len(text.dictionary) == len(text) else text.indices.take(raw.indices)
            )
            self._coded[name] = codes.to_numpy(), text.dictionary
        return self._coded[name]

    @cached_property
    def _coded(self) -> dict[str, tuple[NDArray[np.int32], Any]]:
        return {}

    def words(self, name: str) -> Any:
        """Return a column as text, with nulls for its gaps however they are spelt."""
        text = self.text(name)
        return without(text, pc.is_in(pc.utf8_lower(text), pa.array(GAPS)))

    def values(self, name: str) -> Any:
        """Return a column as floats if all of its cells are numbers or gaps, else as it is."""
        column = self.table[name]
        numbers = plain_numbers(column, self.decimal)
        if numbers is None and is_text(column):
            first = str(column[0]).strip().lower()
            if first.isalpha() and first not in (*GAPS, "none", "true", "false", "inf", "infinity"):
                return self.words(name)
            spellings = Spellings(column, ["none"])
            distinct = spellings.numbers(
                spellings.decimal() or self.decimal or ".", spellings.unit()
            )
            if np.isnan(distinct[~spellings.gaps]).any() or spellings.gaps.all():
                return self.words(name)
            numbers = distinct[spellings.codes]
        return (
            column if numbers is None else pa.chunked_array([pa.array(numbers, from_pandas=True)])
        )
