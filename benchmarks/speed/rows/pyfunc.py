"""A pyfunc model's `predict` beside `report`, with `auto` (rows x channels)."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mlflow
import pandas as pd

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.cases import plant
from benchmarks.speed.commands import sensorbench

CHANNELS = 25


def compare(bench: Bench) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        _log(20_000, 0).to_csv(Path(name, "log.csv"), index=False)
        sensorbench("train auto log.csv --name pump", Path(name))
        model = mlflow.pyfunc.load_model(str(next(Path(name).rglob("MLmodel")).parent))
    schema = model.metadata.get_input_schema()
    for count in (20_000, 200_000):
        rows = _log(count, 1)
        ours = bench.time(partial(model.predict, rows))
        plain = bench.time(partial(model.get_raw_model().report, rows))
        require(ours.answer.score.equals(plain.answer.score), "the scores")
        check = bench.time(partial(mlflow.models.validate_schema, rows, schema)).seconds
        note = f"MLflow's check of the cells takes {check / ours.seconds:.0%}"
        yield Comparison(f"{count:,} x {CHANNELS}", ours.seconds, {"`report`": plain.seconds}, note)


def _log(rows: int, seed: int) -> pd.DataFrame:
    log = pd.DataFrame(plant(rows, CHANNELS, seed)).add_prefix("s")
    return log.assign(time=pd.date_range("2026", periods=rows, freq="s"))
