"""Parquet files, and folders of them that are partitioned as `key=value`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from sensorbench.datasets.limits import check_limit, check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.typed import cells_of
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import natural, unique


def read_parquet(path: Path, layout: Layout) -> Cells:
    files = [path]
    if path.is_dir():
        found = (file for pattern in ("*.parquet", "*.pq") for file in path.rglob(pattern))
        hidden = (".", "_")
        files = [
            f for f in found if not any(p.startswith(hidden) for p in f.relative_to(path).parts)
        ]
    tables, keys, rows, size = [], dict[str, None](), 0, 0
    for file in sorted(files, key=natural):
        with pyarrow.parquet.ParquetFile(file) as parquet:
            about = parquet.metadata
            rows += about.num_rows
            size += sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            check_shape(path, rows, about.num_columns)
            check_limit(path, size, "bytes")
            table = _flat(parquet.read())
        for key, value in _partition(file).items() if path.is_dir() else ():
            if key not in table.column_names:
                table = table.append_column(key, pa.repeat(value, len(table)))
                keys[key] = None
        tables.append(table)
    table = pa.concat_tables(tables, promote_options="permissive") if len(tables) > 1 else tables[0]
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return cells_of(path, columns, context=tuple(keys))


def parquet_batches(path: Path) -> Iterator[Cells]:
    """Yield one file's cells, a million or so at a time."""
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as parquet:
        before = 0
        for batch in parquet.iter_batches(2**20 // parquet.metadata.num_columns + 1):
            table = _flat(pa.table(batch))
            cells = cells_of(path, dict(zip(table.column_names, table.columns, strict=True)))
            yield replace(cells, lines=cells.lines + before)
            before += len(cells)


def _flat(table: Any) -> Any:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table.rename_columns(unique(table.column_names))


def _partition(file: Path) -> dict[str, str]:
    folders = takewhile(lambda folder: "=" in folder.name, file.absolute().parents)
    pairs = [folder.name.split("=", 1) for folder in folders]
    return {unquote(key): unquote(value) for key, value in reversed(pairs)}
