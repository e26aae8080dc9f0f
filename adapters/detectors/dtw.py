"""The DTW distance from the trailing window to its nearest normal windows."""

from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.kernels.dtw.common import search_depth
from sensorbench.adapters.kernels.dtw.windows import collect, nearest, path_costs
from sensorbench.adapters.kernels.series import covered
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.sharing import shared
from sensorbench.adapters.space import Choice, Space

LONGEST_WINDOW = 512
"""The work for each row grows with the square of the window."""
_MOST_WINDOWS = 16_384


class DtwDetector(Detector):
    """Scores the root of the DTW cost per row, averaged over the nearest normal windows.

    Parameters
    ----------
    n_neighbors
        The score is the mean distance to this many of the nearest normal windows.
    band
        How far the path may stray from the diagonal, as a share of the window. 1 is no band.
    """

    explains_itself: ClassVar[bool] = True
    holds_training_rows: ClassVar[bool] = True
    max_fit_rows: ClassVar[int | None] = _MOST_WINDOWS
    calibration_folds: ClassVar[int] = 20
    """Neighbours among fewer windows lie further off, so the folds must leave few out."""

    window: int = 8
    n_neighbors: int = 1
    band: float = 0.25

    def search_space(self) -> Space:
        return super().search_space() | {
            "window": Choice(3, 8, 20),
            "n_neighbors": Choice(1, 3, 7),
            "band": Choice(0.1, 0.25, 0.5),
        }

    def check_parameters(self) -> None:
        super().check_parameters()
        self.require_count("n_neighbors")
        self.require_within("band", 0, 1)
        if self.window > LONGEST_WINDOW:
            raise ModelError(
                f"The window of dtw can be {LONGEST_WINDOW} rows at most, not {self.window}. "
                "Use smoothing or fewer rows per second to look further back."
            )

    def _learn(self, windows: Windows) -> int:
        # Only consecutive windows share work, so the sample is made of evenly spaced stretches.
        if len(windows) > _MOST_WINDOWS:
            size = max(64, 2 * self.window)
            starts = np.linspace(0, len(windows) - size, _MOST_WINDOWS // size).astype(int)
            windows = windows[(starts[:, None] + np.arange(size)).ravel()]
        return super()._learn(windows)

    def fit_windows(self, windows: Windows) -> None:
        self.library_ = collect(*covered(windows.rows, windows.ends, self.window), self.window)
        self.n_neighbors_ = min(self.n_neighbors, len(windows))

    def score_windows(self, windows: Windows) -> Floats:
        return self._search(windows)[0]

    def explain_windows(self, windows: Windows) -> Floats:
        """Split each score as the channels share the cost of the path to the nearest window."""
        scores, neighbours = self._search(windows)
        others = self.library_.windows(neighbours)
        costs = path_costs(windows.blocks().astype(np.float32), others, self._radius)
        parts: Floats = costs * (scores / (costs.sum(axis=1) + 1e-300))[:, None]
        return parts

    @property
    def _radius(self) -> int:
        return min(int(self.band * self.window), self.window - 1)

    def _search(self, windows: Windows) -> tuple[Floats, Ints]:
        rows, ends = covered(windows.rows, windows.ends, self.window)
        depth = search_depth(self.n_neighbors_)
        costs, neighbours = _nearest(rows, ends, self.library_, self._radius, depth)
        distances = np.sqrt(costs[:, : self.n_neighbors_].astype(float) / self.window)
        return distances.mean(axis=1), neighbours[:, 0]


_nearest = shared(nearest)
