"""A made-up plant for the tests of alarms, and what an operator would make of its reports."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

SENSITIVE = ["auto", "z-score", "pca-median", "pca-score", "gmm", "lof", "elliptic-envelope"]
"""Detectors that see one sensor's shift. A forest's score hardly rises with it."""
MIXING = np.array([[1, 0.9, 0.8, 0, 0, 0.3], [0, 0.3, -0.4, 1, 0.9, -0.8]])


def plant(count, seed, inertia=0.5):
    """Six sensors near 50 that follow two hidden loads. Each has a deviation of about 1."""
    generator = np.random.default_rng(seed)
    drive = generator.normal(size=(count + 100, 2))
    loads = lfilter([np.sqrt(1 - inertia**2)], [1, -inertia], drive, axis=0)[100:]
    readings = 50 + loads @ MIXING + 0.3 * generator.normal(size=(count, 6))
    return pd.DataFrame(readings, columns=list("abcdef"))


def timed(rows, step="1min"):
    return rows.set_axis(pd.date_range("2025-03-01", periods=len(rows), freq=step))


def starts(report):
    """The rows at which an alarm follows more than 10 quiet rows."""
    found, last = [], -99
    for row in np.flatnonzero(report["alarm"]):
        if row - last > 11:
            found.append(int(row))
        last = row
    return found


def catches(report, start, within=12):
    return any(start <= row < start + within for row in starts(report))


def names(report, channel):
    """Flags for the rows whose `changed` names the channel."""
    return np.array([channel in text.split(", ") for text in report["changed"]])


def calls(model, rows):
    """The rows at which an operator is called."""
    return model.events(rows).query("kind in ('opened', 'worse')")["row"].tolist()
