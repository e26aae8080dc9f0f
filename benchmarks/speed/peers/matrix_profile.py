"""STUMPY's matrix profile."""

from typing import Any

import numpy as np


def stumpy_profiles(normal: Any, rows: Any, lengths: list[int]) -> Any:
    """For each length: the distance from every window of the rows to the nearest normal one."""
    import stumpy

    return lambda: [
        np.array(stumpy.stump(rows, length, normal, ignore_trivial=False)[:, 0], float)
        for length in lengths
    ]
