"""A worker process as its parent sees it: started on demand, held to limits, never left behind."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, Literal

import psutil

from sensorbench.harness.records import Job, Status
from sensorbench.harness.text import without_credentials, without_paths

POLL_SECONDS = 0.02
"""In this time a worker can take up about 100 MB."""
CENSUS_SECONDS = 1.0
"""How often a worker's children are looked for, which means reading of every process there is."""
ALL_CORES = signal.SIGUSR1
"""Tells a worker, in the middle of its work, that the other workers have finished."""
# Sums come out differently on different numbers of threads, so only our own kernels get several.
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# glibc would give each freed array back to the system, and fault its pages in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
# Importing makes many objects and no garbage, so the collector waits until `serve` turns it on.
_START = f"import gc; gc.disable(); from {__package__}.worker import serve; serve()"


@dataclass(frozen=True)
class PhaseRequest:
    """One phase of a job. A dataset without units stands for the one that was sent last."""

    phase: Literal["tune", "unit", "finish"]
    job: Job
    threads: int
    unit: int = 0
    done: dict[int, bytes] = field(default_factory=dict)
    """For the finish: the answers of the phase `unit`, by the units' places."""


class Stopped(Exception):
    """A request ended without its answer."""

    def __init__(self, status: Status, reason: str, crashed: bool = False) -> None:
        super().__init__(status, reason, crashed)
        self.status, self.reason, self.crashed = status, reason, crashed


def timeout(job: Job) -> Stopped:
    return Stopped("timeout", f"It ran over {job.limits.seconds:g} s. Raise --time-limit.")


class WorkerProcess:
    """Runs one request at a time.

    It is a plain subprocess: `multiprocessing` would import the user's script again, and is not
    allowed inside a Dask worker.
    """

    def __init__(self, code_folders: Sequence[str], alone: threading.Event) -> None:
        self._alone = alone
        # The guard leads the worker's process group, and kills it when its input closes. That
        # happens however this process ends, and whatever the worker is stuck in.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0
        )
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._connection, theirs = Pipe()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")}
        environment |= dict.fromkeys(_ONE_THREAD, "1") | _KEEP_MEMORY
        folders = (str(Path(folder).absolute()) for folder in (*code_folders, *sys.path))
        environment["PYTHONPATH"] = os.pathsep.join(folders)
        environment["PYTHONHASHSEED"] = "0"
        environment["NUMBA_THREADING_LAYER"] = "workqueue"  # its OpenMP would reset torch's threads
        with theirs:
            self._process = psutil.Popen(
                [
                    sys.executable,
                    "-P",
                    "-u",
                    "-X",
                    "faulthandler",
                    "-c",
                    _START,
                    str(theirs.fileno()),
                ],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=environment,
                process_group=self._guard.pid,
            )
        self._ready, self._starting = False, threading.Lock()
        self._members: list[psutil.Process] = [self._process]
        self._next_census = 0.0
        self._dataset: object = None

    def ask(self, request: PhaseRequest, seconds: float) -> Iterator[Any]:
        """Yield the worker's answers, or raise `Stopped`. Starting up does not count as time."""
        job = request.job
        self.wait_until_ready()
        # A copy, as another thread may cache a property of the dataset while it is being sent.
        sent = replace(job.dataset, units=()) if job.dataset is self._dataset else copy(job.dataset)
        request = replace(request, job=replace(job, dataset=sent))
        self._dataset = job.dataset
        self._log.truncate(0)
        try:
            # `send` would first copy the whole dataset, and so would the worker's `recv`.
            with open(self._connection.fileno(), "wb", closefd=False) as pipe:
                pickle.dump(request, pipe, pickle.HIGHEST_PROTOCOL)
        except OSError:
            raise self._crash() from None
        deadline = time.monotonic() + seconds
        while (answer := self._receive(deadline, job)) is not None:
            yield answer

    def wait_until_ready(self) -> None:
        """Return once the worker has imported its libraries. Any thread may call this."""
        with self._starting:
            if not self._ready:
                self._read()
                self._ready = True

    def memory(self) -> int:
        """Return the bytes that the worker and its children hold."""
        if time.monotonic() >= self._next_census:
            self._members, self._next_census = self._family(), time.monotonic() + CENSUS_SECONDS
        total = 0
        for process in self._members:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def output(self) -> bytes:
        """Return the end of what the last request printed."""
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 100_000, 0))
        printed = self._log.read().decode(errors="replace")
        return without_paths(without_credentials(printed)).encode()

    def kill(self) -> None:
        """End the worker and all that it started. Any thread may call this."""
        for process in self._family():  # some may have left the process group
            with suppress(psutil.Error):
                process.kill()
        if self._guard.stdin:
            self._guard.stdin.close()

    def close(self) -> None:
        """End the worker and release what it held."""
        self.kill()
        with self._starting:  # so that no other thread is still reading
            self._process.wait()
            self._connection.close()
        self._guard.wait()
        self._log.close()

    def _family(self) -> list[psutil.Process]:
        try:
            return [*self._process.children(recursive=True), self._process]
        except psutil.Error:
            return []

    def _receive(self, deadline: float, job: Job) -> Any:
        while not self._connection.poll(POLL_SECONDS):
            if self._process.poll() is not None:  # a child of the worker may keep the socket open
                raise self._crash()
            if self.memory() + job.dataset.nbytes > job.limits.bytes:  # This process has a copy.
                limit = f"{job.limits.bytes / 2**20:,.0f} MiB"
                raise Stopped("out-of-memory", f"It used over {limit}. Raise --memory-limit.")
            if time.monotonic() > deadline:
                break
            if self._alone.is_set():
                with suppress(psutil.Error):
                    self._process.send_signal(ALL_CORES)
        if time.monotonic() > deadline:
            raise timeout(job)
        return self._read()

    def _read(self) -> Any:
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise self._crash() from None
        if isinstance(answer, Stopped):
            raise answer
        return answer

    def _crash(self) -> Stopped:
        with suppress(psutil.TimeoutExpired):
            self._process.wait(2)
        code = int(self._process.returncode or 0)
        cause = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        hint = " The system may have run out of memory." if code == -signal.SIGKILL else ""
        return Stopped("failed", f"The worker process crashed ({cause}).{hint}", crashed=True)
