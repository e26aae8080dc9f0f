"""Telling whether two sets of recordings hold the same readings, under any names."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sensorbench.datasets.records import Recording

RUN = 24
"""Recordings overlap where so many lively readings in a row are the same in both."""
LEAST_DISTINCT = 8
ONE_IN = 16
"""Only this share of the runs is kept. Their hashes pick them, so both sides keep the same."""


def run_hashes(recordings: Iterable[Recording], most: int | None = None) -> set[int]:
    """Return hashes of runs of readings, which a copy of the recordings would have too.

    Of each channel of a recording, only the `most` smallest are kept.
    """
    found: set[int] = set()
    factors = np.random.default_rng(0).integers(2**63, size=RUN, dtype=np.uint64)
    for recording in recordings:
        numbers = recording.rows.select_dtypes("number").to_numpy(float, na_value=np.nan)
        for column in numbers.T if len(numbers) >= RUN else ():
            with np.errstate(over="ignore"):
                bits = column.astype(np.float32).view(np.uint32).astype(np.uint64)
            runs = sliding_window_view(bits, RUN)
            hashes = np.correlate(bits, factors)
            kept = np.flatnonzero(hashes < 2**64 // ONE_IN)
            kept = kept[np.unique(hashes[kept], return_index=True)[1]]  # A still channel repeats.
            distinct = 1 + np.count_nonzero(np.diff(np.sort(runs[kept])), axis=1)
            found.update(hashes[kept[distinct >= LEAST_DISTINCT]][:most].tolist())
    return found
