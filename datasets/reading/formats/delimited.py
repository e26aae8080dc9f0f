"""CSV and its relatives, parsed by Arrow."""

import io
import re
from array import array
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensorbench.datasets.limits import check_limit, check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_text, trimmed
from sensorbench.datasets.reading.formats import casas, labview
from sensorbench.datasets.reading.formats.dialect import Dialect, sniff, split
from sensorbench.datasets.reading.formats.encoding import UTF_8, NotText, encoding_of
from sensorbench.datasets.reading.formats.header import SAMPLE_ROWS
from sensorbench.datasets.reading.formats.json_rows import read_json
from sensorbench.datasets.reading.formats.lines import (
    BLOCK_BYTES,
    EvenLines,
    arrow_table,
    parse_rows,
    whole_lines,
)
from sensorbench.datasets.reading.formats.typed import is_transposed, transposed
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.reading.notes import Note, RowError, Topic
from sensorbench.datasets.reading.numbers import comma_mark

PIECE_BYTES = 2**22


def read_delimited(
    path: Path, layout: Layout, decimal: str | None = None, as_text: bool = False
) -> Cells:
    """Read a text file. With `as_text` no number is parsed, so that long ids keep their digits."""
    sample, count, longest = _survey(path)
    encoding = layout.encoding or (encoding_of(path, sample) if sample else None)

    def text() -> io.TextIOWrapper:
        return io.TextIOWrapper(pa.input_stream(path), encoding or UTF_8, errors="replace")

    with text() as lines:
        head = list(islice(lines, SAMPLE_ROWS)) or [""]
    head[0] = head[0].removeprefix("\ufeff")
    if "".join(head[:3]).rstrip("\0").count("\0") > 1 or "\0" in head[0]:
        raise NotText(str(path))
    if head[0].startswith(labview.FIRST_LINE):
        return labview.read_lvm(path, layout)
    if head[0].lstrip().startswith(('{"', '[{"')):
        return read_json(path, layout)
    if casas.is_log(head):
        return casas.read_log(path, layout)

    dialect = sniff(str(path), head, layout)
    decimal = dialect.decimal or decimal

    if as_text or (decimal == "," and not dialect.decimal):
        dialect = replace(dialect, numeric=frozenset())
    header = dialect.header
    if machine := layout.unit and find(layout.unit, header.names):  # `007` and long serial numbers
        dialect = replace(dialect, numeric=dialect.numeric - {machine})
    check_shape(path, count, 1 if layout.transpose else len(header.names))
    table, block, notes = None, None, list(header.notes)
    if dialect.is_plain and encoding in (None, UTF_8):
        if path.suffix != ".gz" and path.stat().st_size > 2 * PIECE_BYTES:
            table, block = _parse_in_pieces(path, dialect, count + 1, longest)
        if table is None:
            table = parse_rows(str(path), dialect, header.start, longest)
    # Fewer rows than lines: a quoted cell spans several, or a quote is never closed.
    if table is None or header.start + len(table) < count or _has_other_lines(table, dialect):
        with text() as lines:
            rest = chain(head[header.start :], islice(lines, len(head), None))
            table, numbers = _parse_line_by_line(str(path), rest, dialect, longest, notes)
        block = None
    else:
        numbers = np.arange(len(table)) + header.start + 1
    # Among semicolons, only a program that thinks in commas puts quotes round `1,234` alone.
    is_quoted = re.search(r'(?m)^[^"\n].*"\d+,\d{3}"', "".join(head[header.start :][:20]))
    usual = "," if dialect.separator == ";" and not is_quoted else None
    decimal = decimal or comma_mark(table.columns, usual)
    cells = Cells(
        str(path),
        table,
        numbers,
        decimal,
        tuple(notes),
        header.line,
        encoding,
        block=block,
        units=header.units,
    )
    if not header.line and is_transposed(len(table), len(header.names), layout):
        return transposed(cells)
    return cells


def _has_other_lines(table: Any, dialect: Dialect) -> bool:
    """Tell whether comments, rules or the header stand among rows that Arrow took as they came."""
    if not all(map(is_text, table.columns)):
        first = table[0]
        return is_text(first) and bool(pc.any(pc.starts_with(first, "#")).as_py())
    above = {cell for line in dialect.preamble for cell in split(line, dialect.separator)} - {""}
    known = pa.array(sorted(above), pa.string())
    # Where lines begin with a separator, as in Markdown, the first column is empty.
    return bool(pc.any(pc.starts_with(table[0], "#")).as_py()) or any(
        pc.any(pc.is_in(trimmed(column), known)).as_py()
        or pc.any(pc.match_substring_regex(column, r"^[\s:]*[-=]{3}")).as_py()
        for column in table.columns[:2]
    )


def _parse_line_by_line(
    source: str, lines: Iterable[str], dialect: Dialect, longest: int, notes: list[Note]
) -> tuple[Any, Any]:
    """Return the table and each row's line. A file may end in a footer, or a line cut short."""
    even, data, numbers = EvenLines(source, dialect), pa.BufferOutputStream(), array("q")
    errors: list[RowError] = []

    for line in lines:
        for row in even.feed([line]):
            if isinstance(row, tuple):
                if errors:
                    raise errors[0]
                numbers.append(row[0])
                data.write(row[1].encode())
            elif isinstance(row, Note):
                notes.append(row)
            else:
                cells = split(line, dialect.separator)
                if (errors and len(cells) > 1) or len(cells) >= len(dialect.header.names):
                    raise errors[0] if errors else row
                errors.append(row)
    for row in even.finish():
        if isinstance(row, RowError):
            raise row

    for error in errors[:3]:
        text = f"row {error.row} skipped (an incomplete row at the end)"
        notes.append(Note(text, Topic.SKIPPED_ROW, "end"))
    # Quotes make a line at most three times as long.
    table = parse_rows(data.getvalue(), dialect, 0, 3 * longest) if numbers else pa.table({})
    return table, np.asarray(numbers)


def _parse_in_pieces(path: Path, dialect: Dialect, most_rows: int, longest: int) -> tuple[Any, Any]:
    """Parse a large, clean file straight into one array, which halves the memory that it needs."""
    size = path.stat().st_size
    with path.open("rb") as file:
        edges = [sum(map(len, islice(file, dialect.header.start)))]
        while edges[-1] < size:
            edges.append(min(size, file.seek(edges[-1] + PIECE_BYTES) + len(file.readline())))
    names = dialect.header.names
    numeric = [name for name in names if name in dialect.numeric]
    block = np.empty((len(numeric), most_rows))
    texts, rows = [], 0

    def piece(edge: tuple[int, int]) -> Any:
        with pa.OSFile(str(path)) as file:
            file.seek(edge[0])
            data = file.read_buffer(edge[1] - edge[0])
        return arrow_table(data, dialect, dialect.numeric, 0, PIECE_BYTES + longest, threads=False)

    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        for part in pool.map(piece, pairwise(edges)):
            for values, name in zip(block, numeric, strict=True):
                values[rows : rows + len(part)] = part[name].to_numpy()
            texts.append(part.drop_columns(numeric))
            rows += len(part)
    except ValueError:  # Arrow's errors, or more rows than the file had when it was counted.
        return None, None
    finally:
        pool.shutdown(cancel_futures=True)
    if not rows:
        return None, None
    table = pa.concat_tables(texts)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for values, name in zip(block, numeric, strict=True):
        columns[name] = pa.array(values[:rows], from_pandas=True)
    return pa.table({name: columns[name] for name in names}), (numeric, block[:, :rows])


def _survey(path: Path) -> tuple[bytes, int, int]:
    """Return a sample that is not ASCII, the number of lines, and a bound on the longest."""
    size = count = longest = run = 0
    sample = before = b""
    with pa.input_stream(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            if not sample and not block.isascii():
                sample = before + block if len(block) < BLOCK_BYTES else whole_lines(before + block)
            ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) or block.count(b"\r")
            size, count, run = size + len(block), count + ends, 0 if ends else run + len(block)
            longest, before = max(longest, run), block
            check_limit(path, size, "bytes")
            check_limit(path, count, "rows")
            check_limit(path, run, "bytes in one line")
    return sample, count, longest
