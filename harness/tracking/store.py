"""Finding and opening the MLflow store."""

import getpass
import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import mlflow
import platformdirs
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from sensorbench.harness.errors import StoreError, UsageError
from sensorbench.harness.text import one_line, without_credentials
from sensorbench.harness.tracking import mlflow_internals
from sensorbench.harness.tracking.relocation import ARTIFACTS, as_location, follow_move

DEFAULT_EXPERIMENT = "sensorbench"


@dataclass(frozen=True)
class Store:
    """An open MLflow store. Always pass its client explicit ids: MLflow's active run is global."""

    uri: str
    client: MlflowClient
    local: Path
    """This machine's folder for the store's locks, and for work that it has not accepted yet."""

    def lock(self) -> FileLock:
        """Return the lock that this machine's processes hold while they change the store."""
        return FileLock(self.local / "store.lock")

    def experiment_id(self, name: str | None) -> str:
        """Return the id of the experiment, or of the default one. It is created if need be."""
        name = experiment_name(name)
        with self.lock():
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                location = None
                if database := sqlite_file(self.uri):  # MLflow would take the current folder
                    location = as_location(database.parent / ARTIFACTS / _short_hash(name))
                return str(self.client.create_experiment(name, location))
        if experiment.lifecycle_stage != "active":
            raise UsageError(
                f"Experiment {name!r} was deleted. Restore it, or choose another with --experiment."
            )
        return str(experiment.experiment_id)

    def experiment_ids(self) -> list[str]:
        """Return the ids of all experiments."""
        return [
            experiment.experiment_id
            for experiment in self.client.search_experiments(max_results=50_000)
        ]

    def search(self, experiment_ids: list[str], condition: str) -> Iterator[Run]:
        """Yield the runs that meet the condition, newest first. It must hold no user's text."""
        token = None
        while True:
            page = self.client.search_runs(experiment_ids, condition, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def write_files(self, run: Run, files: Mapping[str, bytes]) -> None:
        """Store artifacts, by their paths within the run."""
        with staged(files) as folder:
            self.client.log_artifacts(run.info.run_id, str(folder))

    def read_file(self, run: Run, name: str) -> bytes:
        """Return one of a run's artifacts."""
        return mlflow_internals.read_artifact(self.uri, run.info.artifact_uri, name)

    @contextmanager
    def fetched(self, location: str) -> Iterator[Path]:
        """Give the files of a run or a version as a folder to read. Lost files are just absent."""
        with tempfile.TemporaryDirectory() as scratch:
            yield mlflow_internals.fetch_artifacts(self.uri, location, "", Path(scratch))


@contextmanager
def staged(files: Mapping[str, bytes]) -> Iterator[Path]:
    """Give a temporary folder that holds these files."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        yield Path(folder)


def experiment_name(given: str | None) -> str:
    """Return the experiment that a command works in."""
    return given or os.environ.get("MLFLOW_EXPERIMENT_NAME") or DEFAULT_EXPERIMENT


def store_uri() -> str:
    """Return `MLFLOW_TRACKING_URI`, else the URI of `./mlflow.db`."""
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def open_store() -> Store:
    """Open the store at `store_uri()`. An SQLite file is created if need be."""
    uri = store_uri()
    local = local_folder(uri)
    if database := sqlite_file(uri):
        uri = _with_file(uri, database)
    else:
        # MLflow would print a link for every run that ends, with the URI's password in it.
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.store.db").setLevel(logging.CRITICAL)  # it logs what it also raises
    with store_errors(uri):
        local.mkdir(parents=True, exist_ok=True)
        # Several processes that create one database at once break it.
        with FileLock(local / "store.lock"):
            if database and not database.exists():
                _write_whole(database, _empty_database())
            client = MlflowClient(uri, registry_uri(uri))
            client.search_experiments(max_results=1)
            if database:
                follow_move(database)
    return Store(uri, client, local)


@contextmanager
def existing_store() -> Iterator[Store]:
    """Open the store for a command that has no use for an empty one."""
    database = sqlite_file(store_uri())
    if database and not database.exists():
        raise UsageError(
            f"There is no store at {database}. Run this in the folder of your benchmark, "
            "or set MLFLOW_TRACKING_URI."
        )
    store = open_store()
    with store_errors(store.uri):
        yield store


def registry_uri(uri: str) -> str:
    """Return `MLFLOW_REGISTRY_URI`, else the store's own."""
    return os.environ.get("MLFLOW_REGISTRY_URI") or uri


def user_name(uri: str) -> str:
    """Return who works in the store: the account on its server, else that on this machine."""
    account = unquote(urlsplit(uri).username or "") if uri.startswith("http") else ""
    with suppress(KeyError, OSError):  # a container's user may have no name
        return account or mlflow_internals.account_name() or getpass.getuser()
    return f"user {os.getuid()}"


def local_folder(uri: str) -> Path:
    """Return this machine's folder for the store: beside its file, if it has one."""
    database = sqlite_file(uri)
    return database.parent / ".sensorbench" / database.name if database else state_folder(uri)


def state_folder(uri: str) -> Path:
    """Return the store's folder among the user's own files."""
    return platformdirs.user_state_path("sensorbench") / _short_hash(without_credentials(uri))


def sqlite_file(uri: str) -> Path | None:
    """Return the database's absolute path, if the store is SQLite."""
    if not uri.startswith("sqlite:///"):
        return None
    return Path(make_url(uri).database or "").absolute()


def _empty_database() -> bytes:
    """Return MLflow's tables. Making them takes seconds, so the user's cache keeps a copy."""
    copy = platformdirs.user_cache_path("sensorbench") / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError):
        return copy.read_bytes()
    content = mlflow_internals.empty_database()
    with suppress(OSError):
        copy.parent.mkdir(parents=True, exist_ok=True)
        _write_whole(copy, content)
    return content


def _write_whole(path: Path, content: bytes) -> None:
    """Write a file aside and rename it, as a kill would leave it half made and useless for good."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with (unfinished := Path(folder, path.name)).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file)
        unfinished.replace(path)


def _with_file(uri: str, database: Path) -> str:
    """Return the SQLite URI of another file, with the same options."""
    return make_url(uri).set(database=str(database)).render_as_string()


@contextmanager
def store_errors(uri: str, advice: str = "") -> Iterator[None]:
    """Turn the failures of MLflow, its database and the disk into one line without credentials."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, mlflow_internals.DatabaseError, OSError) as error:
        cause: BaseException = error
        while cause.__cause__:  # the wrappers add whole SQL statements
            cause = cause.__cause__
        reason = one_line(cause).rstrip(".")
        message = f"Cannot use the store {without_credentials(uri)}: {reason}. {advice}"
        raise StoreError(message.strip()) from None


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
