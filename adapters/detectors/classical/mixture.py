"""Gaussian mixtures with full covariances, fitted by expectation-maximisation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtrtri

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.rows import distinct, leeway, variances
from sensorbench.adapters.pipeline.wide import compact
from sensorbench.adapters.sharing import shared

MAX_STEPS = 25
TOLERANCE = 2e-3
"""Fitting ends when a step gains less log-likelihood per row than this times sqrt(columns)."""


@dataclass(frozen=True)
class Mixture:
    """Component k turns a row into standard normal numbers by `(row - means[k]) @ whiteners[k]`."""

    means: Floats
    whiteners: Floats
    log_peaks: Floats
    """The log of each component's weight times its density at its mean."""

    @classmethod
    def estimate(cls, rows: Floats, weights: Floats, ridge: "Ridge") -> "Mixture":
        """Return the mixture in which each component holds the rows by (component, row) weights."""
        sizes = weights.sum(axis=1)
        means = weights @ rows / sizes[:, None]
        whiteners = np.empty((len(sizes), rows.shape[1], rows.shape[1]))
        for index, (weight, size) in enumerate(zip(weights, sizes, strict=True)):
            members = np.flatnonzero(weight > 1e-9)
            centred = rows[members]
            centred -= means[index]
            centred *= np.sqrt(weight[members] / size)[:, None]
            covariance = centred.T @ centred + np.diag(ridge.at(size))
            whiteners[index] = dtrtri(np.linalg.cholesky(covariance), lower=True)[0].T
        log_heights = np.log(whiteners.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(axis=1)
        return cls(means, whiteners, np.log(sizes / sizes.sum()) + log_heights)

    def compacted(self) -> "Mixture":
        """Return the mixture as a model keeps it."""
        return replace(self, whiteners=compact(self.whiteners))

    def squared_distances(self, rows: Floats) -> Floats:
        """Return the (component, row) squared Mahalanobis distances."""
        size = max(2**15 // self.means.size, 256)  # so that the products stay in the cache
        if len(rows) > size:
            pieces = (rows[start : start + size] for start in range(0, len(rows), size))
            return np.hstack([self.squared_distances(piece) for piece in pieces])
        whitened = (rows - self.means[:, None]) @ self.whiteners
        distances: Floats = np.vecdot(whitened, whitened)
        return distances

    def log_joint(self, rows: Floats) -> Floats:
        """Return the (component, row) log of weight times density."""
        return self.log_peaks[:, None] - 0.5 * self.squared_distances(rows)


@dataclass(frozen=True)
class Ridge:
    """What is added to a covariance's diagonal, so that it inverts and holds for new rows."""

    base: Floats
    variances: Floats
    growth: float
    """The final model's rows for each row here. A larger ridge in a fold would lower its scores."""

    @classmethod
    def fit(cls, rows: Floats, share: float, growth: float) -> "Ridge":
        """Take this share of each column's variance."""
        return cls(leeway(rows, share), variances(rows), growth)

    def along(self, axes: Floats) -> "Ridge":
        """Return the ridge for coordinates on these (axis, column) directions."""
        return Ridge(np.square(axes) @ self.base, np.square(axes) @ self.variances, self.growth)

    def at(self, rows: float) -> Floats:
        """Return the diagonal for a covariance of this many rows: the fewer, the larger."""
        return self.base + min(0.1 * len(self.base) / (rows * self.growth), 1.0) * self.variances


@shared
def fit_mixture(rows: Floats, components: int, ridge: Ridge, seed: int) -> Mixture:
    """Return a mixture of at most this many components: fewer if the rows cannot support them."""
    supported = round(len(rows) * ridge.growth) // (2 * rows.shape[1] + 10)
    components = min(components, max(supported, 1))
    rows, counts = distinct(rows)
    mixture = Mixture.estimate(rows, _clusters(rows, counts, components, seed) * counts, ridge)
    before = -np.inf
    for _ in range(MAX_STEPS if len(mixture.means) > 1 else 0):
        joint = mixture.log_joint(rows)
        top = joint.max(axis=0)
        shares = np.exp(np.maximum(joint - top, -50))
        total = shares.sum(axis=0)
        weights = shares * (counts / total)
        mixture = Mixture.estimate(rows, weights[weights.sum(axis=1) > 0.5], ridge)
        likelihood = (top + np.log(total)) @ counts / counts.sum()
        if likelihood - before < TOLERANCE * np.sqrt(rows.shape[1]):
            break
        before = likelihood
    return mixture.compacted()


def _clusters(rows: Floats, counts: Floats, most: int, seed: int) -> Floats:
    """Return (cluster, row) memberships from k-means++ and a few steps of k-means."""
    generator = np.random.default_rng(seed)
    norms = np.vecdot(rows, rows)
    chosen = [generator.choice(len(rows), p=counts / counts.sum())]
    nearest = np.square(rows - rows[chosen[0]]).sum(axis=1)
    while len(chosen) < most and (odds := nearest * counts).any():
        # Of a few draws, keep the one that brings the rows closest to a centre.
        draws = generator.choice(len(rows), 4, p=odds / odds.sum())
        after = np.clip(norms - 2 * rows[draws] @ rows.T + norms[draws, None], 0, nearest)
        best = (after @ counts).argmin()
        chosen.append(draws[best])
        nearest = after[best]
    centres = rows[chosen]
    for _ in range(4):
        labels = (rows @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1)
        members: Floats = (labels == np.unique(labels)[:, None]).astype(np.float64)
        centres = (members * counts) @ rows / (members @ counts)[:, None]
    return members
