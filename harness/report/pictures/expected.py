"""What a sensor was expected to read.

Most detectors give a score and no expected reading, so this is a guide for the eye, the same for
all of them. It is one of two bands, and the picture says which:

- "other sensors": a linear fit on the sensors that kept calm, learned from the quiet rows before.
- "training": the sensor's mean in training, where no such fit does well.
"""

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints

DEVIATIONS = 2.5
"""Half the band's width. About one in a hundred normal readings lies outside."""
FEWEST_QUIET_ROWS, ROWS_PER_SENSOR = 60, 10
LARGEST_ERROR = 0.5
"""A fit is shown if, on rows that it has not seen, it at least halves the sensor's deviation."""
RIDGE = 0.01


def from_others(own: Floats, others: Floats, quiet: Flags) -> tuple[Floats, float] | None:
    """Return each row's fitted reading and the fit's error, or None if the fit is poor.

    `others` is (time, channel). The fit learns from the `quiet` rows, and is tried on their last
    quarter first.
    """
    rows = np.flatnonzero(quiet & np.isfinite(own))
    if len(rows) < FEWEST_QUIET_ROWS:
        return None
    early, late = np.split(rows, [3 * len(rows) // 4])
    inputs = _standardised(others, early)
    kinship = np.abs(inputs[early].T @ (own[early] - own[early].mean()))
    inputs = inputs[:, np.argsort(-kinship)[: len(early) // ROWS_PER_SENSOR]]
    error = float(np.sqrt(np.mean((_fitted(own, inputs, early)[late] - own[late]) ** 2)))
    if not error < LARGEST_ERROR * own[late].std():
        return None
    return _fitted(own, inputs, rows), error


def _standardised(values: Floats, rows: Ints) -> Floats:
    """Keep the channels that move in these rows. A gap takes the channel's mean."""
    known = np.ma.masked_invalid(values[rows])
    mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    moves = spread > 1e-9 * np.abs(mean)
    return np.asarray(np.nan_to_num((values[:, moves] - mean[moves]) / spread[moves]))


def _fitted(own: Floats, inputs: Floats, rows: Ints) -> Floats:
    centred, level = inputs - inputs[rows].mean(axis=0), own[rows].mean()
    known = centred[rows]
    gram = known.T @ known + RIDGE * len(rows) * np.eye(inputs.shape[1])
    return np.asarray(level + centred @ np.linalg.solve(gram, known.T @ (own[rows] - level)))
