"""What MLflow holds of a version: its run, its logged model, its card, and its history."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import mlflow
import pytest

from sensorbench.adapters import detector
from sensorbench.datasets import load
from sensorbench.harness import benchmark
from sensorbench.harness.registry.history import moves_of
from tests.harness.helpers import plant, repeatable, write_folder
from tests.harness.report.samples import attacked
from tests.harness.stores import add_version, aliases, load_pyfunc, run, run_benchmark


@pytest.fixture
def first(store):
    """Version 1 of `plant`, from a benchmark on a folder."""
    write_folder(Path("plant"), plant(rows=1000))
    run_benchmark("plant", "z-score", adapt=False)
    return store.client.get_model_version("plant", "1")


def run_of(store, number):
    return store.client.get_run(store.client.get_model_version("plant", str(number)).run_id)


def false_alarms_at(rate):
    (unit,) = load("plant").units
    fitted = detector("z-score", false_alarm_rate=rate, adapt=False).fit(unit.train[0].rows)
    return fitted.predict(unit.test[0].rows)[unit.test[0].labels == 0].mean()


def code_in(markdown):
    return [
        line[4:] for line in markdown.replace("\\\n", "").splitlines() if line.startswith("    ")
    ]


@pytest.mark.parametrize("loss", ["none", "deleted", "collected"])
def test_a_recalibrated_version_has_its_own_measured_run(store, first, loss):
    source = run_of(store, 1)
    if loss != "none":
        store.client.delete_run(first.run_id)
        assert "was deleted" in run("register", first.run_id, "--name", "other").err
    if loss == "collected":  # what `mlflow gc` does
        shutil.rmtree(source.info.artifact_uri)
        store.client._tracking_client.store._hard_delete_run(first.run_id)
    assert "(version 2)" in run("recalibrate", "plant", "--false-alarm-rate", 0.2).out
    own = run_of(store, 2).data
    assert own.params["asked_false_alarm_rate"] == "0.2"
    assert own.params["window"] == source.data.params["window"]
    assert own.metrics["vus_pr"] == source.data.metrics["vus_pr"]
    assert own.metrics["false_alarm_rate"] == false_alarms_at(0.2) != false_alarms_at(0.01)
    tags = store.client.get_model_version("plant", "2").tags
    assert float(tags["false_alarm_rate"]) == false_alarms_at(0.2)

    runs = len(store.client.search_runs([source.info.experiment_id]))
    (command,) = code_in(own.tags["mlflow.note.content"])
    assert run(*shlex.split(command)[1:]).out.startswith("Already")
    assert len(store.client.search_runs([source.info.experiment_id])) == runs


def test_alarms_are_not_measured_on_other_data_than_the_origins(store, first):
    shutil.rmtree("plant")
    write_folder(Path("plant"), plant(seed=1, rows=1000))
    assert "has changed since" in run("recalibrate", "plant", "--false-alarm-rate", 0.2).out
    old, new = (run_of(store, number).data.metrics for number in (1, 2))
    assert not {"false_alarm_rate", "incident_f1", "recall.shift"} & set(new)
    assert new["false_alarm_rate_high"] > 0.2 > old["false_alarm_rate_high"]


def test_a_recalibrated_version_is_not_judged_on_its_training_rows(store, first):
    run("train", "lof", "plant/test/test.csv", "--name", "plant", "--trials", 0)
    run("recalibrate", "plant", "--version", 2, "--false-alarm-rate", 0.2)
    assert "version 3 was trained on the test rows" in run("promote", "plant").err


def test_the_logged_model_has_a_name_metrics_and_its_version(store, first):
    (output,) = run_of(store, 1).outputs.model_outputs
    logged = store.client.get_logged_model(output.model_id)
    assert logged.name == f"#{first.run_id[:6]} z-score on plant"
    assert logged.params["asked_false_alarm_rate"] == "0.01"
    (area,) = (metric for metric in logged.metrics if metric.key == "vus_pr")
    assert (area.value, area.dataset_name) == (float(first.tags["vus_pr"]), None)
    assert json.loads(logged.tags["mlflow.modelVersions"]) == [{"name": "plant", "version": 1}]
    assert len(store.client.get_metric_history(first.run_id, "vus_pr")) == 1


@pytest.mark.parametrize("original_is_deleted", [False, True])
def test_a_version_that_mlflow_registered_does_not_lock_the_name(store, first, original_is_deleted):
    (output,) = run_of(store, 1).outputs.model_outputs
    store.client.create_model_version("plant", f"models:/{output.model_id}", first.run_id)
    if original_is_deleted:
        store.client.delete_model_version("plant", "1")
    again = run("recalibrate", "plant", "--version", 2, "--false-alarm-rate", 0.2)
    assert "(version 3)" in again.out, again.err
    assert add_version(store, "plant", "lof").version == 4


def test_a_wrong_pick_in_register_model_blocks_nothing(store, first):
    add_version(store, "other", "z-score", attacked(channel="depth"))
    stray = store.client.get_model_version("other", "1")
    store.client.create_model_version("plant", stray.source, stray.run_id)
    assert "(version 3)" in run("recalibrate", "plant", "--false-alarm-rate", 0.2).out
    assert add_version(store, "plant", "lof").version == 4
    refused = run("recalibrate", "plant", "--version", 2, "--false-alarm-rate", 0.2).err
    assert "other channels" in refused and "--name" not in refused
    assert run("promote", "plant", "--version", 2).status != 0


def test_generated_data_is_marked_and_seeds_have_names_of_their_own(store, data_dir):
    board, _ = run_benchmark("smarthome", "z-score", data_dir=data_dir, seeds=[0, 1])
    runs = [store.client.get_run(each.run_id) for each in board.entries]
    assert len({each.info.run_name for each in runs}) == len(runs) == 4
    assert {each.data.tags["generated"] for each in runs} == {"true"}
    assert "smarthome (generated)" in runs[0].data.tags["mlflow.note.content"]
    version = store.client.get_model_version("smarthome", "1")
    assert version.tags["generated"] == "true" and "smarthome, generated" in version.description


def test_a_fleet_that_is_too_short_for_a_budget_is_told_so_once(store):
    units = tuple(replace(plant(rows=300 + 9 * n).units[0], name=str(n)) for n in range(4))
    add_version(store, "plant", "z-score", replace(plant(), units=units))
    said = run("recalibrate", "plant", "--false-alarms", "1/9000 rows").out
    assert said.count("too short") == 1 and "4 of 4 units, such as 0: " in said


def test_another_programs_model_still_keeps_its_name(store, first, tmp_path):
    store.client.create_registered_model("theirs")
    store.client.create_model_version("theirs", str(tmp_path / "plant"))
    assert "did not make" in run("register", first.run_id, "--name", "theirs").err


def test_the_code_on_a_card_runs(store, monkeypatch):
    units = tuple(replace(plant(seed=n).units[0], name=f"it's `{n}`") for n in range(2))
    add_version(store, "my plant", "z-score", replace(plant(), units=units))
    units[0].test[0].rows.to_csv("rows.csv", index=False)
    expected = load_pyfunc(store, "my plant", 1)
    # MLflow would keep the store that it opens under a relative URI, for the next test's folder.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    monkeypatch.setattr(mlflow, "set_tracking_uri", (opened := []).append)
    version = store.client.get_model_version("my plant", "1")
    for described in (version, store.client.get_registered_model("my plant")):
        *setup, call, export, predict, _ = code_in(described.description)
        names = {"mlflow": mlflow}
        exec("\n".join(setup), names)
        assert eval(call, names).equals(expected.predict(names["rows"], {"unit": units[0].name}))
        assert len(run(*shlex.split(predict)[1:]).table()) == 200
        assert opened.pop() == export.partition("MLFLOW_TRACKING_URI=")[2] == "sqlite:///mlflow.db"
        assert "in the folder that holds mlflow.db" in described.description


def test_a_card_has_units_keeps_tuning_apart_and_cuts_no_number(store):
    names = [f"pump_{n:03}" for n in range(16)]
    units = tuple(replace(plant(seed=n).units[0], name=name) for n, name in enumerate(names))
    board, _ = run_benchmark(replace(plant(), units=units), [{"name": "z-score"}])
    card = store.client.get_model_version("plant", "1").description
    lines = dict(re.findall(r"- \*\*(.+?):\*\* (.*)", card))
    assert re.search(r"Delay [\d.]+ (s|ms)\b", lines["On held-out data"])
    assert "per 1,000 normal rows" in lines["On held-out data"]
    listed, more = lines["Threshold"].replace("\\", "").split(" and ")
    fitted = board.by_dataset()["plant"][0].result.units
    whole = [f"{unit.name}: {unit.threshold:.6g}" for unit in fitted]
    assert listed.split(", ") == whole[: 16 - int(more.removesuffix(" more"))]


def test_each_card_has_the_verdict_on_its_own_threshold(store, first):
    run("recalibrate", "plant", "--false-alarm-rate", 0.9)  # one endless alarm catches no fault
    second = store.client.get_model_version("plant", "2")
    assert first.tags["verdict"] != "unfit" == second.tags["verdict"]
    assert f"**Verdict:** {first.tags['verdict']}" in first.description
    assert run_of(store, 2).data.tags["verdict"] == "unfit"
    assert "**Verdict:** unfit: it catches none of the faults" in second.description


def test_the_objective_is_not_called_held_out(store):
    write_folder(Path("plant"), plant(rows=1000))
    run("benchmark", "--datasets", "plant", "--models", "z-score", "--trials", 2)
    version = store.client.get_model_version("plant", "1")
    (line,) = (line for line in version.description.splitlines() if "objective" in line.lower())
    objective = json.loads(run("versions", "plant", "--json").out)[0]["metrics"]["objective"]
    assert line.startswith(f"- **In tuning:** objective {objective:.3f}")
    assert len(version.tags) <= 14 and version.tags["context_rows"].isdigit()


@pytest.mark.parametrize(
    "model",
    ["z-score", {"name": "z-score", "params": {"window": 3}, "space": {"smoothing": [1, 4]}}],
)
def test_a_run_says_how_to_run_it_again(store, model):
    write_folder(Path("my plant"), plant(rows=1000))
    board = benchmark("my plant", [model], trials=2, seed=3, false_alarm_rate=0.05, adapt=False)
    before = board.to_frame().query("model == 'z-score'")
    stored = store.client.get_run(before.run_id.item())
    shutil.copy(Path(stored.info.artifact_uri, "suite.yaml"), ".")
    (command,) = code_in(stored.data.tags["mlflow.note.content"])
    assert run(*shlex.split(command)[1:]).status == 0
    newest = store.client.search_runs([stored.info.experiment_id], "tags.model = 'z-score'")
    (again,) = (each for each in newest if each.info.run_id != stored.info.run_id)
    assert again.data.params == stored.data.params
    for name, value in repeatable(before).select_dtypes("float").dropna(axis=1).iloc[0].items():
        assert again.data.metrics[name] == value


def test_a_run_has_the_defaults_and_its_datasets_schema_size_and_credit(store):
    board, _ = run_benchmark(replace(plant(), credit="By the works."), "lof", register=False)
    stored = store.client.get_run(board.to_frame().set_index("model").run_id["lof"])
    defaults = detector("lof").get_params()
    assert {name: stored.data.params[name] for name in ("adapt", "smoothing", "window")} == {
        name: str(defaults[name]) for name in ("adapt", "smoothing", "window")
    }
    data = stored.inputs.dataset_inputs[0].dataset
    columns = json.loads(data.schema)["mlflow_colspec"]
    assert [(c["name"], c["type"]) for c in columns] == [(n, "double") for n in plant().channels]
    assert json.loads(data.profile) == {"num_rows": 500, "training_rows": 300, "test_rows": 200}
    assert "By the works." in data.source
    assert "By the works." in stored.data.tags["mlflow.note.content"]


def history_of(store):
    moves = moves_of(store.client.get_registered_model("plant"))
    return [(move.kind, move.version) for move in moves]


def test_history_keeps_an_outside_move_that_it_has_shown(store):
    for model in ("z-score", "lof"):
        add_version(store, "plant", model)
    for number in ("2", "1"):
        store.client.set_registered_model_alias("plant", "champion", number)
        assert run("history", "plant").out.count("outside:") == 3 - int(number)
    assert history_of(store) == [("first", 1), ("outside", 2), ("outside", 1)]


@pytest.mark.parametrize("spoil", ["delete", "overwrite"])
def test_a_lost_move_costs_no_other(store, first, spoil):
    add_version(store, "plant", "lof")
    for number in (2, 1):
        run("promote", "plant", "--version", number, "--force")
    if spoil == "delete":
        store.client.delete_registered_model_tag("plant", "sensorbench.move.000001")
    else:
        store.client.set_registered_model_tag("plant", "sensorbench.move.000001", "12")
    run("rollback", "plant")
    assert history_of(store) == [("forced", 2), ("forced", 1), ("rolled back", 2)]
    assert aliases(store, "plant") == {"champion": 2}
