"""Explaining any score: how far does it move when a column is put back in line with the rest?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.pipeline.wide import compact_symmetric

SUSPECTS = 5
"""Each repair costs one more scoring, so only the columns most out of line are tried."""


@dataclass(frozen=True)
class Repair:
    """A Gaussian fit of normal rows, which tells what a column should read given the others."""

    mean: Floats
    precision: Floats
    suspects: int = SUSPECTS

    @classmethod
    def fit(cls, rows: Floats) -> "Repair":
        """Learn from (time, column) rows."""
        covariance = np.atleast_2d(np.cov(rows, rowvar=False, bias=True))
        # The ridge keeps twin columns, and more columns than rows, invertible.
        ridge = (1e-3 + 0.1 * rows.shape[1] / len(rows)) * covariance.diagonal() + 1e-6
        return cls(rows.mean(axis=0), compact_symmetric(np.linalg.inv(covariance + np.diag(ridge))))

    def parts(self, blocks: Floats, score: Callable[[Floats], Floats]) -> Floats:
        """Return each column's part in the `score` of (window, time, column) blocks.

        The column most out of line is repaired first, so that the columns which only seemed wrong
        beside it are cleared. The score's whole change is then shared out by how far each column
        was out of line and how much its repair mattered.
        """
        weights, each = self.precision.diagonal(), np.arange(len(blocks))
        pulls = (blocks - self.mean) @ self.precision
        strayed, moved = np.zeros((2, len(blocks), len(weights)))
        before = score(blocks)
        for _ in range(min(self.suspects, len(weights))):
            suspicion = np.square(pulls).mean(axis=1) / weights
            column = suspicion.argmax(axis=1)
            errors = pulls[each, :, column] / weights[column, None]
            pulls -= errors[:, :, None] * self.precision[column, None, :]
            blocks = blocks.copy()
            blocks[each, :, column] -= errors
            after = score(blocks)
            strayed[each, column] += suspicion[each, column]
            moved[each, column] += np.abs(before - after)
            before = after
        # A score at its ceiling hardly moves, so straying counts for something on its own.
        change = moved.sum(axis=1, keepdims=True) + 1e-9
        shares = strayed * (moved / change + 0.25)
        parts: Floats = change * shares / (shares.sum(axis=1, keepdims=True) + 1e-300)
        return parts
