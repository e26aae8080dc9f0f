"""Each column's recent course, as running means over several spans."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.lanes import Singles

SPANS = np.array([1, 2, 4, 8, 16, 32, 64, 8, 1000], np.float64)
"""The time constants in rows, at a window of 32: of seven means, the roughness, and a slow mean."""
READING, MEAN_16, MEAN_32, MEAN_64, ROUGHNESS, SLOW_MEAN, STEP = 0, 4, 5, 6, 7, 8, 9
QUICK_FEATURES, SHAPE_FEATURES = 4, 8
"""A quick shape is the first four features, and a whole one the first eight."""


@dataclass
class Course:
    """The running means of one recording."""

    means: Floats
    """(column, span)."""
    rows: int = 0

    @classmethod
    def start(cls, width: int) -> "Course":
        return cls(np.zeros((width, len(SPANS))))

    def advance(self, rows: Floats, spans: Floats, low: Floats, high: Floats) -> Singles:
        """Return the (time, column, feature) course of the next rows.

        No mean stays further outside the bounds than the reading, so a gross fault ends with it.
        """
        features: Singles = _advance(rows, spans, low, high, self.means, self.rows)
        self.rows += len(rows)
        return features


@kernel
def _advance(
    rows: Floats, spans: Floats, low: Floats, high: Floats, means: Floats, seen: int
) -> Singles:
    features = np.empty((len(rows), len(means), STEP + 1), np.float32)
    rates = np.empty(len(spans))
    for row in range(len(rows)):
        for span in range(len(spans)):
            rates[span] = 1 / min(spans[span], seen + row + 1)
        for column in range(len(means)):
            value = rows[row, column]
            step = abs(value - means[column, READING]) if seen + row else 0.0
            least, most = min(low[column], value), max(high[column], value)
            for span in range(STEP):
                target = 2 * step if span == ROUGHNESS else value
                mean = means[column, span] + rates[span] * (target - means[column, span])
                if span != ROUGHNESS:
                    mean = min(max(mean, least), most)
                features[row, column, span] = means[column, span] = mean
            features[row, column, STEP] = step
    return features
