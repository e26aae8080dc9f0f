"""The peak memory of all of a command's processes, with `auto` on a CSV file of 20 channels."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import plant
from benchmarks.speed.commands import sensorbench

SHORT, LONG, CHANNELS = 2_000_000, 5_000_000, 20


def compare(bench: Bench) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (SHORT, LONG):
            log = pd.DataFrame(plant(rows, CHANNELS, 0).round(4)).add_prefix("s")
            log["time"] = pd.date_range("2026", periods=rows, freq="s", unit="s")
            pyarrow.csv.write_csv(pa.table(log), folder / "log.csv")
            table = {"the table": int(log.memory_usage().sum())}
            del log
            train = "train auto log.csv --name pump"
            for words, status, beside in (
                (f"{train} --memory-limit 1GB", 2, {"the limit": 10**9}),
                (train, 0, table),
                ("predict pump log.csv", 0, table),
            ):
                peak = sensorbench(words, folder, status=status).memory
                note = f"{peak / min(beside.values()):.2f} times as much"
                yield Comparison(f"`{words}`, {rows:,} rows", peak, beside, note, is_size=True)
