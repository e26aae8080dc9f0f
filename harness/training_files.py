"""The files given to `train`, as a dataset without test recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sensorbench.datasets import DataError, Dataset, Recording
from sensorbench.datasets.durations import seconds_in
from sensorbench.datasets.own.files import File, find_files
from sensorbench.datasets.own.fleets import normal_rows
from sensorbench.datasets.own.folder import settings_file, units_of
from sensorbench.datasets.own.periods import label_by_periods
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.own.splits import unbroken
from sensorbench.datasets.own.tables import (
    is_fleet,
    read_by_schema,
    read_files,
    reading_notes,
    recordings_in,
    stored_reading,
)
from sensorbench.datasets.reading import Schema, Table
from sensorbench.datasets.reading.machines import Machines
from sensorbench.datasets.reading.names import free_name, suggestion
from sensorbench.datasets.reading.settings import read_settings
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError


@dataclass(frozen=True)
class Excerpt:
    """Which of the files' rows are wanted."""

    unit: str | None = None
    """Those of this machine. Files that name no machine are all its own."""
    last: str | None = None
    """Those of this length of time, such as `60d`, up to the newest row."""

    @property
    def seconds(self) -> float | None:
        try:
            return None if self.last is None else seconds_in(self.last, strict=True)
        except ValueError:
            raise UsageError(
                f"--last takes a length of time such as 60d, 8w or 12h, not {self.last!r}."
            ) from None


def read_training_files(
    paths: Sequence[Path],
    name: str,
    given: Settings | None,
    excerpt: Excerpt = Excerpt(),
    schema: Schema | None = None,
) -> Dataset:
    """Return the normal running in these files and folders: one unit, or one for each machine.

    Where neither `given` nor a folder has settings, the files are read by any `schema`.
    """
    tables, settings, root = _tables(paths, given, schema, excerpt)
    recordings = [
        recording
        for file, table in tables.items()
        for recording in recordings_in(file.name, table, Task.DETECTION)
    ]
    notes = []
    if excerpt.unit:
        recordings = _of_machine(recordings, excerpt.unit, paths[0])
    if seconds := excerpt.seconds:
        _require_dates(tables)
        recordings, since = _newest(recordings, seconds)
        notes.append(f"the last {excerpt.last}: rows after {since:%F %T} UTC")
    gap = settings.max_gap or next(iter(tables.values())).schema.layout.max_gap
    recordings = [piece for whole in recordings for piece in unbroken(whole, gap)]
    if not any(map(normal_rows, recordings)):
        raise DataError(f"{paths[0]}: no row is labelled normal; give files of normal running")
    parts = {"train": recordings, "test": [], "validation": []}
    units, about_units = units_of(name, parts, tables, Task.DETECTION)
    dataset = Dataset(name, Task.DETECTION, units, running=settings.running)
    rows, channels = sum(normal_rows(one) for unit in units for one in unit.train), dataset.channels
    size = f"{rows:,} normal rows of {len(channels)} channels: {', '.join(channels)[:300]}"
    reading = stored_reading(tables, root)
    if excerpt.unit:
        reading.setdefault("unit", free_name("unit", channels))
    return replace(
        dataset,
        notes=(size, *notes, *(() if excerpt.unit else about_units), *reading_notes(tables)),
        reading=reading,
        direction=settings.directions(paths[0], channels),
        inputs=settings.input_channels(paths[0], channels),
    )


def _tables(
    paths: Sequence[Path], settings: Settings | None, schema: Schema | None, excerpt: Excerpt
) -> tuple[dict[File, Table], Settings, Path]:
    """Read the training files. A dataset's own settings count unless others are given."""
    for path in paths:
        if not path.exists():
            raise DataError(f"{path}: there is no such file or folder; check the path")
    sources = [settings_file(path) for path in paths]
    roots = [source.parent if source else path for path, source in zip(paths, sources, strict=True)]
    owns = [read_settings(source, Settings) if source else Settings() for source in sources]
    log = Path(settings.periods).resolve() if settings and settings.periods else None
    settings = settings or next((own for own in owns if own != Settings()), Settings())
    files: dict[Path, File] = {}
    periods: list[tuple[Path, float, list[File]]] = []
    for root, source, own in zip(roots, sources, owns, strict=True):
        found, _ = find_files(source if source and own.sql else root, own)
        if len(roots) > 1:  # The folders that are given, or that hold the files, may be machines.
            above = root.resolve().parent.name if root.is_file() else root.resolve().name
            found = [replace(file, above=above) for file in found]
        if own.periods:
            periods.append((root / own.periods, own.lead, found))
        files |= {file.path.resolve(): file for file in found}
    if log:
        files.pop(log, None)
    # Periods may lie in the test files too, so these are read as well.
    wanted = [file for file in files.values() if periods or file.part == "train"]
    if schema and settings == Settings():
        tables = read_by_schema(wanted, schema, list(files.values()))
    else:
        tables = read_files(wanted, settings, may_guess=True, beside=list(files.values()))
    if excerpt.unit and not is_fleet(tables):
        tables = {
            file: replace(table, machines=np.full(len(table.rows), excerpt.unit, object))
            for file, table in tables.items()
        }
    for path, lead, found in periods:
        own_tables = {file: tables[file] for file in found if file in tables}
        tables |= label_by_periods(own_tables, path, lead, is_excerpt=excerpt != Excerpt())
    # Other periods than dates count from the start of test files, which need not be among these.
    if log and not periods and all(map(_has_dates, tables.values())):
        tables = label_by_periods(tables, log, settings.lead, is_excerpt=True)
    training = {file: table for file, table in tables.items() if file.part == "train"}
    return training, settings, roots[0]


def _of_machine(recordings: list[Recording], name: str, source: Path) -> list[Recording]:
    machines = Machines({one.machine: () for one in recordings if one.machine}, None)
    found = machines.find(name)
    if found is None:
        raise DataError(f"{source}: has no rows of {name!r}; {suggestion(name, machines.channels)}")
    return [replace(one, machine=name) for one in recordings if one.machine == found]


def _has_dates(table: Table) -> bool:
    return bool(table.schema.time and table.schema.time.dated)


def _require_dates(tables: dict[File, Table]) -> None:
    for file, table in tables.items():
        if not _has_dates(table):
            raise DataError(
                f"{file.path}: has no dates, which --last goes by; name their column as `time`"
            )


def _newest(recordings: list[Recording], seconds: float) -> tuple[list[Recording], pd.Timestamp]:
    """Return the rows of the last so many seconds, and when those begin."""
    timed = [(one, one.times) for one in recordings if one.times is not None]
    since = max(0.0, max(times[-1] for _, times in timed) - seconds)
    firsts = ((one, int(times.searchsorted(since, side="right"))) for one, times in timed)
    kept = [one.cut(first, len(one)) for one, first in firsts if first < len(one)]
    return kept, pd.Timestamp(since, unit="s")
