"""STUMPY's matrix profile."""

from typing import Any


def stumpy_profiles(normal: Any, rows: Any, lengths: list[int]) -> Any:
    """For each length: the distance from every window of the rows to the nearest normal one."""
    import stumpy

    return lambda: [
        stumpy.stump(rows, length, normal, ignore_trivial=False)[:, 0].astype(float)
        for length in lengths
    ]
