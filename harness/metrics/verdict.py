"""The one verdict on a model: fit for service, unfit, or unknown, with reasons."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import bdtrc

from sensorbench.adapters.alarms.latch import RECURRING_ROWS
from sensorbench.datasets.records import Task
from sensorbench.harness.evidence import Evidence, Resamples
from sensorbench.harness.metrics.false_alarm_count import CHANCE, FalseAlarmCount
from sensorbench.harness.metrics.significance import Lead
from sensorbench.harness.metrics.table import METRICS
from sensorbench.harness.records import RANKING_METRIC, Result

TOO_MANY_ALARMS = 3
"""Times the false alarms asked for. Drift alone often doubles them on field data."""
FEWEST_NOTICED = 0.25
"""The share of faults below which a detector misses too much to be relied on."""
MOST_IN_ALARM = 0.2
"""The share of healthy time in alarm from which an alarm says nothing."""
LEAST_NORMAL_SECONDS = 3600.0
_NO_ADAPT = "Recurring faults make one open incident. For a call at each, use --no-adapt."
SLIGHT_GAIN, GREAT_GAIN = 0.25, 0.5
"""Shares of the room above guessing. They settle what an interval leaves open."""


@dataclass(frozen=True)
class Measured:
    """One model's metrics on some test data, with what tells how far to trust them."""

    task: Task
    metrics: Mapping[str, float]
    evidence: Evidence | None = None
    asked_rate: float | None = None
    budget: str | None = None
    adapts: bool = False

    @classmethod
    def of(cls, result: Result, evidence: Evidence | None) -> "Measured":
        """Return what a job measured."""
        adapts = result.all_params.get("adapt") == "True"
        rate = result.false_alarm_rate
        return cls(result.task, result.metrics, evidence, rate, result.budget, adapts)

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

    @property
    def alarm_merit(self) -> float:
        """Whether it calls for faults and for nothing else, and then keeps showing them."""
        shown = self.metrics.get("called_coverage", 0) - self.metrics.get("false_alarm_rate", 0)
        return self.alarm_f1 + (shown if "called_coverage" in self.metrics else 0)

    def lead_over(self, other: "Measured") -> Lead:
        """Compare two models that both have a quality."""
        size = (self.quality or 0) - (other.quality or 0)
        return Lead.paired(size, self.resamples, other.resamples)

    @property
    def spending(self) -> FalseAlarmCount | None:
        """Its false alarms beside those that were asked for, if that is known."""
        if self.task != Task.DETECTION or self.asked_rate is None:
            return None
        if self.budget or (self.adapts and "false_incidents" in self.metrics):
            return FalseAlarmCount.of_calls(
                self.metrics, self.evidence, self.asked_rate, self.budget
            )
        return FalseAlarmCount.of_rows(self.metrics, self.evidence, self.asked_rate)

    @property
    def catch_remedy(self) -> str:
        """Say what would catch more faults, by what was measured of this model."""
        rows = sum(map(sum, self.evidence.confusion.counts)) if self.evidence else 0
        if self.adapts and self.evidence and rows < RECURRING_ROWS * self.evidence.faults:
            return _NO_ADAPT
        if self.metrics.get("recall_at_5pct", 0) > self.metrics.get("recall", 1) + FEWEST_NOTICED:
            return "Its scores show more of the faults, so allow more false alarms."
        return "Check that the channels show the faults and that the training rows hold none."


@dataclass(frozen=True)
class Objection:
    """What speaks against a model, as a clause, and what to try, as a sentence."""

    text: str
    remedy: str


@dataclass(frozen=True)
class Fitness:
    """Whether a model is fit for service. A fit one has no reasons."""

    verdict: Literal["fit", "unfit", "unknown"]
    reasons: tuple[Objection, ...] = ()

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
    against: list[Objection] = []
    doubts: list[Objection] = []
    if model.quality is None:
        remedy = "Benchmark it on test data that has normal and faulty rows."
        doubts.append(Objection("it has no held-out measure of its quality", remedy))
    elif (guess := _best_guess(model, guessing)) is None:
        remedy = "Run its benchmark again."
        doubts.append(Objection("there is no result of random to compare it with", remedy))
    else:
        title, lead = METRICS[RANKING_METRIC[model.task]].title, model.lead_over(guess)
        figures = f"{title} {model.quality:.3f} to {guess.quality:.3f}"
        chance = guess.quality or 0
        # Where faults are rare, guessing scores near 0, and a multiple of that is a real gain.
        is_slight = lead.size <= SLIGHT_GAIN * min(chance, 1 - chance)
        if is_slight and not lead.decisive:
            remedy = "Check the labels and that the channels show them, or try other models."
            against.append(Objection(f"it is no better than guessing ({figures})", remedy))
        elif not lead.clear and lead.size < GREAT_GAIN * (1 - chance):
            remedy = "Give more labelled test data."
            doubts.append(Objection(f"its lead over guessing may be chance ({figures})", remedy))
    if model.task == Task.DETECTION:
        against += _alarm_faults(model, guessing)
        doubts += _alarm_doubts(model) if model.quality is not None else ()
    if against:
        return Fitness("unfit", tuple(against))
    return Fitness("unknown", tuple(doubts)) if doubts else Fitness("fit")


def _best_guess(model: Measured, guessing: Measured | None) -> Measured | None:
    """Return the baseline, or the model's own answers in random order if those do better.

    `majority` has a poor macro F1, which tossing a coin would beat.
    """
    if guessing and guessing.quality is None:
        guessing = None
    if model.task == Task.DETECTION or model.evidence is None:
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


def _alarm_faults(model: Measured, guessing: Measured | None) -> Iterator[Objection]:
    metrics, caught = model.metrics, model.faults_caught
    share = metrics.get("false_alarm_rate", 0)
    # Faults that recur make one call between them, and are then shown by its alarm.
    if (
        caught is not None
        and max(caught, metrics.get("fault_coverage", 0) - share) < FEWEST_NOTICED
    ):
        text = f"it catches {f'only {caught:.1%}' if caught else 'none'} of the faults"
        yield Objection(text, model.catch_remedy)
    elif caught is not None and guessing and model.alarm_f1 < guessing.alarm_f1:
        figures = f"incident F1 {model.alarm_f1:.3f} to {guessing.alarm_f1:.3f}"
        yield Objection(
            f"its alarms are worse than calls at random ({figures})", model.catch_remedy
        )
    remedy = "Train on rows that cover all normal running, or `recalibrate` for fewer alarms."
    if share - metrics.get("bridged_share", 0) >= MOST_IN_ALARM:
        yield Objection(f"{share:.1%} of normal rows are in alarm", remedy)
    elif (spent := model.spending) and spent.times > TOO_MANY_ALARMS and spent.exceeds(spent.asked):
        yield Objection(str(spent), remedy)


def _alarm_doubts(model: Measured) -> Iterator[Objection]:
    """Yield what the test was too small to show. Results of earlier releases lack the figures."""
    metrics, evidence = model.metrics, model.evidence
    if not evidence or "caught_by_chance" not in metrics:
        return
    caught, faults = round(metrics["faults_caught"] * evidence.faults), evidence.faults
    if caught and bdtrc(caught - 1, faults, metrics["caught_by_chance"]) > CHANCE:
        text = f"calls at random might catch as many faults ({caught:,} of {faults:,})"
        yield Objection(text, "Test it on more faults, and on more normal running.")
    if (share := metrics["false_alarm_rate"]) >= MOST_IN_ALARM:
        text = f"faults come so often that {share:.1%} of normal rows are in their alarms"
        yield Objection(text, _NO_ADAPT)
    elif metrics["faults_caught"] < FEWEST_NOTICED:
        text = f"only {caught:,} of {faults:,} faults have a call of their own"
        yield Objection(text, model.catch_remedy)
    if (spent := model.spending) and spent.allowed < 1:
        text = "the test has too little normal running to tell its false alarms"
        yield Objection(text, f"Test it on {1 / spent.allowed:,.1f} times as much.")
    elif evidence.tally and 0 < (evidence.tally.normal_seconds or 0) < LEAST_NORMAL_SECONDS:
        yield Objection(
            "the test has under an hour of normal running", "Test it on some days of it."
        )
