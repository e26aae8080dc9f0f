"""A large fleet by HTTP, with the watch held to one core: its pace and its memory.

    python -m benchmarks.watch.fleet [--machines 1000] [--rows 10000000] [--table FILE]

`auto` is trained once, and stands in for every machine's model. The watch loads it anew for each,
so the memory is that of as many models. Each machine reads the rows from another place on.
"""

import argparse
import json
import shutil
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.watch.process import cpu_seconds, running
from sensorbench.datasets.own.settings import Settings
from sensorbench.harness.packaging.bundle import DATA, Bundle
from sensorbench.harness.tracking.store import open_store
from sensorbench.harness.train import train
from tests.harness.helpers import free_port
from tests.harness.watch.plant import Client

CHANNELS, TRAINING_ROWS, START = 38, 10_000, pd.Timestamp("2026-01-01")
REPORTS = 10
WAITING_BYTES = 50 * 2**20
"""The sender holds back beyond this, so that a slow machine is measured and not flooded."""


def made_up_rows(count: int) -> pd.DataFrame:
    """Sensors that follow five slow causes."""
    generator = np.random.default_rng(0)
    causes = np.sin(np.arange(count)[:, None] / [7.0, 11.0, 37.0, 101.0, 229.0])
    values = causes @ generator.normal(size=(5, CHANNELS))
    values += generator.normal(0, 0.1, values.shape)
    return pd.DataFrame(values).add_prefix("sensor")


def make_fleet(normal: pd.DataFrame, machines: int, folder: Path) -> None:
    """Store a model of so many machines, named M0 and so on."""
    times = pd.date_range(end=START, periods=len(normal), freq="min")
    normal.assign(time=times, unit="M0").to_csv("normal.csv", index=False)
    train("auto", [Path("normal.csv")], "fleet", trials=0, settings=Settings(unit="unit"))
    location = open_store().client.get_model_version_download_uri("fleet", "1")
    shutil.copytree(Path(location, DATA), folder / DATA)
    manifest = Bundle(folder / DATA).manifest
    units = [replace(manifest.units[0], name=f"M{number}") for number in range(machines)]
    replace(manifest, units=units).write(folder / DATA)


def request(readings: list[str], machines: int, first: int, count: int) -> str:
    """Return records from number `first` on. The machines take turns."""
    records, stamps = [], {}
    for number in range(first, first + count):
        row, machine = divmod(number, machines)
        if row not in stamps:
            stamps[row] = str(START + pd.Timedelta(minutes=row + 1))
        cells = readings[(row + 7 * machine) % len(readings)]
        records.append(f'{{"time":"{stamps[row]}","unit":"M{machine}",{cells[1:]}')
    return f"[{','.join(records)}]"


def drive(
    process: psutil.Process, client: Client, readings: list[str], options: argparse.Namespace
) -> None:
    sent, peak, stage = 0, 0, options.rows // REPORTS
    began = time.monotonic()
    last = {"rows": 0, "cpu": cpu_seconds(process), "time": began}
    print("      rows  rows/CPU s  rows/s  waiting rows  memory MB  peak MB")
    while last["rows"] < options.rows:
        health = client.get("/health")
        done, memory = sum(health["rows"].values()), process.memory_info().rss
        peak = max(peak, memory)
        due = min(int((time.monotonic() - began) * options.rate), options.rows, sent + 10_000)
        while sent < due and health["waiting_bytes"] < WAITING_BYTES:
            count = min(1000, due - sent)
            body = request(readings, options.machines, sent, count)
            headers = {"Content-Type": "application/json"}
            client.ask("POST", "/rows", data=body, headers=headers).raise_for_status()
            sent += count
        if done >= min(last["rows"] + stage, options.rows):
            now = {"rows": done, "cpu": cpu_seconds(process), "time": time.monotonic()}
            rows, cpu, seconds = (now[key] - last[key] for key in now)
            print(
                f"{done:10,} {rows / cpu:11,.0f} {rows / seconds:7,.0f} {sent - done:13,} "
                f"{memory / 1e6:10,.0f} {peak / 1e6:8,.0f}",
                flush=True,
            )
            last = now
        time.sleep(0.2)
    print(json.dumps(health["rows"]), f"{len(client.get('/incidents')):,} incidents")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rate", type=float, default=5000, help="rows offered a second")
    parser.add_argument("--table", type=Path, help="a Parquet file of one machine's readings")
    options = parser.parse_args()
    table = pd.read_parquet(options.table) if options.table else made_up_rows(3 * TRAINING_ROWS)
    table = table.astype(float).round(4)
    readings = table[TRAINING_ROWS:].to_json(orient="records", lines=True).splitlines()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make_fleet(table[:TRAINING_ROWS], options.machines, Path("model"))
        with running("model", port := free_port(), Path()) as process:
            core = [max(process.cpu_affinity())]
            for thread in process.threads():
                psutil.Process(thread.id).cpu_affinity(core)
            drive(process, Client(f"http://127.0.0.1:{port}"), readings, options)
        files = sum(path.stat().st_size for path in Path("state").rglob("*.parquet"))
        own = sum(path.stat().st_size for path in Path("state").rglob("*.db*"))
        print(f"On disk: {files / 1e6:,.0f} MB of recent rows, {own / 1e6:,.0f} MB of databases")


if __name__ == "__main__":
    main()
