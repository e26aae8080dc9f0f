"""What the loaders of published datasets share."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading import Layout, Table
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.files import parse_cells
from sensorbench.datasets.reading.formats import open_cells
from sensorbench.datasets.reading.inference import infer_schemas
from sensorbench.datasets.reading.notes import Topic
from sensorbench.datasets.records import Fault, Recording, Task, Unit


class MissingFiles(DataError):
    """A dataset's folder lacks something. `load` adds how to get it."""


def first_match(folder: Path, *patterns: str) -> Path:
    """Return the file that matches the earliest of the patterns, in any letter case."""
    for pattern in patterns:
        if found := matches(folder, pattern):
            return found[0]
    raise MissingFiles(f"{folder / patterns[0].removeprefix('**/')} is missing.")


def every_match(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match, in any letter case and in order; there must be some."""
    first_match(folder, pattern)
    return matches(folder, pattern)


def matches(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match a glob in any letter case, without hidden and lock files."""
    any_case = re.sub("[A-Za-z]", lambda letter: f"[{letter[0]}{letter[0].swapcase()}]", pattern)
    return sorted(file for file in folder.glob(any_case) if not file.name.startswith((".", "~$")))


def read_published(source: Path | Cells, layout: Layout) -> Table:
    """Read a table as it stands: a protocol counts its rows, so none may be mended or left out."""
    layout = replace(layout, verbatim=True)
    cells = source if isinstance(source, Cells) else open_cells(source, layout)
    table = parse_cells(cells, infer_schemas([cells], [], layout)[0])
    for note in table.notes:
        if note.topic is Topic.ODD_CELLS:
            raise DataError(f"{cells.source}: would have {note}; use the original file")
    return table


def read_labelled(path: Path, layout: Layout, name: str, task: Task = Task.DETECTION) -> Recording:
    """Read a table that must have the layout's label column."""
    table = read_published(path, layout)
    if table.labels is None:
        raise DataError(
            f"{path}: has no labels in a column {layout.label!r}; use the original file"
        )
    return table.recording(name, task)


def without_first_row(path: Path) -> Cells:
    """Read a table but for the line under its header, which the reader may have left out itself."""
    cells = open_cells(path, Layout(verbatim=True))
    return cells.take(np.flatnonzero(cells.lines > cells.header_line + 1))


def need_rows(path: Path, rows: int, more_than: int) -> None:
    """Refuse a file that is too short for its dataset's protocol."""
    if rows <= more_than:
        raise DataError(
            f"{path}: has {rows:,} rows where its protocol needs more than {more_than:,}; "
            "use the whole file"
        )


def labelled(recording: Recording, fault: str | None = None) -> Recording:
    """Label every row: as this kind of fault, or else as normal."""
    labels = np.full(len(recording), fault is not None, np.int8)
    faults = () if fault is None else (Fault(0, len(recording), fault),)
    return replace(recording, labels=labels, faults=faults)


def head_trains(path: Path, recording: Recording, rows: int) -> Unit:
    """Train on the first rows, anomalous or not, and test on the rest."""
    need_rows(path, len(recording), rows)
    train = replace(recording.cut(0, rows), labels=None, faults=())
    return Unit(recording.name, (train,), (recording.cut(rows, len(recording)),))


def last_groups_test(folder: Path, recordings: Sequence[Recording], share: float) -> Unit:
    """Test on this share of the groups, at least one, taking the last by name."""
    groups = sorted({str(recording.group) for recording in recordings})
    if len(groups) < 2:
        raise MissingFiles(f"{folder} holds one person only, and it takes two.")
    held_out = groups[-max(int(len(groups) * share), 1) :]
    return Unit(
        "all",
        tuple(recording for recording in recordings if recording.group not in held_out),
        tuple(recording for recording in recordings if recording.group in held_out),
    )
