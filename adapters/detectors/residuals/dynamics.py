"""What each column does in normal data: how well it remembers its past, and how far it wanders."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.pipeline.windows import Windows

FEW_LAGS, MOST_LAGS, ROWS_PER_LAG = 3, 16, 50
WORTH_MORE_LAGS = 0.85
BLOCKS = 200
DRIFT_ALLOWANCE = 200.0
"""A wandering column may yet vary this many times as much as its slow part did in training."""
SLOW_SHARE = 0.03
"""Chance gives any column a small slow part. Below this share, the allowance fades out."""


@dataclass(frozen=True)
class ChannelDynamics:
    """One entry per standardised column."""

    weights: Floats
    """(lag, column): the linear forecast from the column's own last rows."""
    memory: Floats
    """The share of its variance that its last few rows explain."""
    drift: Floats
    """The variance to allow for its wandering off, as a warming motor's temperature does."""

    @classmethod
    def fit(cls, rows: Floats, sample: Windows) -> "ChannelDynamics":
        """Learn from all the rows in their order, and from a sample of windows."""
        lags = max(min(MOST_LAGS, sample.length // 2, len(sample) // ROWS_PER_LAG), FEW_LAGS)
        recent = Windows(sample.rows, sample.ends, lags + 1).batches()
        columns = (batch.blocks()[:, ::-1].transpose(2, 0, 1).copy() for batch in recent)
        products = np.sum([each.transpose(0, 2, 1) @ each for each in columns], axis=0)
        (few, few_error), (many, error) = (
            _forecast(products / len(sample), count) for count in (FEW_LAGS, lags)
        )
        # A fault upsets the forecast for as many rows as it looks back, so lags must earn a place.
        weights = np.where(error < WORTH_MORE_LAGS * few_error, many, few)
        memory = np.clip(1 - few_error, 0, 1)
        slow = slow_variance(rows)
        drift = DRIFT_ALLOWANCE * slow * np.minimum(slow / SLOW_SHARE, 1) * memory**2
        return cls(np.ascontiguousarray(weights), memory, drift)


def _forecast(products: Floats, lags: int) -> tuple[Floats, Floats]:
    """Return the weights of so many lags, and the share of each column's variance that is left."""
    used = slice(1, lags + 1)
    past, present = products[:, used, used] + 1e-4 * np.eye(lags), products[:, used, :1]
    weights = np.zeros((products.shape[1] - 1, len(products)))
    weights[:lags] = np.linalg.solve(past, present)[:, :, 0].T
    explained = (weights[:lags].T * present[:, :, 0]).sum(axis=1)
    return weights, 1 - explained / (products[:, 0, 0] + 1e-9)


def slow_variance(rows: Floats) -> Floats:
    """Return the least variance of sliding means over a quarter to a half of the rows.

    A cycle that the rows hold twice cancels at one of these lengths. A trend cancels at none.
    """
    count = min(BLOCKS, len(rows))
    edges = np.linspace(0, len(rows), count + 1).astype(int)
    means = np.add.reduceat(rows, edges[:-1]) / np.diff(edges)[:, None]
    sums = np.cumsum(np.concatenate([np.zeros_like(means[:1]), means]), axis=0)
    lengths = np.linspace(max(count / 4, 1), max(count / 2, 1), 9).astype(int)
    slow: Floats = np.min([((sums[n:] - sums[:-n]) / n).var(axis=0) for n in lengths], axis=0)
    return slow
