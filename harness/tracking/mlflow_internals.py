"""Every call into MLflow's private code, and every SQL statement on its tables.

Each is here because no public call does the job, and says why. Check them all before raising the
cap on MLflow's version. MLflow is imported on use, as `predict` often does without it.
"""

import json
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from fastapi import FastAPI
    from mlflow import MlflowClient
    from mlflow.models import Model
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

DatabaseError = sqlite3.Error

_HOMES = "sensorbench.homes"
"""A tag of the default experiment, which every store has: the folders, the present one last."""
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_VERSION_LOCATION = """
    SELECT storage_location FROM model_versions
    WHERE name = :name AND current_stage != 'Deleted_Internal' AND version = coalesce(
        :number,
        (SELECT version FROM registered_model_aliases WHERE name = :name AND alias = :alias)
    )
"""


def read_artifact(store_uri: str, location: str, name: str) -> bytes:
    """Return one file. The public call adds a listing, threads and a progress bar to each."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        _repository(store_uri, location)._download_file(name, str(path))
        return path.read_bytes()


def fetch_artifacts(store_uri: str, location: str, folder: str, scratch: Path) -> Path:
    """Return a folder to read: the store's own if it is on this machine, else a copy in `scratch`.

    The public call either copies local files too, or leaves its download behind.
    """
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    files = _repository(store_uri, location)
    if isinstance(files, LocalArtifactRepository):
        return Path(files.artifact_dir, folder)
    return Path(files.download_artifacts(folder, tempfile.mkdtemp(dir=scratch)))


def restore_artifacts(store_uri: str, location: str, folder: Path) -> None:
    """Write a folder over a location's files. No public call writes those of a version."""
    _repository(store_uri, location).log_artifacts(str(folder))


def artifact_bytes(store_uri: str, location: str) -> int:
    """Return the size of a location's files. Each public listing would fetch the run again."""
    files, folders, total = _repository(store_uri, location), [""], 0
    while folders:
        for entry in files.list_artifacts(folders.pop()):
            total += entry.file_size or 0
            if entry.is_dir:
                folders.append(entry.path)
    return total


def delete_artifacts(store_uri: str, location: str) -> None:
    """Remove a location's files, which only the command `mlflow gc` would do."""
    _repository(store_uri, location).delete_artifacts()


def erase_run(client: "MlflowClient", run_id: str) -> None:
    """Take a deleted run out of the database, as `mlflow gc` does. A server has no such request."""
    if erase := getattr(client._tracking_client.store, "_hard_delete_run", None):
        erase(run_id)


def save_example(model: "Model", example: object, folder: Path) -> None:
    """Store an input example. `save_model` would also check every library and copy lock files."""
    from mlflow.models.utils import _save_example

    _save_example(model, example, str(folder))


def server_app(store_uri: str, registry_uri: str, artifacts: Path) -> "FastAPI":
    """Return MLflow's web application. `mlflow ui` starts processes that outlive it."""
    from mlflow.server.fastapi_app import app
    from mlflow.server.handlers import initialize_backend_stores

    initialize_backend_stores(store_uri, registry_uri, str(artifacts))
    return cast("FastAPI", app)


def empty_database() -> bytes:
    """Return an SQLite file with MLflow's tables and no experiment.

    The public way makes them on disk, and waits for it after each of hundreds of statements.
    """
    from mlflow.store.db.utils import _initialize_tables
    from sqlalchemy import StaticPool, create_engine

    with closing(sqlite3.connect(":memory:")) as memory:
        _initialize_tables(create_engine("sqlite://", creator=lambda: memory, poolclass=StaticPool))
        with tempfile.TemporaryDirectory() as folder:  # Not every Python has `serialize`.
            with closing(sqlite3.connect(file := Path(folder, "empty.db"))) as copy:
                memory.backup(copy)
            return file.read_bytes()


def version_location(database: Path, name: str, alias: str, number: int | None) -> str:
    """Return where a version's files are, or nothing. MLflow would take seconds to start."""
    with (
        suppress(sqlite3.Error, OverflowError),
        closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection,
    ):
        wanted = {"name": name, "alias": alias, "number": number}
        for (location,) in connection.execute(_VERSION_LOCATION, wanted):
            return location or ""
    return ""


def account_name() -> str | None:
    """Return the account that MLflow logs in with. No public call reads its file of credentials."""
    from mlflow.utils.credentials import read_mlflow_creds

    return read_mlflow_creds().username


def read_homes(database: Path) -> list[Path]:
    """Return the folders that the database has been opened in, the last one last."""
    query = "SELECT value FROM experiment_tags WHERE experiment_id = 0 AND key = ?"
    with _transaction(database) as connection:
        row = connection.execute(query, [_HOMES]).fetchone()
    return [Path(folder) for folder in json.loads(row[0])] if row else []


def move_home(database: Path, homes: Sequence[Path], prefixes: Mapping[str, str]) -> None:
    """Note the folders and replace the beginnings of artifacts' paths, which MLflow cannot."""
    with _transaction(database) as connection:
        for table, column in _PATH_COLUMNS:
            connection.executemany(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                [{"old": old, "new": new} for old, new in prefixes.items()],
            )
        connection.execute(
            "REPLACE INTO experiment_tags (experiment_id, key, value) VALUES (0, ?, ?)",
            [_HOMES, json.dumps([str(folder) for folder in homes])],
        )


@contextmanager
def _transaction(database: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(database)) as connection, connection:
        yield connection


def _repository(store_uri: str, location: str) -> "ArtifactRepository":
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(location, tracking_uri=store_uri)
