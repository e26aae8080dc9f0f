"""What the default detectors write, untuned, for 2,000 channels, beside the first release."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import plant
from benchmarks.speed.checkouts import RELEASE, SENSORBENCH, Checkout, fresh_checkouts, stored_bytes

TARGET = "under 100 MB"
ROWS, CHANNELS = 800, 2000
"""Of training, and as many of test: 26 MB as numbers."""


def compare(bench: Bench) -> Iterator[Comparison]:
    ours, release = map(written, fresh_checkouts())
    yield Comparison(f"{ROWS} + {ROWS} x {CHANNELS:,}", ours, {RELEASE: release}, is_size=True)


def written(side: Checkout) -> int:
    """Return the bytes of one benchmark's runs, report and registered model."""
    folder = side.workspace("work")
    train, test = (pd.DataFrame(plant(ROWS, CHANNELS, seed)).add_prefix("s") for seed in (0, 1))
    is_fault = np.arange(ROWS) % 200 >= 180
    test.loc[is_fault, "s0":"s7"] += 8
    for name, table in {"train": train, "test": test.assign(label=is_fault.astype(int))}.items():
        (folder / "wide" / name).mkdir(parents=True)
        table.to_parquet(folder / "wide" / name / "rows.parquet")
    side.run(*SENSORBENCH, "benchmark", "--datasets", "wide", "--trials", "0", cwd=folder)
    return stored_bytes(folder)
