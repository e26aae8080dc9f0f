"""Taking jobs through their phases in a worker process, whatever the model does to it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sensorbench.harness.records import Job, Outcome, Result, Trial, hopeless
from sensorbench.harness.workers.process import PhaseRequest, Stopped, WorkerProcess

TUNING_SHARE = 0.5
"""Tuning may use this share of a job's time; the rest is kept for the final fit."""


@dataclass(frozen=True)
class Step:
    """What a job goes on with after tuning: one of its units, or else its finish."""

    trials: tuple[Trial, ...]
    cut_short: bool
    left: float
    """Seconds."""
    unit: int | None = None
    done: dict[int, bytes] = field(default_factory=dict)


class UnitDone(NamedTuple):
    unit: int
    work: bytes
    seconds: float


Answer = Outcome | Step | UnitDone


class Closed(Exception):
    """The supervisor was closed while it worked."""


class Supervisor:
    """Runs jobs one after another, in a worker that is kept for as long as it is sound."""

    def __init__(self, code_folders: Sequence[str] = ()) -> None:
        self.alone = threading.Event()
        """Set this to let the kernels of the running job use every core."""
        self._code_folders = code_folders
        self._worker: WorkerProcess | None = None
        self._closed = False
        self._lock = threading.Lock()

    def take(
        self, job: Job, step: Step | None, threads: int, on_trial: Callable[[Job], None]
    ) -> Answer:
        """Take a job's first step, or a later one. The first step of a fleet ends with tuning.

        `on_trial` gets the job with its trials after each new one.
        """
        try:
            self.start().wait_until_ready()
            began = time.monotonic()
            if step is None:
                job, cut_short = self._tune(job, threads, on_trial)
                spent = min(time.monotonic() - began, job.limits.seconds * TUNING_SHARE)
                step = Step(job.trials, cut_short, job.limits.seconds - spent)
                if len(job.dataset.units) > 1:
                    return step
            job, worker = replace(job, trials=step.trials), self.start()
            if step.unit is not None:
                (work,) = worker.ask(PhaseRequest("unit", job, threads, step.unit), step.left)
                return UnitDone(step.unit, work, time.monotonic() - began)
            (outcome,) = worker.ask(PhaseRequest("finish", job, threads, done=step.done), step.left)
        except Stopped as stop:
            return self._failure(job, stop)
        if worker.memory() > job.limits.bytes / 2:  # what one job leaves must not fail the next
            self.release()
        cut_short = step.cut_short or any(
            trial.state == "out-of-memory" for trial in outcome.result.trials
        )
        result = replace(outcome.result, cut_short=cut_short)
        return Outcome(result, outcome.files, outcome.evidence)

    def close(self) -> None:
        """Stop for good. From another thread, this makes `take` raise `Closed`."""
        with self._lock:
            self._closed = True
            if self._worker:
                self._worker.kill()

    def release(self) -> None:
        """End the worker; the next job starts another."""
        with self._lock:
            worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def start(self) -> WorkerProcess:
        """Return the worker, which may still be starting up."""
        with self._lock:
            if self._closed:
                raise Closed
            self._worker = self._worker or WorkerProcess(self._code_folders, self.alone)
            return self._worker

    def _tune(self, job: Job, threads: int, on_trial: Callable[[Job], None]) -> tuple[Job, bool]:
        """Return the job with its trials, and whether time ran out."""
        deadline = time.monotonic() + job.limits.seconds * TUNING_SHARE
        while True:
            try:
                request = PhaseRequest("tune", job, threads)
                for trial in self.start().ask(request, deadline - time.monotonic()):
                    job = replace(job, trials=(*job.trials, trial))
                    on_trial(job)
                return job, False
            except Stopped as stop:
                if self._closed:
                    raise Closed from None
                if stop.status == "failed" and not stop.crashed:
                    raise
                self.release()
                if stop.status == "timeout":
                    return job, True
                # The trial took its process with it, parameters and all; the study goes on.
                lost = Trial(
                    len(job.trials),
                    "failed" if stop.crashed else "out-of-memory",
                    reason=stop.reason,
                )
                job = replace(job, trials=(*job.trials, lost))
                on_trial(job)
                if hopeless(job.trials):
                    return job, False

    def _failure(self, job: Job, stop: Stopped) -> Outcome:
        if self._closed:
            raise Closed
        output = self._worker.output() if self._worker else b""
        self.release()
        result = Result.of(job, stop.status, reason=stop.reason, params=job.model.params)
        return Outcome(result, {"output.txt": output} if output else {})
