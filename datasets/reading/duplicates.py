"""Rows that are exact copies of earlier ones, as overlapping exports and resent batches hold."""

from collections import deque
from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.reading.row_info import RowInfo

REMEMBERED_ROWS = 10_000
"""A pipe knows a copy of any of its latest so many rows."""


class Duplicates:
    """Finds copies within a batch and, if it `remembers`, of the rows of earlier batches."""

    def __init__(self, remembers: bool) -> None:
        self._remembers = remembers
        self._known: set[int] = set()
        self._oldest_first: deque[int] = deque()

    def find(
        self, info: RowInfo, block: NDArray[np.float64], words: Sequence[Any]
    ) -> NDArray[np.bool_]:
        """Tell which rows have the time, group, label and readings of an earlier one."""
        if self._remembers:
            return self._remember(_hashes(info, block, words).tolist())
        is_repeat = np.zeros(len(info), bool)
        if not (np.diff(info.times) > 0).all():
            keys = pd.DataFrame({"time": info.times, "group": info.group_codes()})
            rows = np.flatnonzero(keys.duplicated(keep=False))
            hashes = _hashes(info.take(rows), block[:, rows], [one.take(rows) for one in words])
            is_repeat[rows] = pd.Index(hashes).duplicated()
        return is_repeat

    def _remember(self, hashes: list[int]) -> NDArray[np.bool_]:
        new = dict.fromkeys(hashes)
        is_repeat = np.zeros(len(hashes), bool)
        if len(new) < len(hashes) or not self._known.isdisjoint(new):
            is_repeat = pd.Index(hashes).duplicated() | [one in self._known for one in hashes]
        latest = list(compress(hashes, ~is_repeat))[-REMEMBERED_ROWS:]
        self._known.update(latest)
        self._oldest_first.extend(latest)
        for _ in range(len(self._known) - REMEMBERED_ROWS):
            self._known.remove(self._oldest_first.popleft())
        return is_repeat


def _hashes(info: RowInfo, block: NDArray[np.float64], words: Sequence[Any]) -> NDArray[np.uint64]:
    bits = np.vstack([info.times, block]).view(np.uint64)
    # Folding the sign and the exponent into the low bits keeps them from cancelling out.
    bits ^= bits >> np.uint64(32)
    hashes: NDArray[np.uint64] = _factors(len(bits)) @ bits
    for column in (info.groups, info.labels, *words):
        if column is not None:
            own = np.array([hash(str(cell)) for cell in np.asarray(column).tolist()], np.int64)
            hashes = hashes * _factors(1) + own.view(np.uint64)
    return hashes


@cache
def _factors(count: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
