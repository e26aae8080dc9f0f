"""Finding the benchmarks that a store holds."""

from collections.abc import Iterator
from itertools import islice

from mlflow.entities import Run

from sensorbench.harness.errors import UsageError
from sensorbench.harness.tracking.access import permission
from sensorbench.harness.tracking.benchmarks import has_record
from sensorbench.harness.tracking.results import KIND
from sensorbench.harness.tracking.store import Store


def experiment_named(store: Store, name: str) -> str:
    """Return the id of an experiment that has to exist."""
    with permission(store, f"read the experiment {name!r}", "Ask its owner for permission."):
        if found := store.client.get_experiment_by_name(name):
            return str(found.experiment_id)
    names = ", ".join(each.name for each in store.client.search_experiments(max_results=20))
    raise UsageError(f"--experiment {name}: there is none of that name. Try: {names}.")


def benchmark_runs(store: Store, experiment: str | None) -> Iterator[Run]:
    """Yield the parent runs in one experiment or in all, newest first."""
    ids = store.experiment_ids() if experiment is None else [experiment_named(store, experiment)]
    return store.search(ids, f"tags.`{KIND}` = 'benchmark'")


def is_complete(store: Store, parent: Run) -> bool:
    """Tell whether a benchmark stored all its results and has ended."""
    return parent.info.status != "RUNNING" and has_record(store, parent.info.run_id)


def choose_benchmarks(store: Store, experiment: str | None, wanted: list[str]) -> list[Run]:
    """Return complete benchmarks, newest first: by the start of their ids, `all`, or the latest."""
    parents = list(benchmark_runs(store, experiment))
    if wanted in ([], ["all"]):
        complete = (parent for parent in parents if is_complete(store, parent))
        if chosen := list(islice(complete, None if wanted else 1)):
            return chosen
        raise UsageError("The store holds no complete benchmark. Run `sensorbench benchmark`.")
    ids = {find_benchmark(store, parents, start, "--runs").info.run_id for start in wanted}
    return [parent for parent in parents if parent.info.run_id in ids]


def find_benchmark(store: Store, parents: list[Run], start: str, option: str) -> Run:
    """Return the one complete benchmark whose id begins with what the user gave to an option."""
    matches = [parent for parent in parents if parent.info.run_id.startswith(start)]
    if len(matches) != 1:
        latest = ", ".join(parent.info.run_id for parent in parents[:3]) or "none"
        raise UsageError(
            f"{option} {start}: {len(matches) or 'no'} benchmarks have an id that begins so. "
            f"The latest are: {latest}."
        )
    if not is_complete(store, matches[0]):
        raise UsageError(
            f"Benchmark {start} is not complete. Wait for it, or run its command again."
        )
    return matches[0]
