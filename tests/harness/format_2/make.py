"""How `workspace.tar.xz` was made. It needs sensorbench 0.2.0, and never runs on a later one.

    python -m tests.harness.format_2.make

The archive is a small workspace with the answers that 0.2.0 gave, and a stream that it saved in
the middle of a fault.
"""

import tempfile
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd

from tests.harness.format_1.make import pack, sensorbench, write

ROWS, FAULT, SAVED_AT = "pump/test/b.csv", slice(200, 500), 300
VERSIONS = ["pump/1", "pump/2", "fixed/1"]


def write_inputs():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(1500, 2)) @ [[1, 2, 0], [0, 1, 3]]
    rows = pd.DataFrame(values + generator.normal(size=(1500, 3)), None, ["flow", "level", "heat"])
    rows.insert(0, "time", pd.date_range("2026-01-01", periods=1500, freq="min"))
    test = rows[800:].assign(label=0).reset_index(drop=True)
    test.loc[FAULT.start : FAULT.stop - 1, ["level", "label"]] += [40, 1]
    write("pump/train/a.csv", rows[:800].astype({"time": str}))
    write(ROWS, test.astype({"time": str}))


def fill_store():
    sensorbench("benchmark", "--datasets", "pump", "--models", "auto", "--trials", "0")
    sensorbench("recalibrate", "pump", "--false-alarms", "1/week")
    sensorbench(
        "train", "lof", "pump/train/a.csv", "--name", "fixed", "--no-adapt", "--trials", "0"
    )
    Path("answers").mkdir()
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    thresholds = {}
    for version in VERSIONS:
        answers = sensorbench("predict", version, ROWS)
        Path("answers", version.replace("/", "-") + ".csv").write_text(answers)
        model = mlflow.pyfunc.load_model(f"models:/{version}").get_raw_model()
        thresholds[version] = model.threshold_
        if version == "pump/1":
            stream = model.stream()
            stream.report(pd.read_csv(ROWS, index_col=0, parse_dates=True)[:SAVED_AT])
            Path("answers/stream.npz").write_bytes(stream.save())
    pd.Series(thresholds).to_json("answers/thresholds.json", double_precision=15)


if __name__ == "__main__":
    assert find_spec("sensorbench.adapters.alarms.follower"), "this is not sensorbench 0.2.0"
    target = Path(__file__).absolute().with_name("workspace.tar.xz")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        fill_store()
        pack(scratch, target)
