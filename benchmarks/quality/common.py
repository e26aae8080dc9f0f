"""Running the harness's own steps in this process, without MLflow."""

from dataclasses import dataclass
from functools import cache

from sensorbench.adapters.builtin_models import DETECTORS
from sensorbench.datasets import load
from sensorbench.harness.evaluation.scoring import evaluate
from sensorbench.harness.records import Job, JobLimits, ModelSpec
from sensorbench.harness.tuning import models

REAL_DETECTION = (
    "skab", "kairos", "smarthome", "smarthome-separate", "kairos-final", "nab", "tsb-ad",
)  # fmt: skip
NETWORKS = ("lstm", "lstm-ae")


@dataclass(frozen=True)
class Settings:
    seeds: range
    networks: bool
    data_dir: str | None

    @property
    def detectors(self) -> list[str]:
        return [entry.name for entry in DETECTORS if self.networks or entry.name not in NETWORKS]

    def dataset(self, name):
        return _load(name, self.data_dir)


_load = cache(load)


def make_job(dataset, model, seed, rate=None):
    limits = JobLimits(float("inf"), 2**62)
    return Job(dataset, ModelSpec(model, model), seed, rate, limits)


def fit_units(job, params=None, calibrate=True):
    """Return a fitted model per unit, with these parameters, by default the model's own."""
    return [
        models.fit(models.build(job, params or {}, unit.train), unit.train, calibrate)
        for unit in job.dataset.units
    ]


def measure(job, params=None, calibrate=True):
    """Return the test metrics of such models."""
    return evaluate(fit_units(job, params, calibrate), job.dataset, calibrate).metrics


def print_table(title, header, rows):
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
