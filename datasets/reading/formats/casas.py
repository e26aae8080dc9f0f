"""The smart-home logs of CASAS: an event a line, some with an activity's `begin` or `end`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.encoding import read_text
from sensorbench.datasets.reading.formats.typed import cells_of
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.notes import RowError

BETWEEN_ACTIVITIES = "Other"
_EVENT = re.compile(
    r"(\d{4}-\d\d-\d\d)\s+(\d\d:[\d:.]+)\s+([A-Za-z]\w*\d)\s+(\S+)"
    r"(?:\s+(\S+?)(?:\s+|[_=]\"?)(begin|end)\"?)?"
)


def is_log(lines: list[str]) -> bool:
    events = [_EVENT.fullmatch(line.strip()) for line in lines if line.strip()]
    return all(events) and any(event and event[4].upper() in ("ON", "OPEN") for event in events)


def read_log(path: Path, layout: Layout) -> Cells:
    """Label each event with the latest activity that has begun and not yet ended."""
    rows, lines, begun = [], [], [BETWEEN_ACTIVITIES]
    for number, line in enumerate(read_text(path, "bytes", layout.encoding).splitlines(), 1):
        if not line.strip():
            continue
        event = _EVENT.fullmatch(line.strip())
        if event is None:
            problem = "is not a date, a time, a sensor and a value"
            raise RowError(str(path), number, problem, "correct or delete it")
        date, time, sensor, value, activity, edge = event.groups()
        if edge == "begin":
            begun.append(activity)
        rows.append((f"{date} {time}", sensor, value, begun[-1]))
        lines.append(number)
        if edge == "end":
            begun[1:] = [other for other in begun[1:] if other != activity]
    names = ("time", "sensor", "value", "label")
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    if set(columns["label"]) == {BETWEEN_ACTIVITIES}:
        del columns["label"]
    return replace(cells_of(path, columns), lines=np.array(lines))
