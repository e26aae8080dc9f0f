"""A watch in a process of its own."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests

SENSORBENCH = Path(sys.executable).with_name("sensorbench")
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


def start(model: str, port: int, folder: Path, *words: object) -> psutil.Popen:
    """Start a watch whose state and log go to the folder."""
    words = "watch", model, "--http", port, "--state", folder / "state", *words
    with (folder / "watch.log").open("ab") as log:
        return psutil.Popen(
            [SENSORBENCH, *map(str, words)],
            stdout=log,
            stderr=subprocess.STDOUT,
            env=os.environ | ONE_THREAD,
        )


def wait_until_up(process: psutil.Popen, port: int) -> None:
    while process.poll() is None:
        with suppress(requests.ConnectionError):
            requests.get(f"http://127.0.0.1:{port}/health", timeout=600)
            return
        time.sleep(0.1)
    raise RuntimeError("The watch has ended. See its watch.log.")


@contextmanager
def running(model: str, port: int, folder: Path, *words: object) -> Iterator[psutil.Popen]:
    """Give a watch that answers. It is killed at the end."""
    process = start(model, port, folder, *words)
    try:
        wait_until_up(process, port)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(sum(one.cpu_times()[:2]) for one in [process, *process.children(True)]))
