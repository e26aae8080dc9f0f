"""One detector from normal files to the registry, without a benchmark."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sensorbench.adapters.catalog import tasks_of
from sensorbench.datasets import Dataset
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Schema
from sensorbench.datasets.reading.names import listed
from sensorbench.harness.errors import KEPT, UsageError
from sensorbench.harness.packaging.bundle import StoredUnit
from sensorbench.harness.packaging.layout import layout_for
from sensorbench.harness.progress import Progress
from sensorbench.harness.suites import Suite
from sensorbench.harness.suites.planning import training_plan
from sensorbench.harness.training_files import Excerpt, read_training_files
from sensorbench.harness.workers.pool import local_supervisors

if TYPE_CHECKING:
    from sensorbench.harness.registry.keeping import Fleet
    from sensorbench.harness.registry.registering import Registered

MOST_NOTES = 12
"""Each machine of a fleet may have a few notes on its training rows."""


def train(
    model: str,
    files: Sequence[Path],
    name: str,
    *,
    trials: int | None = None,
    seed: int | None = None,
    false_alarm_rate: float | None = None,
    false_alarms: str | None = None,
    adapt: bool | None = None,
    time_limit: float | None = None,
    memory_limit: int | str | None = None,
    fresh: bool = False,
    settings: Settings | None = None,
    unit: str | None = None,
    last: str | None = None,
    experiment: str | None = None,
    progress: Progress | None = None,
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
        A machine without such rows keeps the champion's model.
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
    suite = Suite().overridden(
        trials=trials,
        seed=seed,
        false_alarm_rate=false_alarm_rate,
        false_alarms=false_alarms,
        adapt=adapt,
        time_limit=time_limit,
        memory_limit=memory_limit,
    )
    if "detection" not in tasks_of(model):
        raise UsageError(
            f"{model} learns from labels. Use `sensorbench benchmark --models {model}`."
        )
    excerpt = Excerpt(unit.strip() if unit else None, last)
    with local_supervisors(1, 1) as supervisors, tempfile.TemporaryDirectory() as scratch:
        # Imported while the worker starts, which takes as long.
        from sensorbench.harness.registry import keeping, registering
        from sensorbench.harness.registry.access import require_may_register
        from sensorbench.harness.report.formats import expectation
        from sensorbench.harness.runner import JobRunner, Workers
        from sensorbench.harness.tracking.parent import parent_run
        from sensorbench.harness.tracking.store import open_store, store_errors

        name, fleet, store = registering.usable_name(name), None, None
        if unit or last:
            store = open_store()
            with store_errors(store.uri, KEPT):
                fleet = keeping.find_fleet(store, name, Path(scratch), goes_on=bool(unit))
        if fleet and unit:
            is_asked = false_alarm_rate is not None or false_alarms is not None
            dataset, suite = _joining(fleet, files, settings, excerpt, suite, is_asked)
        else:
            dataset = read_training_files(files, name, settings, excerpt)
            fleet = (
                fleet if fleet and fleet.manifest.is_fleet and "unit" in dataset.reading else None
            )
        kept = fleet.others([each.name for each in dataset.units]) if fleet else []
        for note in dataset.notes:
            progress.note(note)
        plan, store = training_plan(suite, model, dataset, files), store or open_store()
        with store_errors(store.uri, KEPT):
            require_may_register(store, [name])
            if fleet and kept:
                keeping.require_fitting(fleet, dataset)
            registering.require_same_inputs(store, name, "detection", _channels(dataset, kept), 0)
            with parent_run(store, experiment, "train") as parent:
                runner = JobRunner(plan, store, parent, progress)
                (entry,) = runner.run(Workers(supervisors, None), fresh)
                if entry.result.status != "ok":
                    raise UsageError(f"{model} could not be trained. {entry.result.reason}")
                progress.note(expectation(entry.result))
                notes = entry.result.training_notes
                for note in notes[:MOST_NOTES]:
                    progress.note(note)
                if more := len(notes[MOST_NOTES:]):
                    progress.note(f"Run {entry.run_id} has {more:,} more notes, in result.json.")
                if fleet and kept:
                    names, version = listed(each.name for each in kept), fleet.version.version
                    progress.note(f"Kept as in version {version}: {names}")
                    entry = keeping.with_kept_units(store, entry, fleet, goes_on=bool(unit))
                registered = registering.register(store, entry, name, None)
                store.client.set_terminated(parent.info.run_id)
    return registered


def _joining(
    fleet: "Fleet",
    files: Sequence[Path],
    settings: Settings | None,
    excerpt: Excerpt,
    suite: Suite,
    is_asked: bool,
) -> tuple[Dataset, Suite]:
    """Return one machine's rows and options. What is not said is as for the fleet's others."""
    manifest, name = fleet.manifest, fleet.version.name
    known = manifest.machines().find(str(excerpt.unit))
    if manifest.task != "detection" or not (manifest.unit_column or known):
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
    ways = {key: way for key, way in (like.direction or {}).items() if key in dataset.channels}
    dataset = replace(
        dataset,
        running=dataset.running or like.running,
        direction=dataset.direction or ways,
        inputs=dataset.inputs or tuple(n for n in like.input_channels() if n in dataset.channels),
    )
    return dataset, suite.overridden(
        false_alarm_rate=None if is_asked else manifest.false_alarm_rate,
        false_alarms=manifest.false_alarms,
        adapt=None if like.adapt or suite.adapt is not None else False,
    )


def _channels(dataset: Dataset, kept: Sequence[StoredUnit]) -> list[str]:
    """Return the channels that the new version will take."""
    from sensorbench.adapters.pipeline.channels import Channels

    new = (Channels.fit([each.rows for each in unit.train]).names for unit in dataset.units)
    return list({name for names in (*new, *(unit.channels for unit in kept)) for name in names})
