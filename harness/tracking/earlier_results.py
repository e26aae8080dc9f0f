"""Finding the work that earlier benchmarks have done."""

from contextlib import suppress
from itertools import takewhile

from mlflow.entities import Run

from sensorbench.harness.errors import StoreError
from sensorbench.harness.records import Job, Result, Trial
from sensorbench.harness.tracking.checksums import is_intact
from sensorbench.harness.tracking.formats import RESULT_FILE
from sensorbench.harness.tracking.results import (
    RESULT_KEY,
    STUDY_KEY,
    Stored,
    read_result,
    result_runs,
)
from sensorbench.harness.tracking.spool import Spool
from sensorbench.harness.tracking.store import Store, store_errors
from sensorbench.harness.workers.keys import JobKeys


class Earlier:
    """The results in one experiment, and the trials of its unfinished jobs."""

    def __init__(self, store: Store, experiment_id: str, spool: Spool, kind: str) -> None:
        self._store, self._spool = store, spool
        self.damaged: dict[str, Run] = {}
        """The runs that `result` passed over as their files are lost or corrupt, by job."""
        oldest_first = result_runs(store, [experiment_id], kind)[::-1]
        self._results = {run.data.tags.get(RESULT_KEY): run for run in oldest_first}
        longest_last = sorted(oldest_first, key=lambda run: int(run.data.params["trials"]))
        self._studies = {run.data.tags[STUDY_KEY]: run for run in longest_last}

    def result(self, job: Job, keys: JobKeys) -> Stored | None:
        """Return the stored result that running the job would only repeat."""
        if (run := self._results.get(keys.result)) is None:
            return None
        with self._store.fetched(run.info.artifact_uri) as folder:
            if not is_intact(folder):
                self.damaged[job.name] = run
                return None
            stored = Stored(run, RESULT_FILE.loads((folder / RESULT_FILE.name).read_bytes()))
        return stored if stands(stored.result, job) else None

    def trials(self, keys: JobKeys) -> tuple[Trial, ...]:
        """Return the trials that the job's study can go on from."""
        trials = self._spool.trials(keys)
        if keys.study in self._studies:
            with suppress(StoreError), store_errors(self._store.uri):  # its files may be lost
                stored = read_result(self._store, self._studies[keys.study]).result.trials
                trials = max(trials, stored, key=len)
        # Running out of memory, or failing from the start, may not happen again.
        trials = tuple(takewhile(lambda trial: trial.state != "out-of-memory", trials))
        return trials if any(trial.steps for trial in trials) else ()


def stands(result: Result, job: Job) -> bool:
    """Tell whether a result is final. A failure is tried again, and a limit once it is raised."""
    if result.status == "failed":
        return False
    met_a_limit = result.cut_short or result.status != "ok"
    return not (met_a_limit and job.limits.exceed(result.limits))
