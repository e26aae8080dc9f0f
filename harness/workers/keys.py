"""What makes two jobs the same, so that one's trials or result can stand for the other's."""

import hashlib
import platform
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from sensorbench import adapters
from sensorbench.harness.records import Job
from sensorbench.harness.workers.weights import weights_digest

LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "numba",
    "optuna",
    "sktime",
    "pyod",
)


@dataclass(frozen=True)
class JobKeys:
    """Hashes of all that decides a job's trials, and of all that decides its result."""

    study: str
    """Leaves out the number of trials: a longer study begins as the shorter one did."""
    result: str


def job_keys(job: Job, user_sources: dict[str, bytes]) -> JobKeys:
    """Return the job's keys. They leave out the limits, which shape only a job that meets them."""
    model, dataset = job.model, job.dataset
    study = fingerprint(
        dataset.digest,
        model.name,
        sorted(model.params.items()),
        sorted(model.space.items()),
        job.seed,
        code_digest(),
        user_sources,
        weights_digest(model),
    )
    rest = dataset.name, dataset.reading, model.label, model.trials, job.asked, job.protocol
    return JobKeys(study, fingerprint(study, *rest, job.training_only, job.retrain, job.unattended))


def setup_key(job: Job, user_sources: dict[str, bytes]) -> str:
    """Return a hash that the job shares with those that differ from it in their seed alone."""
    return job_keys(replace(job, seed=0), user_sources).result


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python, sensorbench and the libraries that do the arithmetic."""
    names = ("sensorbench", *LIBRARIES, *(["torch"] if find_spec("torch") else []))
    return {"python": platform.python_version()} | {name: version(name) for name in names}


@cache
def code_digest() -> str:
    """Return a hash of the code that makes results, and of the libraries' versions."""
    harness = Path(__file__).parents[1]
    folders = [
        Path(adapters.__file__).parent,
        *(harness / n for n in ("metrics", "tuning", "evaluation", "workers")),
    ]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    paths += [harness / name for name in ("records.py", "evidence.py", "schedule.py")]
    sources = [path.read_bytes() for path in paths]
    return fingerprint(versions(), hashlib.sha256(b"".join(sources)).digest())


def fingerprint(*values: object) -> str:
    """Return a short hash of values that have a faithful `repr`."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]
