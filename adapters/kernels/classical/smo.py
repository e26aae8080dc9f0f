"""Training a one-class support vector machine by sequential minimal optimisation.

The weights w minimise w'Kw / 2, where K is the Gaussian kernel of all pairs of points. Each lies
from 0 to its point's count, and they add up to `nu` times all counts. Each step moves weight to the
point with the lowest gradient, from the one for which that gains most, as in libsvm. A row of K is
computed whenever it is needed, so the memory grows only with the points.
"""

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.kernels.classical.rbf import LN2, power_of_two
from sensorbench.adapters.kernels.compiling import kernel, subroutine
from sensorbench.adapters.kernels.lanes import Singles

TOLERANCE, RELATIVE_TOLERANCE = 4e-4, 2e-4
"""Training ends when the kernel sums on the boundary agree to both. With these, rows rank as by the
exact solution about as well as with libsvm, even in one column, where many sums nearly tie."""
MOST_STEPS_A_POINT = 100
_LEAST_CURVATURE = 1e-6
"""Points that are nearer together than float32 can tell count as this far apart."""


def support_weights(points: Floats, counts: Floats, nu: float, gamma: float) -> Floats:
    """Return the weight of each (point, column) point. Those above 0 are the support vectors."""
    centred = (points - points.mean(axis=0)) * np.sqrt(gamma / LN2)
    # The points farthest out are the likeliest to keep their weight, so they start with all of it.
    order = np.argsort(-np.vecdot(centred, centred), kind="stable")
    before = np.cumsum(counts[order]) - counts[order]
    weights = np.empty(len(points))
    weights[order] = np.clip(nu * counts.sum() - before, 0, counts[order])
    _optimise(np.ascontiguousarray(centred.T, np.float32), counts, weights)
    return weights


@kernel
def _optimise(columns: Singles, counts: Floats, weights: Floats) -> None:
    size = len(weights)
    sums = np.zeros(size)  # Kw, which is the gradient
    taker_row, giver_row = np.empty(size, np.float32), np.empty(size, np.float32)
    for source in range(size):
        if weights[source] > 0:
            _kernel_row(columns, source, giver_row)
            for point in range(size):
                sums[point] += weights[source] * giver_row[point]

    for _ in range(MOST_STEPS_A_POINT * size):
        taker, lowest = -1, np.inf
        for point in range(size):
            if sums[point] < lowest and weights[point] < counts[point]:
                taker, lowest = point, sums[point]
        if taker < 0:
            return
        _kernel_row(columns, taker, taker_row)
        giver, best_gain, best_step = -1, 0.0, 0.0
        least_gap = min(TOLERANCE, RELATIVE_TOLERANCE * lowest)
        for point in range(size):
            if weights[point] > 0 and sums[point] - lowest > least_gap:
                gap = sums[point] - lowest
                step = gap / max(2 - 2 * taker_row[point], _LEAST_CURVATURE)
                if gap * step > best_gain:
                    giver, best_gain, best_step = point, gap * step, step
        if giver < 0:
            return
        room = counts[taker] - weights[taker]
        step = min(best_step, room, weights[giver])
        weights[taker] = counts[taker] if step == room else weights[taker] + step
        weights[giver] -= step
        _kernel_row(columns, giver, giver_row)
        for point in range(size):
            sums[point] += step * (np.float64(taker_row[point]) - giver_row[point])


@subroutine(fastmath=True)
def _kernel_row(columns: Singles, source: int, row: Singles) -> None:
    """Fill in 2 ** -(each point's squared distance from this one). `columns` is (column, point)."""
    for point in range(len(row)):
        row[point] = 0
    for column in range(len(columns)):
        own = columns[column, source]
        for point in range(len(row)):
            gap = columns[column, point] - own
            row[point] -= gap * gap
    for point in range(len(row)):
        row[point] = power_of_two(row[point])
