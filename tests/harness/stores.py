"""Quick ways to fill a registry and to run commands. Starting a process takes seconds."""

import io
import signal
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import pandas as pd
import psutil
import pytest
import requests

from sensorbench.harness import benchmark, runner
from sensorbench.harness.cli import main
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.progress import Progress
from sensorbench.harness.registry.registration import register
from sensorbench.harness.tracking.parent import parent_run
from sensorbench.harness.tracking.provenance import Provenance
from sensorbench.harness.tracking.results import write_result
from sensorbench.harness.tuning.study import tune
from sensorbench.harness.workers.keys import job_keys
from sensorbench.harness.workers.supervisor import Supervisor
from sensorbench.harness.workers.user_code import user_sources
from tests.harness.helpers import make_job, wait_for


@contextmanager
def jobs_in_this_process():
    @contextmanager
    def run_here(jobs, listeners, supervisors):
        def outcome(job):
            listeners.started(job)
            for trial in tune(job):
                job = replace(job, trials=(*job.trials, trial))
                listeners.tried(job)
            listeners.finished(job, done := finish(job))
            return job, done

        yield map(outcome, jobs)

    # Otherwise each benchmark would start a worker, to import its libraries for nothing.
    no_worker = mock.patch.object(Supervisor, "start")
    with mock.patch.object(runner, "run_locally", run_here), no_worker:
        yield


def run_benchmark(datasets, models, **options):
    """Return the leaderboard, and what the user was told."""
    progress, notes = Progress(), []
    progress.note = notes.append
    return benchmark(datasets, models, trials=0, progress=progress, **options), "\n".join(notes)


def add_run(store, model, dataset=None, seed=0, **params):
    job = make_job(model, dataset, seed=seed, params=params)
    outcome, sources = finish(job), user_sources(model)
    outcome.files.update({f"code/{path}": source for path, source in sources.items()})
    with parent_run(store, None) as parent:
        return write_result(store, parent, job_keys(job, sources), outcome, Provenance(None, ""))


def add_version(store, name, model, dataset=None, seed=0, **params):
    return register(store, add_run(store, model, dataset, seed, **params), name, None)


def aliases(store, name):
    found = store.client.get_registered_model(name).aliases
    return {alias: int(version) for alias, version in found.items()}


def folder_of(store, name, version=1):
    return Path(store.client.get_model_version_download_uri(name, str(version)))


def load_pyfunc(store, name, version):
    import mlflow.pyfunc

    location = store.client.get_model_version_download_uri(name, str(version))
    return mlflow.pyfunc.load_model(location, suppress_warnings=True)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False)


def run(*words, stdin=b""):
    """Run `sensorbench` in this process."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["sensorbench", *map(str, words)]),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        mock.patch.object(signal, "signal"),
        mock.patch.dict("os.environ"),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Ran(ended.value.code or 0, out.getvalue(), err.getvalue())


@contextmanager
def serving(command, port, **options):
    process = psutil.Popen(command, **options)

    def answers():
        assert process.poll() is None, "the server has ended"
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/ping", timeout=60).ok

    try:
        wait_for(answers)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()
