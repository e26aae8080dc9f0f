"""The isolation forest: a row that a few random cuts set apart is anomalous."""

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.classical.base import ClassicalDetector
from sensorbench.adapters.kernels.classical.trees import Trees
from sensorbench.adapters.space import Choice, Space

MAX_SAMPLES = 2**16


class IsolationForest(ClassicalDetector):
    """Liu, Ting and Zhou's score from 0 to 1, which is scikit-learn's with the sign turned.

    Parameters
    ----------
    n_estimators
        The number of trees.
    max_samples
        How many rows each tree is grown on.
    """

    n_estimators: int = 100
    max_samples: int = 256

    def fit_rows(self, rows: Floats) -> None:
        self.require_count("n_estimators", "max_samples")
        self.require_within("max_samples", 2, MAX_SAMPLES)
        self.trees_ = Trees.grow(rows, self.n_estimators, self.max_samples, self.random_state)

    def score_rows(self, rows: Floats) -> Floats:
        return self.trees_.scores(rows)

    def search_space(self) -> Space:
        # Random cuts between a column's extremes fall in the same places under any scaling.
        space = {
            name: values for name, values in super().search_space().items() if name != "scaling"
        }
        return space | {"n_estimators": Choice(100, 200), "max_samples": Choice(64, 256, 1024)}
