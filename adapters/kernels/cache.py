"""The cache of compiled kernels. It is the one place that uses numba's private names."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)


def enable_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Do what `cache=True` does for a function that `numba.njit` made this dispatcher of."""
    with suppress(RuntimeError):  # numba found no folder to write to
        dispatcher._cache = _KernelCache(function)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, mended in three ways.

    numba notices edits to a kernel's own file only, though the helpers and constants that it
    imports are compiled into it. For code in a zip archive it never checks that its folder can be
    used. And before loading it imports its whole compiler, though only its runtime is needed.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _sources_digest(function.__module__)

    def _index_key(self, *args: Any) -> tuple[Any, ...]:
        return *super()._index_key(*args), self._sources

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(OSError):
            try:
                found = self._load_overload(signature, context)
            except (AttributeError, ImportError):  # It names a type that has since been renamed.
                self.flush()
                return None
            # Two processes that save at once may both take one file, for different types.
            if found and found.signature.args == tuple(signature):
                return found
        return None

    def save_overload(self, *args: Any) -> None:
        with suppress(OSError):
            super().save_overload(*args)


@cache
def _sources_digest(module: str) -> str:
    """Hash the module's source, and all of its own package that it imports, directly or not."""
    package = module.partition(".")[0] + "."
    found, pending = set(), {module}
    while pending:
        name = pending.pop()
        found.add(name)
        pending |= {each for each in _imports(name) if each.startswith(package)} - found
    return hashlib.sha256("".join(map(_source, sorted(found))).encode()).hexdigest()


def _imports(module: str) -> set[str]:
    """Return what the module imports at its top level. Parsing it would slow every start."""
    paths = set()
    for origin, names in _IMPORT.findall(_source(module)):
        paths.add(origin)
        paths |= {f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", names)}
    return paths & sys.modules.keys()


@cache
def _source(module: str) -> str:
    loader: Any = getattr(sys.modules.get(module), "__loader__", None)
    return (loader.get_source(module) if hasattr(loader, "get_source") else None) or ""
