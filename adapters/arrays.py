"""The arrays that the models pass around: their short names and their limits."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

Rows: TypeAlias = pd.DataFrame | NDArray[Any]
"""One recording: (time, channel)."""
Data: TypeAlias = ArrayLike | Mapping[str, Any] | Sequence[ArrayLike | Mapping[str, Any]]
"""What a user gives: a DataFrame, an array or a dict of channels, or a list of recordings."""
Cases: TypeAlias = Floats | Sequence[Floats]
"""Finite numbers: one (case, column, time) array, or a list of (column, time) if lengths differ."""

FARTHEST = 1e6
"""Scaled readings are clipped here, so that a wild one cannot overflow a float32 kernel."""


def usual_length(cases: Cases) -> int:
    """Return the median number of steps."""
    return int(np.median([case.shape[1] for case in cases]))


def same_length(cases: Cases, length: int) -> Floats:
    """Return (case, column, time), stretching or squeezing each case to `length` steps."""
    if isinstance(cases, np.ndarray) and cases.shape[2] == length:
        return cases
    stretched = np.empty((len(cases), len(cases[0]), length))
    for target, case in zip(stretched, cases, strict=True):
        places = np.linspace(0, case.shape[1] - 1, length)
        before, after = np.floor(places).astype(int), np.ceil(places).astype(int)
        target[:] = case[:, before] + (places - before) * (case[:, after] - case[:, before])
    return stretched


def runs_of(flags: Flags, bridged: int = 0) -> Ints:
    """Return the runs of true flags as (start, stop) pairs. A run spans `bridged` false ones."""
    rows = np.flatnonzero(flags)
    is_edge = np.ones(len(rows) + 1, np.bool_)
    is_edge[1:-1] = rows[1:] - rows[:-1] > bridged + 1
    return np.stack([rows[is_edge[:-1]], rows[is_edge[1:]] + 1], axis=1)


def rounded(values: NDArray[Any], bits: int) -> NDArray[Any]:
    """Round floats to so many significant bits. They then compress well."""
    # Veltkamp's splitting: the product loses the low bits, and the differences are exact.
    scaled: NDArray[Any] = values * (2.0 ** (int(np.finfo(values.dtype).nmant) + 1 - bits) + 1)
    scaled -= scaled - values
    return scaled
