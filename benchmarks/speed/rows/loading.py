"""Loading long tables, waveforms and a database, beside plain pandas scripts."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.cases import plant
from sensorbench.datasets.reading import Layout, read_table
from sensorbench.datasets.reading.waveforms import features

SENSORS, RATE, SAMPLES = 20, 10_000, 1000


def compare(bench: Bench) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows, order in (
            (5000, "time"),
            (50_000, "time"),
            (250_000, "time"),
            (50_000, "sensor"),
        ):
            yield _long_table(bench, folder / "long.csv", rows, order)
        for seconds in (30, 300):
            yield _waveform(bench, folder / "waveform.csv", seconds)
        for rows in (10_000, 100_000):
            yield _database(bench, folder / f"{rows}.db", rows)


def _log(rows: int) -> pd.DataFrame:
    frame = pd.DataFrame(plant(rows, SENSORS, 0)).astype(float).round(3).add_prefix("s")
    return frame.assign(time=pd.date_range("2025", periods=rows, freq="s").astype(str))


def _long_table(bench: Bench, path: Path, rows: int, order: str) -> Comparison:
    long = _log(rows).melt("time", var_name="sensor")
    long.sort_values(order, kind="stable").to_csv(path, index=False)

    def pivot() -> pd.DataFrame:
        readings = pd.read_csv(path, parse_dates=["time"])
        return readings.pivot(index="time", columns="sensor", values="value").ffill()

    ours, peer = bench.time(lambda: read_table(path).rows), bench.time(pivot)
    require(np.allclose(ours.answer, peer.answer[ours.answer.columns]), "the pivot")
    shape = f"Long table, {len(long):,} readings by {order}"
    return Comparison(shape, ours.seconds, {"pandas": peer.seconds})


def _waveform(bench: Bench, path: Path, seconds: int) -> Comparison:
    count = seconds * RATE
    samples = np.random.default_rng(0).normal(size=count).round(4)
    pyarrow.csv.write_csv(pa.table({"time": np.arange(1, count + 1) / RATE, "x": samples}), path)
    layout = Layout(step=SAMPLES / RATE, waveforms=("x",))
    ours = bench.time(lambda: read_table(path, layout).rows)
    peer = bench.time(lambda: features(pd.read_csv(path)["x"].to_numpy().reshape(-1, SAMPLES)))
    require(np.allclose(ours.answer, peer.answer.T), "the features")
    note = "The script takes the same features, and does not look at the times"
    return Comparison(
        f"Waveform, {seconds} s at 10 kHz", ours.seconds, {"pandas": peer.seconds}, note
    )


def _database(bench: Bench, path: Path, rows: int) -> Comparison:
    with closing(sqlite3.connect(path)) as connection:
        _log(rows).to_sql("log", connection, index=False)
    url, query, settings = f"sqlite:///{path}", "SELECT * FROM log", path.with_suffix(".yaml")
    settings.write_text(f"sql: {url}\nquery: {query}\n")
    ours = bench.time(lambda: read_table(settings).rows)
    peer = bench.time(lambda: pd.read_sql(query, url, index_col="time", parse_dates=["time"]))
    require(np.allclose(ours.answer, peer.answer), "the database's rows")
    return Comparison(f"SQLite, {rows:,} rows", ours.seconds, {"pandas": peer.seconds})
