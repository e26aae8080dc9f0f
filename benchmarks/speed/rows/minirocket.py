"""`minirocket`, fit and predict (training + test cases x channels x length)."""

from collections.abc import Iterator

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import gestures
from benchmarks.speed.classifiers import beside_peers

SHAPES = (
    (20, 20, 1, 60),
    (67, 300, 1, 24),
    (128, 128, 1, 300),
    (128, 128, 6, 100),
    (24, 24, 255, 40),
    (24, 24, 1, 3000),
    (1000, 200, 3, 30),
)


def compare(bench: Bench) -> Iterator[Comparison]:
    for shape in SHAPES:
        yield beside_peers(bench, "minirocket", gestures(*shape), n_kernels=10_000)
