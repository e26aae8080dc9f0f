"""The threshold for a rate of false incidents, from the peaks of held-out normal scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from sensorbench.adapters.alarms.follower import Pace
from sensorbench.adapters.alarms.incidents import HOLD_ROWS
from sensorbench.adapters.arrays import Floats, runs_of
from sensorbench.adapters.pipeline.calibration import Calibration

PEAK_REACH = 15
"""A peak is the highest score within so many rows: lower ones would join its incident."""
WIDENING = 0.15
"""An alarm outlasts the shortest by this share of its peak's width. It was fitted to the rates on
simulated stationary data."""
MOST_PEAKS = 0.9
"""No more than this share of the peaks becomes incidents, however many are asked for."""


@dataclass(frozen=True)
class Peaks:
    """Each peak above a threshold would have been one incident."""

    heights: Calibration
    rows: int
    """The held-out rows that they were found in."""
    incident_rows: float
    """How many rows in alarm a false incident usually brings, where the model adapts."""
    ceiling: float
    """No threshold is extrapolated beyond this. Some scores are bounded, and would never pass."""

    @classmethod
    def fit(cls, runs: Sequence[Floats], pace: Pace, gross_fault: float = np.inf) -> "Peaks":
        """Take held-out scores, in runs of consecutive rows, and the score of a gross fault."""
        scores = np.concatenate(runs)
        is_highest = scores >= scipy.ndimage.maximum_filter1d(scores, 2 * PEAK_REACH + 1)
        heights = np.sort(scores[runs_of(is_highest, HOLD_ROWS)[:, 0]])
        above = runs_of(scores > np.quantile(scores, 0.995), HOLD_ROWS)
        width = np.median(np.diff(above)) if len(above) else 1
        length = min(pace.shortest_alarm + WIDENING * (width - 1), 1.5 * pace.shortest_alarm)
        ceiling = (heights[-1] + gross_fault) / 2 if gross_fault > heights[-1] else np.inf
        calibration = Calibration(heights, len(heights))
        return cls(calibration, len(scores), float(length), float(ceiling))

    def threshold(self, rows_per_incident: float) -> float:
        """Return the score that fresh normal rows pass about once in so many rows."""
        return min(self.heights.threshold(self._share(rows_per_incident)), self.ceiling)

    def interval(self, rows_per_incident: float) -> tuple[float, float]:
        """Return a 90% interval for the true incidents per row."""
        per_row = len(self.heights.scores) / self.rows
        low, high = self.heights.interval(self._share(rows_per_incident))
        return low * per_row, high * per_row

    def _share(self, rows_per_incident: float) -> float:
        return min(self.rows / len(self.heights.scores) / rows_per_incident, MOST_PEAKS)
