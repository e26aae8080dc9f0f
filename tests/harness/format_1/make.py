"""How `workspace.tar.xz` was made. It needs sensorbench 0.1.0, and never runs on a later one.

    python tests/harness/format_1/make.py

The archive is a small workspace, with the answers that 0.1.0 gave. Its paths begin `/workspace`.
"""

import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

TARGET = Path(__file__).absolute().with_name("workspace.tar.xz")
SUITE = """
datasets: [pump]
models: [auto, {name: pca-median, params: {false_alarm_rate: 0.05}}, "own:Mine"]
trials: 2
"""
OWN = """
from sensorbench.adapters import RowDetector
from weights import WEIGHT

class Mine(RowDetector):
    def fit_rows(self, rows):
        self.centre_ = rows.mean(axis=0)

    def score_rows(self, rows):
        return WEIGHT * abs(rows - self.centre_).sum(axis=1)
"""


def sensorbench(*words):
    command = [Path(sys.executable).with_name("sensorbench"), *words]
    return subprocess.check_output(command, text=True, env=os.environ | {"LOGNAME": "ops"})


def write(path, table):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table.round(3).to_csv(path, index=False)


def write_inputs():
    generator = np.random.default_rng(0)
    causes = np.sin(np.arange(500)[:, None] / [5.0, 8.3])
    values = causes @ [[1, 2, 0], [0, 1, 3]] + 0.1 * generator.normal(size=(500, 3))
    rows = pd.DataFrame(values, columns=["flow", "level", "heat"])
    test = rows[300:].assign(label=0)
    test.loc[400:429, ["level", "label"]] += [5, 1]
    write("pump/train/a.csv", rows[:300])
    write("pump/test/b.csv", test)
    for number in range(16):
        label, period = [("slow", 6.0), ("fast", 1.5)][number % 2]
        wave = np.sin(np.arange(24) / period) + 0.2 * generator.normal(size=24)
        write(f"waves/{label}/{number}.csv", pd.DataFrame({"x": wave}))
    Path("suite.yaml").write_text(SUITE)
    Path("own.py").write_text(OWN)
    Path("weights.py").write_text("WEIGHT = 2\n")


def fill_store():
    sensorbench("benchmark", "--datasets", "waves", "--models", "hamnn", "--trials", "0")
    sensorbench("benchmark", "--suite", "suite.yaml", "--jobs", "1")
    runs = pd.read_csv("results/leaderboard.csv").set_index("model").run_id
    for model, name in (("auto", "auto"), ("pca-median", "pca"), ("own:Mine", "own")):
        sensorbench("register", runs[model], "--name", name)
    sensorbench("recalibrate", "auto", "--false-alarm-rate", "0.1")
    sensorbench("train", "lof", "pump/train/a.csv", "--name", "trained", "--trials", "2")
    Path("answers").mkdir()
    for version in ("pump/1", "auto/1", "auto/2", "pca/1", "own/1", "trained/1", "waves/1"):
        file = "waves/fast/1.csv" if version == "waves/1" else "pump/test/b.csv"
        answers = sensorbench("predict", version, file)
        Path("answers", version.replace("/", "-") + ".csv").write_text(answers)


def pack(folder, target=TARGET):
    with closing(sqlite3.connect("mlflow.db")) as database:
        Path("mlflow.sql").write_text("\n".join(database.iterdump()))
    wanted = ("mlflow.sql", "mlruns", "pump", "waves", "answers", "results/leaderboard.csv")
    files = [path for name in wanted for path in (Path(name), *Path(name).rglob("*"))]
    with tarfile.open(target, "w:xz") as archive:
        for path in sorted(files, key=lambda path: path.name):
            if path.is_file() and path.suffix not in (".pyc", ".svg", ".html"):
                path.write_bytes(path.read_bytes().replace(folder.encode(), b"/workspace"))
                member = tarfile.TarInfo(path.as_posix())
                member.size = path.stat().st_size
                with path.open("rb") as content:
                    archive.addfile(member, content)


if __name__ == "__main__":
    assert find_spec("sensorbench.harness.jobs"), "this is not sensorbench 0.1.0"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        fill_store()
        pack(scratch)
