"""Three criteria on the PCA residual: what is left of a row once its usual patterns are removed."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.classical.base import ClassicalDetector
from sensorbench.adapters.detectors.rows import leeway
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.quantiles import column_quantiles
from sensorbench.adapters.pipeline.wide import READING_BITS, compact, compact_symmetric
from sensorbench.adapters.sharing import shared
from sensorbench.adapters.space import Choice, Space


@dataclass(frozen=True)
class Decomposition:
    """All the principal axes of some rows, the strongest first."""

    mean: Floats
    variances: Floats
    axes: Floats
    """(column, axis)."""

    def count(self, n_components: int | float) -> int:
        """Return how many axes a count, or a share of the variance, stands for."""
        if isinstance(n_components, Integral) and int(n_components) >= 0:
            return min(int(n_components), len(self.variances))
        if not isinstance(n_components, Real) or not 0 < n_components < 1:
            raise ModelError(
                "n_components must be a whole number, or a share of the variance between 0 and "
                f"1, not {n_components!r}."
            )
        explained = np.cumsum(self.variances)
        return int(np.searchsorted(explained, n_components * explained[-1])) + 1

    def blame(self, kept: int) -> tuple[Floats, Floats]:
        """Return a matrix, and weights by which its squared product with a residual ranks causes.

        A fault leaks into its neighbours' residuals. Dividing by the residual projector's diagonal
        puts the faulty column first. Axes count for less the more they vary in normal rows.
        """
        axes, spread = self.axes[:, kept:], self.variances[kept:]
        floor = 0.1 * spread.mean() + 1e-9 * self.variances[0] or 1.0
        projector = axes * (floor / (spread + floor)) @ axes.T
        return compact_symmetric(projector), 1 / np.maximum(projector.diagonal(), 1e-9)


@shared
def decompose(rows: Floats) -> Decomposition:
    """Return the principal axes, of which every trial then keeps as many as it likes."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
    return Decomposition(mean, np.maximum(variances[::-1], 0), axes[:, ::-1].copy())


class RuledDetector(ClassicalDetector):
    """A criterion with a rule of its own, which `threshold="rule"` puts in place of calibration.

    Parameters
    ----------
    threshold
        "calibrated" sets the threshold for `false_alarm_rate`; "rule" takes the criterion's own.
    """

    threshold_parameters: ClassVar[tuple[str, ...]] = (
        *ClassicalDetector.threshold_parameters,
        "threshold",
    )
    explains_itself: ClassVar[bool] = True

    threshold: str = "calibrated"

    def rule(self) -> float:
        """Return the criterion's own threshold."""
        raise NotImplementedError

    def check_parameters(self) -> None:
        super().check_parameters()
        self.require_one_of("threshold", "calibrated", "rule")

    def find_threshold(self) -> float:
        # The margin keeps rounding errors from raising alarms where normal rows leave no residual.
        return self.rule() + 1e-9 if self.threshold == "rule" else super().find_threshold()


class ResidualDetector(RuledDetector):
    """A subclass gives `score_residuals` and `rule`.

    Parameters
    ----------
    n_components
        The principal axes to remove: a count, a share of the variance, or None for those that stand
        out from the rest.
    """

    n_components: int | float | None = None

    def score_residuals(self, residuals: Floats) -> Floats:
        """Return one score per residual. The residuals may be overwritten."""
        raise NotImplementedError

    def fit_rows(self, rows: Floats) -> None:
        found = decompose(rows)
        count, width = rows.shape
        if self.n_components is None:
            # The largest variance that unrelated columns would show by chance (Marchenko-Pastur).
            chance = found.variances.mean() * min((1 + np.sqrt(width / count)) ** 2, 1.5)
            # More axes than half the rows would leave the training rows next to no residual.
            kept = min(int(np.count_nonzero(found.variances > chance)), count // 2)
        else:
            kept = found.count(self.n_components)
        # With every axis kept there would be no residual to judge.
        loadings = found.axes[:, : min(kept, width - 1, count - 2)].T.copy()
        self.loadings_ = compact(loadings, READING_BITS)
        self.mean_ = found.mean
        self.blame_, self.blame_weights_ = found.blame(len(self.loadings_))

    def residuals(self, rows: Floats) -> Floats:
        """Return each row minus its reconstruction."""
        residuals: Floats = rows - self.mean_
        residuals -= (residuals @ self.loadings_.T) @ self.loadings_
        return residuals

    def score_rows(self, rows: Floats) -> Floats:
        return self.score_residuals(self.residuals(rows))

    def explain_rows(self, rows: Floats) -> Floats:
        residuals = self.residuals(rows)
        weights = getattr(self, "blame_weights_", 1.0)  # Older models have them in the matrix.
        blame = np.square(residuals @ self.blame_) * weights
        total = np.maximum(blame.sum(axis=1), 1e-300)
        parts: Floats = blame / total[:, None] * self.score_residuals(residuals)[:, None]
        return parts

    def search_space(self) -> Space:
        return super().search_space() | {"n_components": Choice(None, 0.7, 0.9, 0.99)}


class PcaMedian(ResidualDetector):
    """The L2 norm of the residual. Its rule: above `safety_factor` times the normal median.

    Parameters
    ----------
    safety_factor
        With `threshold="rule"`, an alarm is a score above this many times the normal median.
    """

    threshold_parameters: ClassVar[tuple[str, ...]] = (
        *RuledDetector.threshold_parameters,
        "safety_factor",
    )

    safety_factor: float = 3.0

    def score_residuals(self, residuals: Floats) -> Floats:
        scores: Floats = np.sqrt(np.vecdot(residuals, residuals))
        return scores

    def rule(self) -> float:
        self.require_positive("safety_factor")
        return self.safety_factor * self.typical_score_


class PcaScore(ResidualDetector):
    """The L1 norm of the residual. Its rule: above 3 times the normal median."""

    def score_residuals(self, residuals: Floats) -> Floats:
        scores: Floats = np.abs(residuals, out=residuals) @ np.ones(residuals.shape[1])
        return scores

    def rule(self) -> float:
        return 3 * self.typical_score_


class PcaQuantile(ResidualDetector):
    """How far any column's residual lies outside its normal 5%-95% band, in widths of the band.

    Its rule: more than `margin` widths.

    Parameters
    ----------
    margin
        With `threshold="rule"`, an alarm is a residual this many widths outside its band.
    """

    threshold_parameters: ClassVar[tuple[str, ...]] = (
        *RuledDetector.threshold_parameters,
        "margin",
    )

    margin: float = 2.0

    def fit_rows(self, rows: Floats) -> None:
        super().fit_rows(rows)
        residuals = self.residuals(rows[:: len(rows) // 50_000 + 1])
        deviation = residuals.std(axis=0)
        low, high = column_quantiles(residuals, [0.05, 0.95])
        # The band of a valve that is mostly shut, or of twin columns, has no width of its own.
        least = np.maximum(deviation, np.sqrt(leeway(rows, 1e-6)))
        self.middle_, self.width_ = (low + high) / 2, np.maximum(high - low, least)

    def score_residuals(self, residuals: Floats) -> Floats:
        residuals -= self.middle_
        residuals /= self.width_
        scores: Floats = np.abs(residuals, out=residuals).max(axis=1, initial=0.5) - 0.5
        return scores

    def rule(self) -> float:
        self.require_positive("margin")
        return self.margin
