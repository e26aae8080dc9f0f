"""Writing and reading the zip archive that holds a model."""

import json
from collections.abc import Collection
from importlib import metadata
from typing import Any

from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.imports import make_folder_importable
from sensorbench.adapters.storage import compression, format_1, format_2, tree
from sensorbench.adapters.storage.keys import KEYS, PATHS
from sensorbench.adapters.storage.known_answers import KnownAnswers, Storable
from sensorbench.adapters.storage.trust import is_built_in

FORMAT_VERSION = 3
_FORMAT_FILE, _TREE_FILE = "sensorbench-format", "model.json"
_DAMAGED = "This is not a saved model, or it is damaged"


def write(model: Storable) -> bytes:
    """Return the archive: the format's number, a tree of JSON, and the tree's leaves."""
    content = {"version": _version(), "model": model, "known_answers": KnownAnswers.of(model)}
    files: dict[str, bytes] = {}
    with blaming("The model cannot be saved without pickle"):
        root = tree.encode(content, files)
        # These could never be found again by their names.
        for name in tree.types(root, files):
            if "<" in name:
                raise TypeError(f"{name} has no name. Define it at the top of a module.")
    tree.rename(root, files, lambda path: KEYS.get(path, path))
    head = {_FORMAT_FILE: str(FORMAT_VERSION).encode(), _TREE_FILE: json.dumps(root).encode()}
    return tree.zipped(compression.pack(files) | head)


def read(data: bytes, trusted: Collection[str]) -> object:
    """Return what an archive of any format holds, after checking its known answers."""
    with blaming(_DAMAGED):
        files = tree.unzipped(data)
        number = int(files[_FORMAT_FILE])
    if number > FORMAT_VERSION:
        raise ModelError(
            f"This model was saved in format {number}, and this sensorbench reads up to "
            f"format {FORMAT_VERSION}. Upgrade sensorbench."
        )
    with blaming(_DAMAGED):
        files = compression.unpack(files)
        root = json.loads(files[_TREE_FILE])
        tree.rename(root, files, format_1.present_path if number == 1 else _path)
        types = tree.types(root, files)
    _require_trusted(types, trusted)
    with blaming("The model cannot be rebuilt from its file"):
        content: Any = tree.decode(root, files, types)
        if number == 1:
            format_1.upgrade(content)
            format_2.upgrade(content, None)
            return content
        model, known_answers = content["model"], content["known_answers"]
        if number == 2:
            format_2.upgrade(model, known_answers)
        if known_answers is not None:
            known_answers.check(model, content["version"])
    return model


def _path(name: str) -> str:
    if "." not in name and name not in PATHS:
        raise ModelError(f"The model holds a type, {name!r}, that is too new. Upgrade sensorbench.")
    return PATHS.get(name, name)


def _require_trusted(types: list[str], trusted: Collection[str]) -> None:
    listed = {trusted} if isinstance(trusted, str) else set(trusted)
    if refused := [name for name in types if name not in listed and not is_built_in(name)]:
        raise ModelError(
            f"The model holds types that are not trusted: {', '.join(refused)}. "
            "If they are yours, list them in `trusted`."
        )
    if listed:
        make_folder_importable()


def _version() -> str:
    try:
        return metadata.version("sensorbench")
    except metadata.PackageNotFoundError:  # This code came with a registered model.
        return "unknown"
