"""Freeing the space of old runs that neither a version nor a kept benchmark needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from sensorbench.adapters.catalog import BASELINES
from sensorbench.harness.errors import UsageError
from sensorbench.harness.registry.card import SOURCE_RUN
from sensorbench.harness.registry.keeping import FLEET
from sensorbench.harness.registry.lookup import find_versions
from sensorbench.harness.tracking import internals
from sensorbench.harness.tracking.access import permission
from sensorbench.harness.tracking.benchmarks import read_record
from sensorbench.harness.tracking.history import experiment_named, is_complete
from sensorbench.harness.tracking.parent import close_abandoned
from sensorbench.harness.tracking.results import BENCHMARK, KIND, PARENT, RECALIBRATION
from sensorbench.harness.tracking.store import Store, experiment_name, sqlite_file

_GUESSERS = {names[0] for names in BASELINES.values()}


@dataclass(frozen=True)
class Pruned:
    """The runs that were removed from one experiment, or would be."""

    experiment: str
    removed: tuple[Run, ...]
    bytes: int
    kept: int


def own_experiments(store: Store) -> list[str]:
    """Return the experiments to prune when none is named. A shared store holds others' too."""
    if sqlite_file(store.uri):
        return [each.name for each in store.client.search_experiments(max_results=50_000)]
    return [experiment_name(None)]


def prune(store: Store, experiment: str, keep: int, dry_run: bool = False) -> Pruned:
    """Remove the experiment's runs for good, but for the newest and those that versions need.

    Runs that sensorbench did not make are left alone.
    """
    if keep < 1:
        raise UsageError(f"--keep {keep}: give 1 or more.")
    remedy = "Ask its owner for the MANAGE permission."
    # The lock keeps a benchmark on this machine from starting, and so from reusing a doomed run.
    with permission(store, f"prune the experiment {experiment!r}", remedy), store.lock():
        close_abandoned(store)
        runs, versions = _own_runs(store, experiment), list(find_versions(store, ""))
        benchmarks = [run for run in _of_kind(runs, "benchmark") if is_complete(store, run)][:keep]
        listed_by = {
            run_id: parent.info.run_id
            for parent in reversed(benchmarks)
            for run_id in read_record(store, parent).run_ids
        }
        needed = {*listed_by, *_newest(runs, benchmarks, keep), *_needed_by(versions, runs)}
        removed = tuple(run for run in runs if run.info.run_id not in needed)
        locations = [run.info.artifact_uri for run in removed]
        size = sum(internals.artifact_bytes(store.uri, location) for location in locations)
        models = _unregistered_models(store, removed, versions)
        size += sum(internals.artifact_bytes(store.uri, location) for location in models.values())
        if not dry_run:
            _adopt_orphans(store, runs, removed, listed_by)
            for model_id, location in models.items():
                store.client.delete_logged_model(model_id)
                internals.delete_artifacts(store.uri, location)
            for run in removed:
                _remove(store, run)
    return Pruned(experiment, removed, size, len(runs) - len(removed))


def _own_runs(store: Store, experiment: str) -> list[Run]:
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


def _needed_by(versions: Sequence[ModelVersion], runs: Sequence[Run]) -> Iterator[str]:
    """Yield the runs that made the versions, their benchmarks, and the guesses that judge them."""
    made = {version.run_id for version in versions}
    for version in versions:
        yield from filter(None, [version.run_id, *map(version.tags.get, (SOURCE_RUN, BENCHMARK))])
    own = [run for run in runs if run.info.run_id in made]
    yield from (run.data.tags[PARENT] for run in own if PARENT in run.data.tags)
    judged = set(map(_data_and_seed, own))
    for run in runs:
        if run.data.params.get("model") in _GUESSERS and _data_and_seed(run) in judged:
            yield run.info.run_id


def _data_and_seed(run: Run) -> tuple[str | None, str | None]:
    return run.data.params.get("dataset_digest"), run.data.params.get("seed")


def _unregistered_models(
    store: Store, removed: Sequence[Run], versions: Sequence[ModelVersion]
) -> dict[str, str]:
    """Return where the runs' logged models are, by id. Their versions have been deleted."""
    sources = " ".join(f"{version.source} {version.model_id}" for version in versions)
    logged = {each.model_id for run in removed if run.outputs for each in run.outputs.model_outputs}
    locations = {}
    for model_id in logged:
        if model_id not in sources:
            with suppress(MlflowException):  # it was deleted before
                locations[model_id] = store.client.get_logged_model(model_id).artifact_location
    return locations


def _adopt_orphans(
    store: Store, runs: Sequence[Run], removed: Sequence[Run], listed_by: dict[str, str]
) -> None:
    """Make a reused result the child of the newest benchmark that lists it, if its parent goes."""
    gone = {run.info.run_id for run in removed}
    for run in runs:
        if run.data.tags.get(PARENT) in gone and run.info.run_id in listed_by:
            store.client.set_tag(run.info.run_id, PARENT, listed_by[run.info.run_id])


def _remove(store: Store, run: Run) -> None:
    # Deleting the run comes first, as it needs the higher permission.
    store.client.delete_run(run.info.run_id)
    internals.delete_artifacts(store.uri, run.info.artifact_uri)
    internals.erase_run(store.client, run.info.run_id)
