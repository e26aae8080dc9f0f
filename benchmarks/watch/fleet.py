"""A fleet of any size, and its rows as requests.

A model is trained once, and stands in for every machine's. The watch loads it anew for each, so the
memory is that of as many models. Each machine reads the rows from another place on.
"""

import json
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.checkouts import SENSORBENCH, Checkout
from sensorbench.harness.packaging.bundle import DATA, MANIFEST

CHANNELS, TRAINING_ROWS, START = 38, 10_000, pd.Timestamp("2026-01-01")
REQUEST_ROWS = 10


def made_up_rows(length: int) -> pd.DataFrame:
    """Sensors that follow five slow causes."""
    generator = np.random.default_rng(0)
    causes = np.sin(np.arange(length)[:, None] / [7.0, 11.0, 37.0, 101.0, 229.0])
    values = causes @ generator.normal(size=(5, CHANNELS))
    values += generator.normal(0, 0.1, values.shape)
    return pd.DataFrame(values).add_prefix("sensor").round(4)


def train_fleet(side: Checkout, model: str, machines: int, is_long: bool = False) -> Path:
    """Return the folder of a model of so many machines, named M0 and so on."""
    folder = side.workspace(f"{model} {machines} {is_long}")
    times = pd.date_range(end=START, periods=TRAINING_ROWS, freq="min")
    normal = made_up_rows(TRAINING_ROWS).assign(time=times, unit="M0")
    if is_long:
        normal = normal.melt(["time", "unit"], var_name="tag").sort_values("time", kind="stable")
    normal.to_csv(folder / "normal.csv", index=False)
    (folder / "normal.yaml").write_text("unit: unit")
    options = "--settings", "normal.yaml", "--name", "fleet", "--trials", "0"
    side.run(*SENSORBENCH, "train", model, "normal.csv", *options, cwd=folder)
    [stored] = folder.rglob(MANIFEST)
    shutil.copytree(stored.parent, data := folder / "fleet" / DATA)
    manifest = json.loads(stored.read_text())
    manifest["units"] = [manifest["units"][0] | {"name": f"M{n}"} for n in range(machines)]
    (data / MANIFEST).write_text(json.dumps(manifest))
    return data.parent


def requests_of(machines: range, is_long: bool = False) -> Iterator[str]:
    """Yield JSON without end. Each request has the next few rows of every one of these machines."""
    rows = made_up_rows(3 * TRAINING_ROWS)[TRAINING_ROWS:].to_dict("records")
    endings = [
        [f'"tag":"{tag}","value":{value}}}' for tag, value in row.items()]
        if is_long
        else [json.dumps(row, separators=(",", ":"))[1:]]
        for row in rows
    ]
    for first in count(0, REQUEST_ROWS):
        times = {
            n: str(START + pd.Timedelta(minutes=n + 1)) for n in range(first, first + REQUEST_ROWS)
        }
        records = (
            f'{{"time":"{time}","unit":"M{machine}",{ending}'
            for row, time in times.items()
            for machine in machines
            for ending in endings[(row + 7 * machine) % len(endings)]
        )
        yield f"[{','.join(records)}]"
