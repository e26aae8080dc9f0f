"""The process that runs models. `process.py` starts it and talks to it over a socket."""

import gc
import pickle
import signal
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numba
from joblib import cpu_count

from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.kernels.compiling import use_cores
from sensorbench.datasets.errors import DataError
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.evaluation.unit_work import work_on
from sensorbench.harness.records import Job
from sensorbench.harness.text import one_line
from sensorbench.harness.tuning.study import tune
from sensorbench.harness.workers.process import ALL_CORES, PhaseRequest, Stopped


def serve() -> None:
    """Answer each request with its trials or its outcome, then None; or with why it stopped."""
    gc.freeze()  # the libraries' objects live for good, and need no looking through
    gc.set_threshold(10_000)
    gc.enable()
    connection: Connection[Any, Any] = Connection(int(sys.argv[1]))
    numba.set_num_threads(1)  # for the parallel loops of sktime and PyOD
    signal.signal(ALL_CORES, lambda *_: use_cores(cpu_count()))
    signal.siginterrupt(ALL_CORES, False)
    connection.send(None)
    dataset = None
    while True:
        with open(connection.fileno(), "rb", closefd=False) as pipe:
            request: PhaseRequest = pickle.load(pipe)
        if dataset is None or request.job.dataset.units:
            dataset = request.job.dataset
        job = replace(request.job, dataset=dataset)
        use_cores(request.threads)
        try:
            for answer in _answers(request, job):
                connection.send(answer)
        except MemoryError:
            connection.send(Stopped("out-of-memory", "The machine has too little memory."))
        except Exception as error:
            traceback.print_exc()
            kind = "" if isinstance(error, ModelError | DataError) else f"{type(error).__name__}: "
            connection.send(Stopped("failed", kind + one_line(error)))
        else:
            connection.send(None)


def _answers(request: PhaseRequest, job: Job) -> Iterable[object]:
    if request.phase == "tune":
        return tune(job)
    # A user's model may not survive a pickle. The finish then does that unit itself.
    if request.phase == "unit":
        work = work_on(job, request.unit)
        with suppress(Exception):
            return [cloudpickle.dumps(work)]
        return [b""]
    done = {}
    for place in list(request.done):
        with suppress(Exception):
            done[place] = pickle.loads(request.done.pop(place))
    return [finish(job, done)]
