"""Formats in which each signal has times of its own: National Instruments' TDMS and PX4's ULog."""

import io
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.typed import cells_of, long_cells
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find, listed, suggestion
from sensorbench.datasets.reading.notes import Note, Topic


def read_tdms(path: Path, layout: Layout) -> Cells:
    from nptdms import TdmsFile

    with TdmsFile.open(path) as file:
        groups = {group.name: group for group in file.groups()}
        channels = [
            one for name in _chosen(path, groups, layout) for one in groups[name].channels()
        ]
        channels = [channel for channel in channels if len(channel)]
        check_limit(path, sum(map(len, channels)), "cells")
        counts = Counter(channel.name for channel in channels)
        named = {
            one.name if counts[one.name] == 1 else f"{one.group_name}/{one.name}": one
            for one in channels
        }
        is_dated = all(_has_start(channel) for channel in channels)
        signals = {name: (_time_track(one, is_dated), one[:]) for name, one in named.items()}
    time = "time" if is_dated else "time (s)"
    tracks = [times for times, _ in signals.values()]
    if all(times is not None for times in tracks):
        if not all(np.array_equal(times, tracks[0]) for times in tracks):
            return long_cells(path, time, signals)
    elif len({len(values) for _, values in signals.values()}) > 1:
        raise DataError(
            f"{path}: has channels of different lengths and without times, in the groups "
            f"{listed(groups)}; name one group as `sheet`"
        )
    columns = {time: tracks[0]} if tracks and tracks[0] is not None else {}
    return cells_of(path, columns | {name: values for name, (_, values) in signals.items()})


def read_ulog(path: Path, layout: Layout) -> Cells:
    from pyulog import ULog

    with redirect_stdout(io.StringIO()):  # It prints, where `predict` writes its rows.
        log = ULog(str(path), disable_str_exceptions=True)
    topics = {one.name + (f"_{one.multi_id}" if one.multi_id else ""): one for one in log.data_list}
    signals = {
        f"{topic}.{field}": (topics[topic].data["timestamp"].astype(np.int64), values)
        for topic in _chosen(path, topics, layout)
        for field, values in topics[topic].data.items()
        if not field.startswith(("timestamp", "_padding"))
    }
    notes = [Note("parts of the log are damaged", Topic.SKIPPED_ROW)] if log.file_corruption else []
    return long_cells(path, "time (us)", signals, *notes)


def _chosen(path: Path, groups: dict[str, Any], layout: Layout) -> list[str]:
    if layout.sheet is None:
        return list(groups)
    found = find(layout.sheet, groups)
    if found is None:
        raise DataError(
            f"{path}: has no group {layout.sheet!r}; {suggestion(layout.sheet, groups)}"
        )
    return [found]


def _has_start(channel: Any) -> bool:
    """A waveform that has no start is given that of LabVIEW's calendar, in 1904."""
    start = channel.properties.get("wf_start_time")
    return isinstance(start, np.datetime64) and bool(start > np.datetime64("1970"))


def _time_track(channel: Any, is_dated: bool) -> Any:
    if "wf_increment" not in channel.properties:
        return None
    about = channel.properties
    seconds = about.get("wf_start_offset", 0.0) + about["wf_increment"] * np.arange(len(channel))
    if not is_dated:
        return seconds
    return about["wf_start_time"] + np.round(seconds * 1e9).astype("timedelta64[ns]")
