"""`dtw` and `rocket`, one case at a time (time for all the test cases)."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import gestures
from benchmarks.speed.classifiers import beside_peers
from benchmarks.speed.peers.classifiers import one_at_a_time

SHAPES = ((30, 8, 1, 24), (50, 8, 1, 150), (40, 8, 6, 100), (20, 8, 255, 40))
MODELS = (("dtw", {"band": 1.0}), ("dtw", {"band": 0.1}), ("rocket", {"n_kernels": 10_000}))


def compare(bench: Bench) -> Iterator[Comparison]:
    for name, options in MODELS:
        for shape in SHAPES:
            line = beside_peers(bench, name, gestures(*shape), one_at_a_time, **options)
            yield replace(line, shape=f"`{name}` {line.shape}")
