"""Boiling a job's answers on the test data down to what the report shows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Flags, Ints
from sensorbench.datasets.records import Dataset, Task
from sensorbench.harness.evaluation.causes import cause_hits
from sensorbench.harness.evaluation.episodes import first_causes, tally
from sensorbench.harness.evaluation.resamples import area_resamples, resamples_of
from sensorbench.harness.evaluation.scoring import Evaluation, judged_recordings, scored_in
from sensorbench.harness.evaluation.traces import trace
from sensorbench.harness.evidence import Confusion, Evidence, KindRecall
from sensorbench.harness.metrics import bootstrap
from sensorbench.harness.metrics.detection import Alarmed
from sensorbench.harness.metrics.table import BUDGETS, KIND_PREFIX
from sensorbench.harness.tuning.models import pooled

MAX_KINDS = 20
ENOUGH_PIECES = 5
"""With fewer groups or recordings than this, smaller pieces are resampled."""


def gather(dataset: Dataset, evaluation: Evaluation) -> tuple[Evidence, dict[str, float]]:
    """Return the evidence, and the further metrics that come with it."""
    if dataset.task == Task.DETECTION:
        return _alarm_evidence(evaluation)
    return _class_evidence(dataset, evaluation), {}


def bare_evidence(dataset: Dataset, evaluation: Evaluation) -> Evidence:
    """Return what a verdict needs of the evidence, without what only the report draws."""
    if dataset.task == Task.DETECTION:
        return _alarm_counts(evaluation)
    return _class_evidence(dataset, evaluation)


def _alarm_counts(evaluation: Evaluation) -> Evidence:
    anomalous = np.concatenate([each.anomalous for each in evaluation.scored])
    alarms = np.concatenate([each.alarms for each in evaluation.scored])
    return Evidence(
        _confusion(("normal", "anomalous"), anomalous, alarms),
        area_resamples(evaluation),
        faults=sum(
            len(each.incidents.caught) for unit in scored_in(evaluation.untouched) for each in unit
        ),
    )


def _alarm_evidence(evaluation: Evaluation) -> tuple[Evidence, dict[str, float]]:
    passes = [each for unit in evaluation.passes for each in unit]
    counted = tally(evaluation)
    evidence = replace(
        _alarm_counts(evaluation),
        trace=trace(evaluation),
        true_causes=first_causes(counted, "caught"),
        false_causes=first_causes(counted, "false"),
        tally=counted,
        kinds=_kinds(evaluation.scored),
    )
    return evidence, cause_hits(passes) | _at_budgets(evaluation) | _kind_metrics(evidence.kinds)


def _class_evidence(dataset: Dataset, evaluation: Evaluation) -> Evidence:
    pairs = [pair for unit in evaluation.pairs for pair in unit]
    labels = np.concatenate([np.asarray(each, object) for each in pooled(pairs)])
    codes, classes = pd.factorize(labels, sort=True)
    truth, predicted = codes.reshape(2, -1)

    recordings = [each for unit in judged_recordings(dataset) for each in unit]
    groups = pd.factorize(np.array([each.group for each in recordings], object))[0]
    lengths = [len(answers) for answers, _ in pairs]
    if groups.min() >= 0 and groups.max() + 1 >= ENOUGH_PIECES:
        kind, pieces = "groups of recordings", np.repeat(groups, lengths)
    elif dataset.task == Task.CLASSIFICATION or len(pairs) >= ENOUGH_PIECES:
        kind, pieces = "recordings", np.repeat(np.arange(len(pairs)), lengths)
    else:
        # A block ends only where the true label changes, as the rows of one spell go together.
        starts = np.flatnonzero(np.diff(truth, prepend=-1))
        blocks = pd.factorize(starts * bootstrap.BLOCKS // len(truth))[0]
        kind, pieces = "blocks of time", np.repeat(blocks, np.diff(starts, append=len(truth)))
    values = bootstrap.macro_f1_replicates(truth, predicted, pieces)
    return Evidence(
        _confusion(tuple(map(str, classes)), truth, predicted),
        resamples_of(int(pieces.max()) + 1, kind, values),
    )


def _confusion(classes: tuple[str, ...], truth: Ints | Flags, predicted: Ints | Flags) -> Confusion:
    size = len(classes)
    counts = np.bincount(truth * size + predicted, minlength=size * size).reshape(size, size)
    return Confusion(classes, tuple(map(tuple, counts.tolist())))


def _kinds(recordings: Sequence[Alarmed]) -> dict[str, KindRecall]:
    found: dict[str, list[Flags]] = defaultdict(list)
    for each in recordings:
        for fault in each.recording.faults:
            found[fault.kind].append(each.alarms[fault.start : fault.stop])
    commonest = sorted(found, key=lambda kind: -sum(map(len, found[kind])))[:MAX_KINDS]
    return {kind: _recall(found[kind]) for kind in sorted(commonest)}


def _recall(events: list[Flags]) -> KindRecall:
    caught = sum(bool(alarms.any()) for alarms in events)
    return KindRecall(float(np.concatenate(events).mean()), len(events), caught)


def _kind_metrics(kinds: dict[str, KindRecall]) -> dict[str, float]:
    """Give each kind's recall a key that MLflow accepts and no database takes for another."""
    metrics: dict[str, float] = {}
    for kind, caught in kinds.items():
        key = KIND_PREFIX + re.sub(r"[^\w -]+", "_", kind)[:100].strip()
        while key.casefold() in map(str.casefold, metrics):
            key += "_"
        metrics[key] = caught.recall
    return metrics


def _at_budgets(evaluation: Evaluation) -> dict[str, float]:
    """Return what the scores would give against a fixed threshold for each of the other rates."""
    metrics = {}
    for name, units, anomalous in (
        ("recall", evaluation.passes, True),
        ("false_alarm_rate", evaluation.untouched, False),
    ):
        scores = [
            np.concatenate([each.scores[each.anomalous == anomalous] for each in unit])
            for unit in scored_in(units)
        ]
        for percent in BUDGETS:
            limits = (unit[0].model.row_threshold(percent / 100) for unit in units)
            alarms = np.concatenate([s > limit for s, limit in zip(scores, limits, strict=True)])
            if len(alarms):
                metrics[f"{name}_at_{percent}pct"] = float(alarms.mean())
    return metrics
