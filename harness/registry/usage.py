"""Whether a run's model is in use.

A search for versions proves nothing by itself: a server leaves out those that the user may not
read, and another registry may point at the same files. But registering leaves a logged model with
the run, so a run without one is unused, and one with one is in use until shown otherwise.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property

from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from sensorbench.harness.registry.card import SOURCE_RUN
from sensorbench.harness.registry.logged_models import REGISTRY, VERSIONS, registry_key
from sensorbench.harness.registry.lookup import find_versions, if_any
from sensorbench.harness.tracking.results import BENCHMARK
from sensorbench.harness.tracking.store import Store

_NO_MODEL = "sensorbench-permission-check"


class Usage:
    """The registry as this user sees it, less the versions that are being removed."""

    def __init__(self, store: Store, dropped: Sequence[ModelVersion]) -> None:
        self._store, self._dropped = store, {(each.name, str(each.version)) for each in dropped}
        self._freed = {each.run_id for each in dropped}
        self._versions = [
            each
            for each in find_versions(store, "")
            if (each.name, str(each.version)) not in self._dropped
        ]
        self._links = " ".join(f"{v.run_id} {v.source} {v.model_id}" for v in self._versions)

    def named_runs(self) -> Iterator[str]:
        """Yield the runs that the versions' tags refer to."""
        for version in self._versions:
            yield from filter(None, map(version.tags.get, (SOURCE_RUN, BENCHMARK)))

    def is_seen(self, run: Run) -> bool:
        """Tell whether a version in sight is made of the run, or of its files."""
        return any(each in self._links for each in (run.info.run_id, *model_ids(run)))

    def is_unproven(self, run: Run) -> bool:
        """Tell whether a version out of sight may be."""
        return not self.is_seen(run) and not all(map(self._is_unused, self.models_of(run)))

    def models_of(self, run: Run) -> Iterator[LoggedModel]:
        """Yield those of the run's logged models that have not been deleted."""
        for model_id in model_ids(run):
            with if_any():
                yield self._store.client.get_logged_model(model_id)

    def _is_unused(self, model: LoggedModel) -> bool:
        here = registry_key(self._store)
        registry = model.tags.get(REGISTRY, here if model.source_run_id in self._freed else None)
        made = json.loads(model.tags.get(VERSIONS, "[]"))
        return (
            registry == here
            and self._sees_all
            and all(self._is_gone(each["name"], str(each["version"])) for each in made)
        )

    @cached_property
    def _sees_all(self) -> bool:
        """A server that hides models by default will not even say that a name does not exist."""
        return self._is_gone(_NO_MODEL, "1")

    def _is_gone(self, name: str, version: str) -> bool:
        try:
            self._store.client.get_model_version(name, version)
        except MlflowException as error:
            return bool(error.error_code == "RESOURCE_DOES_NOT_EXIST")
        return (name, version) in self._dropped


def model_ids(run: Run) -> list[str]:
    """Return the ids of the models that were logged with the run."""
    return [each.model_id for each in run.outputs.model_outputs] if run.outputs else []
