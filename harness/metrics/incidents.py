"""Calls against faults. An operator is called once for an incident, and again as it grows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.arrays import Flags, Ints, runs_of

NEAR_ROWS = 10
"""A call catches a fault if it comes within it, or within so many rows of either end."""


class CallTally(NamedTuple):
    """How one recording's calls meet its faults."""

    true_starts: Ints
    """The rows of the calls that catch a fault."""
    false_starts: Ints
    faults: Ints
    """(start, stop) pairs."""
    first_calls: Ints
    """The row of each fault's own first call, or -1. An alarm that was already on is none."""
    normal_rows: int

    @property
    def caught(self) -> Flags:
        return self.first_calls >= 0


def count_incidents(anomalous: Flags, calls: Ints) -> CallTally:
    """Match the rows of one recording's calls with its faults: its runs of anomalous rows."""
    faults = runs_of(anomalous)
    opens, closes = faults[:, 0] - NEAR_ROWS, faults[:, 1] + NEAR_ROWS
    first = np.searchsorted(calls, opens)
    first_calls = np.where(np.searchsorted(calls, closes) > first, np.r_[calls, -1][first], -1)
    is_near = np.searchsorted(opens, calls, "right") > np.searchsorted(closes, calls, "right")
    normal_rows = int(np.count_nonzero(~anomalous))
    return CallTally(calls[is_near], calls[~is_near], faults, first_calls, normal_rows)


def incident_metrics(recordings: Iterable[CallTally]) -> dict[str, float]:
    """Pool the counts, and return the metrics that they define."""
    counted = list(recordings)
    lengths = np.concatenate([[], *(np.diff(each.faults).ravel() for each in counted)])
    caught = sum(int(each.caught.sum()) for each in counted)
    true = sum(len(each.true_starts) for each in counted)
    false = sum(len(each.false_starts) for each in counted)
    normal_rows = sum(each.normal_rows for each in counted)
    metrics = {"calls": float(true + false)}
    if faults := len(lengths):
        metrics["incident_f1"] = 2 * caught / (caught + false + faults)
        metrics["faults_caught"] = caught / faults
    if caught:
        metrics["calls_per_catch"] = true / caught
    if normal_rows:
        metrics["false_incidents"] = 1000 * false / normal_rows
    if faults and normal_rows:  # Half a call more, as a short test may have had none by luck.
        expected = (false + 0.5) / normal_rows * (lengths + 2 * NEAR_ROWS)
        metrics["caught_by_chance"] = float(np.mean(1 - np.exp(-expected)))
    return metrics
