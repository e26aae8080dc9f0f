"""Rows by HTTP: the incidents of `predict`, what people are told, and rows that are wrong."""

import json
import logging

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from sensorbench.harness.watch import notifier
from tests.harness.helpers import wait_for
from tests.harness.watch.conftest import day_first
from tests.harness.watch.plant import (
    MARKUP,
    as_long,
    essentials,
    predicted,
    pump_rows,
    train,
    watched,
)

FAULTS = [("P1", "heat", 50, 54, 9), ("P2", "flow", 52, 55, -9), ("P1", "power", 140, 143, 9)]


def test_each_machine_has_the_incidents_of_predict(site, watch, tmp_path):
    rows = pump_rows(145, faults=FAULTS)
    for start, stop in ((0, 1), (1, 2), (2, 152), (152, 157), (157, len(rows))):
        assert watch.post("/rows", rows[start:stop].to_dict("records"))["accepted"] == stop - start
    incidents = watch.get("/incidents")
    assert essentials(incidents) == predicted(site.pumps, rows, tmp_path / "rows.csv")
    assert [(each["unit"], each["start"][11:16], each["open"]) for each in incidents] == [
        ("P1", "00:50", False),
        ("P2", "00:52", False),
        ("P1", "02:20", True),
    ]
    assert [each["cause"] for each in watch.get("/incidents?unit=P1&limit=1")] == ["power"]
    assert [each["state"] for each in watch.get("/machines")] == ["incident", "normal", "normal"]
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(watch.ask("GET", "/metrics").text)
        for sample in family.samples
    }
    assert samples["sensorbench_rows_total", "scored"] == len(rows)
    assert samples["sensorbench_incidents_total", "P1"] == 2
    assert samples["sensorbench_incident_open", MARKUP] == 0


def test_a_long_feed_with_a_gap_has_them_too(site, tmp_path):
    wide = pd.concat([pump_rows(75, faults=FAULTS), pump_rows(145, 2, first=200, faults=FAULTS)])
    rows = day_first(as_long(wide))
    with watched(site.long, tmp_path / "state") as watch:
        for start, stop in ((0, 1), (1, 5), (5, 470), (470, len(rows))):
            watch.send(rows[start:stop])
        found = essentials(watch.get("/incidents"))
    assert len(found) == 5
    [(*first, end, cause), *later] = predicted(site.long, rows, tmp_path / "rows.csv")
    assert end == "13/03/2026 01:14:00"  # For the watch, only normal rows after the gap end it.
    assert found == [(*first, "13/03/2026 03:29:00", cause), *later]


def test_a_model_of_one_machine_takes_rows_with_words_and_no_times(site, tmp_path):
    def single(rows):
        return rows[["flow", "heat"]].assign(mode=["fill", "drain"] * (len(rows) // 2))

    train("single", single(pump_rows(600, pumps=["P1"])), settings="")
    rows = single(pump_rows(100, 2, pumps=["P1"]))
    rows.loc[70, "mode"] = "stuck"
    for part in (rows[:60], rows[60:]):
        with watched("single", tmp_path / "state") as watch:
            watch.send(part)
            found = watch.get("/incidents")
            pictures = [watch.get(f"/incidents/{each['id']}/picture") for each in found]
    assert essentials(found) == [("single", 70, 80, "mode")]
    assert pictures[0]["span"] == [70, 80]


def test_each_run_of_a_machine_is_a_recording_with_its_own_clock(site, tmp_path):
    def runs(count, **options):
        rows = pump_rows(count, pumps=["P1", "P2"], **options)
        return pd.concat([rows.assign(batch="a"), rows.assign(batch="b")])

    train("batches", runs(300, seed=0), settings="unit: pump\ngroup: batch")
    rows = runs(75, faults=FAULTS)
    with watched("batches", tmp_path / "state") as watch:
        assert watch.send(rows) == {"scored": len(rows)}
        found = essentials(watch.get("/incidents"))
    assert len(found) == 4
    assert found == predicted("batches", rows, tmp_path / "rows.csv")


def test_people_are_told_as_an_incident_opens_and_as_it_closes(watch, webhook):
    rows = pump_rows(100, faults=[("P2", "heat", 50, 53, 9)], pumps=["P2"])
    watch.send(rows[:51])
    assert webhook.titles(1) == ["P2: incident opened (heat)"]
    watch.send(rows[51:])
    assert webhook.titles(2)[1:] == ["P2: incident closed"]
    opened, closed = (notice["message"].splitlines() for notice in webhook.notices)
    assert opened[:3] == ["Machine: P2", "Start: 2026-03-13 00:50:00", "Sensors: heat"]
    assert "End: 2026-03-13 01:02:00" in closed
    assert webhook.notices[0]["path"] == "/hook/s3cr3t-path/?Key=s3cr3t%2Fkey&n=1"


def test_notices_wait_in_order_for_a_webhook_that_is_down(
    site, tmp_path, webhook, monkeypatch, caplog
):
    monkeypatch.setattr(notifier, "FIRST_WAIT", 0.05)
    caplog.set_level(logging.DEBUG, "sensorbench.watch")
    webhook.is_down = True
    with watched(site.pumps, tmp_path, notify=(webhook.url,)) as watch:
        watch.send(pump_rows(100, faults=FAULTS[:1]))
        wait_for(lambda: webhook.refused > 1)
        health = watch.ask("GET", "/health")
        assert (health.json()["status"], health.status_code) == ("degraded", 200)
    webhook.is_down = False
    with watched(site.pumps, tmp_path, notify=(webhook.url,)):
        assert webhook.titles(2) == ["P1: incident opened (heat)", "P1: incident closed"]
    assert "not accepted" in caplog.text
    assert "s3cr3t" not in caplog.text + health.text
    assert not any(b"s3cr3t" in path.read_bytes() for path in tmp_path.rglob("*.db*"))


def test_wrong_rows_are_counted_and_change_no_incident(site, watch, tmp_path):
    rows = pump_rows(145, faults=FAULTS)
    records = rows.to_dict("records")
    late = records[30] | {"heat": 10.123}
    bad = [5, None, {}, {"status": "on"}, records[200] | {"time": "noon"}]
    bad += [records[200] | {"pump": None}, records[200] | {"time": "2206-03-13 00:00:00"}]
    watch.send(bad[:4])
    watch.send(records[:180])
    watch.send([*records[150:190], late, *bad[4:], records[190] | {"pump": "P9"}])
    counts = watch.send(records[190:])
    assert counts == {"scored": len(rows), "repeated": 30, "late": 1, "bad": 7, "unknown": 1}
    assert essentials(watch.get("/incidents")) == predicted(site.pumps, rows, tmp_path / "rows.csv")
    assert any("'P9'" in each["text"] for each in watch.get("/health")["remarks"])


@pytest.mark.parametrize("is_long", [False, True])
def test_a_wild_time_or_a_clock_set_back_does_not_stop_a_machine(site, tmp_path, is_long):
    def send(count, first):
        rows = pump_rows(count, seed=first + 10**4, first=first, pumps=["P1"])
        return watch.send(day_first(as_long(rows)) if is_long else rows)["scored"]

    with watched(site.long if is_long else site.pumps, tmp_path) as watch:
        assert [send(20, 0), send(1, 5000), send(20, 20)] == [20, 21, 41]
        assert send(20, -500) == 41
        assert watch.machine("P1")["rows"]["late"] == 20
        assert watch.machine("P1")["state"] == "late"
        watch.post("/machines/restart", {"unit": "P1"})
        assert send(20, -480) == 61


def test_a_request_with_a_key_counts_once(watch):
    records = pump_rows(5).drop(columns="time").to_dict("records")
    answers = [
        watch.ask("POST", "/rows?wait=1", json=records, headers={"Idempotency-Key": key}).json()
        for key in ("a", "a", "b")
    ]
    assert [(each["accepted"], each["rows"]["scored"]) for each in answers] == [
        (15, 15),
        (0, 15),
        (15, 30),
    ]


def test_rows_that_the_model_refuses_are_told_of_until_they_fit(site, tmp_path, webhook):
    train("moves", pump_rows(400, pumps=["P1"]).drop(columns="pump"), "innovation", settings="")
    rows = pump_rows(1000, 2, pumps=["P1"]).drop(columns="pump")
    with watched("moves", tmp_path, notify=(webhook.url,)) as watch:
        watch.send(rows[:60:3])
        assert watch.send(rows[60:120:3])["refused"] >= 39
        assert webhook.titles(1) == ["moves: its rows cannot be scored"]
        assert "180 s apart" in watch.machine("moves")["refusal"]
        watch.send(rows[120:500])
        assert watch.send(rows[500:])["scored"] >= 500
        assert not watch.machine("moves")["refusal"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_python_and_powershell_write_it(watch, encoding):
    records = pump_rows(2, pumps=["P1"]).assign(heat=[10.0, float("nan")]).to_dict("records")
    body, headers = json.dumps(records).encode(encoding), {"Content-Type": "application/json"}
    answer = watch.ask("POST", "/rows?wait=true", data=body, headers=headers).json()
    assert (answer["accepted"], answer["rows"]["scored"]) == (2, 2)


@pytest.mark.parametrize("odd", [{}, {"time": "noon"}, {"tag": "a},b"}, {"value": {"a": 1}}])
def test_a_large_request_of_long_records_counts_as_small_ones_do(site, tmp_path, odd):
    records = day_first(as_long(pump_rows(400, faults=FAULTS))).to_dict("records")
    records[-100] |= odd
    records[-200]["value"] = None
    found = []
    for size in (len(records), 900):
        with watched(site.long, tmp_path / str(size), wait_seconds=0) as watch:
            counts = [watch.send(records[at : at + size]) for at in range(0, len(records), size)]
            found.append((counts[-1], essentials(watch.get("/incidents"))))
    assert found[0] == found[1]
    assert found[0][0]["scored"] == 1200
