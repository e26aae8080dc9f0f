"""A channel that does not move with the others, judged over a trailing window."""

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.kernels.compiling import across_cores, kernel
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Choice, Space

STILLNESS = 0.01
"""Movement below this share of a channel's variance is no evidence: two still channels agree."""
LEAST_SPREAD = 0.05


class Sync(Detector):
    """Correlates each channel with the channels that it normally follows, at several lags.

    A channel's misfit is what its best correlation within `max_lag` rows lacks of 1, plus what a
    larger lag would gain. The score is the largest misfit, in units of that channel's normal ones.

    Parameters
    ----------
    max_lag
        By how many rows a channel may lead or trail the others and still be in step.
    """

    window: int = 32
    max_lag: int = 2

    def search_space(self) -> Space:
        return {
            "window": Choice(12, 32, 64, 128),
            "max_lag": Choice(1, 2, 4, 8),
            "smoothing": super().search_space()["smoothing"],
        }

    def fit_windows(self, windows: Windows) -> None:
        self.require_count("max_lag")
        self.stillness_ = STILLNESS
        rows = windows.rows[windows.sample(50_000, self.random_state).ends]
        self.centre_ = rows.mean(axis=0)
        deviation = rows.std(axis=0)
        self.spread_ = np.where(deviation > 1e-9, deviation, 1.0)
        scaled = (rows - self.centre_) / self.spread_
        correlation = scaled.T @ scaled / len(scaled)
        np.fill_diagonal(correlation, 0)
        # A regression would lean on one twin, and then blame both when either goes wrong.
        weights = correlation * np.abs(correlation)
        self.partners_ = weights / np.maximum((scaled @ weights).std(axis=0), 1e-9)
        misfits = self._misfits(windows.sample(2000, self.random_state))
        self.usual_ = misfits.mean(axis=0)
        self.tolerance_ = misfits.std(axis=0) + LEAST_SPREAD

    def score_windows(self, windows: Windows) -> Floats:
        scores: Floats = self.explain_windows(windows).max(axis=1)
        return scores

    def explain_windows(self, windows: Windows) -> Floats:
        parts: Floats = (self._misfits(windows) - self.usual_) / self.tolerance_
        return parts

    def _misfits(self, windows: Windows) -> Floats:
        first = windows.ends[0] - windows.length + 1
        scaled = (windows.rows[first : windows.ends[-1] + 1] - self.centre_) / self.spread_
        own, others = np.ascontiguousarray(scaled.T), self.partners_.T @ scaled.T
        reach = windows.length // 3
        near, far = np.linspace(-1, 1, 5) * min(self.max_lag, reach), np.linspace(-reach, reach, 9)
        lags = np.unique(np.round([*near, *far])).astype(np.int64)
        starts = windows.ends - windows.ends[0]
        misfits = np.empty((len(windows), windows.width))
        across_cores(
            lambda a, b: _fill_misfits(
                own,
                others,
                starts[a:b],
                windows.length,
                lags,
                self.max_lag,
                self.stillness_,
                misfits[a:b],
            ),
            len(windows),
            max(2**17 // (windows.length * windows.width), 1),
        )
        return misfits


@kernel(fastmath=True)
def _fill_misfits(
    own: Floats,
    others: Floats,
    starts: Ints,
    length: int,
    lags: Ints,
    max_lag: int,
    stillness: float,
    out: Floats,
) -> None:
    """Fill (window, column) from (column, time) series and the references that they follow."""
    a, b = np.empty(length), np.empty(length)
    # Sums and sums of squares of `a` and `b` up to each place.
    sums = np.zeros((length + 1, 4))
    for column in range(len(own)):
        for index, start in enumerate(starts):
            mine, theirs = own[column, start:], others[column, start:]
            for step in range(length):
                # Measured from the last row, so that a distant level costs no precision.
                a[step] = x = mine[step] - mine[length - 1]
                b[step] = y = theirs[step] - theirs[length - 1]
                sums[step + 1, 0], sums[step + 1, 1] = sums[step, 0] + x, sums[step, 1] + x * x
                sums[step + 1, 2], sums[step + 1, 3] = sums[step, 2] + y, sums[step, 3] + y * y
            near = best = -1.0
            for lag in lags:
                i, j, count = max(lag, 0), max(-lag, 0), length - abs(lag)
                late, early, product = a[i:], b[j:], 0.0
                for step in range(count):
                    product += late[step] * early[step]
                sum_a, sum_b = sums[i + count, 0] - sums[i, 0], sums[j + count, 2] - sums[j, 2]
                floor, share = stillness * count, 1 / count
                square_a = max(sums[i + count, 1] - sums[i, 1] - sum_a * sum_a * share, 0) + floor
                square_b = max(sums[j + count, 3] - sums[j, 3] - sum_b * sum_b * share, 0) + floor
                height = (product - sum_a * sum_b * share + floor) / np.sqrt(square_a * square_b)
                best = max(best, height)
                if abs(lag) <= max_lag:
                    near = max(near, height)
            out[index, column] = (1 - near) + (best - near)
