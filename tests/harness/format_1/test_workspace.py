"""What the first release stored still opens, and gives the answers that it gave."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from sensorbench.datasets import load
from sensorbench.harness.errors import StoreError
from sensorbench.harness.tracking.formats import RESULT_FILE
from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import BIN, environment, free_port
from tests.harness.packaging.bare import bare_environment
from tests.harness.stores import (
    add_version,
    aliases,
    folder_of,
    jobs_in_this_process,
    run,
    run_benchmark,
    serving,
)

VERSIONS = ["pump/1", "auto/1", "auto/2", "pca/1", "own/1", "trained/1", "waves/1"]
ROWS = "pump/test/b.csv"
LOAD_IN_TURN = """
import sys, mlflow, pandas
models = {uri: mlflow.pyfunc.load_model(f"models:/{uri}", True) for uri in sys.argv[2:]}
for uri, model in models.items():
    model.predict(pandas.read_csv(sys.argv[1])).to_csv(uri.replace("/", "-"), index=False)
"""


def unpack(path, folder):
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        database.executescript((folder / "mlflow.sql").read_text())
    return folder


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return unpack(Path(__file__).with_name("workspace.tar.xz"), tmp_path_factory.mktemp("format-1"))


@pytest.fixture
def old(unpacked, tmp_path):
    """The store, in a copy of its workspace."""
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    with chdir(tmp_path), jobs_in_this_process():
        yield open_store()


def assert_answers_as(version, table):
    expected = pd.read_csv(f"answers/{version.replace('/', '-')}.csv").fillna("")
    pd.testing.assert_frame_equal(
        table[list(expected)].fillna(""), expected, check_dtype=False, rtol=1e-4
    )


def predicted(version):
    return run("predict", version, "waves/fast/1.csv" if "waves" in version else ROWS).table()


def test_every_version_predicts_as_it_did(old):
    for version in VERSIONS:
        assert_answers_as(version, predicted(version))


def test_its_benchmark_is_reported_as_it_was_and_with_the_rate_really_asked(old):
    assert run("report", "--out", "again").status == 0
    before, after = (pd.read_csv(f"{name}/leaderboard.csv") for name in ("results", "again"))
    pd.testing.assert_frame_equal(after[list(before)], before, check_dtype=False)
    assert "5.0%" in Path("again/leaderboard.html").read_text().partition("asked for:")[2][:20]
    assert after[["incident_f1", "changed_share"]].isna().all(axis=None)


def test_its_runs_are_registered_and_its_versions_recalibrated_and_promoted(old):
    runs = pd.read_csv("results/leaderboard.csv").set_index("model").run_id
    for model, name in (("auto", "auto"), ("pca-median", "pca"), ("own:Mine", "own")):
        assert run("register", runs[model], "--name", name).out.startswith("Already")
        assert run("register", runs[model], "--name", f"new-{name}").out.startswith("Registered")
        assert_answers_as(f"{name}/1", predicted(f"new-{name}/1"))
    assert run("recalibrate", "new-auto", "--false-alarm-rate", 0.1).status == 0
    assert_answers_as("auto/2", predicted("new-auto/2"))
    assert "version 2" in run("recalibrate", "trained", "--false-alarm-rate", 0.1).out
    assert "On pump" in run("promote", "auto", "--force").out
    assert aliases(old, "auto") == {"champion": 2}
    assert run("rollback", "auto").status == 0


def test_the_next_benchmark_mends_an_old_champion_and_train_goes_on(old):
    (folder_of(old, "pump") / "data" / "fitted" / "0.zip").write_bytes(b"half")
    assert "version 1 were lost or corrupt, and are restored" in run_benchmark("pump", "lof")[1]
    assert_answers_as("pump/1", predicted("pump/1"))
    assert run("train", "lof", "pump/train/a.csv", "--name", "trained", "--trials", 0).status == 0


@pytest.mark.parametrize("name", ["auto", "trained"])
def test_an_old_champion_is_retrained_by_the_rule(old, name):
    causes = np.sin(np.arange(2400)[:, None] / [5.0, 8.3])
    values = causes @ [[1, 2, 0], [0, 1, 3]] + np.random.default_rng(1).normal(0, 0.1, (2400, 3))
    times = pd.date_range("2026-01-01", periods=2400, freq="1min", name="time")
    rows = pd.DataFrame(values, times, ["flow", "level", "heat"])
    words = "train", "auto", "log.csv", "--name", name, "--last", "9d", "--trials", 0

    rows[:1200].to_csv("log.csv")
    assert "Registered" in (ran := run(*words)).out, ran
    assert run("promote", name, "--force", "--data", ROWS).status == 0
    rows["level"] += np.linspace(-15, 15, 2400).clip(0)
    rows.to_csv("log.csv")
    assert run(*words).status == 0
    newest = max(aliases(old, name).values())
    assert run("predict", f"{name}/{newest}", "log.csv").table()["alarm"][-600:].all()


@pytest.mark.parametrize("order", [["own/1", "new/1", "pca/1"], ["new/1", "pca/1"]])
@pytest.mark.parametrize("installed", [True, False])
def test_old_and_new_models_load_in_one_process(old, bare, installed, order):
    add_version(old, "new", "z-score", load("pump"))
    python, variables = (
        (sys.executable, None) if installed else (bare / "python", bare_environment(bare))
    )
    subprocess.run([python, "-c", LOAD_IN_TURN, ROWS, *order], env=variables, check=True)
    predicted("new/1").to_csv("answers/new-1.csv", index=False)
    for version in order:
        assert_answers_as(version, pd.read_csv(version.replace("/", "-")))


def test_an_old_version_is_served_by_the_installed_package(old):
    port = free_port()
    command = [BIN / "mlflow", "models", "serve", "-m", "models:/pca/1", "--env-manager", "local"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with serving(command, port, env=environment(PATH=f"{BIN}:/usr/bin:/bin")) as url:
        records = pd.read_csv(ROWS).to_dict("records")
        answer = requests.post(url, json={"dataframe_records": records}, timeout=99).json()
    assert list(answer["predictions"][0]) == ["score", "alarm", "cause", "ready"]
    assert_answers_as("pca/1", pd.DataFrame(answer["predictions"]))


def test_a_record_of_a_later_format_is_refused(unpacked):
    content = json.loads(next(unpacked.rglob("result.json")).read_bytes())
    assert json.loads(RESULT_FILE.dumps(RESULT_FILE.loads(json.dumps(content))))["format"] == 2
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        RESULT_FILE.loads(json.dumps(content | {"format": 99}))
