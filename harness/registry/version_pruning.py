"""Removing the old versions that are neither in service nor on the way back to one."""

from collections.abc import Collection

from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from sensorbench.harness.registry.card import INPUTS
from sensorbench.harness.registry.history import former_champions, moves_of
from sensorbench.harness.registry.lock import registry_lock
from sensorbench.harness.registry.logged_models import claim_models
from sensorbench.harness.registry.lookup import find_versions, registry_name, versions_of
from sensorbench.harness.tracking.access import permission
from sensorbench.harness.tracking.store import Store

_IN_SERVICE = ("Staging", "Production")
"""MLflow's older way to mark a version, which `models:/NAME/Production` loads."""


def prune_versions(
    store: Store, run_ids: Collection[str], keep: int, dry_run: bool
) -> list[ModelVersion]:
    """Remove the old versions that sensorbench made of these runs, and return them."""
    names = {version.name for version in find_versions(store, "") if version.run_id in run_ids}
    removed, remedy = [], "Ask its owner for the MANAGE permission."
    for name in sorted(name for name in names if name == registry_name(name)):
        with permission(store, f"prune the model {name!r}", remedy), registry_lock(store, name):
            versions = versions_of(store, name)
            needed = _needed(store.client.get_registered_model(name), list(versions), keep)
            needed |= {n for n, each in versions.items() if each.current_stage in _IN_SERVICE}
            for number, version in versions.items():
                if number not in needed and version.run_id in run_ids and INPUTS in version.tags:
                    removed.append(version)
                    if not dry_run:
                        claim_models(store, version)
                        store.client.delete_model_version(name, version.version)
    return removed


def _needed(model: RegisteredModel, numbers: list[int], keep: int) -> set[int]:
    """Return those with an alias, the newest, and those that `keep` rollbacks in a row lead to.

    One that was rolled back stays too, or the same model could come back under a new number.
    """
    moves = moves_of(model)
    former = [number for number in dict.fromkeys(former_champions(moves)) if number in numbers]
    undone = [move.previous for move in moves if move.kind == "rolled back" and move.previous]
    return {*map(int, model.aliases.values()), *numbers[-keep:], *former[:keep], *undone}
