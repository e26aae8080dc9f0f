"""Repeating a benchmark on the code that its users' models had then."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from mlflow.entities import Run

from sensorbench.adapters.errors import ModelError
from sensorbench.harness.errors import StoreError
from sensorbench.harness.packaging.bundle import USER_CODE
from sensorbench.harness.packaging.stored_code import StoredCode
from sensorbench.harness.tracking.checksums import is_intact
from sensorbench.harness.tracking.results import read_result
from sensorbench.harness.tracking.store import Store, staged
from sensorbench.harness.workers.user_code import user_sources


def changed_code(store: Store, runs: Sequence[Run]) -> dict[str, bytes]:
    """Return the runs' own files of each model whose code is now gone or different."""
    changed: dict[str, bytes] = {}
    for run in {run.data.params["model"]: run for run in runs}.values():
        if ":" not in (name := read_result(store, run).result.model_name):
            continue
        with store.fetched(run.info.artifact_uri) as folder:
            if not is_intact(folder):
                raise StoreError(
                    f"The files of run {run.info.run_id} are damaged, so the code of {name} "
                    "cannot be taken from them. Run the benchmark's own command again."
                )
            code = folder / USER_CODE
            files = [path for path in code.rglob("*") if path.is_file()]
            stored = {path.relative_to(code).as_posix(): path.read_bytes() for path in files}
        with suppress(ModelError):
            if user_sources(name) == stored:  # where it is, it finds the files that lie beside it
                continue
        changed |= stored
    return changed


@contextmanager
def importing(files: dict[str, bytes]) -> Iterator[None]:
    """Let this process, and the workers that it starts, import these before their namesakes."""
    with staged(files) as folder, StoredCode(folder).importable():
        sys.path.insert(0, str(folder))
        try:
            yield
        finally:
            sys.path.remove(str(folder))
