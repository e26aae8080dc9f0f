"""`cycle`, fit and score, beside a matrix profile at its window lengths (training + test rows)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.peers.matrix_profile import stumpy_profiles
from sensorbench.adapters import detector
from sensorbench.adapters.arrays import Floats

SHAPES = ((3000, 5000), (10_000, 20_000), (50_000, 50_000))
PERIOD, LENGTHS = 192, [16, 48, 384]


def compare(bench: Bench) -> Iterator[Comparison]:
    for training, test in SHAPES:
        phase = 2 * np.pi * np.arange(training + test) / PERIOD
        noise = np.random.default_rng(0).normal(0, 0.02, len(phase))
        normal, rows = np.split(np.sin(phase) + np.sin(3 * phase) / 2 + noise, [training])
        fault = test // 2
        rows[fault : fault + 40] = rows[fault] + noise[:40]
        ours = bench.time(partial(_scores, normal, rows))
        small = normal[:1000], rows[:1000], LENGTHS
        theirs = bench.time_peer(stumpy_profiles, normal, rows, LENGTHS, warm_up=small)
        peaks = np.array([ours.answer.argmax(), theirs.answer[-1].argmax()])
        require((np.abs(peaks - fault) < LENGTHS[-1] + 40).all(), "where the fault is")
        note = "both find the fault; ours compares block means, with 2,048 normal windows"
        yield Comparison(f"{training:,} + {test:,}", ours.seconds, {"STUMPY": theirs.seconds}, note)


def _scores(normal: Floats, rows: Floats) -> Floats:
    return detector("cycle").fit(normal).decision_function(rows)
