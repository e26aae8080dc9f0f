"""Products of rows with many fixed points, in float32.

A BLAS rounds a row differently by the batch that it comes in, and has threads of its own. Here
every product is summed in the same order, so a streamed row gets the numbers of a batched one.
"""

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.kernels.compiling import kernel, subroutine
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Singles,
    every,
    load,
    multiply_add,
    spread,
    store,
)

PANEL, TILE = 2 * LANES, 6
"""The sums of `TILE` rows with half a panel of points just fit the vector registers of AVX2."""
BLOCK = 24
"""The most rows of one call to `multiply`."""


def as_panels(weights: Floats | Singles, offsets: Floats | Singles, filler: float) -> Singles:
    """Lay out (point, column) weights as (panel, column, lane), with the offsets as a last column.

    Points that only fill the last panel have `filler` as their product with any row.
    """
    count, width = weights.shape
    table = np.zeros((-(-count // PANEL) * PANEL, width + 1), np.float32)
    table[:count, :width], table[:count, width], table[count:, width] = weights, offsets, filler
    return np.ascontiguousarray(table.reshape(-1, PANEL, width + 1).transpose(0, 2, 1))


def affine(rows: Singles, weights: Singles, offsets: Singles) -> Singles:
    """Return `rows @ weights.T + offsets`."""
    panels = as_panels(weights, offsets, 0)
    buffer = np.ones((BLOCK, panels.shape[1]), np.float32)
    out = np.empty((len(rows) + TILE, len(panels) * PANEL), np.float32)
    _multiply_blocks(np.ascontiguousarray(rows), panels, buffer, out)
    return out[: len(rows), : len(weights)]


def rows_per_piece(panels: Singles) -> int:
    """Return how many rows make about half a millisecond of work."""
    return BLOCK * (1 + 2**20 // (panels.size + 32 * PANEL * len(panels)))


@subroutine
def workspace(rows: int, panels: Singles) -> tuple[Singles, Singles]:
    """Return the buffer and the (row, point) output that `multiply` needs, as high as it takes."""
    # Narrow panels are cheap to read again, and few rows' products then stay in the cache.
    height = TILE if panels.shape[1] <= 8 else min(-(-rows // TILE) * TILE, BLOCK)
    buffer = np.ones((height, panels.shape[1]), np.float32)
    points = len(panels) * PANEL
    return buffer, np.empty((height, points), np.float32)


@subroutine
def multiply(rows: Floats | Singles, panels: Singles, buffer: Singles, out: Singles) -> None:
    """Set `out[row, point]` to the row's product with the point's weights, plus its offset."""
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            buffer[row, column] = rows[row, column]
    for point in range(0, len(panels) * PANEL, LANES):
        panel, lane = divmod(point, PANEL)
        for row in range(0, len(rows), TILE):
            a = b = c = d = e = f = every(0)
            for column in range(panels.shape[1]):
                weights = load(panels, (panel, 0, column * PANEL + lane))
                a = multiply_add(spread(buffer, (row, column)), weights, a)
                b = multiply_add(spread(buffer, (row + 1, column)), weights, b)
                c = multiply_add(spread(buffer, (row + 2, column)), weights, c)
                d = multiply_add(spread(buffer, (row + 3, column)), weights, d)
                e = multiply_add(spread(buffer, (row + 4, column)), weights, e)
                f = multiply_add(spread(buffer, (row + 5, column)), weights, f)
            store(out, (row, point), a)
            store(out, (row + 1, point), b)
            store(out, (row + 2, point), c)
            store(out, (row + 3, point), d)
            store(out, (row + 4, point), e)
            store(out, (row + 5, point), f)


@kernel
def _multiply_blocks(rows: Singles, panels: Singles, buffer: Singles, out: Singles) -> None:
    for start in range(0, len(rows), BLOCK):
        multiply(rows[start : start + BLOCK], panels, buffer, out[start:])
