"""What a user asks of the alarms, from the command line to the stored model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import detector
from sensorbench.harness.registry.files import is_damaged
from sensorbench.harness.registry.version_tags import unfolded
from tests.harness.helpers import plant_rows
from tests.harness.stores import folder_of, load_pyfunc, run

BENCHMARK = ["benchmark", "--datasets", "pump", "--models", "pca-median", "--trials", 0]


def log(count, seed):
    """A row a minute."""
    return plant_rows(count, seed).set_axis(
        pd.date_range("2026-03-02", periods=count, freq="min", name="time")
    )


def write_pump(train=None, test=None, settings="", times=True):
    """Write the folder `pump`, whose test rows have one fault, and return its rows."""
    train, test = log(900, 0) if train is None else train, log(900, 1) if test is None else test
    labels = np.zeros(len(test), int)
    test.iloc[100:130, 1] += 9
    labels[100:130] = 1
    for part, rows in (("train", train), ("test", test.assign(label=labels))):
        Path("pump", part).mkdir(parents=True)
        rows.to_csv(f"pump/{part}/{part}.csv", index=times)
    Path("pump/dataset.yaml").write_text(settings)
    return train, test, labels


def best(model="pca-median"):
    return pd.read_csv("results/leaderboard.csv").set_index("model").loc[model]


def test_a_budget_reaches_the_metrics_the_reports_and_the_stored_model(store):
    train, test, labels = write_pump()
    ran = run(*BENCHMARK, "--false-alarms", "8/day")
    assert ran.status == 0, ran.err
    alarms = detector("pca-median", false_alarms="1/180 rows").fit(train).predict(test)
    assert best().false_alarm_rate == pytest.approx(alarms[labels == 0].mean())
    assert list(load_pyfunc(store, "pump", 1).predict(test).alarm) == list(alarms)

    version, logged = (
        store.client.get_model_version("pump", "1"),
        store.client.get_run(best().run_id),
    )
    assert version.tags["asked_false_alarms"] == logged.data.params["asked_false_alarms"] == "8/day"
    assert "asked_false_alarm_rate" not in {*version.tags, *logged.data.params}
    page = Path("results/leaderboard.html").read_text()
    assert all("8/day" in text for text in (ran.out, page, version.description))
    for name, title in {
        "incident_f1": "Incident F1",
        "faults_caught": "Faults caught",
        "false_incidents": "False calls",
        "fault_coverage": "Coverage",
    }.items():
        assert (
            float(unfolded(version).tags[name])
            == logged.data.metrics[name]
            == pytest.approx(best()[name])
        )
        assert title.split()[-1] in ran.out and title in page and title in version.description

    assert "3 of them done before" in run(*BENCHMARK, "--false-alarms", "8/day").out
    other = run(*BENCHMARK, "--false-alarms", "1/week").out
    assert "done before" not in other and "(version 2)" in other
    assert other.count("too short to vouch for 1/week") == 1


def test_a_version_moves_between_rates_and_budgets_without_a_new_fit(store):
    train, _, _ = write_pump()
    run("train", "z-score", "pump", "--name", "pump", "--trials", 0, "--false-alarms", "1/2 h")
    assert "too short to vouch" in run("recalibrate", "pump", "--false-alarms", "1/year").out
    run("recalibrate", "pump", "--false-alarm-rate", 0.2)
    assert "Already" in run("recalibrate", "pump", "--false-alarms", "1/2 h").out
    requests = [{"false_alarms": "1/2 h"}, {"false_alarms": "1/year"}, {"false_alarm_rate": 0.2}]
    thresholds = [detector("z-score", **asked).fit(train).threshold_ for asked in requests]
    stored = [load_pyfunc(store, "pump", n).get_raw_model().threshold_ for n in (1, 2, 3)]
    assert stored == pytest.approx(thresholds) and len(set(stored)) == 3

    file = "pump/test/test.csv"
    for version, words in ((2, ["--false-alarms", "1/year"]), (3, ["--false-alarm-rate", 0.2])):
        once = run("predict", "pump", file, *words)
        assert once.out == run("predict", f"models:/pump/{version}", file).out
        assert ("too short to vouch" in once.err) == (version == 2)
    assert "changed" in run("promote", "pump", "--version", 2, "--data", file).out

    (folder_of(store, "pump") / "MLmodel").unlink()
    assert "restored" in run("recalibrate", "pump", "--false-alarms", "1/2 h").out
    assert not is_damaged(store, store.client.get_model_version("pump", "1"))


@pytest.mark.parametrize(
    "command",
    [
        BENCHMARK,
        ["train", "z-score", "pump", "--name", "pump", "--trials", 0],
        ["recalibrate", "pump"],
        ["predict", "pump", "pump/test/test.csv"],
    ],
    ids=lambda command: command[0],
)
def test_a_budget_that_cannot_be_kept_is_refused_before_any_output(store, command):
    write_pump(times=False)
    run("train", "z-score", "pump", "--name", "pump", "--trials", 0)
    for words, remedy in [
        (["1/week", "--false-alarm-rate", 0.01], "not both"),
        (["0.01"], "such as 1/week"),
        ([""], "such as 1/week"),
        (["1/week"], "'1/2000 rows'"),
    ]:
        ran = run(*command, "--false-alarms", *words)
        assert ran.status == 2 and remedy in ran.err and "score" not in ran.out
    assert len(store.client.search_model_versions()) == 1


def test_no_adapt_gives_fixed_models(store):
    _, test, _ = write_pump()
    assert run(*BENCHMARK, "--no-adapt").status == 0
    run("train", "z-score", "pump", "--name", "pump", "--trials", 0, "--no-adapt")
    assert (
        best().changed_share == 0 and "--no-adapt" in Path("results/leaderboard.html").read_text()
    )
    for version in (1, 2):
        model = load_pyfunc(store, "pump", version)
        answers = model.predict(test.assign(heat=test.heat + 50))
        assert answers.alarm.all() and set(answers.changed) == {""}


def test_a_note_on_the_training_rows_is_told_once(store):
    train = log(900, 0)
    train.iloc[400, 2] = 4321
    write_pump(train)
    note = f"heat at {train.index[400]}"
    assert run(*BENCHMARK).out.count(note) == 1
    assert Path("results/leaderboard.html").read_text().count(note) == 1
    assert note in store.client.get_model_version("pump", "1").description
    for _ in range(2):  # The second time, the stored result is reused.
        assert run("train", "z-score", "pump", "--name", "own", "--trials", 0).out.count(note) == 1


@pytest.mark.parametrize("command", [BENCHMARK, ["train", "auto", "pump", "--name", "pump"]])
def test_running_and_direction_reach_the_model(store, command):
    train, test = log(900, 0).assign(on=1), log(900, 1).assign(on=1)
    train.iloc[300:350] = 0
    test.iloc[300:400] = [50, 50, 50, 50, 0]
    write_pump(train, test, "running: on > 0\ndirection: {Heat: up}")
    assert run(*command).status == 0
    model = load_pyfunc(store, "pump", 1)
    assert model.get_raw_model().direction == {"heat": "up"}
    answers = model.predict(test)
    assert answers.alarm[100:130].any() and not answers.iloc[300:400][["alarm", "ready"]].any(
        axis=None
    )


def test_times_reach_the_model_in_every_interface(store):
    _, test, _ = write_pump()
    run("train", "forecast", "pump", "--name", "pump", "--trials", 0)
    served = load_pyfunc(store, "pump", 1)
    paused = test.drop(test.index[400:700])
    expected = served.get_raw_model().report(paused)
    assert expected.ready[399:401].tolist() == [1, 0]
    paused.to_csv("paused.csv")
    for answers in (
        run("predict", "pump", "paused.csv").table(),
        run("predict", "pump", "-", stdin=Path("paused.csv").read_bytes()).table(),
        served.predict(pd.read_csv("paused.csv")),
    ):
        assert list(answers.ready) == list(expected.ready)
        np.testing.assert_allclose(answers.score, expected.score, rtol=1e-4)

    test[::10].assign(label=np.arange(90) == 11).to_csv("sparse.csv")
    assert "sampling step of 60 s" in run("predict", "pump", "sparse.csv").err
    run("recalibrate", "pump", "--false-alarm-rate", 0.02)
    assert "sampling step of 60 s" in run("promote", "pump", "--data", "sparse.csv").err
