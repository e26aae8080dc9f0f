"""Labels from folder names and from a file of periods, and the task that the labels show."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.own.files import File
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Table
from sensorbench.datasets.reading.labels import ANOMALOUS, IGNORED, NORMAL, UNLABELLED, meaning
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.records import Recording, Task, Unit


def folders_are_labels(tables: dict[File, Table]) -> bool:
    """Tell `train/walk/` and `train/normal/` from `train/monday/`."""
    if any(table.labels is not None for table in tables.values()):
        return False
    trained = {meaning(file.folder) for file in tables if file.part == "train"}
    tested = {meaning(file.folder) for file in tables if file.part != "train"} - {""}
    if trained <= NORMAL | {""}:
        return bool((trained | tested) & NORMAL or tested & ANOMALOUS)
    return len(trained - {""}) > 1 and (not tested or bool(tested & trained))


def label_by_folder(file: File, table: Table) -> Table:
    if file.folder is None:
        return table
    labels = np.full(len(table.rows), file.folder, dtype=object)
    note = Note("labels from the subfolders' names", Topic.LABELS)
    return replace(table, labels=labels, notes=(*table.notes, note))


def suspects(unit: Unit) -> list[str]:
    """Where the test has no labels, point out the channels that behave like them."""
    if any(one.labels is not None or one.label for one in unit.test):
        return []
    names = [
        name
        for name in unit.train[0].rows.columns
        if all((one.rows[name] == 0).all() for one in unit.train)
        and set().union(*(one.rows[name].unique() for one in unit.test)) in ({0, 1}, {1})
    ]
    advice = "is 0 in training and 1 in the test; if it is no sensor, name it as the `label`"
    return [f"the channel {name!r} {advice}" for name in names]


def infer_task(tables: dict[File, Table], settings: Settings) -> Task:
    """Tell the task from the labels of the training files."""
    labelled = {file: table for file, table in tables.items() if table.labels is not None}
    training = [table for file, table in labelled.items() if file.part == "train"]
    seen = set().union(*map(_classes, training)) - {""} - UNLABELLED
    is_verdict = seen <= NORMAL | ANOMALOUS | IGNORED and (settings.unit or seen & IGNORED)
    if settings.normal or len(seen) < 2 or is_verdict:
        return Task.DETECTION
    parts = (part for table in labelled.values() for _, part in table.by_group())
    if all(len(_classes(part)) == 1 for part in parts):
        return Task.CLASSIFICATION
    if seen <= NORMAL | ANOMALOUS | {"-1"}:
        return Task.DETECTION
    # Mostly `normal`, with a few faults that have names.
    words = any(word[:1].isalpha() for word in seen & (NORMAL - {"none"}))
    return Task.DETECTION if words and _normal_share(training) > 0.5 else Task.LABELLING


def _classes(table: Table) -> set[str]:
    return set() if table.labels is None else set(map(meaning, pd.unique(table.labels)))


def _normal_share(tables: list[Table]) -> float:
    counts = pd.concat(pd.Series(table.labels).value_counts() for table in tables)
    return float(counts[[meaning(label) in NORMAL for label in counts.index]].sum() / counts.sum())


def one_spelling(recordings: list[Recording]) -> list[Recording]:
    """Spell each class as it first appears: `Walk` and `walk` are one."""
    first: dict[str, str] = {}

    def spelt(label: str) -> str:
        return first.setdefault(" ".join(label.casefold().split()).rstrip("."), label)

    def all_spelt(labels: NDArray[Any]) -> NDArray[Any]:
        codes, names = pd.factorize(labels)
        return np.array([spelt(name) for name in names], dtype=object)[codes]

    return [
        replace(
            recording,
            label=recording.label and spelt(recording.label),
            labels=None if recording.labels is None else all_spelt(recording.labels),
        )
        for recording in recordings
    ]
