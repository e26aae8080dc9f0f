"""Putting columns on one scale."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import FARTHEST, Floats
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.quantiles import column_quantiles

SCALINGS = ("standard", "robust", "minmax", "none")


@dataclass(frozen=True)
class Scaler:
    """Subtracts a centre and divides by a spread, column by column."""

    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, rows: Floats, scaling: str = "standard") -> "Scaler":
        """Learn one of `SCALINGS` from (time, column) rows."""
        centre, spread = rows.mean(axis=0), rows.std(axis=0)
        if scaling == "robust":
            low, centre, high = column_quantiles(rows, [0.25, 0.5, 0.75])
            # A valve that is mostly shut has no interquartile range to speak of.
            spread = np.maximum((high - low) / 1.349, spread / 4)
        elif scaling == "minmax":
            spread = np.ptp(rows, axis=0) / 4
        elif scaling == "none":
            # Only a spread so wide that normal readings would be clipped is narrowed.
            spread = np.full_like(spread, max(spread.max(initial=0) * 1000 / FARTHEST, 1))
        return cls(centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1.0))

    def __call__(self, rows: Floats) -> Floats:
        if rows.ndim != 2:
            return self(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape)
        if rows.shape[1] != len(self.centre):
            raise ValueError(f"Expected {len(self.centre)} columns, not {rows.shape[1]}.")
        scaled = np.empty(rows.shape)
        _scale(rows, self.centre, self.spread, scaled)
        return scaled


@kernel
def _scale(rows: Floats, centre: Floats, spread: Floats, scaled: Floats) -> None:
    for row in range(len(rows)):
        for column in range(len(centre)):
            value = (rows[row, column] - centre[column]) / spread[column]
            value = FARTHEST if value > FARTHEST else value
            scaled[row, column] = -FARTHEST if value < -FARTHEST else value
