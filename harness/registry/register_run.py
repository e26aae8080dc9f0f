"""A version that a user asks for, from any finished run."""

from sensorbench.harness.errors import UsageError
from sensorbench.harness.registry.lookup import find_run, finished_run
from sensorbench.harness.registry.registration import Registered, register
from sensorbench.harness.tracking.benchmarks import has_record
from sensorbench.harness.tracking.results import PARENT
from sensorbench.harness.tracking.store import Store


def register_run(store: Store, run_id: str, name: str | None = None) -> Registered:
    """Register a run's model under `name`, else under its dataset's."""
    entry = finished_run(store, run_id.strip())
    if entry.run.info.lifecycle_stage != "active":
        raise UsageError(f"Run {entry.run_id} was deleted. Restore it in MLflow's UI first.")
    parent = entry.run.data.tags.get(PARENT)
    benchmark = parent if parent and find_run(store, parent) and has_record(store, parent) else None
    return register(store, entry, entry.result.dataset if name is None else name, benchmark)
