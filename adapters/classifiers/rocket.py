"""ROCKET: random convolutions, then a linear model."""

import numpy as np

from sensorbench.adapters.arrays import Cases, Floats, Ints
from sensorbench.adapters.classifiers.base import Classifier
from sensorbench.adapters.kernels.rocket.convolution import Kernels, transform
from sensorbench.adapters.kernels.rocket.linear import Design, fit_linear, prepare
from sensorbench.adapters.kernels.rocket.random_kernels import draw_rocket
from sensorbench.adapters.kernels.series import CASE_SCALINGS, PackedCases, Packer
from sensorbench.adapters.sharing import shared
from sensorbench.adapters.space import Choice, Space

_CASES_PER_BATCH = 256


class RocketClassifier(Classifier):
    """Ridge on two features of each kernel; logistic regression where cases are many.

    Lengths may differ. The dilations suit the median length of the training cases.

    Parameters
    ----------
    n_kernels
        The number of random convolutions, which give two features each.
    alpha
        The strength of the penalty. By default ridge finds it by leave-one-out.
    scaling
        `none`, `standard` (by the training cases) or `per-case` (by each case itself).
    """

    n_kernels: int = 10_000
    alpha: float | None = None
    scaling: str = "standard"

    def search_space(self) -> Space:
        return {
            "n_kernels": Choice(10_000, 2_000),
            "alpha": Choice(None, 1e2, 1e4, 1e5),
            "scaling": Choice(*CASE_SCALINGS),
        }

    def draw_kernels(self, series: PackedCases, steps: int) -> Kernels:
        """Return the kernels for these training cases, whose typical length is `steps`."""
        return draw_rocket(self.n_kernels, steps, series.width, self.random_state)

    def fit_cases(self, cases: Cases, classes: Ints) -> None:
        self.require_count("n_kernels")
        self.require_one_of("scaling", *CASE_SCALINGS)
        if self.alpha is not None:
            self.require_positive("alpha")
        self.packer_ = Packer.fit(cases, self.scaling)
        series = self.packer_(cases)
        self.kernels_ = self.draw_kernels(series, int(np.median(series.lengths)))
        self.linear_ = fit_linear(_design(series, self.kernels_), classes, self.alpha).compact()

    def predict_cases(self, cases: Cases) -> Ints:
        classes: Ints = self.score_cases(cases).argmax(axis=1)
        return classes

    def score_cases(self, cases: Cases) -> Floats:
        """Return (case, class) scores, of which the highest wins."""
        answers = []
        for start in range(0, len(cases), _CASES_PER_BATCH):
            series = self.packer_(cases[start : start + _CASES_PER_BATCH])
            answers.append(self.linear_.scores(_features(series, self.kernels_)))
        return np.concatenate(answers)


_features = shared(transform)


@shared
def _design(series: PackedCases, kernels: Kernels) -> Design:
    return prepare(transform(series, kernels))
