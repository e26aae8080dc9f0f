"""Promotions, rollbacks and a registry that is away."""

import logging

import pytest

from sensorbench.harness.errors import UsageError
from tests.harness.helpers import free_port, wait_for
from tests.harness.stores import folder_of
from tests.harness.watch.plant import pump_rows, train, watched


@pytest.fixture(scope="module")
def versions(site):
    """Version 1 is blind to a small rise in heat, which 2 sees. 3 is damaged. 4 lacks P2."""
    calm = pump_rows(600, seed=0, first=-600, pumps=["P1", "P2"])
    restless = calm.assign(heat=calm["heat"] + 5 * pump_rows(1200, pumps=["P1"])["flow"] - 50)
    for rows in (restless, calm, calm[100:], calm[::2]):
        train("changing", rows)
    for path in (folder_of(site.store, "changing", 3) / "data").rglob("*"):
        if path.is_file() and path.suffix != ".json":
            path.write_bytes(b"damaged")

    def set_champion(number, watch=None):
        site.store.client.set_registered_model_alias("changing", "champion", str(number))
        if watch:
            wait_for(lambda: watch.get("/health")["version"] == str(number), 60)

    return set_champion


def test_incidents_outlive_a_promotion_and_a_rollback(versions, tmp_path, webhook):
    faults = [("P1", "flow", 100, 105, 9), ("P2", "power", 20, 400, 9), ("P1", "heat", 150, 153, 4)]
    faults += [("P1", "heat", 220, 223, 4)]
    rows = pump_rows(260, faults=faults, pumps=["P1", "P2"])
    versions(1)
    with watched("changing", tmp_path, notify=(webhook.url,), registry_seconds=0.2) as watch:
        watch.send(rows[:204])
        versions(2, watch)
        watch.send(rows[204:400])
        versions(1, watch)
        watch.send(rows[400:])
        incidents = watch.get("/incidents")
        assert sorted(
            (each["cause"], each["version"], each["start"][11:16]) for each in incidents
        ) == [
            ("flow", "1", "01:40"),
            ("heat", "2", "02:30"),
            ("power", "1", "00:20"),
        ]
        assert len(webhook.titles(5)) == 5
        assert [change["channel"] for change in watch.machine("P2")["changes"]] == ["power"]
    assert len(list((tmp_path / ".watch" / "versions").iterdir())) == 1


def test_a_fault_that_only_the_new_version_sees_is_not_absorbed_as_it_warms_up(versions, tmp_path):
    rows = pump_rows(200, faults=[("P1", "heat", 50, 200, 3)], pumps=["P1"])
    versions(1)
    with watched("changing", tmp_path) as watch:
        watch.send(rows[:150])
        assert watch.get("/incidents") == []
    versions(2)
    with watched("changing", tmp_path) as watch:
        watch.send(rows[150:])
        assert [(one["cause"], one["start"][11:16]) for one in watch.get("/incidents")] == [
            ("heat", "02:30")
        ]


def test_people_are_told_of_a_machine_that_a_new_version_lacks(versions, tmp_path, webhook):
    versions(1)
    with watched("changing", tmp_path, notify=(webhook.url,), registry_seconds=0.2) as watch:
        watch.send(pump_rows(5, pumps=["P1", "P2"]))
        versions(4, watch)
        assert webhook.titles(1) == ["P2: no longer watched"]
        assert watch.send(pump_rows(5, first=5, pumps=["P1", "P2"])) == {"scored": 15, "unknown": 5}


def test_a_damaged_champion_or_an_absent_registry_stops_nothing(
    versions, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "sensorbench.watch")
    rows = pump_rows(20, pumps=["P1"])
    versions(2)
    with watched("changing", tmp_path, registry_seconds=0.2) as watch:
        versions(3)
        assert "version 2" in wait_for(lambda: watch.get("/health")["troubles"])["registry"]
        assert watch.send(rows[:10]) == {"scored": 10}
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://ann:s3cr3t@127.0.0.1:{free_port()}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with watched("changing", tmp_path, registry_seconds=0.2) as watch:
            assert watch.send(rows[10:]) == {"scored": 20}
            health = watch.get("/health")
            assert (health["status"], health["version"]) == ("degraded", "2")
            assert "s3cr3t" not in str(health) + caplog.text
            patch.undo()
            versions(1, watch)
    with pytest.raises(UsageError, match="state of 'changing'"), watched("pumps", tmp_path):
        pass
