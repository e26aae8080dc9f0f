"""Files in TSB-AD's layout: each is a unit, whose name says how many rows train."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.known.files import every_match, head_trains, matches, read_labelled
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.reading.formats import is_table
from sensorbench.datasets.records import Unit

PATTERN = "*_tr_*.csv*"
TRAINING_ROWS = re.compile(r"_tr_([1-9]\d*)[_.]", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Series(Unit):
    """One file. Its first rows train, anomalous or not, and the rest are the test."""

    training_labels: NDArray[Any] = field(kw_only=True)
    """No model sees them. They are for TSB-AD's protocol, which scores the training rows too."""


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
    rows, whole = int(count[1]), read_labelled(path, Layout(label="Label"), name)
    split = head_trains(path, whole, rows)
    return Series(name, split.train, split.test, training_labels=np.asarray(whole.labels)[:rows])
