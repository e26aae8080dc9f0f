"""The false alarms that a detector raised, beside those that were asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from scipy.special import gammaincinv

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.alarms.latch import OFF_ROWS
from sensorbench.harness.evidence import Evidence

CHANCE = 0.05


@dataclass(frozen=True)
class FalseAlarmCount:
    """`pace` and `asked` are false calls, or rows in alarm, per normal row."""

    noun: Literal["calls", "rows"]
    pace: float
    asked: float
    wording: str
    """Of what was asked."""
    rows: float | None
    """The normal rows of the test, if they are known."""
    excused: float = 0.0
    """So many events are not held against it: an alarm takes some rows to end after its fault."""

    @classmethod
    def of_calls(
        cls,
        metrics: Mapping[str, float],
        evidence: Evidence | None,
        rate: float,
        budget: str | None,
    ) -> "FalseAlarmCount":
        """Take a budget, or the rate of a model that adapts, whose alarms may rightly stay on."""
        pace, asked = metrics.get("false_incidents", 0) / 1000, rate / (OFF_ROWS + 1)
        if budget and not (parsed := Budget.parse(budget)).is_time:
            asked = 1 / parsed.interval
        elif budget and pace and (hourly := metrics.get("false_alarms_per_hour")):
            asked = pace / hourly * 3600 / parsed.interval
        elif budget and evidence and (tally := evidence.tally) and tally.normal_seconds:
            asked = tally.normal_seconds / tally.normal_rows / parsed.interval
        return cls("calls", pace, asked, budget or f"{100 * rate:g}%", _normal_rows(evidence))

    @classmethod
    def of_rows(
        cls, metrics: Mapping[str, float], evidence: Evidence | None, rate: float
    ) -> "FalseAlarmCount":
        """Take the rate of a fixed model."""
        caught = metrics.get("faults_caught", metrics.get("event_recall", 0))
        share, tails = (
            metrics.get("false_alarm_rate", 0),
            caught * evidence.faults if evidence else 0,
        )
        return cls("rows", share, rate, f"{100 * rate:g}%", _normal_rows(evidence), tails)

    @property
    def times(self) -> float:
        return self.pace / self.asked

    @property
    def allowed(self) -> float:
        """How many false events the test had room for."""
        return self._events(self.asked) if self.rows else float("inf")

    def exceeds(self, pace: float) -> bool:
        """Tell whether it is above this pace, beyond chance. Less than one event shows nothing."""
        if self.rows is None:
            return self.pace > pace
        count = self._events(self.pace) - self.excused
        return count > 1 - 1e-9 and bool(gammaincinv(count, CHANCE) > self._events(pace))

    def __str__(self) -> str:
        if self.noun == "rows":
            return f"{self.pace:.1%} of normal rows are in alarm ({self.wording} asked)"
        return f"it makes {self.times:,.1f} times the false calls of {self.wording}"

    def _events(self, pace: float) -> float:
        """Rows in alarm come in runs, each of which is one event."""
        return pace * (self.rows or 0) / (1 if self.noun == "calls" else OFF_ROWS + 1)


def _normal_rows(evidence: Evidence | None) -> int | None:
    return sum(evidence.confusion.counts[0]) if evidence else None
