from pathlib import Path

import pytest

from sensorbench.harness.tracking.store import open_store
from sensorbench.harness.train import train
from tests.harness.helpers import plant, plant_rows
from tests.harness.stores import aliases, load_pyfunc, run

ROWS = plant().units[0].test[0].rows


def test_train_tunes_on_normal_files(store):
    for number in range(2):
        plant_rows(300, number).to_csv(f"day{number}.csv", index=False)
    words = ["train", "pca-median", "day0.csv", "day1.csv", "--name", "pump", "--trials"]
    first = run(*words, 2)
    assert "600 normal rows" in first.out and first.out.count("Trial") == 2
    assert aliases(store, "pump") == {"champion": 1}
    answers = load_pyfunc(store, "pump", 1).predict(ROWS)
    assert answers.alarm[100:110].any() and (answers.alarm | (answers.changed != ""))[110:130].all()
    again = run(*words, 2).out
    assert "Already" in again and "Trial" not in again
    assert run(*words, 3).out.count("Trial") == 1
    assert run(*words, 2, "--fresh").out.count("Trial") == 2
    assert "no complete benchmark" in run("report").err
    assert "@challenger" in run(*words, 0, "--false-alarm-rate", 0.05).out
    assert "--data" in run("promote", "pump").err

    ROWS.drop(columns="flow").to_csv("narrow.csv", index=False)
    assert "--name" in run("train", "gmm", "narrow.csv", "--name", "pump").err
    assert "learns from labels" in run("train", "hamnn", "day0.csv", "--name", "x").err
    assert "no such file" in run("train", "gmm", "none.csv", "--name", "x").err


def test_train_follows_a_folders_own_settings(store):
    Path("logs").mkdir()
    plant_rows(300, 0).to_csv("logs/old.csv", index=False)
    Path("logs/faults.csv").write_text("start,end\n100,149")
    Path("logs/dataset.yaml").write_text("drop: flow\nperiods: faults.csv")
    ran = run("train", "z-score", "logs", "--name", "logs", "--trials", 0)
    assert "250 normal rows of 3 channels" in ran.out, ran.err


def test_train_is_held_to_its_limits_and_leaves_no_run_open(workspace, monkeypatch):
    monkeypatch.setenv("PIDS", str(workspace / "pids"))
    plant_rows(300, 0).to_csv("day.csv", index=False)
    words = ["day.csv", "--name", "pump", "--trials", 0, "--time-limit", 2]
    ran = run("train", "tests.harness.troubled:Hangs", *words)
    assert ran.status == 2 and "Raise --time-limit" in ran.err
    store = open_store()
    assert [each.info.status for each in store.search(store.experiment_ids(), "")] == ["FAILED"] * 2
    assert not store.client.search_registered_models()


@pytest.mark.parametrize("option", [{"retrain": "1d"}, {"seeds": [1, 2]}, {"trails": 3}])
def test_train_refuses_an_option_that_it_would_ignore(option):
    with pytest.raises(TypeError, match=next(iter(option))):
        train("z-score", [Path("day.csv")], "pump", **option)
