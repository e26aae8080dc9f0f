"""F1 at the best threshold, in the four forms that TSB-AD reports.

The test labels choose each threshold, which no detector in service can do. So these figures are
for comparing with papers only: they are named `oracle_*`, and never rank or register a model.
"""

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.kernels.compiling import kernel

THRESHOLDS = 100
"""So many are tried, evenly spaced from the lowest score to the highest."""
EXISTENCE_WEIGHT = 0.2
"""The part of an event's range recall that any one alarm within it earns."""


def oracle_f1(anomalous: Flags, scores: Floats) -> float:
    """Return the best F1 of the rows, over every threshold."""
    faulty = np.sort(scores[anomalous])  # the best threshold is one of these
    caught = len(faulty) - np.searchsorted(faulty, faulty)
    precision = caught / (len(scores) - np.searchsorted(np.sort(scores), faulty))
    recall = caught / len(faulty)
    return float(np.max(2 * precision * recall / (precision + recall + 1e-5)))  # TSB-AD's constant


def oracle_event_f1(anomalous: Flags, scores: Floats) -> float:
    """Return the best F1 of the events' recall and the rows' precision (Garg et al., 2021)."""
    thresholds = _thresholds(scores)

    def above(values: Floats) -> Ints:
        return len(values) - np.searchsorted(np.sort(values), thresholds, "right")

    within = np.where(anomalous, scores, -np.inf)
    within[-1] = -np.inf  # in TSB-AD, an alarm on a series' very last row catches no event
    peaks = np.maximum.reduceat(within, runs_of(anomalous)[:, 0])
    precision = above(scores[anomalous]) / np.maximum(above(scores), 1)
    return _best_f1(precision, above(peaks) / len(peaks))


def oracle_range_f1(anomalous: Flags, scores: Floats) -> float:
    """Return the best F1 of range-based precision and recall (Tatbul et al., 2018)."""
    return _best_f1(*_range_curves(runs_of(anomalous), *_alarm_runs(scores)))


def oracle_affiliation_f1(anomalous: Flags, scores: Floats) -> float:
    """Return the best F1 of affiliation precision and recall (Huet et al., 2022).

    It is NaN for a constant score, as no threshold then raises an alarm.
    """
    if scores.min() == scores.max():
        return float("nan")
    return _best_f1(*_affiliation_curves(runs_of(anomalous), *_alarm_runs(scores), len(scores)))


def _thresholds(scores: Floats) -> Floats:
    return np.linspace(scores.min(), scores.max(), THRESHOLDS)


def _best_f1(precision: Floats, recall: Floats) -> float:
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300)))


def _alarm_runs(scores: Floats) -> tuple[Ints, Ints]:
    """Return the (start, stop) of every run of rows above each threshold, and where each's begin.

    The runs above threshold `n` are `runs[firsts[n] : firsts[n + 1]]`.
    """
    return _runs_by_level(np.searchsorted(_thresholds(scores), scores))


@kernel
def _runs_by_level(levels: Ints) -> tuple[Ints, Ints]:
    """A row's level is the number of thresholds that it is above."""
    firsts, last = np.zeros(THRESHOLDS + 1, np.int64), 0
    for level in levels:
        for threshold in range(last, level):
            firsts[threshold + 1] += 1
        last = level
    firsts = np.cumsum(firsts)
    runs, places, last = np.empty((firsts[-1], 2), np.int64), firsts.copy(), 0
    for row in range(len(levels) + 1):
        level = levels[row] if row < len(levels) else 0
        for threshold in range(last, level):
            runs[places[threshold], 0] = row
        for threshold in range(level, last):
            runs[places[threshold], 1] = row
            places[threshold] += 1
        last = level
    return runs, firsts


@kernel
def _range_curves(events: Ints, runs: Ints, firsts: Ints) -> tuple[Floats, Floats]:
    precision, recall = np.zeros(THRESHOLDS), np.zeros(THRESHOLDS)
    for threshold in range(THRESHOLDS):
        alarms = runs[firsts[threshold] : firsts[threshold + 1]]
        if len(alarms):
            precision[threshold] = _coverage(alarms, events, 0.0)
            recall[threshold] = _coverage(events, alarms, EXISTENCE_WEIGHT)
    return precision, recall


@kernel
def _coverage(ranges: Ints, others: Ints, existence_weight: float) -> float:
    """Return the mean share of a range that the others cover, divided by how many of them do."""
    total, first = 0.0, 0
    for place in range(len(ranges)):
        start, stop = ranges[place, 0], ranges[place, 1]
        while first < len(others) and others[first, 1] <= start:
            first += 1
        covered, other = 0, first
        while other < len(others) and others[other, 0] < stop:
            covered += min(stop, others[other, 1]) - max(start, others[other, 0])
            other += 1
        if covered:
            overlap = covered / (stop - start) / (other - first)
            total += existence_weight + (1 - existence_weight) * overlap
    return total / len(ranges)


@kernel
def _affiliation_curves(events: Ints, runs: Ints, firsts: Ints, rows: int) -> tuple[Floats, Floats]:
    """Each event owns the zone of time that is nearer to it than to any other event."""
    edges = np.zeros(len(events) + 1)
    for event in range(1, len(events)):
        edges[event] = (events[event - 1, 1] + events[event, 0]) / 2
    edges[-1] = rows
    precision, recall = np.zeros(THRESHOLDS), np.zeros(THRESHOLDS)
    for threshold in range(THRESHOLDS):
        first, end, zones_with_alarms = firsts[threshold], firsts[threshold + 1], 0
        for event in range(len(events)):
            low, high = edges[event], edges[event + 1]
            while first < end and runs[first, 1] <= low:
                first += 1
            last = first
            while last < end and runs[last, 0] < high:
                last += 1
            if last > first:
                alarms, start, stop = runs[first:last], events[event, 0], events[event, 1]
                precision[threshold] += _zone_precision(alarms, start, stop, low, high)
                recall[threshold] += _zone_recall(alarms, start, stop, low, high) / len(events)
                zones_with_alarms += 1
        precision[threshold] /= max(zones_with_alarms, 1)
    return precision, recall


@kernel
def _zone_precision(alarms: Ints, start: int, stop: int, low: float, high: float) -> float:
    """Return the chance that a random moment of the zone is no nearer the event than an alarm."""
    margin = min(start - low, high - stop)
    length = nearer = 0.0
    for alarm in range(len(alarms)):
        begins, ends = max(alarms[alarm, 0], low), min(alarms[alarm, 1], high)
        length += ends - begins
        for near, far in ((start - ends, start - begins), (begins - stop, ends - stop)):
            if far > 0:  # so the alarm has a part on this side of the event
                nearer += _around_event(far, stop - start, margin)
                nearer -= _around_event(max(near, 0.0), stop - start, margin)
    return 1 - nearer / (high - low) / length


@kernel
def _around_event(distance: float, length: int, margin: float) -> float:
    """Integrate `length + d + min(d, margin)`, the zone's time within d of the event, over d."""
    bounded = min(distance, margin)
    return length * distance + distance**2 / 2 + bounded * (distance - bounded / 2)


@kernel
def _zone_recall(alarms: Ints, start: int, stop: int, low: float, high: float) -> float:
    """Return the chance that a random moment is no nearer a moment of the event than any alarm."""
    nearer = 0.0
    for alarm in range(len(alarms)):
        begins, ends = max(alarms[alarm, 0], low), min(alarms[alarm, 1], high)
        # The part of the event to which this alarm is the nearest.
        left = (alarms[alarm - 1, 1] + begins) / 2 if alarm else low
        right = (ends + alarms[alarm + 1, 0]) / 2 if alarm + 1 < len(alarms) else high
        left, right = max(left, start), min(right, stop)
        if left < right:
            for near, far, room in (
                (begins - right, begins - left, begins - low),
                (left - ends, right - ends, high - ends),
            ):
                if far > 0:
                    nearer += _around_moment(far, room) - _around_moment(max(near, 0.0), room)
    return 1 - nearer / (high - low) / (stop - start)


@kernel
def _around_moment(distance: float, room: float) -> float:
    """Integrate `min(2 d, room)` over d: the zone's time within d of a moment d from an alarm.

    `room` runs from the alarm, past that moment, to the zone's edge.
    """
    bounded = min(distance, room / 2)
    return bounded**2 + room * (distance - bounded)
