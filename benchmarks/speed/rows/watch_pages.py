"""`review` and the watch's pages: a year of one machine, 1,000 machines and 100,000 incidents."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.checkouts import fresh_checkouts
from benchmarks.watch.fleet import START, made_up_rows, requests_of, train_fleet
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.review import score_files
from tests.harness.watch.plant import watched

YEAR_ROWS, MACHINES, INCIDENTS, MARKS = 525_600, 1000, 100_000, 1000
PATHS = (
    "/health",
    "/machines",
    "/incidents?open=false&limit=31",
    "/incidents?open=false&limit=31&mark=true&search=m1&day=2025-03-01",
    "/incidents",
    "/incidents/1",
    "/chart?unit=M0&last=86400",
    "/chart?unit=M0",
    "/periods.csv",
    "/metrics",
)


def compare(bench: Bench) -> Iterator[Comparison]:
    side, _ = fresh_checkouts()
    tenth, whole = (
        _times(train_fleet(side, "auto", MACHINES // divisor), divisor, bench)
        for divisor in (10, 1)
    )
    for shape, seconds in whole.items():
        yield Comparison(shape, seconds, {"a tenth of each": tenth[shape]})


def _times(model: Path, divisor: int, bench: Bench) -> dict[str, float]:
    machines, file = MACHINES // divisor, model.parent / "past.csv"
    times = pd.date_range(end=START, periods=YEAR_ROWS // divisor, freq="min")
    past = made_up_rows(len(times)).assign(time=times, unit="M0")
    past.loc[np.arange(len(past)) % 10_000 > 9_900, "sensor0"] += 5
    past.to_csv(file, index=False)
    with watched(model, model.parent / "state", is_review=True, kept_bytes=2**50) as watch:
        headers = {"Content-Type": "application/json"}
        for body in islice(requests_of(range(1, machines)), 7):
            watch.ask("POST", "/rows", data=body, headers=headers)
        watch.engine.catch_up(600)
        watch.engine.store_all(600)
        watch.engine.context.ledger.set_fact("done", 0)  # `review` takes no live watch's folder.
        began = time.process_time()
        score_files(watch.engine, [file], None)
        found = {"`review`": time.process_time() - began}
        with watch.engine.paused() as context, context.ledger.transaction():
            _add_incidents(context.ledger, machines, INCIDENTS // divisor)
        watch.post("/incidents/2/mark", {"mark": True, "kind": "leak"})
        return found | {
            f"`{path}`": bench.time(partial(watch.ask, "GET", path)).seconds for path in PATHS
        }


def _add_incidents(ledger: Ledger, machines: int, count: int) -> None:
    for number in range(count):
        start, row = START - pd.Timedelta(minutes=5 * number), 10**7 + 10 * number
        times = dict.fromkeys(["seconds", "end_seconds"], start.timestamp())
        ledger.add(
            "incidents",
            machine=f"M{number % machines}",
            first_row=row,
            last_row=row + 5,
            start=str(start),
            end=str(start),
            sensors='["sensor0"]',
            open=False,
            mark=None if number % (INCIDENTS // MARKS + 1) else "true",
            **times,
        )
