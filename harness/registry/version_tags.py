"""A version's tags. MLflow gives each a line of its table, so the lesser ones share one tag."""

import json
from collections.abc import Mapping
from contextlib import suppress

from mlflow.entities.model_registry import ModelVersion

from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.tracking.results import BENCHMARK
from sensorbench.harness.tracking.run_contents import ASKED_BUDGET, ASKED_RATE
from sensorbench.harness.tracking.store import Store

MORE = "sensorbench.more"
"""Holds the lesser tags, as JSON."""
_OWN_LINE = {
    *("model", "verdict", "dataset", "dataset_digest", "threshold", "holds_training_rows"),
    *(*RANKING_METRIC.values(), "faults_caught", "false_incidents", "false_alarm_rate"),
    *("context_rows", ASKED_RATE, ASKED_BUDGET, BENCHMARK),
}


def folded(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags as they are stored. A mark such as `simulated` has a line if it is true."""
    own = {key: value for key, value in tags.items() if key in _OWN_LINE or value == "true"}
    return own | {MORE: json.dumps({key: tags[key] for key in tags if key not in {*own, MORE}})}


def unfolded(version: ModelVersion) -> ModelVersion:
    """Give a version that was read from the registry all its tags."""
    version.tags.update(_more(version) | version.tags)
    return version


def set_tags(store: Store, version: ModelVersion, tags: Mapping[str, str]) -> None:
    """Add to an unfolded version's tags, or change some. The one that holds several comes last."""
    more = _more(version)
    apart = {key: tags[key] for key in tags if key in version.tags and key not in more}
    changes = apart | folded(more | {key: tags[key] for key in tags if key not in apart})
    for key, value in changes.items():
        if version.tags.get(key, "{}") != value:
            store.client.set_model_version_tag(version.name, version.version, key, value)


def _more(version: ModelVersion) -> dict[str, str]:
    with suppress(ValueError, TypeError):  # Users can edit any tag.
        return dict(json.loads(version.tags.get(MORE, "{}")))
    return {}
