"""The source files behind a user's own model, which decide on a rerun and travel with the model."""

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, all_suffixes
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from sensorbench.adapters.bridges.lookup import find_model


def user_sources(model_name: str) -> dict[str, bytes]:
    """Return a `package.module:Class` model's module and all of the user's that it imports.

    They go by their paths below a folder from which they could be imported. Python's and the
    installed libraries' modules are left out, so other models have none.
    """
    module = model_name.partition(":")[0].strip()
    if ":" not in model_name or module.lower() in ("chronos", "pyod", "sktime"):
        return {}
    find_model(model_name)  # importing it may extend `sys.path`
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        for name, file in _files(waiting.pop()):
            if name not in sources:
                sources[name] = file.read_bytes()
                waiting += imported_names(name, sources[name])
    return dict(sorted(sources.items()))


def imported_names(path: str, source: bytes) -> list[str]:
    """Return the dotted names that a file may import, anywhere in it. `a.*` is all of package `a`.

    In a file that imports by `import_module` or `__import__`, every string may be such a name.
    """
    try:
        nodes = list(ast.walk(ast.parse(source))) if path.endswith(".py") else []
    except SyntaxError:  # Nothing that works imports this file.
        return []
    package, names = path.split("/")[:-1], []
    is_dynamic = re.search(rb"\b(import_module|__import__)\b", source)
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = _absolute("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
        elif is_dynamic and isinstance(node, ast.Constant) and isinstance(node.value, str):
            start = node.value  # It may be only the start of a name, as in f"rules.{kind}".
            if re.fullmatch(r"[\w.]+", start):
                names.append(_absolute(start + "*" if start.endswith(".") else start, package))
    return names


def _absolute(name: str, package: list[str]) -> str:
    rest = name.lstrip(".")
    level = len(name) - len(rest)
    base = package[: len(package) - level + 1] if level else []
    return ".".join([*base, rest] if rest else base)


def _files(name: str) -> Iterator[tuple[str, Path]]:
    """Yield the user's files that importing the name runs: its packages', and its own."""
    top, *rest = name.split(".")
    if not top.isidentifier() or "" in rest or top in ("sensorbench", "__main__"):
        return
    if (spec := _find(top)) is None:
        return
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    found = []
    if spec.has_location:
        file = Path(str(spec.origin))
        found.append((f"{top}/{file.name}" if folders else top + "".join(file.suffixes), file))
    for folder in folders:
        for depth in range(1, len(rest) + 1):
            stem = "/".join(rest[:depth])
            for ending in ("/__init__.py", *all_suffixes()):
                for file in folder.glob(stem + ending):
                    found.append((f"{top}/{file.relative_to(folder).as_posix()}", file))
    yield from ((path, file) for path, file in found if file.is_file() and _is_own(path, file))


def _find(top: str) -> ModuleSpec | None:
    """Find a module as `import` would, by `sys.path` or an editable install, without running it."""
    return getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)


def _is_own(path: str, file: Path) -> bool:
    if {"site-packages", "dist-packages"} & set(file.parts):
        return False
    if file.is_relative_to(sysconfig.get_path("stdlib")):
        return False
    return path not in _installed_in(file.parents[path.count("/")])


@cache
def _installed_in(folder: Path) -> set[str]:
    """Return the files that pip put into a folder, as it does with `--target`."""
    found = (each for each in distributions(path=[str(folder)]) if each.read_text("RECORD"))
    return {file.as_posix() for each in found for file in each.files or ()}
