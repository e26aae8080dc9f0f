"""Which of many rows a picture keeps, so that it still tells the truth about them all."""

import base64
from itertools import pairwise

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints

ALL_ROWS, STRETCHES = 500, 80
"""Of more rows than the first, each of so many stretches keeps its extreme ones."""
FINEST = 1000
"""Only alarms and gaps that follow each other within this part of a picture, a pixel, may blur."""
PAUSE = 5
"""A step in time is a gap if it is this many times as long as nine in ten steps are."""
NO_READING = 255


def pauses(times: Floats, shown: Ints) -> Ints:
    """Return the shown rows after which none came for a while."""
    if len(shown) < 2:
        return shown[:0]
    least = PAUSE * np.quantile(np.diff(times), 0.9) or np.inf
    least = max(least, (times[shown[-1]] - times[shown[0]]) / FINEST)
    return shown[:-1][np.diff(times[shown]) > least]


def kept_rows(values: Floats, flags: Flags, shown: Ints, breaks: Ints) -> Ints:
    """Return the rows to draw: the extremes of each column, and the ends of every run and gap.

    `values` and `flags` are (row, column). `shown` are consecutive rows.
    """
    if len(shown) <= ALL_ROWS:
        return shown
    both = np.column_stack([values, flags])
    lows, highs = np.nan_to_num(both, nan=np.inf), np.nan_to_num(both, nan=-np.inf)
    edges = np.linspace(shown[0], shown[-1] + 1, STRETCHES + 1).astype(int)
    found = [
        first + np.r_[0, lows[first:stop].argmin(axis=0), highs[first:stop].argmax(axis=0)]
        for first, stop in pairwise(edges)
    ]
    for column in np.column_stack([flags, np.isnan(values)])[shown].T:
        lasts = np.flatnonzero(np.diff(column))
        is_long = np.diff(np.r_[-1, lasts, len(column) - 1]) >= len(column) / FINEST
        lasts = shown[lasts[is_long[:-1] | is_long[1:]]]
        found += [lasts, lasts + 1]
    return np.unique(np.concatenate([*found, breaks, breaks + 1, shown[-1:]]))


def outline(readings: Floats, kept: Ints, is_words: bool) -> tuple[float, float, str, str]:
    """Return one channel in a byte for each kept row: the range from that row to the next.

    The result is the reading of byte 0, that of a step, and the lowest and highest bytes in
    base64. The last is empty if no row was left out.
    """
    own = readings[: kept[-1] + 1]
    low, high = np.fmin.reduceat(own, kept), np.fmax.reduceat(own, kept)
    least = float(np.nan_to_num(np.fmin.reduce(low)))
    step = float(np.nan_to_num(np.fmax.reduce(high)) - least) / (NO_READING - 1)
    step = max(step, 1) if is_words else step or 1

    def coded(values: Floats) -> str:
        levels = np.nan_to_num(np.rint((values - least) / step), nan=NO_READING)
        return base64.b64encode(levels.astype(np.uint8).tobytes()).decode()

    is_whole = kept[-1] - kept[0] < len(kept)
    return least, step, coded(low), "" if is_whole else coded(high)
