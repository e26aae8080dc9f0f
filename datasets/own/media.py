"""A folder of images, sounds or videos: classes from its subfolders, or labels from periods."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.media import front_end_of, read_media
from sensorbench.datasets.own.files import File
from sensorbench.datasets.own.periods import label_by_periods
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Layout, Schema, Table
from sensorbench.datasets.reading.schema import Roles
from sensorbench.datasets.records import Recording, Task


def read_media_files(
    root: Path, files: list[File], settings: Settings
) -> tuple[Task, dict[File, list[Recording]]]:
    """Return the task and each file's recording."""
    kind = front_end_of(files[0].path)
    for file in files:
        if front_end_of(file.path) != kind:
            raise DataError(f"{file.path}: is another kind of file than {files[0].name}; keep one")
    if settings.periods and kind != "motion":
        raise DataError(f"{root}: `periods` are for tables and videos; remove the setting")
    task: Task = Task.LABELLING if settings.periods else Task.CLASSIFICATION
    if settings.task not in (None, task) or settings.layout() != Layout() or settings.front_end:
        raise DataError(f"{root}: these files are for {task}, whole; remove the other settings")
    if settings.periods:
        tables = label_by_periods({file: _table(file) for file in files}, root / settings.periods)
        return task, {file: [table.recording(file.name, task)] for file, table in tables.items()}
    for file in files:
        if file.folder is None:
            raise DataError(f"{file.path}: has no class; put it in a subfolder named after one")
    return task, {
        file: [replace(read_media(file.path), name=file.name, label=file.folder)] for file in files
    }


def _table(file: File) -> Table:
    video = read_media(file.path)
    schema, lines = Schema(Layout(), Roles(), ()), np.arange(len(video)) + 1
    return Table(video.rows, video.times, None, None, (), schema, str(file.path), lines)
