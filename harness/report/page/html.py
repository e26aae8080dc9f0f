"""Filling the page's templates."""

from collections.abc import Sequence

from sensorbench.harness.metrics.incidents import NEAR_ROWS
from sensorbench.harness.metrics.ranks import LEVEL, MIN_DATASETS, MIN_MODELS
from sensorbench.harness.metrics.table import BUDGETS, METRICS, PROTOCOL_METRICS, shown
from sensorbench.harness.report import decisions, figures, formats, incidents, replays, tables
from sensorbench.harness.report.charts import comparisons, svg
from sensorbench.harness.report.charts.difference import difference_chart
from sensorbench.harness.report.charts.replays import budget_chart, timeline_chart
from sensorbench.harness.report.charts.timeline import timeline
from sensorbench.harness.report.contests import ORIGINS, Contest
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.page.published import published
from sensorbench.harness.report.page.terms import MEANINGS
from sensorbench.harness.report.pictures import assets
from sensorbench.harness.report.standings import standings
from sensorbench.harness.report.templates import render
from sensorbench.harness.text import package_text, without_paths


def to_html(board: Leaderboard, contests: Sequence[Contest]) -> str:
    """Return the page. It requests nothing, and holds no reading."""
    return render(
        "page/page",
        assets.SCRIPT + package_text(__package__, "scores.js"),
        assets.STYLE,
        board=board,
        contests=contests,
        standings=standings(contests),
        anchors={contest.dataset.name: f"dataset-{n}" for n, contest in enumerate(contests, 1)},
        decisions=decisions,
        figures=figures,
        formats=formats,
        incidents=incidents,
        tables=tables,
        replays=replays,
        budget_chart=budget_chart,
        timeline_chart=timeline_chart,
        difference_chart=difference_chart,
        field_chart=comparisons.field_chart,
        published=published,
        timeline=timeline,
        shown=shown,
        without_paths=without_paths,
        BUDGETS=BUDGETS,
        LEVEL=LEVEL,
        MEANINGS=MEANINGS,
        METRICS=METRICS,
        MIN_DATASETS=MIN_DATASETS,
        MIN_MODELS=MIN_MODELS,
        NARROW=svg.NARROW,
        NEAR_ROWS=NEAR_ROWS,
        ORIGINS=ORIGINS,
        PROTOCOL_METRICS=PROTOCOL_METRICS,
    )
