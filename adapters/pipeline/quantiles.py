"""Each column's quantiles."""

from collections.abc import Sequence

import numpy as np

from sensorbench.adapters.arrays import Floats


def column_quantiles(rows: Floats, shares: Sequence[float]) -> Floats:
    """Return `np.quantile(rows, shares, axis=0)` of finite rows, to the last bit.

    numpy selects one value at a time but sorts in vectors, so sorting is three times as fast.
    """
    ascending = np.array(rows.T, order="C")
    ascending.sort()
    places = (len(rows) - 1) * np.array(shares)
    below = places.astype(np.int64)
    low, high = ascending[:, below].T, ascending[:, np.minimum(below + 1, len(rows) - 1)].T
    part = (places - below)[:, None]
    found: Floats = np.where(
        part < 0.5, low + (high - low) * part, high - (high - low) * (1 - part)
    )
    return found
