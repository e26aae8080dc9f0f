"""How the models stand over several datasets of one task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from sensorbench.harness.metrics.ranks import LEVEL, RankTest, compare_ranks, rank_models
from sensorbench.harness.report.contests import Contest, Placed
from sensorbench.harness.report.formats import signed

SLIGHT = 0.01
"""A change in quality that is too small to speak of."""


@dataclass(frozen=True)
class Standing:
    """One model over the datasets."""

    model: str
    cells: tuple[Placed | None, ...]
    """None where it was not run."""
    mean_rank: float | None
    """Only if it was run on every dataset and has no `mark`. A failure ranks last."""
    mean: float | None
    """Only if it has a result on every dataset: leaving a hard one out would flatter it."""

    @property
    def mark(self) -> str:
        """Why it is kept out of the ranking, if its nature is the reason."""
        return _mark(self.cells)


@dataclass(frozen=True)
class Standings:
    """Datasets that may be ranked together, and their models, best first."""

    title: str
    datasets: tuple[Contest, ...]
    models: tuple[Standing, ...]
    test: RankTest | None
    blocks: tuple[tuple[str, ...], ...]
    """The datasets' names. Those that share recordings are one block, and count once."""

    @property
    def mean_ranks(self) -> dict[str, float]:
        return {each.model: each.mean_rank for each in self.models if each.mean_rank}

    @property
    def conclusion(self) -> str:
        """Say which model is best over the datasets, and how sure that is."""
        ranks = self.mean_ranks
        if len(ranks) < 2:
            return "Too few models ran on every dataset to name a best one."
        best = min(ranks.values())
        first = [name for name, rank in ranks.items() if rank == best]
        verb = "rank" if len(first) > 1 else "ranks"
        start = (
            f"{' and '.join(first)} {verb} best in quality over these {len(self.datasets)} datasets"
        )
        if self.test is None or self.test.p_value >= LEVEL:
            return f"{start}, but they are too few or too mixed to rule out chance."
        reach = best + self.test.critical_difference
        if close := [name for name, rank in ranks.items() if best < rank < reach]:
            return f"{start}; {', '.join(close)} may be as good."
        return f"{start}, clearly ahead of the rest."

    @property
    def tuning(self) -> str:
        """Say whether the tuned models beat their own defaults on the test data."""
        gains = [
            row.result.metrics[each.metric] - row.result.metrics[f"default_{each.metric}"]
            for each in self.datasets
            for row in each.rows
            if len(row.result.trials) > 1 and f"default_{each.metric}" in row.result.metrics
        ]
        if not gains:
            return "No model was tuned."
        mean = float(np.mean(gains))
        effect = (
            "made little difference"
            if abs(mean) <= SLIGHT
            else "helped"
            if mean > 0
            else "did harm"
        )
        better, worse = (sum(sign * gain > SLIGHT for gain in gains) for sign in (1, -1))
        return (
            f"Tuning {effect}: of {len(gains)} results, {better} gained over {SLIGHT} in quality "
            f"and {worse} lost as much. The mean change was {signed(mean)}."
        )


def standings(contests: Sequence[Contest]) -> list[Standings]:
    """Compare within each task. Made-up data and injected faults never join real events."""
    groups: dict[str, list[Contest]] = {}
    for contest in contests:
        if any(row.rank for row in contest.rows):
            title = f"{contest.task.capitalize()} on {contest.origin} data"
            title += " with injected faults" if contest.injected else ""
            groups.setdefault(title, []).append(contest)
    return [_compare(title, group) for title, group in groups.items() if len(group) > 1]


def _compare(title: str, contests: list[Contest]) -> Standings:
    columns = [{row.result.model: row for row in contest.rows} for contest in contests]
    cells = {name: tuple(each.get(name) for each in columns) for own in columns for name in own}
    blocks = _blocks(contests)
    qualities = {}
    for name, own in cells.items():
        if all(own):
            values = np.array([row.result.quality for row in own if row], np.float64)
            qualities[name] = [float(values[block].mean()) for block in blocks]
    # Every model beats guessing, which would make the test find a difference where none matters.
    ranked = [name for name in qualities if not _mark(cells[name])]
    ranks = rank_models(np.reshape([qualities[name] for name in ranked], (-1, len(blocks))).T)
    mean_ranks = dict(zip(ranked, ranks.mean(axis=0).tolist(), strict=True))
    means = {
        name: float(np.mean(own)) for name, own in qualities.items() if not np.isnan(own).any()
    }
    models = [Standing(name, cells[name], mean_ranks.get(name), means.get(name)) for name in cells]
    models.sort(key=lambda each: (each.mean_rank or np.inf, -(each.mean or 0), each.model))
    names = tuple(tuple(contests[place].dataset.name for place in block) for block in blocks)
    return Standings(title, tuple(contests), tuple(models), compare_ranks(ranks), names)


def _mark(cells: Sequence[Placed | None]) -> str:
    rows = [row for row in cells if row]
    if any(row.result.offline for row in rows):
        return "offline"
    return "guessing" if rows[0].guesses else ""


def _blocks(contests: list[Contest]) -> list[list[int]]:
    """Group the places of datasets that share readings, directly or through a third."""
    sketches = [set(contest.dataset.sketch) for contest in contests]
    shares = np.array([[not own.isdisjoint(other) for other in sketches] for own in sketches])
    count, labels = connected_components(shares, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]
