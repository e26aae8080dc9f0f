"""The manual's cron line, as people run it and as it once went wrong."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import load
from sensorbench.harness.registry.lookup import versions_of
from tests.harness.machines import DAY, days, worn
from tests.harness.stores import aliases, run

pytestmark = pytest.mark.usefixtures("store")


def train(rows, *words, model="auto"):
    rows.to_csv("log.csv", index=False)
    ran = run("train", model, "log.csv", "--name", "plant", "--trials", 0, *words)
    assert ran.status == 0, ran.err
    return ran.out


def promote(rows):
    rows.to_csv("newest.csv", index=False)
    return run("promote", "plant", "--data", "newest.csv")


def alarms(rows, model="plant"):
    rows.to_csv("rows.csv", index=False)
    return run("predict", model, "rows.csv").table()["alarm"].to_numpy()


def fleet(count, first, length):
    parts = (days(first, length, seed).assign(pump=f"P{seed:02}") for seed in range(count))
    return pd.concat(parts, ignore_index=True)


def in_fahrenheit(rows):
    return rows.assign(heat=rows["heat"] * 1.8 + 32)


def test_wear_stays_an_alarm_until_a_person_trains_on_it(store):
    train(days(-56, 56))
    rows = pd.concat([days(0, 21), worn(days(21, 60), 10)], ignore_index=True)
    for night in (28, 40, 55, 81):
        train(rows[: (night - 7) * DAY], "--last", "60d")
        promote(rows[(night - 7) * DAY : night * DAY])
    assert aliases(store, "plant")["champion"] > 1
    assert alarms(rows)[-25 * DAY :].all()

    train(rows[-21 * DAY :])
    assert promote(rows[-14 * DAY :]).status == 0
    assert not alarms(rows[-7 * DAY :]).any()


def test_the_first_nights_keep_what_the_champion_knew(store):
    train(days(-56, 56))
    assert "has 216 rows to learn from" in train(days(0, 3), "--last", "60d")
    assert list(versions_of(store, "plant")) == [1]
    assert "Nothing to do" in promote(days(3, 1)).out
    assert not alarms(days(4, 4)).any()


def test_real_water_is_followed_and_rows_that_are_all_ignored_get_a_message(store, data_dir):
    """Every tenth row, for speed."""
    [unit] = load("gecco", data_dir).units
    old, new = (
        one.rows.assign(time=pd.to_datetime(one.times, unit="s"), label=one.labels)[::10]
        for one in (unit.train[0].normal_stretches()[0], unit.test[0])
    )
    train(old.drop(columns="label"))
    for stop in (5000, 8000):
        train(new[:stop], "--last", "60d")
        promote(new[stop : stop + 1000].drop(columns="label"))
    assert aliases(store, "plant")["champion"] > 1
    later, is_healthy = new[9000:].drop(columns="label"), new["label"][9000:] == 0
    assert alarms(later)[is_healthy].mean() < alarms(later, "plant/1")[is_healthy].mean() + 0.01

    train(new[:9000])
    ran = promote(new[9000:].assign(label="ignore"))
    assert ran.status == 2 and "no test rows" in ran.err


def test_an_export_in_fahrenheit_is_refused_with_and_without_last(store):
    train(fleet(2, -21, 21), model="pca-median")
    wrong = in_fahrenheit(fleet(2, 0, 21))
    assert "Not retrained: P00 (it has 0 rows" in train(wrong, "--last", "60d", model="pca-median")
    train(wrong, model="pca-median")
    ran = promote(fleet(2, 21, 7))
    assert ran.status == 1 and "P00 (100% of its normal rows are in alarm" in ran.err
    assert aliases(store, "plant")["champion"] == 1


def test_one_machine_of_forty_on_junk_is_refused_by_name(store):
    train(fleet(40, -14, 14), model="z-score")
    junk = days(0, 14).assign(pump="P17")
    junk[["load", "heat", "vibration"]] = np.random.default_rng(0).normal(0, 1000, (14 * DAY, 3))
    train(junk, "--unit", "P17", model="z-score")
    newest = fleet(40, 14, 4)
    ran = promote(newest)
    assert ran.status == 1 and "clearly worse on P17 (" in ran.err and "P16" not in ran.err
    ran = promote(newest.query("pump in ['P01', 'P02']"))
    assert ran.status == 1 and "new model for 'P17', and the data has no rows" in ran.err


def test_a_better_candidate_replaces_an_unfit_champion_or_nothing_is_said_to_be_fit(store):
    train(in_fahrenheit(days(-21, 21)), "--false-alarms", "1/day")
    train(in_fahrenheit(days(-21, 21, seed=1)), "--false-alarms", "1/day")
    ran = promote(days(21, 28))
    assert ran.status == 1 and "nothing is fit" in ran.err
    train(days(0, 21), "--false-alarms", "1/day")
    assert promote(days(21, 28)).status == 0


def year_with_a_log(broken=()):
    rows = fleet(3, 0, 70)
    log = [{"pump": "P00", "start": "2019-05-01", "end": "2019-05-02"}]  # before the export
    for pump in ("P00", "P01", "P02"):
        for day in (33, 44, 55, 66):
            own = rows.index[rows["pump"] == pump][day * DAY : day * DAY + 30]
            rows.loc[own, "vibration"] += 0 if pump in broken else 1.5
            log.append({"pump": pump, "start": rows.time[own[0]], "end": rows.time[own[-1]]})
    Path("pumps").mkdir(exist_ok=True)
    rows.to_csv("pumps/export.csv", index=False)
    pd.DataFrame(log).to_csv("pumps/orders.csv", index=False)
    settings = "train: export.csv\nperiods: orders.csv\nsplit: {test: 2026-01-26}"
    Path("pumps/dataset.yaml").write_text(settings)


def test_an_export_and_a_log_are_replayed_and_the_check_names_a_machine_that_fell(store):
    year_with_a_log()
    words = "benchmark", "--datasets", "pumps", "--models", "z-score", "--trials", 2
    ran = run(*words, "--retrain", "21d")
    assert ran.status == 0 and "with and without retraining" in ran.out, ran.err
    own = pd.read_csv("results/leaderboard.csv").set_index("model").loc["z-score"]
    assert own["faults_caught"] == own["unretrained_faults_caught"] == 1
    assert own["retrainings"] + own["refusals"] == 6 and own["retrainings"] >= 3
    assert own["calls_per_week"] == pytest.approx(own["calls"] / 21, rel=0.01)
    logged = store.client.get_run(own["run_id"]).data
    assert logged.params["retrain"] == "21d" and "unretrained_warning_time" in logged.metrics
    page = Path("results/leaderboard.html").read_text()
    assert "Faults, alarms and retraining of P02" in page
    assert "sensorbench recalibrate pumps --version 1 --false-alarms 1/week" in page
    assert "no rows for 1 period of orders.csv" in ran.out

    assert run(*words, "--retrain", "21d").status == 0
    assert own["run_id"] in set(pd.read_csv("results/leaderboard.csv")["run_id"])  # resumed

    year_with_a_log(broken=["P01"])
    ran = run(*words, "--retrain", "21d", "--check", "--json")
    assert any("than in the last run on P01 (" in each for each in json.loads(ran.out)["problems"])
    assert "Worst machines of z-score: P01 (0% of faults caught" in ran.err
    # A plain benchmark is not compared with a replay.
    assert "last run" not in run(*words, "--check").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--unattended"], "Add --retrain"),
        (["--retrain", "6m"], "such as 30d"),
        (["--retrain", "500", "--protocol", "tsb-ad"], "has no retraining"),
    ],
)
def test_a_replay_that_cannot_be_is_refused_at_once(words, message):
    ran = run("benchmark", "--datasets", "kairos-sim", "--models", "z-score", *words)
    assert ran.status == 2 and message in ran.err
