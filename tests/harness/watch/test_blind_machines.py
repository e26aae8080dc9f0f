"""A machine that is not being scored is a trouble, and people are told which and why."""

import pytest

from sensorbench.harness.errors import UsageError
from tests.harness.helpers import wait_for
from tests.harness.stores import folder_of
from tests.harness.watch.plant import MARKUP, pump_rows, train, watched


def test_machines_that_never_send_or_fall_silent(site, tmp_path, webhook):
    with watched(site.pumps, tmp_path, notify=(webhook.url,), silence_seconds=1.5) as watch:
        assert watch.get("/health")["status"] == "ok"
        assert webhook.titles(1) == [f"{MARKUP}, P1, P2: feed silent"]
        watch.send(pump_rows(5, pumps=["P1", "P2"]))
        health = watch.get("/health")
        assert health["status"] == "degraded"
        assert health["blind"] == {MARKUP: "No row has ever been scored."}
        assert webhook.titles(3)[1:] == ["P1, P2: rows come again", "P1, P2: feed silent"]
        assert [each["state"] for each in watch.get("/machines")] == ["silent", "silent", "no rows"]
    with watched(site.pumps, tmp_path, notify=(webhook.url,), expect=("P[12]",)) as watch:
        watch.send(pump_rows(1, first=5, pumps=["P2"]))
        assert list(watch.get("/health")["blind"]) == ["P1"]
        watch.send(pump_rows(1, first=5, pumps=["P1"]))
        assert watch.get("/health")["status"] == "ok"
        assert webhook.titles(5)[3:] == ["P2: rows come again", "P1: rows come again"]


@pytest.mark.parametrize(
    ("spoilt", "why"),
    [
        ({"time": "noon"}, "noon"),
        ({"time": "2206-03-13 00:00:00"}, "a year ahead"),
        ({"flow": "off", "heat": "off", "power": "off"}, "no reading"),
    ],
)
def test_a_machine_whose_last_100_rows_were_bad_is_blind_at_once(watch, webhook, spoilt, why):
    rows = pump_rows(130, pumps=["P1", "P2"]).to_dict("records")
    if "2206" in str(spoilt):
        rows[41:240:2] = [one | {"time": "22" + one["time"][2:]} for one in rows[41:240:2]]
    else:
        rows[41:240:2] = [one | spoilt for one in rows[41:240:2]]
    watch.send(rows[:238])
    assert watch.get("/health")["status"] == "ok"
    watch.send(rows[238:240])
    health = watch.get("/health")
    assert (health["status"], list(health["blind"])) == ("degraded", ["P2"])
    told = wait_for(lambda: [one for one in webhook.notices if "be scored" in one["title"]])
    assert [one["title"] for one in told] == ["P2: its rows cannot be scored"]
    assert why in health["blind"]["P2"]
    assert why in told[0]["message"]
    watch.send(rows[240:])
    assert watch.get("/health")["status"] == "ok"


@pytest.fixture(scope="module")
def windowed(site):
    train("windowed", site.normal.query("pump == 'P1'"), "auto")
    return folder_of(site.store, "windowed")


@pytest.mark.filterwarnings("ignore:The sampling step has changed")
@pytest.mark.parametrize("batch", [1, 5, 50])
@pytest.mark.parametrize(
    ("right_rows", "title"), [(0, "its rows cannot be scored"), (70, "wrong sampling step")]
)
def test_a_wrong_sampling_step_is_told_once_whatever_the_batches(
    windowed, tmp_path, batch, right_rows, title
):
    rows = pump_rows(right_rows + 170, pumps=["P1"])
    with watched(windowed, tmp_path, wait_seconds=0) as watch:
        watch.send(rows[:right_rows])
        sparse = rows[right_rows:-20:3]
        for start in range(0, len(sparse), batch):
            watch.send(sparse[start : start + batch])
        assert "180 s apart" in watch.get("/health")["blind"]["P1"]
        watch.send(rows[-20:])
        assert watch.get("/health")["status"] == "ok"
        told = watch.engine.context.ledger.run("SELECT title FROM notices WHERE topic = 'blind'")
    assert [one["title"] for one in told] == [f"P1: {title}", "P1: rows come again"]


def test_a_mistyped_pattern_does_not_turn_the_rule_off(site, tmp_path):
    with (
        pytest.raises(UsageError, match="fits no machine"),
        watched(site.pumps, tmp_path, expect=("P1", "p*")),
    ):
        pass


def test_bad_rows_that_name_no_machine_blind_them_all(watch):
    watch.send([{"status": "on"}] * 100)
    assert len(watch.get("/health")["blind"]) == 3


def test_a_full_disk_is_told_of_though_no_notice_can_be_stored(watch, webhook):
    records = pump_rows(2000).to_dict("records")
    databases = watch.engine._inbox.database, watch.engine.context.ledger
    for database in databases:
        database.run("PRAGMA max_page_count = 1")  # SQLite takes the present size instead.
    assert watch.ask("POST", "/rows", json=records).status_code == 503
    assert webhook.titles(1)[0].endswith("no machine is scored")
    assert "disk is full" in webhook.notices[0]["message"]
    assert watch.ask("GET", "/health").status_code == 503
    for database in databases:
        database.run("PRAGMA max_page_count = 1000000")
    assert watch.send(records[:30]) == {"scored": 30}
    wait_for(lambda: watch.get("/health")["status"] == "ok")
    assert webhook.titles(2)[1].endswith("scoring goes on")
