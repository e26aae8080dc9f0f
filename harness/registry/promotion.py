"""Moving `@champion` forward past the gate, and back again."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from sensorbench.adapters.errors import ModelError
from sensorbench.datasets import DataError
from sensorbench.harness.errors import UsageError
from sensorbench.harness.registry.access import require_may_promote
from sensorbench.harness.registry.gate import Loaded, compare
from sensorbench.harness.registry.gate_rules import Comparison
from sensorbench.harness.registry.history import (
    CHALLENGER,
    CHAMPION,
    Kind,
    Move,
    aliased,
    former_champions,
    move_champion,
    moves_of,
)
from sensorbench.harness.registry.lock import registry_lock
from sensorbench.harness.registry.lookup import (
    open_version,
    require_model,
    require_version,
    versions_of,
)
from sensorbench.harness.text import one_line
from sensorbench.harness.tracking.store import Store


@dataclass(frozen=True)
class Promotion:
    """How a promotion ended. With neither a move nor objections, there was nothing to do."""

    name: str
    version: int | None
    """None if there was no challenger."""
    comparison: Comparison | None = None
    objections: tuple[str, ...] = ()
    move: Move | None = None


def promote(
    store: Store,
    name: str,
    version: int | None = None,
    data: str | None = None,
    data_dir: Path | None = None,
    force: bool = False,
) -> Promotion:
    """Make the version, or else the challenger, champion if nothing speaks against it."""
    model = require_model(store, name)
    if version is None and CHALLENGER not in model.aliases:
        return Promotion(model.name, None)
    candidate = require_version(store, model, CHALLENGER if version is None else version)
    number = int(candidate.version)
    require_may_promote(store, model.name)
    # Scoring takes long, so it holds no lock. If the champion changes meanwhile, it is repeated.
    while (holder := aliased(model, CHAMPION)) != number:
        undone = ("it was rolled back",) if _was_rolled_back(moves_of(model), number) else ()
        if undone and not force:
            return Promotion(model.name, number, None, undone)
        champion = None if holder is None else require_version(store, model, holder)
        try:
            comparison, objections = _judge(store, candidate, champion, data, data_dir)
        except (UsageError, DataError, ModelError) as error:
            if not force:
                raise UsageError(f"Cannot judge version {number}: {one_line(error)}") from None
            comparison, objections = None, (f"it was not judged: {one_line(error)}",)
        objections = undone + objections
        if objections and not force:
            return Promotion(model.name, number, comparison, objections)
        reasons = objections or (comparison.summary() if comparison else "",)
        kind: Kind = "forced" if force else "promoted"
        with registry_lock(store, model.name):
            model = require_model(store, name)
            if aliased(model, CHAMPION) == holder:
                move = move_champion(store, model, number, kind, "; ".join(reasons))
                return Promotion(model.name, number, comparison, objections, move)
    return Promotion(model.name, number)


def succeed(store: Store, name: str, holder: int, version: int, why: str) -> bool:
    """Promote a version that has passed the gate against `holder`, if that is still champion."""
    with registry_lock(store, name):
        model = require_model(store, name)
        if aliased(model, CHAMPION) != holder or _was_rolled_back(moves_of(model), version):
            return False
        move_champion(store, model, version, "promoted", why)
    return True


def rollback(store: Store, name: str) -> Move:
    """Restore the champion before this one. Versions that were deleted are passed over."""
    while True:
        model = require_model(store, name)
        require_may_promote(store, model.name)
        moves, versions = moves_of(model), versions_of(store, model.name)
        former = [number for number in former_champions(moves) if number in versions]
        if not former:
            raise UsageError(
                f"{name} has no earlier champion to go back to. See `sensorbench history {name}`."
            )
        with tempfile.TemporaryDirectory() as scratch:
            open_version(store, versions[former[0]], Path(scratch))  # its files must still be there
        with registry_lock(store, model.name):
            latest = require_model(store, name)
            if (latest.tags, latest.aliases) == (model.tags, model.aliases):
                return move_champion(
                    store, latest, former[0], "rolled back", "to the champion before"
                )


def _was_rolled_back(moves: list[Move], version: int) -> bool:
    """Tell whether the version last lost the alias to a rollback, here or in MLflow's UI."""
    for move in reversed(moves):
        if move.previous == version:
            is_backward = move.kind == "outside" and (move.version or version) < version
            return move.kind == "rolled back" or is_backward
    return False


def _judge(
    store: Store,
    candidate: ModelVersion,
    champion: ModelVersion | None,
    data: str | None,
    data_dir: Path | None,
) -> tuple[Comparison | None, tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as scratch:
        loaded = []
        for role, version in (("it", candidate), ("the champion", champion)):
            if version is not None:
                try:
                    loaded.append(Loaded.of(version, open_version(store, version, Path(scratch))))
                except ModelError as error:
                    return None, (f"{role} does not load ({one_line(error)})",)
        comparison = compare(store, loaded[0], loaded[1] if champion else None, data, data_dir)
    if doubt := comparison.doubt():
        raise UsageError(doubt)
    return comparison, tuple(comparison.objections())
