"""Measuring fitted models on a dataset's test recordings: the one place that reads their labels."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.records import Dataset, Recording, Task, Unit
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

Watch = Callable[[Detector, Sequence[Recording]], list[Pass]]
"""Takes a detector through recordings in a way of its own, as a replay does."""


@dataclass(frozen=True)
class Answered:
    """One unit's part of an `Evaluation`."""

    name: str
    passes: list[Pass] = field(default_factory=list)
    untouched: list[Pass] = field(default_factory=list)
    ranked: Sequence[Ranked] = ()
    pairs: list[tuple[NDArray[Any], NDArray[Any]]] = field(default_factory=list)
    seconds: float = 0.0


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

    @property
    def scored(self) -> list[Alarmed]:
        """The scores and alarms of all the units' recordings."""
        return [each.scored for unit in self.passes for each in unit]


def evaluate(
    fitted: Sequence[Any],
    dataset: Dataset,
    calibrated: bool = True,
    protocol: Protocol | None = None,
) -> Evaluation:
    """Measure one fitted model per unit. Detectors that are not calibrated raise no alarms."""
    units = zip(fitted, dataset.units, strict=True)
    return measure([answer(*each, dataset, calibrated) for each in units], dataset, protocol)


def answer(
    model: Any, unit: Unit, dataset: Dataset, calibrated: bool = True, watch: Watch | None = None
) -> Answered | None:
    """Return a model's answers on its unit's test recordings, if that has any to be measured on."""
    began = time.perf_counter()
    if not (test := _judged(unit, dataset)):
        return None
    if dataset.task != Task.DETECTION:
        pairs = label_pairs(model, test, dataset)
        return Answered(unit.name, pairs=pairs, seconds=time.perf_counter() - began)
    if not calibrated:
        ranked = [Ranked(each, model.decision_function(each.timed_rows)) for each in test]
        return Answered(unit.name, ranked=ranked)
    all_rows = sum(len(each) for own in dataset.units for each in own.test)
    watch = watch or partial(_watch, all_rows=all_rows * len(test) // len(unit.test))
    # The rows just after a made-up fault would count as false alarms.
    untouched = watch(model, list(map(_as_normal, unit.test))) if needs_injection(dataset) else []
    passes = watch(model, test)
    scored, seconds = [each.scored for each in passes], sum(each.seconds for each in passes)
    return Answered(unit.name, passes, untouched or passes, scored, seconds=seconds)


def measure(
    answers: Iterable[Answered | None], dataset: Dataset, protocol: Protocol | None = None
) -> Evaluation:
    """Return the metrics of the units' answers."""
    units, injected = list(filter(None, answers)), needs_injection(dataset)
    if dataset.task != Task.DETECTION:
        return _label(units)
    passes = [unit.passes for unit in units if unit.passes]
    untouched = [unit.untouched for unit in units if unit.passes]
    ranked = [unit.ranked for unit in units]
    max_buffer = None if protocol else _max_buffer(dataset, ranked)
    own = [_tsb_ad(*unit) if max_buffer is None else areas(unit, max_buffer) for unit in ranked]
    metrics, by_unit = unit_means(own), dict(zip((unit.name for unit in units), own, strict=True))
    metrics.pop("buffer", None)
    if passes:
        metrics["score_seconds"] = sum(unit.seconds for unit in units)
        metrics |= expected_rates([unit[0].model for unit in passes])
        _add_alarms(passes, metrics, by_unit)
        if injected:
            _add_alarms(untouched, metrics, by_unit)
    return Evaluation(metrics, passes, [], max_buffer, injected, untouched, by_unit, ranked)


def _max_buffer(dataset: Dataset, units: list[Sequence[Ranked]]) -> int:
    if dataset.max_buffer is not None:
        return dataset.max_buffer
    return typical_buffer(each.anomalous for unit in units for each in unit)


def _tsb_ad(series: Ranked) -> dict[str, float]:
    buffer = series_buffer(series.recording.rows.iloc[:, 0])
    return tsb_ad_metrics(series.anomalous, series.scores, buffer) | {"buffer": buffer}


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


def judged_recordings(dataset: Dataset) -> list[list[Recording]]:
    """Return each unit's labelled test recordings, with injected faults if none has labels."""
    return [_judged(unit, dataset) for unit in dataset.units]


def needs_injection(dataset: Dataset) -> bool:
    """Tell whether no test recording has labels, so that detectors meet made-up faults."""
    if any(map(_labelled, dataset.units)):
        return False
    if dataset.task != Task.DETECTION:
        raise DataError(f"The test recordings of {dataset.name} have no labels to measure against.")
    return True


def _labelled(unit: Unit) -> list[Recording]:
    return [each for each in unit.test if each.labels is not None or each.label is not None]


def _judged(unit: Unit, dataset: Dataset) -> list[Recording]:
    if not needs_injection(dataset):
        return _labelled(unit)
    return with_faults(
        unit.test,
        INJECTION_SEED,
        running=own_running(dataset.running, dataset, unit.train),
        direction=dataset.direction,
        inputs=dataset.inputs,
    )


def _label(units: list[Answered]) -> Evaluation:
    pairs = [unit.pairs for unit in units]
    metrics = {"score_seconds": sum(unit.seconds for unit in units)}
    metrics |= _class_metrics([pair for unit in pairs for pair in unit])
    by_unit = {unit.name: _class_metrics(unit.pairs) for unit in units}
    return Evaluation(metrics, pairs=pairs, unit_metrics=by_unit)


def _class_metrics(pairs: list[tuple[NDArray[Any], NDArray[Any]]]) -> dict[str, float]:
    labels = pooled(pairs)
    return {"macro_f1": macro_f1(*labels), "accuracy": accuracy(*labels)}


def _watch(model: Detector, recordings: Sequence[Recording], all_rows: int) -> list[Pass]:
    return [Pass.through(model, each, all_rows) for each in recordings]


def _as_normal(recording: Recording) -> Recording:
    return replace(recording, labels=np.zeros(len(recording), np.int8))


def expected_rates(fitted: Sequence[Detector]) -> dict[str, float]:
    """Return the interval for the false-alarm rate that the training rows support."""
    if getattr(fitted[0], "threshold", None) == "rule":
        return {}
    low, high = np.mean([model.rate_interval() for model in fitted], axis=0).tolist()
    return {"false_alarm_rate_low": low, "false_alarm_rate_high": high}
