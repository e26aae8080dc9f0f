"""A detector's scores and alarms over all the test rows, thinned to what a chart can show."""

from collections import Counter

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.evaluation.scoring import Evaluation
from sensorbench.harness.evidence import Trace
from sensorbench.harness.text import printable_line

BINS = 1000
"""Shared among the recordings by their lengths."""
RECORDING_BINS, MORE_BINS = 100, 3000
"""A short recording still gets so many, as far as the second number reaches for all."""
MAX_RECORDINGS = 1000


def trace(evaluation: Evaluation) -> Trace:
    """Return the trace. Each bin keeps its highest and lowest score, and any event or alarm."""
    passes = [each for unit in evaluation.passes for each in unit]
    scored = evaluation.scored
    scores = np.concatenate([_scaled(each) for each in passes]).clip(-1e9, 1e9)
    anomalous = np.concatenate([each.anomalous for each in scored])
    alarms = np.concatenate([each.alarms for each in scored])
    lengths, are_few = [len(each.scores) for each in scored], len(scored) <= MAX_RECORDINGS
    starts = _bin_starts(lengths if are_few else [len(scores)])

    def shares(flags: Flags) -> tuple[float, ...]:
        counts = np.add.reduceat(flags, starts, dtype=np.int64)
        rounded = np.ceil(100 * counts / np.diff(starts, append=len(scores))) / 100
        return tuple(share or 0 for share in rounded.tolist())

    firsts = np.cumsum([0, *lengths[:-1]]).tolist()
    times = [each.recording.times for each in scored if each.recording.times is not None]
    is_timed = are_few and len(times) == len(scored)
    return Trace(
        len(scores),
        tuple(np.minimum.reduceat(scores, starts).round(2).tolist()),
        tuple(np.maximum.reduceat(scores, starts).round(2).tolist()),
        shares(anomalous),
        shares(alarms & anomalous),
        shares(alarms & ~anomalous),
        tuple(zip(_names(evaluation), firsts, strict=True)) if are_few else (),
        shares(np.concatenate([each.changed for each in scored])),
        tuple(starts.tolist()),
        tuple(np.concatenate(times)[starts].round(3).tolist()) if is_timed else (),
    )


def _scaled(each: Pass) -> Floats:
    threshold = each.model.threshold_
    span = threshold - each.model.typical_score_
    return np.asarray(1 + (each.scored.scores - threshold) / (span if span > 0 else 1))


def _bin_starts(lengths: list[int]) -> Ints:
    starts, first, rows = [], 0, sum(lengths)
    fewest = min(RECORDING_BINS, MORE_BINS // len(lengths))
    for length in filter(None, lengths):
        bins = min(max(BINS * length // rows, fewest), length)
        starts.append(first + np.arange(bins) * length // bins)
        first += length
    return np.concatenate(starts)


def _names(evaluation: Evaluation) -> list[str]:
    """Name each recording, with its unit where there are several, and number its copies."""
    names, seen = [], Counter[str]()
    for unit, passes in zip(evaluation.unit_metrics, evaluation.passes, strict=True):
        for each in passes:
            name = each.scored.recording.name
            if len(evaluation.passes) > 1:
                name = unit if len(passes) == 1 else f"{unit}: {name}"
            seen[name] += 1
            names.append(printable_line(name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return names
