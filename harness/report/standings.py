"""How the models stand over several datasets of one task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from sensorbench.harness.metrics.ranks import RankTest, compare_ranks, rank_models
from sensorbench.harness.report.contests import Contest, Placed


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
