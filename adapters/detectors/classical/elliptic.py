"""The Mahalanobis distance under a covariance that stray training rows cannot bend."""

from typing import ClassVar

import numpy as np
from scipy.special import chdtr, chdtri

from sensorbench.adapters.arrays import Flags, Floats
from sensorbench.adapters.detectors.classical.base import ClassicalDetector
from sensorbench.adapters.detectors.classical.mixture import Mixture, Ridge
from sensorbench.adapters.detectors.rows import variances
from sensorbench.adapters.sharing import shared
from sensorbench.adapters.space import Choice, Space

MAX_STEPS = 10


class EllipticEnvelope(ClassicalDetector):
    """The squared Mahalanobis distance under the reweighted minimum covariance determinant.

    Parameters
    ----------
    support_fraction
        The share of the training rows that is taken to be clean, from 0.5 to 1.
    """

    max_fit_rows: ClassVar[int | None] = 20_000

    support_fraction: float = 0.9

    def fit_rows(self, rows: Floats) -> None:
        self.require_within("support_fraction", 0.5, 1)
        gaussian = _robust_gaussian(rows, self.support_fraction, self.growth(rows))
        self.gaussian_ = gaussian.compacted()

    def score_rows(self, rows: Floats) -> Floats:
        scores: Floats = self.gaussian_.squared_distances(rows)[0]
        return scores

    def search_space(self) -> Space:
        return super().search_space() | {"support_fraction": Choice(0.75, 0.9, 1.0)}


@shared
def _robust_gaussian(rows: Floats, share: float, growth: float) -> Mixture:
    """Concentrate on the rows that fit best, starting from those nearest to the median.

    FAST-MCD starts from hundreds of random subsets. One robust start finds as good a support in
    training rows, which are mostly normal, at a small part of the cost.
    """
    support = np.ones(len(rows), np.bool_)
    if share == 1:
        return _gaussian(rows, support, 1.0, growth)
    middle = np.median(rows[:: len(rows) // 2000 + 1], axis=0)
    distances = np.square(rows - middle) @ (1 / variances(rows))
    for _ in range(MAX_STEPS):
        before, support = support, distances <= np.quantile(distances, share)
        distances = _gaussian(rows, support, share, growth).squared_distances(rows)[0]
        if np.mean(before != support) < 0.005:
            break
    return _gaussian(rows, support | (distances <= chdtri(rows.shape[1], 0.025)), 0.975, growth)


def _gaussian(rows: Floats, support: Flags, share: float, growth: float) -> Mixture:
    """Fit the rows in the support, taken to be the innermost `share` of a Gaussian."""
    inner, width = rows[support], rows.shape[1]
    fitted = Mixture.estimate(inner, np.ones((1, len(inner))), Ridge.fit(inner, 1e-4, growth))
    # Leaving out the outermost rows shrinks the covariance by this factor.
    shrinkage = chdtr(width + 2, chdtri(width, 1 - share)) / share
    log_peaks = fitted.log_peaks + width * np.log(shrinkage) / 2
    return Mixture(fitted.means, fitted.whiteners * np.sqrt(shrinkage), log_peaks)
