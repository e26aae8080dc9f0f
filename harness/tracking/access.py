"""A team's server that refuses the user: saying what was refused, and who can allow it."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow.exceptions import MlflowException

from sensorbench.harness.errors import StoreError
from sensorbench.harness.text import without_credentials
from sensorbench.harness.tracking.store import Store


@contextmanager
def permission(store: Store, action: str, remedy: str) -> Iterator[None]:
    """Turn a 403 within the block into an error that names the action. The server's does not."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "PERMISSION_DENIED":
            raise
        server = without_credentials(store.uri)
        raise StoreError(f"{server} does not allow you to {action} (403). {remedy}") from None
