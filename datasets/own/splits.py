"""Cutting recordings at gaps, and holding some out where the folder does not."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.own.periods import times_beside
from sensorbench.datasets.own.settings import Split
from sensorbench.datasets.reading import Layout, Table
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.inference.time_format import read_times
from sensorbench.datasets.reading.labels import IGNORED, meaning
from sensorbench.datasets.reading.names import find, suggestion
from sensorbench.datasets.reading.notes import RowError
from sensorbench.datasets.reading.times import past_gap
from sensorbench.datasets.records import Recording, periods

Parts = dict[str, list[Recording]]

HELD_OUT = 0.25


def cut_at_gaps(recording: Recording, max_gap: float) -> list[Recording]:
    if recording.times is None:
        raise DataError(f"{recording.name}: `max_gap` needs times; name their column as `time`")
    breaks = np.flatnonzero(past_gap(np.diff(recording.times), max_gap)) + 1
    if not len(breaks):
        return [recording]
    return [
        replace(recording.cut(start, stop), name=f"{recording.name}#{number}")
        for number, (start, stop) in enumerate(pairwise([0, *breaks, len(recording)]), 1)
    ]


def unbroken(recording: Recording, max_gap: float | None) -> list[Recording]:
    """Return the stretches between a recording's ignored periods, and its gaps past `max_gap`."""
    is_kept, pieces = np.ones(len(recording), bool), [recording]
    for fault in recording.faults:
        is_kept[fault.start : fault.stop] &= meaning(fault.kind) not in IGNORED
    if not is_kept.all():
        pieces = [
            replace(recording.cut(start, stop), name=f"{recording.name}@{start}")
            for start, stop in periods(is_kept).tolist()
        ]
    return [part for piece in pieces for part in cut_at_gaps(piece, max_gap)] if max_gap else pieces


def split_in_time(
    source: object, recordings: list[Recording], split: Split, first: Table | None
) -> Parts:
    """Cut each recording into training, validation and test rows, in that order."""
    parts: Parts = {"train": [], "validation": [], "test": []}
    points = [_point(source, text, first) for text in (split.validation or "0%", split.test)]
    for recording in recordings:
        edges = [len(recording)]
        for point, is_share in reversed(points):
            if is_share:
                edges.insert(0, max(0, edges[0] - round(point * len(recording))))
            elif recording.times is None:
                raise DataError(
                    f"{recording.name}: has no times to `split` at; name their column as `time`, "
                    "or give a share such as 25%"
                )
            else:
                edges.insert(0, min(edges[0], int(recording.times.searchsorted(point))))
        for part, (start, stop) in zip(parts, pairwise([0, *edges]), strict=True):
            if start < stop:
                parts[part].append(recording.cut(start, stop))
    for part, found in parts.items():
        if not found and (part != "validation" or split.validation):
            raise DataError(f"{source}: splitting in time leaves no {part} rows; change `split`")
    return parts


def _point(source: object, text: str, first: Table | None) -> tuple[float, bool]:
    """Return a share of the rows or a time, and whether it is a share."""
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?%|0?\.\d+", text):
        return float(match[1]) / 100 if match[1] else float(text), True
    cells = Cells.of("", {"time": [text]})
    try:
        times = times_beside(first, cells, "time") if first else read_times(cells, "time", Layout())
        return float(times[0]), False
    except RowError as error:
        raise DataError(
            f"{source}: in `split`, {error.problem}; write it year first, or as 25%"
        ) from None


def split_by_group(source: object, recordings: list[Recording], wanted: tuple[str, ...]) -> Parts:
    groups = list(dict.fromkeys(recording.group for recording in recordings if recording.group))
    if not groups:
        raise DataError(f"{source}: `test_groups` needs groups; set `group` or `groups`")
    for name in wanted:
        if not find(name, groups):
            raise DataError(f"{source}: `test_groups` has no {name!r}; {suggestion(name, groups)}")
    tested = {find(name, groups) for name in wanted}
    return _two_parts(recordings, {one for one in recordings if one.group in tested})


def hold_out_cases(recordings: list[Recording]) -> Parts:
    """Test on the last quarter of the groups, or else of each class."""
    groups = list(dict.fromkeys(recording.group for recording in recordings))
    if len(groups) > 1:
        last = groups[-max(1, round(HELD_OUT * len(groups))) :]
        return _two_parts(recordings, {one for one in recordings if one.group in last})
    classes: dict[str | None, list[Recording]] = {}
    for recording in recordings:
        classes.setdefault(recording.label, []).append(recording)
    tails = (cases[max(1, int((1 - HELD_OUT) * len(cases))) :] for cases in classes.values())
    return _two_parts(recordings, set().union(*tails))


def hold_out_end(recordings: list[Recording]) -> Parts:
    """Test on the last quarter of all rows: by time, or else in the order of the files."""
    if all(recording.times is not None for recording in recordings):
        starts = {one: one.times[0] for one in recordings if one.times is not None}
        recordings = sorted(recordings, key=starts.__getitem__)
    left = round((1 - HELD_OUT) * sum(map(len, recordings)))
    parts: Parts = {"train": [], "test": []}
    for recording in recordings:
        if left > 0:
            parts["train"].append(recording.cut(0, min(left, len(recording))))
        if left < len(recording):
            parts["test"].append(recording.cut(max(left, 0), len(recording)))
        left -= len(recording)
    return parts


def _two_parts(recordings: list[Recording], tested: set[Recording]) -> Parts:
    return {
        "train": [recording for recording in recordings if recording not in tested],
        "test": [recording for recording in recordings if recording in tested],
    }
