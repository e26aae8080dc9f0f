"""The distance from a row's PCA coordinates to the nearest component of a Gaussian mixture."""

from typing import ClassVar

import numpy as np
from scipy.special import chdtri

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.classical.mixture import Ridge, fit_mixture
from sensorbench.adapters.detectors.classical.pca import RuledDetector, decompose
from sensorbench.adapters.pipeline.scaling import Scaler
from sensorbench.adapters.pipeline.wide import compact
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Choice, Space


class PcaGaussian(RuledDetector):
    """The smallest Mahalanobis distance to any component. Its rule: above `distance`.

    Parameters
    ----------
    n_components
        The principal axes to keep. A count or a share of the variance. None keeps all: a fault on a
        dropped axis goes unseen.
    n_clusters
        The most Gaussians in the mixture.
    distance
        With `threshold="rule"`, an alarm is a score above this. None stands for the distance that
        one Gaussian row in a million exceeds.
    """

    max_fit_rows: ClassVar[int | None] = 20_000
    threshold_parameters: ClassVar[tuple[str, ...]] = (
        *RuledDetector.threshold_parameters,
        "distance",
    )

    n_components: int | float | None = None
    n_clusters: int = 3
    distance: float | None = None

    def fit_rows(self, rows: Floats) -> None:
        self.require_count("n_clusters")
        found = decompose(rows)
        kept = rows.shape[1] if self.n_components is None else found.count(self.n_components)
        self.mean_, self.loadings_ = found.mean, compact(found.axes[:, : max(kept, 1)].T.copy())
        coordinates = (rows - self.mean_) @ self.loadings_.T
        ridge = Ridge.fit(rows, 1e-3, self.growth(rows)).along(self.loadings_)
        self.mixture_ = fit_mixture(coordinates, self.n_clusters, ridge, self.random_state)
        self.usual_parts_ = Scaler.fit(self._squared_parts(rows[:: len(rows) // 2000 + 1]))

    def score_rows(self, rows: Floats) -> Floats:
        coordinates = (rows - self.mean_) @ self.loadings_.T
        scores: Floats = np.sqrt(self.mixture_.squared_distances(coordinates).min(axis=0))
        return scores

    def explain_rows(self, rows: Floats) -> Floats:
        parts = self._squared_parts(rows)
        scores: Floats = np.sqrt(np.maximum(parts.sum(axis=1, keepdims=True), 1e-300))
        return parts / scores

    def blame_windows(self, windows: Windows) -> Floats:
        usual = self.usual_parts_
        # A column that had no part in any normal row is judged as a lone Gaussian one would be.
        excess = self._squared_parts(self.vectors(windows)) - usual.centre
        return excess / np.maximum(usual.spread, 1.0)

    def rule(self) -> float:
        if self.distance is None:
            return float(np.sqrt(chdtri(len(getattr(self, "loadings_", [0])), 1e-6)))
        self.require_positive("distance")
        return self.distance

    def search_space(self) -> Space:
        return super().search_space() | {
            "n_components": Choice(None, 0.99),
            "n_clusters": Choice(1, 3, 6),
        }

    def _squared_parts(self, rows: Floats) -> Floats:
        """Split the squared distance into one term per column."""
        centred, loadings, mixture = rows - self.mean_, self.loadings_, self.mixture_
        nearest = mixture.squared_distances(centred @ loadings.T).argmin(axis=0)
        parts = np.empty_like(centred)
        for component in np.unique(nearest):
            offsets = centred[nearest == component] - mixture.means[component] @ loadings
            whitener = loadings.T @ mixture.whiteners[component]
            parts[nearest == component] = offsets * (offsets @ whitener @ whitener.T)
        return parts
