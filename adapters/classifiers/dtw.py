"""Nearest neighbours under dynamic time warping."""

from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Cases, Ints
from sensorbench.adapters.classifiers.base import Classifier
from sensorbench.adapters.kernels.dtw.cases import arrange, nearest
from sensorbench.adapters.kernels.dtw.common import search_depth
from sensorbench.adapters.kernels.series import CASE_SCALINGS, Packer
from sensorbench.adapters.space import Choice, Space


class DtwClassifier(Classifier):
    """Votes among the training cases that are nearest under DTW. Lengths may differ.

    Parameters
    ----------
    n_neighbors
        How many of the nearest training cases vote.
    band
        How far the path may stray from the diagonal, as a share of the length. 1 is no band.
    warping
        `dependent`: one path serves all channels. `independent`: each channel has its own.
    scaling
        `none`, `standard` (by the training cases) or `per-case` (by each case itself).
    """

    holds_training_rows: ClassVar[bool] = True

    n_neighbors: int = 1
    band: float = 1.0
    warping: str = "dependent"
    scaling: str = "none"

    def search_space(self) -> Space:
        return {
            "n_neighbors": Choice(1, 3, 5, 7),
            "band": Choice(1.0, 0.2, 0.1, 0.03),
            "warping": Choice("dependent", "independent"),
            "scaling": Choice(*CASE_SCALINGS),
        }

    def fit_cases(self, cases: Cases, classes: Ints) -> None:
        self.require_count("n_neighbors")
        self.require_one_of("warping", "dependent", "independent")
        self.require_one_of("scaling", *CASE_SCALINGS)
        self.require_within("band", 0, 1)
        self.packer_ = Packer.fit(cases, self.scaling)
        self.references_ = arrange(self.packer_(cases), classes)
        self.case_classes_ = classes

    def predict_cases(self, cases: Cases) -> Ints:
        depth = min(search_depth(self.n_neighbors), len(self.case_classes_))
        independent = self.warping == "independent"
        _, neighbours = nearest(
            self.packer_(cases), self.references_, depth, self.band, independent
        )
        if self.n_neighbors == 1:
            return self.case_classes_[neighbours[:, 0]]
        votes = self.case_classes_[neighbours[:, : self.n_neighbors]]
        rows = np.arange(len(votes))[:, None]
        tally = np.zeros((len(votes), len(self.classes_)), np.int64)
        np.add.at(tally, (rows, votes), 1)
        # Of classes with equally many votes, that of the nearer neighbour wins.
        winners: Ints = votes[rows[:, 0], tally[rows, votes].argmax(axis=1)]
        return winners
