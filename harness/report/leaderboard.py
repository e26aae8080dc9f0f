"""A benchmark's results in order of merit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from sensorbench.harness.errors import UsageError
from sensorbench.harness.evidence import Evidence
from sensorbench.harness.metrics.bootstrap import Interval, interval
from sensorbench.harness.metrics.table import METRICS, shown
from sensorbench.harness.metrics.verdict import Fitness, Measured, Objection, judge
from sensorbench.harness.records import RANKING_METRIC, Protocol, Result
from sensorbench.harness.report.beside_published import PublishedComparison, compare
from sensorbench.harness.report.seeds import Averaged, average, mean_resamples
from sensorbench.harness.suites.published import PublishedFigures
from sensorbench.harness.tracking.benchmarks import BenchmarkRecord
from sensorbench.harness.tracking.results import Stored
from sensorbench.harness.tracking.scores import read_scores
from sensorbench.harness.tracking.store import Store

ON_PROTOCOL = (
    "Measured by TSB-AD's protocol: each whole series is scored, training rows included, with "
    "its own buffer. The test labels choose the thresholds of the oracle figures."
)
OFF_PROTOCOL = (
    "These figures cannot be compared with those published for TSB-AD, which score the training "
    "rows too and use other buffers. For that, add --protocol tsb-ad."
)
OFFLINE = Fitness(
    "unfit",
    (
        Objection(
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
        One for each dataset, model and seed, with its `run_id` and its `result`.
    notes : tuple of str
        What a reader has to know of how the entries were collected.
    evidence : dict of str to Evidence
        What the entries that ended well left for the report, by `run_id`.
    store : Store
        Where the runs are.
    fitness : dict of str to Fitness
        Each entry's `verdict` (fit, unfit or unknown) and `why`, by `run_id`.
    winners : dict of str to Averaged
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
    store: Store | None = field(default=None, repr=False, compare=False)

    @property
    def ok(self) -> bool:
        """Whether every job ended well."""
        return all(entry.result.status == "ok" for entry in self.entries)

    def by_dataset(self) -> dict[str, list[Averaged]]:
        """Return each dataset's models, averaged over seeds: best first, the offline ones last."""
        return {dataset: list(entries) for dataset, entries in self._ranked.items()}

    @cached_property
    def _ranked(self) -> dict[str, list[Averaged]]:
        groups: dict[str, dict[str, list[Stored]]] = {}
        for entry in self.entries:
            models = groups.setdefault(entry.result.dataset, {})
            models.setdefault(entry.result.model, []).append(entry)
        return {name: ranked(map(average, models.values())) for name, models in groups.items()}

    @cached_property
    def fitness(self) -> dict[str, Fitness]:
        found: dict[str, Fitness] = {}
        for entries in self._ranked.values():
            guessing = next((self.measured(each) for each in entries if each.result.guesses), None)
            for entry in entries:
                verdict = OFFLINE if entry.result.offline else judge(self.measured(entry), guessing)
                found |= dict.fromkeys((run.run_id for run in entry.seeds), verdict)
        return found

    @cached_property
    def winners(self) -> dict[str, Averaged]:
        chosen = {dataset: self._winner(entries) for dataset, entries in self._ranked.items()}
        return {dataset: entry for dataset, entry in chosen.items() if entry}

    def measured(self, entry: Stored) -> Measured:
        """Return an entry's metrics with their evidence. Over seeds, the resamples are means."""
        evidence = self.evidence.get(entry.run_id)
        if evidence and isinstance(entry, Averaged) and len(entry.seeds) > 1:
            seeds = [self.evidence[run.run_id] for run in entry.seeds]
            evidence = replace(evidence, resamples=mean_resamples([e.resamples for e in seeds]))
            if any(each.untuned_resamples for each in seeds):
                best = mean_resamples([each.untuned_resamples or each.resamples for each in seeds])
                evidence = replace(evidence, untuned_resamples=best)
        return Measured.of(entry.result, evidence)

    def protocol(self, dataset: str) -> Protocol | None:
        """Return the published protocol that a dataset was measured by, or None for our own."""
        return self._ranked[dataset][0].result.protocol

    def protocol_note(self, dataset: str) -> str:
        """Say whether a dataset's figures can be compared with TSB-AD's, if it is one of those."""
        if self.protocol(dataset):
            return ON_PROTOCOL
        return OFF_PROTOCOL if dataset in self._off_protocol else ""

    @property
    def _off_protocol(self) -> list[str]:
        return [each.name for each in self.record.datasets if each.off_protocol]

    def comparison(self, dataset: str, always: bool = False) -> PublishedComparison | None:
        """Compare models series by series: by default only under a protocol or beside others."""
        published, entries = self.record.published, self._ranked[dataset]
        units = entries[0].result.unit_metrics
        if published and (dataset in self._off_protocol or not published.covers(units)):
            published = None
        is_wanted = always or published or self.protocol(dataset)
        return compare(entries, published) if is_wanted else None

    def beside(self, published: PublishedFigures) -> "Leaderboard":
        """Return the leaderboard with these published figures, if they can be compared with it."""
        units = {name: entries[0].result.unit_metrics for name, entries in self._ranked.items()}
        published.require_comparable(units, self._off_protocol)
        return replace(self, record=replace(self.record, published=published))

    def rank(self, entry: Stored) -> int | None:
        """Return an entry's place on its dataset. Offline models have places of their own."""
        if entry.result.quality is None:
            return None
        entries = self._ranked[entry.result.dataset]
        peers = [e.result.model for e in entries if e.result.offline == entry.result.offline]
        return peers.index(entry.result.model) + 1

    def interval(self, entry: Stored) -> Interval | None:
        """Return the ranking metric's 95% interval, where the test data is enough for one."""
        own = self.measured(entry)
        if own.quality is None or not own.resamples:
            return None
        wide = interval(own.quality, own.resamples.values, own.resamples.pieces)
        return Interval(max(wide.low, 0), min(wide.high, 1))

    def to_frame(self) -> pd.DataFrame:
        """Return `leaderboard.csv`: a row per dataset and model, each dataset's best first.

        With several seeds, each metric is their mean, and `<metric>_std` their deviation.
        """
        entries = [entry for entries in self._ranked.values() for entry in entries]
        leading = [metric.name for metric in shown("card")]
        others = {name for entry in entries for name in entry.result.metrics} - set(leading)
        metrics = leading + sorted(others)
        varying = [name for name in metrics if any(name in each.deviations for each in entries)]
        return pd.DataFrame([self._row(entry, metrics, varying) for entry in entries])

    def seeds_frame(self) -> pd.DataFrame:
        """Return `seeds.csv`: each run's own metrics, in a row per dataset, model and seed."""
        rows = [
            _names(run.result)
            | {"seed": run.result.seed, "status": run.result.status, "run_id": run.run_id}
            | run.result.metrics
            for run in self._runs()
        ]
        return _metric_table(rows, ["dataset", "model", "seed", "status", "run_id"])

    def units_frame(self) -> pd.DataFrame:
        """Return `units.csv`: each machine's or series' metrics, per dataset, model and seed."""
        rows = [
            _names(run.result) | {"unit": unit, "seed": run.result.seed} | metrics
            for run in self._runs()
            for unit, metrics in run.result.unit_metrics.items()
        ]
        return _metric_table(rows, ["dataset", "model", "unit", "seed"])

    def comparison_frame(self) -> pd.DataFrame:
        """Return `comparison.csv`: models and published methods, on the series that all have."""
        rows = [
            {
                "dataset": name,
                "model": row.name,
                "published": row.published,
                "offline": row.offline,
                "series": len(row.values),
                "metric": found.metric,
                "mean": row.mean,
                "std": row.deviation,
                "mean_rank": row.mean_rank,
            }
            for name in self._ranked
            if (found := self.comparison(name))
            for row in found.rows
        ]
        return pd.DataFrame(rows).fillna(float("nan")).infer_objects()

    def scores(self, dataset: str, model: str, seed: int | None = None) -> pd.DataFrame:
        """Return a run's answer for each test row, by default that of its lowest seed.

        The columns are `unit`, `recording`, `row` and `label`; then `score`, `alarm` and `changed`
        for a detector, or `prediction`.
        """
        runs = {(e.result.dataset, e.result.model, e.result.seed): e for e in self._runs()}
        key = next((k for k in runs if k[:2] == (dataset, model) and seed in (None, k[2])), None)
        if key is None:
            present = ", ".join(map(str, list(runs)[:10]))
            raise UsageError(f"There is no run {(dataset, model, seed)}. Try one of {present}.")
        if self.store is None or (scores := read_scores(self.store, runs[key])) is None:
            why = runs[key].result.reason or "An earlier release stored it. Run it again."
            raise UsageError(f"{model} / {dataset} has no raw scores. {why}")
        return scores

    def _runs(self) -> list[Stored]:
        return [run for entries in self._ranked.values() for each in entries for run in each.seeds]

    def _winner(self, entries: list[Averaged]) -> Averaged | None:
        """Of the fit models that the top one does not decisively lead, take the best by its alarms.

        With no fit model, those of unknown fitness compete so, and else the unfit ones.
        """
        live = [each for each in entries if not (each.result.offline or each.result.guesses)]
        rated = [each for each in live if each.result.quality is not None]
        for verdict in ("fit", "unknown", "unfit"):
            if peers := [each for each in rated if self.fitness[each.run_id].verdict == verdict]:
                top = self.measured(peers[0])
                level = [each for each in peers if not top.lead_over(self.measured(each)).decisive]
                return max(level, key=lambda each: round(self.measured(each).alarm_merit, 12))
        return None

    def _row(self, entry: Averaged, metrics: list[str], varying: list[str]) -> dict[str, object]:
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
            **{f"{name}_std": entry.deviations.get(name, float("nan")) for name in varying},
            "seeds": len(entry.seeds),
            "protocol": result.protocol or "",
            "retrain": result.retrain or "",
            "offline": result.offline,
            "cut_short": result.cut_short,
            "injected": result.injected,
            "reason": result.reason,
            "winner": entry is self.winners.get(result.dataset),
            "verdict": fitness.verdict,
            "verdict_reasons": fitness.why,
        }


def ranked(entries: Iterable[Averaged]) -> list[Averaged]:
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


def _names(result: Result) -> dict[str, Any]:
    return {"dataset": result.dataset, "model": result.model}


def _metric_table(rows: list[dict[str, Any]], keys: list[str]) -> pd.DataFrame:
    present = {name for row in rows for name in row}
    known = [name for name in METRICS if name in present]
    return pd.DataFrame(rows, columns=[*keys, *known, *sorted(present - {*keys, *known})])
