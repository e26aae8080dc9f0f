"""Time the features through Python, the command line and MLflow: `python -m benchmarks.features`.

Each is timed on a log of the usual size and on one of ten times the rows. No kernel was tuned on
these logs, which have times, a word, a meter, gaps, wild cells and a fault every 500 test rows.
"""

import argparse
import logging
import os
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.__main__ import duration
from benchmarks.speed.cases import plant
from sensorbench.adapters import detector, load_model
from sensorbench.datasets import load

ROOT, BIN = Path(__file__).parents[1], Path(sys.executable).parent
URI = "models:/pump@champion"
COMMANDS = (
    "datasets show pump",
    "benchmark --datasets pump --models auto",
    "predict pump today.csv",
    "predict pump today.csv --events",
    "predict pump today.csv --events --pictures today.html",
    "recalibrate pump --false-alarms 1/day",
    "promote pump --force",
    "train auto pump/train/log.csv --name pump",
    "promote pump",
    "versions pump",
    "report",
    "prune --keep 1",
)
STREAMED_ROWS = 200
Step = tuple[str, Callable[[], object]]


def write_logs(rows: int, channels: int) -> None:
    """Write the dataset `pump`, and its test rows in other layouts, into the current folder."""
    random = np.random.default_rng(0)
    values = plant(2 * rows, channels, 0).round(4)
    labels = (np.arange(2 * rows) % 500 >= 470) & (np.arange(2 * rows) >= rows)
    for start in range(rows + 470, 2 * rows, 500):
        values[start : start + 30, random.integers(8)] += 4
    values[random.random(values.shape) < 0.002] = np.nan
    values[random.integers(rows, size=5), 0] = -9999
    log = pd.DataFrame(values).add_prefix("sensor ")
    log.insert(0, "time", pd.date_range("2026-01-05", periods=2 * rows, freq="10s"))
    log["energy"] = random.gamma(9, 0.1, 2 * rows).cumsum().round(2)
    log["valve"] = np.where(np.arange(2 * rows) // 170 % 2, "open", "shut")
    log["label"] = labels.astype(int)
    for name, part in {"train": log[:rows], "test": log[rows:]}.items():
        Path("pump", name).mkdir(parents=True)
        part.to_csv(f"pump/{name}/log.csv", index=False)
    today = log[rows:].drop(columns="label")
    today.to_csv("today.csv", index=False)
    today.to_json("today.jsonl", orient="records", lines=True, date_format="iso")
    long = today.drop(columns="valve").melt("time", var_name="sensor").sort_values("time")
    long.to_csv("long.csv", index=False)


def in_python() -> Iterator[Step]:
    for path in ("pump", "today.jsonl", "long.csv"):
        yield f"`load({path!r})`", partial(load, path)
    (unit,) = load("pump").units
    normal, rows = unit.train[0].timed_rows, unit.test[0].timed_rows
    model = detector("auto")
    yield "`auto`: `fit`, with screening", partial(model.fit, normal)
    for method in ("report", "events", "expected", "incidents", "explain"):
        yield f"`{method}`", partial(getattr(model, method), rows)
    yield "`save`", partial(model.save, "model")
    yield "`load_model`, with its check", partial(load_model, "model")
    stream, records = model.stream(), rows[:STREAMED_ROWS].to_dict("records")
    yield f"`stream.report`, {STREAMED_ROWS} single rows", lambda: list(map(stream.report, records))
    yield "`stream.save`, and going on from it", lambda: model.stream(stream.save())


def by_command() -> Iterator[Step]:
    for words in COMMANDS:
        yield f"`sensorbench {words}`", partial(run, "sensorbench", *words.split())


def through_mlflow() -> Iterator[Step]:
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="mlflow")
    mlflow.set_tracking_uri(store := f"sqlite:///{Path.cwd()}/mlflow.db")
    options = f"-P datasets={shlex.quote(str(Path('pump').absolute()))} -P models=auto"
    options += f" -P fresh=true -P out={shlex.quote(str(Path('results').absolute()))}"
    words = ["run", str(ROOT), "-e", "benchmark", *shlex.split(options)]
    yield "`mlflow run`, the same benchmark", partial(run, "mlflow", *words, store=store)
    yield "`pyfunc.load_model`", partial(mlflow.pyfunc.load_model, URI)
    rows = pd.read_csv("pump/test/log.csv")
    yield "`predict`", partial(mlflow.pyfunc.load_model(URI).predict, rows.drop(columns="label"))
    evaluate = partial(mlflow.models.evaluate, targets="label", model_type="classifier")
    yield "`mlflow.models.evaluate`", partial(evaluate, URI, rows)


def run(program: str, *words: str, store: str = "") -> None:
    environment = os.environ | ({"MLFLOW_TRACKING_URI": store} if store else {})
    done = subprocess.run([BIN / program, *words], env=environment, capture_output=True, text=True)
    if done.returncode and words[0] != "promote":  # The gate may well say no.
        raise SystemExit(done.stdout + done.stderr)


def time_all(rows: int, channels: int) -> dict[tuple[str, str], float]:
    """Return CPU seconds by interface and feature. Of Python's two calls, the second counts."""
    interfaces = {"Python": in_python, "Command": by_command, "MLflow": through_mlflow}
    seconds = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_logs(rows, channels)
        for interface, steps in interfaces.items():
            for feature, call in steps():
                if interface == "Python":
                    call()
                began = _processor_time()
                call()
                seconds[interface, feature] = _processor_time() - began
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    return seconds


def _processor_time() -> float:
    return time.process_time() + sum(os.times()[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="to train on, and as many to test")
    parser.add_argument("--channels", type=int, default=25)
    options = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    sizes = options.rows, 10 * options.rows
    usual, large = (time_all(rows, options.channels) for rows in sizes)
    print(f"| Interface | Feature | {sizes[0]:,} rows | {sizes[1]:,} rows |\n|---|---|--:|--:|")
    for names, seconds in usual.items():
        print(f"| {' | '.join(names)} | {duration(seconds)} | {duration(large[names])} |")


if __name__ == "__main__":
    main()
