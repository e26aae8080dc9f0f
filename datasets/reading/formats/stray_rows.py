"""What any table may hold beside its data: empty rows and columns, stray cells and totals."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags, is_text, matches, trimmed
from sensorbench.datasets.reading.dates import holds_times
from sensorbench.datasets.reading.formats.header import is_value
from sensorbench.datasets.reading.names import TIME_NAMES, is_unnamed, listed, tokens
from sensorbench.datasets.reading.notes import Note, Topic, remark

_TOTALS = r"\s*(grand )?(totals?|sum|summe|gesamt|average|mean):?\s*"
_STATISTICS = r"(min(imum)?|max(imum)?|avg|median|std ?(dev)?|count)\.?:?"
_TIME_OR_NUMBER = r"\s*\W{0,2}(\d|([a-z]{3}|[a-z]+day,?) ([a-z]+ +)?\d+\b.*\d\d:\d\d)(?s:.*)"
_FOOTER_ROWS = 8
_STRAY = 0.05
"""A column without a name that has words in fewer of its rows than this holds remarks."""


def without_stray_rows(cells: Cells) -> Cells:
    """Return a whole file's rows and columns of data."""
    filled = {name: (~_is_blank(cells, name)).sum() for name in cells.names if is_unnamed(name)}
    stray = [
        name
        for name, count in filled.items()
        if 0 < count < _STRAY * len(cells) and cells.header_line and is_text(cells.table[name])
    ]
    notes = [Note(f"left out {listed(stray)} (beside the table)", Topic.LEFT_OUT)] if stray else []
    unwanted = [name for name, count in filled.items() if not count or name in stray]
    cells = replace(cells, table=cells.table.drop_columns(unwanted), notes=(*cells.notes, *notes))
    if not cells.names or not len(cells):
        return cells.head(0)
    cells = data_rows(cells, cells.names[:1])
    head = cells.head(1000)
    clocks = [n for n in cells.names if TIME_NAMES & {*tokens(n)} or holds_times(head.table[n])]
    # Under a column of words, `total` may be one of them.
    for name in (*cells.names[:1], *clocks[:1]):
        first = trimmed(head.table[name][:50]).drop_null().to_pylist()
        if sum(map(is_value, first)) >= max(1, len(first) / 2):
            cells = _without_footer(cells, cells.names.index(name))
    return _without_remarks(cells) if clocks else cells


def _without_remarks(cells: Cells) -> Cells:
    """Leave out the rows of a log that hold a few words, and neither a time nor a number."""
    head, rows = cells.head(1000), np.arange(len(cells))
    table = cells.table.select([n for n in cells.names if _is_blank(head, n).mean() < 0.9])
    for column in sorted(table.columns, key=is_text):
        if not is_text(column) and not column.null_count:
            return cells
        own = column.take(rows) if len(rows) < len(column) else column
        rows = rows[_holds_no_value(own)]
    if not 0 < len(rows) < len(cells):
        return cells
    names = pa.array([*(name.lower() for name in cells.names), *TIME_NAMES])
    for column in table.columns:  # A row with a column's name may be the header of another table.
        rows = rows[~flags(pc.is_in(pc.utf8_lower(trimmed(column.take(rows))), names))]
    notes = [remark(line) for line in cells.lines[rows]]
    return _kept(cells, np.delete(np.arange(len(cells)), rows), notes)


def _holds_no_value(column: Any) -> NDArray[np.bool_]:
    if not is_text(column):
        return flags(column.is_null())
    return ~matches(column, _TIME_OR_NUMBER) | matches(column, r".*[a-z]{3} [a-z]{3,}\W?")


def _without_footer(cells: Cells, key: int) -> Cells:
    """Leave out the last rows that hold statistics, or words alone and none in the `key` column."""
    end = cells.table[-_FOOTER_ROWS:]
    rows = zip(*(trimmed(column).fill_null("").to_pylist() for column in end.columns), strict=True)
    skipped = {}
    for place, row in enumerate(rows, len(cells) - len(end)):
        if re.fullmatch(f"{_TOTALS}|{_STATISTICS}", row[key] or next(filter(None, row), ""), re.I):
            skipped[place] = "totals"
        elif not row[key] and not any(map(is_value, row)):
            skipped[place] = "captions"
    notes = [
        Note(f"row {cells.lines[place]} skipped ({kind})", Topic.SKIPPED_ROW)
        for place, kind in skipped.items()
    ]
    return _kept(cells, np.delete(np.arange(len(cells)), [*skipped]), notes) if skipped else cells


def data_rows(cells: Cells, words: Collection[str]) -> Cells:
    """Leave out empty rows, repeats of the header, and totals unless they are `words`."""
    table, names = cells.table, cells.names
    blank = np.ones(len(table), dtype=bool)
    for name in sorted(names, key=lambda name: is_text(table[name])):
        if blank.any():
            blank &= _is_blank(cells, name)
    keep, notes = ~blank, []
    if all(map(is_text, table.columns)):
        again = [flags(pc.equal(cells.text(name), name)) for name in names[:3]]
        keep &= np.sum(again, axis=0) < min(2, len(again))
    if keep.any() and is_text(table[0]) and names[0] not in words:
        rows = np.flatnonzero(keep)
        totals = rows[matches(table[0].take(rows), _TOTALS)]
        keep[totals] = False
        lines = cells.lines[totals]
        notes = [Note(f"row {line} skipped (totals)", Topic.SKIPPED_ROW) for line in lines]
    return cells if keep.all() else _kept(cells, np.flatnonzero(keep), notes)


def _kept(cells: Cells, rows: NDArray[np.intp], notes: list[Note]) -> Cells:
    is_head = not len(rows) or rows[-1] == len(rows) - 1
    kept = cells.head(len(rows)) if is_head else cells.take(rows)
    return replace(kept, notes=(*cells.notes, *notes))


def _is_blank(cells: Cells, name: str) -> NDArray[np.bool_]:
    column: Any = cells.table[name]
    if not is_text(column):
        return flags(column.is_null())
    if is_unnamed(name):  # A spreadsheet pads rows with separators, not always the file's own.
        return matches(column.fill_null(""), r"[,;\s]*")
    return flags(cells.text(name).is_null())
