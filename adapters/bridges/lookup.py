"""From a bridged model's name to its class, function or estimator."""

import difflib
import importlib
import importlib.util
import inspect
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

from sensorbench.adapters.errors import ModelError, blaming, suggest
from sensorbench.adapters.imports import make_folder_importable

_LIBRARIES = {
    "pyod": (("models",), r"^class ([A-Z]\w*)\(Base\w*Detector\)"),
    "sktime": (("classification", "detection"), r"^class ([A-Z]\w*)\("),
}
"""Where each library keeps its models, and how their definitions begin."""


def find_model(name: str) -> Any:
    """Return what `library:Class` or `package.module:name` names."""
    module_name, _, class_name = (part.strip() for part in name.partition(":"))
    if (library := module_name.lower()) in _LIBRARIES:
        places = definitions(library)
        spelling = {known.lower(): known for known in places}.get(class_name.lower())
        if spelling is None:
            raise ModelError(
                f"{library} has no model {class_name!r}. {suggest(class_name, places)}"
            )
        module_name, class_name = places[spelling], spelling
    elif module_name.endswith(".py") or not all(map(str.isidentifier, module_name.split("."))):
        raise ModelError(
            f"Cannot read {name!r} as package.module:Class. For the class Mine in models/own.py "
            "below the current folder, write models.own:Mine."
        )
    else:
        make_folder_importable()
    near = difflib.get_close_matches(module_name, _LIBRARIES, 1, 0.75)
    hint = f" ({suggest(module_name, near)})" if near else ""
    with blaming(f"Cannot import {module_name!r} for {name}{hint}"):
        module = importlib.import_module(module_name)
    found = getattr(module, class_name, None)
    if not (callable(found) or hasattr(found, "fit")):
        known = [key for key, value in vars(module).items() if callable(value)]
        raise ModelError(
            f"{module_name} has no class or function {class_name!r}. {suggest(class_name, known)}"
        )
    return found


def is_function(model: object) -> bool:
    """Tell whether this is a function, also one that is compiled, or bound to some arguments."""
    return inspect.isroutine(getattr(model, "__wrapped__", model)) or isinstance(model, partial)


@cache
def definitions(library: str) -> dict[str, str]:
    """Return each class's module. Reading the sources spares importing all of them, and torch."""
    folders, pattern = _LIBRARIES[library]
    spec = importlib.util.find_spec(library)
    if spec is None or spec.origin is None:
        raise ModelError(f"{library} is not installed. Run: pip install {library}")
    root = Path(spec.origin).parent
    places: dict[str, str] = {}
    for path in (path for folder in folders for path in sorted((root / folder).rglob("*.py"))):
        parts = path.relative_to(root.parent).with_suffix("").parts
        if "tests" not in parts:
            for found in re.findall(pattern, path.read_text("utf-8"), re.MULTILINE):
                if not found.startswith("Base"):
                    places.setdefault(found, ".".join(parts).removesuffix(".__init__"))
    return places
