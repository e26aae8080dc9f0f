"""Adding a finished run to the registry.

The files come first, then the version, then the alias, so an alias never leads to half a model.
A version is known by what it was made from, so a rerun finishes what a killed one began.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from sensorbench.adapters.errors import ModelError
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError
from sensorbench.harness.false_alarms import Asked
from sensorbench.harness.metrics.verdict import Fitness
from sensorbench.harness.records import Result
from sensorbench.harness.registry.access import require_may_register
from sensorbench.harness.registry.card import IDENTITY, INPUTS, inputs_hash
from sensorbench.harness.registry.files import is_damaged, mend, unpack
from sensorbench.harness.registry.history import CHALLENGER, CHAMPION, aliased, move_champion
from sensorbench.harness.registry.lock import registry_lock
from sensorbench.harness.registry.logged_models import log_model, mark_registered
from sensorbench.harness.registry.lookup import (
    find_model,
    registry_name,
    versions_of,
)
from sensorbench.harness.registry.origin import origin_tags
from sensorbench.harness.registry.run_verdict import fitness_of
from sensorbench.harness.registry.ui_changes import adopted_versions
from sensorbench.harness.registry.version_tags import folded, set_tags
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.text import one_line
from sensorbench.harness.tracking.results import STUDY_KEY, Stored
from sensorbench.harness.tracking.store import Store
from sensorbench.harness.workers.keys import fingerprint


@dataclass(frozen=True)
class Registered:
    """Where a model stands in the registry."""

    name: str
    version: int
    alias: str
    model: str
    is_new: bool
    fitness: Fitness
    notes: tuple[str, ...] = ()
    """What became of the name's damaged versions, and what there is to say of another budget."""

    def __str__(self) -> str:
        verb = "Registered" if self.is_new else "Already registered:"
        line = f"{verb} {self.model} as models:/{self.name}@{self.alias} (version {self.version})"
        if self.fitness.verdict == "unfit":
            line += f"\n  It is {self.fitness}. {self.fitness.remedies}" + (
                "" if self.alias == CHAMPION else " Only `promote --force` makes it champion."
            )
        return "\n".join([*self.notes, line])


def register_winners(store: Store, board: Leaderboard, prefix: str) -> Iterator[str]:
    """Register each dataset's best model, and yield a line about it for the user."""
    for dataset in board.by_dataset():
        if (best := board.winners.get(dataset)) is None:
            yield f"Not registered: {dataset} has no ranked model that looks at the data."
            continue
        try:
            yield str(register(store, best.seeds[0], prefix + dataset, board.run_id))
        except (UsageError, ModelError) as error:
            yield f"Not registered: {best.result.model} / {dataset}. {one_line(error)}"


def register(store: Store, entry: Stored, name: str, benchmark: str | None) -> Registered:
    """Make the run's model the champion if there is none and it is not unfit, else the challenger.

    `benchmark` is the run whose record tells where the data is.
    """
    if entry.result.offline:
        raise UsageError(
            f"{entry.result.model} is offline: it reads rows after the one that it scores, "
            "so it cannot run on live data and is never registered."
        )
    if not entry.result.units:
        raise UsageError(" ".join(["Its run holds no fitted model.", *entry.result.notes]))
    name, identity = usable_name(name), identity_of(entry.run.data.tags[STUDY_KEY], entry.result)
    require_may_register(store, [name])
    adopted_versions(store, name)
    notes = tuple(_mend_versions(store, name, identity, entry))
    registered = _add(store, entry, name, benchmark, identity)
    return replace(registered, notes=notes + registered.notes)


def identity_of(study: str, result: Result) -> str:
    """Return the hash of all that makes a version what it is."""
    return fingerprint(study, sorted(result.params.items()), _asked(result), result.reading)


def _asked(result: Result) -> Asked | None:
    return result.asked if result.task == Task.DETECTION else None


def _add(
    store: Store, entry: Stored, name: str, benchmark: str | None, identity: str
) -> Registered:
    origin = origin_tags(store, name, benchmark, entry.result.dataset) if benchmark else {}
    with registry_lock(store, name):
        if same := _same(store, name, identity):
            set_tags(store, same, origin)  # so that older benchmarks can go
            return _place(store, entry, same, is_new=False)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        card, first_unit = unpack(store, entry, folder, _asked(entry.result))
        manifest = card.manifest
        require_same_inputs(store, name, manifest.task, manifest.channels, manifest.horizon)
        logged = log_model(store, card, folder, first_unit)
    tags = folded(card.tags() | origin | {IDENTITY: identity})
    with registry_lock(store, name):
        # Someone else may have registered it while the files were stored.
        if same := _same(store, name, identity):
            store.client.delete_logged_model(logged.model_id)
            return _place(store, entry, same, is_new=False)
        require_same_inputs(store, name, manifest.task, manifest.channels, manifest.horizon)
        if (model := find_model(store, name)) is None:
            store.client.create_registered_model(name, description=card.overview(name))
        elif not model.description:
            store.client.update_registered_model(name, card.overview(name))
        version = store.client.create_model_version(
            name,
            logged.artifact_location,
            entry.run_id,
            tags,
            description=card.markdown(logged.model_uri),  # until its number is known
            model_id=logged.model_id,
        )
        address = f"models:/{name}/{version.version}"
        store.client.update_model_version(name, version.version, card.markdown(address))
        mark_registered(store, logged, version)
        notes = tuple(note for note in card.notes if note not in entry.result.training_notes)
        return replace(_place(store, entry, version, is_new=True), notes=notes)


def usable_name(text: str) -> str:
    """Return the name that a model is registered under."""
    if not (name := registry_name(text)):
        raise UsageError("--name is empty. Give the model a name.")
    return name


def require_same_inputs(
    store: Store, name: str, task: Task, channels: list[str], horizon: int
) -> None:
    """Refuse a model that the users of this name could not call."""
    if problem := misfit(store, name, task, inputs_hash(channels, horizon)):
        raise UsageError(f"The name {name!r} belongs to {problem}. Choose another with --name.")


def misfit(store: Store, name: str, task: Task, inputs: str) -> str:
    """Say what kind of model the name stands for, if that is not called with these inputs.

    Its champion decides, or else its first version. A stray one from MLflow's UI blocks nothing.
    """
    if not (versions := adopted_versions(store, name)):
        return ""
    champion = aliased(store.client.get_registered_model(name), CHAMPION)
    tags = versions[champion if champion in versions else min(versions)].tags
    if INPUTS not in tags:
        return "a model that sensorbench did not make"
    if tags.get("task") != task:
        return f"a model for {tags.get('task')}, not {task}"
    if tags[INPUTS] != inputs:
        return "a model with other channels" + (
            " or another horizon" if task == Task.LABELLING else ""
        )
    return ""


def _same(store: Store, name: str, identity: str) -> ModelVersion | None:
    versions = versions_of(store, name).values()
    return next((version for version in versions if version.tags.get(IDENTITY) == identity), None)


def _mend_versions(store: Store, name: str, identity: str, entry: Stored) -> Iterator[str]:
    """Mend the versions that have an alias or this identity, and yield a line for each."""
    model = find_model(store, name)
    in_use = {int(number) for number in model.aliases.values()} if model else set()
    for number, version in versions_of(store, name).items():
        is_same = version.tags.get(IDENTITY) == identity
        if INPUTS in version.tags and (is_same or number in in_use) and is_damaged(store, version):
            problem = f"The files of {name} version {number} were lost or corrupt"
            if mend(store, version, entry if is_same else None):
                yield f"{problem}, and are restored."
                continue
            if is_same:  # so that the run becomes a new version
                set_tags(store, version, {IDENTITY: "lost"})
            yield f"{problem}, and no run has its model. Promote another with --force."


def _place(store: Store, entry: Stored, version: ModelVersion, is_new: bool) -> Registered:
    model, number = store.client.get_registered_model(version.name), int(version.version)
    result, champion = entry.result, aliased(model, CHAMPION)
    alias, fitness = CHAMPION, fitness_of(store, entry)
    # One that guesses has no verdict if it comes from `train`.
    if champion is None and fitness.verdict != "unfit" and not result.guesses:
        move_champion(store, model, number, "first", f"{result.model}; there was no champion")
    elif champion != number:
        alias = CHALLENGER
        store.client.set_registered_model_alias(model.name, alias, str(number))
    return Registered(model.name, number, alias, result.model, is_new, fitness)
