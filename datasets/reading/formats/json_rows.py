"""JSON and JSON lines: records, columns, or either of them inside an envelope."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
from numpy.typing import ArrayLike

from sensorbench.datasets.limits import check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.encoding import read_text
from sensorbench.datasets.reading.formats.header import is_value
from sensorbench.datasets.reading.formats.typed import cells_of
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import unique
from sensorbench.datasets.reading.notes import Note, RowError, Topic

Record = dict[str, Any]
_LONGEST_LIST = 64
_SAMPLE_CHARACTERS = 2**18
_BETWEEN = re.compile(r"[\s,]*")
_FLAT_TYPES = {pa.float64(), pa.int64(), pa.string()}
_tidy = lru_cache(maxsize=16)(unique)


def read_json(path: Path, layout: Layout) -> Cells:
    text, decoder = read_text(path, "bytes of JSON", layout.encoding), json.JSONDecoder()
    if len(text) > _SAMPLE_CHARACTERS and (flat := _flat_lines(str(path), text)):
        return flat
    documents: list[Any] = []
    starts, notes = [], []
    line, start, end = 1, 0, 0
    while (after := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, after), after
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            rest = text[start:].rstrip()
            if not documents or "\n" in rest or (error.pos < start + len(rest) and rest[-1] == "}"):
                raise not_json(str(path), error.lineno, error) from None
            notes.append(
                Note(f"row {line} skipped (an incomplete row at the end)", Topic.SKIPPED_ROW)
            )
            break
        documents.append(document)
        starts.append(line)
    cells = record_cells(str(path), documents, starts, is_whole=len(documents) == 1)
    return replace(cells, notes=(*notes, *cells.notes))


def not_json(source: str, line: int, error: Exception) -> RowError:
    problem = f"is not JSON ({getattr(error, 'msg', 'nested too deeply')})"
    return RowError(source, line, problem, "correct or delete it")


def record_cells(
    source: str, documents: Sequence[Any], starts: ArrayLike, is_whole: bool = False
) -> Cells:
    """Return the rows in some documents, given the lines that they start on.

    In a document that `is_whole`, rows are counted in place of lines.
    """
    if not is_whole and (flat := _flat_cells(source, documents, starts)):
        return flat
    records, lines, names, outer = [], [], dict[str, None](), set[str]()
    for line, document in zip(np.asarray(starts).tolist(), documents, strict=True):
        for envelope, record in _records(document, {}, is_whole):
            outer |= envelope.keys() - record.keys()
            records.append(envelope | record)
            names |= dict.fromkeys(records[-1])
            lines.append(line)
    check_shape(source, len(records), len(names))
    columns = {name: [record.get(name) for record in records] for name in names}
    context = tuple(tidy for name, tidy in zip(names, unique(names), strict=True) if name in outer)
    cells = cells_of(source, columns, context=context, decimal=None)
    return cells if is_whole or not cells.names else replace(cells, lines=np.array(lines))


def flat_lists(source: str, lists: Sequence[bytes]) -> Cells | None:
    """Return many flat records from JSON lists of them, with no Python object for each.

    They are cut into lines. A cut within a record breaks that line, and gives None.
    """
    if sum(map(len, lists)) <= _SAMPLE_CHARACTERS:
        return None
    tidy = [each.translate(None, b"\r\n").strip() for each in lists]
    if not all(each.startswith(b"[") and each.endswith(b"]") for each in tidy):
        return None
    lines = b"\n".join(each[1:-1] for each in tidy).replace(b"},", b"}\n")
    return _flat_lines(source, lines.decode())


def _flat_cells(source: str, records: Sequence[Any], starts: ArrayLike) -> Cells | None:
    """Return records that hold only numbers and text, which Arrow takes apart many times faster."""
    if set(map(type, records)) != {dict}:
        return None
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_shape(source, len(records), len(names))
    try:
        table = pa.Table.from_struct_array(pa.array(records, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):  # Numbers and words, in one column.
        return None
    if not names or not _FLAT_TYPES.issuperset(table.schema.types):
        return None
    if table.column_names != names:
        table = table.select(names)
    if (tidy := _tidy(tuple(names))) != names:
        table = table.rename_columns(tidy)
    return Cells(source, table, np.asarray(starts))


def _flat_lines(source: str, text: str) -> Cells | None:
    """Have Arrow parse a long file, if every line is a flat record like those at its start."""
    count = text.count("\n") + (not text.endswith("\n"))
    try:
        records = [json.loads(line) for line in text[:_SAMPLE_CHARACTERS].split("\n")[:-1]]
        if not (sample := _flat_cells(source, records, np.arange(len(records)))):
            return None
        check_shape(source, count, len(sample.names))
        # Left to find the types itself, Arrow drops the zones of times and crashes on deep nesting.
        names = dict.fromkeys(chain.from_iterable(records))
        schema = pa.schema(zip(names, sample.table.schema.types, strict=True))
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
        table = pyarrow.json.read_json(pa.BufferReader(text.encode()), parse_options=options)
    except (ValueError, pa.ArrowException):  # The general reader names the fault, if it is one.
        return None
    if len(table) != count:
        return None
    return Cells(source, table.rename_columns(sample.names), np.arange(1, count + 1))


def _records(value: Any, envelope: Record, is_whole: bool) -> Iterator[tuple[Record, Record]]:
    """Yield each row, and the fields around it."""
    if isinstance(value, list) and value and all(isinstance(one, list | dict) for one in value):
        for item in value:
            yield from _records(item, envelope, False)
    elif not isinstance(value, dict):
        cells = value if isinstance(value, list) else [value]
        if is_whole:
            yield from ((envelope, {"column 1": cell}) for cell in cells)
        elif cells:
            yield envelope, {f"column {place + 1}": cell for place, cell in enumerate(cells)}
    elif isinstance(value.get("columns"), list) and (key := _key_of_rows(value)):
        around = {name: cell for name, cell in _fields("", value) if not isinstance(cell, list)}
        index = value.get("index") or range(len(value[key]))
        for name, row in zip(index, value[key], strict=True):
            record = dict(zip(map(str, value["columns"]), row, strict=True))
            yield envelope | around, {"Unnamed: 0": name} | record if key == "data" else record
    elif is_whole and (rows := _keyed_rows(value)):
        yield from ((envelope, row) for row in rows)
    else:
        fields = dict(_fields("", value))
        inner = _inner_rows(fields, is_whole)
        around = {name: cell for name, cell in _spread(fields) if not _is_in(name, inner)}
        if not inner:
            yield envelope, around
        elif isinstance(fields[inner[0]][0], list | dict):
            for name in inner:
                series = {"series": name} if len(inner) > 1 else {}
                yield from _records(fields[name], envelope | around | series, False)
        else:
            for row in zip(*(fields[name] for name in inner), strict=True):
                yield envelope | around, dict(zip(inner, row, strict=True))


def _key_of_rows(table: Record) -> str | None:
    """Beside `columns`, pandas lists the rows as `data`, and InfluxDB as `values`."""
    return next(
        (key for key in ("data", "values", "rows") if isinstance(table.get(key), list)), None
    )


def _fields(prefix: str, record: Record) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(f"{prefix}{key}.", value)
        else:
            yield prefix + key, value


def _spread(fields: Record) -> Iterator[tuple[str, Any]]:
    """Give each item of a short list of numbers a field, as for the axes of a vector."""
    for name, value in fields.items():
        if not isinstance(value, list):
            yield name, value
        elif len(value) <= _LONGEST_LIST and all(isinstance(one, int | float) for one in value):
            yield from ((f"{name}[{place}]", one) for place, one in enumerate(value))
        else:
            yield name, []


def _is_in(name: str, lists: list[str]) -> bool:
    return name in lists or name.rpartition("[")[0] in lists


def _inner_rows(fields: Record, is_whole: bool) -> list[str]:
    """Return the fields that list rows of one kind, or the fields that are columns."""
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and value}
    kinds = (list, dict) if is_whole else (dict,)
    nested = [
        name for name, rows in lists.items() if isinstance(rows[0], kinds) or _is_series(rows)
    ]
    if nested:
        main = max(nested, key=lambda name: len(lists[name]))
        if not isinstance(first := lists[main][0], dict):
            return [main]
        firsts = {name: lists[name][0] for name in nested}
        return [n for n, row in firsts.items() if isinstance(row, dict) and set(row) == set(first)]
    longest = max(map(len, lists.values()), default=0)
    is_record = len(lists) < len(fields) and longest <= 4
    return (
        [name for name in lists if len(lists[name]) == longest]
        if is_whole and not is_record
        else []
    )


def _is_series(rows: list[Any]) -> bool:
    """Tell the pairs of a time since 1970 and a value that Prometheus and Graphite write."""
    is_pair = isinstance(rows[0], list) and len(rows[0]) == 2
    return is_pair and any(re.match(r"1\d{9}", str(cell)) for cell in rows[0])


def _keyed_rows(value: Record) -> list[Record]:
    """Return the rows of `{time: {column: cell}}`, or of pandas' `{column: {row: cell}}`."""
    if not value or not all(isinstance(inner, dict) and inner for inner in value.values()):
        return []
    if all(map(is_value, value)):
        return [{"Unnamed: 0": key} | dict(_fields("", row)) for key, row in value.items()]
    keys = dict.fromkeys(key for column in value.values() for key in column)
    if not all(map(is_value, keys)):
        return []
    return [{"Unnamed: 0": key} | {name: value[name].get(key) for name in value} for key in keys]
