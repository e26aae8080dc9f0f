"""Trials and results on local disk, from the moment they exist until MLflow has accepted them."""

import io
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from sensorbench.harness.records import Outcome, Trial
from sensorbench.harness.tracking import run_contents
from sensorbench.harness.tracking.formats import EVIDENCE_FILE, RESULT_FILE
from sensorbench.harness.tracking.store import Store, state_folder
from sensorbench.harness.workers.keys import JobKeys, fingerprint

_TRIALS = TypeAdapter(tuple[Trial, ...])


class Spool:
    """Files named by job keys. Each is replaced whole, so a kill leaves the old one or the new."""

    def __init__(self, store: Store) -> None:
        # The first may share an SQLite store's disk, and so be full just when it is needed.
        self._folders = store.local / "spool", state_folder(store.uri) / "spool"
        self._units = state_folder(store.uri) / "units"

    def keep_trials(self, keys: JobKeys, trials: tuple[Trial, ...]) -> None:
        self._write(f"{keys.study}.json", _TRIALS.dump_json(trials))

    def trials(self, keys: JobKeys) -> tuple[Trial, ...]:
        # A power cut can leave a file empty; its work is then simply done again.
        with suppress(FileNotFoundError, ValueError):
            return _TRIALS.validate_json(self._find(f"{keys.study}.json").read_bytes())
        return ()

    def keep_outcome(self, keys: JobKeys, outcome: Outcome) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in run_contents.files(outcome).items():
                archive.writestr(name, content)
        self._write(f"{keys.result}.zip", buffer.getvalue())

    def keep_unit(self, keys: JobKeys, trials: tuple[Trial, ...], place: int, work: bytes) -> None:
        """Keep one unit's work. It is a pickle, so it stays where only this user can reach it."""
        folder = self._units / keys.result
        with suppress(OSError):
            self._units.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
            (folder / f"{_outline(trials)}.{place}").write_bytes(work)

    def units(self, keys: JobKeys, trials: tuple[Trial, ...]) -> dict[int, bytes]:
        """Return the units' work after these trials. The finish does again what a kill cut off."""
        files = (self._units / keys.result).glob(f"{_outline(trials)}.*")
        return {int(file.suffix[1:]): file.read_bytes() for file in files}

    def holds(self, keys: JobKeys) -> bool:
        return self._find(f"{keys.result}.zip").exists()

    def outcome(self, keys: JobKeys) -> Outcome | None:
        with (
            suppress(FileNotFoundError, zipfile.BadZipFile),
            zipfile.ZipFile(self._find(f"{keys.result}.zip")) as archive,
        ):
            files = {name: archive.read(name) for name in archive.namelist()}
            result = RESULT_FILE.loads(files.pop(RESULT_FILE.name))
            evidence = files.pop(EVIDENCE_FILE.name, None)
            return Outcome(result, files, EVIDENCE_FILE.loads(evidence) if evidence else None)
        return None

    def forget(self, keys: JobKeys) -> None:
        shutil.rmtree(self._units / keys.result, ignore_errors=True)
        for folder in self._folders:
            for name in (f"{keys.study}.json", f"{keys.result}.zip"):
                (folder / name).unlink(missing_ok=True)

    def _find(self, name: str) -> Path:
        first, spare = (folder / name for folder in self._folders)
        return spare if spare.exists() else first

    def _write(self, name: str, content: bytes) -> None:
        """Keep the file if a folder has room. If none has, the store may still take it."""
        for folder in self._folders:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder) as staging:
                    Path(staging, name).write_bytes(content)
                    Path(staging, name).replace(folder / name)
                return


def _outline(trials: tuple[Trial, ...]) -> str:
    return fingerprint([(trial.state, trial.params, trial.steps) for trial in trials])
