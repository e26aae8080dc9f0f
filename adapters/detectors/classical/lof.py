"""The local outlier factor: how much sparser it is around a row than around its neighbours."""

from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.classical.base import ClassicalDetector
from sensorbench.adapters.detectors.rows import distinct
from sensorbench.adapters.kernels.classical.neighbours import Neighbours
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.wide import READING_BITS, compact
from sensorbench.adapters.sharing import in_trial_cache, shared
from sensorbench.adapters.space import Choice, Space

TUNED_NEIGHBOURS = (5, 10, 20, 40)


class Lof(ClassicalDetector):
    """The local outlier factor among the distinct training rows; about 1 for a normal row.

    Parameters
    ----------
    n_neighbors
        How many of the nearest training rows a row's density is compared with.
    """

    max_fit_rows: ClassVar[int | None] = 20_000
    holds_training_rows: ClassVar[bool] = True

    n_neighbors: int = 20

    def fit_rows(self, rows: Floats) -> None:
        self.require_count("n_neighbors")
        self.index_ = _index(rows)
        points = self.index_.points
        self.neighbours_ = min(self.n_neighbors, len(points) - 1)
        if self.neighbours_:
            # Each point finds itself first.
            distances, places = self._nearest(points, 1)
            self.radii_ = distances[:, self.neighbours_].copy()
            reach = np.maximum(distances, self.radii_[places])[:, 1 : self.neighbours_ + 1]
            self.densities_ = 1 / reach.mean(axis=1)

    def score_rows(self, rows: Floats) -> Floats:
        if not self.neighbours_:  # all training rows were alike
            scores: Floats = 1 + np.linalg.norm(rows - self.index_.points, axis=1)
            return scores
        return _factors(*self._nearest(rows), self.neighbours_, self.radii_, self.densities_)

    def search_space(self) -> Space:
        return super().search_space() | {"n_neighbors": Choice(*TUNED_NEIGHBOURS)}

    def _nearest(self, rows: Floats, extra: int = 0) -> tuple[Floats, Ints]:
        """Return at least the neighbours needed: in tuning, enough for every trial."""
        count = max(self.n_neighbors, *TUNED_NEIGHBOURS) if in_trial_cache() else self.n_neighbors
        return _search(self.index_, rows, min(count + extra, len(self.index_.points)))


@shared
def _index(rows: Floats) -> Neighbours:
    return Neighbours.among(compact(distinct(rows)[0], READING_BITS))


_search = shared(Neighbours.search)


@kernel
def _factors(
    distances: Floats, places: Ints, count: int, radii: Floats, densities: Floats
) -> Floats:
    factors = np.empty(len(distances))
    for row in range(len(distances)):
        reach = density = 0.0
        for rank in range(count):
            reach += max(distances[row, rank], radii[places[row, rank]])
            density += densities[places[row, rank]]
        factors[row] = reach * density / count**2
    return factors
