"""MQTT as devices send it, through a real Mosquitto."""

import json
import logging

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.publish import multiple

from sensorbench.datasets.reading.settings import read_settings
from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch.sampler import Sampler
from sensorbench.harness.watch.topics import Topics
from tests.harness.helpers import free_port, wait_for
from tests.harness.watch.plant import mosquitto, watched

TOPICS = """
step: 0.05
topics:
  homeassistant/sensor/+/flow/state: flow
  tele/+/SENSOR: {Heat: DS18B20.Temperature}
  zigbee2mqtt/plug: {power: power}
machines: {tasmota_7F: P1, zigbee2mqtt/plug: P1}
"""


@pytest.mark.parametrize("model", ["pumps", "long"])
def test_three_kinds_of_device_make_one_machines_rows(site, tmp_path, caplog, model):
    caplog.set_level(logging.INFO, "sensorbench.watch")
    (tmp_path / "topics.yaml").write_text(TOPICS)
    port, topics = free_port(), read_settings(tmp_path / "topics.yaml", Topics)
    options = {"mqtt": (f"mqtt://127.0.0.1:{port}/#",), "topics": topics}

    def tasmota(heat):
        content = {"Time": "2026-03-13T00:00:00", "DS18B20": {"Temperature": heat}, "TempUnit": "C"}
        return "tele/tasmota_7F/SENSOR", json.dumps(content), 1

    with mosquitto(tmp_path, port):
        multiple([("homeassistant/sensor/p1/flow/state", "10.2", 1, True)], "127.0.0.1", port)
        with watched(getattr(site, model), tmp_path / "state", **options) as watch:
            wait_for(lambda: "Subscribed" in caplog.text)
            plug = "zigbee2mqtt/plug", '{"linkquality": 80, "power": 9.9, "state": "ON"}', 0
            others = [("zigbee2mqtt/bridge/state", "online", 0), ("tele/x/SENSOR", *tasmota(1)[1:])]
            multiple([tasmota(10.1), plug, *others], "127.0.0.1", port)
            wait_for(lambda: watch.get("/health")["rows"]["scored"] > 3, 30)
            multiple([tasmota(25)], "127.0.0.1", port)
            incident = wait_for(lambda: watch.get("/incidents"), 30)[0]
            counts = watch.get("/health")["rows"]
            with watch.engine.paused() as context:
                rows = watch.engine.machines["P1"].kept(context, 0).frame()
    assert (incident["unit"], incident["cause"], counts["bad"], counts["unknown"]) == (
        ("P1", "heat", 0, 1)
    )
    assert abs(pd.Timestamp(incident["start"]) - pd.Timestamp.now("UTC")).total_seconds() < 120
    assert rows[["flow", "heat", "power"]].drop_duplicates().to_numpy().tolist() == [
        [10.2, 10.1, 9.9],
        [10.2, 25, 9.9],
    ]
    assert rows.index.diff()[1:].total_seconds().to_numpy() == pytest.approx(0.05, abs=1e-4)


def test_a_channel_that_the_model_lacks_is_named(site, tmp_path):
    options = {
        "mqtt": (f"mqtt://127.0.0.1:{free_port()}/#",),
        "topics": Topics(topics={"a": "flw"}),
    }
    with (
        pytest.raises(UsageError, match=r"'flw'.*'flow'"),
        watched(site.pumps, tmp_path, **options),
    ):
        pass


@given(st.lists(st.tuples(st.floats(0.01, 30), st.sampled_from("ab")), min_size=1, max_size=15))
def test_the_rows_are_those_of_holding_each_reading(steps):
    moment, readings, rows, saved = 1000.5, [(1000.25, "a", -1), (1000.5, "b", -1)], [], {}
    readings += [(moment := moment + step, name, n) for n, (step, name) in enumerate(steps)]
    for time, name, value in readings:
        sampler = Sampler({"M": ["a", "b"]}, lambda _: 10, None, saved)
        rows += sampler.take("M", time, {name: value}, is_news=True)
        saved = json.loads(json.dumps(sampler.save()))
    rows += sampler.rows_before(10**6)
    assert [row.time for row in rows] == list(range(1010, int(moment + 900) + 1, 10))
    for row in rows:
        assert row.values == {name: value for time, name, value in readings if time < row.time}
