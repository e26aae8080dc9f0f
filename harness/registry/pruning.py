"""Freeing the space of old runs that neither a version nor a kept benchmark needs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion

from sensorbench.adapters.catalog import BASELINES
from sensorbench.harness.errors import UsageError
from sensorbench.harness.registry.card import SOURCE_RUN
from sensorbench.harness.registry.fleet_update import FLEET
from sensorbench.harness.registry.usage import Usage, model_ids
from sensorbench.harness.registry.version_pruning import prune_versions
from sensorbench.harness.tracking import mlflow_internals
from sensorbench.harness.tracking.access import permission
from sensorbench.harness.tracking.benchmarks import read_record
from sensorbench.harness.tracking.history import experiment_named, is_complete
from sensorbench.harness.tracking.parent import close_abandoned
from sensorbench.harness.tracking.results import KIND, PARENT, RECALIBRATION, USER
from sensorbench.harness.tracking.store import Store, experiment_name, sqlite_file, user_name

_GUESSERS = {names[0] for names in BASELINES.values()}


@dataclass(frozen=True)
class Pruned:
    """The runs that were removed from one experiment, or would be."""

    removed: tuple[Run, ...]
    bytes: int
    kept: int
    versions: tuple[ModelVersion, ...]
    foreign: int
    """How many of the kept runs are not known to be this user's."""
    unproven: int
    """How many stay as their models may be in use where this user cannot see."""


def own_experiments(store: Store) -> list[str]:
    """Return the experiments to prune when none is named. A shared store holds others' too."""
    if sqlite_file(store.uri):
        return [each.name for each in store.client.search_experiments(max_results=50_000)]
    return [experiment_name(None)]


def prune(
    store: Store, experiment: str, keep: int, dry_run: bool = False, versions: bool = False
) -> Pruned:
    """Remove the user's own runs in an experiment for good, as far as they are proven unused.

    The newest stay. With `versions`, old versions go first, and so free their runs.
    """
    if keep < 1:
        raise UsageError(f"--keep {keep}: give 1 or more.")
    remedy = "Ask its owner for the MANAGE permission."
    with permission(store, f"prune the experiment {experiment!r}", remedy):
        with store.lock():
            close_abandoned(store)
        runs = _runs(store, experiment)
        own = {run.info.run_id for run in runs if _is_own(store, run)}
        dropped = prune_versions(store, own, keep, dry_run) if versions else []
        # The lock keeps commands on this machine from starting, and from adding a version.
        with store.lock():
            usage = Usage(store, dropped)
            used = {run.info.run_id for run in runs if usage.is_seen(run)}
            unproven = {run.info.run_id for run in runs if usage.is_unproven(run)} - used
            mine = [run for run in runs if run.info.run_id in own]
            complete = [run for run in _of_kind(runs, "benchmark") if is_complete(store, run)]
            newest = [run for run in complete if run.info.run_id in own][:keep]
            staying = [run for run in complete if run in newest or run.info.run_id not in own]
            listed_by = {
                run_id: parent.info.run_id
                for parent in reversed(staying)
                for run_id in read_record(store, parent).run_ids
            }
            needed = {*listed_by, *_newest(mine, newest, keep), *usage.named_runs()}
            needed.update(_needed_by(used | unproven, runs))
            removed = tuple(run for run in mine if run.info.run_id not in needed)
            models = [model for run in removed for model in usage.models_of(run)]
            places = [run.info.artifact_uri for run in removed]
            places += [model.artifact_location for model in models]
            size = sum(mlflow_internals.artifact_bytes(store.uri, place) for place in places)
            if removed and not dry_run:
                _withdraw(store, experiment, removed, runs)
                _adopt_orphans(store, runs, removed, listed_by)
                _erase(store, removed, models)
    kept, foreign = len(runs) - len(removed), len(runs) - len(own)
    return Pruned(removed, size, kept, tuple(dropped), foreign, len(unproven & own))


def _is_own(store: Store, run: Run) -> bool:
    """Runs of releases up to 0.2 name no user. They are one's own only in a SQLite file."""
    user = run.data.tags.get(USER)
    return user == user_name(store.uri) if user else bool(sqlite_file(store.uri))


def _runs(store: Store, experiment: str) -> list[Run]:
    """Return the runs that sensorbench made, newest first."""
    runs = list(store.search([experiment_named(store, experiment)], f"tags.`{KIND}` != ''"))
    if live := next((run.info for run in runs if run.info.status == "RUNNING"), None):
        raise UsageError(
            f"Run {live.run_id} in the experiment {experiment!r} is under way, and may need older "
            "runs. Wait for it. If its machine has stopped, delete that run in MLflow's UI."
        )
    return runs


def _of_kind(runs: Sequence[Run], kind: str) -> list[Run]:
    return [run for run in runs if run.data.tags[KIND] == kind]


def _newest(runs: Sequence[Run], benchmarks: Sequence[Run], keep: int) -> set[str]:
    """Return the newest runs of each command, with their children.

    A stopped benchmark that came after the last complete one stays, as a rerun resumes from it.
    """
    latest = benchmarks[0].info.start_time if benchmarks else 0
    stopped = [run for run in _of_kind(runs, "benchmark") if run.info.start_time > latest]
    others = [*_of_kind(runs, "train")[:keep], *_of_kind(runs, RECALIBRATION)[:keep]]
    others += _of_kind(runs, FLEET)[:keep]
    heads = {run.info.run_id for run in (*benchmarks, *stopped, *others)}
    return heads | {run.info.run_id for run in runs if run.data.tags.get(PARENT) in heads}


def _needed_by(registered: set[str], runs: Sequence[Run]) -> Iterator[str]:
    """Yield the runs of versions, with their parents, sources and the guesses that judge them."""
    own = [run for run in runs if run.info.run_id in registered]
    yield from registered
    for run in own:
        yield from filter(None, map(run.data.tags.get, (PARENT, SOURCE_RUN)))
    judged = set(map(_data_and_seed, own))
    for run in runs:
        if run.data.params.get("model") in _GUESSERS and _data_and_seed(run) in judged:
            yield run.info.run_id


def _data_and_seed(run: Run) -> tuple[str | None, str | None]:
    return run.data.params.get("dataset_digest"), run.data.params.get("seed")


def _withdraw(store: Store, experiment: str, removed: Sequence[Run], known: Sequence[Run]) -> None:
    """Mark the runs as deleted, unless a command on another machine may have taken one up.

    A command makes its own run before it looks for results to reuse. So if no run is new once
    these are marked, none of them is being reused, and none can be from now on.
    """
    with ExitStack() as undo:
        for run in removed:
            store.client.delete_run(run.info.run_id)
            undo.callback(store.client.restore_run, run.info.run_id)
        ids = {run.info.run_id for run in known}
        is_new = any(run.info.run_id not in ids for run in _runs(store, experiment))
        now = (store.client.get_run(run.info.run_id) for run in removed)
        if is_new or list(map(model_ids, now)) != list(map(model_ids, removed)):
            raise UsageError(f"The experiment {experiment!r} has just changed. Prune again.")
        undo.pop_all()


def _adopt_orphans(
    store: Store, runs: Sequence[Run], removed: Sequence[Run], listed_by: dict[str, str]
) -> None:
    """Make a reused result the child of the newest benchmark that lists it, if its parent goes."""
    gone = {run.info.run_id for run in removed}
    for run in runs:
        if run.data.tags.get(PARENT) in gone and run.info.run_id in listed_by:
            store.client.set_tag(run.info.run_id, PARENT, listed_by[run.info.run_id])


def _erase(store: Store, runs: Sequence[Run], models: Sequence[LoggedModel]) -> None:
    for model in models:
        mlflow_internals.delete_artifacts(store.uri, model.artifact_location)
        store.client.delete_logged_model(model.model_id)
    for run in runs:
        mlflow_internals.delete_artifacts(store.uri, run.info.artifact_uri)
        mlflow_internals.erase_run(store.client, run.info.run_id)
