"""From the classes, instances and functions that `benchmark` is given to entries as in a suite.

Workers, job keys and the registry know a model by `module:name`. So one that has no such name,
being an instance or part of a notebook, is written into a module that is named after its content.
"""

import base64
import hashlib
import inspect
import re
import sys
import tempfile
from collections import Counter
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from sensorbench.adapters.builtin_models import ENTRIES
from sensorbench.harness.errors import UsageError
from sensorbench.harness.text import one_line
from sensorbench.harness.workers.inline_source import (
    NoSource,
    import_path,
    is_importable,
    source_of,
)

_BUILT_IN = {
    f"sensorbench.adapters.{entry.place}": entry.name
    for entries in ENTRIES.values()
    for entry in entries
}
_SET_BY_A_JOB = ("false_alarm_rate", "false_alarms", "adapt", "running", "direction", "inputs")
_PICKLED = """import base64
import pickle

NOT_STORABLE = {reason!r}
{name} = pickle.loads(base64.b64decode({content!r}))
"""


def as_entries(models: Any) -> Any:
    """Return the models with an entry of plain values in place of each Python object.

    Call this before workers start: it may add a folder to `sys.path`.
    """
    if models is None or isinstance(models, str):
        return models
    given = list(models) if isinstance(models, list | tuple) else [models]
    entries = [each if _is_named(each) else _entry(each) for each in given]
    labels = Counter(map(_label, entries))
    for place, (model, entry) in enumerate(zip(given, entries, strict=True), 1):
        has_label = isinstance(model, dict) and "label" in model
        if entry is not model and not has_label and labels[entry["label"]] > 1:
            entry["label"] += f"-{place}"
    return entries


def _is_named(model: object) -> bool:
    return isinstance(model.get("name", "") if isinstance(model, dict) else model, str)


def _label(entry: Any) -> object:
    return entry.get("label", entry.get("name")) if isinstance(entry, dict) else entry


def _entry(given: Any) -> dict[str, Any]:
    # These take a second to import, which a benchmark of names alone is spared.
    from sensorbench.adapters.bridges import wrap
    from sensorbench.adapters.bridges.function import name_of
    from sensorbench.adapters.model import Model

    options = dict(given) if isinstance(given, dict) else {"name": given}
    model = options.pop("name")
    path = import_path(model)
    label = name_of(_wrapped(model))
    entry: dict[str, Any] = {"label": _BUILT_IN.get(path or import_path(type(model)) or "", label)}
    if not isinstance(model, type):
        wrap(model)  # refuses what is no model
        if "space" not in options:  # Its parameters are the user's choice.
            entry["trials"] = 0
    if isinstance(model, Model):
        chosen = {name: getattr(model, name, None) for name in _SET_BY_A_JOB}
        defaults = inspect.signature(type(model)).parameters
        own = {k: v for k, v in chosen.items() if k in defaults and v != defaults[k].default}
        options["params"] = own | options.get("params", {})
    entry["name"] = _BUILT_IN.get(path or "", path) or _write_module(model, label)
    return entry | options


def _wrapped(model: Any) -> Any:
    """Return what a bridge holds, and any other model as it is."""
    if not type(model).__module__.startswith("sensorbench.adapters.bridges"):
        return model
    estimator = getattr(model, "estimator", model)
    return getattr(estimator, "function", estimator)


def _write_module(model: Any, label: str) -> str:
    """Return the `module:name` by which any process with this `sys.path` finds a copy."""
    is_defined = getattr(model, "__name__", None) == label and not inspect.ismethod(model)
    name = label if is_defined else "the_" + re.sub(r"\W", "_", label)
    try:
        source = source_of(model, name)
    except NoSource as error:
        reason = f"{label} could be stored only as a pickle, since {error}."
        content = base64.b64encode(_pickled(model, label)).decode()
        source = _PICKLED.format(reason=reason, name=name, content=content)
    module = f"inline_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    folder = _folder().name
    Path(folder, f"{module}.py").write_text(source, "utf-8")
    if folder not in sys.path:
        sys.path.append(folder)
    invalidate_caches()
    return f"{module}:{name}"


def _pickled(model: Any, label: str) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    home = sys.modules.get(getattr(model, "__module__", ""))
    if home and not is_importable(home.__name__):
        cloudpickle.register_pickle_by_value(home)
    try:
        content = bytes(cloudpickle.dumps(model))
    except Exception as error:  # Objects refuse to be pickled in ways of their own.
        raise UsageError(
            f"{label} cannot be sent to a worker process ({one_line(error)}). Make what it holds "
            "or refers to inside `fit`, or move it into a file that you import."
        ) from None
    # Loading a class that cloudpickle remembers would overwrite the user's own with the copy, whose
    # methods no longer see the notebook's variables.
    remembered = cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
    for key in [key for key in remembered if key.encode() in content]:
        del remembered[key]
    return content


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Return the folder of this process's modules, which is removed when it ends."""
    return tempfile.TemporaryDirectory(prefix="sensorbench-models-")
