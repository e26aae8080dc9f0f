"""Small datasets, and ways to run sensorbench as its users do."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from sensorbench.datasets import Dataset, Fault, Recording, Unit
from sensorbench.harness.records import Job, JobLimits, ModelSpec

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def plant_rows(count, seed):
    """Four sensors that follow two slow causes."""
    generator = np.random.default_rng(seed)
    steps = np.arange(count)[:, None] + generator.integers(1000)
    causes = np.sin(steps / [5.0, 8.3])
    values = causes @ [[1, 2, 0, 1], [0, 1, 3, -1]] + 0.1 * generator.normal(size=(count, 4))
    return pd.DataFrame(values, columns=["flow", "level", "heat", "power"])


def plant(name="plant", seed=0, rows=300):
    """A detection dataset whose test recording has a shifted `level` in rows 100 to 130."""
    test, labels = plant_rows(200, seed + 1000), np.zeros(200, np.int8)
    test.loc[100:129, "level"] += 5
    labels[100:130] = 1
    faults = (Fault(100, 130, "shift", ("level",)),)
    unit = Unit(
        "all",
        (Recording("train", plant_rows(rows, seed)),),
        (Recording("test", test, np.arange(200.0), labels, faults=faults),),
    )
    return Dataset(name, "detection", (unit,))


def plants():
    """A fleet of three such plants."""
    units = (replace(plant(seed=seed).units[0], name=f"P{seed}") for seed in range(3))
    return Dataset("plants", "detection", tuple(units))


def gestures(name="gestures", seed=0):
    """A classification dataset of slow and fast waves."""
    generator = np.random.default_rng(seed)

    def case(number):
        label, period = [("slow", 6.0), ("fast", 1.5)][number % 2]
        wave = np.sin(np.arange(24) / period)[:, None] + 0.2 * generator.normal(size=(24, 2))
        return Recording(str(number), pd.DataFrame(wave, columns=["x", "y"]), label=label)

    unit = Unit("all", tuple(map(case, range(18))), tuple(map(case, range(10))))
    return Dataset(name, "classification", (unit,))


def activity(name="activity", seed=0):
    """A labelling dataset of three people who rest and move in turn; the last is the test."""
    generator = np.random.default_rng(seed)

    def person(number):
        moving = np.arange(480) // 80 % 2
        values = moving[:, None] * 2 + 0.3 * generator.normal(size=(480, 2))
        labels = np.array(["rest", "move"])[moving]
        rows = pd.DataFrame(values, columns=["a", "b"])
        return Recording(str(number), rows, labels=labels, group=str(number))

    return Dataset(name, "labelling", (Unit("all", (person(0), person(1)), (person(2),)),))


def write_folder(folder, dataset=None):
    """Save a detection dataset as a user's folder, and return it."""
    unit = (dataset or plant()).units[0]
    for part, recordings in (("train", unit.train), ("test", unit.test)):
        (folder / part).mkdir(parents=True)
        for each in recordings:
            table = each.rows if each.labels is None else each.rows.assign(label=each.labels)
            table.to_csv(folder / part / f"{each.name}.csv", index=False)
    return folder


@contextmanager
def working_in(folder, empty_store):
    """Make `folder` the current one, with a store that holds nothing yet."""
    shutil.copy(empty_store, folder / "mlflow.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


def sensorbench(*words, **options):
    """Run the command to its end."""
    command = [BIN / "sensorbench", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=180):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def environment(**more):
    return os.environ | {name: str(value) for name, value in more.items()}


def make_job(model="z-score", dataset=None, trials=0, seconds=600, memory=2**33, seed=0, **spec):
    spec = ModelSpec(model, model, trials=trials, **spec)
    rate = spec.params.pop("false_alarm_rate", 0.01)
    return Job(dataset or plant(), spec, seed, rate, JobLimits(seconds, memory))


def timeless(trials):
    return [replace(trial, seconds=0) for trial in trials]


def repeatable(frame):
    """The part of a leaderboard that one seed fixes."""
    varying = [name for name in frame if name.endswith("_seconds") and name != "delay_seconds"]
    return frame.drop(columns=[*varying, "run_id", "model_bytes"])


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
