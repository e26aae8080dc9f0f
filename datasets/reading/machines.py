"""The machines of a fleet, and which of them each row names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.gaps import GAPS
from sensorbench.datasets.reading.names import find, require
from sensorbench.datasets.reading.times import as_written

MACHINE_KINDS = (
    *("machine", "asset", "unit", "equipment", "device", "robot", "vehicle", "turbine", "host"),
    *("server", "pump", "motor", "engine", "compressor", "generator", "inverter", "chiller", "fan"),
    *("boiler", "truck", "drone", "station", "plant", "maschine", "anlage"),
)
"""What columns, files and folders are called after, where they are those of a fleet's machines."""
NO_NAMES = frozenset(GAPS) - {"na"}
"""Cells that name no machine. `NA` may be North America."""


def machine_key(name: str) -> str:
    """Return what the spellings of one name share: `p01 ` is `P01`, and `007` and `7.0` are `7`."""
    name = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    return re.sub(r"^0*(\d+)(\.0*)?$", r"\1", name)


def names_in(cells: Cells, column: str) -> Any:
    """Return a column of machines' names as coded text, which is empty where a row names none."""
    return as_written(cells.table[column]).fill_null("").combine_chunks().dictionary_encode()


def with_column(cells: Cells, name: str, column: Any) -> Cells:
    """Return the cells with this column in place of the one of its name, or else added."""
    if name not in cells.names:
        return replace(cells, table=cells.table.append_column(name, column))
    return replace(cells, table=cells.table.set_column(cells.names.index(name), name, column))


def spelt_alike(sources: Sequence[Cells], column: str) -> list[Cells]:
    """Return the files with each machine's name as it is first written."""
    first = dict.fromkeys(NO_NAMES, "")
    alike = []
    for cells in sources:
        own = require(cells.source, column, cells.names)
        coded = names_in(cells, own)
        names = [first.setdefault(machine_key(one), one) for one in coded.dictionary.to_pylist()]
        alike.append(with_column(cells, own, pa.array(names, pa.string()).take(coded.indices)))
    return alike


class Machines:
    """The machines that a model knows.

    Parameters
    ----------
    channels : dict of str to list of str
        Each machine's channels, by its name.
    column : str, optional
        The column that names the machine. Without one, all rows are those of `default`.
    """

    default: str | None = None
    """The machine of the rows that name none."""

    def __init__(self, channels: Mapping[str, Sequence[str]], column: str | None) -> None:
        self.channels, self.column = channels, column
        keys = Counter(map(machine_key, channels))
        self._by_key = {machine_key(n): n for n in channels if keys[machine_key(n)] == 1}

    def with_default(self, default: str | None, column: str | None) -> "Machines":
        """Return the same machines, for rows that name them otherwise."""
        other = copy(self)
        other.default, other.column = default, column
        return other

    def find(self, name: str) -> str | None:
        """Return the model's spelling of a machine's name, or None if it has no such machine."""
        return name if name in self.channels else self._by_key.get(machine_key(name))

    def known_rows(self, cells: Cells) -> tuple[Cells, dict[str, int]]:
        """Return the rows of known machines, spelt as the model has them, and count the others.

        The result always has the `column`. It is empty in the rows that belong to no machine.
        """
        if self.column is None:
            return cells, {}
        column = find(self.column, cells.names)
        if column is None:
            same = pa.repeat(pa.scalar(self.default, pa.string()), len(cells))
            return with_column(cells, self.column, same), {}
        coded = names_in(cells, column)
        written, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        found = [self.find(name) if name else self.default for name in written]
        cells = with_column(cells, column, pa.array(found, pa.string()).take(coded.indices))
        strangers = [code for code, name in enumerate(written) if name and not found[code]]
        if not strangers:
            return cells, {}
        counts = np.bincount(codes)
        unknown = {written[code]: int(counts[code]) for code in strangers}
        return cells.take(np.flatnonzero(~np.isin(codes, strangers))), unknown
