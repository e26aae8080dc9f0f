"""How the models stand over several datasets of one task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorbench.harness.metrics.ranks import RankTest, compare_ranks, rank_models
from sensorbench.harness.report.contests import Contest, Placed


@dataclass(frozen=True)
class Standing:
    """One model over the datasets."""

    model: str
    cells: tuple[Placed | None, ...]
    """None where it was not run."""
    mean_rank: float | None
    """Only if it was run on every dataset. A failure ranks last."""
    mean: float | None
    """Only if it has a result on every dataset: leaving a hard one out would flatter it."""


@dataclass(frozen=True)
class Standings:
    """Datasets that may be ranked together, and their models, best first."""

    title: str
    datasets: tuple[Contest, ...]
    models: tuple[Standing, ...]
    test: RankTest | None

    @property
    def mean_ranks(self) -> dict[str, float]:
        return {each.model: each.mean_rank for each in self.models if each.mean_rank}


def standings(contests: Sequence[Contest]) -> list[Standings]:
    """Compare within each task. Simulated data and injected faults never join real events."""
    groups: dict[str, list[Contest]] = {}
    for contest in contests:
        if any(row.rank for row in contest.rows):
            title = f"{contest.task.capitalize()} on {'simulated' if contest.simulated else 'real'}"
            title += " data with injected faults" if contest.injected else " data"
            groups.setdefault(title, []).append(contest)
    return [_compare(title, group) for title, group in groups.items() if len(group) > 1]


def _compare(title: str, contests: list[Contest]) -> Standings:
    columns = [{row.result.model: row for row in contest.rows} for contest in contests]
    names = dict.fromkeys(name for column in columns for name in column)
    everywhere = [name for name in names if all(name in column for column in columns)]
    qualities = np.array(
        [[column[name].result.quality for name in everywhere] for column in columns], np.float64
    )
    ranks = rank_models(qualities)
    mean_ranks = dict(zip(everywhere, ranks.mean(axis=0).tolist(), strict=True))
    means = {
        name: mean
        for name, mean in zip(everywhere, qualities.mean(axis=0).tolist(), strict=True)
        if not np.isnan(mean)
    }
    models = [
        Standing(name, tuple(c.get(name) for c in columns), mean_ranks.get(name), means.get(name))
        for name in names
    ]
    models.sort(key=lambda each: (each.mean_rank or np.inf, -(each.mean or 0), each.model))
    return Standings(title, tuple(contests), tuple(models), compare_ranks(ranks))
