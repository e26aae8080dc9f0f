"""For one dataset: which model to use, and how sure that is."""

from dataclasses import dataclass

from sensorbench.adapters.catalog import BASELINES
from sensorbench.harness.evidence import Evidence, Resamples
from sensorbench.harness.metrics.bootstrap import Interval, interval
from sensorbench.harness.metrics.fitness import Fitness
from sensorbench.harness.metrics.leads import Lead
from sensorbench.harness.records import RANKING_METRIC, Result
from sensorbench.harness.report import formats
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.benchmarks import DatasetRecord
from sensorbench.harness.tracking.results import Stored


@dataclass(frozen=True)
class Placed:
    """A result in its place on the leaderboard."""

    result: Result
    run_id: str
    evidence: Evidence | None
    rank: int | None
    interval: Interval | None
    behind: Lead | None
    """The winner's lead over this model, which is negative where this one ranks higher."""
    fitness: Fitness


@dataclass(frozen=True)
class Contest:
    """One dataset's results, best first."""

    dataset: DatasetRecord
    rows: tuple[Placed, ...]
    winner: Placed | None
    runner_up: Placed | None
    baseline: Placed | None
    """The best trivial baseline, the winner aside."""

    @property
    def task(self) -> str:
        return self.rows[0].result.task

    @property
    def metric(self) -> str:
        return RANKING_METRIC[self.task]

    @property
    def simulated(self) -> bool:
        return self.rows[0].result.simulated

    @property
    def injected(self) -> bool:
        return any(row.result.injected for row in self.rows)

    @property
    def failures(self) -> list[Placed]:
        return [row for row in self.rows if row.result.status != "ok"]

    @property
    def resamples(self) -> Resamples | None:
        return self.winner.evidence.resamples if self.winner and self.winner.evidence else None

    @property
    def rivals(self) -> list[Placed]:
        """The models that the test data cannot tell from the winner."""
        return [row for row in self.rows if row.behind and not row.behind.clear]

    @property
    def sureness(self) -> tuple[str, str]:
        """A label for how sure the choice is, and the reason in a sentence."""
        if not self.winner:
            if len(self.failures) < len(self.rows) and all(not row.rank for row in self.rows):
                return "No ranking", "The test data needs both normal and anomalous rows."
            return "No winner", "No model that looks at the data has a result."
        if not self.runner_up or not self.runner_up.behind:
            return "Unopposed", "No other model that looks at the data has a result."
        name, lead = self.runner_up.result.model, self.runner_up.behind
        if self.rows.index(self.runner_up) < self.rows.index(self.winner):
            ahead = f"{name} is {-lead.size:.3f} ahead"
            if (verdict := self.runner_up.fitness.verdict) != self.winner.fitness.verdict:
                return "Chosen by verdict", f"{ahead}, but its verdict is {verdict}."
            return "Chosen by incidents", f"{ahead}, too little to decide, with worse alarms."
        gap = f"{name} is {lead.size:.3f} behind" if round(lead.size, 3) else f"{name} is level"
        if not lead.interval:
            pieces = "events" if self.task == "detection" else "recordings"
            return "Too little test data", f"{gap}, on too few {pieces} to be sure."
        if lead.interval.high > lead.interval.low:
            gap += f" ({formats.span(lead.interval.low, lead.interval.high)})"
        if not self.rivals:
            return "Clear lead", f"{gap}."
        others = [row.result.model for row in self.rivals if row is not self.runner_up]
        if others:
            close = others[0] if len(others) == 1 else f"{len(others)} others"
            gap += f"; {close} may be as good"
        return "Too close to call", f"{gap}."

    @property
    def cautions(self) -> list[str]:
        """What else a reader should know before using the winner."""
        if not self.winner:
            return []
        found, fitness = [], self.winner.fitness
        if fitness.reasons:
            found.append(f"Its verdict is {fitness}. {fitness.remedies}")
        caught = self.winner.result.metrics.get("faults_caught", 1)
        if fitness.verdict != "unfit" and caught < 0.5:
            found.append("At its threshold it misses most faults.")
        untuned, model = max(
            (row.result.metrics.get(f"default_{self.metric}", 0), row.result.model)
            for row in self.rows
        )
        if self.winner.interval and untuned > self.winner.interval.high + 0.01:
            found.append(f"Tuning did harm here: untuned, {model} reaches {untuned:.3f}.")
        return found


def contests(board: Leaderboard) -> list[Contest]:
    """Judge each dataset, real ones first."""
    records = {record.name: record for record in board.record.datasets}
    found = [_judge(board, records[name], entries) for name, entries in board.by_dataset().items()]
    return sorted(found, key=lambda contest: contest.simulated)


def _judge(board: Leaderboard, dataset: DatasetRecord, entries: list[Stored]) -> Contest:
    best = board.winners.get(dataset.name)
    rows = []
    for place, entry in enumerate(entries, 1):
        own, fitness = board.measured(entry), board.fitness[entry.run_id]
        bounds = lead = None
        if own.quality is not None and own.resamples:
            wide = interval(own.quality, own.resamples.values, own.resamples.pieces)
            bounds = Interval(max(wide.low, 0), min(wide.high, 1))
        if own.quality is not None and best and entry is not best:
            lead = board.measured(best).lead_over(own)
        rank = None if own.quality is None else place
        rows.append(Placed(entry.result, entry.run_id, own.evidence, rank, bounds, lead, fitness))

    baselines = BASELINES[entries[0].result.task]
    beaten = [row for row in rows if row.behind]
    return Contest(
        dataset,
        tuple(rows),
        next((row for row in rows if best and row.run_id == best.run_id), None),
        next((row for row in beaten if row.result.model_name != baselines[0]), None),
        next((row for row in beaten if row.result.model_name in baselines), None),
    )
