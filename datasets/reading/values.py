"""A channel's cells as numbers or words. An odd cell is a gap, and is counted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags, matches, without
from sensorbench.datasets.reading.gaps import (
    BAD,
    GAPS,
    NO_READING,
    OPC_GOOD,
    OPC_UNCERTAIN,
    SENTINELS,
)
from sensorbench.datasets.reading.names import counted, listed
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.numbers import parse_numbers
from sensorbench.datasets.reading.schema import Channel, Quality, Schema

_ABOUT = {
    Topic.ODD_CELLS: "with no reading",
    Topic.MISSING_CODES: "with a code for a missing value",
    Topic.BAD_QUALITY: "of bad quality",
}


@dataclass
class _Tally:
    first: str
    cells: int = 0
    columns: dict[str, None] = field(default_factory=dict)


class ValueReader:
    """Reads the channels of one file or batch."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._missing = schema, schema.layout.missing
        self._codes: list[float] = []
        for text in self._missing:
            with suppress(ValueError):
                self._codes.append(float(text.replace(",", ".")))
        self._tallies: dict[Topic, _Tally] = {}

    def numbers(self, cells: Cells, column: str, channel: Channel) -> NDArray[np.float64]:
        """Return a column as floats, with its codes for a missing value still in it."""
        decimal = channel.decimal or cells.decimal or self._schema.decimal
        numbers, odd = parse_numbers(cells.table[column], decimal, channel.unit, self._missing)
        self._count(Topic.ODD_CELLS, cells, column, odd)
        return numbers

    def remove_codes(
        self, cells: Cells, columns: Sequence[str], channels: Sequence[Channel], block: NDArray[Any]
    ) -> None:
        """Put gaps in place of the codes in a (channel, row) array."""
        if self._schema.layout.verbatim and not self._codes:
            return
        is_low = np.fmin.reduce(block, axis=1) <= max(SENTINELS)
        for place, channel in enumerate(channels):
            sentinels = SENTINELS if channel.sentinels and is_low[place] else ()
            if codes := [*self._codes, *channel.codes, *sentinels]:
                rows = np.flatnonzero(np.isin(block[place], codes))
                self._count(Topic.MISSING_CODES, cells, columns[place], rows)
                block[place, rows] = np.nan

    def words(self, cells: Cells, column: str) -> Any:
        """Return a column as text. `1.0` is `1`, as it is in a column that was stored as floats."""
        codes, text = cells.coded(column)
        gaps = pa.array([*GAPS, *(word.lower() for word in self._missing)])
        is_gap = flags(pc.is_in(pc.utf8_lower(text), gaps))
        if not self._schema.layout.verbatim:
            is_odd = matches(text, NO_READING)
            rows = np.flatnonzero(is_odd[codes])
            self._count(Topic.ODD_CELLS, cells, column, rows)
            is_gap = is_gap | is_odd
        words = pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
        return without(words, pa.array(is_gap)).take(codes)

    def bad_rows(self, cells: Cells, quality: Quality) -> NDArray[np.bool_]:
        """Tell which rows a quality column calls bad."""
        if quality.good is None:
            is_bad = matches(cells.text(quality.column), BAD)
        else:
            codes = parse_numbers(cells.table[quality.column], cells.decimal)[0]
            differs = (codes != quality.good) & ~np.isnan(codes)
            is_bad = codes < OPC_UNCERTAIN if quality.good == OPC_GOOD else differs
        self._count(Topic.BAD_QUALITY, cells, quality.column, np.flatnonzero(is_bad))
        return is_bad

    def notes(self) -> list[Note]:
        return [
            Note(
                f"gaps for {counted(tally.cells, 'cell')} {_ABOUT[topic]} in "
                f"{listed(tally.columns)}, such as {tally.first}",
                topic,
                listed(tally.columns),
            )
            for topic, tally in self._tallies.items()
        ]

    def _count(self, topic: Topic, cells: Cells, column: str, rows: NDArray[np.intp]) -> None:
        if len(rows):
            first = f"{cells.quoted(column, rows[0])} in row {cells.lines[rows[0]]}"
            tally = self._tallies.setdefault(topic, _Tally(first))
            tally.cells += len(rows)
            tally.columns[column] = None
