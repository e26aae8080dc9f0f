"""Models by name. A model's module is imported only when the model is asked for."""

import pkgutil
from typing import TYPE_CHECKING, Any

from sensorbench.adapters.builtin_models import CHRONOS, ON_TORCH, BuiltinModel
from sensorbench.adapters.builtin_models import ENTRIES as ENTRIES
from sensorbench.adapters.errors import ModelError, suggest
from sensorbench.adapters.imports import require_torch

if TYPE_CHECKING:
    from sensorbench.adapters.model import Model


BASELINES = {
    "detection": ("random", "z-score"),
    "classification": ("majority",),
    "labelling": ("majority",),
}
"""The models that stand on every leaderboard. The first of each never looks at the data."""


def tasks_of(name: str) -> tuple[str, ...]:
    """Return the tasks that a model serves, or refuse the name."""
    if is_chronos(name):
        from sensorbench.adapters.bridges.chronos import require_extra

        require_extra()
        tasks = {"detection"}
    elif ":" in name:
        from sensorbench.adapters.bridges import bridge

        tasks = {bridge(name).task}
    else:
        tasks = {task for task in ENTRIES if _find(task, name)}
    if name.lower() in ON_TORCH:
        require_torch(name)
    if not tasks:
        known = (entry.name for entries in ENTRIES.values() for entry in (*entries, CHRONOS))
        raise ModelError(f"Unknown model {name!r}. {suggest(name, known)}")
    if "classification" in tasks:
        tasks.add("labelling")
    return tuple(task for task in ENTRIES if task in tasks)


def create(task: str, name: str, /, **parameters: Any) -> "Model":
    """Return the unfitted model of this name for this task."""
    tasks = tasks_of(name)
    if task not in tasks:
        raise ModelError(f"Model {name!r} is for {' and '.join(tasks)}, not for {task}.")
    entry = _find(task, name)
    if is_chronos(name):
        entry, source = CHRONOS, name.partition(":")[2].strip()
        parameters = ({"source": source} if source else {}) | parameters
    if entry:
        model: Model = pkgutil.resolve_name(f"sensorbench.adapters.{entry.place}")()
    elif task == "labelling" and "classification" in tasks:
        from sensorbench.adapters.labellers.windowed import WindowLabeller

        model = WindowLabeller(estimator=create("classification", name))
    else:
        from sensorbench.adapters.bridges import bridge

        model = bridge(name, parameters.get("random_state") or 0)
    known = model.parameter_paths()
    for parameter in parameters:
        if parameter not in known:
            raise ModelError(f"{name} has no parameter {parameter!r}. {suggest(parameter, known)}")
    model.set_params(**{known[parameter]: value for parameter, value in parameters.items()})
    return model


def is_chronos(name: str) -> bool:
    """Tell whether this is `chronos`, or `chronos:` with a model's name or folder."""
    return name.partition(":")[0].strip().lower() == CHRONOS.name


def _find(task: str, name: str) -> BuiltinModel | None:
    return next((entry for entry in ENTRIES[task] if entry.name == name.lower()), None)
