"""Dates and times of day in the spellings that programs write, taken apart by Arrow."""

import datetime as dt
import re
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.columns import is_text
from sensorbench.datasets.reading.zones import ABBREVIATIONS

DAY = 86_400.0
Order = Literal["day first", "month first", "year first"]
ORDERS: tuple[Order, ...] = ("day first", "month first", "year first")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"(?:\d{4}|\d\d)"
_CLEAR_DATE = (
    r"\d{4}[-/._年]\d\d?[-/._月]\d\d?日?|(?:19|20)\d\d(?:\. |[ :])\d\d?(?:\. |[ :])\d\d?\.?"
    rf"|\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?(?:\. ?|[ _])\d\d?(?:\. ?|[ _])\d{{4}}\.?"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|\d\d?(?:st|nd|rd|th)?[-/ .]*{_MONTH}[-/ .,]*{_YEAR}"
    rf"|{_MONTH}[- .]+\d\d?(?:st|nd|rd|th)?[-, ]+\d{{4}}"
)
# These could as well be a version, a count or a duration.
_DATE = rf"{_CLEAR_DATE}|\d\d?\.\d\d?\.\d\d|(?:19|20)\d{{6}}|\d{{1,6}} days?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
STAMP = re.compile(
    rf"{_WEEKDAY}(?:{_CLEAR_DATE})(?:[ T_,:/.@-].*)?|(?:19|20)\d{{6}}[ T_-]\d{{4}}.*"
    r"|\d\d?\.\d\d?\.\d\d \d.*"
    r"|(?:.*[ T])?\d\d?:\d\d?(?::\d\d?)?(?:[.,:]\d+)?(?:[ Z+-].*|[AP]M|Z)?",
    re.I,
)
"""What tells a column of times from a column of words."""
_ISO = re.compile(r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?")
_TIME = (
    r"(?is)^(?:(?P<hour>\d{1,3}):(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,:]\d+)?))?)?"
    r"\pZ*(?P<rest>[a-z(+-].*)?$"
)
_WITH_COLONS = (
    (r"^(\d\d?)[-._h時时 /](\d\d)[-._m分 /](\d\d)[s秒]?", r"\1:\2:\3"),
    (r"^(\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),
    (r"^(\d\d?)[-._h ]?(\d\d)($|[ Z+])", r"\1:\2\3"),
    (r"^(\d\d?)($|[ Z+apAP])", r"\1:00\2"),
)


class Stamps(NamedTuple):
    """A column of times. A cell that is no time has NaN seconds."""

    seconds: NDArray[np.float64]
    """In UTC where the cell has a zone, else as it reads."""
    offsets: NDArray[np.float64]
    """How far each cell's zone is ahead of UTC, or NaN where it has none."""


def holds_times(column: Any) -> bool:
    """Tell whether most of a column's first cells are dates or times of day."""
    if not is_text(column):
        return bool(pa.types.is_temporal(column.type))
    sample = [cell.strip() for cell in column[:50].to_pylist() if cell and cell.strip()]
    return 2 * sum(bool(STAMP.fullmatch(cell[:80])) for cell in sample) > len(sample)


def since_1970(stamps: Any) -> NDArray[np.float64]:
    """Return Arrow's timestamps as seconds, with NaN for null."""
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[stamps.type.unit]
    ticks = np.asarray(stamps.cast(pa.int64()).fill_null(0))
    whole = ticks // per_second
    seconds = np.asarray(whole + (ticks - whole * per_second) / per_second)
    return np.where(stamps.is_null(), np.nan, seconds) if stamps.null_count else seconds


def parse_iso(text: Any) -> Stamps | None:
    """Parse a single cell in ISO 8601, which Python does in a fraction of Arrow's time to start."""
    if len(text) != 1 or not _ISO.fullmatch(cell := text[0].as_py() or ""):
        return None
    try:
        moment = dt.datetime.fromisoformat(cell)
    except ValueError:
        return None
    offset = moment.utcoffset()
    whole = moment.replace(microsecond=0, tzinfo=moment.tzinfo or dt.UTC).timestamp()
    ahead = np.nan if offset is None else offset.total_seconds()
    return Stamps(np.array([whole + moment.microsecond / 10**6]), np.array([ahead]))


def parse_dates(text: Any, order: Order | None) -> Stamps:
    """Parse cells that begin with a date. Without an `order`, the likes of 01/02/2024 are none."""
    text = text.combine_chunks()
    if (stamps := _cast(text, pa.timestamp("ns"))) is not None:
        return Stamps(since_1970(stamps), np.full(len(text), np.nan))
    if (stamps := _cast(text, pa.timestamp("ns", "UTC"))) is not None:
        zones = pc.utf8_slice_codeunits(text.fill_null("Z"), -6).dictionary_encode()
        bare = pc.replace_substring_regex(zones.dictionary, r"^.*?(Z|[+-][\d:]+)$", r"\1")
        return Stamps(since_1970(stamps), _endings(bare)[1][zones.indices.to_numpy()])
    dates, times = dates_and_times(text)
    days = np.array([day_of(date, order) for date in dates.dictionary.to_pylist()])
    seconds, offsets = parse_times_of_day(times)
    seconds[seconds > 2 * DAY] = np.nan
    return Stamps(days[dates.indices.to_numpy()] + seconds, offsets)


def dates_and_times(text: Any) -> tuple[Any, Any]:
    """Return each cell's date as coded text, empty where it has none, and the rest of the cell."""
    text = text.fill_null("")
    halves = pc.split_pattern(text, " ", max_splits=1)
    if len(text) > 1000 and len(halves.values) == 2 * len(text):
        # Cutting at the space is many times quicker than the pattern below.
        dates = pc.list_element(halves, 0).dictionary_encode()
        if all(re.fullmatch(_DATE, date, re.I) for date in dates.dictionary.to_pylist()):
            return dates, pc.list_element(halves, 1)
    text = pc.utf8_trim(text, "[]'")
    year_last = rf"(?i)^(.*{_MONTH} +\d\d?) (\d\d?:.*) (\d{{4}})$"
    text = pc.replace_substring_regex(text, year_last, r"\1 \3 \2")
    time_first = rf"(?i)^(\d\d?:[\d:.]+(?: ?[ap]m)?),? ({_CLEAR_DATE})$"
    text = pc.replace_substring_regex(text, time_first, r"\2 \1")
    parts = pc.extract_regex(
        text, rf"(?is)^(?:{_WEEKDAY}(?P<date>{_DATE})(?: at |[\pZT_,:/.@|-]*))?(?P<time>.*)$"
    )
    return parts.field("date").dictionary_encode(), parts.field("time")


def parse_times_of_day(text: Any) -> Stamps:
    """Parse cells such as `6:05:00 PM +01:00` into seconds from the start of the day in UTC."""
    # Times of day repeat, so far fewer have to be parsed.
    coded = text.dictionary_encode()
    distinct = coded.dictionary
    if not pc.all(pc.match_substring(pc.utf8_slice_codeunits(distinct, 0, 3), ":")).as_py():
        for pattern, replacement in _WITH_COLONS:
            distinct = pc.replace_substring_regex(distinct, pattern, replacement)
    parts = pc.extract_regex(distinct, _TIME)
    hour, minute, second = (_number(parts.field(part)) for part in ("hour", "minute", "second"))
    half, offsets = _endings(parts.field("rest"))
    hour = np.where(half < 0, hour, hour % 12 + half)
    seconds = hour * 3600 + minute * 60 - np.nan_to_num(offsets) + second
    seconds[(minute > 59) | (second >= 61) | np.asarray(parts.is_null())] = np.nan
    rows = coded.indices.to_numpy()
    return Stamps(seconds[rows], offsets[rows])


def day_of(date: str, order: Order | None) -> float:
    """Return the start of a day in seconds since 1970, or NaN if there is no such day."""
    digits = re.findall(r"\d+", date)
    name = re.search(_MONTH, date, re.I)
    if name:
        year, day = digits if len(digits[0]) == 4 else digits[::-1]
        month = str(_MONTHS.index(name[0][:3].lower()) + 1)
    elif "day" in date.lower():
        return int(digits[0]) * DAY
    elif len(digits) == 1:
        year, month, day = date[:4], date[4:6], date[6:]
    elif digits and (len(digits[0]) == 4 or (order == "year first" and len(digits[2]) < 4)):
        year, month, day = digits
    elif digits and (order in ORDERS[:2] or (not order and int(digits[0]) == int(digits[1]))):
        month, day = digits[:2] if order == "month first" else digits[1::-1]
        year = digits[2]
    else:
        return np.nan
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    try:
        return (dt.date(century + int(year), int(month), int(day)) - dt.date(1970, 1, 1)).days * DAY
    except ValueError:
        return np.nan


def _cast(text: Any, kind: Any) -> Any:
    try:
        text[:1].cast(kind)  # A cast that fails is slow, so the first cell goes ahead.
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _number(digits: Any) -> NDArray[np.float64]:
    coded = digits.dictionary_encode()
    distinct = pc.replace_substring_regex(pc.utf8_lpad(coded.dictionary, 1, "0"), "[,:]", ".")
    return np.asarray(distinct.cast(pa.float64()).take(coded.indices))


def _endings(rests: Any) -> NDArray[np.float64]:
    """Return the hours that AM or PM adds (-1 without either, NaN for nonsense), and the offset."""
    coded = rests.dictionary_encode()
    endings = np.array([_ending(rest) for rest in coded.dictionary.to_pylist()]).reshape(-1, 2)
    return np.asarray(endings[coded.indices.to_numpy()].T)


def _ending(rest: str) -> tuple[float, float]:
    pattern = r"(?:([ap])\.?\s?m\.?)? ?([a-z]*) ?(?:([+-])(\d\d?):?(\d\d)?(?: [a-z]+| ?[(\[].*)?)?"
    # The end of a span, as in `06:00 - 06:15`, is left out.
    match = re.fullmatch(pattern, re.sub(r"uhr$|^\(|\)$|^- \d.*", "", rest.lower()))
    if not match or (match[2] and match[2] not in ABBREVIATIONS):
        return np.nan, np.nan
    half, zone, sign, hours, minutes = match.groups()
    east = int(hours) + int(minutes or 0) / 60 if sign else ABBREVIATIONS.get(zone, np.nan)
    return {"a": 0, "p": 12, None: -1}[half], 3600 * (-east if sign == "-" else east)
