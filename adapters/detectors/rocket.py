"""The distance from the trailing window's ROCKET features to those of normal windows."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.kernels.classical.neighbours import Neighbours
from sensorbench.adapters.kernels.dtw.common import search_depth
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.kernels.rocket.convolution import Kernels
from sensorbench.adapters.kernels.rocket.random_kernels import draw_rocket
from sensorbench.adapters.kernels.rocket.windows import window_features
from sensorbench.adapters.kernels.series import covered
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.sharing import shared
from sensorbench.adapters.space import Choice, Space

_WINDOWS_PER_BATCH = 8192


@dataclass(frozen=True)
class Normal:
    """The kernels, and the scaled features of the normal windows."""

    kernels: Kernels
    gain: Singles
    neighbours: Neighbours = field(compare=False)
    source: tuple[Singles, Ints, int] | None = None
    """The rows, ends and length of the normal windows. Their features follow from them."""

    def __getstate__(self) -> dict[str, Any]:
        """Save the windows or their features, whichever are smaller: mostly the windows, by far."""
        is_smaller = self.source is not None and self.source[0].size < self.neighbours.points.size
        left_out = "neighbours" if is_smaller else "source"
        return {name: value for name, value in vars(self).items() if name != left_out}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(kernels=state["kernels"], gain=state["gain"], source=state.get("source"))
        if "library" in state:  # Earlier releases stored the features laid out for DTW's search.
            features = state["library"].windows(np.flatnonzero(state["library"].closed == 0))[:, 0]
        elif "neighbours" in state:
            features = state["neighbours"].points
        else:
            rows, ends, length = state["source"]
            features = window_features(rows, ends, length, self.kernels) * self.gain
        vars(self).update(neighbours=Neighbours.among(features))

    def features(self, windows: Windows) -> Singles:
        """Return (window, feature), scaled as the normal windows' are."""
        rows, ends = covered(windows.rows, windows.ends, windows.length)
        return window_features(rows, ends, windows.length, self.kernels) * self.gain


class RocketDetector(Detector):
    """Scores the root mean square gap in scaled features, averaged over the nearest windows.

    Parameters
    ----------
    n_kernels
        The number of random convolutions. Raised to the number of columns where those are more, so
        that each column is watched.
    n_neighbors
        The score is the mean distance to this many of the nearest normal windows.
    """

    explains_itself: ClassVar[bool] = True
    holds_training_rows: ClassVar[bool] = True
    max_fit_rows: ClassVar[int | None] = 10_000
    calibration_folds: ClassVar[int] = 20
    """Neighbours among fewer windows lie further off, so the folds must leave few out."""

    window: int = 16
    n_kernels: int = 128
    n_neighbors: int = 3

    def search_space(self) -> Space:
        return super().search_space() | {
            "window": Choice(3, 8, 16, 32),
            "n_kernels": Choice(64, 128, 256),
            "n_neighbors": Choice(1, 3, 7),
        }

    def check_parameters(self) -> None:
        super().check_parameters()
        self.require_count("n_kernels", "n_neighbors")

    def fit_windows(self, windows: Windows) -> None:
        self.normal_ = _learn_normal(windows, max(self.n_kernels, windows.width), self.random_state)
        self.n_neighbors_ = min(self.n_neighbors, len(windows))

    def score_windows(self, windows: Windows) -> Floats:
        return self._search(windows)[0]

    def explain_windows(self, windows: Windows) -> Floats:
        """Split each score by the gaps to the nearest window; a kernel's channels share its gap."""
        scores, neighbours = self._search(windows)
        normal, kernels = self.normal_, self.normal_.kernels
        gaps = np.square(normal.features(windows) - normal.neighbours.points[neighbours])
        sizes = np.diff(kernels.term_starts)
        shares = (np.repeat(1 / sizes, sizes), kernels.channels, kernels.term_starts)
        owners = sparse.csr_array(shares, shape=(len(sizes), windows.width))
        # Per unit of ownership, so that a channel is not blamed for having more kernels.
        costs = gaps.reshape(len(gaps), 2, -1).sum(axis=1) @ owners / owners.sum(axis=0)
        parts: Floats = costs * (scores / (costs.sum(axis=1) + 1e-300))[:, None]
        return parts

    def _search(self, windows: Windows) -> tuple[Floats, Ints]:
        depth = min(search_depth(self.n_neighbors_), len(self.normal_.neighbours.points))
        distances, neighbours = _nearest(windows, self.normal_, depth)
        mean = distances[:, : self.n_neighbors_].mean(axis=1)
        return mean / np.sqrt(len(self.normal_.gain)), neighbours[:, 0]


@shared
def _learn_normal(windows: Windows, n_kernels: int, seed: int) -> Normal:
    kernels = draw_rocket(n_kernels, windows.length, windows.width, seed, trailing=True)
    source = *covered(windows.rows, windows.ends, windows.length), int(windows.length)
    features = window_features(*source, kernels)
    deviations = features.std(axis=0, dtype=float)
    # A feature that hardly moves in training must not drown the others when it does.
    for kind in deviations.reshape(2, -1):
        np.maximum(kind, 0.25 * kind.mean() or 1.0, out=kind)
    gain = (1 / np.maximum(deviations, 1e-6)).astype(np.float32)
    return Normal(kernels, gain, Neighbours.among(features * gain), source)


@shared
def _nearest(windows: Windows, normal: Normal, count: int) -> tuple[Floats, Ints]:
    found = []
    for start in range(0, len(windows), _WINDOWS_PER_BATCH):
        features = normal.features(windows[start : start + _WINDOWS_PER_BATCH])
        found.append(normal.neighbours.search(features.astype(float), count))
    distances, neighbours = zip(*found, strict=True)
    return np.concatenate(distances), np.concatenate(neighbours)
