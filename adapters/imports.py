"""Finding a user's own modules and classes."""

import importlib
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sensorbench.adapters.errors import ModelError


def make_folder_importable() -> None:
    """Let modules in the current folder be imported, though never in place of installed ones."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()


def require_torch(model: str) -> None:
    """Refuse, in one line, a network that runs on torch where that is not installed."""
    if not find_spec("torch"):
        raise ModelError(
            f"{model} needs torch, which the extra `networks` brings. Run `pip install torch`, "
            "or in a clone `make install-networks`."
        )


def is_pure_python(kind: Any) -> bool:
    """Tell whether an instance of this class can be made again from its attributes alone."""
    return kind.__new__ is object.__new__


def libraries(value: object) -> set[str]:
    """Return the packages that the value's class is built on."""
    return {base.__module__.partition(".")[0] for base in type(value).__mro__}
