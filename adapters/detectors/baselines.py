"""The detectors that any other must beat."""

from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.rows import RowDetector, variances
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Space


class ZScore(RowDetector):
    """The sum of squared z-scores."""

    explains_itself: ClassVar[bool] = True

    def fit_rows(self, rows: Floats) -> None:
        self.mean_ = rows.mean(axis=0)
        self.weights_ = 1 / variances(rows)

    def score_rows(self, rows: Floats) -> Floats:
        scores: Floats = np.square(rows - self.mean_) @ self.weights_
        return scores

    def explain_rows(self, rows: Floats) -> Floats:
        parts: Floats = np.square(rows - self.mean_) * self.weights_
        return parts

    def search_space(self) -> Space:
        return {
            name: values for name, values in super().search_space().items() if name != "scaling"
        }


class Random(Detector):
    """Chance: a seeded draw for each row, whatever the row holds."""

    explains_itself: ClassVar[bool] = True
    notices_surprises: ClassVar[bool] = False

    def fit_windows(self, windows: Windows) -> None:
        """There is nothing to learn."""

    def score_windows(self, windows: Windows) -> Floats:
        # Seeded by the place in the recording, so that streams and batches draw the same numbers.
        places = windows.ends + windows.first_row
        generator = np.random.Generator(np.random.PCG64(self.random_state).advance(int(places[0])))
        draws: Floats = generator.random(places[-1] - places[0] + 1)[places - places[0]]
        return draws

    def explain_windows(self, windows: Windows) -> Floats:
        return np.zeros((len(windows), windows.width))

    def search_space(self) -> Space:
        return {}
