"""Running jobs on a Dask cluster. Each Dask thread drives a worker process, as a local one does."""

import pickle
import tempfile
import threading
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from distributed import Client, KilledWorker, as_completed, get_client, get_worker
from distributed.diagnostics.plugin import SchedulerPlugin, WorkerPlugin

from sensorbench.harness.errors import KEPT, ClusterError
from sensorbench.harness.records import Job, Outcome, Result, Trial
from sensorbench.harness.text import one_line, without_credentials
from sensorbench.harness.workers.agenda import Agenda, Listeners
from sensorbench.harness.workers.keys import code_digest, versions
from sensorbench.harness.workers.supervisor import Step, Supervisor

CONNECT_SECONDS = 15


@contextmanager
def run_on_cluster(
    jobs: Sequence[Job], listeners: Listeners, address: str, sources: Mapping[str, bytes]
) -> Iterator[Iterator[tuple[Job, Outcome]]]:
    """Do what `run_locally` does on a cluster. `sources` are the files of users' own models."""
    name = f"sensorbench-{uuid.uuid4().hex}"
    with _cluster_errors(address):
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    try:
        with _cluster_errors(address):
            client.register_plugin(_Lease(name, client.id))
            client.register_plugin(_Workshop(name, jobs, sources))
        yield _outcomes(client, name, jobs, listeners, address)
    finally:
        client.close()


def _outcomes(
    client: Client, name: str, jobs: Sequence[Job], listeners: Listeners, address: str
) -> Iterator[tuple[Job, Outcome]]:
    agenda = Agenda(jobs, listeners)
    running = agenda.open

    def on_event(event: tuple[float, tuple[int, bytes | None]]) -> None:
        place, trial = event[1]
        with agenda.lock:  # events may arrive after their job's outcome
            if place in running and trial is None:
                listeners.started(running[place])
            elif place in running and trial is not None:
                running[place] = _with_trial(running[place], pickle.loads(trial))
                listeners.tried(running[place])

    def submit(place: int, step: Step | None) -> None:
        # Scattered data would be lost with the worker that held it, so it goes in the task.
        with warnings.catch_warnings(action="ignore"):
            future = client.submit(
                _run, name, place, pickle.dumps(step), pure=False, priority=-place
            )
        places[future] = place
        futures.add(future)

    with _cluster_errors(address):
        places: dict[Any, int] = {}
        futures = as_completed(loop=client.loop)
        for place in running:
            client.subscribe_topic(f"{name}-{place}", on_event)
        for place in range(len(jobs)):
            submit(place, None)
        for future in futures:
            if (place := places.pop(future)) not in running:
                continue
            try:
                answer = pickle.loads(future.result())
            except KilledWorker:
                reason = "Every Dask worker that took this job died."
                answer = Outcome(Result.of(running[place], "failed", reason=reason))
            future.release()
            steps, outcomes = agenda.after(place, answer)
            for step in steps:
                submit(place, step)
            if outcomes:  # If one unit has failed, the others need not run.
                client.cancel([each for each, own in places.items() if own == place])
            yield from outcomes


def _run(name: str, place: int, given: bytes) -> bytes:
    """Take one step of a job in a Dask worker's thread."""
    worker, topic = get_worker(), f"{name}-{place}"
    workshop = cast(_Workshop, worker.plugins[name])
    job = workshop.job(place)
    if (step := pickle.loads(given)) is None:
        # If another worker died over this job, the scheduler still has the trials that it finished.
        for _, (_, trial) in get_client().get_events(topic):
            job = _with_trial(job, pickle.loads(trial)) if trial else job
        worker.log_event(topic, (place, None))

    def report(job: Job) -> None:
        worker.log_event(topic, (place, pickle.dumps(job.trials[-1])))

    return pickle.dumps(workshop.supervisor().take(job, step, 1, report))


def _with_trial(job: Job, trial: Trial) -> Job:
    return replace(job, trials=(*job.trials, trial)) if trial.number == len(job.trials) else job


class _Workshop(WorkerPlugin):
    """A benchmark's jobs, data and code. Dask hands it once to each worker, late ones included."""

    def __init__(self, name: str, jobs: Sequence[Job], sources: Mapping[str, bytes]) -> None:
        self.name = name
        self._jobs, self._sources = list(jobs), dict(sources)
        self._code, self._versions = code_digest(), versions()

    def setup(self, worker: Any) -> None:
        self._supervisors: dict[int, Supervisor] = {}
        self._folder = tempfile.TemporaryDirectory()
        for name, source in self._sources.items():
            path = Path(self._folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)

    def teardown(self, worker: Any) -> None:
        for supervisor in list(self._supervisors.values()):
            supervisor.close()
            supervisor.release()
        self._folder.cleanup()

    def job(self, place: int) -> Job:
        """Return a job, unless this worker would give it another result than the parent would."""
        if code_digest() != self._code:
            wanted = dict(self._versions.items() - versions().items()) or "the same sensorbench"
            raise OSError(f"Worker {get_worker().address} runs other code. Install {wanted} there.")
        return self._jobs[place]

    def supervisor(self) -> Supervisor:
        """Return the calling thread's supervisor."""
        return self._supervisors.setdefault(threading.get_ident(), Supervisor([self._folder.name]))


class _Lease(SchedulerPlugin):
    """Tears the workshops down when their client leaves, even by SIGKILL.

    Dask itself would let running tasks run on.
    """

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


@contextmanager
def _cluster_errors(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ImportError, CancelledError) as error:
        raise ClusterError(
            f"Cannot use the cluster at {without_credentials(address)}: {one_line(error)} {KEPT}"
        ) from None
