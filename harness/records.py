"""What goes into a job, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sensorbench.adapters.alarms.budget import FIXED_RATE
from sensorbench.adapters.catalog import BASELINES
from sensorbench.adapters.space import Space
from sensorbench.datasets.records import Dataset, Task
from sensorbench.harness.evidence import Evidence
from sensorbench.harness.false_alarms import Asked

Status = Literal["ok", "failed", "timeout", "out-of-memory"]
Protocol = Literal["tsb-ad"]
"""A published way to measure, in place of our own."""

RANKING_METRIC: dict[str, str] = {
    Task.DETECTION: "vus_pr",
    Task.CLASSIFICATION: "macro_f1",
    Task.LABELLING: "macro_f1",
}


@dataclass(frozen=True)
class ModelSpec:
    """A model as a suite asks for it."""

    name: str
    label: str
    """Its name on the leaderboard, where one model may stand twice with other parameters."""
    params: dict[str, Any] = field(default_factory=dict)
    """Fixed, and so left out of the search."""
    space: Space = field(default_factory=dict)
    """Replaces or adds to the model's own search space."""
    trials: int | None = None
    """None takes the model's own number."""


@dataclass(frozen=True)
class JobLimits:
    """What one job may use."""

    seconds: float
    bytes: int

    def exceed(self, other: "JobLimits") -> bool:
        """Tell whether a job that ran into `other` has more room here."""
        return self.seconds > other.seconds or self.bytes > other.bytes


@dataclass(frozen=True)
class Trial:
    """One configuration that tuning tried. Trial 0 is the default one."""

    number: int
    state: Literal["complete", "pruned", "failed", "out-of-memory"]
    params: dict[str, Any] = field(default_factory=dict)
    steps: tuple[float, ...] = ()
    """The objective on each probe that it reached."""
    seconds: float = 0.0
    reason: str = ""

    @property
    def value(self) -> float | None:
        """The objective, higher being better, if the trial ran to its end."""
        return sum(self.steps) / len(self.steps) if self.state == "complete" else None


def hopeless(trials: Sequence[Trial]) -> bool:
    """Tell whether so many trials have failed, and none worked, that the fault lies elsewhere."""
    return len(trials) >= 4 and not any(trial.steps for trial in trials)


@dataclass(frozen=True)
class Job:
    """Tune, fit and measure one model on one dataset."""

    dataset: Dataset
    model: ModelSpec
    seed: int
    false_alarm_rate: float | None
    """The rate asked of a detector, if any. It is never among the model's `params`."""
    limits: JobLimits
    trials: tuple[Trial, ...] = ()
    """Those already finished."""
    training_only: bool = False
    """Whether the job ends with the fit, as in `train`, whose dataset has no test recordings."""
    false_alarms: str | None = None
    """A budget of false calls, which stands in place of the rate."""
    protocol: Protocol | None = None
    one_of_seeds: bool = False
    """Whether other jobs differ from this one in their seed alone."""
    retrain: str | None = None
    """How often a replay of the test rows retrains, as `Schedule.parse` reads it."""
    unattended: bool = False
    """Whether nobody marks or accepts incidents in that replay."""

    @property
    def asked(self) -> Asked | None:
        """None leaves a detector to its default."""
        return self.false_alarms or self.false_alarm_rate

    @property
    def name(self) -> str:
        name = f"{self.model.label} / {self.dataset.name}"
        return f"{name} / seed {self.seed}" if self.one_of_seeds else name


@dataclass(frozen=True)
class FittedUnit:
    """One unit's model, as `adapters.saving` wrote it into the result's files."""

    name: str
    file: str
    threshold: float | None = None


@dataclass(frozen=True)
class Result:
    """How a job ended. It is stored with its run as `result.json`."""

    dataset: str
    digest: str
    task: Task
    simulated: bool
    model: str
    """The label on the leaderboard."""
    model_name: str
    """The name that `adapters.catalog.create` takes."""
    seed: int
    false_alarm_rate: float
    """The rate asked for, or the one that its budget comes to for the fitted model."""
    limits: JobLimits
    status: Status
    reason: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    """The fixed and the tuned ones."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Undefined metrics are left out."""
    trials: tuple[Trial, ...] = ()
    cut_short: bool = False
    """Whether a limit kept tuning from running all its trials."""
    injected: bool = False
    """Whether the data had no test labels, so that the metrics are those of injected faults."""
    max_buffer: int | None = None
    notes: tuple[str, ...] = ()
    units: tuple[FittedUnit, ...] = ()
    trusted_types: tuple[str, ...] = ()
    """The user's own types, which loading the units has to trust."""
    reading: dict[str, Any] = field(default_factory=dict)
    """The dataset's, which its registered model takes along."""
    training_only: bool = False
    false_alarms: str | None = None
    """The budget that was asked for in place of a rate."""
    training_notes: tuple[str, ...] = ()
    """What a detector made of its training rows. A dataset's detectors say much the same."""
    all_params: dict[str, str] = field(default_factory=dict)
    """The fitted model's parameters as text, with those that were left at their defaults."""
    offline: bool = False
    """Whether the model reads rows after the one that it scores, and so cannot run live."""
    unit_metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each unit's own metrics, by its name."""
    protocol: Protocol | None = None
    setup: str = ""
    """A hash of all that decides the result but the seed. Results that share it may be averaged."""
    default_budget: str | None = None
    """What a detector kept to of which nothing was asked. Of a fleet's, the loosest."""
    retrain: str | None = None
    unattended: bool = False
    """The job's. With `retrain`, the metrics are those of the replay."""

    @classmethod
    def of(cls, job: Job, status: Status, **outcome: Any) -> "Result":
        """Return a result that names its job."""
        dataset = job.dataset
        return cls(
            dataset=dataset.name,
            digest=dataset.digest,
            task=dataset.task,
            simulated=dataset.simulated,
            model=job.model.label,
            model_name=job.model.name,
            seed=job.seed,
            false_alarm_rate=job.false_alarm_rate or FIXED_RATE,
            limits=job.limits,
            status=status,
            trials=job.trials,
            reading=dataset.reading,
            training_only=job.training_only,
            false_alarms=job.false_alarms,
            protocol=job.protocol,
            retrain=job.retrain,
            unattended=job.unattended,
            **outcome,
        )

    @property
    def asked(self) -> Asked | None:
        """None if each unit was left to its default budget."""
        return self.false_alarms or (None if self.default_budget else self.false_alarm_rate)

    @property
    def budget(self) -> str | None:
        """The budget of false calls that a detector kept to; None for a rate."""
        return self.false_alarms or self.default_budget

    @property
    def quality(self) -> float | None:
        """The metric that ranks this task's results."""
        return self.metrics.get(RANKING_METRIC[self.task])

    @property
    def guesses(self) -> bool:
        """Whether the model is the baseline that does not look at the data."""
        return self.model_name == BASELINES[self.task][0]


@dataclass(frozen=True)
class Outcome:
    """A result, and the files that become its run's artifacts."""

    result: Result
    files: dict[str, bytes] = field(default_factory=dict)
    evidence: Evidence | None = None
