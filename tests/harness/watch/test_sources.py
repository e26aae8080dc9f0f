"""Rows from a real Mosquitto, and from a file that grows."""

import json
import logging
import subprocess
import time
from unittest import mock

import pytest
from paho.mqtt.client import Client
from paho.mqtt.publish import multiple

from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch.mqtt_source import Subscription
from tests.harness.helpers import free_port, wait_for
from tests.harness.watch.plant import essentials, mosquitto, predicted, pump_rows, watched

ROWS = pump_rows(100, faults=[("P1", "heat", 48, 53, 9), ("P2", "flow", 70, 73, 9)])


@pytest.fixture(scope="module")
def expected(site):
    return predicted(site.pumps, ROWS, "rows.csv")


def wait_for_rows(watch, count):
    wait_for(lambda: watch.get("/health")["rows"]["scored"] >= count, 60)
    return {fate: rows for fate, rows in watch.get("/health")["rows"].items() if rows}


def test_the_broker_keeps_what_comes_while_the_watch_is_away(site, tmp_path, expected, caplog):
    caplog.set_level(logging.INFO, "sensorbench.watch")
    port = free_port()
    options = {"mqtt": (f"mqtt://user:s3cr3t@127.0.0.1:{port}/plant/+/rows",)}
    messages = [
        (f"plant/{record.pop('pump')}/rows", json.dumps(record), 1)
        for record in ROWS.to_dict("records")
    ]
    first = watched(site.pumps, tmp_path / "state", **options)
    with first as watch:
        health = wait_for(lambda: watch.get("/health")["troubles"])
        assert "Connection refused" in str(health)
    with mosquitto(tmp_path, port):
        with watched(site.pumps, tmp_path / "state", **options) as watch:
            wait_for(lambda: "Subscribed" in caplog.text)
            multiple([("plant/P1/rows", b"\xff{", 1), *messages[:150]], "127.0.0.1", port)
            wait_for_rows(watch, 150)
        multiple(messages[150:], "127.0.0.1", port)
        with watched(site.pumps, tmp_path / "state", **options) as watch:
            assert wait_for_rows(watch, 300) == {"scored": 300, "bad": 1}
            assert essentials(watch.get("/incidents")) == expected
    assert "s3cr3t" not in caplog.text + str(health)


def test_a_retained_message_counts_once_and_a_lost_session_is_told_of(site, tmp_path, webhook):
    port, record = free_port(), json.dumps({"pump": "P1", "flow": 10, "heat": 10, "power": 10})
    options = {"mqtt": (f"mqtt://127.0.0.1:{port}/rows",), "notify": (webhook.url,)}
    with mosquitto(tmp_path, port):
        multiple([("rows", record, 1, True)], "127.0.0.1", port)
        with watched(site.pumps, tmp_path / "state", **options) as watch:
            wait_for_rows(watch, 1)
        with watched(site.pumps, tmp_path / "state", **options) as watch:
            multiple([("rows", "?", 1)], "127.0.0.1", port)
            wait_for(lambda: watch.get("/health")["rows"]["bad"])
            time.sleep(0.3)
            assert wait_for_rows(watch, 1) == {"scored": 1, "bad": 1}
            assert watch.get("/health")["status"] == "ok"
    with mosquitto(tmp_path, port), watched(site.pumps, tmp_path / "state", **options) as watch:
        assert webhook.titles(1)[0].endswith("rows were lost")
        assert "forgotten" in str(watch.get("/health")["troubles"])


def test_a_row_without_a_time_that_was_stored_and_not_acknowledged_counts_once(
    site, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "sensorbench.watch")
    port, record = free_port(), json.dumps({"pump": "P1", "flow": 10, "heat": 10, "power": 10})
    options = {"mqtt": (f"mqtt://127.0.0.1:{port}/rows",)}
    with mosquitto(tmp_path, port):
        with mock.patch.object(Client, "ack"), watched(site.pumps, tmp_path, **options) as watch:
            wait_for(lambda: "Subscribed" in caplog.text)
            multiple([("rows", record, 1)] * 10, "127.0.0.1", port)
            wait_for_rows(watch, 10)
        multiple([("rows", record, 1), ("rows", "the end", 1)], "127.0.0.1", port)
        with watched(site.pumps, tmp_path, **options) as watch:
            wait_for(lambda: watch.get("/health")["rows"]["bad"])
            assert wait_for_rows(watch, 11) == {"scored": 11, "bad": 1}


def test_a_private_authority_and_a_certificate_of_the_watch(site, tmp_path, caplog):
    caplog.set_level(logging.INFO, "sensorbench.watch")
    for name in ("ca", "broker", "watch"):
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} "
        words += f"-keyout {name}.key -out {name}.pem -addext subjectAltName=IP:127.0.0.1"
        words += " -CA ca.pem -CAkey ca.key" * (name != "ca")
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)
    settings = f"""allow_anonymous true\nrequire_certificate true\ncafile {tmp_path}/ca.pem
certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key"""
    options = {"mqtt": (f"mqtts://127.0.0.1:{(port := free_port())}/rows",)}
    own = {"mqtt_cert": tmp_path / "watch.pem", "mqtt_key": tmp_path / "watch.key"}
    with mosquitto(tmp_path, port, settings):
        for said, more in (
            ("as --mqtt-ca", {"mqtt_ca": tmp_path / "ca.pem"}),
            ("as --mqtt-cert", own),
            ("Subscribed", {}),
        ):
            with watched(site.pumps, tmp_path / "state", **options):
                wait_for(lambda said=said: said in caplog.text, 30)
            options |= more
    wrong = options | {"mqtt_key": tmp_path / "ca.key"}
    with pytest.raises(UsageError, match="belongs to"), watched(site.pumps, tmp_path, **wrong):
        pass


def test_a_broker_that_refuses_the_user_is_reported(site, tmp_path):
    port = free_port()
    with (
        mosquitto(tmp_path, port, "allow_anonymous false"),
        watched(site.pumps, tmp_path / "state", mqtt=(f"mqtt://127.0.0.1:{port}/#",)) as watch,
    ):
        assert "Not authorized" in str(wait_for(lambda: watch.get("/health")["troubles"]))


def test_the_address_of_a_broker():
    found = Subscription.parse("mqtts://ann:p%40ss@localhost/plant/#")
    assert (found.port, found.topic, found.password) == (8883, "plant/#", "p@ss")
    for wrong in ("localhost", "localhost/", "localhost/a/#/b", "localhost/a+", "localhost:x/a"):
        for url in (f"mqtt://ann:s3cr3t@{wrong}", f"mqtt://ann:1/s3cr3t@{wrong}"):
            with pytest.raises(UsageError, match="a broker and a topic") as error:
                Subscription.parse(url)
            assert "s3cr3t" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ROWS.to_csv(index=False, lineterminator="\r"), "utf-8"),
        (
            "Export\r\n" + ROWS.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n"),
            "utf-16",
        ),
        (ROWS.to_json(orient="records", lines=True), "utf-8-sig"),
    ],
    ids=["csv", "windows", "json"],
)
def test_a_file_is_followed_past_half_a_line_and_a_restart(
    site, tmp_path, expected, text, encoding
):
    file, content = tmp_path / "log", text.encode(encoding)
    half = len(content) // 2 + 7
    with watched(site.pumps, tmp_path / "state", follow=file) as watch:
        assert "No such file" in str(wait_for(lambda: watch.get("/health")["troubles"]))
        file.write_bytes(content[:half])
        wait_for_rows(watch, 140)
    with file.open("ab") as log:
        log.write(content[half:])
    with watched(site.pumps, tmp_path / "state", follow=file) as watch:
        assert wait_for_rows(watch, 300) == {"scored": 300}
        assert essentials(watch.get("/incidents")) == expected


def test_a_file_may_be_rotated_or_written_anew(site, tmp_path, expected):
    file = tmp_path / "log.csv"
    ROWS[:90].to_csv(file, index=False)
    with watched(site.pumps, tmp_path / "state", follow=file) as watch:
        wait_for_rows(watch, 90)
        ROWS[90:150].to_csv(file, index=False, header=False, mode="a")
        file.rename(tmp_path / "old.csv")
        ROWS[150:180].iloc[:, ::-1].to_csv(file, index=False)
        wait_for_rows(watch, 180)
        ROWS[170:].to_csv(file, index=False)
        assert wait_for_rows(watch, 300) == {"scored": 300, "repeated": 10}
        assert essentials(watch.get("/incidents")) == expected
