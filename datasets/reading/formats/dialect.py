"""How a text file's lines are written: separator, quotes, header and decimal mark."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit
from sensorbench.datasets.reading.dates import STAMP
from sensorbench.datasets.reading.formats.header import COMMENT, Header, find_header, is_value
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import is_unnamed, names_time, unique
from sensorbench.datasets.reading.notes import RowError
from sensorbench.datasets.reading.numbers import decimal_mark

RULE = re.compile(r"(?=.*[-=─═_]{3})[-=─═_+|:┼│├┤┬┴┌┐└┘\s]+")
"""A line that is drawn under a header, or round a table."""
_QUOTED = r'"(?:[^"]|"")*"'
_ALIGNED = {
    "spaces": re.compile(rf"{_QUOTED}|\S+"),
    "spaces, but not in times": re.compile(
        rf"{_QUOTED}|\d+[-/.]\w+[-/.]\d+ +\d\d?:\S+(?: [AP]M)?|\S+(?: [\[(]\S*[\])])?"
    ),
    "two spaces": re.compile(r"\S+(?: \S+)*"),
}
_UNCUT = re.compile(r"[\t;|]|,.*,|,$|[.:].*,.*\.")
LONGEST_QUOTE = 100
"""In lines."""


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are written, as its first lines show."""

    separator: str
    """One character; or, for aligned columns, what parts them in words."""
    header: Header
    """Its rows are counted in lines here."""
    decimal: str | None
    numeric: frozenset[str]
    """The columns that have begun with plain numbers."""
    fewest_cells: int
    """Some programs leave out the empty cells at the end of a row."""
    preamble: tuple[str, ...]
    """The lines above the data."""
    has_data: bool
    is_plain: bool
    """Whether Arrow can read the lines as they are."""

    @property
    def delimiter(self) -> str:
        return "\t" if self.separator in _ALIGNED else self.separator


def sniff(source: str, lines: list[str], layout: Layout) -> Dialect:
    """Find the separator, the header and the decimal mark."""
    if not any(line.strip() for line in lines):
        raise DataError(f"{source}: is empty; fill it or take it away")
    records, starts = _records(lines)
    records = ["" if RULE.fullmatch(record) else record for record in records]
    separator, width = _separator(records)
    if not layout.transpose:
        check_limit(source, width, "columns")
    rows = [split(record, separator) for record in records]
    for at in range(1, min(20, len(rows))) if separator in _ALIGNED else ():
        if 1 < len(rows[at - 1]) < width == len(rows[at]) > len(set(rows[at])):
            rows[at - 1] = _words_above(records[at - 1], records[at], separator) or rows[at - 1]
    header = find_header(rows, width, not layout.verbatim)
    body = [row for row in rows[header.start :] if len(row) == width][: 1 + 600 // width]
    last = max((at for row in body for at, cell in enumerate(row) if cell), default=0)
    if header.line and (names := _shifted(header, body)):
        header = replace(header, names=unique(names))
    elif separator != "," and 0 < header.named < last and _is_array(header, body[0][: last + 1]):
        *before, name = header.names[: header.named]
        items = (f"{name}[{place}]" for place in range(last + 2 - header.named))
        header = replace(header, names=unique([*before, *items, *header.names[last + 1 :]]))
    elif 0 < header.named <= last:
        first = next(record for record in records[header.start :] if record.strip())
        if header.named < width - 1 or not _are_row_names(first, body, header.names[0]):
            raise ragged(source, starts[header.start] + 1, width, header.named)
        header = replace(header, names=unique(["", *header.names[:-1]]))
    elif header.named > width:
        header = replace(header, names=unique([*header.names, *rows[header.line - 1][width:]]))
    decimal = layout.decimal or decimal_mark(cell for row in body for cell in row)
    number = re.compile(rf"[+-]?(?!0\d)\d*[{decimal or '.'}]?\d*([eE][+-]?\d+)?|NaN|nan|NA")
    numeric = frozenset(
        name
        for name, cells in zip(header.names, zip(*body, strict=True), strict=False)
        if any(cells) and all(map(number.fullmatch, cells)) and not names_time(name)
    )
    is_padded = separator in _ALIGNED or any(f'{separator} "' in line for line in lines)
    fewest = min(header.named or width, width)
    line = header.line and starts[header.line - 1] + 1
    preamble = tuple(records[: header.start])
    header = replace(header, start=starts[header.start], line=line)
    return Dialect(separator, header, decimal, numeric, fewest, preamble, bool(body), not is_padded)


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells, trimmed and without their quotes."""
    if separator in _ALIGNED:
        cells = _ALIGNED[separator].findall(line.replace("\t", "  "))
        cells = cells[1:] if cells[:1] in (["#"], ["%"]) else cells
        return [re.sub(r'(?s)^"(.*)"$', r"\1", cell).replace('""', '"') for cell in cells]
    if '"' not in line:
        return list(map(str.strip, line.split(separator)))
    try:
        cells = next(csv.reader([line.rstrip("\r\n ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def is_open(text: str) -> bool:
    """Tell whether a quoted cell goes on in the next line. An inch mark in a cell opens none."""
    return text.count('"') % 2 == 1 and bool(re.search(r'(^|[,;\t| ])"', text))


def ragged(source: str, line: int, cells: int, width: int) -> RowError:
    remedy = "add the missing separators, or put quotes around cells that hold one"
    return RowError(source, line, f"has {cells} cells where the header has {width}", remedy)


def _records(lines: list[str]) -> tuple[list[str], list[int]]:
    """Join the lines that a quoted cell spans. Return where each record starts, and the end."""
    if not any(map(is_open, lines)):
        return lines, list(range(len(lines) + 1))
    records, starts = [], [0]
    while starts[-1] < len(lines):
        start = starts[-1]
        ends = range(start + 1, min(start + LONGEST_QUOTE, len(lines)) + 1)
        end = next((end for end in ends if not is_open("".join(lines[start:end]))), start + 1)
        records.append("".join(lines[start:end]))
        starts.append(end)
    return records, starts


def _separator(records: list[str]) -> tuple[str, int]:
    """Return the separator that cuts most lines into the same number of cells, and that number."""
    records = [record for record in records if record.strip() and not record.startswith("sep=")]
    lines = [record for record in records if not COMMENT.match(record)]
    tail = lines[len(lines) // 2 :][-10:]

    def lacks_header(separator: str, width: int) -> bool:
        above = (split(record, separator) for record in records[:20])
        return not any(len(row) == width and not any(map(is_value, row)) for row in above)

    def misfit(choice: tuple[str, int]) -> tuple[bool, bool, float]:
        """The right separator cuts a header too, and leaves few cells with another in them."""
        cells = [cell for line in tail for cell in split(line, choice[0])]
        uncut = sum(bool(_UNCUT.search(cell)) for cell in cells) / len(cells)
        return uncut > 0.5, lacks_header(*choice), uncut

    found = []
    # A comma is last, as it may also be the decimal mark.
    for separator in "\t;|,":
        widths = Counter(len(split(line, separator)) for line in tail if separator in line)
        for width, count in widths.most_common(1):
            if width > 1 and 2 * count >= len(tail):
                found.append((separator, width))
    found.sort(key=misfit)
    uneven = [line for line in lines if "\t" in line.strip()]
    if any("\t\t" in line.strip() for line in tail) and len({x.count("\t") for x in uneven}) > 1:
        runs = {len(split(line, "two spaces")) for line in uneven}
        if len(runs) == 1 and not lacks_header("two spaces", *runs):  # Tabs pad the columns.
            return "two spaces", runs.pop()
    # Numbers such as 1,5 under names without a comma are not parted by it.
    with_commas = re.compile(r"\s*-?\d+(,\d+)?\s*|.*\d,\d+\s+-?\d+,\d.*\s*")
    if found and (
        found[0][0] != ","
        or "," in lines[0]
        or is_value(lines[0].strip())
        or not all(map(with_commas.fullmatch, lines[1:]))
    ):
        return found[0]
    aligned = []
    for separator in _ALIGNED:
        rows = [split(line, separator) for line in tail]
        for width, count in Counter(map(len, rows)).most_common(1):
            values = sum(sum(map(is_value, row)) for row in rows)
            if width > 1 and count > 0.7 * len(rows) and values >= len(rows):
                aligned.append((lacks_header(separator, width), separator, width))
    if not aligned:
        return "\t", 1
    return min(aligned, key=lambda choice: choice[0])[1:]


def _words_above(upper: str, lower: str, separator: str) -> list[str]:
    """Return the words over each name of an aligned header; or none, if some stand over no name."""
    tops, names = ([*_ALIGNED[separator].finditer(line.expandtabs())] for line in (upper, lower))
    over = [[a[0] for a in tops if a.start() == b.start() or a.end() == b.end()] for b in names]
    fits = sum(map(len, over)) == len(tops) and not any(is_value(name[0]) for name in names)
    return ["".join(words) for words in over] if fits else []


def _shifted(header: Header, body: list[list[str]]) -> list[str]:
    """Return the names where one of them stands over two columns, the date and the time of day."""
    names, first = header.names, body[0] if body else []
    for at, (day, time) in enumerate(pairwise(first)):
        is_split = STAMP.fullmatch(day) and ":" not in day and re.match(r"\d\d?:\d\d", time)
        spare = [n for n in range(at, len(first)) if is_unnamed(names[n]) and first[n]]
        if is_split and spare and spare[0] > at and not names_time(names[at + 1]):
            return [*names[: at + 1], "Time", *names[at + 1 : spare[0]], *names[spare[0] + 1 :]]
    return []


def _is_array(header: Header, row: list[str]) -> bool:
    """Tell a last name in the plural, over numbers that are all written alike."""
    shapes = {re.sub(r"\d", "0", cell) for cell in row[header.named - 1 :]}
    is_plural = re.match(r"[^(\[]*[a-z]{3}s\b", header.names[header.named - 1], re.I)
    return bool(is_plural) and len(shapes) == 1 and is_value(row[-1])


def _are_row_names(first_line: str, body: list[list[str]], first_name: str) -> bool:
    """R writes a name for each row, and none above them."""
    names = [row[0] for row in body]
    if len(set(names)) < len(names):
        return False
    if names_time(first_name):
        return all(STAMP.fullmatch(row[1]) for row in body) or names[:2] == ["1", "2"]
    return first_line.startswith('"') or all(name.isdigit() for name in names)
