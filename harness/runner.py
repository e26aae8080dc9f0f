"""Getting every job of a plan a stored result, doing no work twice and losing none."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from mlflow.entities import Run

from sensorbench.harness.errors import KEPT, StoreError
from sensorbench.harness.packaging.bundle import USER_CODE
from sensorbench.harness.progress import Progress
from sensorbench.harness.records import Job, Outcome, Result
from sensorbench.harness.registry.training_overlap import SKETCH_FILE, sketch
from sensorbench.harness.report.charts.single import plot_files
from sensorbench.harness.suites.plan import Plan
from sensorbench.harness.text import without_paths
from sensorbench.harness.tracking.earlier_results import Earlier, stands
from sensorbench.harness.tracking.provenance import of_job
from sensorbench.harness.tracking.results import RESULT, TRAINING, Stored, mend_result, write_result
from sensorbench.harness.tracking.spool import Spool
from sensorbench.harness.tracking.store import Store, store_errors
from sensorbench.harness.workers.agenda import Listeners
from sensorbench.harness.workers.keys import job_keys, setup_key
from sensorbench.harness.workers.pool import run_locally
from sensorbench.harness.workers.supervisor import Supervisor
from sensorbench.harness.workers.user_code import user_sources


class JobRunner:
    """Takes a plan's jobs from the workers to the spool, and from there into the store."""

    def __init__(self, plan: Plan, store: Store, parent: Run, progress: Progress) -> None:
        self._plan, self._store, self._parent, self._progress = plan, store, parent, progress
        self._sources = {name: user_sources(name) for name in {j.model.name for j in plan.jobs}}
        self._keys = {job.name: job_keys(job, self._sources[job.model.name]) for job in plan.jobs}
        self._spool = Spool(store)
        self._stored: dict[str, Stored] = {}
        self._damaged: dict[str, Run] = {}

    def run(
        self, supervisors: Sequence[Supervisor], scheduler: str | None, fresh: bool
    ) -> tuple[Stored, ...]:
        """Return the jobs' results, in the plan's order. `fresh` reuses nothing."""
        self._is_fresh = fresh
        jobs = self._plan.jobs if fresh else tuple(self._unfinished())
        self._progress.planned(self._plan, reused=len(self._stored))
        if jobs:
            with self._start(jobs, supervisors, scheduler) as outcomes:
                self._collect(outcomes)
        return tuple(self._stored[job.name] for job in self._plan.jobs)

    def _unfinished(self) -> Iterator[Job]:
        """Take up the results that exist, and yield the other jobs with their trials so far."""
        kind = TRAINING if self._plan.jobs[0].training_only else RESULT
        earlier = Earlier(self._store, self._parent.info.experiment_id, self._spool, kind)
        self._damaged = earlier.damaged
        for job in self._plan.jobs:
            keys = self._keys[job.name]
            if found := earlier.result(job, keys):
                self._stored[job.name] = found
            elif (outcome := self._spool.outcome(keys)) and stands(outcome.result, job):
                self._record(job, outcome)
            else:
                yield replace(job, trials=earlier.trials(keys))

    def _start(
        self, jobs: Sequence[Job], supervisors: Sequence[Supervisor], scheduler: str | None
    ) -> AbstractContextManager[Iterator[tuple[Job, Outcome]]]:
        listeners = Listeners(
            self._progress.started,
            self._tried,
            self._finished,
            self._unit_done,
            self._earlier_units,
        )
        if not scheduler:
            return run_locally(jobs, listeners, supervisors)
        from sensorbench.harness.workers.cluster import run_on_cluster

        files = {path: code for each in self._sources.values() for path, code in each.items()}
        return run_on_cluster(jobs, listeners, scheduler, files)

    def _collect(self, outcomes: Iterator[tuple[Job, Outcome]]) -> None:
        """Store each outcome. If the store is away, the jobs go on while the spool has room."""
        unstored: list[Job] = []
        for job, outcome in outcomes:
            spooled = self._spool.holds(self._keys[job.name])
            if unstored and spooled:  # each try at an absent server takes seconds
                unstored.append(job)
                continue
            try:
                with store_errors(self._store.uri, "" if spooled else KEPT):
                    self._record(job, outcome)
            except StoreError as error:
                if not spooled:
                    raise
                self._progress.warn(f"{error} Results wait on local disk; the jobs go on.")
                unstored.append(job)
        for job in unstored:
            self._record(job, self._spooled(job))

    def _spooled(self, job: Job) -> Outcome:
        outcome = self._spool.outcome(self._keys[job.name])
        if outcome is None:
            raise StoreError(f"The result of {job.name} has left the spool. Run the command again.")
        return outcome

    def _record(self, job: Job, outcome: Outcome) -> None:
        sources = self._sources[job.model.name]
        files = outcome.files | {f"{USER_CODE}/{path}": code for path, code in sources.items()}
        if outcome.evidence:
            files |= plot_files(outcome.evidence, outcome.result)
        if job.training_only:
            files[SKETCH_FILE] = sketch(each for unit in job.dataset.units for each in unit.train)
        provenance = of_job(job, self._plan, outcome.result)
        result = replace(_shareable(outcome.result), setup=setup_key(job, sources))
        keys = self._keys[job.name]
        outcome = replace(outcome, result=result, files=files | provenance.files)
        damaged = self._damaged.get(job.name)
        mended = mend_result(self._store, damaged, outcome) if damaged else None
        if damaged:
            self._progress.note(f"{job.name} ran again, as its run's files were lost or corrupt.")
        self._stored[job.name] = mended or write_result(
            self._store, self._parent, keys, outcome, provenance
        )
        self._spool.forget(keys)

    def _tried(self, job: Job) -> None:
        self._spool.keep_trials(self._keys[job.name], job.trials)
        self._progress.tried(job)

    def _unit_done(self, job: Job, place: int, work: bytes) -> None:
        self._spool.keep_unit(self._keys[job.name], job.trials, place, work)

    def _earlier_units(self, job: Job) -> dict[int, bytes]:
        return {} if self._is_fresh else self._spool.units(self._keys[job.name], job.trials)

    def _finished(self, job: Job, outcome: Outcome) -> None:
        self._spool.keep_outcome(self._keys[job.name], outcome)
        self._progress.finished(job, outcome.result)


def _shareable(result: Result) -> Result:
    """Take the paths out of what failures said. The terminal has shown them in full."""
    return replace(
        result,
        reason=without_paths(result.reason),
        notes=tuple(map(without_paths, result.notes)),
        trials=tuple(replace(each, reason=without_paths(each.reason)) for each in result.trials),
    )
