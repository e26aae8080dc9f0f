"""Every chart of a leaderboard, for the page and as files."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from sensorbench.harness.evidence import Trace
from sensorbench.harness.report import formats
from sensorbench.harness.report.charts import comparisons, single, svg
from sensorbench.harness.report.charts.difference import difference_chart
from sensorbench.harness.report.comparison import Comparison
from sensorbench.harness.report.contests import Contest, Placed
from sensorbench.harness.report.file_names import file_stems
from sensorbench.harness.report.standings import Standings, standings

FOLDER = "charts"


@dataclass(frozen=True)
class Figure:
    """A chart with its words. `narrow` stands in for it on a phone, where it is too wide."""

    title: str
    drawing: Markup
    caption: str = ""
    narrow: Markup | None = None


def traces(contest: Contest) -> dict[str, tuple[str, Trace]]:
    """Return the name and the trace of each model whose scores are drawn, by its role."""
    roles = {"best": contest.featured, "second": contest.runner_up}
    if contest.baseline is not contest.runner_up:
        roles["baseline"] = contest.baseline
    return {
        role: (formats.model(row.result), row.evidence.trace)
        for role, row in roles.items()
        if row and row.evidence and row.evidence.trace
    }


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
    groups = standings(contests)
    names = [*(each.dataset.name for each in contests), *(group.title for group in groups)]
    charts = [*map(_dataset_charts, contests), *map(_rank_charts, groups)]
    return {
        f"{FOLDER}/{stem}.{key}.svg": svg.standalone(drawing)
        for stem, own in zip(file_stems(names), charts, strict=True)
        for key, drawing in own.items()
    }


def _dataset_charts(contest: Contest) -> dict[str, Markup]:
    charts = {key: figure.drawing for key, figure in side_figures(contest).items()}
    if contest.winner:
        charts["quality"] = comparisons.field_chart(contest)
    for role, (name, trace) in traces(contest).items():
        charts[f"scores-{role}"] = single.score_chart(trace, f"{name} on {contest.title}")
    return charts | (_rank_charts(contest.comparison) if contest.comparison else {})


def _rank_charts(ranked: Standings | Comparison) -> dict[str, Markup]:
    return {"ranks": difference_chart(ranked.mean_ranks, ranked.test)} if ranked.test else {}


def _seconds(row: Placed) -> float:
    return sum(row.result.metrics.get(name, 0) for name in ("fit_seconds", "score_seconds"))
