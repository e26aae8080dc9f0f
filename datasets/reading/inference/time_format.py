"""How a file's times are written. Where the file does not settle that, the user is asked."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.clock import Clock
from sensorbench.datasets.reading.columns import matches, spread_sample
from sensorbench.datasets.reading.dates import (
    DAY,
    ORDERS,
    Order,
    dates_and_times,
    day_of,
    holds_times,
    parse_dates,
)
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import names_time, plain, time_unit_in, tokens
from sensorbench.datasets.reading.notes import AmbiguousTimes, SecondsOrMilliseconds
from sensorbench.datasets.reading.numbers import Spellings, parse_numbers
from sensorbench.datasets.reading.times import (
    EPOCHS,
    SPREADSHEET,
    TimeFormat,
    as_written,
    not_a_time,
    parse_times,
    time_cells,
)
from sensorbench.datasets.reading.units import SECONDS_IN
from sensorbench.datasets.reading.zones import zone_in_name

FIRST_DATE, LAST_DATE = 5e8, 5e9
"""Seconds since 1970 from 1985 to 2128. Other counts are taken to start with the recording."""
_SAMPLE = 4000
_GIVEN_ORDERS: dict[bool, Order] = {True: "day first", False: "month first"}
_SPELT_ORDERS = dict(zip(ORDERS, (r"(dd|tt).mm.(yy|jj)", "mm.dd.yy", "yy.mm.dd"), strict=True))
_LOGGING_STEPS = np.array(
    [1, 2, 5, 10, 15, 20, 30, *range(60, 3600, 60), *range(3600, 8 * 86_400, 1800)]
)
"""The intervals, in seconds, that people set a logger to."""
_LONGEST_PLAIN_STEP = 950
"""Steps from about 1000 up are more often milliseconds or microseconds than seconds."""
_YEAR_2000, _YEAR_2060 = 946_684_800, 2_840_140_800
_DAY_NUMBERS = ((725_000, 770_000), (2_446_000, 2_490_000))
"""MATLAB's date numbers and Julian days, from about 1985 to 2105."""


def infer_time_format(
    cells: Cells, time: str, date: str | None, layout: Layout, known: TimeFormat | None = None
) -> TimeFormat:
    """Follow the layout, then the `known` format of other files, then what the cells show."""
    digits = _clock_digits(cells, time, date, layout, known)
    if digits and not date:
        return TimeFormat("times of day", dated=False, digits=digits)
    return replace(_time_format(cells, time, date, layout, known), digits=digits)


def _clock_digits(
    cells: Cells, time: str, date: str | None, layout: Layout, known: TimeFormat | None
) -> int:
    """Return the width of times of day that are plain numbers, or 0 if the times are others."""
    is_said = layout.time_unit or layout.time_format or time_unit_in(time)
    if is_said or (known and known.kind == "numbers") or (layout.verbatim and not date):
        return 0
    head = cells.table[time][:_SAMPLE]
    if not names_time(time) or not str(as_written(head[:1])[0]).isdigit():
        return 0
    counts = parse_numbers(head, cells.decimal)[0]
    counts = counts[np.isfinite(counts)]
    if known and known.digits and counts.max() < 10**known.digits:
        return known.digits
    return clock_digits(counts, has_date=bool(date))


def clock_digits(counts: NDArray[np.float64], has_date: bool) -> int:
    """Return 4 or 6 if the numbers are times of day, else 0.

    A count would pass through 60. Without a date beside them, the numbers must also show that
    they skip from 59 to 00 at their usual pace.
    """
    if not len(counts) or (counts % 1).any() or counts.min() < 0 or counts.max() < 100:
        return 0
    digits = 4 if counts.max() <= 2400 else 6
    parts = [counts // 10_000, counts // 100 % 100, counts % 100]
    if parts[0].max() > 24 or max(parts[1].max(), parts[2].max()) >= 60:
        return 0
    steps, plain = np.diff(parts[0] * 3600 + parts[1] * 60 + parts[2]), np.diff(counts)
    moves = np.abs(plain[plain != 0])
    if has_date:  # Evenly from 0 on, they may as well be milliseconds since a start.
        is_even = len(moves) and np.ptp(moves) == 0 and moves[0] % 100 == 0
        return 0 if is_even and counts.max() not in (2300, 230_000) else digits
    if not len(moves):
        return 0
    usual = np.median(np.abs(steps[steps != 0]))
    skips = np.abs(plain) > np.median(moves)
    return digits if skips.any() and np.mean(np.abs(steps[skips]) == usual) >= 0.5 else 0


def _time_format(
    cells: Cells, time: str, date: str | None, layout: Layout, known: TimeFormat | None
) -> TimeFormat:
    zone = None if layout.verbatim else zone_in_name(time) or zone_in_name(date or "")
    zone = zone or (known and known.zone) or None
    column = time_cells(cells, time, date)
    if pa.types.is_timestamp(column.type):
        return TimeFormat("dates", known.order if known else None, zone=zone)
    sample = spread_sample(column, _SAMPLE)
    if pattern := layout.time_format:
        dated = any(f"%{letter}" in pattern for letter in "dejcxD")
        form = TimeFormat(
            "dates" if dated else "times of day", pattern=pattern, dated=dated, zone=zone
        )
        if not known or np.isfinite(parse_times(sample, form).seconds).any():
            return form
    given = None if layout.day_first is None else _GIVEN_ORDERS[layout.day_first]
    usual = given or (known.order if known else None)
    if re.match(r"\d{4}-\d\d-\d\d", str(sample[0])):
        return TimeFormat("dates", usual, zone=zone)
    if not holds_times(sample):
        written = time_unit_in(Spellings(sample[:50]).unit())
        counts, odd = parse_numbers(sample, cells.decimal, written or "")
        counts = counts[np.isfinite(counts)]
        if len(counts) > len(odd):
            stated = written or _stated_unit(cells, time, layout.verbatim)
            return replace(_of_numbers(cells, time, counts, layout, known, stated), zone=zone)

    dates = dates_and_times(as_written(sample).combine_chunks())[0]
    spellings = dates.dictionary.to_pylist()
    orders = _fitting_orders(spellings)
    if not orders:
        return TimeFormat("times of day", dated=False)
    if len(orders) > 1 and len(column) > len(sample) and np.isnan(day_of(spellings[0], None)):
        dates = dates_and_times(as_written(column).combine_chunks())[0]
        spellings = dates.dictionary.to_pylist()
        orders = _fitting_orders(spellings)
    form = TimeFormat("dates", dated="day" not in spellings[0], zone=zone)
    if given or not any(re.fullmatch(r"\d\d?(\W+|_)\d\d?(\W+|_)\d+\.?", one) for one in spellings):
        return replace(form, order=usual)
    heading = f"{date} {time} {cells.units.get(date or time)}"
    said = [order for order in orders if re.search(_SPELT_ORDERS[order], heading, re.I)]
    if said or (known and known.order in orders):
        fitting = (one for one in orders if _runs_through_midnight(sample, one))
        if not said and cells.is_whole and len(orders) > 1 and usual not in ([*fitting] or orders):
            problem = f"leaps by months if it is {usual}, as the other dates are"
            raise cells.error(date or time, 0, problem, "write the dates of all files in one order")
        return replace(form, order=said[0] if said else usual)
    orders = _likely_orders(spellings, orders)
    if len(orders) > 1:
        orders = [order for order in orders if _runs_through_midnight(column, order)] or orders
    if len(orders) == 1:
        return replace(form, order=orders[0])
    differs = [abs(day_of(one, orders[0]) - day_of(one, orders[1])) > 0 for one in spellings]
    if not any(differs) and (cells.is_whole or layout.verbatim):
        return replace(form, order=None if cells.is_whole else orders[0])
    row = int(np.array(differs)[dates.indices.to_numpy()].argmax())
    problem, remedy = "may be day first or month first", "set `day_first` to true or false"
    raise cells.error(date or time, row, problem, remedy, AmbiguousTimes)


def _runs_through_midnight(column: Any, order: Order) -> bool:
    """Tell whether, in this order, a log of several rows a day keeps its pace into the next."""
    seconds = np.unique(parse_dates(as_written(column), order).seconds)
    steps, is_next_day = np.diff(seconds), np.diff(seconds // DAY) == 1
    within = steps[np.diff(seconds // DAY) == 0]
    return bool(len(within) and (steps[is_next_day] <= 1.5 * within.max()).any())


def read_times(
    cells: Cells,
    time: str,
    layout: Layout,
    date: str | None = None,
    like: TimeFormat | None = None,
    later: Any = 0.0,
) -> NDArray[np.float64]:
    """Return any one column of times as seconds, each cell on its own.

    Plain numbers are seconds unless the layout or the column's name says otherwise. Dates that
    leave their order or zone open are read `like` those of the data that they belong to. They
    are moved on by `later` seconds of their own clock.
    """
    if date and not matches(cells.text(time)[:1], r"\d\d?:\d.*").any():
        date = None
    hints = TimeFormat("dates", like.order, zone=like.zone) if like else None
    form = infer_time_format(cells, time, date, replace(layout, verbatim=True), hints)
    stamps = parse_times(time_cells(cells, time, date), form, cells.decimal)
    if np.isnan(stamps.seconds).any():
        raise not_a_time(cells, time, date, int(np.isnan(stamps.seconds).argmax()))
    return Clock(form, layout).in_utc(stamps._replace(seconds=stamps.seconds + later))


def rough_times(
    cells: Cells, time: str, layout: Layout, date: str | None = None
) -> NDArray[np.float64] | None:
    """Return times of which only the steps count, so that any order of day and month will do."""
    for day_first in (layout.day_first, True):
        with suppress(DataError):
            return read_times(cells, time, replace(layout, day_first=day_first), date)
    return None


def _fitting_orders(dates: list[str]) -> list[Order]:
    """Return the orders of day, month and year under which most of the dates exist."""
    fits = {order: np.isfinite([day_of(date, order) for date in dates]).sum() for order in ORDERS}
    return [order for order in ORDERS if fits[order] == max(fits.values()) > 0]


def _likely_orders(dates: list[str], orders: list[Order]) -> list[Order]:
    """Take 21.04.08 for year first where the other orders would leap through the years."""
    days = {order: np.array([day_of(date, order) for date in dates]) for order in orders}
    spans = {order: np.nanmax(days[order]) - np.nanmin(days[order]) for order in orders}
    others: list[Order] = [order for order in orders if order != "year first"]
    if "year first" in orders and all(spans["year first"] < spans[order] for order in others):
        return ["year first"]
    return others


def _stated_unit(cells: Cells, name: str, verbatim: bool) -> str | None:
    """Return the unit that the column's name gives, or else the row of units under it."""
    if plain(name) == "rosbagtimestamp":
        return "ns"
    below = "" if verbatim else plain(cells.units.get(name, ""))
    return time_unit_in(name) or (below if below in SECONDS_IN else None)


def _of_numbers(
    cells: Cells,
    name: str,
    counts: NDArray[np.float64],
    layout: Layout,
    known: TimeFormat | None,
    stated: str | None,
) -> TimeFormat:
    words = tokens(name)
    says_date = any(word.startswith("date") for word in words)
    is_count = layout.verbatim or (known and known.kind == "numbers")
    if not layout.time_unit and _are_dates_in_digits(counts, says_date, bool(is_count)):
        return TimeFormat("dates")
    unit = layout.time_unit or stated
    if says_date and not layout.time_unit and _are_spreadsheet_days(counts):
        unit = SPREADSHEET
    if not unit and known and known.kind == "numbers":
        unit = known.unit if not known.dated or _are_dates(counts, known.unit) else None
    is_uptime = "stamp" in plain(name) and counts.min() > 0
    is_settled = (
        layout.verbatim or layout.time_unit or (known and known.unit == unit and known.dated)
    )
    is_guessed = not unit and not layout.verbatim
    unit = unit or _evident_unit(counts, is_uptime, layout.verbatim)
    if not is_settled:
        unit = _other_epoch(counts, unit, words) or unit
    if unit is None or (is_guessed and unit == "s" and _may_be_milliseconds(counts)):
        problem = "may count seconds, milliseconds or another unit"
        remedy = f"set `time_unit` to s, ms, us, ns, min, h, d or {SPREADSHEET}"
        kind = SecondsOrMilliseconds if unit else AmbiguousTimes
        raise cells.error(name, len(cells) - 1, problem, remedy, kind)
    return TimeFormat("numbers", unit=unit, dated=_are_dates(counts, unit))


def _other_epoch(
    counts: NDArray[np.float64], unit: str | None, words: tuple[str, ...]
) -> str | None:
    """Tell dates of this century that count from another start than 1970.

    From 1970, .NET's ticks would be nanoseconds in 1990, and LabVIEW's seconds those of 2066 on.
    """
    in_seconds = "ntp" if "ntp" in words else "labview"
    for name in ("dotnet", "filetime", *([in_seconds] if unit == "s" else [])):
        if _YEAR_2000 < EPOCHS[name].seconds(np.median(counts)) < _YEAR_2060:
            return name
    return None


def _may_be_milliseconds(counts: NDArray[np.float64]) -> bool:
    """Tell steady steps that are as usual in milliseconds as they are in seconds."""
    steps = np.diff(np.unique(counts))
    if len(steps) < 10 or _are_dates(counts, "s"):
        return False
    low, step, high = np.percentile(steps, [25, 50, 75])
    if (counts % 1).any() and round(step) not in (10, 20, 100):
        return False
    is_slow_logging = step in (6, 12, 15, 30, 90) or (step >= 59 and _is_logging_step(step))
    return not (step <= 5 or is_slow_logging or high - low > max(2, 0.6 * step))


def _evident_unit(counts: NDArray[np.float64], is_uptime: bool, verbatim: bool) -> str | None:
    """Return the unit in which both the size of the numbers and their steps make sense.

    A time stamp that `is_uptime` counts from a device's start, which devices do in any unit.
    """
    steps = np.diff(np.unique(counts))
    low, step, high = np.percentile(steps, [25, 50, 75]) if len(steps) else (0, 0, 0)
    is_steady = len(steps) > 10 and high - low < 0.1 * step
    for unit in ("s", "ms", "us", "ns"):
        if _are_dates(counts, unit):
            # An hour of microseconds is as large as a date in seconds, but has odd steps.
            seconds = step * SECONDS_IN[unit]
            is_odd = is_steady and seconds > 500 and not _is_logging_step(seconds)
            return None if is_odd and not verbatim else unit
    steps_as_days = _is_logging_step(step * DAY, (1, 2, 5, 10, 15, 20, 30, 60))
    if _are_spreadsheet_days(counts) and (np.round(counts, 4) != counts).any():
        if steps_as_days or (verbatim and not is_steady and 0 < step < 1 / 24):
            return SPREADSHEET
        is_days = step < 0.01 or (step < 1 / 24 and not is_steady)
        if not verbatim and step and (is_days or _is_logging_step(step * DAY, (120, 240, 480))):
            return None  # Steps of 2, 4 or 8 hours are also those of 12, 6 or 3 Hz.
    if verbatim:
        return "s"
    if steps_as_days and any(first < counts.min() < last for first, last in _DAY_NUMBERS):
        return None
    if step >= 59 and step % 1000 != 0 and _is_logging_step(step):
        return "s"
    if is_uptime:  # Whole steps of 10 or 20 are as usual in milliseconds as they are in seconds.
        return "s" if step <= (15 if (counts % 1).any() else 5) or step in (15, 30) else None
    return "s" if step < _LONGEST_PLAIN_STEP else None


def _is_logging_step(seconds: float, only: tuple[int, ...] = ()) -> bool:
    """With `only`, the step has to be one of these numbers of seconds or of minutes."""
    usual = np.outer(only, (1, 60)) if only else _LOGGING_STEPS
    return bool((np.abs(usual - seconds) <= (0.02 if only else 0.005) * usual).any())


def _are_dates(counts: NDArray[np.float64], unit: str) -> bool:
    if unit == SPREADSHEET:
        return _are_spreadsheet_days(counts)
    middle = np.median(counts)
    seconds = EPOCHS[unit].seconds(middle) if unit in EPOCHS else middle * SECONDS_IN[unit]
    return bool(FIRST_DATE < seconds < LAST_DATE)


def _are_spreadsheet_days(counts: NDArray[np.float64]) -> bool:
    return bool(counts.min() > 20_000 and counts.max() < 80_000)  # 1954 to 2118


def _are_dates_in_digits(counts: NDArray[np.float64], says_date: bool, is_count: bool) -> bool:
    """Tell 2024013113 from a count. Without the hour, only the column's name can tell."""
    scales = (1e10, 1e8, 1e6, 1e4)[: 4 if says_date else 2 if is_count else 3]
    if not any(1970 * scale < counts.min() <= counts.max() < 2100 * scale for scale in scales):
        return False
    digits: Any = as_written(pa.chunked_array([counts]))
    return bool(np.isfinite(parse_dates(digits, None).seconds).all())
