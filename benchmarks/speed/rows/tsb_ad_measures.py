"""TSB-AD's other measures: VUS-ROC, and event, range and affiliation F1."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.peers.tsb_ad import tsb_ad_measure
from sensorbench.harness.metrics import best_f1
from sensorbench.harness.metrics.vus import volumes

BUFFER = 100
ROWS_EVENTS_AND_SMOOTHING = ((2_000, 2, 1), (2_000, 2, 50), (25_000, 8, 50))
"""The sizes of TSB-AD's shorter and usual series. Smooth scores suit its code best."""
MEASURES = {
    "VUS-ROC": ("VUS-ROC", lambda labels, scores: volumes(labels, scores, BUFFER)[1]),
    "Event F1": ("metric_EventF1PA", best_f1.oracle_event_f1),
    "Range F1": ("metric_RF1", best_f1.oracle_range_f1),
    "Affiliation F1": ("metric_Affiliation", best_f1.oracle_affiliation_f1),
}


def compare(bench: Bench) -> Iterator[Comparison]:
    for rows, events, smoothing in ROWS_EVENTS_AND_SMOOTHING:
        random = np.random.default_rng(events)
        labels = np.zeros(rows, np.int64)
        for start in random.integers(rows, size=events):
            labels[start : start + random.integers(5, 150)] = 1
        scores = uniform_filter1d(random.normal(labels * 1.5), smoothing)
        for title, (name, measure) in MEASURES.items():
            shape = f"{title}, {rows:,} {'smooth' if smoothing > 1 else 'noisy'} scores"
            ours = bench.time(partial(measure, labels == 1, scores))
            small = (name, np.arange(9) // 8, np.arange(9.0), 1)
            theirs = bench.time_peer(tsb_ad_measure, name, labels, scores, BUFFER, warm_up=small)
            require(abs(ours.answer - theirs.answer) < 1e-9, shape)
            yield Comparison(shape, ours.seconds, {"TSB-AD": theirs.seconds}, "equal to 1e-9")
