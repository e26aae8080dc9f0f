"""A few hashes that tell whether two datasets share recordings, without their files."""

from sensorbench.datasets import Dataset
from sensorbench.datasets.overlap import run_hashes

FIRST_ROWS, MOST_RECORDINGS = 2000, 200
"""Copies of a recording begin alike, and hashing a million rows would take seconds."""
KEPT_HASHES = 256


def dataset_sketch(dataset: Dataset) -> tuple[int, ...]:
    """Return the smallest hashes of the dataset's readings, which its copies would keep too."""
    recordings = [each for unit in dataset.units for each in (*unit.train, *unit.test)]
    starts = (each.cut(0, FIRST_ROWS) for each in recordings[:MOST_RECORDINGS])
    return tuple(sorted(run_hashes(starts))[:KEPT_HASHES])
