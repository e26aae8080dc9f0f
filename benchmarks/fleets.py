"""How quickly a fleet is loaded, and its interleaved rows are read and parted by machine.

python -m benchmarks.fleets [MACHINES]
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensorbench.datasets import load
from sensorbench.datasets.reading import Schema
from sensorbench.datasets.reading.batches import Batch
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.machines import Machines

CHANNELS = [f"sensor{number}" for number in range(38)]
TRAINING_ROWS, ROUNDS = 200, 5


def fleet_rows(machines: int, first: int, count: int) -> pd.DataFrame:
    """Return a row of every machine for each of so many seconds."""
    values = np.random.default_rng(first).normal(size=(machines * count, len(CHANNELS))).round(4)
    seconds = pd.to_datetime(1_767_225_600 + first + np.arange(count), unit="s").astype(str)
    names = [f"P{number}" for number in range(machines)]
    rows = pd.DataFrame(values, columns=CHANNELS)
    return rows.assign(time=np.repeat(seconds, machines), asset=names * count)


def rows_a_second(take: Callable[[Any], Batch], batches: list[Any]) -> float:
    """Time all batches but the first, which settles the columns."""
    take(batches[0])
    began = time.process_time()
    rows = sum(len(piece.values) for batch in batches[1:] for piece in take(batch).pieces)
    return rows / (time.process_time() - began)


def main(machines: int) -> None:
    history = fleet_rows(machines, 0, TRAINING_ROWS)
    with tempfile.TemporaryDirectory() as folder:
        history.to_parquet(table := Path(folder, "fleet.parquet"))
        (files := Path(folder, "files")).mkdir()
        for name, own in history.groupby("asset"):
            own.drop(columns="asset").to_parquet(files / f"{name}.parquet", index=False)
        for title, path in (("a file each", files), ("one table", table)):
            began = time.process_time()
            dataset = load(path)
            print(f"Loading, {title}: {time.process_time() - began:.1f} s")
    schema = Schema.from_json(dataset.reading["schema"])

    known = Machines(dict.fromkeys(history.asset.unique(), CHANNELS), "asset")
    rounds = [fleet_rows(machines, TRAINING_ROWS + n, 1) for n in range(1 + ROUNDS)]
    wide = [json.loads(rows.to_json(orient="records")) for rows in rounds]
    long = [rows.melt(["time", "asset"], var_name="tag").to_dict("records") for rows in rounds]
    lines = [rows.to_csv(index=False, header=rows is rounds[0]).splitlines(True) for rows in rounds]
    for title, method, batches in (
        ("wide records", Feed.records, wide),
        ("long records", Feed.records, long),
        ("CSV lines", Feed.lines, lines),
        ("one record a batch", Feed.records, [[record] for record in wide[0][:200]]),
    ):
        take = partial(method, Feed(schema, "the fleet", known))
        print(f"Routing, {title}: {rows_a_second(take, batches):,.0f} rows a second")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
