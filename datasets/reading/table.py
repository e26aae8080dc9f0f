"""Rows as channels, times and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.labels import anomalies, class_names, meaning
from sensorbench.datasets.reading.names import listed
from sensorbench.datasets.reading.notes import Note
from sensorbench.datasets.reading.schema import Schema
from sensorbench.datasets.reading.times import as_written
from sensorbench.datasets.records import Recording, Task, equal_runs

_BY_ROW = ("times", "labels", "groups", "machines", "lines", "stamps")


@dataclass(frozen=True, eq=False)
class Table:
    r"""What a file holds, and how it was read.

    Parameters
    ----------
    rows : DataFrame of shape (n_rows, n_channels)
        Channels only: floats with NaN for gaps, or words.
    times : ndarray of shape (n_rows,), optional
        Seconds; since 1970 in UTC where the file has dates.
    labels : ndarray of shape (n_rows,), optional
        As the file has them: floats or text.
    groups : ndarray of shape (n_rows,), optional
        Each row's run, person or machine. In a file, the rows of one group stand together.
    notes : tuple of str
        The schema in words, and what was skipped, put in order or taken for a gap.
    schema : Schema
        How the file was read. `read_table` and `stream_rows` take it in place of a layout.
    source : str
        The file's name, for messages.
    lines : ndarray of shape (n_rows,)
        Where each row stands in the file, counting from 1.
    stamps : Arrow array of length n_rows, optional
        The time cells, which `time_text` gives as text.
    repeated_hours : tuple of float
        Where no zone is known: the start of each hour that the clock went through twice.
    machines : ndarray of shape (n_rows,), optional
        Each row's machine, where a column names it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sensorbench.datasets.reading import read_table
    >>> _ = Path("log.csv").write_text("time,flow,label\n0,1.5,normal\n1,9.5,leak\n")
    >>> read_table("log.csv").recording("log").faults
    (Fault(start=1, stop=2, kind='leak', channels=()),)
    """

    rows: pd.DataFrame
    times: NDArray[np.float64] | None
    labels: NDArray[Any] | None
    groups: NDArray[Any] | None
    notes: tuple[Note, ...]
    schema: Schema
    source: str
    lines: NDArray[np.int64]
    stamps: Any = None
    repeated_hours: tuple[float, ...] = ()
    machines: NDArray[Any] | None = None

    @property
    def time_column(self) -> str | None:
        return self.schema.roles.time

    @cached_property
    def time_text(self) -> list[str] | None:
        """The time cells as the file gave them."""
        return None if self.stamps is None else as_written(self.stamps).fill_null("").to_pylist()

    def by_group(self) -> list[tuple[str | None, "Table"]]:
        """Return each group's name and rows; or the whole table, where it has no groups."""
        if self.groups is None:
            return [(None, self)]
        return [
            (self.groups[start], replace(self.cut(start, stop), groups=None))
            for start, stop in equal_runs(self.groups)
        ]

    def cut(self, start: int, stop: int) -> "Table":
        """Return rows `start` to `stop` as a table of their own."""
        if (start, stop) == (0, len(self.rows)):
            return self
        parts = {name: part[start:stop] for name, part in self._by_row().items()}
        return replace(self, rows=self.rows.iloc[start:stop].reset_index(drop=True), **parts)

    def take(self, rows: NDArray[np.intp]) -> "Table":
        """Return these rows, in this order."""
        parts = {name: part.take(rows) for name, part in self._by_row().items()}
        return replace(self, rows=self.rows.take(rows).reset_index(drop=True), **parts)

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """Return tables with the same columns as one."""
        if len(tables) == 1:
            return tables[0]
        parts: dict[str, Any] = {}
        for name in tables[0]._by_row():
            if name == "stamps":
                parts[name] = pa.chunked_array([one.time_text for one in tables], pa.string())
            else:
                parts[name] = np.concatenate([getattr(one, name) for one in tables])
        rows = pd.concat([one.rows for one in tables], ignore_index=True)
        return replace(tables[0], rows=rows, **parts)

    def _by_row(self) -> dict[str, Any]:
        return {name: part for name in _BY_ROW if (part := getattr(self, name)) is not None}

    def recording(self, name: str, task: Task = Task.DETECTION) -> Recording:
        """Return the table as one recording, with its labels as `task` needs them."""
        recording = Recording(name, self.rows, self.times)
        if self.labels is None:
            return recording
        if task == Task.DETECTION:
            normal = self.schema.layout.normal
            labels, faults = anomalies(self.labels, self.source, self.lines, normal)
            return replace(recording, labels=labels, faults=faults)
        classes = class_names(self.labels, self.source, self.lines)
        if task == Task.LABELLING:
            return replace(recording, labels=classes)
        if len({meaning(label) for label in set(classes)}) > 1:
            raise DataError(
                f"{self.source}: has the labels {listed(dict.fromkeys(classes))}, but "
                "classification takes one for each file; split the file, or set `task: labelling`"
            )
        return replace(recording, label=classes[0])
