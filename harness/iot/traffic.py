"""Labelling a table of packets or flows with the activity that a camera saw at the time."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sensorbench.adapters.arrays import Floats
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats import open_cells
from sensorbench.datasets.reading.formats.delimited import read_delimited
from sensorbench.datasets.reading.inference.time_format import read_times
from sensorbench.datasets.reading.names import find, listed, names_time, plain, require
from sensorbench.harness.iot.periods import ActivityPeriods

# As Wireshark, tshark, Zeek, Argus, nfdump, NFStream and CICFlowMeter name them.
_FLOW_STARTS = ("start", "starttime", "stime", "ts", "firstseen", "bidirectionalfirstseenms")
_STARTS = (*_FLOW_STARTS, "frametimeepoch")
_ENDS = ("end", "endtime", "lasttime", "ltime", "te", "lastseen", "bidirectionallastseenms")
_DURATIONS = {"duration": 1.0, "dur": 1.0, "durationms": 1e-3, "flowduration": 1e-6}
_FIRST_DATE = 1e8
"""Fewer seconds than this count from the start of a recording, not from 1970."""


@dataclass(frozen=True)
class Join:
    """How to bring the two files together."""

    offset: float = 0.0
    """Seconds by which the traffic's clock is ahead of the periods'."""
    start: str | None = None
    """The time of the periods' second 0, where they count from the start of a video."""
    rate: float = 1.0
    """How many of the periods' units make a second, where they count frames."""
    time: str | None = None
    end: str | None = None
    column: str = "label"
    day_first: bool | None = None


def label_traffic(periods: Path, traffic: Path, join: Join) -> tuple[pd.DataFrame, str]:
    """Return the traffic's rows as they stand, with a column of labels, and a line about it."""
    timeline = _read_periods(periods, join)
    cells = open_cells(traffic)
    if taken := find(join.column, cells.names):
        raise DataError(f"{traffic}: has a column {taken!r} already; name the new one by --column")
    starts, ends, used = _spans(cells, join)
    labels = timeline.label(starts, ends)
    count = np.count_nonzero(pd.notna(labels))
    if not count:
        raise DataError(
            f"{traffic}: no row lies in a period: it runs from {_range(starts, ends)}, and the "
            f"periods from {_range(timeline.edges, timeline.edges)}; set --start or --offset"
        )
    table = _as_written(traffic, cells).append_column(join.column, pa.array(labels, pa.string()))
    note = f"Labelled {count:,} of {len(labels):,} rows, by {listed(used)}."
    return table.to_pandas(strings_to_categorical=True, integer_object_nulls=True), note


def _read_periods(path: Path, join: Join) -> ActivityPeriods:
    cells = open_cells(path)
    start, end, label = (require(path, name, cells.names) for name in ("start", "end", "label"))
    starts, ends = _between(cells, start, end, join.day_first)
    labels = cells.text(label)
    if labels.null_count:
        raise cells.error(label, labels.is_null().index(True).as_py(), "is no label", "fill it in")
    if not np.isfinite(join.offset) or not 0 < join.rate < np.inf:
        raise DataError("--offset must be a number of seconds, and --rate a number above 0")
    if join.start and starts.min() > _FIRST_DATE:
        raise DataError(f"{path}: has dates of its own; leave out --start")
    starts, ends = _exact(np.array([starts, ends]) / join.rate + join.offset + _moment(join))
    return ActivityPeriods.of(starts, ends, np.asarray(labels))


def _moment(join: Join) -> float:
    if join.start is None:
        return 0.0
    cells = Cells("--start", pa.table({"time": [join.start]}), np.ones(1, np.int64))
    try:
        return float(read_times(cells, "time", Layout(day_first=join.day_first))[0])
    except DataError:
        raise DataError(f"--start is {join.start!r}; write it like 2024-01-31 13:45:00") from None


def _spans(cells: Cells, join: Join) -> tuple[Floats, Floats, list[str]]:
    """Return when each row starts and ends, and the columns that say so."""
    keys = {plain(name): name for name in cells.names}

    def column(given: str | None, usual: Iterable[str]) -> str | None:
        if given:
            return require(cells.source, given, cells.names)
        return next((keys[key] for key in usual if key in keys), None)

    start = column(join.time, _STARTS) or _clock(cells)
    if end := column(join.end, _ENDS):
        starts, ends = _between(cells, start, end, join.day_first)
        return _exact(starts), _exact(ends), [start, end]
    starts = _seconds(cells, start, join.day_first)
    duration = column(None, _DURATIONS)
    # Zeek writes a dash for the duration of a flow that has one packet.
    if not duration or not pa.types.is_floating((lengths := cells.values(duration)).type):
        return _exact(starts), _exact(starts), [start]
    seconds = np.nan_to_num(np.asarray(lengths), posinf=0).clip(0) * _DURATIONS[plain(duration)]
    return _exact(starts), _exact(starts + seconds), [start, duration]


def _clock(cells: Cells) -> str:
    clocks = sorted(filter(names_time, cells.names), key=lambda name: plain(name) == "date")
    if not clocks:
        raise DataError(f"{cells.source}: has no usual time column; name one of its own by --time")
    return clocks[0]


def _seconds(cells: Cells, name: str, day_first: bool | None) -> Floats:
    return read_times(cells, name, Layout(day_first=day_first), find("date", cells.names))


def _between(cells: Cells, start: str, end: str, day_first: bool | None) -> tuple[Floats, Floats]:
    starts, ends = _seconds(cells, start, day_first), _seconds(cells, end, day_first)
    if (ends < starts).any():
        raise cells.error(
            end, int((ends < starts).argmax()), "is before the start", "correct either"
        )
    return starts, ends


def _exact(seconds: Floats) -> Floats:
    """Round to microseconds, so that a row on a period's very edge stays there after the offset."""
    return np.round(seconds, 6)


def _range(starts: Floats, ends: Floats) -> str:
    def spelt(seconds: float) -> str:
        is_date = _FIRST_DATE < seconds < 5e9
        return f"{pd.Timestamp(seconds, unit='s'):%F %T}" if is_date else f"{seconds:g} s"

    return f"{spelt(starts.min())} to {spelt(ends.max())}"


def _as_written(path: Path, cells: Cells) -> Any:
    """Return a text file's numbers as text: as floats, long ids and stamps would lose digits."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return cells.table
    text = read_delimited(path, Layout(), as_text=True)
    return text.table.select(cells.names).take(np.searchsorted(text.lines, cells.lines))
