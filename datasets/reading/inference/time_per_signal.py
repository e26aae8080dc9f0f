"""Tables in which each signal has a time column of its own, as trend viewers export them."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags
from sensorbench.datasets.reading.inference.label_columns import label_columns
from sensorbench.datasets.reading.inference.time_format import rough_times
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import TIME_NAMES, TIME_QUALIFIERS, find, tokens
from sensorbench.datasets.reading.notes import Note, Topic


def stack_signals(cells: Cells, layout: Layout) -> Cells:
    """Return `a time, a, b time, b` as a long table, if a row's cells are not of one moment."""
    if layout.verbatim or layout.time:
        return cells
    clock_of = _clock_of_each([name for name in cells.names if not find(name, layout.drop)])
    clocks = list(dict.fromkeys(clock_of.values()))
    if len(clocks) < 2 or label_columns(cells, list(clock_of), layout.verbatim):
        return cells
    timed = {clock: np.flatnonzero(flags(cells.text(clock).is_valid())) for clock in clocks}
    if not _run_apart({clock: cells.take(rows) for clock, rows in timed.items()}, layout):
        return cells
    parts, lines = [], []
    for name, clock in clock_of.items():
        own = cells.take(timed[clock])
        sensor = pa.repeat(name, len(own))
        parts.append(
            pa.table({clocks[0]: own.text(clock), "sensor": sensor, "value": own.text(name)})
        )
        lines.append(own.lines)
    notes = (*cells.notes, Note("each signal has a time column of its own", Topic.TIME))
    table = pa.concat_tables(parts)
    return replace(cells, table=table, lines=np.concatenate(lines), notes=notes, block=None)


def _clock_of_each(names: list[str]) -> dict[str, str]:
    """Return each signal's time column; or nothing, if a column has none."""
    clocks = [name for name in names if TIME_NAMES.intersection(tokens(name))]
    if len(clocks) < 2:
        return {}
    is_one_name = len({re.sub(r"\.\d+$", "", name) for name in clocks}) == 1
    if is_one_name and clocks == names[::2] and len(names) == 2 * len(clocks):
        return dict(zip(names[1::2], clocks, strict=True))
    subjects = {frozenset(tokens(name)) - TIME_NAMES - TIME_QUALIFIERS: name for name in clocks}
    clock_of = {}
    for name in (name for name in names if name not in clocks):
        fitting = [words for words in subjects if words and words <= set(tokens(name))]
        if not fitting:
            return {}
        clock_of[name] = subjects[max(fitting, key=len)]
    return clock_of


def _run_apart(timed_rows: dict[str, Cells], layout: Layout) -> bool:
    """Tell whether the clocks differ in length, or somewhere by more than a step."""
    if not all(map(len, timed_rows.values())):
        return False
    times = [rough_times(rows, clock, layout) for clock, rows in timed_rows.items()]
    read = [seconds for seconds in times if seconds is not None]
    if len(read) < len(times):
        return False
    first, *others = read
    step = np.median(np.abs(np.diff(first))) if len(first) > 1 else np.inf
    return any(len(other) != len(first) or np.abs(other - first).max() > step for other in others)
