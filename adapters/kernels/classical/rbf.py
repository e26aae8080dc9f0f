"""A weighted sum of Gaussian radial basis functions, as a support vector machine's score is."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.kernels.classical.products import (
    as_panels,
    multiply,
    rows_per_piece,
    workspace,
)
from sensorbench.adapters.kernels.compiling import across_cores, kernel, subroutine
from sensorbench.adapters.kernels.lanes import Singles

LN2 = float(np.log(2))
_SERIES = tuple(np.float32(LN2**power / np.prod(np.arange(1, power + 1))) for power in range(6))
"""Taylor's series of 2 ** x, good to 3e-6 from -0.5 to 0.5."""


@dataclass(frozen=True)
class RbfSum:
    """The sum over the centres of weight * exp(-gamma * squared distance)."""

    panels: Singles
    """A row's product with these is the log2 of a term, but for the row's own squared length."""
    gamma: float

    @classmethod
    def at(cls, centres: Floats, weights: Floats, gamma: float) -> "RbfSum":
        """Take (centre, column) centres and their positive weights."""
        offsets = np.log(weights) - gamma * np.vecdot(centres, centres)
        return cls(as_panels(2 * gamma / LN2 * centres, offsets / LN2, -1e30), gamma)

    def depths(self, rows: Floats) -> Floats:
        """Return minus the log of the sum at each row. It stays finite however far the row is."""
        out = np.empty(len(rows))
        across_cores(
            lambda start, stop: _depths(rows[start:stop], self.panels, self.gamma, out[start:stop]),
            len(rows),
            rows_per_piece(self.panels),
        )
        return out


@kernel(fastmath={"reassoc", "contract"})
def _depths(rows: Floats, panels: Singles, gamma: float, out: Floats) -> None:
    buffer, products = workspace(len(rows), panels)
    for start in range(0, len(rows), len(buffer)):
        multiply(rows[start : start + len(buffer)], panels, buffer, products)
        for row in range(start, min(start + len(buffer), len(rows))):
            square = 0.0
            for column in range(rows.shape[1]):
                square += rows[row, column] ** 2
            out[row] = gamma * square - _log_sum_of_powers(products[row - start])


@subroutine(fastmath=True)
def _log_sum_of_powers(exponents: Singles) -> float:
    """Return ln(sum(2 ** exponents))."""
    top = exponents[0]
    for place in range(len(exponents)):
        top = exponents[place] if exponents[place] > top else top
    total = np.float32(0)
    for place in range(len(exponents)):
        total += power_of_two(exponents[place] - top)
    return float(LN2 * top + np.log(np.float64(total)))


@subroutine(fastmath=True, forceinline=True)
def power_of_two(exponent: np.float32) -> np.float32:
    """Return 2 ** exponent, for one up to 0. A loop can be vectorised, as it calls no library."""
    exponent = exponent if exponent > np.float32(-60) else np.float32(-60)
    whole = np.floor(exponent + np.float32(0.5))
    x, c = exponent - whole, _SERIES
    power: np.float32 = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return power * np.float32(c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * c[5])))))
