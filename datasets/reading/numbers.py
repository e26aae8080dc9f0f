"""How cells of text become numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import compress, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.columns import flags, is_text, matches, trimmed
from sensorbench.datasets.reading.gaps import GAPS
from sensorbench.datasets.reading.units import COUNT, SHORTENINGS, conversion, in_base_unit, is_unit

NUMBER = {
    mark: rf"[+-]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    r"|[+-]?inf(inity)?"
    for mark, group in (".,", ",.")
}
_WITH_UNIT = (
    r"^(?P<number>[+-]?[\d.,' ]*\d\.?(?:[eE][+-]?\d+)?)"
    r"(?P<unit> ?[%°]\S{0,4}| ?\pL\S{0,6}| [^\d\s]\S{0,5})$"
)


class Spellings:
    """The distinct cells of a column of text, each taken apart into a number and a unit."""

    def __init__(self, column: Any, missing: Collection[str] = ()) -> None:
        coded = trimmed(column).fill_null("").combine_chunks().dictionary_encode()
        self.codes: NDArray[np.int32] = coded.indices.to_numpy()
        self.counts = np.bincount(self.codes, minlength=len(coded.dictionary))
        text = _signed(pc.utf8_normalize(coded.dictionary, "NFKC"))
        self.lower = pc.utf8_lower(text)
        gaps = pa.array([*GAPS, *(word.lower() for word in missing)])
        self.gaps = flags(pc.is_in(self.lower, gaps))

        parts = pc.extract_regex(text, _WITH_UNIT)
        endings = pc.struct_field(parts, "unit").fill_null("").dictionary_encode()
        units = [_unit(ending) for ending in endings.dictionary.to_pylist()]
        self.units = np.array(units, dtype=object)[endings.indices.to_numpy()]
        bare = pc.if_else(self.units != "", pc.struct_field(parts, "number"), self.lower)
        truth = pc.index_in(bare, pa.array(["false", "true"])).cast(pa.string())
        self._bare = pc.coalesce(truth, bare)
        self.fits = {mark: matches(self._bare, NUMBER[mark]) & ~self.gaps for mark in ".,"}
        self.numeric = self.fits["."] | self.fits[","]

    def decimal(self) -> str | None:
        """Return the decimal mark that fits more of the cells than the other does."""
        lead = self.fits["."].sum() - self.fits[","].sum()
        return "." if lead > 0 else "," if lead < 0 else None

    def unit(self) -> str:
        """Return the one unit of the cells or, where their prefixes differ, its base."""
        bases: Counter[str] = Counter()
        written = self.numeric & (self.units != "")
        if set(self.units[written]) & set(SHORTENINGS) and (self.numeric & ~written).any():
            return COUNT
        for unit in set(self.units[written]):
            bases[in_base_unit(unit)[1]] += int(self.counts[self.units == unit].sum())
        base = max(sorted(bases), key=bases.__getitem__, default="")
        units = {unit for unit in set(self.units[written]) if in_base_unit(unit)[1] == base}
        return units.pop() if len(units) == 1 else base

    def numbers(self, decimal: str, unit: str) -> NDArray[np.float64]:
        """Return each distinct cell's number, or NaN. `decimal` settles the likes of `1,234`."""
        numbers = np.full(len(self.counts), np.nan)
        for mark in sorted(".,", key=lambda mark: mark == decimal):
            if self.fits[mark].any():
                own = self._bare.filter(self.fits[mark])
                bare = pc.replace_substring_regex(own, "[. ']" if mark == "," else "[, ']", "")
                numbers[self.fits[mark]] = pc.replace_substring(bare, ",", ".").cast(pa.float64())
        for written in set(self.units) - {"", unit}:
            numbers[self.units == written] *= conversion(written, unit)
        return numbers


def plain_numbers(column: Any, decimal: str | None) -> NDArray[np.float64] | None:
    """Return a column as floats if that takes no more than a cast, which is the usual case."""
    if pa.types.is_float64(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    if pa.types.is_temporal(column.type) or (is_text(column) and decimal == ","):
        return None
    try:
        if is_text(column):
            # A cast that fails is slow, so the first cell goes ahead.
            trimmed(column[:1]).cast(pa.float64())
            with suppress(pa.ArrowInvalid):  # Most columns have nothing to trim.
                column[:1].cast(pa.float64())
                return np.asarray(column.cast(pa.float64()))
            column = trimmed(column)
        return np.asarray(column.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return None


def parse_numbers(
    column: Any, decimal: str | None, unit: str = "", missing: Collection[str] = ()
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return a column as floats, and the rows whose cells are neither numbers nor usual gaps."""
    numbers = plain_numbers(column, decimal)
    if numbers is not None:
        return numbers, np.empty(0, np.intp)
    spellings = Spellings(column, missing)
    numbers = spellings.numbers(decimal or ".", unit)
    odd = np.isnan(numbers) & ~spellings.gaps & ~matches(spellings.lower, "none")
    return numbers[spellings.codes], np.flatnonzero(odd[spellings.codes])


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that these cells leave no doubt about, but for a few strays."""
    point, comma = re.compile(NUMBER["."], re.I), re.compile(NUMBER[","], re.I)
    marked = islice((cell for cell in cells if "," in cell or "." in cell), 60)
    spaced = (unicodedata.normalize("NFKC", cell) for cell in marked)
    leads = Counter(bool(point.fullmatch(cell)) - bool(comma.fullmatch(cell)) for cell in spaced)
    return "." if leads[1] > 20 * leads[-1] else "," if leads[-1] > 2 * leads[1] else None


def comma_mark(columns: list[Any], usual: str | None) -> str | None:
    """Return the decimal mark of a file whose first commas, as in `1,234`, fit both."""
    is_marked = [is_text(one) and flags(pc.match_substring(one, ",")).any() for one in columns]
    found = [Spellings(one) for one in compress(columns, is_marked)]
    if shown := {one.decimal() for one in found} - {None}:
        return shown.pop() if len(shown) == 1 else usual
    found = [one for one in found if matches(one.lower, ".*,.*")[one.numeric].any()]
    whole = [n for one in found for n in one.numbers(".", one.unit()) if abs(n) < 1000]
    if whole or not found:  # Beside 996, 1,234 is a thousand and more. Beside 0, it may be either.
        return "." if any(abs(n) >= 10 for n in whole) else None
    # So it may beside a sensor of whole numbers that never needed the comma.
    others = (parse_numbers(one, ".")[0] for one in compress(columns, ~np.array(is_marked)))
    is_open = any(100 < np.fmax.reduce(n) < 1000 and (np.diff(n) < 0).any() for n in others)
    return None if is_open else usual


def _unit(ending: str) -> str:
    """After a space any short word is a unit; without one, only the usual ones are."""
    return ending.strip() if ending.startswith(" ") or is_unit(ending) else ""


def _signed(text: Any) -> Any:
    """Put a plain minus in front of typographers' and accountants' negative numbers."""
    text = pc.replace_substring(pc.replace_substring(text, "\u2212", "-"), "\u2019", "'")
    return pc.replace_substring_regex(text, r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$", r"-\1\2")
