"""A watch that is sent rows of 38 channels by HTTP, beside the last release (processor time)."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.checkouts import RELEASE, SENSORBENCH, Checkout, fresh_checkouts
from benchmarks.watch.fleet import requests_of, train_fleet
from benchmarks.watch.process import ONE_THREAD, cpu_seconds, wait_until_up
from tests.harness.helpers import free_port
from tests.harness.watch.plant import Client

MOST_SECONDS = 400
"""By then, every machine's rows have moved to files once, which is part of the work."""
WAITING_BYTES = 150 * 2**20
"""The sender holds back beyond this, so that a slow watch is measured and not flooded."""


def compare(bench: Bench) -> Iterator[Comparison]:
    sides = fresh_checkouts()
    for shape, *case in (
        ("A row, with 100 machines' long records and `z-score`", "z-score", 100, 200, True),
        ("A row, with 1,000 machines and `auto`", "auto", 1000, 600, False),
    ):
        ours, theirs = (seconds_a_row(side, *case) for side in sides)
        note = f"{1 / ours:,.0f} rows a second, against {1 / theirs:,.0f}"
        yield Comparison(shape, ours, {RELEASE: theirs}, note)
    ours, theirs = map(memory, sides)
    note = "extrapolated from 1,000 and 2,000"
    yield Comparison("Memory of 10,000 machines", ours, {RELEASE: theirs}, note, is_size=True)


def seconds_a_row(side: Checkout, model: str, machines: int, count: int, is_long: bool) -> float:
    requests = requests_of(range(machines), is_long)
    with _watching(side, train_fleet(side, model, machines, is_long)) as (process, client):
        first = _send(client, islice(requests, 7))  # These load the models.
        before = cpu_seconds(process)
        scored = _send(client, islice(requests, count)) - first
        return (cpu_seconds(process) - before) / scored


def memory(side: Checkout) -> float:
    sizes = []
    with _watching(side, train_fleet(side, "auto", 2000)) as (process, client):
        for first in (0, 1000):
            _send(client, islice(requests_of(range(first, first + 1000)), 7))
            sizes.append(process.memory_info().rss)
    return float(sizes[1] + 8 * (sizes[1] - sizes[0]))


@contextmanager
def _watching(side: Checkout, model: Path) -> Iterator[tuple[psutil.Process, Client]]:
    command = *SENSORBENCH, "watch", model, "--http", str(port := free_port())
    environment = side.environment() | ONE_THREAD
    with psutil.Popen(command, cwd=model.parent, env=environment, stderr=subprocess.DEVNULL) as one:
        try:
            wait_until_up(one, port)
            yield one, Client(f"http://127.0.0.1:{port}")
        finally:
            one.kill()


def _send(client: Client, requests: Iterator[str]) -> int:
    """Send as fast as the watch scores. Return its count of rows, once it has scored all."""
    end, headers = time.monotonic() + MOST_SECONDS, {"Content-Type": "application/json"}
    for number, body in enumerate(requests):
        client.ask("POST", "/rows", data=body, headers=headers).raise_for_status()
        while number % 5 == 4 and client.get("/health")["waiting_bytes"] > WAITING_BYTES:
            time.sleep(0.5)
        if time.monotonic() > end:
            break
    while (health := client.get("/health"))["waiting_bytes"]:
        time.sleep(0.5)
    require(sum(health["rows"].values()) == health["rows"]["scored"], "some rows were not scored")
    return int(health["rows"]["scored"])
