"""Cells that are no measurements: codes for "no reading", and wild values."""

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats
from sensorbench.adapters.conditioning.findings import SuspectCells
from sensorbench.adapters.pipeline.encoding import LARGEST

CODES = np.array([999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 32767, 32768, 65535, 2**31 - 1])
"""What loggers write for "no reading", with either sign."""
WILD = 1000
"""A reading this many times the range of the others away is no measurement."""


def blank_wild_cells(numbers: Floats, measured: Flags) -> list[SuspectCells]:
    """Make gaps of missing-value codes and wild readings in the `measured` channels."""
    found = []
    sample = np.sort(numbers[:: len(numbers) // 3000 + 1], axis=0)
    fifths = sample[[len(sample) // 5, 4 * len(sample) // 5]]
    middle = sample[len(sample) // 2]
    reach = np.fmax(np.fmax.reduce(numbers) - middle, middle - np.fmin.reduce(numbers))
    # Most channels are cleared by this alone. An empty cell, sorted last, clears none.
    for channel in np.flatnonzero(measured & ~(reach < 5 * (fifths[1] - fifths[0]))):
        readings = numbers[:, channel]
        if (rows := np.flatnonzero(_is_wild(readings))).size:
            value = float(readings[rows[0]])
            found.append(SuspectCells(int(channel), rows, value, int(np.sum(readings == value))))
            readings[rows] = np.nan
    return found


def _is_wild(readings: Floats) -> Flags:
    is_reading = np.abs(readings) <= LARGEST
    # In single precision, as a logger's 999.9 may have passed through it.
    is_code = np.isin(np.abs(readings).clip(max=1e30).astype(np.float32), CODES.astype(np.float32))
    others = readings[is_reading & ~is_code]
    if len(others) < 10:
        return np.zeros(len(readings), np.bool_)
    low, least, most, high = np.quantile(others, [0, 0.05, 0.95, 1], method="nearest")
    is_wild = is_code & (np.maximum(low - readings, readings - high) > 3 * (most - least))
    # A channel that rests near zero has no scale by which its working readings are wild.
    if least < 0 or least > most - least:
        scale = most - least or abs(most)
        is_wild |= is_reading & (np.maximum(least - readings, readings - most) > WILD * scale)
    return np.asarray(is_wild)
