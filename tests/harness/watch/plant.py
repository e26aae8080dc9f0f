"""Three pumps, and what stands around a watch: a client, a webhook and a broker."""

import getpass
import json
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.service import watching
from tests.harness.helpers import wait_for
from tests.harness.stores import run

MARKUP = "<img src=x onerror=alert(1)>"
PUMPS = ["P1", "P2", MARKUP]
CHANNELS = ["flow", "heat", "power"]
START = pd.Timestamp("2026-03-13")
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


def pump_rows(count, seed=1, first=0, faults=(), pumps=PUMPS):
    """A row a minute of each pump, interleaved. A fault is (pump, channel, start, stop, size)."""
    generator, tables = np.random.default_rng(seed), []
    times = START + pd.to_timedelta(first + np.arange(count), "min")
    for pump in pumps:
        level = 10.0 * (1 + PUMPS.index(pump))
        table = pd.DataFrame(level + generator.uniform(-1, 1, (count, 3)), columns=CHANNELS)
        for name, channel, start, stop, size in faults:
            if name == pump:
                table.loc[start : stop - 1, channel] += size
        tables.append(table.round(3).assign(pump=pump, time=times.strftime("%Y-%m-%d %H:%M:%S")))
    rows = pd.concat(tables).sort_values("time", kind="stable", ignore_index=True)
    return rows[["time", "pump", *CHANNELS]]


def as_long(rows):
    long = rows.melt(["time", "pump"], var_name="tag")
    return long.sort_values("time", kind="stable", ignore_index=True)


def train(name, rows, model="z-score", settings="unit: pump", rate=0.001):
    rows.to_csv("normal.csv", index=False)
    Path("normal.yaml").write_text(settings)
    words = "--settings", "normal.yaml", "--trials", 0, "--false-alarm-rate", rate
    ran = run("train", model, "normal.csv", "--name", name, *words)
    assert ran.status == 0, ran.err


def predicted(model, rows, file):
    """Return the incidents that `predict` finds in these rows."""
    rows.to_csv(file, index=False)
    table = run("predict", model, file, "--events").table()
    return essentials(table.rename(columns={"pump": "unit"}).to_dict("records"))


def essentials(incidents):
    return sorted((each["unit"], each["start"], each["end"], each["cause"]) for each in incidents)


class Client:
    def __init__(self, address):
        self.address, self.session = address, requests.Session()
        self.session.trust_env = False

    def ask(self, method, path, **options):
        return self.session.request(method, self.address + path, timeout=120, **options)

    def get(self, path):
        return self.ask("GET", path).json()

    def post(self, path, content):
        answer = self.ask("POST", path, json=content)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def send(self, rows):
        """Post a table or records, and return the counts once they are scored."""
        records = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
        counts = self.post("/rows?wait=true", records)["rows"]
        return {fate: count for fate, count in counts.items() if count}

    def machine(self, name):
        return next(each for each in self.get("/machines") if each["unit"] == name)


@contextmanager
def watched(model, state, **options):
    options = {"port": 0, "registry_seconds": 60, **options}
    with watching(Options(str(model), state, **options)) as watch:
        client = Client(watch.address)
        client.engine = watch.engine
        with client.session:
            yield client


class Webhook(ThreadingHTTPServer):
    """Keeps the notices that it accepts. While `is_down`, it counts and refuses them."""

    def __init__(self):
        self.notices, self.is_down, self.refused = [], False, 0
        self.dead_word = "a word for which it is always down"
        super().__init__(("127.0.0.1", 0), _Hook)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cr3t-path/?Key=s3cr3t%2Fkey&n=1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def titles(self, count):
        wait_for(lambda: len(self.notices) >= count, 60)
        return [notice["title"] for notice in self.notices]


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path.startswith("/moved"):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/moved"))
            self.end_headers()
            return
        size, is_down = int(self.headers["Content-Length"]), self.server.is_down
        if len(body := self.rfile.read(size)) < size:  # its sender was killed
            return
        if is_down := is_down or self.server.dead_word.encode() in body:
            self.server.refused += 1
        else:
            self.server.notices.append(json.loads(body) | {"path": self.path})
        with suppress(ConnectionError):
            self.send_response(500 if is_down else 200)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def mosquitto(folder, port, settings="allow_anonymous true"):
    if not MOSQUITTO:
        pytest.skip("needs Mosquitto")
    file = folder / "mosquitto.conf"
    file.write_text(
        f"listener {port} 127.0.0.1\nmax_queued_messages 0\nuser {getpass.getuser()}\n{settings}\n"
    )

    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([MOSQUITTO, "-c", file], stderr=subprocess.DEVNULL) as broker:
        try:
            wait_for(answers, 60)
            yield
        finally:
            broker.kill()
