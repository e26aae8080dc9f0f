"""The one-class support vector machine with a Gaussian kernel."""

from typing import ClassVar

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.classical.base import ClassicalDetector
from sensorbench.adapters.detectors.rows import distinct, variances
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.kernels.classical.rbf import RbfSum
from sensorbench.adapters.kernels.classical.smo import support_weights
from sensorbench.adapters.sharing import shared
from sensorbench.adapters.space import Choice, Space


class OneClassSvm(ClassicalDetector):
    """Minus the log of the machine's kernel sum, with its weights scaled to add up to 1.

    That ranks rows as scikit-learn's score does, but goes on rising far from the training rows,
    where the sum itself is 0 for all.

    Parameters
    ----------
    nu
        The share of the training rows that may lie outside the boundary.
    gamma
        The kernel's coefficient; "scale" is `sharpness` over the columns' total variance.
    sharpness
        Above 1 the boundary follows the training rows more closely. Used if `gamma` is "scale".
    """

    max_fit_rows: ClassVar[int | None] = 10_000
    holds_training_rows: ClassVar[bool] = True

    nu: float = 0.05
    gamma: float | str = "scale"
    sharpness: float = 1.0

    def fit_rows(self, rows: Floats) -> None:
        self.require_positive("nu", "sharpness", *([] if self.gamma == "scale" else ["gamma"]))
        if self.nu >= 1:
            raise ModelError(f"nu must lie between 0 and 1, not {self.nu}.")
        gamma = self.sharpness / variances(rows).sum() if self.gamma == "scale" else self.gamma
        self.rbf_sum_ = _solve(rows, self.nu, float(gamma))

    def score_rows(self, rows: Floats) -> Floats:
        return self.rbf_sum_.depths(rows)

    def search_space(self) -> Space:
        return super().search_space() | {
            "nu": Choice(0.02, 0.05, 0.15),
            "sharpness": Choice(0.25, 1.0, 4.0),
        }


@shared
def _solve(rows: Floats, nu: float, gamma: float) -> RbfSum:
    points, counts = distinct(rows)
    weights = support_weights(points, counts, nu, gamma)
    is_support = weights > 0
    return RbfSum.at(points[is_support], weights[is_support] / weights.sum(), gamma)
