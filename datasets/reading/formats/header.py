"""Where a table starts: titles, annotations, a header of one row or two, and units."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from sensorbench.datasets.reading.dates import STAMP
from sensorbench.datasets.reading.gaps import GAPS, NO_READING
from sensorbench.datasets.reading.labels import TELLING
from sensorbench.datasets.reading.names import LABEL_NAMES, names_time, plain, unique
from sensorbench.datasets.reading.notes import Note, Topic

SAMPLE_ROWS = 200

COMMENT = re.compile(r"#([ #]|[a-z]+([,;:=\t ]|$)|[A-Z][a-z]+[:= ])")
"""The start of a line that is no data, though it may be the header."""
_VALUE = re.compile(
    r"[-+\u2212(]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?([-)]|\s?[%°]\S?)?|[-+]?inf|true|false", re.I
)
_UNIT = re.compile(
    r"[\[(].*[\])]|-+|%.*|°.*|deg ?[cf]?|\w{1,3}/\w{1,3}\^?\d?|rpm|ppm|psi|sec|min|db|rad|lux"
    r"|[mkhµμun]?(s|m|g|v|a|w|wh|pa|bar|hz|n|nm|l|t)|[cfk]|(volt|amp|watt|second|metre|meter|degree)s?",
    re.I,
)
_NO_READING = re.compile(NO_READING, re.I)


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int
    """How many rows stand above the data."""
    line: int = 0
    """The header's row, counting from 1; or 0 if there is none."""
    named: int = 0
    """How many cells the header row has."""
    has_values: bool = True
    """Whether a row with a number or a time was found below."""
    notes: tuple[Note, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    """By column: its cell in the first row between the header and the data."""


@lru_cache(maxsize=1024)
def is_value(cell: str) -> bool:
    """Tell a number, with or without a unit, or a time from a name."""
    if len(cell) >= 80:
        return False
    number, _, unit = cell.rpartition(" ")
    has_unit = number and _UNIT.fullmatch(unit) and unit[0] not in "[(" and _VALUE.fullmatch(number)
    return bool(_VALUE.fullmatch(cell) or has_unit or STAMP.fullmatch(cell))


def find_header(rows: list[list[str]], width: int, joins_rows: bool = True) -> Header:
    """Find the header among a table's first rows, whose cells are trimmed.

    It stands above the first row that has no word where the rows further down have values.
    """
    fewest = 2 if width > 2 else 1  # In a wider table, a row of one word is a title.
    filled = {
        place: _padded(row, width)
        for place, row in enumerate(rows)
        if sum(map(bool, row)) >= fewest or (place and any(map(is_value, row)))
    }
    plain_rows = {place: row for place, row in filled.items() if not COMMENT.match(row[0])}
    body = list(plain_rows.values())[len(plain_rows) // 2 :][-8:]
    valued = [
        column
        for column, cells in enumerate(zip(*body, strict=True))
        if sum(map(is_value, cells)) >= max(1, sum(map(_is_word, cells)))
    ]
    # A remark far beside the table does not make the table wider.
    used = max((sum(map(bool, row)) for row in body), default=width)

    def words(place: int) -> int:
        return sum(_is_word(filled[place][column]) for column in valued)

    def is_data(place: int) -> bool:
        row = filled[place]
        enough = sum(map(bool, row)) >= min(2, width) or place == max(filled)
        return enough and not words(place) and any(is_value(row[column]) for column in valued)

    def spread(place: int) -> int:
        return len(set(filled[place]) - {""})

    def merit(place: int) -> tuple[bool, bool, bool, int, bool, int]:
        row = filled[place]
        named = 2 * words(place) > len(valued)
        tells_time = any(map(names_time, row))
        return named, not _are_units(row), place in plain_rows, spread(place), tells_time, place

    first = next(filter(is_data, plain_rows), None)
    notes = []
    # A narrower table, of notes or settings, may stand above that of the readings.
    for place in (at for at in plain_rows if first is not None and at > first):
        is_names = words(place) >= max(2, len(valued) - 1) and not any(map(is_value, filled[place]))
        if is_names and spread(place) > max(spread(at) for at in filled if at < place):
            lost = sum(is_data(at) for at in plain_rows if at < place)
            text = f"rows 1 to {place} skipped (another table)"
            notes = [Note(text, Topic.SKIPPED_ROW, "above", lost)]
            first = next((at for at in plain_rows if at > place and is_data(at)), first)
            break
    above = [place for place in filled if first is not None and place < first]
    above = [place for place in above if 2 * sum(map(bool, filled[place])) >= used]
    if first is None:
        place = max(plain_rows or filled, key=lambda at: sum(map(bool, filled[at])), default=0)
    elif above:
        widest = max(map(spread, above))
        # Names such as `t, v` look like units, but units never come first.
        place = max(above, key=merit)
        if _are_units(filled[place]) or 2 * spread(place) <= widest:
            place = next(place for place in above if spread(place) == widest)
        # In one column, only an empty row tells a title from a header over a stray word.
        while width == 1 and place - 1 in above and not filled[place - 1][0].startswith("#"):
            place -= 1
    elif _are_numbered_names(filled[first], body[-1]):
        place = first
    else:
        note = Note("no header, so columns are numbered", Topic.HEADER, "none")
        return Header([f"column {column + 1}" for column in range(width)], first, notes=(note,))

    start = place + 1
    while start < (first or 0) and _is_caption(_padded(rows[start], width)):
        start += 1
    row = filled.get(place, [""] * width)
    names = [re.sub(r"^[#%] *(?=\w)", "", row[0]), *row[1:]]
    below = [_padded(rows[at], width) for at in range(place + 1, start)]
    if joins_rows:
        names = _with_neighbours(names, plain_rows.get(place - 1), below)
    names = unique(names)
    units = dict(zip(names, below[0], strict=True)) if below else {}
    notes += [Note(f"header in row {place + 1}", Topic.HEADER, "row")] if place else []
    if start > place + 1:
        skipped = f"row {start}" if start == place + 2 else f"rows {place + 2} to {start}"
        notes.append(Note(f"{skipped} skipped (units or captions)", Topic.HEADER, "units"))
    named = len(rows[place]) if rows else 0
    return Header(names, start, place + 1, named, first is not None, tuple(notes), units)


def _padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]


def _is_word(cell: str) -> bool:
    return cell.lower() not in GAPS and not is_value(cell) and not _NO_READING.fullmatch(cell)


def _is_caption(row: list[str]) -> bool:
    worded = len(row) > 1 and any(map(_is_word, row)) and not any(map(is_value, row))
    return worded or _are_units(row)


def _are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def _with_neighbours(
    names: list[str], above: list[str] | None, below: list[list[str]]
) -> list[str]:
    """Complete a header from the rows next to it, where it leaves names out or gives them twice."""

    def repeats(row: list[str]) -> int:
        return sum(map(bool, row)) - len(set(row) - {""})

    pairs = [(above, names)] if above else []
    pairs += [(names, row) for row in below[:1]]
    for upper, lower in pairs:
        # A merged cell has its text in its first column only.
        groups = [next(filter(None, upper[place::-1]), "") for place in range(len(upper))]
        joined = [
            f"{group} {name}".strip() if name and name != group else top or name
            for top, group, name in zip(upper, groups, lower, strict=True)
        ]
        has_blanks = any(name and not top for top, name in zip(upper[1:], lower[1:], strict=True))
        spans_columns = upper is names and has_blanks and not _are_units(lower)
        if (repeats(names) or spans_columns) and not repeats(joined):
            # The time and the label belong to no group, and keep the names that tell them.
            names = [
                next((cell for cell in (name, top) if _names_role(cell)), both)
                for top, name, both in zip(upper, lower, joined, strict=True)
            ]
            break
    for row in filter(None, (above, *below)):
        names = [
            name or (cell if _names_role(cell) else "")
            for name, cell in zip(names, row, strict=True)
        ]
    # pandas writes the name of its index in a row of its own.
    if below and below[-1][0] and not any(below[-1][1:]) and not _are_units(below[-1]):
        names[0] = below[-1][0] if _names_role(below[-1][0]) else names[0] or below[-1][0]
    return names


def _names_role(cell: str) -> bool:
    return names_time(cell) or plain(cell) in LABEL_NAMES


def _are_numbered_names(row: list[str], later: list[str]) -> bool:
    """Tell whether a row of numbers is a header, like the `0,1,2` that pandas writes."""
    cells = row[1:] if row[0] == "" else row
    if cells and plain(cells[-1]) in LABEL_NAMES:
        # `attack` may be a column's name, or the label of a first row.
        return plain(cells[-1]) not in TELLING
    over_decimals = not all(cell.isdigit() for cell in later)
    counted = [[str(first + n) for n in range(len(cells))] for first in (0, 1)]
    if len(cells) > 3:
        return cells == counted[0] or (cells == counted[1] and over_decimals)
    return cells == counted[0] and over_decimals
