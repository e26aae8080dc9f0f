"""Finding the rows that stand clear of a column's other readings.

A long tail is not an excursion: it has no gap between the usual readings and the far ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.pipeline.quantiles import column_quantiles

CLEAR = 1.2
"""How far outside the middle 80% of the readings an excursion begins, in widths of that middle.
For Gaussian noise it is 4.4 deviations from the mean."""
DOUBT = 5
"""With this many independent values, that distance doubles."""
MOST_ROWS = 0.08
"""What takes a larger share of the rows is a way of running, and no excursion."""
BRIDGED_ROWS = 3


class Excursions(NamedTuple):
    """All those of one column."""

    column: int
    periods: Ints
    """(start, stop) pairs."""
    peaks: Floats
    """How far each period reaches, in widths of the middle 80%."""
    persistence: float
    """The share of their rows that directly follow another of them."""
    low: float
    usual: float
    width: float


def find_excursions(values: Floats, searched: Flags) -> Iterator[Excursions]:
    """Yield the excursions of each `searched` column of finite (time, column) values."""
    low, usual, high = column_quantiles(values[:: len(values) // 3000 + 1], [0.1, 0.5, 0.9])
    width = high - low
    farthest = np.maximum(low - values.min(axis=0), values.max(axis=0) - high)
    for column in np.flatnonzero(searched & (farthest > CLEAR * width) & (width > 1e-9 * farthest)):
        readings = values[:, column]
        beyond = np.maximum(low[column] - readings, readings - high[column]) / width[column]
        # A smooth column has shown few independent values, so its middle 80% says less.
        roughness = np.abs(np.diff(readings)).mean() / width[column]
        independent = len(readings) * 5 * roughness**2  # as for a Gaussian AR(1) process
        periods = _clear_periods(beyond, CLEAR * min(1 + DOUBT / independent, 4))
        if len(periods):
            peaks = np.maximum.reduceat(np.r_[beyond, 0], periods.ravel())[::2]
            far = np.flatnonzero(beyond > peaks.min() / 2)
            persistence = np.count_nonzero(np.diff(far) == 1) / len(far)
            middle = low[column], usual[column], width[column]
            yield Excursions(int(column), periods, peaks, persistence, *middle)


def _clear_periods(beyond: Floats, limit: float) -> Ints:
    """Raise the limit until few rows lie just below it, and return the periods that pass it."""
    while (far := np.flatnonzero(beyond > limit)).size:
        near = beyond > limit / 2
        runs = runs_of(near, BRIDGED_ROWS)
        is_far = np.searchsorted(far, runs[:, 1]) > np.searchsorted(far, runs[:, 0])
        lengths = runs[:, 1] - runs[:, 0]
        if len(far) > 2 * lengths[~is_far].sum() and near.mean() <= MOST_ROWS:
            return np.asarray(runs[is_far])
        limit *= 2
    return np.empty((0, 2), np.int64)
