"""From a folder to a dataset."""

import unicodedata
from collections import defaultdict
from dataclasses import replace
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.media import front_end_of, is_pose_track
from sensorbench.datasets.own import fleets, labels, splits
from sensorbench.datasets.own.files import File, find_files
from sensorbench.datasets.own.media import read_media_files
from sensorbench.datasets.own.periods import label_by_periods
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.own.splits import Parts
from sensorbench.datasets.own.tables import (
    check_sensors,
    is_fleet,
    read_files,
    reading_notes,
    recordings_in,
    stored_reading,
)
from sensorbench.datasets.reading import Table, read_ts
from sensorbench.datasets.reading.names import counted, listed
from sensorbench.datasets.reading.notes import SecondsOrMilliseconds
from sensorbench.datasets.reading.settings import read_settings
from sensorbench.datasets.records import Dataset, Recording, Task, Unit


def load(path: Path) -> Dataset:
    if not path.exists():
        raise DataError(f"{path}: does not exist; give a folder with train/ and test/")
    source = settings_file(path)
    root = source.parent if source else path
    settings = read_settings(source, Settings) if source else Settings()
    files, notes = find_files(source if source and settings.sql else root, settings)

    tables: dict[File, Table] = {}
    if front_end := front_end_of(files[0].path):
        task, read = read_media_files(root, files, settings)
    elif any(file.is_ts for file in files):
        task = Task.CLASSIFICATION
        read = _read_cases(root, files, settings)
    else:
        tables, task = _tables(root, files, settings)
        if task != Task.DETECTION and is_pose_track(tables[files[0]].rows.columns):
            front_end = "pose"
        read = {file: recordings_in(file.name, table, task) for file, table in tables.items()}
    parts = _grouped(source, read, settings)
    first = next(iter(tables.values()), None)
    parts, how = _with_test(source or root, parts, task, settings, first)
    parts = _finished(source or root, parts, task, settings, front_end)

    name = settings.name or (root.stem if root.is_file() else root.resolve().name)
    name = unicodedata.normalize("NFC", name)
    name = name.removesuffix("-sim") + "-sim" if settings.simulated else name
    if name.endswith("-sim") and not settings.simulated:
        raise DataError(
            f"{root}: only simulated data may be named {name!r}; "
            "set `simulated: true` or another `name` in dataset.yaml"
        )
    units, about_units = units_of(name, parts, tables, task)
    return Dataset(
        name,
        task,
        units,
        credit=settings.credit,
        terms=settings.terms,
        simulated=settings.simulated,
        max_buffer=settings.max_buffer,
        horizon=settings.horizon,
        front_end=front_end or settings.front_end,
        running=settings.running,
        direction=settings.directions(source, list(parts["train"][0].rows.columns)),
        inputs=settings.input_channels(source, list(parts["train"][0].rows.columns)),
        reading=stored_reading(tables, root),
        notes=(
            *_summary(task, parts),
            *how,
            *about_units,
            *dict.fromkeys(note for unit in units[:10] for note in labels.suspects(unit)),
            *reading_notes(tables),
            *notes,
        ),
    )


def settings_file(path: Path) -> Path | None:
    """Return the path if it is a settings file, or else its folder's `dataset.yaml`, if any."""
    if path.is_file():
        return path if path.suffix.lower() in (".yaml", ".yml") else None
    found = (one for one in path.iterdir() if one.name.lower() in ("dataset.yaml", "dataset.yml"))
    return min(found, default=None)


def units_of(
    name: str, parts: Parts, tables: dict[File, Table], task: Task
) -> tuple[tuple[Unit, ...], list[str]]:
    """Return one unit, or one for each machine of a fleet; and what there is to say of them."""
    if not any(recording.machine for recording in parts["train"]):
        return (Unit(name, *(tuple(parts[part]) for part in ("train", "test", "validation"))),), []
    units, notes = fleets.fleet_units(parts, task == Task.DETECTION)
    if not units or (parts["test"] and not any(unit.test for unit in units)):
        raise DataError(
            f"{name}: no machine has both training rows and test rows; give each machine both, "
            "or set `unit: none` for one model of them all"
        )
    check_sensors(tables, {unit.name: list(unit.train[0].rows.columns) for unit in units})
    machines = f"{counted(len(units), 'machine')}: {listed(unit.name for unit in units)}"
    return units, [f"a model for each of {machines} (`unit: none` gives one for all)", *notes]


def _read_cases(root: Path, files: list[File], settings: Settings) -> dict[File, list[Recording]]:
    if not all(file.is_ts for file in files):
        raise DataError(f"{root}: has both .ts files and tables; keep one kind")
    if settings.task not in (None, Task.CLASSIFICATION) or settings.layout() != Settings().layout():
        raise DataError(
            f"{root}: .ts files are for classification, whole; remove the other settings"
        )
    read = {file: read_ts(file.path) for file in files}
    expected = read[files[0]][0].rows.shape[1]
    for file, cases in read.items():
        if cases[0].rows.shape[1] != expected:
            raise DataError(
                f"{file.path}: has {cases[0].rows.shape[1]} channels where {files[0].name} has "
                f"{expected}; give all files the same"
            )
    return read


def _tables(root: Path, files: list[File], settings: Settings) -> tuple[dict[File, Table], Task]:
    """Read and label the files, and tell their task.

    A fleet that was guessed holds only where machines both train and test, and only for detection:
    classes are as a rule learned from all machines together.
    """

    def read(may_guess: bool) -> tuple[dict[File, Table], Task]:
        tables = _labelled(root, read_files(files, settings, may_guess), settings)
        return tables, settings.task or labels.infer_task(tables, settings)

    try:
        tables, task = read(may_guess=settings.task in (None, Task.DETECTION))
    except SecondsOrMilliseconds:
        # Classes go by rows, so the unit of their times matters only to these settings.
        if settings.max_gap or settings.step or settings.extra or settings.periods:
            raise
        tables, task = _tables(root, files, settings.model_copy(update={"time_unit": "s"}))
        if task == Task.DETECTION:
            raise
        return tables, task
    if not is_fleet(tables) or settings.unit:
        return tables, task
    machines: dict[str, set[str]] = defaultdict(set)
    for file, table in tables.items():
        machines[file.part].update(() if table.machines is None else pd.unique(table.machines))
    are_new = machines["test"] and machines["test"].isdisjoint(machines["train"])
    return read(may_guess=False) if task != Task.DETECTION or are_new else (tables, task)


def _labelled(root: Path, tables: dict[File, Table], settings: Settings) -> dict[File, Table]:
    if settings.periods:
        return label_by_periods(tables, root / settings.periods, settings.lead)
    if labels.folders_are_labels(tables) and not _folders_are_machines(tables, settings):
        return {file: labels.label_by_folder(file, table) for file, table in tables.items()}
    return tables


def _folders_are_machines(tables: dict[File, Table], settings: Settings) -> bool:
    """`train/walk/` is a class. `pump1/`, and any `north/train.csv`, is a machine."""
    owners = {file: one.machines[0] for file, one in tables.items() if one.machines is not None}
    if not owners or any(file.folder != owner for file, owner in owners.items()):
        return False
    is_said = settings.unit or settings.task == Task.DETECTION
    holds_parts = any(
        file.part == "test" and file.name.startswith(f"{file.folder}/") for file in tables
    )
    return bool(is_said or holds_parts or fleets.look_like_machines(set(owners.values())))


def _grouped(source: Path | None, read: dict[File, list[Recording]], settings: Settings) -> Parts:
    """Sort the recordings into their parts, each with the group that its file's name gives."""
    groups = {}
    for group, patterns in settings.groups.items():
        for pattern in patterns:
            found = [file for file in read if fnmatch(f"/{file.name}", f"*/{pattern}")]
            if not found:
                raise DataError(f"{source}: no file is {pattern!r}, in `groups`; correct the name")
            groups.update(dict.fromkeys(found, group))
    parts: Parts = {"train": [], "validation": [], "test": []}
    for file, recordings in read.items():
        if groups:
            recordings = [replace(one, group=groups.get(file, file.name)) for one in recordings]
        parts[file.part] += recordings
    return parts


def _with_test(
    source: Path, parts: Parts, task: Task, settings: Settings, first: Table | None
) -> tuple[Parts, list[str]]:
    """Hold out test data where the folder has none, and say how."""
    train = parts["train"]
    if parts["test"]:
        if settings.split or settings.test_groups:
            raise DataError(f"{source}: has test files; remove them, or `split` and `test_groups`")
        return parts, []
    if settings.split:
        new = splits.split_in_time(source, train, settings.split, first)
        how = f"split in time at {settings.split.test}"
    elif settings.test_groups:
        new = splits.split_by_group(source, train, settings.test_groups)
        how = f"the groups {listed(settings.test_groups)} test"
    else:
        new, how = _held_out(train, task)
    if not new["train"] or not new["test"]:
        raise DataError(f"{source}: has too little data both to train and to test; add files")
    return {**new, "validation": parts["validation"] + new.get("validation", [])}, [how]


def _held_out(recordings: list[Recording], task: Task) -> tuple[Parts, str]:
    """Hold out the last of each machine's recordings, or of its rows."""
    parts: Parts = {"train": [], "test": []}
    by_cases = False
    for own in fleets.by_machine(recordings).values():
        by_cases = task == Task.CLASSIFICATION or len({recording.group for recording in own}) > 1
        for part, held in (splits.hold_out_cases if by_cases else splits.hold_out_end)(own).items():
            parts[part] += held
    if by_cases:
        return parts, "no test files, so the last recordings test"
    measured = (piece for one in parts["test"] for piece in splits.unbroken(one, None))
    if task == Task.DETECTION and not any(np.any(one.labels) for one in measured):
        # With no anomaly to find, models can be ranked on injected faults only.
        parts["test"] = [replace(one, labels=None) for one in parts["test"]]
    return parts, "no test files, so the last quarter tests"


def _finished(
    source: Path, parts: Parts, task: Task, settings: Settings, front_end: str | None
) -> Parts:
    """Check that the labels serve the task, and cut the recordings at gaps and ignored periods."""
    if settings.horizon and task != Task.LABELLING:
        raise DataError(
            f"{source}: `horizon` is for labelling, not {task}; remove it or set `task`"
        )
    if settings.front_end and task == Task.DETECTION:
        raise DataError(f"{source}: `front_end` is not for detection; remove it or set `task`")
    if front_end == "outline":  # `A` and `a` are two shapes.
        return parts
    for part, recordings in parts.items():
        for recording in recordings:
            needed = task != Task.DETECTION or part == "validation"
            if needed and recording.labels is None and recording.label is None:
                raise DataError(
                    f"{source}: {recording.name} has no labels, which {task} needs for `{part}`; "
                    "add a column `label`, or put the file in a subfolder named after its class"
                )
    if task != Task.DETECTION:
        spelt = iter(labels.one_spelling([one for part in parts.values() for one in part]))
        parts = {part: list(islice(spelt, len(recordings))) for part, recordings in parts.items()}
    elif not any(one.labels is None or not one.labels.all() for one in parts["train"]):
        raise DataError(
            f"{source}: no training row is labelled normal; "
            "list the labels of normal rows under `normal` in dataset.yaml"
        )
    return {
        part: [piece for one in recordings for piece in splits.unbroken(one, settings.max_gap)]
        for part, recordings in parts.items()
    }


def _summary(task: Task, parts: Parts) -> list[str]:
    rows = parts["train"][0].rows
    lines = [f"{task} on {counted(rows.shape[1], 'channel')}: {listed(rows.columns)}"]
    for part, recordings in parts.items():
        if not recordings:
            continue
        line = f"{part}: {counted(sum(map(len, recordings)), 'row')} in "
        line += counted(len(recordings), "recording")
        if task == Task.DETECTION:
            known = [one.labels for one in recordings if one.labels is not None]
            if known:
                line += f", {sum(int(marks.sum()) for marks in known):,} anomalous"
            if not known:
                line += ", no labels"
            elif unknown := len(recordings) - len(known):
                line += f", {unknown} without labels" + " and so not measured" * (part == "test")
        lines.append(line)
    return lines
