"""A benchmark's results in order of merit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from sensorbench.adapters.catalog import BASELINES
from sensorbench.harness.evidence import Evidence
from sensorbench.harness.metrics.bootstrap import Interval, interval
from sensorbench.harness.metrics.fitness import Fitness, Measured, Reason, judge
from sensorbench.harness.metrics.table import METRICS, shown
from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.tracking.benchmarks import BenchmarkRecord
from sensorbench.harness.tracking.results import Stored

OFFLINE = Fitness(
    "unfit",
    (
        Reason(
            "it is offline: it reads rows after the one that it scores",
            "To put it into service, let each score depend on earlier rows only.",
        ),
    ),
)


@dataclass(frozen=True)
class Leaderboard:
    """What `benchmark` returns.

    Attributes
    ----------
    run_id : str
        The parent run in MLflow.
    record : BenchmarkRecord
        The datasets, and the command that repeats the benchmark.
    entries : tuple of Stored
        One for each dataset and model, with its `run_id` and its `result`.
    notes : tuple of str
        What a reader has to know of how the entries were collected.
    evidence : dict of str to Evidence
        What the entries that ended well left for the report, by `run_id`.
    fitness : dict of str to Fitness
        Each entry's `verdict` (fit, unfit or unknown) and `why`, by `run_id`.
    winners : dict of str to Stored
        The entry that the registry takes, for each dataset that has one.

    Examples
    --------
    >>> from sensorbench.harness import benchmark
    >>> board = benchmark("kairos-sim", "pca-median", trials=0)
    >>> board.ok, board.by_dataset()["kairos-sim"][-1].result.model
    (True, 'random')
    >>> board.to_frame()[["model", "vus_pr", "false_alarm_rate"]].shape
    (3, 3)
    """

    run_id: str
    record: BenchmarkRecord
    entries: tuple[Stored, ...]
    notes: tuple[str, ...] = ()
    evidence: Mapping[str, Evidence] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether every job ended well."""
        return all(entry.result.status == "ok" for entry in self.entries)

    def by_dataset(self) -> dict[str, list[Stored]]:
        """Return each dataset's entries, best first, with the offline ones after the others."""
        groups: dict[str, list[Stored]] = {}
        for entry in self.entries:
            groups.setdefault(entry.result.dataset, []).append(entry)
        return {dataset: ranked(entries) for dataset, entries in groups.items()}

    @cached_property
    def fitness(self) -> dict[str, Fitness]:
        found: dict[str, Fitness] = {}
        for entries in self.by_dataset().values():
            guessing = next((self.measured(entry) for entry in entries if _guesses(entry)), None)
            for entry in entries:
                offline = entry.result.offline
                found[entry.run_id] = OFFLINE if offline else judge(self.measured(entry), guessing)
        return found

    @cached_property
    def winners(self) -> dict[str, Stored]:
        chosen = {dataset: self._winner(entries) for dataset, entries in self.by_dataset().items()}
        return {dataset: entry for dataset, entry in chosen.items() if entry}

    def measured(self, entry: Stored) -> Measured:
        """Return an entry's metrics with their evidence."""
        return Measured.of(entry.result, self.evidence.get(entry.run_id))

    def rank(self, entry: Stored) -> int | None:
        """Return an entry's place on its dataset. Offline models have places of their own."""
        if entry.result.quality is None:
            return None
        entries = self.by_dataset()[entry.result.dataset]
        peers = [each.run_id for each in entries if each.result.offline == entry.result.offline]
        return peers.index(entry.run_id) + 1

    def interval(self, entry: Stored) -> Interval | None:
        """Return the ranking metric's 95% interval, where the test data is enough for one."""
        own = self.measured(entry)
        if own.quality is None or not own.resamples:
            return None
        wide = interval(own.quality, own.resamples.values, own.resamples.pieces)
        return Interval(max(wide.low, 0), min(wide.high, 1))

    def to_frame(self) -> pd.DataFrame:
        """Return `leaderboard.csv`: a row per dataset and model, each dataset's best first."""
        entries = [entry for entries in self.by_dataset().values() for entry in entries]
        leading = [metric.name for metric in shown("card")]
        others = {name for entry in entries for name in entry.result.metrics} - set(leading)
        return pd.DataFrame([self._row(entry, leading + sorted(others)) for entry in entries])

    def units_frame(self) -> pd.DataFrame:
        """Return `units.csv`: the metrics of each machine or series, for each dataset and model."""
        rows = [
            {"dataset": dataset, "model": entry.result.model, "unit": unit, **metrics}
            for dataset, entries in self.by_dataset().items()
            for entry in entries
            for unit, metrics in entry.result.unit_metrics.items()
        ]
        present = {name for row in rows for name in row}
        metrics = [name for name in METRICS if name in present]
        return pd.DataFrame(rows, columns=["dataset", "model", "unit", *metrics])

    def _winner(self, entries: list[Stored]) -> Stored | None:
        """Of the fit models that the top one does not decisively lead, take the best by incidents.

        With no fit model, those of unknown fitness compete so, and else the unfit ones.
        """
        live = [each for each in entries if not each.result.offline and not _guesses(each)]
        rated = [each for each in live if each.result.quality is not None]
        for verdict in ("fit", "unknown", "unfit"):
            if peers := [each for each in rated if self.fitness[each.run_id].verdict == verdict]:
                top = self.measured(peers[0])
                level = [each for each in peers if not top.lead_over(self.measured(each)).decisive]
                return max(level, key=lambda each: round(self.measured(each).alarm_f1, 12))
        return None

    def _row(self, entry: Stored, metrics: list[str]) -> dict[str, object]:
        result, fitness = entry.result, self.fitness[entry.run_id]
        bounds, ranking = self.interval(entry), RANKING_METRIC[result.task]
        return {
            "dataset": result.dataset,
            "model": result.model,
            "task": result.task,
            "status": result.status,
            "simulated": result.simulated,
            "run_id": entry.run_id,
            "params": json.dumps(result.params, sort_keys=True, default=repr),
            **{name: result.metrics.get(name, float("nan")) for name in metrics},
            f"{ranking}_low": bounds.low if bounds else float("nan"),
            f"{ranking}_high": bounds.high if bounds else float("nan"),
            "offline": result.offline,
            "cut_short": result.cut_short,
            "injected": result.injected,
            "reason": result.reason,
            "winner": entry is self.winners.get(result.dataset),
            "verdict": fitness.verdict,
            "verdict_reasons": fitness.why,
        }


def ranked(entries: Iterable[Stored]) -> list[Stored]:
    """Return one dataset's entries, best first. Ties go to fewer false alarms, then by name."""

    def merit(entry: Stored) -> tuple[bool, bool, float, float, str]:
        result = entry.result
        quality = -1.0 if result.quality is None else round(result.quality, 12)
        return (
            result.status != "ok",
            result.offline,
            -quality,
            result.metrics.get("false_alarm_rate", 0),
            result.model,
        )

    return sorted(entries, key=merit)


def _guesses(entry: Stored) -> bool:
    return entry.result.model_name == BASELINES[entry.result.task][0]
