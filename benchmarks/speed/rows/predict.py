"""`sensorbench predict` with `auto` on 1,000 rows by 10, beside the first release."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import plant
from benchmarks.speed.checkouts import RELEASE, SENSORBENCH, Checkout, fresh_checkouts

TARGET = "2x each"


def compare(bench: Bench) -> Iterator[Comparison]:
    ours, release = map(_times, fresh_checkouts())
    for shape, seconds in ours.items():
        yield Comparison(shape, seconds, {RELEASE: release[shape]})


def _times(side: Checkout) -> dict[str, float]:
    folder = side.workspace("work")
    for seed, (name, rows) in enumerate({"normal.csv": 10_000, "rows.csv": 1000}.items()):
        pd.DataFrame(plant(rows, 10, seed)).add_prefix("s").to_csv(folder / name, index=False)
    side.run(*SENSORBENCH, "train", "auto", "normal.csv", "--name", "pump", cwd=folder)
    command = *SENSORBENCH, "predict", "models:/pump@champion", "rows.csv"
    empty = str(side.workspace("kernels"))
    first, *later = (side.run(*command, cwd=folder, NUMBA_CACHE_DIR=empty) for _ in range(4))
    return {"Nothing compiled": first.seconds, "Compiled": min(ran.seconds for ran in later)}
