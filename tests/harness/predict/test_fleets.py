"""One version serves a whole fleet, and each machine's rows reach its own model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

from sensorbench.adapters import detector
from sensorbench.datasets import load
from sensorbench.harness.packaging.bundle import Bundle
from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import activity, plant_rows, working_in
from tests.harness.stores import (
    add_version,
    aliases,
    folder_of,
    jobs_in_this_process,
    load_pyfunc,
    run,
)


def pump(number, start="2026-03-01", count=300):
    rows = (plant_rows(count, number) + 100 * number).round(3)
    times = pd.date_range(start, periods=count, freq="h").astype(str)
    return rows.assign(time=times, asset=f"P{number}")


def own_model(number, rows=None):
    rows = pump(number) if rows is None else rows
    timed = rows.drop(columns=["time", "asset"]).set_axis(pd.to_datetime(rows.time))
    return detector("z-score").fit(timed)


HISTORY = pd.concat(map(pump, (1, 2, 3)))
TODAY = pd.concat(pump(number, "2026-04-01", 60) for number in (1, 2, 3))
TODAY.loc[(TODAY.asset == "P2") & (TODAY.index >= 40), "level"] += 20
TODAY = TODAY.sort_values(["time", "asset"], ignore_index=True)


def long(rows):
    table = rows.melt(["time", "asset"], var_name="tag")
    return table.sort_values("time", kind="stable", ignore_index=True)


def train(*words, name="pumps"):
    ran = run("train", "z-score", *words, "--name", name, "--trials", 0)
    assert ran.status == 0, ran.err
    return ran.out


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory, empty_store):
    with working_in(tmp_path_factory.mktemp("fleet"), empty_store), jobs_in_this_process():
        long(HISTORY).to_csv("history.csv", index=False)
        train("history.csv")
        yield open_store()


@pytest.fixture(scope="module")
def served(store):
    return load_pyfunc(store, "pumps", 1)


@pytest.fixture(scope="module")
def expected():
    """Today's answers from a detector for each pump, fitted here."""
    parts = [
        own_model(int(name[1])).report(rows.drop(columns=["time", "asset"]))
        for name, rows in TODAY.groupby("asset")
    ]
    table = pd.concat([TODAY[["asset", "time"]], pd.concat(parts).sort_index()], axis=1)
    assert table[table.alarm == 1].asset.value_counts().idxmax() == "P2"
    return table


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected[list(found)], check_dtype=False, rtol=1e-6)


@pytest.mark.parametrize("shape", [long, pd.DataFrame])
def test_interleaved_rows_reach_their_machines_by_every_way(served, expected, shape):
    rows = shape(TODAY)
    rows.to_csv("today.csv", index=False)
    by_machine = expected.sort_values("asset", kind="stable", ignore_index=True)
    assert_same(run("predict", "pumps", "today.csv").table(), by_machine)
    for text in (rows.to_csv(index=False), rows.to_json(orient="records", lines=True)):
        piped = run("predict", "pumps", "-", stdin=text.encode()).table()
        assert list(piped)[:2] == ["asset", "time"]
        assert_same(piped, expected)
    assert_same(served.predict(rows), expected)
    body = json.dumps({"dataframe_records": rows.to_dict("records")})
    answer = scoring_server.invocations(
        body, "application/json", served, served.metadata.get_input_schema()
    )
    assert_same(pd.DataFrame(json.loads(answer.response)["predictions"]), expected)


def test_a_fleet_of_wide_files_takes_long_rows_by_a_column_unit(store, expected):
    for name, rows in HISTORY.groupby("asset"):
        rows.drop(columns="asset").to_csv(f"{name}.csv", index=False)
    train("P1.csv", "P2.csv", "P3.csv", name="files")
    rows, right = (one.rename(columns={"asset": "unit"}) for one in (long(TODAY), expected))
    assert_same(load_pyfunc(store, "files", 1).predict(rows), right)
    assert_same(run("predict", "files", "-", stdin=rows.to_csv().encode()).table(), right)


def test_incidents_name_their_machine(expected):
    found = run("predict", "pumps", "-", "--events", stdin=TODAY.to_csv().encode()).table()
    worst = found.loc[found.peak.idxmax()]
    assert (worst.asset, worst.start, worst.cause) == ("P2", "2026-04-02 16:00:00", "level")


def test_an_unknown_machine_is_reported_and_never_scored(served, expected):
    rows = TODAY.replace({"asset": {"P3": "P9", "P1": "p1 "}})
    rows.to_csv("strange.csv", index=False)
    known = expected[expected.asset != "P3"].reset_index(drop=True)
    piped = run("predict", "pumps", "-", stdin=Path("strange.csv").read_bytes())
    assert_same(piped.table(), known)
    for ran in (piped, run("predict", "pumps", "strange.csv")):
        assert ran.err.count("'P9'") == 1 and len(ran.table()) == len(known)
    with pytest.raises(MlflowException, match="no unit 'P9'"):
        served.predict(rows)
    with pytest.raises(MlflowException, match="some rows name 'P1'"):
        served.predict(TODAY, params={"unit": "P2"})


def test_rows_without_the_column_need_their_machine_named(served, expected):
    rows = TODAY[TODAY.asset == "P2"].drop(columns="asset")
    right = expected[expected.asset == "P2"]
    for name in ("bare.csv", "P2-2026-04.csv"):
        rows.to_csv(name, index=False)
    assert "no column 'asset'" in run("predict", "pumps", "bare.csv").err
    for words in (["bare.csv", "--unit", "P2"], ["P2-2026-04.csv"]):
        assert_same(run("predict", "pumps", *words).table(), right.reset_index(drop=True))
    assert_same(served.predict(rows, params={"unit": "P2"}), right)
    with pytest.raises(MlflowException, match="name one in the column 'asset'"):
        served.predict(rows)


def thresholds(store, name, version):
    units = Bundle(folder_of(store, name, version) / "data").manifest.units
    return {unit.name: pytest.approx(unit.threshold) for unit in units}


def test_one_machine_is_added_or_retrained_and_the_gate_judges_the_fleet(store):
    before = thresholds(store, "pumps", 1)
    pump(4).drop(columns="asset").to_csv("new.csv", index=False)
    pd.concat([pump(1), pump(7).assign(asset="P2")]).to_csv("moved.csv", index=False)
    assert "Kept as in version 1: 'P1', 'P2', 'P3'" in train("new.csv", "--unit", "P4")
    train("moved.csv", "--unit", "p2")
    assert "Already" in train("moved.csv", "--unit", "P2")
    news = {"P2": own_model(7).threshold_, "P4": own_model(4).threshold_}
    assert thresholds(store, "pumps", 3) == before | news
    assert aliases(store, "pumps") == {"champion": 1, "challenger": 3}

    later = pd.concat(pump(number, "2026-05-01", 400)[300:] for number in (1, 2, 3, 4))
    later.assign(label=0).to_csv("later.csv", index=False)
    assert "3 of 4 machines" in run("promote", "pumps", "--data", "later.csv").out
    assert aliases(store, "pumps")["champion"] == 1  # P2 is not where its new model expects it.
    assert run("recalibrate", "pumps", "--version", 2, "--false-alarm-rate", 0.001).status == 0
    assert list(thresholds(store, "pumps", 4)) == ["P1", "P2", "P3", "P4"]


def test_only_the_newest_normal_rows_train_and_a_silent_machine_keeps_its_model(store):
    Path("recent").mkdir()
    rows = [pump(1, "2026-06-01", 480), pump(2, "2026-06-01", 480), pump(3, "2026-05-01")]
    pd.concat(rows).to_csv("recent/rows.csv", index=False)
    Path("recent/faults.csv").write_text("asset,date\nP1,2026-06-20\nP2,2025-01-01")
    Path("recent/dataset.yaml").write_text("periods: faults.csv")
    reading = Bundle(folder_of(store, "pumps") / "data").manifest.reading
    Path("recent/.reading.json").write_text(json.dumps(reading))
    told = train("recent", "--last", "13d")
    assert "600 normal rows" in told and "Not retrained: P1 (it has 288 rows" in told
    version = aliases(store, "pumps")["challenger"]
    old, new = (
        thresholds(store, "pumps", each) for each in (aliases(store, "pumps")["champion"], version)
    )
    assert [name for name in old if old[name] != new[name]] == ["P2"]
    assert Bundle(folder_of(store, "pumps", version) / "data").manifest.reading == reading
    words = ["recent/rows.csv", "--settings", "recent/dataset.yaml", "--unit", "P1"]
    assert "456 normal rows" in train(*words, name="solo")
    assert "such as 60d" in run("train", "z-score", "recent", "--name", "x", "--last", "6m").err


def test_an_answer_without_its_context_is_not_ready(store):
    add_version(store, "moves", "dtw", activity(), window=6, step=4)
    served, rows = load_pyfunc(store, "moves", 1), activity().units[0].test[0].rows
    assert list(served.predict(rows[:10]).ready) == [0] * 8 + [1] * 2
    assert list(served.predict(rows[:9], params={"first_row": 2}).ready) == [0] * 6 + [1] * 3


def test_a_lone_row_cannot_judge_a_gap_or_a_counter(store, served):
    rows = TODAY[TODAY.asset == "P1"][:3].assign(heat=[100, None, None])
    assert [served.predict(rows[first:]).ready.iloc[-1] for first in (0, 1)] == [1, 0]
    metered = plant_rows(300, 0).assign(kwh=np.random.default_rng(0).uniform(1, 2, 300).cumsum())
    metered.to_csv("metered.csv", index=False)
    train("metered.csv", name="meter")
    meter = load_pyfunc(store, "meter", 1)
    assert [meter.predict(metered[first:]).ready.iloc[-1] for first in (-2, -1)] == [1, 0]


def test_a_model_of_a_known_dataset_takes_the_times_of_a_request(store):
    dataset = load("kairos-sim", rows=500, test_rows=500)
    add_version(store, "robot", "z-score", dataset, window=3)
    whole = dataset.units[0].train[0]
    times = whole.times[:20] + 1000 * (np.arange(20) >= 10)
    ready = load_pyfunc(store, "robot", 1).predict(whole.rows[:20].assign(time=times)).ready
    assert list(ready) == [0, 0, *[1] * 8] * 2
