"""Classical detectors, scoring 20,000 rows (training rows x channels)."""

from collections.abc import Iterator
from functools import partial

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.detectors import pairs


def compare(bench: Bench) -> Iterator[Comparison]:
    for pair in pairs():
        ours = bench.time(partial(pair.ours.decision_function, pair.rows))
        theirs = bench.time(partial(pair.theirs, pair.rows))
        yield Comparison(pair.shape, ours.seconds, {"scikit-learn": theirs.seconds}, pair.agreement)
