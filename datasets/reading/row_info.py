"""When each row was logged, by whom and under which label: all of it but its readings."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_sorted, is_text
from sensorbench.datasets.reading.times import as_written

State = dict[str, NDArray[Any]]
"""What a reader keeps between batches, as arrays that need no pickle."""


@dataclass(frozen=True, eq=False)
class RowInfo:
    """Arrays of one length. Those that a file does not have are None."""

    lines: NDArray[np.int64]
    stamps: Any = None
    times: Any = None
    local: Any = None
    """The times as the local clock shows them."""
    groups: Any = None
    labels: Any = None
    places: Any = None
    """In a long table: each reading's place among the channels."""
    values: Any = None
    runs: Any = None
    """In a long table: a number for each reading's group, which lasts from batch to batch."""
    machines: Any = None
    arrived: Any = None
    """Where readings wait for a time: when each came, by `time.monotonic`."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: NDArray[np.intp]) -> "RowInfo":
        parts: Any = (getattr(self, one.name) for one in fields(self))
        return RowInfo(*[None if part is None else part.take(rows) for part in parts])  # type: ignore[arg-type]

    @classmethod
    def joined(cls, parts: Sequence["RowInfo"]) -> "RowInfo":
        if len(parts) == 1:
            return parts[0]
        joined: dict[str, Any] = {}
        for name in (one.name for one in fields(cls) if getattr(parts[0], one.name) is not None):
            arrays = [getattr(part, name) for part in parts]
            if name == "stamps":
                chunks = [chunk for array in arrays for chunk in as_written(array).chunks]
                joined[name] = pa.chunked_array(chunks, pa.string())
            else:
                joined[name] = np.concatenate(arrays)
        return cls(**joined)

    def state(self) -> State:
        """Return the info as plain arrays, for `restored`."""
        parts = {one.name: getattr(self, one.name) for one in fields(self)}
        parts["stamps"] = np.asarray(as_written(self.stamps))
        return {
            name: part.astype(str) if part.dtype == object else part
            for name, part in parts.items()
            if part is not None
        }

    @classmethod
    def restored(cls, state: State) -> "RowInfo":
        parts: dict[str, Any] = {
            name: part.astype(object) if part.dtype.kind == "U" else part
            for name, part in state.items()
        }
        return cls(**parts | {"stamps": pa.chunked_array([parts["stamps"]], pa.string())})

    def order(self, runs: NDArray[np.intp]) -> NDArray[np.intp] | None:
        """Return the order by these numbers and then by time, unless the rows stand in it."""
        is_on = (self.times[1:] >= self.times[:-1]) | (runs[1:] > runs[:-1])
        return None if is_sorted(runs) and is_on.all() else np.lexsort((self.times, runs))

    def group_codes(self) -> NDArray[np.intp]:
        """Return a number for each row's group, in the order in which the groups appear."""
        return np.zeros(len(self), np.intp) if self.groups is None else pd.factorize(self.groups)[0]


def labels_in(cells: Cells, name: str) -> NDArray[Any] | None:
    """Return a column of labels as floats or as text; or None if it is empty."""
    codes, names = cells.coded(name)
    if names.null_count == len(names):
        return None
    values = Cells.of("", {name: names}, decimal=cells.decimal).values(name)
    # `null` and `-` are gaps in a channel, but can be the name of a class.
    if is_text(values) or values.null_count == len(values):
        values = names.fill_null("")
    return np.asarray(np.asarray(values)[codes])
