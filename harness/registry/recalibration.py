"""A stored detector at another false-alarm rate or budget, as a version with a run of its own.

The fitted model comes from the version's files, so the run that made it may be gone.
"""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import cast

from mlflow.entities.model_registry import ModelVersion

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.calibration import require_rate
from sensorbench.datasets import DataError, Dataset, load
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import StoreError, UsageError
from sensorbench.harness.evaluation.diagnostics import gather
from sensorbench.harness.evaluation.final_fit import all_params, training_notes
from sensorbench.harness.evaluation.scoring import evaluate, expected_rates
from sensorbench.harness.false_alarms import Asked
from sensorbench.harness.metrics.table import METRICS, metric_named
from sensorbench.harness.packaging.bundle import USER_CODE, Bundle
from sensorbench.harness.records import FittedUnit, JobLimits, Outcome, Result
from sensorbench.harness.registry.card import IDENTITY, INPUTS, SOURCE_RUN
from sensorbench.harness.registry.files import is_damaged, mend
from sensorbench.harness.registry.history import CHALLENGER, CHAMPION
from sensorbench.harness.registry.lookup import (
    finished_run,
    open_version,
    require_model,
    require_version,
)
from sensorbench.harness.registry.origin import benchmarked_source
from sensorbench.harness.registry.registration import (
    Registered,
    identity_of,
    misfit,
    register,
)
from sensorbench.harness.registry.run_verdict import fitness_of
from sensorbench.harness.registry.training_overlap import SKETCH_FILE, has_sketch
from sensorbench.harness.registry.ui_changes import adopted_versions
from sensorbench.harness.report.charts.single import plot_files
from sensorbench.harness.text import markdown_code, markdown_safe, one_line
from sensorbench.harness.tracking.provenance import GENERATED, Provenance, dataset_input
from sensorbench.harness.tracking.results import (
    BENCHMARK,
    KIND,
    RECALIBRATION,
    STUDY_KEY,
    Stored,
    write_run,
)
from sensorbench.harness.tracking.store import Store, store_errors


@dataclass(frozen=True)
class Origin:
    """The version from which another is made."""

    version: ModelVersion
    bundle: Bundle
    entry: Stored | None
    """Its run, unless that is lost."""

    @classmethod
    def of(cls, store: Store, version: ModelVersion, bundle: Bundle) -> "Origin":
        return cls(version, bundle, _run_of(store, version))

    def experiment(self, store: Store) -> str:
        """Return the experiment of its run, or the default one if that is deleted."""
        own = self.entry and self.entry.run.info.experiment_id
        return str(own) if own in store.experiment_ids() else store.experiment_id(None)

    @property
    def study(self) -> str:
        """What tells its fit from any other."""
        if self.entry:
            return str(self.entry.run.data.tags[STUDY_KEY])
        return str(self.version.tags.get(IDENTITY, self.version.source))

    @property
    def result(self) -> Result:
        """Its run's result, or as much of it as the version tells."""
        if self.entry:
            return self.entry.result
        tags, manifest = self.version.tags, self.bundle.manifest
        return Result(
            dataset=tags.get("dataset", self.version.name),
            digest=tags.get("dataset_digest", ""),
            task=Task.DETECTION,
            simulated=tags.get("simulated") == "true",
            model=tags.get("model", "detector"),
            model_name=tags.get("model", "detector"),
            seed=self.bundle.load(manifest.units[0]).random_state,
            false_alarm_rate=manifest.false_alarm_rate or 0.0,
            limits=JobLimits(0, 0),
            status="ok",
            metrics={name: float(tags[name]) for name in METRICS if name in tags},
            injected=tags.get("injected") == "true",
            trusted_types=tuple(manifest.trusted_types),
            reading=manifest.reading,
        )


def recalibrate(store: Store, name: str, asked: Asked, version: int | None = None) -> Registered:
    """Add a copy of the version, or of the champion, whose threshold is for this rate or budget."""
    if not isinstance(asked, str):
        require_rate(asked)
    model = require_model(store, name)
    versions = adopted_versions(store, model.name)
    usual = CHAMPION if CHAMPION in model.aliases else CHALLENGER  # an unfit model is no champion
    chosen = require_version(store, model, usual if version is None else version)
    notes = _mended(store, chosen)
    with tempfile.TemporaryDirectory() as scratch:
        origin = Origin.of(store, chosen, open_version(store, chosen, Path(scratch)))
        if (task := origin.bundle.manifest.task) != Task.DETECTION:
            raise UsageError(f"{name} is for {task}. Only detectors raise alarms.")
        if problem := misfit(store, model.name, task, chosen.tags.get(INPUTS, "")):
            raise UsageError(
                f"Version {chosen.version} does not fit {name}, which is {problem}. Choose another "
                "with --version, and delete this one in MLflow's UI."
            )
        result = _asking(origin.result, asked)
        identity = identity_of(origin.study, result)
        twins = (each for each in versions.values() if each.tags.get(IDENTITY) == identity)
        if twin := next(filter(None, (_run_of(store, each) for each in twins)), None):
            entry = replace(twin, result=_asking(twin.result, asked))  # 0.1 shared the origin's run
        else:
            entry, news = _write_run(store, origin, result)
            notes += news
            fitness = fitness_of(store, entry)
            for tag in (("verdict", fitness.verdict), ("verdict_reasons", fitness.why)):
                store.client.set_tag(entry.run_id, *tag)
    registered = register(store, entry, model.name, chosen.tags.get(BENCHMARK))
    return replace(registered, notes=(*notes, *registered.notes))


def _mended(store: Store, version: ModelVersion) -> list[str]:
    if IDENTITY not in version.tags or not is_damaged(store, version):
        return []
    problem = f"The files of {version.name} version {version.version} were lost or corrupt"
    if not mend(store, version, None):
        raise UsageError(f"{problem}. Run its `benchmark` or `train` again, which mends them.")
    return [f"{problem}, and are restored."]


def _run_of(store: Store, version: ModelVersion) -> Stored | None:
    with suppress(UsageError, StoreError), store_errors(store.uri):
        return finished_run(store, version.run_id or "")
    return None


def _asking(result: Result, asked: Asked) -> Result:
    if isinstance(asked, str):
        return replace(result, false_alarms=asked, default_budget=None)
    return replace(result, false_alarms=None, false_alarm_rate=asked, default_budget=None)


def _write_run(store: Store, origin: Origin, result: Result) -> tuple[Stored, list[str]]:
    """Store the recalibrated model as a run. Return it, and what the user has to be told."""
    version, bundle = origin.version, origin.bundle
    fitted = {
        unit.name: cast(Detector, bundle.load(unit, result.asked)) for unit in bundle.manifest.units
    }
    outcome, data = _unmeasured(bundle, fitted, result), None
    notes = [note for note in outcome.result.training_notes if note not in result.training_notes]
    try:
        dataset, source = _same_data(store, version, result)
        outcome, data = _measured(outcome, fitted, dataset), dataset_input(dataset, source)
        measured = "Its metrics were measured again, on the same test rows."
    except (UsageError, DataError, ModelError) as error:
        measured = f"Its alarms were not measured: {one_line(error).rstrip('.')}."
        notes.append(measured)
    if origin.entry and has_sketch(store, origin.entry.run):
        outcome.files[SKETCH_FILE] = store.read_file(origin.entry.run, SKETCH_FILE)

    option = "--false-alarms" if result.false_alarms else "--false-alarm-rate"
    command = f"sensorbench recalibrate '{version.name}' --version {version.version} {option}"
    description = "\n\n".join(
        [
            markdown_safe(f"Version {version.version} of {version.name}, at another threshold."),
            markdown_safe(measured),
            "To run it again:",
            markdown_code([f"{command} '{result.asked}'"]),
        ]
    )
    tags = {
        KIND: RECALIBRATION,
        GENERATED: version.tags.get(GENERATED, "false"),
        STUDY_KEY: origin.study,
        SOURCE_RUN: version.tags.get(SOURCE_RUN, version.run_id or ""),
        "mlflow.runName": f"{result.model} / {result.dataset}, at {result.asked}",
    }
    provenance = Provenance(data, description)
    return write_run(store, origin.experiment(store), tags, outcome, provenance), notes


def _unmeasured(bundle: Bundle, fitted: dict[str, Detector], result: Result) -> Outcome:
    """Return the outcome with all that is known of the new threshold without test rows."""
    models = list(fitted.values())
    units = tuple(
        FittedUnit(unit.name, unit.file, fitted[unit.name].threshold_)
        for unit in bundle.manifest.units
    )
    paths = [
        *(bundle.folder / unit.file for unit in units),
        *bundle.folder.glob(f"{USER_CODE}/**/*.py"),
    ]
    files = {path.relative_to(bundle.folder).as_posix(): path.read_bytes() for path in paths}
    kept = {
        name: value
        for name, value in result.metrics.items()
        if not (metric_named(name).at_threshold or metric_named(name).is_cost)
    }
    result = replace(
        result,
        false_alarm_rate=(
            fmean(model.asked_rate for model in models)
            if result.false_alarms
            else result.false_alarm_rate
        ),
        metrics=kept | expected_rates(models),
        units=units,
        unit_metrics={},
        retrain=None,
        training_notes=training_notes(fitted),
        all_params=all_params(models[0]),
    )
    return Outcome(result, files)


def _same_data(store: Store, version: ModelVersion, result: Result) -> tuple[Dataset, str]:
    """Load the version's dataset. Metrics on any other could not be set beside its own."""
    source, folder = benchmarked_source(store, version) if BENCHMARK in version.tags else (None, "")
    if source is None:
        raise UsageError("no benchmark says where its test rows are")
    dataset = load(source, folder if folder and Path(folder).exists() else None)
    if dataset.digest != result.digest:
        raise UsageError(f"{source} has changed since the benchmark")
    return dataset, source


def _measured(outcome: Outcome, fitted: dict[str, Detector], dataset: Dataset) -> Outcome:
    evaluation = evaluate(list(fitted.values()), dataset)
    evidence, further = gather(dataset, evaluation)
    metrics = outcome.result.metrics | evaluation.metrics | further
    result = replace(
        outcome.result,
        metrics=metrics,
        unit_metrics=evaluation.unit_metrics,
        injected=evaluation.injected,
    )
    return Outcome(result, outcome.files | plot_files(evidence, result), evidence)
