"""Files in TSB-AD's layout: each is a unit, whose name says how many rows train."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.known.files import (
    every_match,
    head_trains,
    matches,
    need_rows,
    read_labelled,
)
from sensorbench.datasets.reading import Layout, read_cells
from sensorbench.datasets.reading.formats import is_table
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.records import Recording, Unit

PATTERN, LABEL = "*_tr_*.csv*", "Label"
TRAINING_ROWS = re.compile(r"_tr_([1-9]\d*)[_.]", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SeriesUnit(Unit):
    """One file. Its first rows train, anomalous or not, and the rest are the test."""

    path: Path = field(kw_only=True)

    def as_published(self) -> Unit:
        """Read the file as TSB-AD does, and test on all of it, the training rows included.

        Every column but the label is a channel, whatever its name suggests. Rows with an empty
        cell are dropped before the training rows are counted.
        """
        table = read_cells(self.path).dropna(axis=1, how="all").dropna(ignore_index=True)
        if others := list(table.select_dtypes(exclude=["number", "bool"])):
            raise DataError(
                f"{self.path}: column {others[0]!r} holds more than numbers, which TSB-AD's "
                "protocol cannot take; mend the column or take it out"
            )
        count = len(self.train[0])
        need_rows(self.path, len(table), count)
        labels = table.pop(find(LABEL, table.columns) or LABEL).to_numpy() != 0
        whole = Recording(self.name, table, labels=labels.astype(np.int8))
        return Unit(self.name, (replace(whole.cut(0, count), labels=None),), (whole,))


def holds_series(path: Path) -> bool:
    """Tell whether a path is a file in this layout, or a folder of them without settings."""
    files = matches(path, PATTERN) if path.is_dir() else [path]
    return not matches(path, "dataset.y*ml") and any(
        TRAINING_ROWS.search(file.name) for file in files
    )


def read(path: Path) -> tuple[Unit, ...]:
    files = [path] if path.is_file() else filter(is_table, every_match(path, f"**/{PATTERN}"))
    return tuple(map(_unit, files))


def _unit(path: Path) -> Unit:
    count = TRAINING_ROWS.search(path.name)
    if count is None:
        raise DataError(f"{path}: its name lacks `_tr_N`, the number of training rows; rename it")
    name = Path(path.name.removesuffix(".gz")).stem
    split = head_trains(path, read_labelled(path, Layout(label=LABEL), name), int(count[1]))
    return SeriesUnit(name, split.train, split.test, path=path.absolute())
