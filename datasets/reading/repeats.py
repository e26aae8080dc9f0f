"""Rows that are exact copies of earlier ones, as overlapping exports and resent batches hold."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.reading.marks import Marks

REMEMBERED_ROWS = 10_000
"""A pipe knows a copy of any of its latest so many rows."""


class Repeats:
    """Finds copies within a batch and, if it `remembers`, of the rows of earlier batches."""

    def __init__(self, remembers: bool) -> None:
        self._remembers = remembers
        self._hashes = np.empty(0, np.uint64)
        self._latest = -np.inf

    def find(
        self, marks: Marks, block: NDArray[np.float64], words: Sequence[Any]
    ) -> NDArray[np.bool_]:
        """Tell which rows have the time, group, label and readings of an earlier one."""
        is_repeat = np.zeros(len(marks), bool)
        runs_on = bool((np.diff(marks.times, prepend=self._latest) > 0).all())
        if runs_on and not self._remembers:
            return is_repeat
        rows = np.arange(len(marks))
        if not self._remembers:
            rows = np.flatnonzero(pd.Index(marks.times).duplicated(keep=False))
            block = block[:, rows]
        bits = np.vstack([marks.times[rows], block]).view(np.uint64)
        # Folding the sign and the exponent into the low bits keeps them from cancelling out.
        bits ^= bits >> np.uint64(32)
        hashes = _factors(len(bits)) @ bits
        for column in (marks.groups, marks.labels, *words):
            if column is not None:
                own = np.asarray(column.take(rows)).astype(object)
                hashes = hashes * _factors(1) + pd.util.hash_array(own, categorize=len(own) > 100)
        if not runs_on:
            # `isin` is quick where its second array is short, as that of a single row is.
            earlier = self._hashes[np.isin(self._hashes, hashes)]
            is_repeat[rows] = pd.Index(hashes).duplicated() | np.isin(hashes, earlier)
        if self._remembers:
            self._hashes = np.append(self._hashes, hashes)[-REMEMBERED_ROWS:]
            self._latest = max(self._latest, marks.times.max())
        return is_repeat


@cache
def _factors(count: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
