"""Filling the page's templates."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sensorbench.adapters.alarms.incidents import HOLD_ROWS
from sensorbench.harness.metrics.incidents import NEAR_ROWS
from sensorbench.harness.metrics.ranks import LEVEL, MIN_DATASETS, MIN_MODELS
from sensorbench.harness.metrics.table import BUDGETS, METRICS, shown
from sensorbench.harness.report import formats
from sensorbench.harness.report.charts import comparisons, single, theme
from sensorbench.harness.report.charts.difference import difference_chart
from sensorbench.harness.report.contests import Contest
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.page.published import published
from sensorbench.harness.report.standings import standings
from sensorbench.harness.report.tables import MOST_NOTES, WINNER_RULE


def to_html(board: Leaderboard, contests: Sequence[Contest]) -> str:
    """Return the page. It requests nothing, and its policy lets no script run but its own."""
    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.globals |= {
        "formats": formats,
        "difference_chart": difference_chart,
        "single": single,
        "comparisons": comparisons,
        "published": published,
        "METRICS": METRICS,
        "shown": shown,
        "MOST_NOTES": MOST_NOTES,
        "HOLD_ROWS": HOLD_ROWS,
        "NEAR_ROWS": NEAR_ROWS,
        "BUDGETS": BUDGETS,
        "WINNER_RULE": WINNER_RULE,
        "LEVEL": LEVEL,
        "MIN_DATASETS": MIN_DATASETS,
        "MIN_MODELS": MIN_MODELS,
        "anchors": {contest.dataset.name: f"dataset-{n}" for n, contest in enumerate(contests, 1)},
    }
    return templates.get_template("page.jinja").render(
        board=board,
        contests=contests,
        standings=standings(contests),
        style=Markup(theme.STYLE + style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
