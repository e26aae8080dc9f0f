import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

from sensorbench.adapters import ModelError, detector
from sensorbench.adapters.catalog import ENTRIES, create
from sensorbench.datasets import Recording
from sensorbench.harness.registry.history import moves_of
from sensorbench.harness.registry.lookup import versions_of
from sensorbench.harness.registry.registration import register
from tests.harness.helpers import ROOT, activity, gestures, plant, write_folder
from tests.harness.registry.killing import Killed, dying_after
from tests.harness.stores import (
    add_run,
    add_version,
    aliases,
    folder_of,
    load_pyfunc,
    run,
    run_benchmark,
)

ROWS = plant().units[0].test[0].rows


def test_first_champion_then_challenger_and_no_version_for_a_repeat(store):
    before = mlflow.get_tracking_uri(), mlflow.active_run()
    board, said = run_benchmark(plant("a/b:c@d"), "z-score", name="x-")
    name = "x-a-b-c-d"
    assert f"models:/{name}@champion" in said
    version = store.client.get_model_version(name, "1")
    row = board.to_frame().iloc[0]
    assert version.run_id == row.run_id and row.run_id in version.description
    assert float(version.tags["vus_pr"]) == row.vus_pr
    assert version.tags["dataset_digest"] == plant().digest
    served = load_pyfunc(store, name, 1)
    own = detector("z-score").fit(plant().units[0].train[0].rows)
    assert float(version.tags["threshold"]) == own.threshold_
    assert list(served.predict(ROWS).alarm) == list(own.predict(ROWS))
    columns = served.metadata.get_output_schema().input_names()
    assert columns == ["score", "alarm", "cause", "changed", "ready", "level"]
    assert "sensorbench" not in (folder_of(store, name) / "requirements.txt").read_text()

    assert "Already" in run_benchmark(plant("a/b:c@d"), "z-score", name="x-", fresh=True)[1]
    assert aliases(store, name) == {"champion": 1}
    run_benchmark(plant("a/b:c@d"), "pca-median", name="x-")
    assert aliases(store, name) == {"champion": 1, "challenger": 2}
    assert (mlflow.get_tracking_uri(), mlflow.active_run()) == before


def test_a_name_of_another_task_or_other_channels_stops_only_that_dataset(store):
    add_version(store, "gestures", "z-score")
    add_version(store, "narrow", "z-score")
    unit = plant().units[0]
    train, test = (
        (replace(each, rows=each.rows.drop(columns="heat")),) for each in unit.train + unit.test
    )
    narrow = replace(plant("narrow"), units=(replace(unit, train=train, test=test),))
    board, said = run_benchmark([gestures(), narrow, plant()], "hamnn,z-score")
    assert board.ok
    task, channels, fine = said.splitlines()
    assert "detection, not classification" in task and "--name" in task
    assert "other channels" in channels and "--name" in channels
    assert fine.startswith("Registered")
    assert [len(versions_of(store, name)) for name in ("gestures", "narrow")] == [1, 1]


def test_a_kill_at_any_step_leaves_no_alias_on_half_a_model_and_no_twin(store):
    entry = add_run(store, "z-score")
    for step in range(100):
        name = f"model-{step}"
        try:
            register(dying_after(store, step), entry, name, None)
            break
        except Killed:
            for model in store.client.search_registered_models(f"name = '{name}'"):
                for version in model.aliases.values():
                    assert len(load_pyfunc(store, name, version).predict(ROWS)) == len(ROWS)
        register(store, entry, name, None)
        assert list(versions_of(store, name)) == [1] and aliases(store, name) == {"champion": 1}
        assert [move.kind for move in moves_of(store.client.get_registered_model(name))] == [
            "first"
        ]
    assert 5 < step < 99


def test_one_run_registered_by_several_at_once_is_one_version(store):
    entry = add_run(store, "z-score")
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda _: register(store, entry, "plant", None), range(3)))
    assert sorted(each.is_new for each in done) == [False, False, True]
    assert list(versions_of(store, "plant")) == [1]


def test_any_finished_run_can_be_registered_but_chance_is_never_first_champion(store):
    board, _ = run_benchmark(plant(), "pca-median", register=False)
    runs = board.to_frame().set_index("model").run_id
    assert "@challenger" in run("register", runs["random"]).out
    assert "models:/plant@champion (version 2)" in run("register", runs["z-score"]).out
    assert "holds no fitted model" in run("register", board.run_id).err
    assert "no run" in run("register", "0" * 32).err


def test_another_false_alarm_rate_keeps_the_scores(store):
    add_version(store, "plant", "z-score")
    assert "@challenger" in run("recalibrate", "plant", "--false-alarm-rate", 0.2).out
    old, new = (load_pyfunc(store, "plant", version).predict(ROWS) for version in (1, 2))
    refitted = detector("z-score", false_alarm_rate=0.2).fit(plant().units[0].train[0].rows)
    assert list(new.score) == list(old.score)
    assert list(new.alarm) == list(refitted.predict(ROWS)) != list(old.alarm)
    assert "false_alarm_rate" not in store.client.get_model_version("plant", "2").tags
    assert "Already" in run("recalibrate", "plant", "--false-alarm-rate", 0.01).out
    assert "between 0 and 1" in run("recalibrate", "plant", "--false-alarm-rate", 5).err


def test_units_are_chosen_by_name(store):
    units = [replace(plant(seed=seed).units[0], name=name) for seed, name in enumerate("ab")]
    add_version(store, "plant", "z-score", replace(plant(), units=tuple(units)))
    model = load_pyfunc(store, "plant", 1)
    for unit in units:
        expected = detector("z-score").fit(unit.train[0].rows).decision_function(ROWS)
        np.testing.assert_allclose(model.predict(ROWS, {"unit": unit.name}).score, expected)
    with pytest.raises(MlflowException, match="set `unit` to one of 'a', 'b'"):
        model.predict(ROWS)


def test_recordings_in_one_request_stay_apart_and_context_rows_suffice(store):
    add_version(store, "plant", "z-score", window=5, smoothing=3, adapt=False)
    model = load_pyfunc(store, "plant", 1)
    both = model.predict(ROWS.assign(recording=ROWS.index % 2))
    for start in (0, 1):
        pd.testing.assert_frame_equal(both[start::2], model.predict(ROWS[start::2]))
    gappy = ROWS.assign(flow=ROWS.flow.mask(ROWS.index.isin(range(130, 148))))
    late = model.predict(gappy[150 - model.metadata.metadata["context_rows"] :])
    pd.testing.assert_frame_equal(late.loc[150:], model.predict(gappy).loc[150:])
    assert model.predict(ROWS[:0]).empty

    add_version(store, "activity", "hamnn", activity())
    model, rows = load_pyfunc(store, "activity", 1), activity().units[0].test[0].rows
    first = 205 - model.metadata.metadata["context_rows"]
    late = model.predict(rows[first:], {"first_row": first})
    pd.testing.assert_frame_equal(late.loc[205:], model.predict(rows).loc[205:])


def test_the_docs_name_each_model_that_holds_training_rows():
    page = (ROOT / "docs" / "registry.md").read_text()
    for task in ("detection", "classification"):
        line = next(line for line in page.splitlines() if line.startswith(f"| {task.title()}"))
        for name in {entry.name for entry in ENTRIES[task]} - {"auto"}:
            assert (f"`{name}`" in line) == create(task, name).holds_training_rows, name


def test_the_example_holds_no_reading(store):
    unit = plant().units[0]
    worded = [
        Recording("r", (each.rows + 1000).assign(valve=["open", "shut"] * (len(each) // 2)))
        for each in unit.train + unit.test
    ]
    unit = replace(unit, train=(worded[0],), test=(worded[1],))
    add_version(store, "plant", "z-score", replace(plant(), units=(unit,)))
    model = load_pyfunc(store, "plant", 1)
    assert model.input_example.select_dtypes("number").abs().max().max() <= 1
    assert len(model.predict(model.input_example)) == len(model.input_example)


def test_two_versions_of_a_users_class_each_run_their_own_code(store, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for weight in (1, 3):
        Path("weighted.py").write_text(
            "class Mine:\n"
            "    def fit(self, rows): return self\n"
            f"    def decision_function(self, rows): return {weight} * abs(rows).sum(axis=1)\n"
        )
        add_version(store, "plant", "weighted:Mine")
        del sys.modules["weighted"]
    Path("weighted.py").unlink()
    one, three = (load_pyfunc(store, "plant", version) for version in (1, 2))
    np.testing.assert_allclose(three.predict(ROWS).score, 3 * one.predict(ROWS).score)
    assert "weighted" not in sys.modules

    manifest = folder_of(store, "plant") / "data" / "sensorbench.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"trusted_types": []}))
    with pytest.raises(ModelError, match=r"not trusted: weighted\.Mine"):
        load_pyfunc(store, "plant", 1)
    manifest.write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match=r"format 99.*Upgrade"):
        load_pyfunc(store, "plant", 1)


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_workspace_works_and_leaves_the_old_place_alone(
    store, transfer, tmp_path_factory, monkeypatch
):
    def contents(folder):
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    write_folder(Path("plant"), plant(rows=1000))
    run_benchmark("plant", "z-score")
    expected = run("predict", "plant", "plant/test/test.csv").out
    old, new = Path.cwd(), tmp_path_factory.mktemp("elsewhere") / "my work, é"
    transfer(old, new)
    monkeypatch.chdir(new)
    before = contents(old)

    assert run("predict", "plant", "plant/test/test.csv").out == expected
    assert run("report").status == 0
    assert "@challenger" in run_benchmark("plant", "pca-median")[1]
    assert "On plant" in run("promote", "plant", "--force").out
    assert "On plant" in run("promote", "plant", "--version", 1, "--force").out
    assert contents(old) == before and old.exists() == bool(before)


def test_a_rate_among_a_models_params_is_the_rate_asked_for_everywhere(store):
    unit = plant().units[0]
    drifted = replace(unit.test[0], rows=ROWS + 1)
    dataset = replace(plant(), units=(replace(unit, test=(drifted,)),))
    models = [{"name": "z-score", "params": {"false_alarm_rate": 0.05}}]
    run_benchmark(dataset, models, out="out")
    assert "asked for: 5.0%" in Path("out/leaderboard.md").read_text()
    version = store.client.get_model_version("plant", "1")
    params = store.client.get_run(version.run_id).data.params
    assert version.tags["asked_false_alarm_rate"] == params["asked_false_alarm_rate"] == "0.05"
    alarms = detector("z-score", false_alarm_rate=0.05).fit(unit.train[0].rows).predict(ROWS + 1)
    assert float(version.tags["false_alarm_rate"]) == alarms[drifted.labels == 0].mean()
