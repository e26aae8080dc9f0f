"""Taking in what users did in MLflow's UI: moves of `@champion`, and versions that they added."""

import tempfile
from contextlib import suppress
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from sensorbench.adapters.errors import ModelError
from sensorbench.harness.registry.card import INPUTS, inputs_hash
from sensorbench.harness.registry.history import record_moves, unrecorded_moves
from sensorbench.harness.registry.lock import registry_lock
from sensorbench.harness.registry.lookup import (
    find_versions,
    location_of,
    open_version,
    registry_name,
    versions_of,
)
from sensorbench.harness.registry.version_tags import set_tags
from sensorbench.harness.tracking.store import Store


def take_in_changes(store: Store) -> None:
    """Bring up to date every registered model that sensorbench has added a version to."""
    for model in store.client.search_registered_models(max_results=1000):
        name = model.name
        versions = versions_of(store, name) if name == registry_name(name) else {}
        if any(INPUTS in version.tags for version in versions.values()):
            adopted_versions(store, name)
            with_moves_recorded(store, store.client.get_registered_model(name))


def with_moves_recorded(store: Store, model: RegisteredModel) -> RegisteredModel:
    """Return the model, once a move made outside is in its history for good."""
    if not unrecorded_moves(model):
        return model
    try:
        with registry_lock(store, model.name):
            record_moves(store, store.client.get_registered_model(model.name))
    except MlflowException:  # whoever may only read still sees the move
        return model
    return store.client.get_registered_model(model.name)


def adopted_versions(store: Store, name: str) -> dict[int, ModelVersion]:
    """Return the name's versions, after tagging those of our models that MLflow registered."""
    versions = versions_of(store, name)
    strangers = [version for version in versions.values() if INPUTS not in version.tags]
    for version in strangers:
        tags = _tags_for(store, version)
        set_tags(store, version, {key: tags[key] for key in tags if key not in version.tags})
    return versions_of(store, name) if strangers else versions


def _tags_for(store: Store, version: ModelVersion) -> dict[str, str]:
    """Return the tags of the version that has the same files, else what the files tell."""
    with suppress(ModelError, MlflowException):
        location = location_of(store, version)
        if (version.run_id or "").isalnum():
            for twin in find_versions(store, f"run_id = '{version.run_id}'"):
                if INPUTS in twin.tags and location_of(store, twin) == location:
                    return dict(twin.tags)
        with tempfile.TemporaryDirectory() as scratch:
            manifest = open_version(store, version, Path(scratch)).manifest
        return {"task": manifest.task, INPUTS: inputs_hash(manifest.channels, manifest.horizon)}
    return {}
