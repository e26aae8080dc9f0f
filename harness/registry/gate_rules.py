"""The gate's rules, given how the candidate, the champion and the baseline did on the same data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sensorbench.datasets.reading.names import listed
from sensorbench.harness.metrics.machines import named
from sensorbench.harness.metrics.significance import LARGE_LEAD
from sensorbench.harness.metrics.verdict import FEWEST_NOTICED, Fitness, Measured, judge
from sensorbench.harness.records import RANKING_METRIC

ALARM_SLACK = 1.5
"""A detector may exceed the false alarms that it was asked for by this factor."""
COLLAPSE = 0.5
"""A model has collapsed that keeps less than this share of another's lead, or of its catches."""


@dataclass(frozen=True)
class Score:
    """How one model did."""

    name: str
    measured: Measured
    units: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Each machine's own metrics."""

    @property
    def quality(self) -> float:
        return self.measured.quality or 0


@dataclass(frozen=True)
class Comparison:
    """The candidate beside the champion, if there is one, and the baseline."""

    data: str
    candidate: Score
    champion: Score | None
    baseline: Score
    recorded: float | None = None
    """The champion's quality when it was benchmarked, if that can be set beside today's."""
    dropped: tuple[str, ...] = ()
    """The machines of the champion's fleet that the candidate has no model for."""
    worse: Mapping[str, str] = field(default_factory=dict)
    """The machines whose new model does clearly worse than their old one, and how."""
    unjudged: tuple[str, ...] = ()
    """The machines that have a new model, and no rows in the data."""

    @property
    def metric(self) -> str:
        return RANKING_METRIC[self.candidate.measured.task]

    def by_role(self) -> dict[str, Score]:
        scores = {"candidate": self.candidate, "champion": self.champion, "baseline": self.baseline}
        return {role: score for role, score in scores.items() if score}

    def fitness(self, score: Score) -> Fitness:
        return judge(score.measured, self.baseline.measured)

    def doubt(self) -> str | None:
        """Say why the data cannot be trusted, if the champion collapses and nothing does better.

        Where the candidate does as well as the champion once did, the machine has changed.
        """
        if self.champion is None or self.recorded is None or self._is_lesser_evil:
            return None
        lead = self.recorded - self.baseline.quality
        best = max(self.champion.quality, self.candidate.quality)
        if self.recorded - best <= max((1 - COLLAPSE) * lead, 2 * LARGE_LEAD):
            return None
        return (
            f"the data is in doubt. The champion was recorded at {self.metric} "
            f"{self.recorded:.3f} and scores {self.champion.quality:.3f} on {self.data}, where "
            f"the candidate scores {self.candidate.quality:.3f}. Check its rows and labels, "
            "or name other data with --data."
        )

    def objections(self) -> Iterator[str]:
        """Yield the reasons not to promote."""
        own, fitness = self.candidate.measured, self.fitness(self.candidate)
        if fitness.verdict == "unfit":
            if not self._is_lesser_evil:
                yield f"it is {fitness}" + (f"; {self.warning}" if self.warning else "")
        elif (spent := own.spending) and spent.times > ALARM_SLACK:
            before = self.champion.measured.spending if self.champion else None
            usual = max(spent.asked, before.pace if before and before.noun == spent.noun else 0)
            if spent.exceeds(usual):
                yield f"it has too many false alarms ({spent})"
        if self.dropped:
            yield f"it has no model for {listed(self.dropped)}, which the champion serves"
        if self.unjudged:
            names = listed(self.unjudged)
            yield f"it has a new model for {names}, and the data has no rows to judge that on"
        if self.champion:
            yield from self._behind(self.champion)
        if self.worse:
            yield f"it is clearly worse on {named(self.worse)}"

    @property
    def warning(self) -> str | None:
        """What a person must hear however the promotion ends."""
        if not self.champion or self.fitness(self.candidate).verdict != "unfit":
            return None
        held = self.fitness(self.champion)
        return f"nothing is fit: the champion too is {held}" if held.verdict == "unfit" else None

    @property
    def _is_lesser_evil(self) -> bool:
        """Whether the champion is unfit, and the candidate clearly better and far from blind."""
        if not self.champion or self.fitness(self.champion).verdict != "unfit":
            return False
        own, held = self.candidate.measured, self.champion.measured
        if own.lead_over(self.baseline.measured).size <= LARGE_LEAD:
            return False
        if own.faults_caught is None:
            return own.lead_over(held).decisive
        return (
            own.faults_caught >= FEWEST_NOTICED and own.alarm_merit > held.alarm_merit + LARGE_LEAD
        )

    def summary(self) -> str:
        rival = self.champion or self.baseline
        return f"{self.metric} {self.candidate.quality:.4f} to {rival.quality:.4f} on {self.data}"

    def _behind(self, champion: Score) -> Iterator[str]:
        own, held = self.candidate.measured, champion.measured
        lead = held.lead_over(own)
        # A wide interval proves nothing either way, so a large gap takes better alarms to excuse.
        if lead.decisive or (lead.size > LARGE_LEAD and own.alarm_merit <= held.alarm_merit):
            figures = f"{self.metric} {self.candidate.quality:.4f} to {champion.quality:.4f}"
            yield f"it is worse than the champion ({figures})"
        caught, before = own.faults_caught or 0, held.faults_caught or 0
        if caught < COLLAPSE * before:
            yield f"it catches far fewer faults than the champion ({caught:.0%} to {before:.0%})"
