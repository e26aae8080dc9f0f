"""One dataset's models beside published methods, series by series and on the same series only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.harness.metrics.ranks import RankTest, compare_ranks, rank_models
from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.report.formats import counted
from sensorbench.harness.report.seeds import Averaged
from sensorbench.harness.suites.published import PublishedFigures, series_key

MOST_NAMED = 5


@dataclass(frozen=True)
class Method:
    """A model that ran here, or a published method."""

    name: str
    values: tuple[float, ...]
    """The ranking metric on each series, as a mean over the seeds."""
    published: bool = False
    offline: bool = False
    guesses: bool = False
    deviation: float | None = None
    """That of `mean`, over the seeds."""
    mean_rank: float | None = None
    """Over the series, 1 being best."""

    @property
    def is_ranked(self) -> bool:
        """Guessing is not: it would make the test find a difference where none matters."""
        return not (self.offline or self.guesses)

    @property
    def mean(self) -> float:
        return float(np.mean(self.values))


@dataclass(frozen=True)
class PublishedComparison:
    """Methods that all have a figure for every one of the series."""

    metric: str
    series: tuple[str, ...]
    rows: tuple[Method, ...]
    """By their means, best first, with the offline ones after the others."""
    note: str
    """Which series and methods were left out, and why."""

    @property
    def mean_ranks(self) -> dict[str, float]:
        return {row.name: row.mean_rank for row in self.rows if row.mean_rank}

    @cached_property
    def ranks(self) -> Floats:
        """(series, method), for the rows that are ranked."""
        return _ranks(self.rows)

    @cached_property
    def test(self) -> RankTest | None:
        """Friedman's and Nemenyi's tests, with the series as their blocks."""
        return compare_ranks(self.ranks)


def compare(
    entries: Sequence[Averaged], published: PublishedFigures | None
) -> PublishedComparison | None:
    """Compare one dataset's entries, with the published methods if those have any of its series."""
    metric = RANKING_METRIC[entries[0].result.task]
    measured = [entry for entry in entries if _rated_units(entry, metric)]
    if not measured:
        return None
    series = _rated_units(measured[0], metric)
    if published is None or not published.covers(series):
        rows, notes = [_own(entry, series, metric) for entry in measured], []
    else:
        known, count = published.series, len(series)
        series = [name for name in series if series_key(name) in known]
        rows = [_own(entry, series, metric) for entry in measured]
        notes = [
            f"Compared on the {len(series):,} series that both have, of {count:,} here and "
            f"{len(known):,} in {published.source}.",
            *_partial_methods(published, series, max(rows, key=lambda row: row.mean)),
            *_other_buffers(published, series, measured[0]),
        ]
        rows += _complete_methods(published, series, {row.name for row in rows})
    rows.sort(key=lambda row: (row.offline, -round(row.mean, 12), row.name))
    means = iter(_ranks(rows).mean(axis=0).tolist())
    rows = [replace(row, mean_rank=next(means)) if row.is_ranked else row for row in rows]
    if failed := [entry.result.model for entry in entries if entry.result.status != "ok"]:
        notes.append(f"Left out, for lack of a result: {', '.join(failed)}.")
    return PublishedComparison(metric, tuple(series), tuple(rows), " ".join(notes))


def _rated_units(entry: Averaged, metric: str) -> list[str]:
    return [unit for unit, own in entry.result.unit_metrics.items() if metric in own]


def _ranks(rows: Sequence[Method]) -> Floats:
    live = np.array([row.values for row in rows if row.is_ranked], np.float64)
    return rank_models(live.reshape(-1, len(rows[0].values)).T)


def _own(entry: Averaged, series: list[str], metric: str) -> Method:
    values = np.array(
        [[run.result.unit_metrics[name][metric] for name in series] for run in entry.seeds]
    )
    means = values.mean(axis=1)
    return Method(
        entry.result.model,
        tuple(values.mean(axis=0).tolist()),
        offline=entry.result.offline,
        guesses=entry.result.guesses,
        deviation=float(np.std(means - means[0], ddof=1)) if len(means) > 1 else None,
    )


def _complete_methods(
    published: PublishedFigures, series: list[str], taken: set[str]
) -> Iterator[Method]:
    keys = list(map(series_key, series))
    for name, figures in published.methods.items():
        if all(key in figures for key in keys):
            label = f"{name} (published)" if name in taken else name
            yield Method(label, tuple(figures[key] for key in keys), published=True)


def _partial_methods(published: PublishedFigures, series: list[str], best: Method) -> Iterator[str]:
    """A method that lacks some series gets no rank, and is compared on those that it has."""
    ours = dict(zip(map(series_key, series), best.values, strict=True))
    for name, figures in published.methods.items():
        shared = [key for key in ours if key in figures]
        if not shared:
            yield f"{name} has none of them."
        elif len(shared) < len(ours):
            theirs, own = np.mean([(figures[key], ours[key]) for key in shared], axis=0)
            yield (
                f"{name} has only {len(shared):,} of them, and is not ranked: "
                f"on those it has {theirs:.3f}, and {best.name} {own:.3f}."
            )


def _other_buffers(published: PublishedFigures, series: list[str], own: Averaged) -> Iterator[str]:
    used = {name: own.result.unit_metrics[name].get("buffer") for name in series}
    differing = [
        name
        for name, buffer in used.items()
        if buffer is not None and published.buffers.get(series_key(name), buffer) != buffer
    ]
    if differing:
        yield (
            f"{counted(len(differing), 'buffer')} in that table did not match the files, which "
            f"may not be the published ones: {', '.join(differing[:MOST_NAMED])}."
        )
