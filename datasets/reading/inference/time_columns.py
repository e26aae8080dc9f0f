"""Which columns tell the time, and which only count rows."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_text, matches, trimmed
from sensorbench.datasets.reading.dates import DAY, STAMP, holds_times
from sensorbench.datasets.reading.inference.time_format import FIRST_DATE, clock_digits
from sensorbench.datasets.reading.names import (
    TIME_NAMES,
    TIME_QUALIFIERS,
    is_unnamed,
    names_time,
    plain,
    time_unit_in,
    tokens,
)
from sensorbench.datasets.reading.spread_columns import calendar_columns
from sensorbench.datasets.reading.times import as_written, time_cells
from sensorbench.datasets.reading.units import SECONDS_IN, is_unit

FEWEST_ROWS = 30
"""In a shorter file a sensor can look like a counter or a clock by chance."""

# These may as well be a temperature or a duration: they are clocks only if they run one way.
_MAYBE_TIME = {"t", "ts", "elapsed", "uptime", "clock", "millis", "micros", "secs", "seconds"}
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_PARTS_OF_A_STAMP = {"sec", "secs", "nsec", "nsecs", "nanosec", "usec", "millisecond", "millitm"}
_COUNTERS = {"index", "idx", "id", "row", "rowid", "rownumber", "no", "nr", "n", "#", "seq"}
_COUNTERS |= {"sample", "sampleno", "record", "frame", "step", "line", "sequence", "column1"}
_COUNTER_WORDS = _COUNTERS | {"num", "number", "scan", "packet", "entry", "cycle", "tick"}
_QUANTITIES = {
    *("meter", "total", "energy", "kwh", "wh", "mwh", "volume", "m3", "litres", "liters", "pulses"),
    *("odometer", "km", "distance", "position", "pos", "angle", "deg", "encoder", "level", "speed"),
    *("setpoint", "temp", "temperature", "pressure", "voltage", "operating", "runhours", "parts"),
}
_TICKS_IN_A_SECOND = np.array([1e9, 1e6, 1e3, 1, 1 / 60, 1 / 3600, 1 / DAY])


def numbers_in(cells: Cells, name: str) -> NDArray[np.float64]:
    """Return a column's numbers with NaN for gaps; all are NaN where it holds anything else."""
    values = cells.values(name)
    return np.asarray(values) if pa.types.is_floating(values.type) else np.full(len(cells), np.nan)


def is_clock(cells: Cells, name: str) -> bool:
    """Tell whether a column's name or its spelling shows it to be a clock."""
    words = set(tokens(name))
    if names_time(name) or words & {"timestamp", "tstamp", "stamp"}:
        return True
    if holds_times(cells.table[name]):
        return name != "sensor"  # A signal may be named after the start of its recording.
    maybe = words & _MAYBE_TIME and words <= _MAYBE_TIME | TIME_QUALIFIERS
    if is_unnamed(name) or not (maybe or words & TIME_NAMES):
        return is_unnamed(name) and counts_from_1970(cells, name)
    values = numbers_in(cells, name)
    # A stream may begin with one row.
    one_way = _runs_one_way(values) or (len(cells) == 1 and not words & TIME_NAMES)
    # A temperature `T` can rise throughout a short file, but not from zero or from 1985.
    return one_way and (name != "T" or values.min() == 0 or values.min() > FIRST_DATE)


def counts_from_1970(cells: Cells, name: str) -> bool:
    is_date = re.match(r"1\d{9}", _first(cells, name)) and not names_quantity(name)
    return bool(is_date) and _runs_one_way(numbers_in(cells, name))


def parts_of_dates(names: Sequence[str], has_time: bool, verbatim: bool) -> list[str]:
    """Return `month` beside `year` and `day`, and the `nsecs` of a ROS header."""
    has_calendar = set(_CALENDAR[:3]) <= set(map(plain, names))
    parts = [name for name in names if has_calendar and plain(name) in _CALENDAR]
    if not verbatim:
        parts += calendar_columns(names).values()
    if has_time and not verbatim:
        parts += [name for name in names if plain(name.rpartition(".")[2]) in _PARTS_OF_A_STAMP]
        parts += ["ns"] if {"clock", "ns"} <= set(names) else []  # As Zabbix writes its times.
    return parts


def choose_time(cells: Cells, clocks: Sequence[str], verbatim: bool) -> str | None:
    """Return the clock to go by: of those that tick often enough, dates before plain counts."""
    stamps = {name: time_cells(cells, name, choose_date(cells, name, clocks)) for name in clocks}
    ticks = {name: pc.count_distinct(trimmed(stamps[name])).as_py() for name in clocks}

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        is_dated = holds_times(cells.table[name]) or bool(re.match(r"1\d{9}", _first(cells, name)))
        by_name = 0 if names_time(name) else 1 if _MAYBE_TIME.intersection(tokens(name)) else 2
        # WinCC's `Time_ms` counts millionths of a day, whatever its name says.
        finest = max(ticks[other] for other in clocks if other == name or other != "Time_ms")
        is_coarse = 2 * ticks[name] < finest and not verbatim
        return is_coarse, gives_day_alone(cells, name), not (is_dated or verbatim), by_name

    return min((name for name in clocks if ticks[name]), key=rank, default=None)


def choose_date(cells: Cells, time: str, clocks: Sequence[str]) -> str | None:
    """Return the column that gives the day, where the time column does not."""
    first = _first(cells, time)
    has_colons = re.match(r"\d\d?([:h]\d|[.-]\d\d[.-]\d\d(\D|$))", first)
    is_number = names_time(time) and not STAMP.fullmatch(first)
    is_digits = is_number and (_is_clock_in_digits(cells, time) or counts_hours(cells, time))
    if not has_colons and not is_digits:
        return None
    days = (name for name in clocks if name != time and gives_day_alone(cells, name))
    # A logger whose calendar has died writes the likes of 45/25/2165.
    never = r"(0+|3[2-9]|[4-9]\d)\D(0+|1[3-9]|[2-9]\d)\D\d+|0000.*"
    return next((name for name in days if not matches(cells.text(name), never).all()), None)


def counts_hours(cells: Cells, name: str) -> bool:
    """Tell the hour of the day. Under another name than `hour`, it must pass a midnight."""
    if plain(name) not in {"hr", "hh", "stunde", *TIME_NAMES}:
        return plain(name) == "hour"
    hours = numbers_in(cells, name)
    return bool(np.isin(hours, range(25)).all() and (np.abs(np.diff(hours)) == 23).any())


def _is_clock_in_digits(cells: Cells, name: str) -> bool:
    """Tell times of day such as `605` and `060500` from a count, which would pass through 60."""
    text = cells.text(name)
    widths = (r"[012]\d[0-5]\d", r"[012]\d[0-5]\d[0-5]\d(\.\d+)?")
    is_padded = any(matches(text, width).all() for width in widths)
    if time_unit_in(name) or is_padded:
        return not time_unit_in(name)
    counts = numbers_in(cells, name)
    return bool(np.isfinite(counts).all() and clock_digits(counts, has_date=True))


def names_quantity(name: str) -> bool:
    """Tell whether a name says what is measured, as `kwh`, `run_hours` and `Stroke (mm)` do."""
    bracketed = re.findall(r"[(\[]([^()\[\]]+)[)\]]", name)
    has_unit = any(is_unit(text) and text not in SECONDS_IN for text in bracketed)
    return has_unit or not _QUANTITIES.isdisjoint((*tokens(name), plain(name)))


def is_counter(cells: Cells, name: str, verbatim: bool) -> bool:
    """Tell row numbers and row names. They may begin anew now and then.

    A meter can rise by one in most rows too, so only a counter's name excuses other steps.
    """
    is_index = re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_0__", name)
    is_named = plain(name) in _COUNTERS or tokens(name)[-1:] == ("seq",)
    by_content = not verbatim and len(cells) >= FEWEST_ROWS and not names_quantity(name)
    if not (is_index or is_named or by_content) or len(cells.names) == 1:
        return False
    if is_text(cells.table[name]) and not is_index and not _first(cells, name).isdigit():
        return False
    values = numbers_in(cells, name)
    if is_index and np.isnan(values).all():
        return not verbatim and pc.count_distinct(cells.text(name)).as_py() == len(cells)
    counts = values[np.isfinite(values)]
    steps = np.diff(counts)
    if is_index:
        return bool((steps % 1 == 0).all())
    if is_named:
        return len(steps) > 0 and bool(np.mean(np.abs(steps) == 1) > 0.9) and _runs_one_way(values)
    if len(counts) < FEWEST_ROWS or np.mean(steps == 1) <= 0.9 or values[0] % 1 != 0:
        return False
    begins_anew = (steps < 0) & (counts[1:] <= 1)
    may_skip = is_unnamed(name) or not _COUNTER_WORDS.isdisjoint(tokens(name))
    return may_skip or bool(((steps == 1) | begins_anew).all())


def keeps_pace(values: NDArray[np.float64], seconds: NDArray[np.float64]) -> bool:
    """Tell whether a column is the time once more, in some unit and from some start."""
    steps, elapsed = np.diff(values), np.diff(seconds)
    rates = steps[elapsed != 0] / elapsed[elapsed != 0]
    if len(rates) < FEWEST_ROWS or not rates[len(rates) // 2] > 0:
        return False
    is_near = np.abs(rates[:, None] / _TICKS_IN_A_SECOND - 1) < 0.002
    # An hour meter keeps pace too, but stands still while its machine does.
    return bool(is_near.mean(axis=0).max() > 0.95 and rates.all())


def _first(cells: Cells, name: str) -> str:
    return str(as_written(cells.table[name][:1])[0].as_py() or "")


def gives_day_alone(cells: Cells, name: str) -> bool:
    text = cells.text(name).drop_null()
    if plain(name) in ("date", "datum", "day", "yyyymmdd") or holds_times(cells.table[name]):
        return bool(matches(text, r"[^:]*|[^:]+[ T]00:00(:00)?(\.0+)?Z?").all())
    return False


def _runs_one_way(values: NDArray[np.float64]) -> bool:
    steps = np.sign(np.diff(values[np.isfinite(values)]))
    moves = np.count_nonzero(steps)
    return bool(moves > 0.1 * len(steps) and abs(steps.sum()) >= 0.9 * moves)
