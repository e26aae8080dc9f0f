"""One detector from normal files to the registry, without a benchmark."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa
from joblib import cpu_count

from sensorbench.adapters.catalog import tasks_of
from sensorbench.datasets import Dataset
from sensorbench.datasets.limits import within_memory
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Schema
from sensorbench.datasets.reading.names import listed
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import KEPT, UsageError
from sensorbench.harness.metrics.machines import named
from sensorbench.harness.packaging.bundle import StoredUnit
from sensorbench.harness.packaging.layout import layout_for
from sensorbench.harness.progress import Progress
from sensorbench.harness.suites import Suite
from sensorbench.harness.suites.plan import training_plan
from sensorbench.harness.suites.schema import JobOptions, require_known_options
from sensorbench.harness.training_files import Excerpt, read_training_files
from sensorbench.harness.workers.memory import job_memory
from sensorbench.harness.workers.pool import local_supervisors

if TYPE_CHECKING:
    from sensorbench.harness.registry.fleet_update import Fleet
    from sensorbench.harness.registry.registration import Registered
    from sensorbench.harness.tracking.results import Stored

MOST_NOTES = 12
"""Each machine of a fleet may have a few notes on its training rows."""


def train(
    model: str,
    files: Sequence[Path],
    name: str,
    *,
    fresh: bool = False,
    settings: Settings | None = None,
    unit: str | None = None,
    last: str | None = None,
    experiment: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[JobOptions],
) -> "Registered":
    """Tune a detector on injected faults, fit it on all the rows, and register it.

    Parameters
    ----------
    model : str
        A detector's name.
    files : list of Path
        Tables of normal running, each a recording, or folders of them. The machines of a fleet
        each get a model of their own.
    name : str
        The registered model's name.
    settings : Settings, optional
        How to read the files, in place of a folder's own `dataset.yaml`.
    unit : str, optional
        Add or retrain only this machine. The name's other machines keep their models.
    last : str, optional
        A length of time, such as `60d`: train on the rows of that time up to the newest one.
        Where there is a champion, the rule of retraining holds: no fault or wear is learned that
        nobody has accepted, and a machine with too few other rows keeps the champion's model.
    false_alarm_rate, false_alarms, adapt
        As for `benchmark`.
    trials, seed, time_limit, memory_limit, fresh, experiment, progress
        As for `benchmark`, whose job runner does the work.

    Returns
    -------
    Registered
        The version's number and alias.

    Examples
    --------
    >>> from sensorbench.datasets import load
    >>> load("kairos-sim").units[0].train[0].rows.to_csv("normal.csv", index=False)
    >>> print(train("z-score", [Path("normal.csv")], "robot", trials=0))
    Registered z-score as models:/robot@champion (version 1)
    """
    progress = progress or Progress()
    require_known_options(options, JobOptions.__annotations__)
    suite = Suite().overridden(**options)
    if Task.DETECTION not in tasks_of(model):
        raise UsageError(
            f"{model} learns from labels. Use `sensorbench benchmark --models {model}`."
        )
    excerpt = Excerpt(unit.strip() if unit else None, last)
    with ExitStack() as stack, tempfile.TemporaryDirectory() as scratch:
        supervisors = stack.enter_context(local_supervisors(1, 1))
        # Imported while the worker starts, which takes as long.
        from sensorbench.harness.registry import fleet_update, registration
        from sensorbench.harness.registry.access import require_may_register
        from sensorbench.harness.runner import JobRunner
        from sensorbench.harness.tracking.parent import parent_run
        from sensorbench.harness.tracking.store import open_store, store_errors
        from sensorbench.harness.train_last import FleetRetraining
        from sensorbench.harness.watch.agreements import agreements_in

        name, fleet, store = registration.usable_name(name), None, None
        if unit or last:
            store = open_store()
            with store_errors(store.uri, KEPT):
                fleet = fleet_update.find_fleet(store, name, Path(scratch), goes_on=bool(unit))
        with within_memory(job_memory(suite.memory_limit)):
            if fleet and unit:
                is_asked = bool(suite.false_alarm_rate or suite.false_alarms)
                dataset, suite = _joining(fleet, files, settings, excerpt, suite, is_asked)
            else:
                dataset = read_training_files(files, name, settings, excerpt)
        keeps = bool(fleet and (unit or (fleet.manifest.is_fleet and "unit" in dataset.reading)))
        pa.default_memory_pool().release_unused()  # what parsing has left
        others = min(len(dataset.units), cpu_count()) - 1
        supervisors = [*supervisors, *stack.enter_context(local_supervisors(None, others))]
        for note in dataset.notes:
            progress.note(note)
        store, retraining = store or open_store(), None
        with store_errors(store.uri, KEPT):
            require_may_register(store, [name])
            kept = fleet.others([each.name for each in dataset.units]) if fleet and keeps else []
            if fleet and kept:
                fleet_update.require_fitting(fleet, dataset)
            registration.require_same_inputs(
                store, name, Task.DETECTION, _channels(dataset, kept), 0
            )
            if fleet and last and fleet.champion:
                retraining = FleetRetraining(fleet.bundle, dataset, agreements_in(files))
                dataset = retraining.dataset
                if not dataset.units or (retraining.kept and not keeps):
                    return _staying(fleet, retraining.kept)
            with parent_run(store, experiment, "train") as parent:
                plan = training_plan(suite, model, dataset, files)
                runner = JobRunner(plan, store, parent, progress)
                (entry,) = runner.run(supervisors, None, fresh)
                _report(entry, progress)
                joined: Stored | None = entry
                if fleet and (kept or retraining):
                    hand_on = retraining.hand_on if retraining else None
                    joined = fleet_update.with_kept_units(
                        store, entry, fleet, keeps, bool(unit), hand_on
                    )
                refused = retraining.kept if retraining else {}
                if fleet and (joined is None or (refused and not keeps)):
                    registered = _staying(fleet, refused)
                else:
                    if fleet and (names := [*(each.name for each in kept), *refused]):
                        progress.note(
                            f"Kept as in version {fleet.version.version}: {listed(names)}"
                        )
                    if refused:
                        progress.note(f"Not retrained: {named(refused)}.")
                    registered = registration.register(store, joined or entry, name, None)
                store.client.set_terminated(parent.info.run_id)
    return registered


def _report(entry: "Stored", progress: Progress) -> None:
    from sensorbench.harness.report.formats import expectation

    result, notes = entry.result, entry.result.training_notes
    if result.status != "ok":
        raise UsageError(f"{result.model} could not be trained. {result.reason}")
    for note in (expectation(result), *notes[:MOST_NOTES]):
        progress.note(note)
    if more := len(notes[MOST_NOTES:]):
        progress.note(f"Run {entry.run_id} has {more:,} more notes, in result.json.")


def _staying(fleet: "Fleet", reasons: dict[str, str]) -> "Registered":
    """Return the version that stays as it is, as none of its machines may be retrained."""
    from sensorbench.harness.metrics.verdict import Fitness
    from sensorbench.harness.registry.registration import Registered

    version = fleet.version
    why = named(reasons) if fleet.manifest.is_fleet else next(iter(reasons.values()))
    notes = (
        f"Not retrained: {why}.",
        "If these rows are normal, accept the change in the watch, or train without --last.",
    )
    alias = "champion" if fleet.champion == int(version.version) else "challenger"
    model = version.tags.get("model", "")
    return Registered(
        version.name, int(version.version), alias, model, False, Fitness("unknown"), notes
    )


def _joining(
    fleet: "Fleet",
    files: Sequence[Path],
    settings: Settings | None,
    excerpt: Excerpt,
    suite: Suite,
    is_asked: bool,
) -> tuple[Dataset, Suite]:
    """Return one machine's rows and options. What is not said is as for the fleet's others."""
    from sensorbench.harness.train_last import with_roles_of

    manifest, name = fleet.manifest, fleet.version.name
    known = manifest.machines().find(str(excerpt.unit))
    if manifest.task != Task.DETECTION or not (manifest.unit_column or known):
        raise UsageError(
            f"{name} is no fleet of detectors. Leave out --unit, or give a new --name."
        )
    if is_asked and manifest.asked != (suite.false_alarms or suite.false_alarm_rate):
        raise UsageError(
            f"All machines of {name} share one rate of false alarms, which is "
            f"{manifest.asked or 'the default'}. "
            "Leave the option out, and change it for all with `sensorbench recalibrate`."
        )
    how = layout_for(manifest, manifest.units)
    schema = how.with_optional_channels() if isinstance(how, Schema) else None
    dataset = read_training_files(
        files, name, settings, replace(excerpt, unit=known or excerpt.unit), schema
    )
    like: Any = fleet.bundle.load(manifest.unit(known) if known else manifest.units[0])
    return with_roles_of(like, dataset), suite.overridden(
        false_alarm_rate=None if is_asked else manifest.false_alarm_rate,
        false_alarms=manifest.false_alarms,
        adapt=None if like.adapt or suite.adapt is not None else False,
    )


def _channels(dataset: Dataset, kept: Sequence[StoredUnit]) -> list[str]:
    """Return the channels that the new version will take."""
    from sensorbench.adapters.pipeline.channels import Channels

    new = (Channels.fit([each.rows for each in unit.train]).names for unit in dataset.units)
    return list({name for names in (*new, *(unit.channels for unit in kept)) for name in names})
