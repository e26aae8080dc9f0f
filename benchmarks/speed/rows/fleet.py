"""`auto` on a fleet, on two cores beside one. It needs an idle machine."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.cases import plant
from benchmarks.speed.commands import sensorbench

MACHINES, ROWS, CHANNELS = 60, 25_000, 38
COMMANDS = {
    "benchmark": "benchmark --datasets fleet --models auto --no-register --fresh",
    "train": "train auto fleet --name fleet --fresh",
}


def compare(bench: Bench) -> Iterator[Comparison]:
    cores = psutil.Process().cpu_affinity()[:2]
    with tempfile.TemporaryDirectory() as name:
        _write(folder := Path(name))
        warm_up = "benchmark --datasets fleet/0 --models auto --no-register"
        sensorbench(warm_up, folder)
        for title, words in COMMANDS.items():
            runs, boards = [], []
            for count in (1, 2):
                runs.append(sensorbench(words, folder, cores[:count]))
                boards.append(pd.read_csv(folder / "results" / "leaderboard.csv").vus_pr)
            require(boards[0].equals(boards[1]), "on one core and on two")
            one, two = runs
            shape = f"`{title}`, {MACHINES} machines of {ROWS:,} + {ROWS:,} rows x {CHANNELS}"
            note = f"CPU {two.cpu_seconds:.0f} s against {one.cpu_seconds:.0f} s"
            yield Comparison(shape, two.seconds, {"one core": one.seconds}, note)


def _write(folder: Path) -> None:
    is_fault = np.arange(ROWS) % 5000 >= 4900
    for machine in range(MACHINES):
        rows = pd.DataFrame(plant(2 * ROWS, CHANNELS, machine)).add_prefix("s")
        test = rows[ROWS:].assign(s0=rows.s0[ROWS:] + 4 * is_fault, label=is_fault.astype(int))
        (own := folder / "fleet" / str(machine)).mkdir(parents=True)
        rows[:ROWS].to_parquet(own / "train.parquet", index=False)
        test.to_parquet(own / "test.parquet", index=False)
