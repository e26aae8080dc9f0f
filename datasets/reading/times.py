"""How a column of times is written, and its cells as seconds."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags, is_text, trimmed
from sensorbench.datasets.reading.dates import (
    DAY,
    Order,
    Stamps,
    parse_dates,
    parse_iso,
    parse_times_of_day,
    since_1970,
)
from sensorbench.datasets.reading.notes import RowError
from sensorbench.datasets.reading.numbers import parse_numbers
from sensorbench.datasets.reading.units import SECONDS_IN
from sensorbench.datasets.reading.zones import offsets_at, zone_named

SPREADSHEET = "spreadsheet"
"""The unit of dates that are counted in days from the end of 1899."""
_SPREADSHEET_1970 = 25_569
_MANY = 1000


class Epoch(NamedTuple):
    """A way of counting dates from another start than 1970."""

    title: str
    per_second: float
    before_1970: float
    """Seconds."""
    is_utc: bool

    def seconds(self, counts: Any) -> Any:
        """Return counts as seconds since 1970, to the 0.1 ms that a float holds of any ticks."""
        return np.round(counts / self.per_second - self.before_1970, 4)


EPOCHS = {
    "dotnet": Epoch(".NET ticks", 1e7, 62_135_596_800, False),
    "filetime": Epoch("Windows file times", 1e7, 11_644_473_600, True),
    "labview": Epoch("LabVIEW's seconds since 1904", 1, 2_082_844_800, True),
    "ntp": Epoch("NTP's seconds since 1900", 1, 2_208_988_800, True),
}
"""By their names as a `time_unit`."""


@dataclass(frozen=True)
class TimeFormat:
    """All that is needed to read any cell of a time column."""

    kind: Literal["dates", "times of day", "numbers"]
    order: Order | None = None
    """For dates such as 01/02/24."""
    pattern: str | None = None
    """For `strptime`, where the user gave one."""
    unit: str = "s"
    """What numbers count."""
    dated: bool = True
    """Whether the times are moments of the calendar, and do not count from a start of their own."""
    zone: str | None = None
    """The zone that the header names, for the cells that have none."""
    digits: int = 0
    """4 or 6, where times of day are numbers such as 605 for 06:05, or 60500."""

    def __str__(self) -> str:
        if self.kind == "numbers" and self.unit in EPOCHS:
            return EPOCHS[self.unit].title
        if self.kind == "numbers":
            return "spreadsheet dates" if self.unit == SPREADSHEET else f"numbers in {self.unit}"
        details = (self.kind, self.pattern, self.order, self.zone and f"zone {self.zone}")
        return ", ".join(filter(None, details))


def time_cells(cells: Cells, time: str, date: str | None = None) -> Any:
    """Return the column of times, after the date where that has a column of its own."""
    if date is None:
        return cells.table[time]
    days = cells.table[date]
    if not is_text(days) and not pa.types.is_temporal(days.type):
        days = cells.text(date)
    if is_text(days) and pc.all(pc.match_substring_regex(days, r"^\d{5}$")).as_py():
        count = pc.subtract(days.cast(pa.int32()), pa.scalar(_SPREADSHEET_1970, pa.int32()))
        days = count.cast(pa.date32())
    days = pc.replace_substring_regex(trimmed(days), r"[ T]00:00(:00)?(\.0+)?Z?$", "")
    return pc.binary_join_element_wise(days, cells.text(time), " ")


def parse_times(column: Any, form: TimeFormat, decimal: str | None = None) -> Stamps:
    """Return a column's cells as they read, each on its own."""
    if pa.types.is_timestamp(column.type):
        seconds = since_1970(column)
        if column.type.tz is None:
            return Stamps(seconds, np.full(len(column), np.nan))
        return Stamps(seconds, offsets_at(seconds, zone_named(column.type.tz)))
    if len(column) > _MANY and len(column[:_MANY].unique()) < _MANY / 2:  # As in a long table.
        starts = np.flatnonzero(np.append(True, ~flags(pc.equal(column[1:], column[:-1]))))
        if len(starts) < len(column):
            counts = np.diff(starts, append=len(column))
            once = parse_times(column.take(starts), form, decimal)
            return Stamps(*(np.repeat(part, counts) for part in once))
    if form.kind == "numbers":
        return _counted(parse_numbers(column, decimal, form.unit)[0], form.unit)
    if form.kind == "dates" and not form.pattern and is_text(column) and (iso := parse_iso(column)):
        return iso
    text = as_written(column)
    if form.digits:
        text = pc.replace_substring_regex(text, r"(^| )(\d+)$", r"\100000\2")
        text = pc.replace_substring_regex(text, rf"(^| )0*(\d{{{form.digits}}})$", r"\1\2")
    if form.pattern:
        return _by_pattern(text, form.pattern)
    if form.kind == "times of day":
        return parse_times_of_day(text.fill_null("?").combine_chunks())
    return parse_dates(text, form.order)


def as_written(column: Any) -> Any:
    """Return times as text, and whole numbers with all of their digits."""
    if pa.types.is_floating(column.type):
        try:
            column = column.cast(pa.int64())
        except pa.ArrowInvalid:
            return trimmed(column)
    return trimmed(column)


def not_a_time(cells: Cells, time: str, date: str | None, row: int) -> RowError:
    """Return the error for a row whose time cannot be read."""
    cell = as_written(time_cells(cells.take(np.array([row])), time, date))[0].as_py()
    if cell is None:
        problem, remedy = (
            "an empty cell stands where a time belongs",
            "fill it in or delete the row",
        )
    else:
        problem = f"{cell[:60]!r} is not a time like 2024-01-31 13:45:00"
        remedy = "correct it, or set `time_format`, or name the right `time` column"
    return RowError(cells.source, cells.lines[row], problem, remedy, time)


def past_gap(steps: NDArray[np.float64], max_gap: float) -> NDArray[np.bool_]:
    """Tell which steps in time start a new recording."""
    # Times since 1970 are exact to a fraction of a microsecond only.
    return steps > max_gap + 1e-6


def _counted(counts: NDArray[np.float64], unit: str) -> Stamps:
    counts = np.where(np.isfinite(counts), counts, np.nan)
    if unit == SPREADSHEET:
        seconds = np.round((counts - _SPREADSHEET_1970) * DAY, 3)
        return Stamps(seconds, np.full(len(counts), np.nan))
    if epoch := EPOCHS.get(unit):
        return Stamps(epoch.seconds(counts), np.full(len(counts), 0.0 if epoch.is_utc else np.nan))
    scale = SECONDS_IN[unit]
    return Stamps(
        counts * scale if scale >= 1 else counts / round(1 / scale), np.zeros(len(counts))
    )


def _by_pattern(text: Any, pattern: str) -> Stamps:
    # Arrow's `strptime` knows no fractions of a second.
    cells = text.to_pandas()

    def seconds(cells: pd.Series, pattern: str) -> NDArray[np.float64]:
        stamps = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
        return since_1970(pa.array(stamps))

    utc = seconds(cells, pattern)
    if not pattern.endswith("%z"):
        return Stamps(utc, np.full(len(utc), 0.0 if "%z" in pattern.lower() else np.nan))
    local = seconds(cells.str.replace(r"(Z|[+-][\d:]+)$", "", regex=True), pattern[:-2])
    return Stamps(utc, np.asarray(np.nan_to_num(local - utc).round(), float))


def first_offset(column: Any, form: TimeFormat | None) -> float | None:
    """Return the offset of a column's first date, which is NaN if nothing gives its zone."""
    if not form or form.kind != "dates" or form.zone:
        return None
    return float(parse_times(column[:1], form).offsets[0])
