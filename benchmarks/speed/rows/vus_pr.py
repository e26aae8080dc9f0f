"""VUS-PR with a largest buffer of 100."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.peers.metrics import tsb_ad_vus_pr
from sensorbench.harness.metrics import vus_pr

ROWS_AND_EVENTS = ((1_000, 2), (100_000, 3), (100_000, 40))


def compare(bench: Bench) -> Iterator[Comparison]:
    for rows, events in ROWS_AND_EVENTS:
        random = np.random.default_rng(events)
        labels = np.zeros(rows, np.int64)
        for start in random.integers(rows, size=events):
            labels[start : start + random.integers(5, 150)] = 1
        scores = random.normal(labels * 1.5)
        shape = f"{rows:,} rows, {events} events"
        ours = bench.time(partial(vus_pr, labels, scores, max_buffer=100))
        theirs = bench.time_peer(tsb_ad_vus_pr, labels, scores, 100, warm_up=(labels, scores, 1))
        require(abs(ours.answer - theirs.answer) < 1e-9, f"VUS-PR on {shape}")
        yield Comparison(shape, ours.seconds, {"TSB-AD": theirs.seconds}, "equal to 1e-9")
