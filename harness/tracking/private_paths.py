"""Naming the user's files in a store without telling where on the disk they are.

A place such as `@07e13f2a9c1b/exports/pump` is a path whose start is replaced by a key: a short
hash of each folder on the way, then a long one. A machine that has the folder can follow the key.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from sensorbench.datasets.catalog import CATALOG
from sensorbench.harness.errors import UsageError
from sensorbench.harness.tracking.mlflow_internals import read_homes
from sensorbench.harness.tracking.relocation import moved_along

_PLACE = re.compile(r"@([0-9a-f]{8,200})(?:/(.*))?", re.DOTALL)
_ROOT = Path("/")
_STEP, _WHOLE = 2, 8
"""The digits of a folder on the way, and of the last. Fewer tell less, and take a longer search."""


def as_place(source: str | Path, named: bool = True) -> str:
    """Return an absolute path as a place. Anything else, such as a dataset's name, stays.

    Of a path outside the current folder, only the last part shows, and only if it is `named`.
    """
    path, here = _expanded(source), Path.cwd()
    if not path.is_absolute():
        return str(source)
    is_here = path.is_relative_to(here) and here != _ROOT  # A container starts in "/".
    folder = here if is_here else path.parent if named else path
    key = _key(folder)
    note = _notes()[0] / key
    if not (note.exists() and note.stat().st_size):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(bytes(folder))
    return f"@{key}/{'/'.join(path.relative_to(folder).parts)}"


def as_typed(source: str | Path, named: bool = True) -> str:
    """Return a path for a command to run in the current folder: relative if it lies there."""
    path, here = _expanded(source), Path.cwd()
    if not path.is_relative_to(here) or here == _ROOT:
        return as_place(source, named)
    relative = path.relative_to(here).as_posix()
    return f"./{relative}" if relative.lower() in CATALOG or relative[0] in "-~" else relative


def locate(source: str) -> str | None:
    """Return the path that a place stands for now, or None if this machine does not have it.

    Anything else stays, but for a path into a workspace that has moved.
    """
    notes, database = _notes()
    homes = read_homes(database) if database and database.exists() else []
    if place := _PLACE.fullmatch(source):
        key, rest = place.groups("")
        folders = chain(homes, [_ROOT], _search(key, _ROOT))
        if (notes / key).exists():
            source = str(Path(os.fsdecode((notes / key).read_bytes()), rest))
        elif folder := next((at for at in folders if _key(at) == key), None):
            source = str(folder / rest)
        else:
            return None
    return moved_along(database, source) if database and homes else source


def as_given(source: str | Path) -> str:
    """Return what the user gave on a command line, which may be a place copied from a run."""
    if not _PLACE.fullmatch(text := str(source)) or Path(text).exists():
        return text
    if (path := locate(text)) is None:
        raise UsageError(f"{text} stands for a path on another machine. Give its path on this one.")
    return path


def _key(folder: Path) -> str:
    steps = (_hash(each)[:_STEP] for each in reversed(folder.parents[:-1]))
    return "".join(steps) + _hash(folder)[:_WHOLE]


def _hash(folder: Path) -> str:
    return hashlib.sha256(bytes(folder)).hexdigest()


def _search(key: str, folder: Path) -> Iterator[Path]:
    """Yield the folders that a key leads to, going down a level for each of its hashes."""
    digits = _STEP if len(key) > _WHOLE else _WHOLE
    with suppress(OSError):  # it is a file, or may not be listed
        for each in folder.iterdir():
            if _hash(each).startswith(key[:digits]):
                yield from _search(key[digits:], each) if key[digits:] else [each]


def _expanded(source: str | Path) -> Path:
    return Path(source).expanduser() if str(source).startswith("~/") else Path(source)


def _notes() -> tuple[Path, Path | None]:
    """Return where this machine notes each key's folder, and the store's file if it is SQLite.

    A search would miss a folder that has moved, or that lies in one that cannot be listed.
    """
    from sensorbench.harness.tracking import store  # late, as it imports MLflow

    uri = store.store_uri()
    return store.local_folder(uri) / "places", store.sqlite_file(uri)
