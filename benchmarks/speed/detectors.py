"""Each classical detector beside scikit-learn's, fitted on the same rows with the same settings.

The rows are standardised beforehand, so scikit-learn is spared the scaling that we still do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn import covariance, decomposition, ensemble, mixture, neighbors, svm

from benchmarks.speed.bench import require
from sensorbench.adapters import Detector, detector
from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.classical.mixture import Mixture

SHAPES = ((10_000, 1), (10_000, 2), (500, 3), (10_000, 8), (10_000, 51), (3_000, 255))
"""Training rows by channels."""
TEST_ROWS = 20_000

Score = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Pair:
    """Two fitted models, and rows to score."""

    name: str
    shape: str
    ours: Detector
    theirs: Score
    rows: Floats
    agreement: str


def pairs() -> Iterator[Pair]:
    """Yield every detector at every shape, having checked that both sides rank the rows alike."""
    for count, width in SHAPES:
        random = np.random.default_rng(width)
        rows = random.normal(size=(count + TEST_ROWS, 3)) @ random.normal(size=(3, width))
        rows += 0.5 * random.normal(size=rows.shape)
        rows = (rows - rows[:count].mean(axis=0)) / rows[:count].std(axis=0)
        train, test = rows[:count], rows[count:] * random.uniform(0.5, 2, (TEST_ROWS, 1))
        for name, parameters, theirs, least in _peers(train):
            ours = detector(name, **parameters).fit(train, calibrate=False)
            if ours.fitted_windows_ < count:  # On wide data, ours learns from fewer of the rows.
                least = min(least, 0.99)
            shape = f"`{name}`, {count:,} x {width}"
            agreement = spearmanr(ours.decision_function(test[:1000]), theirs(test[:1000]))[0]
            require(agreement > least, f"{shape}, whose ranks correlate by {agreement:.4f}")
            yield Pair(name, shape, ours, theirs, test, f"ranks correlate by {agreement:.3f}")


def _peers(train: Floats) -> Iterator[tuple[str, dict[str, Any], Score, float]]:
    """Yield our name and parameters, their score, and the least rank correlation between them."""
    if train.shape[1] > 1:  # scikit-learn's PCA cannot leave a residual of one channel.
        kept = min(3, train.shape[1] - 1)
        pca = decomposition.PCA(kept).fit(train)

        def residual(rows: Floats) -> Floats:
            return rows - pca.inverse_transform(pca.transform(rows))

        low, high = np.percentile(residual(train), [5, 95], axis=0)
        middle, width = (low + high) / 2, high - low
        criteria: dict[str, Score] = {
            "pca-median": lambda rows: np.linalg.norm(residual(rows), axis=1),
            "pca-score": lambda rows: np.abs(residual(rows)).sum(axis=1),
            "pca-quantile": lambda rows: (
                (abs(residual(rows) - middle) / width).max(axis=1).clip(0.5)
            ),
        }
        for name, score in criteria.items():
            yield name, {"n_components": kept}, score, 0.9999

    # Mixtures start from random draws, so scikit-learn is given the components that we found.
    ours = detector("gmm", n_components=4).fit(train, calibrate=False)
    density = _copied(ours.mixture_, weighted=True)
    yield "gmm", {"n_components": 4}, lambda rows: -density.score_samples(rows), 0.9999
    # With peaks of one height, the likeliest component is the nearest.
    ours = detector("pca-gaussian").fit(train, calibrate=False)
    axes, clusters = decomposition.PCA().fit(train), _copied(ours.mixture_, weighted=False)
    axes.components_ = ours.loadings_
    likelihoods = clusters._estimate_weighted_log_prob
    yield "pca-gaussian", {}, lambda rows: -likelihoods(axes.transform(rows)).max(axis=1), 0.9999
    # Each side grows random trees of its own.
    forest = ensemble.IsolationForest(random_state=0).fit(train)
    yield "isolation-forest", {}, lambda rows: -forest.score_samples(rows), 0.8

    factor = neighbors.LocalOutlierFactor(20, novelty=True).fit(train)
    yield "lof", {"n_neighbors": 20}, lambda rows: -factor.score_samples(rows), 0.99
    # EllipticEnvelope scores by this very method, after a fit that takes minutes at 255 channels.
    yield "elliptic-envelope", {}, covariance.EmpiricalCovariance().fit(train).mahalanobis, 0.99
    machine = svm.OneClassSVM(nu=0.05).fit(train)
    yield "ocsvm", {"nu": 0.05}, lambda rows: -machine.score_samples(rows), 0.999


def _copied(ours: Mixture, weighted: bool) -> Any:
    theirs = mixture.GaussianMixture(len(ours.means))
    theirs.means_, theirs.precisions_cholesky_ = ours.means, ours.whiteners
    logs = weighted * ours.log_peaks - np.log(ours.whiteners.diagonal(0, 1, 2)).sum(axis=1)
    theirs.weights_ = softmax(logs)
    return theirs
