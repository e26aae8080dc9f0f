"""Running this checkout's command, and measuring all its processes."""

import os
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: int
    """The highest sum of the processes' resident memory."""


def sensorbench(words: str, folder: Path, cores: Sequence[int] = (), status: int = 0) -> Measured:
    """Run it in a folder, on these cores or on all. It must end with this exit status."""
    environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
    began, before, memory = time.perf_counter(), sum(os.times()[2:4]), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            [sys.executable, "-m", "sensorbench.harness.cli", *words.split()],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            preexec_fn=partial(os.sched_setaffinity, 0, cores) if cores else None,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                memory = max(memory, sum(each.memory_info().rss for each in family))
            time.sleep(0.1 if cores else 0.02)
        if process.returncode != status:
            output.seek(0)
            raise SystemExit(output.read()[-5000:].decode())
    return Measured(time.perf_counter() - began, sum(os.times()[2:4]) - before, memory)
