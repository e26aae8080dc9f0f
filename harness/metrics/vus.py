"""VUS-PR and VUS-ROC, the volumes under those curves' surfaces, in TSB-AD's variant."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.kernels.compiling import kernel

THRESHOLDS = 250
MAX_BUFFER = 100


def vus_pr(
    labels: ArrayLike,
    scores: ArrayLike,
    max_buffer: int = MAX_BUFFER,
    lengths: Sequence[int] | None = None,
) -> float:
    """Return the area under the precision-recall curve, averaged over buffers round the events.

    This is VUS-PR as the TSB-AD benchmark computes it. It lies from 0 to 1, and higher is better.

    Parameters
    ----------
    labels : array-like of shape (time,)
        1 for anomalous rows, else 0. Without any anomalous row the result is NaN.
    scores : array-like of shape (time,)
        Higher is more anomalous.
    max_buffer : int, default=100
        The longest buffer in rows, half of which lies on each side of an event.
    lengths : list of int, optional
        Where the rows are several recordings end to end, their lengths. Events and buffers then
        do not cross from one into the next.

    Examples
    --------
    >>> vus_pr([0, 0, 1, 1, 0, 0], [0.1, 0.2, 0.9, 0.8, 0.3, 0.1], max_buffer=2)
    1.0
    """
    return volumes(labels, scores, max_buffer, lengths, with_roc=False)[0]


def volumes(
    labels: ArrayLike,
    scores: ArrayLike,
    max_buffer: int,
    lengths: Sequence[int] | None = None,
    with_roc: bool = True,
) -> tuple[float, float]:
    """Return VUS-PR and VUS-ROC, which share nearly all their work."""
    anomalous, scores = np.asarray(labels) != 0, np.asarray(scores, np.float64)
    edges = np.cumsum([0, *(lengths or [scores.size])])
    if anomalous.shape != scores.shape or scores.shape != (edges[-1],):
        raise ValueError(f"Give one label per score, not {anomalous.shape} for {scores.shape}.")
    if np.isnan(scores).any() or max_buffer < 0:
        raise ValueError("Scores must not be NaN, and max_buffer must not be negative.")
    if not anomalous.any():
        return float("nan"), float("nan")
    events = np.concatenate(
        [
            np.column_stack([found, np.tile((low, high), (len(found), 1))])
            for low, high in pairwise(edges)
            if len(found := runs_of(anomalous[low:high]) + low)
        ]
    )
    ascending = np.sort(scores)
    thresholds = ascending[::-1][np.linspace(0, len(scores) - 1, THRESHOLDS).astype(np.int64)]
    flagged = len(scores) - np.searchsorted(ascending, thresholds)
    # A row's level is the first threshold that flags it. Only rows near an event need theirs.
    near, levels = _near(events, max_buffer // 2, len(scores)), np.zeros(len(scores), np.int64)
    levels[near] = np.searchsorted(-thresholds, -scores[near])
    pr, roc = _mean_areas(anomalous, levels, flagged, events, max_buffer, with_roc)
    return min(pr, 1.0), roc if with_roc else float("nan")  # rounding can take a sum just past 1


def typical_buffer(labels: Iterable[ArrayLike]) -> int:
    """Return the median length of the events, at most 100: the usual `max_buffer` of `vus_pr`.

    Parameters
    ----------
    labels : iterable of array-like of shape (time,)
        For each recording, 1 for its anomalous rows and else 0.

    Examples
    --------
    >>> typical_buffer([[0, 1, 1, 0, 1], [1, 1, 1, 0]])
    2
    """
    lengths = [stop - start for each in labels for start, stop in runs_of(np.asarray(each))]
    return min(int(np.median(lengths)), MAX_BUFFER) if lengths else 0


@kernel
def _near(events: Ints, reach: int, rows: int) -> Flags:
    near = np.zeros(rows, np.bool_)
    for event in range(len(events)):
        near[max(events[event, 0] - reach, 0) : events[event, 1] + reach] = True
    return near


@kernel
def _mean_areas(
    anomalous: Flags, levels: Ints, flagged: Ints, events: Ints, max_buffer: int, with_roc: bool
) -> tuple[float, float]:
    """Each event is (start, stop, its recording's start, its recording's stop)."""
    hits = np.zeros(THRESHOLDS)
    first_levels = np.full(len(events), THRESHOLDS - 1)
    for event in range(len(events)):
        for row in range(events[event, 0], events[event, 1]):
            hits[levels[row]] += 1
            first_levels[event] = min(first_levels[event], levels[row])
    positives = hits.sum()
    weights = np.zeros(len(levels))
    total = roc_total = 0.0
    for buffer in range(max_buffer + 1):
        near = buffer_weights(anomalous, levels, events, buffer, weights, first_levels)
        zones = zones_by_level(events, buffer // 2, first_levels)
        zone_count = zones.sum()
        caught = inside = beside = recall = false_rate = 0.0
        for level in range(THRESHOLDS):
            caught += zones[level]
            inside += hits[level]
            beside += near[level]
            true = inside + beside
            risen = caught / zone_count * min(1.0, true / (positives + beside / 2))
            total += (risen - recall) * true / flagged[level]
            if with_roc:
                new_rate = (flagged[level] - true) / (len(levels) - positives - beside / 2)
                roc_total += (new_rate - false_rate) * (risen + recall) / 2
                false_rate = new_rate
            recall = risen
        roc_total += (1 - false_rate) * (1 + recall) / 2
    return total / (max_buffer + 1), roc_total / (max_buffer + 1)


@kernel
def buffer_weights(
    anomalous: Flags, levels: Ints, events: Ints, buffer: int, weights: Floats, first_levels: Ints
) -> Floats:
    """Return the normal rows' weight at each level, and widen `first_levels` to the buffer."""
    near = np.zeros(THRESHOLDS)
    for distance in range(1, buffer // 2 + 1):
        weight = np.sqrt(1 - distance / buffer)
        for event in range(len(events)):
            for row in (events[event, 0] - distance, events[event, 1] - 1 + distance):
                if events[event, 2] <= row < events[event, 3]:
                    first_levels[event] = min(first_levels[event], levels[row])
                    if not anomalous[row]:
                        added = min(weight, 1 - weights[row])
                        weights[row] += added
                        near[levels[row]] += added
    for event in range(len(events)):
        weights[max(events[event, 0] - buffer, 0) : events[event, 0]] = 0
        weights[events[event, 1] : events[event, 1] + buffer] = 0
    return near


@kernel
def zones_by_level(events: Ints, reach: int, first_levels: Ints) -> Floats:
    """Merge the widened events that share a row, and count the zones by their first level."""
    zones = np.zeros(THRESHOLDS)
    level = first_levels[0]
    for event in range(1, len(events)):
        same_recording = events[event, 2] == events[event - 1, 2]
        if same_recording and events[event, 0] - reach < events[event - 1, 1] + reach:
            level = min(level, first_levels[event])
        else:
            zones[level] += 1
            level = first_levels[event]
    zones[level] += 1
    return zones
