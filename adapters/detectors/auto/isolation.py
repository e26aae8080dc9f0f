"""Keeping one faulty column from making its fellows look faulty too."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.regression import residual_projection
from sensorbench.adapters.pipeline.wide import compact

LIMIT = 3.0
"""A column that is further from its regression than this, in deviations, is drawn back to it."""


@dataclass(frozen=True)
class Isolator:
    """Each column's regression on the others, which trusts no column that has left its own."""

    mean: Floats
    projection: Floats
    limits: Floats
    level_weights: Floats
    """Of two columns that disagree, the one further from its mean is at fault. This weighs that."""
    most_repairs: int = 4

    @classmethod
    def fit(cls, rows: Floats, ridge: Floats | float) -> "Isolator":
        """Learn from normal (time, column) rows."""
        mean, projection = rows.mean(axis=0), compact(residual_projection(rows, ridge))
        usual = np.sqrt(((rows - mean) @ projection).var(axis=0) + ridge)
        spread = np.sqrt(rows.var(axis=0) + ridge)
        return cls(mean, np.ascontiguousarray(projection), LIMIT * usual, 1 / (2 * LIMIT * spread))

    def split(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return each column's residual, and the part of it that is the column's own fault."""
        centred = rows - self.mean
        residuals = centred @ self.projection
        fit = self.projection, self.limits, self.level_weights, self.most_repairs
        faults: Floats = _repair(centred, residuals, *fit)
        return residuals + faults, faults


@kernel
def _repair(
    centred: Floats,
    residuals: Floats,
    projection: Floats,
    limits: Floats,
    level_weights: Floats,
    most_repairs: int,
) -> Floats:
    """Draw back the worst columns in turn. Changes `residuals`, and returns how far each moved."""
    faults = np.zeros(residuals.shape)
    for row in range(len(residuals)):
        for _ in range(most_repairs):
            worst, most = -1, 0.0
            for column in range(len(limits)):
                excess = abs(residuals[row, column]) / limits[column]
                excess_and_level = excess + abs(centred[row, column]) * level_weights[column]
                if excess > 1.01 and excess_and_level > most:
                    worst, most = column, excess_and_level
            if worst < 0:
                break
            residual = residuals[row, worst]
            # Just past the limit nothing moves, and from twice as far the whole residual does.
            move = np.sign(residual) * min(2 * (abs(residual) - limits[worst]), abs(residual))
            faults[row, worst] += move
            centred[row, worst] -= move
            for column in range(len(limits)):
                residuals[row, column] -= move * projection[worst, column]
    return faults
