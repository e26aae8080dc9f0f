"""A job's fitted models as files. One that cannot be stored keeps its place on the leaderboard."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from sensorbench.adapters import saving
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.model import Model
from sensorbench.harness.records import FittedUnit, Job

NOT_STORED = "Not stored:"
"""How the note begins that says why a result has no units."""


@dataclass(frozen=True)
class StoredUnits:
    """What a result and its run hold of the fitted models."""

    units: tuple[FittedUnit, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict)
    trusted_types: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def store_units(job: Job, fitted: Sequence[Model], saved: Sequence[bytes | None]) -> StoredUnits:
    """Return each unit's saved model, or else the reason why there is none."""
    is_own = ":" in job.model.name
    try:
        _require_source(job.model.name)
        contents = [own or saving.dumps(model) for model, own in zip(fitted, saved, strict=True)]
    except ModelError as error:
        if job.training_only or not is_own:
            raise
        return StoredUnits(notes=(f"{NOT_STORED} {error}",))
    units = tuple(
        FittedUnit(unit.name, f"fitted/{place}.zip", getattr(model, "threshold_", None))
        for place, (unit, model) in enumerate(zip(job.dataset.units, fitted, strict=True))
    )
    files = {unit.file: content for unit, content in zip(units, contents, strict=True)}
    # Units may hold different types, as when only some of them train a network.
    types = {name for model in fitted for name in saving.own_types(model)} if is_own else ()
    return StoredUnits(units, files, tuple(sorted(types)))


def _require_source(model_name: str) -> None:
    """Refuse a model that reached this process as a pickle. See `workers/model_objects.py`."""
    if reason := getattr(sys.modules.get(model_name.partition(":")[0]), "NOT_STORABLE", ""):
        raise ModelError(f"{reason} To register it, define it in a file that you import.")
