"""The parent run of `benchmark` or `train`, which is closed however the command ends."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout
from mlflow.entities import Run, RunTag

from sensorbench.harness.errors import StoreError
from sensorbench.harness.tracking.access import permission
from sensorbench.harness.tracking.results import KIND, OWNER, RESULT, TRAINING, USER
from sensorbench.harness.tracking.store import Store, experiment_name, store_errors, user_name


@contextmanager
def parent_run(store: Store, experiment: str | None, kind: str = "benchmark") -> Iterator[Run]:
    """Give the run that `mlflow run` made, or a new one. The block ends it on success.

    A benchmark holds a file lock while it lives and tags its runs with that file's name, so the
    next one can tell the runs of a killed benchmark from those of a live one.
    """
    owner = uuid.uuid4().hex
    alive = FileLock(store.local / f"{owner}.owner")
    with store.lock():
        close_abandoned(store)
        alive.acquire()
    status = "FAILED"
    try:
        yield _open(store, experiment, owner, kind)
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        # If the store is away, the lock's file stays, and the next benchmark closes the runs.
        with suppress(StoreError), store_errors(store.uri):
            _close_runs(store, owner, status)
        alive.release()


def _open(store: Store, experiment: str | None, owner: str, kind: str) -> Run:
    client, tags = store.client, {KIND: kind, OWNER: owner, USER: user_name(store.uri)}
    given = os.environ.pop("MLFLOW_RUN_ID", None)
    if given and experiment is None:
        client.log_batch(given, tags=[RunTag(name, value) for name, value in tags.items()])
        client.update_run(given, name=kind)
        return client.get_run(given)
    name = experiment_name(experiment)
    remedy = "Ask its owner for the EDIT permission, or choose another with --experiment."
    with permission(store, f"add runs to the experiment {name!r}", remedy):
        return client.create_run(store.experiment_id(name), tags=tags, run_name=kind)


def close_abandoned(store: Store) -> None:
    """End the runs of this machine's killed commands. Hold the store's lock meanwhile."""
    for path in store.local.glob("*.owner"):
        with suppress(Timeout), FileLock(path, blocking=False):
            _close_runs(store, path.stem, "KILLED")


def _close_runs(store: Store, owner: str, status: str) -> None:
    condition = f"tags.`{OWNER}` = '{owner}' and attributes.status = 'RUNNING'"
    for run in list(store.search(store.experiment_ids(), condition)):
        is_parent = run.data.tags[KIND] not in (RESULT, TRAINING)
        store.client.set_terminated(run.info.run_id, status if is_parent else "KILLED")
        if not is_parent:  # half written; its result is still in the spool
            store.client.delete_run(run.info.run_id)
    (store.local / f"{owner}.owner").unlink(missing_ok=True)
