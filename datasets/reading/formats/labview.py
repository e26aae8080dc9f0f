"""LabVIEW's text files: a preamble, then segments that each have a header of their own."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.encoding import read_text
from sensorbench.datasets.reading.formats.typed import cells_of, long_cells
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import unique
from sensorbench.datasets.reading.numbers import parse_numbers

FIRST_LINE = "LabVIEW Measurement"
_X = re.compile(r"X_Value(\.\d+)?")


def read_lvm(path: Path, layout: Layout) -> Cells:
    text = read_text(path, "bytes", layout.encoding)
    separator = "," if re.search(r"(?m)^Separator.Comma", text) else "\t"
    about: dict[str, list[str]] = {}
    segments: list[tuple[dict[str, list[str]], list[int], list[list[str]]]] = []
    is_special = False
    for number, line in enumerate(text.splitlines(), 1):
        cells = line.split(separator)
        if cells[0].endswith("_Special***"):
            is_special = cells[0].startswith("***Start")
        elif is_special or not line.strip(separator + " "):
            continue
        elif cells[0][:1].isalpha() or cells[0].startswith("***"):
            about = about | {cells[0]: cells[1:]}
        elif "X_Value" in about:
            if not segments or segments[-1][0] is not about:
                segments.append((about, [], []))
            segments[-1][1].append(number)
            segments[-1][2].append(cells)
    if not segments:
        raise DataError(f"{path}: has no rows of data; fill it or take it away")

    decimal = (about.get("Decimal_Separator") or ["."])[0].strip() or "."
    parts = [_segment(about, rows, decimal) for about, _, rows in segments]
    table = pa.concat_tables(parts, promote_options="default")
    clocks = [name for name in table.column_names if _X.fullmatch(name)]
    if all(table[name].equals(table[clocks[0]]) for name in clocks):
        columns = {"time": table[clocks[0]]}
        columns |= {name: table[name] for name in table.column_names if name not in clocks}
        lines = np.concatenate([numbers for _, numbers, _ in segments])
        return replace(cells_of(path, columns), lines=lines, decimal=decimal)
    signals = {}
    for clock in clocks:
        name = table.column_names[table.column_names.index(clock) + 1]
        own = table.select([clock, name]).drop_null()
        signals[name] = np.asarray(own[clock]), parse_numbers(own[name], decimal)[0]
    return long_cells(path, "time", signals)


def _segment(about: dict[str, list[str]], rows: list[list[str]], decimal: str) -> Any:
    """Return a segment's columns as text, and each `X_Value` as timestamps."""
    names = unique(["X_Value", *about["X_Value"]])
    columns = {
        name: pa.chunked_array([[row[place] if place < len(row) else "" for row in rows]])
        for place, name in enumerate(names)
    }

    def field(key: str, place: int, default: str) -> str:
        cells = about.get(key, [])
        return (cells[place : place + 1] or cells[:1] or [""])[0].replace(",", ".") or default

    for place, name in enumerate(names):
        if _X.fullmatch(name):
            seconds = parse_numbers(columns[name], decimal)[0]
            if np.isnan(seconds).all():
                first, step = float(field("X0", place, "0")), float(field("Delta_X", place, "1"))
                seconds = first + step * np.arange(len(rows))
            start = pd.Timestamp(
                f"{field('Date', place, '1970/01/01')} {field('Time', place, '')[:18]}"
            )
            columns[name] = pa.array(start + pd.to_timedelta(seconds, unit="s")).cast(
                "timestamp[ns]"
            )
    return pa.table(columns)
