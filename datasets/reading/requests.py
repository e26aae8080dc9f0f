"""The rows of a request to a served model, read by the model's schema."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.typed import column_of
from sensorbench.datasets.reading.gaps import SENTINELS
from sensorbench.datasets.reading.inference.time_format import infer_time_format
from sensorbench.datasets.reading.notes import AmbiguousTimes
from sensorbench.datasets.reading.schema import Roles, Schema
from sensorbench.datasets.reading.spread_columns import calendar_columns

SOURCE = "The request"
_USUAL_TIMES = ("time", "timestamp", "datetime")
"""A request may give its times under these names, where a model has no schema to name them."""
_USUAL_LONG = (("sensor", "value"), ("tag", "value"))
"""The columns of a long request to a fleet that was trained on wide files."""


def request_columns(schema: Schema) -> list[str]:
    """Return the columns beside the channels, the machine and the group that a request may have."""
    roles, long = schema.roles, chain.from_iterable(long_columns(schema))
    names = (roles.date, *_times(schema), *long, roles.unit, *(one.column for one in roles.quality))
    parts, channels = calendar_columns(roles.left_out).values(), schema.names
    return [name for name in dict.fromkeys((*names, *parts)) if name and name not in channels]


def long_columns(schema: Schema) -> list[tuple[str, ...]]:
    """Return the ways in which a request may be long: the sensor's columns, then the value's."""
    if schema.roles.sensor:
        return [(*schema.roles.sensor, *schema.roles.readings)]
    is_fleet = schema.time and "unit" in dict(schema.layout.usual)
    return [way for way in _USUAL_LONG if is_fleet and set(way).isdisjoint(schema.names)]


def request_cells(rows: pd.DataFrame) -> Cells:
    """Return a request as cells. Its rows count from 0."""
    columns = {str(name): column_of(values) for name, values in rows.items()}
    if nested := [name for name, column in columns.items() if column is None]:
        raise DataError(f"{SOURCE}: column {nested[0]!r} holds lists; send one value in a cell")
    return replace(Cells.of(SOURCE, columns, decimal=None), lines=np.arange(len(rows)))


def locate_in_request(schema: Schema, cells: Cells, machine: str | None) -> Schema:
    """Return the schema as a request has it. Columns go by their exact names, which is quick."""
    known, names = schema.roles, set(cells.names)
    long = next((way for way in long_columns(schema) if names >= set(way)), ())
    is_long = bool(long)
    schema = schema.with_sent_extras(names)
    time = _first(names - set(schema.names), _times(schema))
    has_times = time and (known.date is None or known.date in names)
    run = _first(names, [column for role, column in schema.layout.usual if role == "group"])
    roles = Roles(
        time=time if has_times else None,
        date=known.date if has_times else None,
        group=tuple(dict.fromkeys(name for name in (machine, run) if name)),
        sensor=long[:-1] if is_long else (),
        readings=long[-1:] if is_long else tuple(cells.names),
        unit=known.unit if is_long == bool(known.sensor) and known.unit in names else None,
        quality=tuple(one for one in known.quality if one.column in names),
        left_out=known.left_out if is_long else {},
        machine=machine,
    )
    form = None
    try:
        if roles.time:
            form = infer_time_format(cells, roles.time, roles.date, schema.layout, schema.time)
    except AmbiguousTimes:
        if is_long or schema.extras:
            raise
    keeps_rows = schema.steps and not schema.steps.waveforms and not is_long
    return replace(schema, roles=roles, time=form, steps=None if keeps_rows else schema.steps)


def is_plain(rows: pd.DataFrame, schema: Schema) -> bool:
    """Tell whether the schema would change no cell, as all are numbers and none is a code."""
    values = rows.to_numpy()
    if values.dtype.kind not in "biuf" or schema.layout.missing:
        return False
    codes = [code for channel in schema.channels for code in channel.codes]
    return not (values <= max(SENTINELS)).any() and not (codes and np.isin(values, codes).any())


def _times(schema: Schema) -> Sequence[str]:
    if schema.roles.time:
        return [schema.roles.time]
    return _USUAL_TIMES if schema.layout.verbatim else ()


def _first(names: set[str], wanted: Sequence[str]) -> str | None:
    return next((name for name in wanted if name in names), None)
