"""Fresh copies of this checkout and of the last release, which share our installed libraries."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.bench import ROOT

RELEASE = "430920c"
SENSORBENCH = ("python", "-P", "-m", "sensorbench.harness.cli")


@dataclass(frozen=True)
class Checkout:
    """A folder named `sensorbench`, so that its parent on the path makes it the package."""

    root: Path

    def run(self, *command: str | Path, cwd: Path | None = None, **settings: str) -> "Ran":
        """Run a command as a user would: on all cores, and with none of this machine's caches."""
        began, before = time.perf_counter(), os.times()
        done = subprocess.run(
            command,
            cwd=cwd or self.root,
            env=self.environment() | settings,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(done.stdout + done.stderr)
        after = os.times()
        busy = sum(after[2:4]) - sum(before[2:4])
        return Ran(time.perf_counter() - began, busy, done.stdout)

    def environment(self) -> dict[str, str]:
        unwanted = ("MLFLOW_", "NUMBA_CACHE_DIR", "PYTHON", "SENSORBENCH_")
        return {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(unwanted) and not name.endswith("_NUM_THREADS")
        } | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": str(self.root.parent),
            "XDG_CACHE_HOME": str(self.root.parent / "cache"),
            "MLFLOW_DISABLE_TELEMETRY": "true",
        }

    def workspace(self, name: str) -> Path:
        """Return a new, empty folder."""
        (folder := self.root.parent / name).mkdir()
        return folder


@dataclass(frozen=True)
class Ran:
    """A command that has ended well."""

    seconds: float
    cpu_seconds: float
    output: str


def fresh_checkouts() -> tuple[Checkout, Checkout]:
    """Return the working tree and the release, in which nothing is compiled yet."""
    ours, release = _empty_root(), _empty_root()
    for name in _git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split(b"\0"):
        if (source := ROOT / os.fsdecode(name)).is_file():
            (copy := ours / source.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
    subprocess.run(["tar", "-x", "-C", release], input=_git("archive", RELEASE), check=True)
    return Checkout(ours), Checkout(release)


def _empty_root() -> Path:
    folder = Path(tempfile.mkdtemp()).resolve()
    atexit.register(shutil.rmtree, folder)
    (root := folder / "sensorbench").mkdir()
    return root


def _git(*words: str) -> bytes:
    done = subprocess.run(["git", *words], cwd=ROOT, capture_output=True)
    if done.returncode:
        raise SystemExit(f"This row needs a git clone with its history: {done.stderr!r}")
    return done.stdout
