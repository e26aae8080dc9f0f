"""From a model's URI to its files on this machine."""

import os
import re
from pathlib import Path

from sensorbench.harness.errors import UsageError
from sensorbench.harness.packaging.bundle import DATA, MANIFEST, Bundle
from sensorbench.harness.tracking.mlflow_internals import version_location

_URI = re.compile(r"(?:models:/+)?(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))?")
_LOGGED_MODEL = re.compile(r"models:/+(m-[0-9a-f]{32})")


def open_model(uri: str, scratch: Path) -> Bundle:
    """Open `models:/NAME@ALIAS`, `/NAME/N` or `/m-...`, a name's champion, or a folder."""
    if os.path.isfile(Path(uri, DATA, MANIFEST)):  # noqa: PTH113 (it does not raise for a long name)
        return Bundle(Path(uri, DATA).absolute())
    if logged := _LOGGED_MODEL.fullmatch(uri.strip()):
        from sensorbench.harness.registry.lookup import open_logged_model
        from sensorbench.harness.tracking.store import existing_store

        with existing_store() as store:
            return open_logged_model(store, logged[1], scratch)
    if not (parts := _URI.fullmatch(uri.strip())):
        raise UsageError(
            f"{uri!r} is no model. Write models:/NAME@champion, models:/NAME/3 or a model's folder."
        )
    name, which = parts["name"], parts["alias"] or parts["version"] or "champion"
    number = int(which) if parts["version"] and which.isdigit() else None
    if folder := _in_this_workspace(name, which, number):
        return Bundle(folder)

    from sensorbench.harness.registry import lookup
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        model = lookup.require_model(store, name)
        version = lookup.require_version(store, model, which if number is None else number)
        return lookup.open_version(store, version, scratch)


def _in_this_workspace(name: str, alias: str, number: int | None) -> Path | None:
    """Answer the usual case from `./mlflow.db`, sparing the seconds that MLflow takes to start.

    All else, a workspace that has just moved included, is left to MLflow.
    """
    if os.environ.get("MLFLOW_TRACKING_URI") or os.environ.get("MLFLOW_REGISTRY_URI"):
        return None
    home = Path.cwd()
    folder = Path(version_location(home / "mlflow.db", name, alias, number), DATA)
    return folder if folder.is_relative_to(home / "mlruns") and folder.is_dir() else None
