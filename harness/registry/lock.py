"""The lock on a registered model, among threads, processes and machines."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mlflow.exceptions import MlflowException

from sensorbench.harness.errors import StoreError
from sensorbench.harness.tracking.store import Store, sqlite_file

LEASE_SECONDS = 30.0
"""The lock is held for a few requests. One held this long belongs to a process that died."""


@contextmanager
def registry_lock(store: Store, name: str) -> Iterator[None]:
    """Keep everyone else from changing the model's versions and aliases. Hold it briefly.

    MLflow has no transactions, but it lets only one caller create a name. So where other machines
    may share the store, a short-lived registered model serves as the lock.
    """
    with store.lock():
        if sqlite_file(store.uri):
            yield
            return
        lock = f"{name}.sensorbench-lock"
        _acquire(store, lock)
        try:
            yield
        finally:
            _release(store, lock)


def _acquire(store: Store, lock: str) -> None:
    holder, since, deadline = None, 0.0, time.monotonic() + 10 * LEASE_SECONDS
    while time.monotonic() < deadline:
        try:
            store.client.create_registered_model(lock, description="A change is under way.")
            return
        except MlflowException as error:
            # The second arises when the holder lets go just as the server looks it up.
            if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "RESOURCE_DOES_NOT_EXIST"):
                raise
        with suppress(MlflowException):
            # Timed on our own clock, which need not agree with the server's.
            created = store.client.get_registered_model(lock).creation_timestamp
            if created != holder:
                holder, since = created, time.monotonic()
            elif time.monotonic() - since > LEASE_SECONDS:
                _release(store, lock)
        time.sleep(0.1)
    raise StoreError(f"Another user's command has left the model {lock!r}. Ask them to delete it.")


def _release(store: Store, lock: str) -> None:
    with suppress(MlflowException):  # the lease frees what cannot be freed now
        store.client.delete_registered_model(lock)
