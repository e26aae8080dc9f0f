"""Measuring fitted models on a dataset's test recordings: the one place that reads their labels."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.records import Dataset, Recording, Task
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.metrics import (
    accuracy,
    macro_f1,
    series_buffer,
    tsb_ad_metrics,
    typical_buffer,
)
from sensorbench.harness.metrics.detection import Alarmed, Ranked, alarm_metrics, areas, unit_means
from sensorbench.harness.records import Protocol
from sensorbench.harness.tuning.injected_faults import with_faults
from sensorbench.harness.tuning.machines import own_running
from sensorbench.harness.tuning.models import label_pairs, pooled

INJECTION_SEED = 2**31 - 1
"""Fixed, so that all models and seeds meet the same test faults, and never those of tuning."""

Units = Sequence[tuple[Any, Sequence[Recording]]]
"""Each unit's fitted model, with the recordings that it is measured on."""


@dataclass(frozen=True)
class Evaluation:
    """The metrics, and the answers behind them: a list per unit, an item per recording."""

    metrics: dict[str, float]
    passes: list[list[Pass]] = field(default_factory=list)
    pairs: list[list[tuple[NDArray[Any], NDArray[Any]]]] = field(default_factory=list)
    max_buffer: int | None = None
    injected: bool = False
    untouched: list[list[Pass]] = field(default_factory=list)
    """What false alarms are counted on: `passes`, or their recordings without injected faults."""
    unit_metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    """By name, in the order of `passes`. A unit without labelled test rows is left out."""
    ranked: Sequence[Sequence[Ranked]] = ()
    """A detector's scores, which it has even if it was not calibrated and so has no `passes`."""


def evaluate(
    fitted: Sequence[Any],
    dataset: Dataset,
    calibrated: bool = True,
    protocol: Protocol | None = None,
    watch: Callable[[Units], list[list[Pass]]] | None = None,
) -> Evaluation:
    """Measure one fitted model per unit. Detectors that are not calibrated raise no alarms.

    `watch` takes detectors through their recordings in a way of its own, as a replay does.
    """
    tests, injected = judged_recordings(dataset)
    units = [(model, test) for model, test in zip(fitted, tests, strict=True) if test]
    names = [unit.name for unit, test in zip(dataset.units, tests, strict=True) if test]
    if dataset.task != Task.DETECTION:
        return _label(units, names, dataset)

    watch, untouched = watch or _watch, None
    if calibrated and injected:  # The rows just after a made-up fault would count as false alarms.
        normal = [list(map(_as_normal, unit.test)) for unit in dataset.units if unit.name in names]
        untouched = watch([(model, test) for (model, _), test in zip(units, normal, strict=True)])
    passes = watch(units) if calibrated else []
    ranked = scored_in(passes) if calibrated else _rank(units)
    max_buffer = None if protocol else _max_buffer(dataset, tests)
    own = [_tsb_ad(*unit) if max_buffer is None else areas(unit, max_buffer) for unit in ranked]
    metrics, by_unit = unit_means(own), dict(zip(names, own, strict=True))
    metrics.pop("buffer", None)
    if calibrated:
        metrics["score_seconds"] = sum(each.seconds for unit in passes for each in unit)
        metrics |= expected_rates([model for model, _ in units])
        _add_alarms(passes, metrics, by_unit)
    if untouched:
        _add_alarms(untouched, metrics, by_unit)
    untouched = untouched or passes
    return Evaluation(metrics, passes, [], max_buffer, injected, untouched, by_unit, ranked)


def _max_buffer(dataset: Dataset, tests: list[list[Recording]]) -> int:
    if dataset.max_buffer is not None:
        return dataset.max_buffer
    return typical_buffer(np.asarray(each.labels, np.bool_) for test in tests for each in test)


def _tsb_ad(series: Ranked) -> dict[str, float]:
    buffer = series_buffer(series.recording.rows.iloc[:, 0])
    return tsb_ad_metrics(series.anomalous, series.scores, buffer) | {"buffer": buffer}


def _rank(units: Units) -> list[list[Ranked]]:
    return [
        [Ranked(each, model.decision_function(each.timed_rows)) for each in test]
        for model, test in units
    ]


def _add_alarms(
    passes: list[list[Pass]], metrics: dict[str, float], by_unit: dict[str, dict[str, float]]
) -> None:
    """Add the alarms' metrics to the dataset's, pooled, and to each unit's."""
    scored = scored_in(passes)
    metrics |= alarm_metrics([each for unit in scored for each in unit])
    for own, unit in zip(by_unit.values(), scored, strict=True):
        own.update(alarm_metrics(unit))


def scored_in(passes: Sequence[Sequence[Pass]]) -> list[list[Alarmed]]:
    """Return each unit's scores and alarms."""
    return [[each.scored for each in unit] for unit in passes]


def judged_recordings(dataset: Dataset) -> tuple[list[list[Recording]], bool]:
    """Return each unit's labelled test recordings, and whether their faults had to be injected."""
    tests = [
        [each for each in unit.test if each.labels is not None or each.label is not None]
        for unit in dataset.units
    ]
    if any(tests):
        return tests, False
    if dataset.task != Task.DETECTION:
        raise DataError(f"The test recordings of {dataset.name} have no labels to measure against.")
    return [
        with_faults(
            unit.test,
            INJECTION_SEED,
            running=own_running(dataset.running, dataset, unit.train),
            direction=dataset.direction,
            inputs=dataset.inputs,
        )
        for unit in dataset.units
    ], True


def _label(units: Units, names: list[str], dataset: Dataset) -> Evaluation:
    began = time.perf_counter()
    pairs = [label_pairs(model, test, dataset) for model, test in units]
    metrics = {"score_seconds": time.perf_counter() - began}
    metrics |= _class_metrics([pair for unit in pairs for pair in unit])
    by_unit = dict(zip(names, map(_class_metrics, pairs), strict=True))
    return Evaluation(metrics, pairs=pairs, unit_metrics=by_unit)


def _class_metrics(pairs: list[tuple[NDArray[Any], NDArray[Any]]]) -> dict[str, float]:
    labels = pooled(pairs)
    return {"macro_f1": macro_f1(*labels), "accuracy": accuracy(*labels)}


def _watch(units: Units) -> list[list[Pass]]:
    all_rows = sum(len(each) for _, test in units for each in test)
    return [[Pass.through(model, each, all_rows) for each in test] for model, test in units if test]


def _as_normal(recording: Recording) -> Recording:
    return replace(recording, labels=np.zeros(len(recording), np.int8))


def expected_rates(fitted: Sequence[Detector]) -> dict[str, float]:
    """Return the interval for the false-alarm rate that the training rows support."""
    if getattr(fitted[0], "threshold", None) == "rule":
        return {}
    low, high = np.mean([model.rate_interval() for model in fitted], axis=0).tolist()
    return {"false_alarm_rate_low": low, "false_alarm_rate_high": high}
