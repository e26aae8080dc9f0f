"""Naming the user's files in a store without telling where on the disk they are.

A place such as `@3f2a9c1b/exports/pump` is a path whose start is replaced by a hash. Only this
machine has a note of the folder that the hash stands for.
"""

import hashlib
import os
import re
from pathlib import Path

from sensorbench.datasets.catalog import CATALOG
from sensorbench.harness.errors import UsageError
from sensorbench.harness.tracking.relocation import moved_along

_PLACE = re.compile(r"@([0-9a-f]{8})/(.*)", re.DOTALL)


def as_place(source: str | Path, named: bool = True) -> str:
    """Return an absolute path as a place. Anything else, such as a dataset's name, stays.

    Of a path outside the current folder, only the last part shows, and only if it is `named`.
    """
    path, here = _expanded(source), Path.cwd()
    if not path.is_absolute():
        return str(source)
    folder = here if path.is_relative_to(here) else path.parent if named else path
    key = hashlib.sha256(bytes(folder)).hexdigest()[:8]
    note = _notes()[0] / key
    if not (note.exists() and note.stat().st_size):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(bytes(folder))
    return f"@{key}/{'/'.join(path.relative_to(folder).parts)}"


def as_typed(source: str | Path, named: bool = True) -> str:
    """Return a path for a command to run in the current folder: relative if it lies there."""
    path, here = _expanded(source), Path.cwd()
    if not path.is_relative_to(here):
        return as_place(source, named)
    relative = path.relative_to(here).as_posix()
    return f"./{relative}" if relative.lower() in CATALOG or relative[0] in "-~" else relative


def locate(source: str) -> str | None:
    """Return the path that a place stands for now, or None if this machine does not know it.

    Anything else stays, but for a path into a workspace that has moved.
    """
    notes, database = _notes()
    if place := _PLACE.fullmatch(source):
        key, rest = place.groups()
        if not (notes / key).exists():  # The files may have come along with the workspace.
            beside = (database.parent if database else Path.cwd()) / rest
            return str(beside) if rest and beside.exists() else None
        source = str(Path(os.fsdecode((notes / key).read_bytes()), rest))
    return moved_along(database, source) if database and database.exists() else source


def as_given(source: str | Path) -> str:
    """Return what the user gave on a command line, which may be a place copied from a run."""
    if not _PLACE.fullmatch(text := str(source)) or Path(text).exists():
        return text
    if (path := locate(text)) is None:
        raise UsageError(f"{text} stands for a path on another machine. Give its path on this one.")
    return path


def _expanded(source: str | Path) -> Path:
    return Path(source).expanduser() if str(source).startswith("~/") else Path(source)


def _notes() -> tuple[Path, Path | None]:
    """Return the folder of the notes, and the store's file if it is SQLite."""
    from sensorbench.harness.tracking import store  # late, as it imports MLflow

    uri = store.store_uri()
    return store.local_folder(uri) / "places", store.sqlite_file(uri)
