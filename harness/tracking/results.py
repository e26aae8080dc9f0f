"""Writing a result as a run, and reading it back."""

import time
from dataclasses import dataclass, replace

from mlflow.entities import Run

from sensorbench.harness.metrics.table import metric_named
from sensorbench.harness.records import Outcome, Result
from sensorbench.harness.text import without_readings
from sensorbench.harness.tracking import run_contents
from sensorbench.harness.tracking.formats import RESULT_FILE
from sensorbench.harness.tracking.mlflow_internals import restore_artifacts
from sensorbench.harness.tracking.provenance import Provenance
from sensorbench.harness.tracking.store import Store, staged, user_name
from sensorbench.harness.workers.keys import JobKeys

KIND, OWNER = "sensorbench.kind", "sensorbench.owner"
PARENT, USER = "mlflow.parentRunId", "mlflow.user"
BENCHMARK = "sensorbench.benchmark"
"""The tag of a registered version that names its benchmark's run."""
STUDY_KEY, RESULT_KEY = "sensorbench.study", "sensorbench.result"
RESULT, TRAINING, RECALIBRATION = "result", "training", "recalibration"
"""The kinds of run that hold a result: those of `benchmark`, `train` and `recalibrate`."""


@dataclass(frozen=True)
class Stored:
    """A result and the run that holds it."""

    run: Run
    result: Result

    @property
    def run_id(self) -> str:
        return str(self.run.info.run_id)


def write_result(
    store: Store, parent: Run, keys: JobKeys, outcome: Outcome, provenance: Provenance
) -> Stored:
    """Store a job's outcome as a child run."""
    result = outcome.result
    tags = {
        PARENT: parent.info.run_id,
        "mlflow.runName": f"{result.model} / {result.dataset}",
        KIND: TRAINING if result.training_only else RESULT,
        OWNER: parent.data.tags[OWNER],
        STUDY_KEY: keys.study,
        RESULT_KEY: keys.result,
    }
    return write_run(store, parent.info.experiment_id, tags, outcome, provenance)


def write_run(
    store: Store, experiment_id: str, tags: dict[str, str], outcome: Outcome, provenance: Provenance
) -> Stored:
    """Store an outcome as a run. Only an ended run counts, so ending comes last."""
    result, client = outcome.result, store.client
    tags = run_contents.tags(result) | provenance.tags | tags
    tags |= {run_contents.DESCRIPTION: provenance.description, USER: user_name(store.uri)}
    spent = sum(result.metrics.get(f"{phase}_seconds", 0) for phase in ("tune", "fit", "score"))
    start = int((time.time() - spent) * 1000)
    run = client.create_run(experiment_id, start, tags)
    client.log_batch(
        run.info.run_id, run_contents.metrics(result, start), run_contents.params(result)
    )
    if provenance.data:
        client.log_inputs(run.info.run_id, [provenance.data])
    store.write_files(run, run_contents.files(outcome))
    client.set_terminated(run.info.run_id, "FINISHED" if result.status == "ok" else "FAILED")
    return Stored(run, result)


def mend_result(store: Store, run: Run, outcome: Outcome) -> Stored | None:
    """Give a damaged run the files of its job's rerun, unless that measured something else.

    Reports and versions that refer to the run then work again.
    """
    logged, metrics = run.data.metrics, outcome.result.metrics
    if outcome.result.status != "ok" or run.info.status != "FINISHED":
        return None
    if any(logged.get(name) != metrics[name] for name in metrics if not metric_named(name).is_cost):
        return None
    with staged(run_contents.files(outcome)) as folder:
        restore_artifacts(store.uri, run.info.artifact_uri, folder)
    return Stored(run, outcome.result)


def read_result(store: Store, run: Run) -> Stored:
    """Return the result that a run holds."""
    result = RESULT_FILE.loads(store.read_file(run, RESULT_FILE.name))
    notes = tuple(map(without_readings, result.training_notes))
    return Stored(run, replace(result, training_notes=notes))


def result_runs(store: Store, experiment_ids: list[str], kind: str = RESULT) -> list[Run]:
    """Return the runs that hold a whole result, newest first."""
    runs = store.search(experiment_ids, f"tags.`{KIND}` = '{kind}'")
    return [run for run in runs if run.info.status in ("FINISHED", "FAILED")]
