"""The description of a benchmark's run. MLflow would run a Markdown table's cells together."""

from collections.abc import Iterator, Sequence

from mlflow.entities import Run

from sensorbench.harness.metrics.table import shown
from sensorbench.harness.report import formats
from sensorbench.harness.report.contests import Contest
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.mlflow_view import chart_link
from sensorbench.harness.report.tables import text_tables
from sensorbench.harness.text import aligned, markdown_code, markdown_safe
from sensorbench.harness.tracking.run_contents import LONGEST_DESCRIPTION

_REST = "The rest is in `leaderboard.html`, under Artifacts."


def description(parent: Run, board: Leaderboard, contests: Sequence[Contest]) -> str:
    """Return a line for each dataset's winner, then the datasets' tables: as many as fit."""
    text = ""
    for block in _blocks(parent, board, contests):
        if len(text + block) > LONGEST_DESCRIPTION - len(_REST) - 2:
            break
        text += f"{block}\n\n"
    return text + _REST


def _blocks(parent: Run, board: Leaderboard, contests: Sequence[Contest]) -> Iterator[str]:
    for contest in contests:
        name, link = markdown_safe(contest.title), chart_link(parent, contest.dataset.digest)
        yield f"**{name}**: {markdown_safe(_winner(contest))} [Compare its models]({link})"
    yield f"The command:\n\n{markdown_code(board.record.command.splitlines())}"
    for table in (table for contest in contests for table in text_tables(contest)):
        lines = aligned([table.header, *table.rows])
        yield f"### {markdown_safe(table.title)}\n\n{markdown_code(lines)}"


def _winner(contest: Contest) -> str:
    if contest.winner is None:
        return contest.sureness[1]
    result, fitness = contest.winner.result, contest.winner.fitness
    figures = formats.titled(result.metrics, shown("terminal", result.task)[:2])
    basis = " on injected faults" if result.injected else ""
    failed = f" {formats.counted(len(contest.failures), 'job')} failed." if contest.failures else ""
    return f"{result.model}, with {' and '.join(figures)}{basis}. Verdict: {fitness}.{failed}"
