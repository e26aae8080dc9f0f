"""The column that names the machine, where the user has not said which it is."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags
from sensorbench.datasets.reading.inference import keys
from sensorbench.datasets.reading.inference.roles import assign_roles
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.long_table import sensor_names
from sensorbench.datasets.reading.machines import MACHINE_KINDS, NO_NAMES, names_in
from sensorbench.datasets.reading.names import find, plain, tokens


def machine_column(training: Sequence[Cells], layout: Layout) -> str | None:
    """Return a column that is called like `asset` or `pump_id`, and names several machines."""
    first, taken = training[0], (*layout.use, *layout.words, *layout.drop, layout.sensor or "")
    columns = [name for name in first.names if is_machine_column(name) and not find(name, taken)]
    columns = [name for name in columns if all(find(name, one.names) for one in training)]
    for column in columns:
        names = {
            name
            for cells in training
            for name in names_in(cells, find(column, cells.names) or column).dictionary.to_pylist()
            if name.lower() not in NO_NAMES
        }
        is_named = flags(first.words(column).is_valid())
        named = first if is_named.all() else first.take(np.flatnonzero(is_named))
        if len(names) > 1 and len(named) and _names_machines(named, layout, column, names):
            return column
    return None


def is_machine_column(name: str) -> bool:
    words = set(tokens(name)) - keys.ID_WORDS or {""}
    return len(words) == 1 and words.pop().removesuffix("id") in MACHINE_KINDS


def _names_machines(cells: Cells, layout: Layout, column: str, names: set[str]) -> bool:
    roles, is_bare_unit = assign_roles(cells, layout), plain(column) == "unit"
    are_numbers = all(re.fullmatch(r"[-+\d.,e]+", name) for name in names)
    if is_bare_unit and (keys.describes(cells, column) or (are_numbers and not roles.time)):
        return False  # Units of measure; or numbered runs to failure, each with its own cycles.
    if roles.sensor:
        # The devices of a home are its sensors.
        sensor = [name for name in roles.sensor if name != column]
        return bool(sensor) and plain(column) != "device" and _share(cells, column, sensor)
    if column in roles.group:
        return True
    if column in (roles.time, roles.label):
        return False
    # `pump` may as well hold `on` and `off`, or a speed.
    is_called_so = keys.names_machine(column) or keys.names_id(column) or "name" in tokens(column)
    if are_numbers:
        looks_right = is_called_so and all(name.isdigit() for name in names)
    else:
        looks_right = is_called_so or all(re.match(r"[^\W\d].*\d", name) for name in names)
    # Each machine's rows stand together, or they would have been found to take turns.
    codes = names_in(cells, column).indices
    changes = pc.sum(pc.not_equal(codes[1:], codes[:-1])).as_py() or 0
    return looks_right and changes < len(names) and not keys.are_states(names)


def _share(cells: Cells, column: str, sensor: Sequence[str]) -> bool:
    """Tell whether most of a long table's sensors are on several machines, or it has only one."""
    machines, sensors = names_in(cells, column).indices.to_numpy(), sensor_names(cells, sensor)[0]
    owners = pd.Series(machines).groupby(sensors).nunique()
    return bool(machines.max() == 0 or (owners > 1).mean() >= 0.5)
