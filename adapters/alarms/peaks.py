"""The threshold for a rate of false calls, from the peaks of held-out normal scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from sensorbench.adapters.alarms.latch import OFF_ROWS
from sensorbench.adapters.arrays import Floats, runs_of
from sensorbench.adapters.pipeline.calibration import Calibration

PEAK_REACH = 15
"""A peak is the highest score within so many rows: lower ones would join its incident."""
LASTING = 1.3
"""A score that lasts counts for so many times its height above a typical one. More raised false
calls on the field families, whose normal scores drift."""
COMMON = 0.98
FEWEST_SPELLS = 60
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
    common: float
    """The score that `COMMON` of the normal rows lie below."""
    lasting: float
    spells: Calibration | None
    """Of fast rows, the peaks that are a whole delay apart. Nearer ones may be one slow swing."""

    @classmethod
    def fit(cls, runs: Sequence[Floats], gross_fault: float = np.inf, span: int = 0) -> "Peaks":
        """Take held-out scores, in runs of consecutive rows, and the score of a gross fault.

        With a `span`, scores that last for so many rows count for more.
        """
        scores = np.concatenate(runs)
        if span:
            means = scipy.ndimage.uniform_filter1d(scores, span, origin=(span - 1) // 2)
            typical = np.median(scores)
            scores = np.maximum(scores, typical + LASTING * (np.minimum(scores, means) - typical))
        heights, spells = _peaks(scores, PEAK_REACH), None
        if span > PEAK_REACH and len(scores) > FEWEST_SPELLS * span:
            spells = _peaks(scores, span)
        above = runs_of(scores > np.quantile(scores, 0.995), OFF_ROWS)
        length = OFF_ROWS + (np.median(np.diff(above)) if len(above) else 1)
        common = float(np.quantile(scores, COMMON))
        highest, lasting = heights.scores[-1], LASTING if span else 1.0
        ceiling = (highest + gross_fault) / 2 if gross_fault > highest else np.inf
        return cls(heights, len(scores), float(length), float(ceiling), common, lasting, spells)

    def threshold(self, rows_per_incident: float) -> float:
        """Return the score that fresh normal rows pass about once in so many rows."""
        threshold = self.heights.threshold(self._share(rows_per_incident))
        if self.spells and rows_per_incident > self.rows:
            share = self.rows / len(self.spells.scores) / rows_per_incident
            threshold = max(threshold, self.spells.threshold(min(share, MOST_PEAKS)))
        return min(threshold, self.ceiling)

    def interval(self, rows_per_incident: float) -> tuple[float, float]:
        """Return a 90% interval for the true incidents per row."""
        per_row = len(self.heights.scores) / self.rows
        low, high = self.heights.interval(self._share(rows_per_incident))
        return low * per_row, high * per_row

    def _share(self, rows_per_incident: float) -> float:
        return min(self.rows / len(self.heights.scores) / rows_per_incident, MOST_PEAKS)


def _peaks(scores: Floats, reach: int) -> Calibration:
    is_highest = scores >= scipy.ndimage.maximum_filter1d(scores, 2 * reach + 1)
    heights = np.sort(scores[runs_of(is_highest, OFF_ROWS)[:, 0]])
    return Calibration(heights, len(heights))
