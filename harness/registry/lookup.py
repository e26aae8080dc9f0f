"""Finding registered models, their versions and their files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from sensorbench.adapters.errors import blaming, suggest
from sensorbench.harness.errors import UsageError
from sensorbench.harness.packaging.bundle import DATA, Bundle
from sensorbench.harness.registry.version_tags import unfolded
from sensorbench.harness.text import without_credentials
from sensorbench.harness.tracking.mlflow_internals import fetch_artifacts
from sensorbench.harness.tracking.results import STUDY_KEY, Stored, read_result
from sensorbench.harness.tracking.store import Store


def registry_name(text: str) -> str:
    """Return the name with a hyphen for whatever MLflow refuses, or could not load it by."""
    return re.sub(r"^\.+|[/\\:@?#%;'\"\x00-\x1f]", "-", text.strip())[:200]


def find_model(store: Store, name: str) -> RegisteredModel | None:
    """Return the registered model, if there is one that the user may read.

    A server that hides models by default refuses a new name just as it does another user's.
    """
    with if_any("PERMISSION_DENIED"):
        return store.client.get_registered_model(name)
    return None


def find_run(store: Store, run_id: str) -> Run | None:
    """Return the run, unless it is gone for good, as after `mlflow gc`."""
    with if_any():
        return store.client.get_run(run_id)
    return None


@contextmanager
def if_any(*also: str) -> Iterator[None]:
    """Leave the block quietly if what it asks for does not exist, or on these errors."""
    try:
        yield
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", *also):
            raise


def require_model(store: Store, name: str) -> RegisteredModel:
    """Return the model of this name, or the one that a dataset of this name was registered as."""
    if model := find_model(store, registry_name(name) or "-"):
        return model
    names = [model.name for model in store.client.search_registered_models(max_results=1000)]
    remedy = suggest(name, names) if names else "Run `sensorbench benchmark` or `train` first."
    hidden = " that you may read" if store.uri.startswith("http") else ""
    raise UsageError(f"{without_credentials(store.uri)} has no model {name!r}{hidden}. {remedy}")


def versions_of(store: Store, name: str) -> dict[int, ModelVersion]:
    """Return the versions of a model that has a `registry_name`, by number, oldest first."""
    found = find_versions(store, f"name = '{name}'")
    return {int(v.version): v for v in sorted(found, key=lambda v: int(v.version))}


def find_versions(store: Store, condition: str) -> Iterator[ModelVersion]:
    """Yield the versions that meet the condition, of whichever model."""
    token = None
    while True:
        page = store.client.search_model_versions(condition, page_token=token)
        yield from map(unfolded, page)
        if not (token := page.token):
            return


def require_version(store: Store, model: RegisteredModel, which: int | str) -> ModelVersion:
    """Return the version that has this number or this alias."""
    versions = versions_of(store, model.name)
    if isinstance(which, int):
        number, wanted = which, f"version {which}"
    else:
        aliases = {"latest": max(versions, default=0)} | model.aliases
        number, wanted = int(aliases.get(which, 0)), f"@{which}"
    if number not in versions:
        there = [*map(str, list(versions)[-20:]), *(f"@{alias}" for alias in model.aliases)]
        raise UsageError(f"{model.name} has no {wanted}. It has: {', '.join(there) or 'nothing'}.")
    return versions[number]


def location_of(store: Store, version: ModelVersion) -> str:
    """Return where the version's files are stored."""
    return str(store.client.get_model_version_download_uri(version.name, version.version))


def open_version(store: Store, version: ModelVersion, scratch: Path) -> Bundle:
    """Fetch the version's fitted units, which stay usable for as long as `scratch` exists."""
    location = location_of(store, version)
    with blaming(f"The files of {version.name} version {version.version} cannot be read"):
        return Bundle(fetch_artifacts(store.uri, location, DATA, scratch))


def open_logged_model(store: Store, model_id: str, scratch: Path) -> Bundle:
    """Fetch a model by the id that MLflow's Models tab shows, as `open_version` does a version."""
    location = store.client.get_logged_model(model_id).artifact_location
    with blaming(f"The files of model {model_id} cannot be read"):
        return Bundle(fetch_artifacts(store.uri, location, DATA, scratch))


def finished_run(store: Store, run_id: str) -> Stored:
    """Return the result of a run that holds a fitted model."""
    remedy = "Take one from the `run_id` column of leaderboard.csv."
    if not re.fullmatch(r"[0-9a-f]{32}", run_id) or not (run := find_run(store, run_id)):
        raise UsageError(f"There is no run {run_id!r}. {remedy}")
    if STUDY_KEY not in run.data.tags or run.info.status != "FINISHED":
        raise UsageError(f"Run {run_id} ({run.info.run_name}) holds no fitted model. {remedy}")
    return read_result(store, run)
