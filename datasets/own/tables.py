"""Reading a folder's tables by one schema, and telling the user how that went."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.own.files import File
from sensorbench.datasets.own.fleets import BY_FILE, BY_FOLDER, NO_FLEET, machines_of_files
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Layout, Schema, Table, read_table
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_text
from sensorbench.datasets.reading.files import open_tables, parse_tables
from sensorbench.datasets.reading.inference.machine_column import is_machine_column, machine_column
from sensorbench.datasets.reading.machines import spelt_alike
from sensorbench.datasets.reading.names import counted, find, free_name, listed, plain, suggestion
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.records import Recording, Task

FEED_READING = ".reading.json"
"""Where a folder holds rows that came from a live feed: how that feed is read."""


def read_files(
    files: list[File], settings: Settings, may_guess: bool, beside: Sequence[File] = ()
) -> dict[File, Table]:
    """Read each file. All get the channels of the training files, in one order and spelling.

    In a fleet, every table has `machines`. One that `unit` does not state needs `may_guess`.
    The names of the files `beside` these help to show it.
    """
    files = sorted(files, key=lambda file: file.part != "train")
    training, paths = sum(file.part == "train" for file in files), [file.path for file in files]
    layout, how = settings.layout(), settings.unit
    sources = open_tables(paths, layout)
    if how in (BY_FILE, BY_FOLDER, NO_FLEET) and not find(how, sources[0].names):
        layout = replace(layout, unit=None)
    may_guess = may_guess and not (how or settings.test_groups or settings.groups)
    if may_guess:
        layout = replace(layout, unit=_guessed_column(sources, training, settings, layout))
        if layout.unit and not is_text(sources[0].table[layout.unit]):
            sources = open_tables(paths, layout)  # so that `007` stays as it is written
    machines = {}
    if layout.unit:
        sources = spelt_alike(sources, layout.unit)
    elif how in (BY_FILE, BY_FOLDER) or (may_guess and not settings.group):
        machines = machines_of_files([*files, *beside], how)
    is_fleet = bool(layout.unit or machines)
    tables = dict(zip(files, parse_tables(sources, training, layout, is_fleet), strict=True))
    _check_named_columns(tables, layout)
    return _with_machines(tables, machines)


def read_by_schema(files: list[File], schema: Schema, beside: Sequence[File]) -> dict[File, Table]:
    """Read files as those of a stored fleet were read."""
    tables = {file: read_table(file.path, schema) for file in files}
    return tables if is_fleet(tables) else _with_machines(tables, machines_of_files(beside, None))


def is_fleet(tables: dict[File, Table]) -> bool:
    return any(table.machines is not None for table in tables.values())


def recordings_in(name: str, table: Table, task: Task) -> list[Recording]:
    """Return a recording for each of a table's machines and groups."""
    recordings = []
    for group, part in table.by_group():
        recording = part.recording(f"{name}:{group}" if group else name, task)
        machine = None if part.machines is None else part.machines[0]
        if group and table.schema.roles.machine:
            group = group.removeprefix(str(machine)).removeprefix("/") or None
        recordings.append(replace(recording, group=group, machine=machine))
    return recordings


def stored_reading(tables: dict[File, Table], root: Path | None = None) -> dict[str, Any]:
    """Return what `Dataset.reading` holds: the schema, and the columns of machine and group."""
    if not tables:
        return {}
    schema = next(iter(tables.values())).schema
    roles = schema.roles
    runs = roles.group[bool(roles.machine) :]
    reading: dict[str, Any] = {"group": runs[0]} if len(runs) == 1 else {}
    reading["schema"] = schema.to_json()
    if root and (root / FEED_READING).is_file():
        reading = _feed_reading(root / FEED_READING)
    if is_fleet(tables):
        taken = {*schema.names, *roles.left_out, *roles.sensor, roles.unit or ""}
        reading.setdefault("unit", roles.machine or free_name("unit", taken))
    return reading


def reading_notes(tables: dict[File, Table]) -> list[str]:
    """Say once what holds for several files."""
    alike: dict[tuple[Topic, str], dict[str, Note]] = defaultdict(dict)
    for file, table in tables.items():
        for note in table.notes:
            is_figure = note.subject or note.topic not in (Topic.FORMAT, Topic.LEFT_OUT)
            alike[note.topic, note.subject if is_figure else note].setdefault(file.name, note)
    lines = []
    for notes in alike.values():
        name, note = next(iter(notes.items()))
        if len(notes) == len(tables) and len(set(notes.values())) == 1:
            lines.append(str(note))
        else:
            more = f" (and {counted(len(notes) - 1, 'more file')})" if len(notes) > 1 else ""
            lines.append(f"{name}{more}: {note}")
    return lines


def check_sensors(tables: dict[File, Table], channels_of: dict[str, list[str]]) -> None:
    """A wide file of a fleet needs the columns of its own machines' sensors."""
    for file, table in tables.items():
        roles = table.schema.roles
        lacking = (one for one in table.schema.channels if not find(one.name, roles.readings))
        absent = {name for one in lacking for name in table.schema.made_of(one.name)}
        if roles.sensor or not absent or table.machines is None:
            continue
        for machine in dict.fromkeys(table.machines):
            if missing := [name for name in channels_of.get(machine, ()) if name in absent]:
                raise DataError(
                    f"{file.path}: has no column {listed(missing)}, which other files of "
                    f"{machine!r} have; add or rename the column, or list it under `drop`"
                )


def _guessed_column(
    sources: list[Cells], training: int, settings: Settings, layout: Layout
) -> str | None:
    """A `group` that is called like a machine is one, unless whole groups are to be held out."""
    if settings.group:
        is_cut_in_time = settings.split or training < len(sources)
        is_machine = is_cut_in_time and is_machine_column(settings.group)
        return find(settings.group, sources[0].names) if is_machine else None
    column = machine_column(sources[:training], layout)
    return column if column and all(find(column, one.names) for one in sources) else None


def _with_machines(tables: dict[File, Table], machines: dict[File, str]) -> dict[File, Table]:
    for file in tables if machines else ():
        same = np.broadcast_to(np.array(machines[file], object), len(tables[file].rows))
        tables[file] = replace(tables[file], machines=same)
    return tables


def _feed_reading(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise DataError(
            f"{path}: cannot be read ({error}); start `watch`, which writes it"
        ) from None


def _check_named_columns(tables: dict[File, Table], layout: Layout) -> None:
    """Each column that the settings name must be in some file."""
    names = {
        name: None
        for table in tables.values()
        for name in (*table.rows.columns, *table.schema.roles.left_out, table.schema.roles.label)
        if name
    }
    given = {"label": filter(None, [layout.label]), "drop": layout.drop, "words": layout.words}
    for key, wanted in given.items():
        for name in wanted:
            if not any(plain(name) == plain(other) for other in names):
                raise DataError(
                    f"{next(iter(tables)).path}: neither it nor another file has a column "
                    f"{name!r}, which `{key}` names; {suggestion(name, names)}"
                )
