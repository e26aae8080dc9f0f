"""Classical detectors, one streamed row (training rows x channels)."""

from collections.abc import Iterator

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.detectors import Score, pairs
from sensorbench.adapters.arrays import Floats

ROWS = 20


def compare(bench: Bench) -> Iterator[Comparison]:
    for pair in pairs():
        rows = [row[None] for row in pair.rows[:ROWS]]
        ours, theirs = (_each(bench, f, rows) for f in (pair.ours.stream().update, pair.theirs))
        yield Comparison(pair.shape, ours, {"scikit-learn": theirs}, pair.agreement)


def _each(bench: Bench, score: Score, rows: list[Floats]) -> float:
    return bench.time(lambda: [score(row) for row in rows]).seconds / len(rows)
