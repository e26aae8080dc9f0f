"""Which machine each file is from, and from a fleet's recordings to its units."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from statistics import median

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.own.files import PART_WORDS, File
from sensorbench.datasets.reading.labels import ANOMALOUS, NORMAL
from sensorbench.datasets.reading.machines import MACHINE_KINDS, machine_key
from sensorbench.datasets.reading.names import listed, natural
from sensorbench.datasets.records import Recording, Unit

BY_FILE, BY_FOLDER, NO_FLEET = "file", "folder", "none"
"""What `unit` can say in place of a column's name."""
ENOUGH_ROWS = 200
"""A machine with fewer normal rows, and with less than a tenth of the usual, is not trained:
a detector may refuse so few, and that would fail the whole fleet."""

_SEPARATOR = r"[-_. ]"
_CALENDAR = (
    r"(19|20)\d\d([-_.]?\d\d?){1,5}|(19|20)\d{6}t\d+z?"
    r"|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?"
    r"|oct(ober)?|(nov|dec)(ember)?"
)
_STRETCHES = (
    *("run", "day", "week", "month", "year", "shift", "part", "log", "logs", "data", "file"),
    *("trial", "rec", "recording", "session", "batch", "chunk", "sample", "case", "export", "exp"),
    *("experiment", "flight", "trip", "lap", "cycle", "seq", "episode", "scenario", "fold", "set"),
    *("old", "new", "raw", "morning", "evening", "night", "summer", "winter", "slow", "fast"),
    *(word for word in (*NORMAL, *ANOMALOUS) if len(word) > 3),
)
_NO_MACHINE = re.compile(
    rf"(?i)(^|{_SEPARATOR}+)({_CALENDAR}|({'|'.join(_STRETCHES)})({_SEPARATOR}?\d+)?)"
    rf"(?=$|{_SEPARATOR})"
)
"""The parts of a name that tell when, or how, one machine was recorded."""
_PART = re.compile(rf"(?i)(^|{_SEPARATOR}+)(split=)?({'|'.join(PART_WORDS)})(?=$|{_SEPARATOR})")
_MACHINE = re.compile(
    rf"(?i)({'|'.join(MACHINE_KINDS)})({_SEPARATOR}?\d|[-_ ][a-z]+$).*|[mp][-_]?\d+"
)


def machines_of_files(files: Sequence[File], how: str | None) -> dict[File, str]:
    """Return each file's machine; or nothing, if their names do not show a fleet."""
    folders = {file: _folder_of(file) for file in files}
    while (
        len({names[:1] for names in folders.values()}) == 1 and min(map(len, folders.values())) > 1
    ):
        folders = {file: names[1:] for file, names in folders.items()}
    by_folder = {file: names[0] if names else "" for file, names in folders.items()}
    by_file = {file: machine_in_name(file.path.name) for file in files}
    if how == BY_FILE:
        return _spelt_alike({file: name or _stem(file.path.name) for file, name in by_file.items()})
    if how == BY_FOLDER:
        for file in (file for file, name in by_folder.items() if not name):
            raise DataError(f"{file.path}: lies in no machine's folder; move it, or change `unit`")
        return _spelt_alike(by_folder)
    candidates = map(_spelt_alike, (by_folder, by_file))
    return next((names for names in candidates if _is_fleet(names)), {})


def machine_in_name(name: str) -> str:
    """Return the `P01` of `P01.csv`, `P01_train.csv.gz` and `P01-2026-03.parquet`."""
    return _NO_MACHINE.sub("", _PART.sub("", _stem(name))).strip("-_. ")


def look_like_machines(names: Collection[str]) -> bool:
    """Tell `pump1` and `P02` from `walk` and `run`."""
    return all(map(_MACHINE.fullmatch, names))


def by_machine(recordings: Sequence[Recording]) -> dict[str, list[Recording]]:
    found: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        found[recording.machine or ""].append(recording)
    return found


def fleet_units(
    parts: dict[str, list[Recording]], is_detection: bool
) -> tuple[tuple[Unit, ...], list[str]]:
    """Return a unit for each machine that can be trained, and notes on the others."""
    train, test, validation = (by_machine(parts[part]) for part in ("train", "test", "validation"))
    rows = {
        name: sum(map(normal_rows if is_detection else len, own)) for name, own in train.items()
    }
    fewest = max(1, min(ENOUGH_ROWS, median(rows.values() or [0]) / 10))
    units, untrained = [], []
    for name in sorted(train | test | validation, key=lambda name: natural(Path(name))):
        channels = _channels(train[name])
        if rows.get(name, 0) < fewest or not channels:
            untrained.append(name)
            continue
        own = (_with_only(part[name], channels) for part in (train, test, validation))
        units.append(Unit(name, *own))
    notes = [f"left out {listed(untrained)}: too few normal rows to train on"] if untrained else []
    if parts["test"] and (untested := [unit.name for unit in units if not unit.test]):
        notes.append(f"no test rows for {listed(untested)}, which so train but are not measured")
    return tuple(units), notes


def normal_rows(recording: Recording) -> int:
    labels = recording.labels
    return len(recording) if labels is None else int(np.count_nonzero(labels == 0))


def _stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def _folder_of(file: File) -> tuple[str, ...]:
    """Return the folders from the dataset's down to the file, without `train` and the like."""
    names = PurePosixPath(file.above, file.name).parts[:-1]
    folders = (_PART.sub("", name).strip("-_. ") for name in names)
    return tuple(name.rpartition("=")[2] for name in folders if name and name != "/")


def _spelt_alike(names: dict[File, str]) -> dict[File, str]:
    first: dict[str, str] = {}
    return {file: first.setdefault(machine_key(name), name) for file, name in names.items()}


def _is_fleet(names: dict[File, str]) -> bool:
    """The names are those of machines; or they are not those of runs, and both train and test."""
    trained = {name for file, name in names.items() if file.part == "train"}
    tested = {name for file, name in names.items() if file.part == "test"}
    if len(trained) < 2 or not all(names.values()):
        return False
    if look_like_machines(trained):
        return not tested or bool(trained & tested)
    are_runs = any(len(name) < 2 or name.isdigit() or not machine_in_name(name) for name in trained)
    return not are_runs and len(trained & tested) > max(1, len(trained | tested) / 2)


def _channels(recordings: Sequence[Recording]) -> list[str]:
    """Return the sensors that a machine has: those with a reading in its training rows."""
    if not recordings:
        return []
    is_read = np.any([recording.rows.notna().to_numpy().any(axis=0) for recording in recordings], 0)
    return list(recordings[0].rows.columns[is_read])


def _with_only(recordings: Sequence[Recording], channels: list[str]) -> tuple[Recording, ...]:
    return tuple(
        one if len(channels) == one.rows.shape[1] else replace(one, rows=one.rows[channels])
        for one in recordings
    )
