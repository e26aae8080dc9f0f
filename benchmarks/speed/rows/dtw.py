"""`dtw`, exact nearest neighbour, fit and predict (training + test cases x channels x length)."""

from collections.abc import Iterator

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import gestures
from benchmarks.speed.classifiers import beside_peers

SHAPES = (
    (20, 20, 1, 60),
    (67, 300, 1, 24),
    (128, 16, 1, 200),
    (128, 24, 6, 100),
    (128, 24, 24, 51),
    (40, 16, 255, 40),
    (20, 4, 2, 1000),
    (2000, 16, 3, 30),
    # The kernels were never tuned on these.
    (50, 60, 1, 137),
    (75, 75, 12, 29),
    (33, 20, 3, 206),
)


def compare(bench: Bench) -> Iterator[Comparison]:
    for band in (1.0, 0.1):
        for shape in SHAPES:
            yield beside_peers(bench, "dtw", gestures(*shape), band=band)
