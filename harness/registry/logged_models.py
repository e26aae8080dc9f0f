"""A version's files as a logged model, which is a row of the experiment's Models tab."""

import json
import re
from contextlib import suppress
from pathlib import Path

from mlflow.entities import LoggedModel, LoggedModelOutput, Metric
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from sensorbench.adapters.model import Model
from sensorbench.harness.packaging.mlflow_model import write_model
from sensorbench.harness.registry.card import Card
from sensorbench.harness.text import without_credentials
from sensorbench.harness.tracking import run_contents
from sensorbench.harness.tracking.store import Store, registry_uri
from sensorbench.harness.workers.keys import fingerprint

REGISTRY, VERSIONS = "sensorbench.registry", "mlflow.modelVersions"
"""Tags of a logged model: the registry that it went to, and the versions that were made of it."""


def registry_key(store: Store) -> str:
    """Return what tells the present registry from any other that shares the store's files."""
    uri = without_credentials(registry_uri(store.uri))
    return "own" if uri == without_credentials(store.uri) else fingerprint(uri)


def log_model(store: Store, card: Card, folder: Path, first_unit: Model) -> LoggedModel:
    """Complete the folder and store it, with its run's parameters, and its metrics."""
    client, result, run = store.client, card.entry.result, card.entry.run.info
    name = re.sub(r"""[/:.%"']""", "-", f"{result.model} on {result.dataset}")  # as MLflow asks
    logged = client.create_logged_model(
        run.experiment_id,
        f"#{run.run_id[:6]} {name[:240]}",  # The tab cuts off the end of a long name.
        run.run_id,
        tags={REGISTRY: registry_key(store)},
        params={param.key: param.value for param in run_contents.params(result)},
    )
    write_model(folder, card.manifest, first_unit, run.run_id, logged.model_id)
    client.log_model_artifacts(logged.model_id, str(folder))
    client.log_outputs(run.run_id, [LoggedModelOutput(logged.model_id, 0)])
    # They go to the run too, which takes a value with the same time for the one that it has.
    # They name no dataset, or the Models tab would repeat all its columns for each one.
    metrics = [
        Metric(name, value, run.start_time, 0, logged.model_id)
        for name, value in card.metrics.items()
    ]
    client.log_batch(run.run_id, metrics)
    return client.finalize_logged_model(logged.model_id, "READY")


def mark_registered(store: Store, logged: LoggedModel, version: ModelVersion) -> None:
    """Leave the tag by which the Models tab finds a logged model's version."""
    versions = json.dumps([{"name": version.name, "version": version.version}])
    store.client.set_logged_model_tags(logged.model_id, {VERSIONS: versions})


def claim_models(store: Store, version: ModelVersion) -> None:
    """Note that the version's files went to this registry, as releases up to 0.2 did not."""
    for model_id in re.findall(r"\bm-[0-9a-f]{32}\b", version.source or ""):
        with suppress(MlflowException):  # it was deleted, or is another user's
            if REGISTRY not in store.client.get_logged_model(model_id).tags:
                store.client.set_logged_model_tags(model_id, {REGISTRY: registry_key(store)})
