"""Three nights of one job: a good export, a rollback, and an export whose labels have slipped."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import mlflow.cli
import pandas as pd
import pytest
from click.testing import CliRunner
from mlflow.models import Model as MLmodel
from sklearn.metrics import f1_score

from tests.harness.helpers import plant, write_folder
from tests.harness.report.samples import attacked
from tests.harness.stores import aliases, folder_of, load_pyfunc, run, run_benchmark


def night(*more):
    words = ["--datasets", "plant", "--models", "z-score", "--trials", 0, "--check", "--json"]
    words += ["--false-alarms", "1/1000 rows"]
    ran = run("benchmark", *words, *more)
    return ran.status, json.loads(ran.out)


def promoted():
    ran = run("promote", "plant", "--json")
    return ran.status, json.loads(ran.out)["outcome"]


def test_a_nightly_job(store):
    write_folder(Path("plant"), attacked())
    status, summary = night()
    (best,) = (each for each in summary["results"] if each["winner"])
    assert (status, summary["problems"], best["verdict"]) == (0, [], "fit")
    parent = store.client.get_run(summary["run_id"]).data
    assert parent.metrics["plant.vus_pr"] == best["metrics"]["vus_pr"]
    assert parent.tags["command"].startswith("sensorbench benchmark --datasets plant")
    assert promoted() == (0, "nothing to do")

    night("--seed", 1)
    assert promoted() == (0, "promoted")
    run("rollback", "plant")
    night("--seed", 1)
    assert promoted() == (1, "refused")
    listed = json.loads(run("versions", "plant", "--json").out)
    assert [each["aliases"] for each in listed] == [["champion"], ["challenger"]]
    assert "@challenger" in run("versions", "plant").out

    rows = pd.read_csv("plant/test/plant.csv")
    rows.assign(label=rows.label.shift(-80, fill_value=0)).to_csv("slipped.csv", index=False)
    shutil.move("slipped.csv", "plant/test/plant.csv")
    status, summary = night()
    assert status == 1
    assert "no fit model" in summary["problems"][0] and "fallen" in summary["problems"][1]
    doubted = run("promote", "plant")
    assert doubted.status == 2 and "the data is in doubt" in doubted.err
    assert aliases(store, "plant")["champion"] == 1


def collect_garbage(store, runs):
    for run_id in runs:
        store.client.delete_run(run_id)
    words = ["gc", "--backend-store-uri", store.uri, "--tracking-uri", store.uri]
    with mock.patch("mlflow.cli.set_tracking_uri"), mock.patch.dict("os.environ"):
        os.environ["MLFLOW_TRACKING_URI"] = store.uri
        assert CliRunner().invoke(mlflow.cli.cli, words, catch_exceptions=False).exit_code == 0


def test_the_parent_run_has_the_commit_of_the_current_folder(store):
    git = ["git", "-c", "user.name=ci", "-c", "user.email=ci@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Begin"], check=True)
    (branch,) = Path(".git/refs/heads").iterdir()
    board, _ = run_benchmark(plant(), "z-score", register=False)
    tags = store.client.get_run(board.run_id).data.tags
    assert tags["mlflow.source.git.commit"] == branch.read_text().strip()


def test_versions_outlive_all_their_runs_and_answer_to_their_model_ids(store):
    write_folder(Path("plant"), attacked())
    night()
    night("--seed", 1)
    runs = store.search(store.experiment_ids(), "")
    collect_garbage(store, [each.info.run_id for each in runs])
    assert not list(Path("mlruns").rglob("result.json"))
    assert promoted() == (0, "promoted")
    recalibrated = run("recalibrate", "plant", "--false-alarm-rate", 0.005)
    assert recalibrated.status == 0 and "not measured" not in recalibrated.out
    assert promoted() == (0, "promoted")

    file = "plant/test/plant.csv"
    model_id = MLmodel.load(folder_of(store, "plant", 3)).model_id
    by_id = run("predict", f"models:/{model_id}", file).table()
    assert by_id.equals(run("predict", "plant", file).table())


def test_mlflow_evaluates_a_champion(store):
    dataset = plant(rows=1000)
    run_benchmark(dataset, "z-score")
    (test,) = dataset.units[0].test
    model = load_pyfunc(store, "plant", 1)
    alarms = model.predict(test.rows).alarm
    mlflow.set_tracking_uri(store.uri)
    try:
        with mlflow.start_run(experiment_id=store.experiment_id(None)):
            found = mlflow.models.evaluate(
                "models:/plant@champion",
                test.rows.assign(label=test.labels, remark="text, as times and words are"),
                targets="label",
                model_type="classifier",
            )
    finally:
        mlflow.set_tracking_uri(None)
    assert found.metrics["f1_score"] == pytest.approx(f1_score(test.labels, alarms))
