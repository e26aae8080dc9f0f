"""Whether test rows overlap the rows that `train` fitted a version on."""

import json
from collections.abc import Iterable

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from sensorbench.datasets import Recording
from sensorbench.datasets.overlap import run_hashes
from sensorbench.datasets.own.fleets import by_machine
from sensorbench.harness.tracking.store import Store

SKETCH_FILE = "seen.json"
"""In each run of `train`, and in the runs that recalibrate its model."""
KEPT_HASHES = 10_000


def sketch(recordings: Iterable[Recording]) -> bytes:
    """Return the smallest hashes of the recordings, which are a fair sample of them all."""
    return json.dumps(sorted(run_hashes(recordings, KEPT_HASHES))[:KEPT_HASHES]).encode()


def has_sketch(store: Store, run: Run) -> bool:
    """Tell whether the run holds a sketch."""
    return any(file.path == SKETCH_FILE for file in store.client.list_artifacts(run.info.run_id))


def was_trained_on(store: Store, version: ModelVersion, recordings: Iterable[Recording]) -> bool:
    """Tell whether `train` fitted the version on most of these readings, or of one machine's."""
    run = store.client.get_run(str(version.run_id))
    if not has_sketch(store, run):
        return False
    trained = set(json.loads(store.read_file(run, SKETCH_FILE)))
    largest = max(trained) if len(trained) == KEPT_HASHES else 2**64
    machines = by_machine(list(recordings)).values()
    samples = ({each for each in run_hashes(own) if each <= largest} for own in machines)
    return any(len(sample & trained) > len(sample) / 2 for sample in samples)
