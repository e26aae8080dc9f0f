"""Labels from a table of periods, such as a maintenance log."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.durations import seconds_in
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.own.files import File
from sensorbench.datasets.reading import Layout, Table
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.checks import NO_ZONE
from sensorbench.datasets.reading.clock import hours_gained
from sensorbench.datasets.reading.columns import flags, matches
from sensorbench.datasets.reading.dates import DAY, dates_and_times, holds_times, since_1970
from sensorbench.datasets.reading.formats import open_cells
from sensorbench.datasets.reading.inference.machine_column import is_machine_column
from sensorbench.datasets.reading.inference.time_format import FIRST_DATE, read_times
from sensorbench.datasets.reading.labels import IGNORED, meaning
from sensorbench.datasets.reading.machines import Machines, names_in, with_column
from sensorbench.datasets.reading.names import counted, find, listed, plain, suggestion
from sensorbench.datasets.reading.notes import Note, RowError, Topic
from sensorbench.datasets.reading.times import TimeFormat, as_written, first_offset
from sensorbench.datasets.reading.zones import zone_in_name
from sensorbench.datasets.records import equal_runs

_STARTS = ("start", "from", "begin", "starttime", "startrow", "startdate", "date", "day", "time")
_ENDS = ("end", "to", "stop", "until", "endtime", "endrow", "enddate")
_KINDS = ("label", "kind", "class", "type", "fault", "activity")
_FILES = ("file", "filename", "recording")
_IGNORES = ("ignore", "ignored")


@dataclass(frozen=True)
class _Periods:
    """Arrays with an item for each period."""

    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    """Both ends belong to the period."""
    labels: list[str]
    files: list[set[File]]
    of_machine: dict[str | None, list[int]]
    """The periods that name each machine; and under None, those that are for all."""


def times_beside(table: Table, cells: Cells, column: str, later: Any = 0.0) -> NDArray[np.float64]:
    """Read times that point into a table: where they leave it open, they are meant as its own.

    They are moved on by `later` seconds of the local clock.
    """
    given, like = table.schema.layout, table.schema.time
    layout = Layout(day_first=given.day_first, timezone=given.timezone, time_unit=given.time_unit)
    try:
        return read_times(cells, column, layout, like=like, later=later)
    except RowError:
        if not given.time_format:
            raise
        return read_times(cells, column, given, like=like, later=later)


def label_by_periods(
    tables: dict[File, Table], path: Path, lead: float = 0, is_excerpt: bool = False
) -> dict[File, Table]:
    """Label the rows from `lead` before each period's start to its end.

    A period that holds no row is an error, unless the tables are an excerpt of what the log is for.
    """
    first = next(iter(tables.values()))
    given = first.schema.layout
    named = first.schema.roles.group[:1]
    layout = Layout(decimal=given.decimal, encoding=given.encoding, unit=next(iter(named), None))
    cells = open_cells(path, layout)
    start = _column(cells, _STARTS)
    periods = _read(cells, start, tables, lead, is_excerpt)
    used = np.array([meaning(label) in IGNORED for label in periods.labels])
    labelled = {}
    for file, table in tables.items():
        notes = [note for note in table.notes if note.topic is not Topic.LABELS]
        notes.append(Note(f"labels from {path.name}", Topic.LABELS))
        labels = _labels(file, table, periods, used)
        labelled[file] = replace(table, labels=labels, notes=tuple(notes))
    if used.all():
        return labelled
    # A log may be older than the data, or newer. One that misses it altogether is likely misread.
    if not is_excerpt and (slips := ~used & ~(_outside(periods, tables) & used.any())).any():
        problem = "starts a period that holds no row of the data"
        remedy = "check its spelling and time zone, or label it `ignore`"
        raise cells.error(str(start), int(slips.argmax()), problem, remedy)
    note = Note(f"no rows for {counted(int((~used).sum()), 'period')} of {path.name}", Topic.TIME)
    return {file: replace(one, notes=(*one.notes, note)) for file, one in labelled.items()}


def _outside(periods: _Periods, tables: dict[File, Table]) -> NDArray[np.bool_]:
    """Flag the periods that lie wholly before or after all the dated rows."""
    dated = (one for one in tables.values() if one.schema.time and one.schema.time.dated)
    times = np.concatenate([[], *(one.times for one in dated if one.times is not None)])
    if not len(times):
        return np.zeros(len(periods.starts), np.bool_)
    return np.asarray((periods.ends < np.nanmin(times)) | (periods.starts > np.nanmax(times)))


def _column(cells: Cells, usual: tuple[str, ...]) -> str | None:
    keys = {plain(name): name for name in cells.names}
    return next((keys[key] for key in usual if key in keys), None)


def _read(
    cells: Cells, start: str | None, tables: dict[File, Table], lead: float, is_excerpt: bool
) -> _Periods:
    end, first = _column(cells, _ENDS), next(iter(tables.values()))
    if not start or not (end or lead or _days_alone(cells, start).all()):
        raise DataError(
            f"{cells.source}: has the columns {listed(cells.names)}; name two `start` and `end`"
        )
    starts = times_beside(first, cells, start)
    offset = first_offset(first.stamps, first.schema.time)
    if offset is not None and np.isfinite(offset) and not first.schema.layout.timezone:
        form = TimeFormat("dates", "day first", zone=zone_in_name(start))
        has_no_zone = np.isnan(first_offset(cells.table[start], form) or 0)
        if has_no_zone and holds_times(cells.table[start]):
            raise cells.error(start, 0, *NO_ZONE)
    ends = _ends(first, cells, start, end or start)
    if (ends < starts).any():
        row = int((ends < starts).argmax())
        raise cells.error(end or start, row, "is before the start", "correct either")
    labels = ["anomaly"] * len(cells)
    if kind := _column(cells, _KINDS):
        labels = cells.text(kind).fill_null("anomaly").to_pylist()
    if ignore := _column(cells, _IGNORES):
        is_ignored = matches(cells.text(ignore), r"y|yes|true|x|1|ignored?")
        labels = np.where(is_ignored, "ignore", np.array(labels, object)).tolist()
    has_lead = [meaning(label) not in IGNORED for label in labels]
    files = _named_files(cells, list(tables), bool(starts.min() > FIRST_DATE), is_excerpt)
    machines = _named_machines(cells, tables, labels, is_excerpt)
    return _Periods(starts - _leads(cells, lead) * has_lead, ends, labels, files, machines)


def _days_alone(cells: Cells, column: str) -> NDArray[np.bool_]:
    """Tell which cells are a date without a time. A workbook has midnight in its place."""
    if pa.types.is_timestamp(cells.table[column].type):
        return np.asarray(since_1970(pc.local_timestamp(cells.table[column])) % DAY == 0)
    dates, times = dates_and_times(as_written(cells.table[column]).combine_chunks())
    return flags(pc.not_equal(dates.dictionary_decode(), "")) & flags(pc.equal(times, ""))


def _ends(first: Table, cells: Cells, start: str, end: str) -> NDArray[np.float64]:
    """Return each period's last moment. A date alone is the whole day, and needs no other end."""
    starts_a_day = _days_alone(cells, start)
    is_open = flags(cells.text(end).is_null()) & starts_a_day
    if is_open.any():
        joined = pc.if_else(is_open, as_written(cells.table[start]), as_written(cells.table[end]))
        ends_a_day = is_open | _days_alone(cells, end)
        cells = with_column(cells, end, joined)
    else:
        ends_a_day = _days_alone(cells, end)
    if pa.types.is_timestamp(cells.table[end].type):  # From 22:00 to midnight is not a day more.
        is_backward = times_beside(first, cells, end) < times_beside(first, cells, start)
        ends_a_day &= starts_a_day | is_backward
    if not (first.schema.time and first.schema.time.dated):
        return times_beside(first, cells, end)
    return np.asarray(times_beside(first, cells, end, DAY * ends_a_day) - 1e-4 * ends_a_day)


def _leads(cells: Cells, usual: float) -> NDArray[np.float64]:
    leads = np.full(len(cells), float(usual))
    if column := _column(cells, ("lead", "leadtime")):
        for row, text in enumerate(cells.text(column).to_pylist()):
            try:
                leads[row] = seconds_in(text) if text else usual
            except ValueError:
                remedy = "write one such as `2 h`, or leave it empty"
                raise cells.error(column, row, "is no length of time", remedy) from None
    return leads


def _named_files(cells: Cells, files: list[File], dated: bool, is_excerpt: bool) -> list[set[File]]:
    """Return the files that each period is for.

    Rows and seconds count anew in each file, so without a file's name they mean the held-out ones.
    """
    column = _column(cells, _FILES)
    unnamed = {file for file in files if dated or file.part != "train"} or set(files)
    spellings: dict[str, set[File]] = {}
    for file in files:
        for name in (file.name, file.path.name, file.path.stem):
            spellings.setdefault(name, set()).add(file)
    named = []
    givens = cells.text(column).to_pylist() if column else [None] * len(cells.lines)
    for row, given in enumerate(givens):
        found = given and find(given, spellings)
        if column and given and not found and not is_excerpt:
            raise cells.error(column, row, "is no data file", suggestion(given, spellings))
        named.append(spellings.get(found or "", set()) if given else unnamed)
    return named


def _owners(table: Table) -> NDArray[Any] | None:
    return table.groups if table.machines is None else table.machines


def _named_machines(
    cells: Cells, tables: dict[File, Table], labels: list[str], is_excerpt: bool
) -> dict[str | None, list[int]]:
    """Return the periods of each machine or group. A cell may list several, or say `all`."""
    first = next(iter(tables.values()))
    group, files = first.schema.roles.group[:1], _column(cells, _FILES)
    columns = [find(name, cells.names) for name in group]
    if first.machines is not None or any(map(is_machine_column, group)):
        columns += [name for name in cells.names if is_machine_column(name)]
    column = next((name for name in columns if name and name != files), None)
    if column is None or _owners(first) is None:
        return {None: list(range(len(cells)))}
    owners = (owner for table in tables.values() if (owner := _owners(table)) is not None)
    machines = Machines({name: () for owner in owners for name in dict.fromkeys(owner)}, column)
    periods: dict[str | None, list[int]] = defaultdict(list)
    for row, text in enumerate(names_in(cells, column).to_pylist()):
        if not machines.find(text):  # An apostrophe keeps a spreadsheet from running "-M1".
            text = text.removeprefix("'")
        names = [text] if machines.find(text) else re.split(r"\s*[,;&]\s*", text)
        for name in names:
            found = machines.find(name)
            if found or name.lower() in ("", "all", "*"):
                periods[found].append(row)
            elif not is_excerpt and meaning(labels[row]) not in IGNORED:
                remedy = f"label the period `ignore`, or {suggestion(name, machines.channels)}"
                raise cells.error(column, row, "is no machine of the data", remedy)
    return dict(periods)


def _labels(file: File, table: Table, periods: _Periods, used: NDArray[np.bool_]) -> NDArray[Any]:
    """Return a table's labels, and note which periods were `used`."""
    count, owners = len(table.rows), _owners(table)
    labels = np.full(count, "normal", dtype=object)
    groups = labels if table.groups is None else table.groups
    for first, stop in equal_runs(groups):
        named = [] if owners is None else periods.of_machine.get(owners[first], [])
        own = np.array(sorted([*periods.of_machine.get(None, []), *named]), np.intp)
        starts, ends = periods.starts[own], periods.ends[own]
        if table.times is None:  # A machine's rows count from its own first.
            moments = np.arange(stop - first, dtype=float)
            before = np.where(np.isin(own, named) | (table.machines is not None), 0, first)
            starts, ends = starts - before, ends - before
        else:
            moments = table.times[first:stop]
            starts, ends = (one + hours_gained(one, table.repeated_hours) for one in (starts, ends))
        lows, highs = moments.searchsorted(starts), moments.searchsorted(ends, side="right")
        held = [n for n in np.flatnonzero(lows < highs) if file in periods.files[own[n]]]
        for n in sorted(held, key=lambda n: meaning(periods.labels[own[n]]) in IGNORED):
            labels[first + lows[n] : first + highs[n]] = periods.labels[own[n]]
        used[own[held]] = True
    return labels
