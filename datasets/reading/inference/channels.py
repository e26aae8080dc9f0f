"""What each channel holds: numbers or words, in which unit, and with which codes for a gap."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import matches, spread_sample
from sensorbench.datasets.reading.gaps import SENTINELS, STATUS
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find, tokens
from sensorbench.datasets.reading.numbers import Spellings, parse_numbers, plain_numbers
from sensorbench.datasets.reading.schema import Channel, LeftOut

_SAMPLE = 20_000
_CODES = np.array(
    [
        *SENTINELS,
        *(-99, -99.9, -99.99, -127, -200, -6999, -7999, -8888, -9998, -32767, -(2**31)),
        *(999, 999.9, 999.99, 6999, 7999, 9999, 9999.9, 99999, 999999),
        *(32767, 65535, 2**31 - 1, 2**32 - 1),
    ]
)
_HUGE = 1e30
"""Instruments write 9.9e37 for an overload, and netCDF 9.97e36 for a missing value."""
_MOSTLY_EMPTY = 0.1
_MOST_CATEGORIES = 32


def infer_channel(
    name: str, parts: Sequence[tuple[Cells, str]], layout: Layout, may_leave_out: bool
) -> Channel | LeftOut:
    """Tell a channel from its column in each training file, or why it is none."""
    if find(name, layout.words):
        return Channel(name, words=True)
    numbers, texts = [np.empty(0)], []
    for cells, column in parts:
        sample = cells.table[column]
        if len(sample) > _SAMPLE:
            sample = spread_sample(sample.drop_null() if sample.null_count else sample, _SAMPLE)
        if (found := plain_numbers(sample, cells.decimal)) is not None:
            numbers.append(found[~np.isnan(found)])
        else:
            texts.append((cells, column, sample.cast(pa.string())))
    channel, readings = Channel(name), np.concatenate(numbers)
    if texts:
        chunks = [chunk for _, _, sample in texts for chunk in sample.chunks]
        spellings = Spellings(pa.chunked_array(chunks, pa.string()), layout.missing)
        channel = _of_text(name, spellings, len(readings), layout, *texts[0][:2])
        if channel.words:
            reason = _no_sensor(spellings) if may_leave_out else None
            return reason or channel
        decimal = channel.decimal or texts[0][0].decimal or "."
        found = spellings.numbers(decimal, channel.unit)[spellings.codes]
        readings = np.concatenate([readings, found[~np.isnan(found)]])
    if not len(readings):
        return LeftOut.EMPTY if may_leave_out else channel
    return channel if layout.verbatim else _with_codes(channel, readings)


def _of_text(
    name: str, spellings: Spellings, plain_cells: int, layout: Layout, cells: Cells, column: str
) -> Channel:
    unit, decimal = spellings.unit(), spellings.decimal()
    is_number = ~np.isnan(spellings.numbers(decimal or ".", unit))
    is_status = matches(spellings.lower, STATUS)
    is_word = ~(is_number | spellings.gaps | is_status)
    numbers, words = spellings.counts[is_number].sum(), spellings.counts[is_word].sum()
    is_varied = is_number.sum() > max(10, is_word.sum())
    # A few whole numbers and many a letter, as on a gear lever, are categories.
    are_codes = matches(spellings.lower, r"-?\d{1,3}")[is_number].all() and not is_varied
    has_words = words > (0.1 if are_codes else 1) * (numbers + plain_cells) and not is_varied
    has_states = not numbers + plain_cells and matches(spellings.lower, "none").any()
    is_known = layout.verbatim and layout.use  # The model knows which of its channels hold words.
    if (has_words or has_states or _are_lists(name, spellings)) and not is_known:
        return Channel(name, words=True)
    is_lost = is_word & matches(spellings.lower, r"\W{0,2}\d.*")
    is_much = spellings.counts[is_lost].sum() > (numbers + plain_cells) / 10
    if is_much and is_lost.sum() > 10 and not layout.verbatim:
        row = int(parse_numbers(cells.table[column], decimal, unit)[1][:1].sum())
        problem = f"and many more readings of {name!r} are no numbers{unit and ' in '}{unit}"
        raise cells.error(column, row, problem, "write all alike, or list the channel under `drop`")
    if not decimal and not cells.decimal and matches(spellings.lower, ".*,.*")[is_number].any():
        row = int(matches(cells.text(column), r".*\d,\d.*").argmax())
        problem = "has a decimal or a thousands comma"
        raise cells.error(column, row, problem, "set `decimal` to ',' or '.'")
    return Channel(name, unit=unit, decimal=None if decimal == cells.decimal else decimal)


def _are_lists(name: str, spellings: Spellings) -> bool:
    """Tell the codes `204,204,205` from a large number."""
    filled = ~spellings.gaps
    if not filled.any() or not matches(spellings.lower, r"\d+(,\d+)+")[filled].all():
        return False
    is_rare = spellings.counts[filled].sum() < _MOSTLY_EMPTY * spellings.counts.sum()
    has_three = matches(spellings.lower, r"\d+(,\d+){2,}").any()
    return bool(has_three and (is_rare or re.search("status|code", " ".join(tokens(name)))))


def _no_sensor(spellings: Spellings) -> LeftOut | None:
    """Words that are written only when they change are a sensor's: there are several, recurring."""
    counts = spellings.counts[~spellings.gaps]
    if counts.sum() < _MOSTLY_EMPTY * spellings.counts.sum():
        return LeftOut.EVENTS if len(counts) == 1 or 2 * len(counts) > counts.sum() else None
    return LeftOut.SERIAL if len(counts) > max(_MOST_CATEGORIES, counts.sum() / 2) else None


def _with_codes(channel: Channel, readings: NDArray[np.float64]) -> Channel:
    """Find the usual codes for a missing value that lie far outside all other readings."""
    readings = readings[np.isfinite(readings)]
    extreme = readings[np.abs(readings) >= 99]
    suspects = np.unique(extreme[np.isin(extreme, _CODES) | (np.abs(extreme) >= _HUGE)])
    if len(suspects) > 5:
        return channel
    others = readings[~np.isin(readings, suspects)] if len(suspects) else readings
    if not len(others):
        return replace(channel, sentinels=bool(np.isin(suspects, SENTINELS).any()))
    low, high = others.min(), others.max()

    def is_evident(code: float) -> bool:
        is_far = max(low - code, code - high) > 3 * (high - low)
        # A channel that is either 0 or 65535 is a switch.
        return bool((is_far and (code < 0 or high > low)) or code < 0 <= low)

    # A few readings say little about a channel's range.
    codes = tuple(float(code) for code in suspects if is_evident(code) and len(others) >= 20)
    return replace(channel, codes=codes, sentinels=is_evident(max(SENTINELS)))
