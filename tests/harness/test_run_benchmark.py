"""The benchmark from Python and from the command line, on a real store."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from sensorbench.harness import benchmark
from tests.harness.helpers import (
    ROOT,
    activity,
    environment,
    gestures,
    plant,
    repeatable,
    sensorbench,
    working_in,
    write_folder,
)

MODELS = ["pca-median", "minirocket"]


def with_test(dataset, name, **changes):
    unit = dataset.units[0]
    test = (replace(unit.test[0], faults=(), **changes),)
    return replace(dataset, name=name, units=(replace(unit, test=test),))


def datasets():
    calm = with_test(plant(), "calm", labels=np.zeros(200, np.int8))
    return [plant(), gestures(), activity(), calm, with_test(plant(), "unlabelled", labels=None)]


@pytest.fixture(scope="module")
def board(tmp_path_factory, empty_store):
    with working_in(tmp_path_factory.mktemp("benchmark"), empty_store):
        yield benchmark(datasets(), MODELS, trials=3, seed=7, out="out", name="team-")


def test_every_pair_has_a_row_and_the_best_comes_first(board):
    frame = pd.read_csv("out/leaderboard.csv")
    assert list(frame)[:7] == [
        "dataset",
        "model",
        "task",
        "status",
        "simulated",
        "run_id",
        "params",
    ]
    assert set(frame.status) == {"ok"}
    rows = frame[frame.dataset == "plant"]
    assert list(rows.model) == ["pca-median", "z-score", "random"]
    assert rows.vus_pr.is_monotonic_decreasing
    assert rows.macro_f1.isna().all()
    for name in ("gestures", "activity"):
        assert list(frame[frame.dataset == name].model) == ["minirocket", "majority"]


def test_a_child_run_holds_what_made_its_result(board):
    client, entry = MlflowClient("sqlite:///" + str(Path("mlflow.db").resolve())), board.entries[0]
    run = client.get_run(entry.run_id)
    assert run.info.run_name == "pca-median / plant"
    assert run.data.tags["mlflow.parentRunId"] == board.run_id
    assert client.get_run(board.run_id).info.status == "FINISHED"
    assert (run.data.params["seed"], run.data.params["trials"]) == ("7", "3")
    assert run.inputs.dataset_inputs[0].dataset.digest == plant().digest
    assert run.data.tags["version.numpy"] == np.__version__
    assert run.data.metrics["vus_pr"] == entry.result.quality
    assert run.data.metrics["fit_seconds"] > 0
    assert client.get_model_version_by_alias("team-plant", "champion").run_id == entry.run_id


def test_data_without_anomalies_gives_false_alarms_and_no_rank(board):
    calm = board.to_frame().query("dataset == 'calm'")
    assert calm.false_alarm_rate.notna().all()
    assert calm[["vus_pr", "auc_roc", "f1", "accuracy", "recall", "delay"]].isna().all(axis=None)


def test_data_without_labels_is_ranked_on_injected_faults_and_says_so(board):
    frame = board.to_frame()
    assert list(frame.injected) == list(frame.dataset == "unlabelled")
    assert frame[frame.injected].model.iloc[-1] == "random"
    assert "injected faults" in Path("out/leaderboard.md").read_text()


def new_results(board, *arguments, **options):
    again = benchmark(*arguments, **{"trials": 3, "seed": 7, "register": False} | options)
    known = set(board.record.run_ids)
    return again, {
        f"{e.result.model} / {e.result.dataset}" for e in again.entries if e.run_id not in known
    }


def test_only_what_changed_runs_again(board):
    assert new_results(board, datasets(), MODELS)[1] == set()
    edited = gestures()
    edited.units[0].train[-1].rows.iloc[-1, -1] += 1e-9
    _, new = new_results(board, [plant(), edited], [*MODELS, "pca-score"])
    assert new == {"pca-score / plant", "minirocket / gestures", "majority / gestures"}


def test_more_trials_go_on_from_the_stored_ones_and_fewer_take_their_beginning(board):
    stored = board.entries[0].result.trials
    models = [{"name": "pca-median", "label": f"with-{n}", "trials": n} for n in (2, 5)]
    fewer, more = (
        entry.result.trials for entry in new_results(board, plant(), models)[0].entries[:2]
    )
    assert (fewer, more[:3], len(more)) == (stored[:2], stored, 5)


def test_fresh_reruns_all_and_the_number_of_workers_changes_nothing(board):
    again, new = new_results(board, datasets(), MODELS, fresh=True, jobs=1)
    assert len(new) == len(board.entries)
    pd.testing.assert_frame_equal(
        repeatable(again.to_frame()), repeatable(board.to_frame()), check_exact=True
    )


def test_the_command_lists_a_failure_goes_on_and_reruns_edited_code(workspace):
    write_folder(workspace / "my logs")
    (workspace / "weights.py").write_text("FACTOR = 1\n")
    (workspace / "mine.py").write_text(
        "from sensorbench.adapters import RowDetector\n"
        "class Far(RowDetector):\n"
        "    def fit_rows(self, rows): pass\n"
        "    def score_rows(self, rows):\n"
        "        from weights import FACTOR\n"
        "        return FACTOR * abs(rows).sum(axis=1)\n"
    )
    words = [
        "benchmark",
        "--datasets",
        "my logs",
        "--trials",
        0,
        "--jobs",
        1,
        "--no-register",
        "--models",
    ]
    done = sensorbench(
        *words, "tests.harness.troubled:Raises,mine:Far", env=environment(PYTHONPATH=ROOT)
    )
    assert done.returncode == 1, done.stderr
    assert "ArithmeticError: no luck" in done.stdout
    before = pd.read_csv("results/leaderboard.csv", index_col="model")
    assert list(before.status) == ["ok", "ok", "ok", "failed"]
    assert before.iloc[-1][["vus_pr", "f1"]].isna().all()
    assert json.loads(before.params["mine:Far"]) == {}

    (workspace / "weights.py").write_text("FACTOR = -1\n")
    assert sensorbench(*words, "mine:Far").returncode == 0
    after = pd.read_csv("results/leaderboard.csv", index_col="model")
    assert after.run_id["z-score"] == before.run_id["z-score"]
    assert after.auc_roc["mine:Far"] == pytest.approx(1 - before.auc_roc["mine:Far"])
