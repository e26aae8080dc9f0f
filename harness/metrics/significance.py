"""Whether one model is ahead of another on the same test data, or only seems so."""

from dataclasses import dataclass

import numpy as np

from sensorbench.harness.evidence import Resamples
from sensorbench.harness.metrics.bootstrap import Interval, interval

NEGLIGIBLE_LEAD = 0.01
"""A lead below this decides nothing, however sure it is: no user would notice it."""
LARGE_LEAD = 0.05
"""Where the test data is too small for an interval, a lead above this is taken as real."""


@dataclass(frozen=True)
class Lead:
    """How far a model is ahead of another in the ranking metric. It is negative if behind."""

    size: float
    interval: Interval | None

    @classmethod
    def paired(cls, size: float, own: Resamples | None, other: Resamples | None) -> "Lead":
        """Return the lead with its interval, if both models met the same resamples."""
        if not own or not other:
            return cls(size, None)
        wide = interval(size, np.subtract(own.values, other.values), own.pieces)
        return cls(size, Interval(max(wide.low, -1), min(wide.high, 1)))

    @property
    def clear(self) -> bool:
        """Whether the interval rules out chance."""
        return self.interval is not None and self.interval.low > 0

    @property
    def decisive(self) -> bool:
        """Whether the lead alone should settle a choice between the two."""
        if self.interval is None:
            return self.size > LARGE_LEAD
        return self.clear and self.size > NEGLIGIBLE_LEAD
