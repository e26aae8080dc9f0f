"""Every chart of a leaderboard, for the page and as files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from sensorbench.datasets.records import Task
from sensorbench.harness.evidence import Trace
from sensorbench.harness.report import formats
from sensorbench.harness.report.beside_published import PublishedComparison
from sensorbench.harness.report.charts import comparisons, single, svg
from sensorbench.harness.report.charts.difference import difference_chart
from sensorbench.harness.report.charts.replays import budget_chart, stacked_timelines
from sensorbench.harness.report.contests import Contest, Placed
from sensorbench.harness.report.file_names import file_stems
from sensorbench.harness.report.standings import Standings, standings

FOLDER = "charts"
_DOTS = "Numbers are ranks. A dot that would cover another is moved, with a line to its place."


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
        caption = f"Bold: no faster model is as good. {_DOTS}"
        found["time"] = Figure("Quality against time", by_time, caption)
    if by_size := comparisons.cost_chart(
        contest.rows, lambda row: row.result.metrics.get("model_bytes", 0), "Size", formats.size
    ):
        caption = f"Bold: no smaller model is as good. {_DOTS}"
        found["size"] = Figure("Quality against size", by_size, caption)
    best = contest.featured
    if best and best.evidence and (causes := single.cause_chart(best.evidence)):
        title = f"Sensors behind the alarms of {formats.model(best.result)}"
        found["sensors"] = Figure(title, causes, "How often each is named first as the cause.")
    noun = "Cases" if contest.task == Task.CLASSIFICATION else "Rows"
    second = None if contest.task == Task.DETECTION else contest.runner_up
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
    charts = [*map(_dataset_charts, contests), *(_rank_charts(g, g.title) for g in groups)]
    return {
        f"{FOLDER}/{stem}.{key}.svg": svg.standalone(each.drawing, each.title, each.caption)
        for stem, own in zip(file_stems(names), charts, strict=True)
        for key, each in own.items()
    }


def _dataset_charts(contest: Contest) -> dict[str, Figure]:
    charts = side_figures(contest)
    if contest.winner:
        caption = "Bold: the winner. Bars are 95% intervals."
        charts["quality"] = Figure("Quality", comparisons.quality_chart(contest), caption)
    if (best := contest.featured) and (evidence := best.evidence):
        if evidence.budgets:
            caption = ", ".join(f"{n}: {each.budget}" for n, each in enumerate(evidence.budgets, 1))
            title = f"Budgets for {formats.model(best.result)}"
            charts["budgets"] = Figure(title, budget_chart(evidence.budgets), caption)
        if evidence.timelines:
            charts["replay"] = Figure("Replay", stacked_timelines(evidence.timelines))
    for role, (name, trace) in traces(contest).items():
        charts[f"scores-{role}"] = Figure(f"Score of {name}", single.score_chart(trace))
    titled = {key: replace(f, title=f"{f.title} on {contest.title}") for key, f in charts.items()}
    return titled | (_rank_charts(contest.comparison, contest.title) if contest.comparison else {})


def _rank_charts(ranked: Standings | PublishedComparison, title: str) -> dict[str, Figure]:
    if not ranked.test:
        return {}
    drawing = difference_chart(ranked.mean_ranks, ranked.test)
    caption = "A bar joins models that cannot be told apart. CD is the gap that this takes."
    return {"ranks": Figure(f"Mean ranks: {title}", drawing, caption)}


def _seconds(row: Placed) -> float:
    return sum(row.result.metrics.get(name, 0) for name in ("fit_seconds", "score_seconds"))
