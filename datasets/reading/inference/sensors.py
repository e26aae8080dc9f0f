"""The sensors of a long table: which spellings are one sensor, and which cells are its values."""

import unicodedata
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.long_table import by_sensor, sensor_names, with_units
from sensorbench.datasets.reading.names import plain
from sensorbench.datasets.reading.numbers import parse_numbers
from sensorbench.datasets.reading.schema import Roles
from sensorbench.datasets.reading.times import time_cells

_FEWEST_READINGS = 10
"""Fewer say little about a sensor's level."""


def sensor_parts(cells: Cells, roles: Roles, verbatim: bool) -> dict[str, tuple[Cells, str]]:
    """Return each sensor's value cells, and the name of their column."""
    codes, names = sensor_names(cells, roles.sensor)
    first_spellings: dict[str, int] = {}
    for code in sorted(range(len(names)), key=names.__getitem__):
        key = unicodedata.normalize("NFKC", names[code]).casefold().rstrip(".")
        first = first_spellings.setdefault(key, code)
        if first != code and (verbatim or not _differ(cells, roles, codes == first, codes == code)):
            codes = np.where(codes == code, first, codes)

    value, order = roles.readings[0], by_sensor(codes)
    values = replace(cells, table=with_units(cells, roles, value).table.select([value])).take(order)
    edges = np.cumsum([0, *np.bincount(codes, minlength=len(names))])
    parts = {
        name: replace(values, table=values.table[start:stop], lines=values.lines[start:stop])
        for name, (start, stop) in zip(names, pairwise(edges), strict=True)
        if name and stop > start
    }
    return {name: (parts[name], value) for name in sorted(parts, key=plain)}


def _differ(cells: Cells, roles: Roles, rows: NDArray[np.bool_], others: NDArray[np.bool_]) -> bool:
    """`P` and `p` are two sensors if they report at the same times, or at different levels."""
    one, other = cells.take(np.flatnonzero(rows)), cells.take(np.flatnonzero(others))
    if roles.time and not roles.group:
        times, other_times = (time_cells(part, roles.time, roles.date) for part in (one, other))
        shared = pc.sum(pc.is_in(times, other_times.combine_chunks())).as_py()
        if 2 * shared > min(len(one), len(other)):
            return True
    lows, highs = [], []
    for part in (one, other):
        numbers = parse_numbers(part.table[roles.readings[0]], part.decimal)[0]
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) < _FEWEST_READINGS:
            return False
        lows.append(np.percentile(numbers, 10))
        highs.append(np.percentile(numbers, 90))
    return bool(max(lows) > min(highs))
