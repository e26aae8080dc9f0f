"""Every chart of a leaderboard, for the page and as files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from sensorbench.harness.report import formats
from sensorbench.harness.report.charts import comparisons, single, svg
from sensorbench.harness.report.charts.difference import difference_chart
from sensorbench.harness.report.contests import Contest, Placed
from sensorbench.harness.report.standings import standings

FOLDER = "charts"


@dataclass(frozen=True)
class Figure:
    """A chart with its words. `narrow` stands in for it on a phone, where it is too wide."""

    title: str
    drawing: Markup
    caption: str = ""
    narrow: Markup | None = None


def traced(contest: Contest) -> dict[str, Placed]:
    """Return the models whose scores are drawn, by their roles."""
    found: dict[str, Placed] = {}
    roles = (
        ("best", contest.featured),
        ("second", contest.runner_up),
        ("baseline", contest.baseline),
    )
    for role, row in roles:
        if (
            row
            and row.evidence
            and row.evidence.trace
            and all(row is not r for r in found.values())
        ):
            found[role] = row
    return found


def side_figures(contest: Contest) -> dict[str, Figure]:
    """Return the small charts of a dataset, by the ends of their files' names."""
    found = {}
    if by_time := comparisons.cost_chart(
        contest.rows, _seconds, "Time to fit and score", formats.duration
    ):
        caption = "Numbers are ranks. Bold: no faster model is as good."
        found["time"] = Figure("Quality against time", by_time, caption)
    if by_size := comparisons.cost_chart(
        contest.rows, lambda row: formats.unit_bytes(row.result), "Size of a model", formats.size
    ):
        found["size"] = Figure("Quality against size", by_size, "Bold: no smaller one is as good.")
    best = contest.featured
    if best and best.evidence and (causes := single.cause_chart(best.evidence)):
        title = f"Sensors behind the alarms of {formats.model(best.result)}"
        found["sensors"] = Figure(title, causes, "How often each is named first as the cause.")
    noun = "Cases" if contest.task == "classification" else "Rows"
    second = None if contest.task == "detection" else contest.runner_up
    for key, row in (("confusion", best), ("confusion-second", second)):
        if row and row.evidence:
            wide, narrow = (
                single.confusion_chart(row.evidence.confusion, width)
                for width in (svg.WIDE, svg.NARROW)
            )
            title = f"Confusion matrix of {formats.model(row.result)}"
            caption = f"{noun}, shaded by their share of the true class."
            found[key] = Figure(title, wide, caption, None if narrow == wide else narrow)
    return found


def chart_files(contests: Sequence[Contest]) -> dict[str, bytes]:
    """Return every chart as a file that needs no other, by its path."""
    files: dict[str, bytes] = {}

    def add(subject: str, key: str, drawing: Markup) -> None:
        # Some file systems take no notice of letter case, and others of a name's 256th byte.
        stem = re.sub(r"\W+", "-", subject.casefold())[:50].strip("-") or "dataset"
        while f"{FOLDER}/{stem}-{key}.svg" in files:
            stem += "+"
        files[f"{FOLDER}/{stem}-{key}.svg"] = svg.standalone(drawing)

    for contest in contests:
        name = contest.dataset.name
        if contest.winner:
            add(name, "quality", comparisons.field_chart(contest))
        for role, row in traced(contest).items():
            if row.evidence and row.evidence.trace:
                title = f"{formats.model(row.result)} on {contest.title}"
                add(name, f"scores-{role}", single.score_chart(row.evidence.trace, title))
        for key, figure in side_figures(contest).items():
            add(name, key, figure.drawing)
        if contest.comparison and contest.comparison.test:
            ranks, test = contest.comparison.mean_ranks, contest.comparison.test
            add(name, "ranks", difference_chart(ranks, test))
    for group in standings(contests):
        if group.test:
            add(group.title, "ranks", difference_chart(group.mean_ranks, group.test))
    return files


def _seconds(row: Placed) -> float:
    return sum(row.result.metrics.get(name, 0) for name in ("fit_seconds", "score_seconds"))
