"""What operators do and are told, and that nothing but the readings ends an alarm."""

import io
import json
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import load
from sensorbench.harness.watch import dispatch
from sensorbench.harness.watch.review import score_files
from tests.harness.helpers import wait_for
from tests.harness.watch import old_changes
from tests.harness.watch.conftest import day_first
from tests.harness.watch.plant import as_long, pump_rows, train, watched

FLEET = ["-M1", "M2", "M3", "M4", "M5"]


def pump(count, first=0, heat=0.0, **options):
    rows = pump_rows(count, seed=first + 10**4, first=first, pumps=["P1"], **options)
    return rows.assign(heat=rows["heat"] + heat)


def fleet(count, first=0, heat=0.0):
    return pd.concat(pump(count, first, heat).assign(pump=name) for name in FLEET)


def told(watch):
    """Return the notices that have been raised, after one more round."""
    watch.engine.step()
    return [dict(each) for each in watch.engine.context.ledger.run("SELECT * FROM notices")]


def titles(watch):
    return [each["title"] for each in told(watch)]


@pytest.fixture(scope="module")
def fleet_model(site):
    train("fleet", fleet(600, -600))
    return "fleet"


@pytest.mark.parametrize("batch", [37, 1000])
def test_each_call_is_told_with_its_own_reading_however_rows_are_batched(watch, batch):
    faults = [("P1", "heat", start, 500, size) for start, size in [(50, 9), (200, 11), (350, 25)]]
    rows = pump(600, faults=faults)
    for start in range(0, 600, batch):
        watch.send(rows[start : start + batch])
    notices = told(watch)
    assert [each["title"][4:] for each in notices] == [
        *("incident opened (heat)", "incident worse (heat)", "incident worse (heat)"),
        "incident closed",
    ]
    facts = [dict(line.split(": ", 1) for line in one["body"].splitlines()) for one in notices]
    assert [each.get("Level") for each in facts] == ["2", "3", "4", None]
    readings = [each["Reading"].replace(",", "").split() for each in facts[:3]]
    assert [float(words[1]) for words in readings] == pytest.approx([19, 30, 55], abs=1.1)
    assert [float(words[3]) for words in readings] == pytest.approx([10] * 3, abs=0.2)
    assert facts[0]["Page"] == f"{watch.address}/?incident=1"


@pytest.mark.parametrize("mishap", ["gap", "clock", "repair", "restart"])
def test_nothing_but_the_readings_ends_an_alarm_or_its_growth(site, tmp_path, mishap):
    def send(count, first, heat):
        watch.send(day_first(as_long(pump(count, first, heat))))

    later = {"gap": 5000, "clock": -5000}.get(mishap, 200)
    with watched(site.long, tmp_path) as watch:
        send(50, 0, 0)
        send(150, 50, 9)
        if mishap in ("clock", "repair"):
            watch.post(f"/machines/{'restart' if mishap == 'clock' else mishap}", {"unit": "P1"})
        if mishap != "restart":
            send(20, later, 9)
            later += 20
    with watched(site.long, tmp_path) as watch:
        send(5, later, 9)
        send(100, later + 5, 22)
        assert titles(watch) == ["P1: incident opened (heat)", "P1: incident worse (heat)"]
        send(60, later + 105, 0)
        assert titles(watch)[2:] == ["P1: incident closed"]


def test_a_stuck_sensor_stays_in_alarm_while_its_score_settles_after_a_gap(site, tmp_path):
    train("settling", pump(1500, -1500), "auto", "unit: pump\nmax_gap: 10h")
    with watched("settling", tmp_path) as watch:
        watch.send(pump(100))
        for first in (100, 600, 5000):
            watch.send(pump(300, first).assign(heat=10.1))
        assert titles(watch) == ["P1: incident opened (heat)"]
        watch.post("/machines/repair", {"unit": "P1"})
        watch.send(pump(150, 5300))
        assert titles(watch)[1:] == ["P1: incident closed"]


def test_an_acceptance_ends_with_its_change_and_no_new_stream_brings_it_back(site, tmp_path):
    with watched(site.long, tmp_path) as watch:
        watch.send(day_first(as_long(pd.concat([pump(50), pump(100, 50, 6)]))))
        watch.post("/incidents/1/accept", {"accepted": True})
        watch.send(day_first(as_long(pump(1500, 150))))
        assert watch.machine("P1")["changes"] == []
        watch.send(day_first(as_long(pump(50, 5000, 6))))
        assert watch.machine("P1")["level"] == 2


def test_a_version_that_has_learnt_an_open_fault_sends_no_all_clear(site, tmp_path):
    for heat in (0, np.tile([0, 9], 300)):
        train("careless", pump(600, -600, heat))

    def watching(number):
        site.store.client.set_registered_model_alias("careless", "champion", str(number))
        return watched("careless", tmp_path)

    with watching(1) as watch:
        watch.send(pd.concat([pump(50), pump(50, 50, 9)]))
    with watching(2) as watch:
        watch.send(pump(200, 100, 9))
        assert (watch.get("/health")["version"], watch.machine("P1")["level"]) == ("2", 2)
        assert titles(watch) == ["P1: incident opened (heat)"]
        watch.send(pump(30, 300))
        assert titles(watch)[1:] == ["P1: incident closed"]


def test_an_acceptance_outlives_a_restart_and_a_gap_until_it_grows_or_a_repair(site, tmp_path):
    def send(count, first, heat):
        watch.send(day_first(as_long(pump(count, first, heat))))
        return watch.machine("P1")["level"] >= 2

    with watched(site.long, tmp_path) as watch:
        assert [send(50, 0, 0), send(100, 50, 6)] == [False, True]
        stale = watch.ask("POST", "/incidents/1/accept", json={"accepted": True, "level": 1})
        assert stale.status_code == 409
        watch.post("/incidents/1/accept", {"accepted": True, "level": 2})
        assert [(each["level"], each["title"]) for each in told(watch)][1:] == [
            ("info", "P1: change accepted (heat)")
        ]
    with watched(site.long, tmp_path) as watch:
        assert [send(100, 150, 6), send(100, 5000, 7)] == [False, False]
        assert [send(50, 5100, 12), send(100, 5150, 6)] == [True, False]
        watch.post("/machines/repair", {"unit": "P1", "remark": "new cooler"})
        assert send(50, 5250, 6)
        watch.post("/incidents/3/accept", {"accepted": True})
        assert not send(50, 5300, 6)
        watch.post("/incidents/3/accept", {"accepted": False})
        assert send(50, 5350, 6)


def test_accepting_one_incident_leaves_another_open(watch):
    watch.send(pump(300, faults=[("P1", "heat", 50, 500, 9), ("P1", "flow", 200, 500, 20)]))
    watch.post("/incidents/1/accept", {"accepted": True})
    watch.send(pump(100, 300, 9, faults=[("P1", "flow", 0, 100, 20)]))
    found = [(each["cause"], each["open"]) for each in watch.get("/incidents")]
    assert found == [("heat", False), ("flow", True)]
    assert "success" not in [each["level"] for each in told(watch)]


def test_standing_changes_of_the_last_release_are_judged_afresh_unless_accepted(site, tmp_path):
    with tarfile.open(old_changes.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    with watched("old", tmp_path / "state") as watch:
        assert "P2,2026-03-13 00:30:00,2026-03-13 04:59:00" in watch.ask("GET", "/periods.csv").text
        watch.send(old_changes.ROWS[old_changes.SCORED :])
        found = [(each["unit"], each["start"][11:15]) for each in watch.get("/incidents?open=true")]
    assert found == [("P2", "05:0"), ("P1", "10:0")]
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert old_changes.kept_scores(tmp_path / "state") == pytest.approx(scores, rel=1e-6)


def test_reminders_come_until_acknowledged_and_a_shelf_only_delays_them(site, tmp_path):
    with watched(site.pumps, tmp_path, remind_seconds=0.2) as watch:
        watch.send(pump(50))
        watch.post("/machines/shelve", {"unit": "P1", "sensor": "heat", "hours": 1})
        watch.send(pump(100, 50, 9))
        time.sleep(0.3)
        assert (titles(watch), watch.machine("P1")["level"]) == ([], 2)
        watch.post("/machines/shelve", {"unit": "P1", "sensor": "heat", "hours": 0})
        wait_for(lambda: len(titles(watch)) > 1)
        watch.post("/incidents/1/acknowledge", {"acknowledged": True})
        so_far = titles(watch)
        time.sleep(1)
        assert titles(watch) == so_far == ["P1: still in alarm (heat)"] * len(so_far)
        watch.send(pump(50, 150, 25))
        assert "P1: incident worse (heat)" in titles(watch)
        assert not watch.get("/incidents/1")["acknowledged"]


def test_advisories_call_nobody_and_make_one_digest(watch, monkeypatch):
    rows = pump(400)
    rows.loc[[100, 300], "heat"] = 11.5
    watch.send(rows)
    count = len(watch.get("/machines/details?unit=P1")["advisories"])
    assert (titles(watch), count > 0) == ([], True)
    monkeypatch.setattr(dispatch, "DAY", 0)
    [digest] = told(watch)
    assert f"{count} advisor" in digest["title"]
    assert digest["body"].startswith("P1: heat 1")


def test_many_machines_at_once_make_one_notice_and_their_marks_read_back(fleet_model, tmp_path):
    rows = pd.concat([fleet(50), fleet(240, 50, 9), fleet(60, 290)])
    rows.loc[(rows["pump"] == "-M1") & (rows["time"].str[11:13] == "03"), "flow"] += 20
    with watched(fleet_model, tmp_path / "state") as watch:
        for name in FLEET:
            watch.post("/rows", rows[rows["pump"] == name][:100].to_dict("records"))
        [opened] = wait_for(lambda: told(watch))
        assert opened["title"] == "5 machines: incident opened"
        assert all(f"{name}: heat 1" in opened["body"] for name in FLEET)
        watch.send(rows)
        for each in watch.get("/incidents?search=-m"):
            assert watch.post(f"/incidents/{each['id']}/mark", {"mark": True}) == {"mark": True}
        (tmp_path / "periods.csv").write_text(text := watch.ask("GET", "/periods.csv").text)
        wait_for(lambda: told(watch)[-1]["topic"] == opened["topic"] and len(told(watch)) > 3)
    assert len(text.splitlines()) == 2
    pd.concat([fleet(200, -200), rows]).to_csv(tmp_path / "all.csv", index=False)
    settings = "unit: pump\ntrain: all.csv\nperiods: periods.csv\nsplit: {test: 2026-03-13 00:00}"
    (tmp_path / "marked.yaml").write_text(settings)
    units = load(str(tmp_path / "marked.yaml")).units
    faulty = {unit.name: int(sum(one.labels.sum() for one in unit.test)) for unit in units}
    assert faulty == dict.fromkeys(FLEET, 0) | {"-M1": pytest.approx(248, abs=8)}


def test_filters_and_the_kinds_of_faults(watch):
    faults = [("P1", "heat", 100, 160, 9), ("P2", "heat", 1500, 1560, 20)]
    faults += [("P1", "flow", 1700, 1800, -9), ("P1", "flow", 1750, 1800, -12)]
    rows = pump_rows(1800, faults=faults, pumps=["P1", "P2"])
    watch.send(rows[:1000])
    watch.post("/incidents/1/mark", {"mark": True, "kind": "blocked cooler", "remark": "=1+1"})
    watch.send(rows[1000:3300])
    watch.send(rows[3300:])
    watch.post("/incidents/2/mark", {"mark": False})

    def found(query):
        return [each["id"] for each in watch.get(f"/incidents?{query}")]

    assert [each["mark"] for each in watch.get("/incidents")] == [True, False, None]
    assert [found(one) for one in ("day=2026-03-14", "level=3", "mark=none", "search=2")] == [
        *([2, 3], [3], [3], [2])
    ]
    assert found("day=2026-03-13&zone=America/New_York") == [2]
    for query in ("machine=P1", "day=Friday", "zone=Mars"):
        assert watch.ask("GET", f"/incidents?{query}").status_code == 400
    looks = [watch.get(f"/incidents/{number}")["like"]["words"] for number in (2, 3)]
    assert looks == ["like incident 1, blocked cooler", "like no known fault"]
    assert any("Looks: like incident 1, blocked cooler" in each["body"] for each in told(watch))
    table = pd.read_csv(io.StringIO(watch.ask("GET", "/periods.csv").text))
    assert table.loc[0, ["label", "kind", "remark"]].tolist() == [
        "fault",
        "blocked cooler",
        "'=1+1",
    ]


def test_steady_growth_has_its_rate_and_a_step_has_none(watch):
    rows = pump_rows(1500, faults=[("P2", "heat", 700, 1500, 9)], pumps=["P1", "P2"])
    rows.loc[rows["pump"] == "P1", "heat"] += np.arange(1500) / 60 * 0.5
    watch.send(rows)
    wear, step = (watch.get(f"/chart?unit={name}&sensor=heat") for name in ("P1", "P2"))
    assert (3600 * wear["growth"]["rate"], step["growth"]) == (pytest.approx(0.5, rel=0.05), None)
    assert max(step["readings"]) == rows["heat"].max()
    assert np.median(step["expected"]) == pytest.approx(20, abs=0.1)


def test_a_review_scores_each_file_once_tells_nobody_and_keeps_its_marks(site, tmp_path):
    files = [Path(tmp_path, name) for name in ("april.csv", "march.csv")]
    for file, first in zip(files, (20_000, 0), strict=True):
        pump(200, first, faults=[("P1", "heat", 50, 90, 9)]).to_csv(file, index=False)
    for marks in ([None, None], [True, None]):
        with watched(site.pumps, tmp_path / "review", is_review=True) as watch:
            score_files(watch.engine, files, None)
            assert [each["mark"] for each in watch.get("/incidents")] == marks
            assert (watch.get("/health")["rows"]["scored"], told(watch)) == (400, [])
            watch.post("/incidents/1/mark", {"mark": True})
