"""From residuals to evidence, on a scale that held-out normal rows set."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel

TOP_SHARE = 0.05
LEAST_RANGE = 0.5
"""Where normal rows all but tie, a hair above them must not count as strong evidence."""


@dataclass(frozen=True)
class ResidualScaler:
    """Gives 0 to a typical normal row, and 1 to the mean of the highest twentieth."""

    gains: Floats
    median: float
    range: float

    @classmethod
    def fit(cls, deviations: Floats, allowance: Floats) -> "ResidualScaler":
        """Learn from the (row, column) deviations of held-out normal rows."""
        squares = np.square(deviations)
        # By its fourth moment, a valve that seldom moves weighs no more than a noisy sensor.
        variance = np.maximum(squares.mean(axis=0), np.sqrt(np.square(squares).mean(axis=0) / 3))
        gains = 1 / (variance + allowance + 1e-4)
        sizes = np.sort(np.square(squares * gains).sum(axis=1) ** 0.25)
        median, top = np.median(sizes), sizes[int((1 - TOP_SHARE) * len(sizes)) :].mean()
        return cls(gains, float(median), float(max(top - median, LEAST_RANGE)))

    def powers(self, deviations: Floats) -> Floats:
        """Return fourth powers, so that one faulty column stands out among hundreds."""
        powers = np.square(deviations)
        powers *= self.gains
        return np.square(powers, out=powers)

    def evidence(self, powers: Floats) -> Floats:
        """Return one value per row, never below 0."""
        evidence: Floats = np.maximum(powers.sum(axis=1) ** 0.25 - self.median, 0) / self.range
        return evidence


@kernel
def lasting_means(residuals: Floats, ends: Ints, centre: Floats, span: int) -> Floats:
    """Return the mean deviation over `span` rows, as far as the latest rows still bear it out.

    The means of the last 2, 6, 18... rows cap it, so an alarm ends when its fault does.
    """
    means, sums = np.empty((len(ends), len(centre))), np.empty(len(centre))
    for index, end in enumerate(ends):
        held, check = means[index], min(2, span)
        sums[:] = 0
        for count in range(1, span + 1):
            row = residuals[end + 1 - count]
            for column in range(len(centre)):
                sums[column] += row[column] - centre[column]
            if count == check:
                for column in range(len(centre)):
                    mean = sums[column] / count
                    cap = held[column] if count > 2 else mean
                    held[column] = min(max(mean, min(cap, 0.0)), max(cap, 0.0))
                check = min(3 * check, span)
    return means
