"""Finding out whether the user may change a registered model, before any work is done for it."""

from collections.abc import Iterable

from mlflow.exceptions import MlflowException

from sensorbench.harness.registry.lock import registry_lock
from sensorbench.harness.registry.lookup import find_model, if_any, registry_name
from sensorbench.harness.tracking.access import permission
from sensorbench.harness.tracking.store import Store, sqlite_file

_ABSENT = "sensorbench-permission-check"
"""No model has this tag or alias. Deleting it changes nothing, yet needs the permission."""


def require_may_register(store: Store, names: Iterable[str]) -> None:
    """Refuse unless the user may add a version under each of these names."""
    if sqlite_file(store.uri):
        return
    remedy = "Ask its owner for the EDIT permission, or choose another name with --name."
    for name in filter(None, map(registry_name, names)):
        with permission(store, f"change the model {name!r}", remedy), registry_lock(store, name):
            if find_model(store, name):
                store.client.delete_registered_model_tag(name, _ABSENT)
            else:
                _require_free(store, name)


def _require_free(store: Store, name: str) -> None:
    """Where a server hides models, only making a name tells whether it is another user's."""
    try:
        with if_any():
            store.client.get_registered_model(name)
    except MlflowException as refusal:
        try:
            store.client.create_registered_model(name)
        except MlflowException:
            raise refusal from None


def require_may_promote(store: Store, name: str) -> None:
    """Refuse unless the user may move the model's aliases. MLflow lets only managers remove one."""
    remedy = "Ask its owner for the MANAGE permission."
    with permission(store, f"move the aliases of the model {name!r}", remedy):
        store.client.delete_registered_model_alias(name, _ABSENT)
