"""Rows in the order in which they really come."""

import json
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorbench.harness.watch import late_rows
from sensorbench.harness.watch.inbox import Message
from sensorbench.harness.watch.versions import Version
from tests.harness.helpers import wait_for
from tests.harness.watch.conftest import day_first
from tests.harness.watch.plant import (
    CHANNELS,
    START,
    as_long,
    essentials,
    predicted,
    pump_rows,
    watched,
)
from tests.harness.watch.test_crashes import Bench

ROWS = pump_rows(180, faults=[("P1", "heat", 70, 74, 9)], pumps=["P1"])


@pytest.fixture(params=["pumps", "long"])
def feed(request, site):
    """A model, and what gives rows the form that it was trained on."""
    shaped = (lambda rows: day_first(as_long(rows))) if request.param == "long" else pd.DataFrame
    return getattr(site, request.param), shaped


def starts(watch):
    return [(one["start"][11:16], one["late"], one["open"]) for one in watch.get("/incidents")]


def test_the_newest_may_come_first_in_each_request(feed, tmp_path):
    model, shaped = feed
    with watched(model, tmp_path / "state") as watch:
        for start in range(0, 180, 5):
            counts = watch.send(shaped(ROWS[start : start + 5])[::-1])
        assert counts == {"scored": 180}
        found = essentials(watch.get("/incidents"))
    assert found == predicted(model, shaped(ROWS), tmp_path / "rows.csv")


def test_a_request_for_each_tag_every_hour(site, tmp_path):
    rows = day_first(as_long(ROWS))
    for hour in range(3):
        for tag in CHANNELS:  # The wait outlasts a restart too.
            with watched(site.long, tmp_path / "state") as watch:
                counts = watch.send(rows[hour * 180 : (hour + 1) * 180].query(f"tag == '{tag}'"))
                found, waiting = watch.get("/incidents"), watch.get("/health")["waiting_rows"]
            assert waiting == {"flow": 60, "heat": 120, "power": 0}[tag]
    assert counts == {"scored": 180}
    assert essentials(found) == predicted(site.long, rows, tmp_path / "rows.csv")


def test_the_records_of_a_wide_table_may_come_tag_by_tag(site, watch, tmp_path):
    for hour in range(3):
        for tag in CHANNELS:
            counts = watch.send(ROWS[hour * 60 : (hour + 1) * 60][["time", "pump", tag]])
    assert counts == {"scored": 180}
    assert essentials(watch.get("/incidents")) == predicted(site.pumps, ROWS, tmp_path / "rows.csv")


def test_a_row_with_gaps_holds_up_no_whole_row_after_it(watch):
    records = ROWS[:20].to_dict("records")
    records[5] |= {"flow": None, "heat": None}
    assert watch.send(records) == {"scored": 20}


def test_a_tag_that_comes_after_the_wait_is_scored_as_late(site, tmp_path):
    rows = day_first(as_long(ROWS))
    with watched(site.long, tmp_path, wait_seconds=0.2) as watch:
        watch.send(rows.query("tag != 'heat'"))
        wait_for(lambda: watch.get("/health")["rows"]["scored"] == 180)
        watch.send(rows.query("tag == 'heat'"))
        wait_for(lambda: watch.get("/health")["rows"]["late"] == 180)
        assert watch.send(rows[100:200]) == {"scored": 180, "late": 180, "repeated": 34}
        assert starts(watch)[-1:] == [("01:10", True, False)]


def test_a_backfill_is_scored_once_and_ends_no_live_incident(feed, tmp_path, webhook):
    model, shaped = feed
    rows = pump_rows(180, faults=[("P1", "heat", 70, 74, 9), ("P1", "flow", 175, 180, 9)])
    rows = rows.query("pump == 'P1'")
    with watched(model, tmp_path, notify=(webhook.url,)) as watch:
        watch.send(shaped(rows[:60]))
        watch.send(shaped(rows[110:]))
        assert watch.send(shaped(rows[60:110])) == {"scored": 130, "late": 50}
        assert starts(watch) == [("01:10", True, False), ("02:55", False, True)]
        assert "P1 (late rows): incident opened (heat)" in webhook.titles(3)
        late = watch.get("/incidents?unit=P1")[0]
        assert watch.get(f"/incidents/{late['id']}/picture")["sensors"]
    with watched(model, tmp_path) as watch:
        assert watch.send(shaped(rows)) == {"scored": 130, "late": 50, "repeated": 180}
        assert [one["unit"] for one in watch.get("/machines")].count("P1") == 1


def test_rows_dated_a_month_ahead_do_not_make_the_next_ones_late(feed, tmp_path):
    model, shaped = feed
    rows = ROWS.copy()
    rows.loc[30:39, "time"] = rows["time"].str.replace("-03-", "-04-")
    with watched(model, tmp_path) as watch:
        for start in range(0, 180, 10):
            counts = watch.send(shaped(rows[start : start + 10]))
        assert counts == {"scored": 180}
        assert starts(watch) == [("01:10", False, False)]


def test_a_row_dated_ahead_ends_no_incident_though_it_ends_the_recording(site, tmp_path):
    rows = pump_rows(100, faults=[("P1", "heat", 20, 100, 9)], pumps=["P1"])
    rows.loc[50, ["time", "heat"]] = "2026-04-13 00:50:00", 10
    with watched(site.long, tmp_path) as watch:
        for part in (rows[:50], rows[50:51], rows[51:]):
            watch.send(day_first(as_long(part)))
        assert starts(watch) == [("00:20", False, True)]


def test_a_late_incident_outlasts_idling_until_live_rows_show_no_fault(watch, monkeypatch):
    monkeypatch.setattr(late_rows, "LATE_LANE_SECONDS", 0)
    rows = pump_rows(180, faults=[("P1", "heat", 70, 130, 9)], pumps=["P1"])
    for part in (rows[:60], rows[110:120], rows[60:80], rows[90:110], rows[120:130]):
        watch.send(part)
    assert starts(watch) == [("01:10", True, True), ("01:50", False, True)]
    watch.send(rows[130:])
    assert starts(watch) == [("01:10", True, False), ("01:50", False, False)]
    ledger = watch.engine.context.ledger
    query = "SELECT topic FROM notices WHERE title LIKE '%no longer followed%'"
    assert wait_for(lambda: ledger.run(query))[0]["topic"] == ""  # It resolves no pager's alert.


def test_live_rows_end_no_incident_of_a_sensor_that_always_comes_late(site, tmp_path, monkeypatch):
    monkeypatch.setattr(late_rows, "LATE_LANE_SECONDS", 0)
    rows = day_first(as_long(pump_rows(90, faults=[("P1", "heat", 40, 90, 9)], pumps=["P1"])))
    with watched(site.long, tmp_path, wait_seconds=0) as watch:
        watch.send(rows[:90])
        for part in (rows[90:180], rows[180:]):
            watch.send(part.query("tag != 'heat'"))
            watch.send(part.query("tag == 'heat'"))
        assert [one for one in starts(watch) if one[1]] == [("00:40", True, True)]


def test_rows_sent_again_on_a_sunday_night_are_no_end_of_summer_time(watch):
    def minutes(day, seed=1):
        first = (pd.Timestamp(day) - START) // pd.Timedelta("1min")
        return pump_rows(60, seed, first, pumps=["P1"])

    watch.send(minutes("2026-03-15 02:00"))
    assert watch.send(minutes("2026-03-15 02:00")) == {"scored": 60, "repeated": 60}
    watch.send(minutes("2026-10-25 02:00"))
    assert watch.send(minutes("2026-10-25 02:00")[40:]) == {"scored": 120, "repeated": 80}
    assert watch.send(minutes("2026-10-25 02:00", seed=2)) == {"scored": 180, "repeated": 80}


def test_a_row_waits_for_a_missing_one_no_longer_than_is_stated(site, tmp_path):
    with watched(site.pumps, tmp_path, wait_seconds=1) as watch:
        watch.post("/rows", ROWS[:20].drop(index=10).to_dict("records"))
        assert watch.get("/health")["rows"]["scored"] <= 10
        wait_for(lambda: watch.get("/health")["rows"]["scored"] == 19)


@settings(max_examples=6)
@given(st.randoms(use_true_random=False), st.sampled_from(["rows", "cells"]))
def test_any_order_within_the_wait_gives_the_same_rows(site, chance, kind):
    records = ROWS[60:90].to_dict("records")
    if kind == "cells":
        records = [
            {key: one[key] for key in ("time", "pump", tag)} for one in records for tag in CHANNELS
        ]
    first, rest = records[:3], records[3:] + chance.sample(records, 5)
    chance.shuffle(rest)
    with tempfile.TemporaryDirectory() as scratch:
        version = Version(site.pumps / "data")
        bench = Bench(version, folder := Path(scratch))
        for part in (first, *(rest[start : start + 9] for start in range(0, len(rest), 9))):
            bench.inbox.add([Message("records", json.dumps(part).encode())])
            bench.engine.step()
            if chance.random() < 0.2:
                bench.stack.close()
                bench = Bench(version, folder)
        with bench.stack:
            kept = bench.engine.machines["P1"].kept(bench.engine.context, 0)
            assert kept.values.tolist() == ROWS[60:90][CHANNELS].to_numpy().tolist()
            assert bench.views.health()["rows"]["late"] == 0
