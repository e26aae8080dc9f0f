"""How far a ranking metric could move, by resampling pieces of the test data, never single rows.

The pieces and the draws depend on the labels alone. So every model on a dataset meets the same
resamples, and the difference of two models' replicates is a paired bootstrap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.harness.metrics.vus import THRESHOLDS, buffer_weights, zones_by_level

RESAMPLES = 300
MIN_PIECES = 3
BLOCKS = 30
MAX_PIECES = 1000


@dataclass(frozen=True)
class Interval:
    """A 95% confidence interval."""

    low: float
    high: float


def interval(estimate: float, replicates: Sequence[float] | Floats, pieces: int) -> Interval:
    """Return Student's interval on the bootstrap's standard error.

    Percentiles of the replicates would be far too narrow for the handful of units or events that
    most datasets have.
    """
    error = np.std(replicates, ddof=1) * np.sqrt(pieces / (pieces - 1))
    reach = float(stdtrit(pieces - 1, 0.975) * error)
    return Interval(estimate - reach, estimate + reach)


def draws(pieces: int, seed: int = 0) -> Floats:
    """Return how often each resample holds each piece: (resample, piece)."""
    chances = np.full(pieces, 1 / pieces)
    return np.random.default_rng(seed).multinomial(pieces, chances, RESAMPLES).astype(np.float64)


def mean_replicates(values: Sequence[float]) -> Floats:
    """Resample the mean of one value per unit."""
    return np.asarray(draws(len(values)) @ np.asarray(values) / len(values))


def macro_f1_replicates(truth: Ints, predicted: Ints, pieces: Ints) -> Floats:
    """Resample macro F1. Each answer has its true class, predicted class and piece, from 0 up."""
    pieces = pieces % MAX_PIECES  # bundles of independent pieces are independent too
    shape = (pieces.max() + 1, max(truth.max(), predicted.max()) + 1)

    def tally(classes: Ints, weights: Flags | None = None) -> Floats:
        cells = np.bincount(pieces * shape[1] + classes, weights, shape[0] * shape[1])
        return cells.reshape(shape).astype(np.float64)

    counts = draws(shape[0])
    right = counts @ tally(truth, truth == predicted)
    totals = counts @ (tally(truth) + tally(predicted))
    return np.asarray((2 * right / np.maximum(totals, 1)).sum(axis=1) / (totals > 0).sum(axis=1))


class VusBlocks:
    """One unit's rows in blocks of time, as the counts that VUS-PR is made of.

    No block ends inside an event or its buffer. The counts add up over blocks, so a resample is a
    weighted sum and needs no sorting. Three buffers, spread over the range, stand for all of them.
    """

    def __init__(self, labels: Sequence[Flags], scores: Floats, max_buffer: int) -> None:
        anomalous, events = np.concatenate(labels), _events(labels)
        ranks = np.linspace(0, len(scores) - 1, THRESHOLDS).astype(np.int64)
        levels = np.searchsorted(np.sort(-scores)[ranks], -scores)
        buffers = [(max_buffer + 1) * sixths // 6 for sixths in (1, 3, 5)]
        edges = _edges(events, len(scores), max_buffer // 2)
        # Flagged rows, flagged anomalous rows, then each buffer's weight and zones; all by level.
        counts = np.zeros((len(edges) - 1, 2 + 2 * len(buffers), THRESHOLDS))
        scratch = np.zeros(len(scores))
        for block, (low, high) in zip(counts, pairwise(edges), strict=True):
            block[0] = np.bincount(levels[low:high], minlength=THRESHOLDS)
            block[1] = np.bincount(levels[low:high][anomalous[low:high]], minlength=THRESHOLDS)
            inside = events[(low <= events[:, 0]) & (events[:, 0] < high)]
            first = np.array([levels[start:stop].min() for start, stop, _, _ in inside.tolist()])
            for place, buffer in enumerate(buffers if len(inside) else (), 1):
                block[2 * place] = buffer_weights(anomalous, levels, inside, buffer, scratch, first)
                block[2 * place + 1] = zones_by_level(inside, buffer // 2, first)
        self._counts = counts.cumsum(axis=2)
        self.eventful: Flags = self._counts[:, 1, -1] > 0

    def areas(self, weights: Floats) -> Floats:
        """Return the VUS-PR for each row of `weights`: (resample, block)."""
        sums = np.tensordot(weights.astype(np.float32), self._counts.astype(np.float32), 1)
        flagged, inside, beside, zones = sums[:, :1], sums[:, 1:2], sums[:, 2::2], sums[:, 3::2]
        true = inside + beside
        recall = zones / zones[..., -1:] * np.minimum(1, true / (inside[..., -1:] + beside / 2))
        rises = np.diff(recall, prepend=np.float32(0))
        return np.asarray((rises * true / np.maximum(flagged, 1)).sum(axis=2).mean(axis=1), float)

    def replicates(self, seed: int) -> Floats:
        """Resample the blocks with events and those without apart, so that both are there."""
        weights = np.zeros((RESAMPLES, len(self.eventful)))
        for place, stratum in enumerate((self.eventful, ~self.eventful)):
            if stratum.any():
                weights[:, stratum] = draws(int(stratum.sum()), 2 * seed + place)
        return self.areas(weights)


def _events(labels: Sequence[Flags]) -> Ints:
    """Return each event as (start, stop, its recording's start, its recording's stop)."""
    bounds = pairwise(np.cumsum([0, *map(len, labels)]).tolist())
    return np.array(
        [
            (low + start, low + stop, low, high)
            for each, (low, high) in zip(labels, bounds, strict=True)
            for start, stop in runs_of(each).tolist()
        ]
    )


def _edges(events: Ints, rows: int, reach: int) -> Ints:
    """Return evenly spaced edges of blocks, each moved on past any event that it would cut."""
    allowed = np.ones(rows + 1, np.bool_)
    for start, stop, low, high in events.tolist():
        allowed[max(start - reach, low) + 1 : min(stop + reach, high)] = False
    places = np.flatnonzero(allowed)
    return np.unique(places[np.searchsorted(places, np.arange(BLOCKS + 1) * rows // BLOCKS)])
