"""The one verdict on a model: fit for service, unfit, or unknown, with reasons."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import gammaincinv

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.datasets.records import Task
from sensorbench.harness.evidence import Evidence, Resamples
from sensorbench.harness.metrics.leads import Lead
from sensorbench.harness.metrics.table import METRICS
from sensorbench.harness.records import RANKING_METRIC, Result

TOO_MANY_ALARMS = 3
"""Times the false alarms asked for. Drift alone often doubles them on field data."""
FEWEST_CAUGHT = 0.1
"""The share of faults below which a detector catches next to nothing."""
ALARM_ROWS = 17
"""The usual length of an adapting detector's alarm. So many rows in alarm count as one event."""
STANDING_ALARMS = 0.01
"""A budget counts incidents, so an alarm that never ends is held to this share of the rows."""
SLIGHT_GAIN, GREAT_GAIN = 0.25, 0.5
"""Shares of the room above guessing. They settle what an interval leaves open."""
CHANCE = 0.05


@dataclass(frozen=True)
class Measured:
    """One model's metrics on some test data, with what tells how far to trust them."""

    task: Task
    metrics: Mapping[str, float]
    evidence: Evidence | None = None
    asked_rate: float | None = None
    budget: str | None = None

    @classmethod
    def of(cls, result: Result, evidence: Evidence | None) -> "Measured":
        """Return what a job measured."""
        rate, budget = result.false_alarm_rate, result.false_alarms
        return cls(result.task, result.metrics, evidence, rate, budget)

    @property
    def quality(self) -> float | None:
        return self.metrics.get(RANKING_METRIC[self.task])

    @property
    def resamples(self) -> Resamples | None:
        return self.evidence.resamples if self.evidence else None

    @property
    def faults_caught(self) -> float | None:
        """Results of 0.1.0 count no incidents. They have the share of faults with an alarm."""
        return self.metrics.get("faults_caught", self.metrics.get("event_recall"))

    @property
    def alarm_f1(self) -> float:
        """Incident F1, else the row F1 of a result of 0.1.0. It is 0 for other tasks."""
        return self.metrics.get("incident_f1", self.metrics.get("f1", 0))

    def lead_over(self, other: "Measured") -> Lead:
        """Compare two models that both have a quality."""
        size = (self.quality or 0) - (other.quality or 0)
        return Lead.paired(size, self.resamples, other.resamples)

    def alarms_exceed(self, rate: float) -> bool:
        """Tell whether the share of normal rows in alarm is above `rate`, beyond chance.

        An alarm that a fault set off takes some rows to end, which are not held against it.
        """
        measured = self.metrics.get("false_alarm_rate", 0)
        if self.evidence is None:
            return measured > rate
        spans = sum(self.evidence.confusion.counts[0]) / ALARM_ROWS
        tails = self.evidence.faults * (self.faults_caught or 0)
        return _beyond_chance(measured * spans - tails, rate * spans)


@dataclass(frozen=True)
class Reason:
    """What speaks against a model, as a clause, and what to try, as a sentence."""

    text: str
    remedy: str


@dataclass(frozen=True)
class Fitness:
    """Whether a model is fit for service. A fit one has no reasons."""

    verdict: Literal["fit", "unfit", "unknown"]
    reasons: tuple[Reason, ...] = ()

    @property
    def why(self) -> str:
        return "; ".join(reason.text for reason in self.reasons)

    @property
    def remedies(self) -> str:
        return " ".join(dict.fromkeys(reason.remedy for reason in self.reasons))

    def __str__(self) -> str:
        return f"{self.verdict}: {self.why}" if self.reasons else self.verdict


def judge(model: Measured, guessing: Measured | None) -> Fitness:
    """Return the verdict. `guessing` is `random` or `majority` on the same data, if it is known."""
    against: list[Reason] = []
    doubts: list[Reason] = []
    if model.quality is None:
        remedy = "Benchmark it on test data that has normal and faulty rows."
        doubts.append(Reason("it has no held-out measure of its quality", remedy))
    elif (guess := _best_guess(model, guessing)) is None:
        remedy = "Run its benchmark again."
        doubts.append(Reason("there is no result of random to compare it with", remedy))
    else:
        title, lead = METRICS[RANKING_METRIC[model.task]].title, model.lead_over(guess)
        figures = f"{title} {model.quality:.3f} to {guess.quality:.3f}"
        chance = guess.quality or 0
        # Where faults are rare, guessing scores near 0, and a multiple of that is a real gain.
        is_slight = lead.size <= SLIGHT_GAIN * min(chance, 1 - chance)
        if is_slight and not lead.decisive:
            remedy = "Check the labels and that the channels show them, or try other models."
            against.append(Reason(f"it is no better than guessing ({figures})", remedy))
        elif not lead.clear and lead.size < GREAT_GAIN * (1 - chance):
            remedy = "Give more labelled test data."
            doubts.append(Reason(f"its lead over guessing may be chance ({figures})", remedy))
    if model.task == "detection":
        against += _alarm_faults(model)
    if against:
        return Fitness("unfit", tuple(against))
    return Fitness("unknown", tuple(doubts)) if doubts else Fitness("fit")


def _best_guess(model: Measured, guessing: Measured | None) -> Measured | None:
    """Return the baseline, or the model's own answers in random order if those do better.

    `majority` has a poor macro F1, which tossing a coin would beat.
    """
    if guessing and guessing.quality is None:
        guessing = None
    if model.task == "detection" or model.evidence is None:
        return guessing
    counts = np.array(model.evidence.confusion.counts)
    true, told = counts.sum(axis=1), counts.sum(axis=0)
    shuffled = float(np.mean(2 * true * told / counts.sum() / (true + told)))
    if guessing and (guessing.quality or 0) >= shuffled:
        return guessing
    own = model.resamples
    steady = replace(own, values=(shuffled,) * len(own.values)) if own else None
    evidence = replace(model.evidence, resamples=steady)
    return Measured(model.task, {RANKING_METRIC[model.task]: shuffled}, evidence)


def _alarm_faults(model: Measured) -> Iterator[Reason]:
    if (caught := model.faults_caught) is not None and caught < FEWEST_CAUGHT:
        yield Reason(
            f"it catches {f'only {caught:.1%}' if caught else 'none'} of the faults",
            "Allow more false alarms, or check that the training rows hold no faults.",
        )
    if (rate := model.asked_rate) is None:
        return
    remedy = "Train on rows that cover all normal running, or `recalibrate` for fewer alarms."
    share = model.metrics.get("false_alarm_rate", 0)
    allowed = max(rate, STANDING_ALARMS) if model.budget else rate
    asked = model.budget or f"{100 * rate:g}%"
    if share > TOO_MANY_ALARMS * allowed and model.alarms_exceed(allowed):
        yield Reason(f"{share:.1%} of normal rows are in alarm ({asked} asked)", remedy)
    elif times := _over_budget(model):
        yield Reason(f"it raises {times:,.0f} times the false incidents of {asked}", remedy)


def _over_budget(model: Measured) -> float | None:
    """Return how many times its budget the model spends, if that is too many beyond chance."""
    if not model.budget or not model.evidence:
        return None
    budget, per_row = Budget.parse(model.budget), model.metrics.get("false_incidents", 0) / 1000
    pace = model.metrics.get("false_alarms_per_hour", 0) / 3600 if budget.is_time else per_row
    times, count = pace * budget.interval, per_row * sum(model.evidence.confusion.counts[0])
    return times if times > TOO_MANY_ALARMS and _beyond_chance(count, count / times) else None


def _beyond_chance(count: float, expected: float) -> bool:
    """Tell whether a Poisson count is too high for its mean. Less than one event shows nothing."""
    return count > 1 - 1e-9 and bool(gammaincinv(count, CHANCE) > expected)
