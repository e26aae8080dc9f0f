"""Taking jobs through their phases in a worker process, whatever the model does to it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from sensorbench.harness.records import Job, Outcome, Result, Trial, hopeless
from sensorbench.harness.workers.process import PhaseRequest, Stopped, WorkerProcess

TUNING_SHARE = 0.5
"""Tuning may use this share of a job's time; the rest is kept for the final fit."""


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

    def run(self, job: Job, threads: int, on_trial: Callable[[Job], None]) -> Outcome:
        """Return the job's outcome. `on_trial` gets the job with its trials after each new one."""
        try:
            self.start().wait_until_ready()
            began = time.monotonic()
            job, cut_short = self._tune(job, threads, on_trial)
        except Stopped as stop:
            return self._failure(job, stop)
        try:
            left = max(
                job.limits.seconds - (time.monotonic() - began),
                job.limits.seconds * (1 - TUNING_SHARE),
            )
            worker = self.start()
            (outcome,) = worker.ask(PhaseRequest("finish", job, threads), left)
        except Stopped as stop:
            return self._failure(job, stop)
        if worker.memory() > job.limits.bytes / 2:  # what one job leaves must not fail the next
            self.release()
        cut_short = cut_short or any(
            trial.state == "out-of-memory" for trial in outcome.result.trials
        )
        result = replace(outcome.result, cut_short=cut_short)
        return Outcome(result, outcome.files, outcome.evidence)

    def close(self) -> None:
        """Stop for good. From another thread, this makes `run` raise `Closed`."""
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
