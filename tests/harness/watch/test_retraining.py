"""The kept rows, and what the next model learns from them."""

import io
import json

import numpy as np
import pandas as pd

from sensorbench.datasets import Recording, load
from sensorbench.harness.evaluation.replay import Replay
from sensorbench.harness.packaging.bundle import Bundle
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.watch import recent_rows
from tests.harness.helpers import wait_for
from tests.harness.machines import DAY, days, timed, worn
from tests.harness.stores import folder_of, run
from tests.harness.watch.conftest import LONG, day_first
from tests.harness.watch.plant import as_long, pump_rows, watched


def retrain(state, name):
    words = "--last", "60d", "--trials", 0, "--false-alarm-rate", 0.001, "--no-adapt"
    ran = run("train", "z-score", state, "--name", name, *words)
    assert ran.status == 0, ran.err


def alarms(model, rows, file):
    rows.to_csv(file, index=False)
    return run("predict", model, file).table()["alarm"].to_numpy()


def test_hours_of_overheat_do_not_blind_the_next_model_however_they_are_marked(site, tmp_path):
    """P1's four hours are marked false, P2's true, and those of the third pump not at all."""
    state, rows = tmp_path / "state", pump_rows(2000)
    for start in (300, 800):
        rows.loc[3 * start : 3 * (start + 240) - 1, "heat"] += 8
    with watched(site.long, state) as watch:
        watch.send(day_first(as_long(rows)))
        watch.engine.store_all(60)  # so that the marks must reach rows that are in files
        for each in watch.get("/incidents"):
            if each["unit"] in ("P1", "P2"):
                watch.post(f"/incidents/{each['id']}/mark", {"mark": each["unit"] == "P2"})
        periods = watch.ask("GET", "/periods.csv").text
    retrain(state, "marked")

    # The new model reads what its parent read, though it was trained on other files.
    overheat = pump_rows(219, seed=5, first=3000)
    hot = day_first(as_long(overheat.assign(heat=overheat["heat"] + 8)))
    assert alarms("marked", hot, tmp_path / "hot.csv").sum() == 3 * 219
    assert alarms("marked", day_first(as_long(overheat)), tmp_path / "calm.csv").mean() < 0.02

    table = pd.read_csv(io.StringIO(periods))
    assert list(table) == ["pump", "start", "end", "label"]
    assert set(map(tuple, table[["pump", "label"]].to_numpy())) == {
        ("P1", "ignore"),
        ("P2", "fault"),
    }
    (tmp_path / "periods.csv").write_text(periods)
    day_first(as_long(rows)).to_csv(tmp_path / "all.csv", index=False)
    settings = f"{LONG}\ntrain: all.csv\nperiods: periods.csv\nsplit: {{test: 13/03/2026 11:00}}"
    (tmp_path / "marked.yaml").write_text(settings)
    units = {unit.name: unit for unit in load(str(tmp_path / "marked.yaml")).units}
    assert [any(one.labels.any() for one in units[name].test) for name in ("P1", "P2")] == [0, 1]
    assert max(one.rows["heat"].max() for one in units["P1"].train) < 12


def test_an_accepted_change_is_learnt_and_a_fault_on_top_of_it_is_not(site, tmp_path):
    faults = [(pump, "heat", 300, 2000, 4) for pump in ("P1", "P2")] + [
        ("P1", "heat", 600, 840, 20)
    ]
    state = tmp_path / "state"
    with watched(site.pumps, state) as watch:
        watch.send(pump_rows(2000, faults=faults))
        [change] = watch.machine("P1")["changes"]
        watch.post(f"/changes/{change['id']}/accept", {"accepted": True})
        assert watch.machine("P1")["changes"][0]["accepted"]
    retrain(state, "accepted")

    def share(pump, rise):
        rows = pump_rows(100, 7, faults=[(pump, "heat", 0, 100, rise)], pumps=[pump])
        return alarms("accepted", rows, tmp_path / "rows.csv").mean().round(1)

    assert [share("P1", 4), share("P1", 24), share("P2", 4)] == [0, 1, 1]


def test_the_gate_judges_on_kept_rows_that_were_not_trained_on(site, tmp_path):
    with watched("pumps", tmp_path / "state") as watch:
        watch.send(pump_rows(2000))
    for unit in load(str(tmp_path / "state")).units:
        assert sum(len(one.rows) for one in unit.test) == 500
        assert max(one.times.max() for one in unit.train) < unit.test[0].times.min()
    words = "--last", "60d", "--trials", 0, "--false-alarm-rate", 0.001
    assert run("train", "z-score", tmp_path / "state", "--name", "pumps", *words).status == 0
    ran = run("promote", "pumps", "--data", tmp_path / "state", "--json")
    assert json.loads(ran.out)["outcome"] == "promoted", ran.out


def test_two_watches_that_share_a_fleet_train_one_model(site, tmp_path):
    for pump in ("P1", "P2"):
        with watched(site.pumps, tmp_path / f"hall of {pump}", unit=pump) as watch:
            watch.send(pump_rows(300, pumps=[pump]).drop(columns="pump"))
    ran = run("train", "z-score", *tmp_path.iterdir(), "--name", "shared", "--trials", 0)
    assert ran.status == 0, ran.err
    assert alarms("shared", pump_rows(50, 3, pumps=["P1", "P2"]), "rows.csv").mean() < 0.3


def test_the_oldest_rows_go_when_the_room_is_full(site, tmp_path, monkeypatch):
    monkeypatch.setattr(recent_rows, "TEST_ROWS", 150)
    rows = pump_rows(4000, faults=[("P1", "heat", 50, 53, 9), ("P1", "heat", 3800, 3803, 9)])
    with watched(site.pumps, tmp_path, kept_bytes=500_000) as watch:
        for start in range(0, len(rows), 3000):
            watch.send(rows[start : start + 3000])
            watch.engine.store_all(60)
            files = *tmp_path.rglob("*.parquet"), *tmp_path.rglob("*.db*")
            assert sum(path.stat().st_size for path in files) <= 500_000
        old, new = (f"/incidents/{each['id']}/picture" for each in watch.get("/incidents?unit=P1"))
        assert "no longer kept" in watch.get(old)["error"]
        assert max(watch.get(new)["sensors"][0]["readings"]) > 18
    kept = pd.concat(map(pd.read_parquet, tmp_path.rglob("*.parquet")))
    numbers = sorted(kept.query("pump == 'P1'")["watch row"])
    assert len(numbers) > 500
    assert numbers == list(range(4000 - len(numbers), 4000))


def fact(engine, name):
    with engine.paused() as context:
        return context.ledger.fact(name, {})


def newest(watch):
    return max(each["id"] for each in watch.get("/incidents"))


def test_a_replay_has_the_events_of_a_watch_that_retrains(site, tmp_path):
    """With a change that the operator accepts, a fault on top of it, and then wear."""
    days(-14, 14).to_csv("first.csv", index=False)
    assert run("train", "auto", "first.csv", "--name", "lived", "--trials", 0).status == 0
    rows = pd.concat([days(0, 34), worn(days(34, 26), 12)], ignore_index=True)
    rows.loc[5 * DAY :, "heat"] += 5
    rows.loc[20 * DAY : 20 * DAY + 20, "heat"] += 20
    labels = (np.arange(len(rows)) >= 34 * DAY).astype(np.int8)
    seconds = timed(rows).index.as_unit("s").astype("int64").to_numpy(float)
    test, every = Recording("", rows.drop(columns="time"), seconds, labels), Schedule.parse("16d")
    bundle = Bundle(folder_of(site.store, "lived") / "data")
    model = bundle.load(bundle.manifest.units[0])
    # An operator's mark begins where the incident does.
    events = Replay(model, [test], every, is_attended=True).answers[0].events
    labels[: max(each.row for each in events if each.kind == "opened")] = 0
    replay = Replay(model, [test], every, is_attended=True)
    assert len(replay.successors) >= 2 and replay.turns[0].kind == "accepted", replay.turns

    with watched("lived", tmp_path, retrain=every, registry_seconds=0.05) as watch:
        engine, sent = watch.engine, 0
        for turn in replay.turns:
            version = engine.context.version.number
            if turn.kind != "accepted" and labels[turn.row]:
                watch.send(rows[sent : (sent := turn.row - 1)])
                watch.post(f"/incidents/{newest(watch)}/mark", {"mark": True})
            watch.send(rows[sent : (sent := turn.row)])
            if turn.kind == "accepted":
                watch.post(f"/incidents/{newest(watch)}/accept", {"accepted": True})
                continue
            now = [seconds[sent - 1]]
            wait_for(lambda now=now: list(fact(engine, "retrained").values()) == now, 60)
            if turn.kind == "retrained":
                wait_for(lambda old=version: engine.context.version.number != old, 60)
        watch.send(rows[sent:])
        query = "SELECT label, kind, channel FROM events WHERE kind != 'accepted' ORDER BY id"
        lived = list(map(tuple, engine.context.ledger.run(query)))
    # The watch dates an ending by the incident's last row.
    events = replay.answers[0].events
    assert lived == [(rows.time[e.row - (not e.level)], e.kind, e.channel) for e in events]
    assert {"opened", "worse", "cleared"} <= {kind for _, kind, _ in lived}
    assert "a watch retrained 1 machine" in run("history", "lived").out
