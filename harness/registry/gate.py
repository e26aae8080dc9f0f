"""Whether a version is fit to be champion: both are scored on the same data, beside a baseline."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from sensorbench.adapters.catalog import BASELINES, create
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.model import Model
from sensorbench.datasets import DataError, Dataset, Unit, load
from sensorbench.datasets.reading.formats import is_table
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError
from sensorbench.harness.evaluation.diagnostics import bare_evidence
from sensorbench.harness.evaluation.final_fit import loosest_budget
from sensorbench.harness.evaluation.next_model import objection
from sensorbench.harness.evaluation.scoring import evaluate
from sensorbench.harness.metrics.machines import setback
from sensorbench.harness.metrics.verdict import Measured
from sensorbench.harness.packaging.bundle import Bundle, Manifest
from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.registry.gate_data import (
    common_machines,
    dropped_machines,
    table_as_dataset,
    unit_names,
)
from sensorbench.harness.registry.gate_rules import Comparison, Score
from sensorbench.harness.registry.lookup import find_run
from sensorbench.harness.registry.origin import benchmarked_source
from sensorbench.harness.registry.training_overlap import was_trained_on
from sensorbench.harness.tracking.results import BENCHMARK
from sensorbench.harness.tracking.store import Store
from sensorbench.harness.tuning import models


@dataclass(frozen=True)
class Loaded:
    """A version with its fitted models, by unit."""

    version: ModelVersion
    manifest: Manifest
    fitted: Mapping[str, Model]
    digests: Mapping[str, bytes]
    """Of each unit's file. Two versions share one where a machine has kept its model."""

    @classmethod
    def of(cls, version: ModelVersion, bundle: Bundle) -> "Loaded":
        files = {unit.name: bundle.folder / unit.file for unit in bundle.manifest.units}
        digests = {name: sha256(path.read_bytes()).digest() for name, path in files.items()}
        return cls(version, bundle.manifest, bundle.load_all(), digests)

    @property
    def name(self) -> str:
        return f"version {self.version.version} ({self.version.tags.get('model')})"


def compare(
    store: Store,
    candidate: Loaded,
    champion: Loaded | None,
    data: str | None,
    data_dir: Path | None,
) -> Comparison:
    """Score both on `data`, else on the dataset that the newer benchmarked one came from."""
    versions = [each.version for each in (candidate, champion) if each]
    dataset = _dataset(store, versions, candidate.manifest, data, data_dir)
    task = candidate.manifest.task
    if dataset.task != task:
        raise UsageError(f"{dataset.name} is data for {dataset.task}, and the model is for {task}")
    held = champion.manifest if champion else None
    dataset, is_shared = common_machines(dataset, candidate.manifest, held)
    changed = _changed(candidate, champion) if champion else []
    champion = champion if is_shared else None
    tests = [recording for unit in dataset.units for recording in unit.test]
    if not any(map(len, tests)):
        raise UsageError(
            f"{dataset.name} has no test rows but those that it ignores, as a watch does those of "
            "an incident. Accept the change if it is harmless, or name other rows with --data"
        )
    for version in versions if data is None else ():
        if BENCHMARK in version.tags:
            continue
        if not find_run(store, version.run_id or ""):
            raise UsageError(
                f"the run of version {version.version} is gone, which told what it was trained "
                "on; name newer rows with --data"
            )
        if was_trained_on(store, version, tests):
            raise UsageError(
                f"version {version.version} was trained on the test rows of {dataset.name}; "
                "name newer rows with --data"
            )
    dataset = replace(dataset, horizon=candidate.manifest.horizon)
    injected = task == Task.DETECTION and not any(np.any(each.labels) for each in tests)
    if injected:
        dataset = _for_injection(dataset, cast(Detector, next(iter(candidate.fitted.values()))))
    blind = BASELINES[task][0]
    settings = {"horizon": dataset.horizon} if dataset.horizon else {}
    chance = [models.fit(create(task, blind, **settings), unit.train) for unit in dataset.units]

    def score(each: Loaded) -> Score:
        with blaming(f"{each.name} cannot be scored on {dataset.name}"):
            return _score(each.name, _per_unit(each, dataset), dataset, each)

    own, before = score(candidate), score(champion) if champion else None
    judged = dict(zip(unit_names(candidate.manifest, dataset), dataset.units, strict=True))
    worse: dict[str, str] = {}
    if champion and before:
        predecessors = dict(zip(judged, _per_unit(champion, dataset), strict=True))
        for name in (name for name in changed if name in judged):
            unit, successor, predecessor = judged[name], candidate.fitted[name], predecessors[name]
            reason = None
            if len(candidate.fitted) > 1:
                reason = setback(own.units.get(unit.name, {}), before.units.get(unit.name, {}))
            if not reason and isinstance(successor, Detector) and isinstance(predecessor, Detector):
                reason = objection(successor, predecessor, unit.test)
            worse |= {name: reason} if reason else {}
    return Comparison(
        f"{dataset.name} with injected faults" if injected else dataset.name,
        own,
        before,
        _score(blind, chance, dataset),
        _recorded(store, champion, injected) if champion else None,
        dropped_machines(candidate.manifest, held),
        worse,
        tuple(name for name in changed if name not in judged or not judged[name].test),
    )


def _changed(candidate: Loaded, champion: Loaded) -> list[str]:
    """Return the candidate's units for which the champion has another model."""
    machines = champion.manifest.machines()
    is_single = len(candidate.digests) == len(champion.digests) == 1
    only = next(iter(champion.digests)) if is_single and not champion.manifest.is_fleet else None
    predecessors = {name: only or machines.find(name) for name in candidate.digests}
    return [
        name
        for name, predecessor in predecessors.items()
        if predecessor and champion.digests[predecessor] != candidate.digests[name]
    ]


def _recorded(store: Store, champion: Loaded, injected: bool) -> float | None:
    """Return the champion's benchmarked quality, unless one of the two is on injected faults."""
    quality = champion.version.tags.get(RANKING_METRIC[champion.manifest.task])
    was_injected = False
    with suppress(MlflowException):  # its run may have been deleted
        run = store.client.get_run(str(champion.version.run_id))
        was_injected = run.data.tags.get("injected") == "true"
    return float(quality) if quality and was_injected == injected else None


def _score(name: str, fitted: list[Model], dataset: Dataset, loaded: Loaded | None = None) -> Score:
    evaluation = evaluate(fitted, dataset)
    if RANKING_METRIC[dataset.task] not in evaluation.metrics:
        raise UsageError(f"{dataset.name} ranks no model: it needs normal and faulty test rows")
    measured = Measured(dataset.task, evaluation.metrics, bare_evidence(dataset, evaluation))
    if loaded and dataset.task == Task.DETECTION:
        detectors = cast(list[Detector], fitted)
        measured = replace(
            measured,
            asked_rate=fmean(model.asked_rate for model in detectors),
            budget=loosest_budget(detectors),
            adapts=detectors[0].adapt,
        )
    return Score(name, measured, evaluation.unit_metrics)


def _for_injection(dataset: Dataset, detector: Detector) -> Dataset:
    """Drop the labels. A bare table does not say where faults can be, so the detector does."""
    ways = {channel: way.lower() for channel, way in (detector.direction or {}).items()}
    return replace(
        dataset,
        units=tuple(map(_unlabelled, dataset.units)),
        running=dataset.running or detector.running,
        direction=dataset.direction or ways,
        inputs=dataset.inputs or detector.input_channels(),
    )


def _unlabelled(unit: Unit) -> Unit:
    return replace(unit, test=tuple(replace(each, labels=None) for each in unit.test))


def _per_unit(loaded: Loaded, dataset: Dataset) -> list[Model]:
    names = unit_names(loaded.manifest, dataset)
    if None in names:
        missing = dataset.units[names.index(None)].name
        raise ModelError(f"{loaded.name} has several units, and none is named {missing!r}")
    return [loaded.fitted[name] for name in names if name]


def _dataset(
    store: Store,
    versions: list[ModelVersion],
    manifest: Manifest,
    data: str | None,
    data_dir: Path | None,
) -> Dataset:
    newest_first = sorted(versions, key=lambda version: -int(version.version))
    origins = (
        benchmarked_source(store, version) for version in newest_first if BENCHMARK in version.tags
    )
    if data is None:
        source, recorded_dir = next(origins, (None, None))
        if source is None:
            raise UsageError("no benchmark says where its data is; name some with --data")
        known_place = recorded_dir if recorded_dir and Path(recorded_dir).exists() else None
        try:
            return load(source, data_dir or known_place)
        except DataError as error:
            raise DataError(f"{error} (--data names other data)") from None
    path = Path(data).expanduser()
    # A table is judged whole, unless a benchmark has split it and trained on a part.
    if path.is_file() and is_table(path) and str(path.resolve()) not in dict(origins):
        return table_as_dataset(manifest, path)
    return load(data, data_dir)
