"""Files, from their cells through a schema to tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.checks import check_one_sensor, check_reading
from sensorbench.datasets.reading.formats import open_cells
from sensorbench.datasets.reading.inference import infer_schemas, locate
from sensorbench.datasets.reading.inference.time_per_signal import stack_signals
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.parser import Parser
from sensorbench.datasets.reading.schema import Schema
from sensorbench.datasets.reading.spread_columns import with_joined_columns
from sensorbench.datasets.reading.steps import infer_steps
from sensorbench.datasets.reading.table import Table


def read_table(path: Path | str, layout: Layout | Schema = Layout()) -> Table:  # noqa: B008 (frozen)
    r"""Read a wide or long table, oldest row first.

    Parameters
    ----------
    path : str or path
        A file in any of the formats of docs/own-data.md.
    layout : Layout or Schema
        What cannot be inferred; or the schema of an earlier file, by which this one is read.

    Returns
    -------
    Table
        With rows of shape (n_rows, n_channels).

    Examples
    --------
    >>> _ = Path("log.csv").write_text("Time (ms);flow;pump\n0;1,5;on\n250;I/O Timeout;off\n")
    >>> table = read_table("log.csv")
    >>> table.times.tolist(), table.rows.to_dict("list")
    ([0.0, 0.25], {'flow': [1.5, nan], 'pump': ['on', 'off']})
    """
    if isinstance(layout, Layout):
        return parse_tables(open_tables([Path(path)], layout), 1, layout)[0]
    cells = open_table(Path(path), layout)
    return parse_cells(cells, locate(layout, cells))


def open_table(path: Path, how: Layout | Schema) -> Cells:
    """Return the cells of one file, with those joined that belong together."""
    if isinstance(how, Layout):
        layout, decimal = how, None
    else:
        layout, decimal = replace(how.layout, transpose=how.transposed), how.decimal
    machine = layout.unit or dict(layout.usual).get("unit")
    return _arranged(open_cells(path, replace(layout, unit=machine), decimal), layout)


def open_tables(paths: Sequence[Path], layout: Layout) -> list[Cells]:
    """Return the cells of a dataset's files. The first shows what the others leave open."""
    sources = [open_cells(paths[0], layout)]
    alike = replace(layout, transpose=sources[0].transposed or layout.transpose)
    sources += [open_cells(path, alike, sources[0].decimal) for path in paths[1:]]
    return [_arranged(cells, layout) for cells in sources]


def parse_tables(
    sources: list[Cells], training: int, layout: Layout, is_fleet: bool = False
) -> list[Table]:
    """Read files by one schema, which has the channels of the first so many, that are `training`.

    The list is emptied, so that each file's cells are let go as soon as it has rows.
    """
    schemas = infer_schemas(sources[:training], sources[training:], layout)
    check_reading(sources, schemas, training)
    if is_fleet:
        channels = schemas[0].with_optional_channels().channels
        schemas = [replace(schema, channels=channels) for schema in schemas]
    if layout.waveforms:
        schemas = with_waveforms(sources[0], schemas)
    sources.reverse()
    tables = [parse_cells(sources.pop(), schema) for schema in schemas]
    if training > 1 and not is_fleet:
        check_one_sensor(tables[:training])
    return tables


def with_waveforms(first: Cells, schemas: list[Schema]) -> list[Schema]:
    """Return the schemas with the sampling that the first file's waveforms have."""
    layout = schemas[0].layout
    if not layout.step:
        raise DataError(f"{first.source}: `waveforms` need a `step`, such as `0.1 s`; set one")
    raw = replace(schemas[0], layout=replace(layout, step=None), steps=None)
    for samples in (len(first),) if raw.roles.sensor else (2**15, 2**19, len(first)):
        table = parse_cells(first.head(samples), raw)
        if samples >= len(first) or table.times is None or np.ptp(table.times) > 20 * layout.step:
            break
    steps = infer_steps(table, layout.step)
    return [replace(schema, steps=steps) for schema in schemas]


def read_cells(path: Path | str) -> pd.DataFrame:
    r"""Read a table's columns as floats, text or dates, in the file's order and with no meaning.

    Parameters
    ----------
    path : str or path
        A file in any of the formats that `read_table` takes.

    Returns
    -------
    DataFrame of shape (n_rows, n_columns)

    Examples
    --------
    >>> _ = Path("log.csv").write_text("Pump 3\ntime,x,x\n2,1,on\n1,2,off\n")
    >>> read_cells("log.csv").to_dict("list")
    {'time': [2.0, 1.0], 'x': [1.0, 2.0], 'x.1': ['on', 'off']}
    """
    cells = open_cells(Path(path))
    frame: pd.DataFrame = pa.table({name: cells.values(name) for name in cells.names}).to_pandas()
    return frame


def parse_cells(cells: Cells, schema: Schema) -> Table:
    table = Parser(schema, cells.source).parse(cells)
    if table is None:
        raise DataError(f"{cells.source}: has no rows of data; fill it or take it away")
    return table


def _arranged(cells: Cells, layout: Layout) -> Cells:
    return stack_signals(with_joined_columns(cells, layout), layout)
