"""Dates and values that are spread over several columns, joined into one.

It goes by the columns' names alone, so each batch of a pipe is joined as a file is.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find, plain
from sensorbench.datasets.reading.times import as_written

_NAMES = {
    "year": ("year", "yyyy", "yy", "yr"),
    "month": ("month", "mo", "mon", "mm"),
    "day": ("day", "dy", "dd"),
    "day of year": ("doy", "dayofyear"),
    "hour": ("hour", "hr", "hh"),
    "minute": ("minute", "min", "mn", "mi", "mm"),
    "second": ("second", "sec", "ss"),
}
_TYPED_VALUE = re.compile(r"(int|long|float|double|dbl|bool|boolean|str|string)(value|val|v)")


def with_joined_columns(cells: Cells, layout: Layout) -> Cells:
    """Return the cells with a column of dates, or of values, where those were spread out."""
    if layout.verbatim or not len(cells):
        return cells
    calendar, typed = _spread_columns(tuple(cells.names), layout.drop)
    if calendar and "-".join(calendar.values()) not in cells.names:
        cells = _with_dates(cells, calendar)
    if typed and not layout.value:
        cells = _with_values(cells, typed)
    return cells


def calendar_columns(names: Iterable[str]) -> dict[str, str]:
    """Return the column of each part, from the year down; or none, if they make no date."""
    names = list(names)
    found: dict[str, str] = {}
    for part in ("year", "month", "day", "day of year"):
        if column := next((name for name in names if plain(name) in _NAMES[part]), None):
            found[part] = column
    parts = ("year", "month", "day") if {"month", "day"} <= set(found) else ("year", "day of year")
    if not set(parts) <= set(found):
        return {}
    found = {part: found[part] for part in parts}
    # Away from the date, `hr` is a heart rate and `min` a minimum. So are these two beside it.
    readings = [find("min", names) if find("max", names) else None]
    readings += [] if found["year"].isupper() else ["HR"]
    names = [name for name in names if name not in readings]
    place = max(map(names.index, found.values()))
    for part in ("hour", "minute", "second"):
        beside = (name for name in names[place + 1 : place + 2] if plain(name) in _NAMES[part])
        column = find(part, names) or next(beside, None)
        if column is None:
            break
        found[part], place = column, names.index(column)
    return found


@lru_cache(maxsize=16)
def _spread_columns(
    names: tuple[str, ...], dropped: tuple[str, ...]
) -> tuple[dict[str, str], list[str]]:
    kept = [name for name in names if not find(name, dropped)]
    typed = [name for name in kept if _TYPED_VALUE.fullmatch(plain(name))]
    # Two such columns may as well be two sensors.
    return calendar_columns(kept), typed if len(typed) > 2 and not find("value", names) else []


def _with_values(cells: Cells, columns: list[str]) -> Cells:
    """A historian's table has `intvalue`, `floatvalue` and so on, and fills one in each row."""
    values = pc.coalesce(*map(cells.words, columns))
    return replace(cells, table=cells.table.drop_columns(columns).append_column("value", values))


def _with_dates(cells: Cells, columns: dict[str, str]) -> Cells:
    """Add a column such as `year-month-day-hour`, which is then read like any other of dates."""
    text = {
        part: pc.utf8_lpad(as_written(cells.table[column]), 2, "0")
        for part, column in columns.items()
    }
    year = pc.replace_substring_regex(text["year"], r"^([0-6]\d)$", r"20\1")
    year = pc.replace_substring_regex(year, r"^(\d\d)$", r"19\1")
    if "day of year" in text:
        ordinal = pc.binary_join_element_wise(year, text["day of year"], "-").to_pandas()
        days = pd.to_datetime(ordinal, format="%Y-%j", errors="coerce")
        dates = pa.array(days).cast(pa.date32()).cast(pa.string())
    else:
        dates = pc.binary_join_element_wise(year, text["month"], text["day"], "-")
    if clock := [text[part] for part in ("hour", "minute", "second") if part in text]:
        times = pc.binary_join_element_wise(*clock, ":")
        times = pc.replace_substring_regex(times, r"^(\d\d)$", r"\1:00")
        dates = pc.binary_join_element_wise(dates, times, " ")
    return replace(cells, table=cells.table.append_column("-".join(columns.values()), dates))
