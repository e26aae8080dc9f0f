"""Rows from a pipe, as they arrive."""

import warnings
from collections.abc import Callable, Iterator
from itertools import count
from typing import IO

import numpy as np
import pandas as pd

from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.schema import Schema


def stream_rows(
    file: IO[bytes], layout: Layout | Schema | None = None, source: str = "standard input"
) -> Iterator[pd.DataFrame]:
    r"""Yield the channels of the complete lines that are there now, without waiting for more.

    A line that cannot be read is skipped, with a warning.

    Parameters
    ----------
    file : binary file
        CSV or JSON lines, wide or long. The rows keep the order in which they arrive.
    layout : Layout or Schema, optional
        With a schema, the rows are those that `read_table` gives. Without one, it is inferred
        from the first lines.
    source : str
        The pipe's name, for messages.

    Yields
    ------
    DataFrame of shape (n_rows, n_channels)
        Its index holds the time cells as text, under their column's name; or, without times, the
        row numbers and no name. No frame spans two recordings, and `attrs["recording"]` has its
        one's number and group.

    Examples
    --------
    >>> import io
    >>> [rows.to_dict() for rows in stream_rows(io.BytesIO(b"time,flow\n10:00,1.5\n"))]
    [{'flow': {'10:00': 1.5}}]
    """
    numbers: dict[str | None, int] = {}
    recordings = count()
    tell = once(lambda note: warnings.warn(f"{source}: {note}", stacklevel=2))
    for batch in Feed(layout or Layout(), source).follow(file):
        for note in batch.notes:
            tell(note)
        if (table := batch.table) is None:
            continue
        begins = {piece.start for piece in batch.pieces if piece.after_gap}
        order = batch.arrival_order()
        # Rows stay together that are of one piece, and came one after another.
        breaks = (np.diff(order) != 1) | np.isin(order[1:], [one.start for one in batch.pieces])
        for rows in np.split(order, np.flatnonzero(breaks) + 1):
            group = None if table.groups is None else table.groups[rows[0]]
            if group not in numbers or rows[0] in begins:
                numbers[group] = next(recordings)
            names = {} if group is None else {"/".join(table.schema.roles.group): group}
            part = table.cut(rows[0], rows[-1] + 1)
            index = part.lines if part.time_text is None else part.time_text
            frame = part.rows.set_axis(pd.Index(index, name=part.time_column))
            frame.attrs["recording"] = (numbers[group], names)
            yield frame


def once(tell: Callable[[Note], None]) -> Callable[[Note], None]:
    """Tell of every skipped line, but only once of whatever else may recur in each batch."""
    told: set[tuple[Topic, str]] = set()

    def tell_once(note: Note) -> None:
        if (note.topic, note.subject) not in told:
            tell(note)
        if note.topic is not Topic.SKIPPED_ROW and len(told) < 10_000:
            told.add((note.topic, note.subject))

    return tell_once
