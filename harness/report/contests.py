"""For one dataset: how far the winner leads the other models, and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from sensorbench.adapters.catalog import BASELINES, ENTRIES
from sensorbench.datasets.catalog import is_generated
from sensorbench.datasets.records import Task
from sensorbench.harness.evidence import Evidence, Resamples, Tally
from sensorbench.harness.metrics.bootstrap import Interval
from sensorbench.harness.metrics.significance import Lead
from sensorbench.harness.metrics.verdict import Fitness, Measured
from sensorbench.harness.records import RANKING_METRIC, Result
from sensorbench.harness.report import formats
from sensorbench.harness.report.addresses import Address
from sensorbench.harness.report.beside_published import PublishedComparison
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.seeds import Averaged
from sensorbench.harness.tracking.benchmarks import DatasetRecord

Origin = Literal["real", "generated", "simulated"]
ORIGINS: dict[Origin, str] = {
    "real": "",
    "generated": "These were published as recordings, but their rows appear to be generated.",
    "simulated": "Results on simulated data say nothing of a real machine.",
}
"""In the order of the page, each with its warning."""
_LIBRARIES = {"pyod": "PyOD", "sktime": "sktime"}


@dataclass(frozen=True)
class Placed:
    """A model in its place on the leaderboard."""

    entry: Averaged
    evidence: Evidence | None
    rank: int | None
    interval: Interval | None
    fitness: Fitness
    behind: Lead | None = None
    """The winner's lead over the better of this model's tuned and untuned selves."""
    is_better_untuned: bool = False

    @property
    def result(self) -> Result:
        return self.entry.result

    @property
    def tally(self) -> Tally | None:
        return self.evidence.tally if self.evidence else None

    @property
    def guesses(self) -> bool:
        return self.result.guesses

    @property
    def rival_name(self) -> str:
        """The name of what `behind` is measured against."""
        return ("untuned " if self.is_better_untuned else "") + self.result.model

    @property
    def measured(self) -> Measured:
        return Measured.of(self.result, self.evidence)

    @property
    def standing(self) -> str:
        """The verdict, or the word that says why it has none that matters."""
        if self.result.status != "ok":
            return self.result.status
        if self.result.offline:
            return "offline"
        return "guessing" if self.guesses else self.fitness.verdict

    @property
    def about(self) -> str:
        """What the model is, in a line."""
        name, task = self.result.model_name, self.result.task
        if self.guesses:
            return "Baseline: it guesses, and never looks at the data"
        for entry in (*ENTRIES[task], *ENTRIES[Task.CLASSIFICATION]):  # classifiers label too
            if entry.name == name:
                return entry.summary
        module, _, own = name.partition(":")
        return f"{_LIBRARIES[module]}'s {own}" if module in _LIBRARIES else "Your own model"


@dataclass(frozen=True)
class Contest:
    """One dataset's models, best first."""

    dataset: DatasetRecord
    rows: tuple[Placed, ...]
    winner: Placed | None
    address: Address | None
    protocol_note: str
    comparison: PublishedComparison | None

    @property
    def task(self) -> Task:
        return self.rows[0].result.task

    @property
    def metric(self) -> str:
        return RANKING_METRIC[self.task]

    @property
    def origin(self) -> Origin:
        if self.rows[0].result.simulated:
            return "simulated"
        return "generated" if is_generated(self.dataset.source or "") else "real"

    @property
    def title(self) -> str:
        """The dataset's name, marked unless it is real."""
        return self.dataset.name + ("" if self.origin == "real" else f" ({self.origin})")

    @property
    def injected(self) -> bool:
        return any(row.result.injected for row in self.rows)

    @property
    def seeds(self) -> int:
        return max(len(row.entry.seeds) for row in self.rows)

    @property
    def failures(self) -> list[Placed]:
        return [row for row in self.rows if row.result.status != "ok"]

    @property
    def featured(self) -> Placed | None:
        """The model whose details are shown: the winner, else the first with a result."""
        return self.winner or next((row for row in self.rows if row.evidence), None)

    def best_on(self, unit: str) -> tuple[str, float] | None:
        """Return the live model with the highest quality on one unit, and that quality."""
        found = [
            (row.result.model, row.result.unit_metrics[unit][self.metric])
            for row in self.rows
            if not (row.guesses or row.result.offline)
            and self.metric in row.result.unit_metrics.get(unit, {})
        ]
        return max(found, key=lambda pair: round(pair[1], 12), default=None)

    @property
    def resamples(self) -> Resamples | None:
        return self.winner.evidence.resamples if self.winner and self.winner.evidence else None

    @property
    def leads(self) -> list[tuple[Placed, Lead]]:
        """The winner's lead over each other live model, the smallest first."""
        found = [(row, row.behind) for row in self.rows if row.behind]
        return sorted(found, key=lambda pair: round(pair[1].size, 12))

    @property
    def runner_up(self) -> Placed | None:
        return next((row for row, _ in self.leads if not row.guesses), None)

    @property
    def baseline(self) -> Placed | None:
        """The best trivial baseline, the winner aside."""
        trivial = BASELINES[self.task]
        return next((row for row, _ in self.leads if row.result.model_name in trivial), None)

    @property
    def rivals(self) -> list[Placed]:
        """The models that the winner does not clearly lead."""
        return [row for row, lead in self.leads if not lead.clear]

    @property
    def margin(self) -> str:
        """The winner's lead over the baseline, in words."""
        if not self.baseline or not self.baseline.behind:
            return ""
        return f"{formats.signed(self.baseline.behind.size)} over {self.baseline.rival_name}"

    @property
    def passed_over(self) -> tuple[Placed, str] | None:
        """The model that ranks first, if it is not the winner, and a clause that says why."""
        top = next((row for row in self.rows if not row.guesses), None)
        if not self.winner or not top or top is self.winner:
            return None
        if top.fitness.verdict != self.winner.fitness.verdict:
            return top, f"its verdict is {top.fitness}"
        return top, "its lead is too small to decide, and its alarms are worse"

    @property
    def sureness(self) -> tuple[str, str]:
        """A label for how sure the choice is, and the reason in a sentence."""
        if not self.winner:
            if len(self.failures) < len(self.rows) and all(not row.rank for row in self.rows):
                return "No ranking", "The test data needs both normal and anomalous rows."
            return "No winner", "No model that looks at the data and can run live has a result."
        if not self.runner_up or not self.runner_up.behind:
            return "Unopposed", "No other model that looks at the data has a result."
        if self.passed_over:
            top = self.passed_over[0]
            size = (top.result.quality or 0) - (self.winner.result.quality or 0)
            ahead = f"{top.result.model} is {_distance(-size)}"
            if top.fitness.verdict != self.winner.fitness.verdict:
                return "Chosen by verdict", f"{ahead}, but its verdict is {top.fitness.verdict}."
            return "Chosen by incidents", f"{ahead}, too little to decide, with worse alarms."
        return self._gap(self.runner_up, self.runner_up.behind)

    def _gap(self, runner_up: Placed, lead: Lead) -> tuple[str, str]:
        gap = f"{runner_up.rival_name} is {_distance(lead.size)}"
        if not lead.interval:
            pieces = "events" if self.task == Task.DETECTION else "recordings"
            return "Too little test data", f"{gap}, on too few {pieces} to be sure."
        if lead.interval.high < 0:
            return "Tuning did harm", f"{gap}. Run the benchmark again with --trials 0."
        if lead.interval.high > lead.interval.low and lead.size >= 0:
            gap += f" ({formats.span(lead.interval.low, lead.interval.high)})"
        if not self.rivals:
            return "Clear lead", f"{gap}."
        if others := [row.rival_name for row in self.rivals if row is not runner_up]:
            close = others[0] if len(others) == 1 else f"{len(others)} others"
            gap += f"; {close} may be as good"
        return "Too close to call", f"{gap}."

    @property
    def cautions(self) -> list[str]:
        """What a reader should know before using the winner, beside its verdict."""
        if not self.winner:
            return []
        found = []
        caught = self.winner.result.metrics.get("faults_caught", 1)
        if self.winner.fitness.verdict != "unfit" and caught < 0.5:
            found.append(f"Most faults get no call. {self.winner.measured.catch_remedy}")
        spent = self.winner.measured.spending
        if self.winner.fitness.verdict != "unfit" and spent and spent.times >= 2:
            found.append("Its false alarms are well above what you asked for. Try `recalibrate`.")
        untuned, model = max(
            (row.result.metrics.get(f"default_{self.metric}", 0), row.result.model)
            for row in self.rows
            if not row.result.offline and (row.is_better_untuned or row is self.winner)
        )
        if self.winner.interval and untuned > self.winner.interval.high + 0.01:
            found.append(f"Tuning did harm here: untuned, {model} reaches {untuned:.3f}.")
        return found


def contests(board: Leaderboard, addresses: Mapping[str, Address] | None = None) -> list[Contest]:
    """Compare each dataset's models. Real datasets come first."""
    records, found = {record.name: record for record in board.record.datasets}, []
    for name, entries in board.by_dataset().items():
        best = board.winners.get(name)
        rows = tuple(_place(board, entry, best) for entry in entries)
        winner = next((row for row in rows if row.entry is best), None)
        address, note = (addresses or {}).get(name), board.protocol_note(name)
        found.append(Contest(records[name], rows, winner, address, note, board.comparison(name)))
    return sorted(found, key=lambda contest: list(ORIGINS).index(contest.origin))


def _distance(lead: float) -> str:
    return f"{abs(lead):.3f} {'behind' if lead > 0 else 'ahead'}" if round(lead, 3) else "level"


def _place(board: Leaderboard, entry: Averaged, best: Averaged | None) -> Placed:
    own, fitness = board.measured(entry), board.fitness[entry.run_id]
    placed = Placed(entry, own.evidence, board.rank(entry), board.interval(entry), fitness)
    if own.quality is None or best is None or entry is best or entry.result.offline:
        return placed
    untuned = _untuned(own)
    if untuned:
        placed = replace(placed, is_better_untuned=True)
    return replace(placed, behind=board.measured(best).lead_over(untuned or own))


def _untuned(tuned: Measured) -> Measured | None:
    """Return the model's default configuration, if tuning made it worse."""
    metric = RANKING_METRIC[tuned.task]
    quality = tuned.metrics.get(f"default_{metric}", 0)
    if round(quality - tuned.metrics[metric], 3) <= 0:
        return None
    evidence = tuned.evidence and replace(
        tuned.evidence, resamples=tuned.evidence.untuned_resamples
    )
    return Measured(tuned.task, {metric: quality}, evidence)
