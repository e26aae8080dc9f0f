"""The linear classifier on standardised features, in float32 and without copies of them."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from sensorbench.adapters.arrays import Floats, Ints, rounded
from sensorbench.adapters.kernels.compiling import across_cores, kernel
from sensorbench.adapters.kernels.lanes import Singles

STRENGTHS = np.logspace(-3, 3, 10)
MOST_RIDGE_CASES = 5000
"""Ridge decomposes a case-by-case matrix, which takes cubic time."""
KEPT_BITS = 8
"""Significant bits of a fitted model's numbers. More would double a saved model's size, and the
errors of thousands of weights cancel out."""
_FEATURES_PER_PIECE = 2048


@dataclass(frozen=True)
class Design:
    """Standardised training features, with all that does not depend on labels or strength."""

    features: Singles
    centre: Singles
    gain: Singles
    """One over the deviation, or 0 for a constant feature."""
    spectrum: tuple[Floats, Floats] | None
    """For ridge, the eigenvalues and eigenvectors of the cases' inner products."""


@dataclass(frozen=True)
class Linear:
    """Scores raw features, one score for each class."""

    centre: Singles
    weights: Singles
    """(class, feature)"""
    intercepts: Floats
    strength: float
    error: float
    """Ridge's mean squared leave-one-out error, on targets of -1 and 1. Else 1."""

    def scores(self, features: Singles) -> Floats:
        """Return (case, class). Unlike a matrix product's, its rounding ignores the batch."""
        scores = np.empty((len(features), len(self.weights)))

        def work(start: int, stop: int) -> None:
            _score(features[start:stop], self.centre, self.weights, scores[start:stop])

        across_cores(work, len(features), 32)
        return scores + self.intercepts

    def compact(self) -> "Linear":
        """Return it with `KEPT_BITS`. The intercepts make up for how far the centre has moved."""
        centre, weights = rounded(self.centre, KEPT_BITS), rounded(self.weights, KEPT_BITS)
        intercepts = self.intercepts + weights @ (centre.astype(np.float64) - self.centre)
        return replace(self, centre=centre, weights=weights, intercepts=intercepts)


def prepare(features: Singles) -> Design:
    """Standardise (case, feature) in place, and decompose it if ridge is to be used."""
    cases, width = features.shape
    centre, gain = np.empty((2, width), np.float32)
    across_cores(
        lambda start, stop: _standardise(features, start, centre[start:stop], gain[start:stop]),
        width,
        _FEATURES_PER_PIECE,
    )
    ridge = cases < width and cases <= MOST_RIDGE_CASES
    return Design(features, centre, gain, _decompose(features) if ridge else None)


def fit_linear(design: Design, classes: Ints, strength: float | None) -> Linear:
    """Fit ridge or logistic regression. Without a strength, ridge finds one by leave-one-out."""
    if design.spectrum is None and classes.any():
        strength, error = strength or 1.0, 1.0
        weights, intercepts = _logistic(design.features, classes, strength)
    else:
        targets = np.where(classes[:, None] == np.arange(classes.max() + 1), 1.0, -1.0)
        intercepts = targets.mean(axis=0)
        values, vectors = design.spectrum or (np.empty(0), np.empty((len(classes), 0)))
        projected = vectors.T @ (targets - intercepts)
        options = np.array([strength], float) if strength else STRENGTHS
        strength, error = _best_strength(values, vectors, projected, options)
        # Directions in which the cases do not differ would only magnify rounding.
        duals = vectors @ (projected * ((values > 0) / (values + strength))[:, None])
        weights = duals.T.astype(np.float32) @ design.features
    weights = np.ascontiguousarray(weights * design.gain)
    return Linear(design.centre, weights, intercepts, strength, error)


def _decompose(features: Singles) -> tuple[Floats, Floats]:
    """Return the spectrum of the inner products, less the constant direction: the intercept's."""
    products = np.empty((len(features), len(features)))

    def work(start: int, stop: int) -> None:
        # The pieces are counted from the end, so that the largest is begun first.
        start, stop = len(features) - stop, len(features) - start
        own = features[start:stop]
        products[start:stop, start:stop] = own @ own.T
        products[start:stop, :start] = own @ features[:start].T
        products[:start, start:stop] = products[start:stop, :start].T

    across_cores(work, len(features), max(128, len(features) // 12))
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    # Pushed below zero, the constant direction comes first and mixes with no other.
    products -= (np.trace(products) + 1) / len(products) ** 2
    values, vectors = linalg.eigh(products.astype(np.float32), driver="evd", check_finite=False)
    rounding = np.finfo(np.float32).eps * values[-1]
    return np.where(values > rounding, values, 0.0)[1:].astype(float), vectors[:, 1:].astype(float)


def _best_strength(
    values: Floats, vectors: Floats, projected: Floats, options: Floats
) -> tuple[float, float]:
    """Return the best strength and its leave-one-out error (Rifkin and Lippert 2007)."""
    if not len(values):
        return float(options[0]), 1.0
    inverses = 1 / (values[:, None] + options)
    duals = np.tensordot(vectors, inverses[:, :, None] * projected[:, None, :], axes=1)
    errors = duals / (np.square(vectors) @ inverses)[:, :, None]
    squares = np.square(errors).mean(axis=(0, 2))
    return float(options[squares.argmin()]), float(squares.min())


def _logistic(features: Singles, classes: Ints, strength: float) -> tuple[Singles, Floats]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # The labels settle long before the weights do, so stopping at the limit is no fault.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=1 / strength).fit(features, classes)
    weights, intercepts = model.coef_.astype(np.float32), model.intercept_.astype(float)
    if len(weights) == 1:
        return np.concatenate([-weights, weights]), np.concatenate([-intercepts, intercepts])
    return weights, intercepts


@kernel(fastmath=True)
def _standardise(features: Singles, start: int, centre: Singles, gain: Singles) -> None:
    cases, width = len(features), len(centre)
    sums, squares = np.zeros(width), np.zeros(width)
    first = features[0, start : start + width]
    for case in range(cases):
        row = features[case, start : start + width]
        for feature in range(width):
            offset = np.float64(row[feature] - first[feature])
            sums[feature] += offset
            squares[feature] += offset * offset
    for feature in range(width):
        mean = sums[feature] / cases
        deviation = np.sqrt(max(squares[feature] / cases - mean * mean, 0.0))
        centre[feature] = first[feature] + mean
        gain[feature] = 1 / deviation if deviation > 1e-6 * max(abs(centre[feature]), 1) else 0
    for case in range(cases):
        row = features[case, start : start + width]
        for feature in range(width):
            row[feature] = (row[feature] - centre[feature]) * gain[feature]


@kernel(fastmath={"reassoc", "contract"})
def _score(features: Singles, centre: Singles, weights: Singles, scores: Floats) -> None:
    for number in range(len(weights)):
        for case in range(len(features)):
            score = np.float32(0)
            for feature in range(len(centre)):
                score += (features[case, feature] - centre[feature]) * weights[number, feature]
            scores[case, number] = score
