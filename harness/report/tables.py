"""The leaderboard as plain tables, for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence

from sensorbench.datasets.records import Task
from sensorbench.harness.metrics.table import (
    KIND_PREFIX,
    METRICS,
    PROTOCOL_METRICS,
    metric_named,
    shown,
)
from sensorbench.harness.records import Result
from sensorbench.harness.report import formats
from sensorbench.harness.report.beside_published import PublishedComparison
from sensorbench.harness.report.contests import ORIGINS, Contest, contests
from sensorbench.harness.report.decisions import decide
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.replays import budget_table, replay_table, worst_machines
from sensorbench.harness.report.text_table import TextTable
from sensorbench.harness.text import markdown_code, markdown_safe

MOST_NOTES = 6
WINNER_RULE = (
    "The registry takes the winner: of the fit models that are level with the top one, "
    "the best by incidents."
)
OFFLINE_NOTE = (
    "An offline model reads rows after the one that it scores. It is ranked apart, and never wins."
)


def text_tables(contest: Contest) -> Iterator[TextTable]:
    """Yield a dataset's results, and then any replay's, or its comparison with published ones."""
    yield _results(contest)
    if replayed := replay_table(contest):
        yield replayed
    if contest.comparison and any(row.published for row in contest.comparison.rows):
        yield _published(contest.title, contest.comparison)


def to_markdown(board: Leaderboard, judged: Sequence[Contest] = ()) -> str:
    """Return the leaderboard as Markdown: each dataset's decision, and then its tables."""
    judged = judged or contests(board)
    blocks = ["# Leaderboard", formats.date(board.record.finished)]
    blocks += [*map(markdown_safe, board.notes), "## Which model to use"]
    for contest in judged:
        blocks += _decision(contest)
    if any(not contest.rows[0].result.protocol for contest in judged):
        blocks.append(WINNER_RULE)
    for contest in judged:
        results, *others = text_tables(contest)
        if len((kinds := _kinds([row.result for row in contest.rows])).header) > 2:
            others.append(kinds)
        if budgets := budget_table(contest):
            others.append(budgets)
        blocks += _markdown(results, level=2)
        blocks += [block for table in others for block in _markdown(table, level=3)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def seeds_note(contest: Contest) -> str:
    """Say what the figures are, where there are several seeds."""
    if contest.seeds == 1:
        return ""
    return f"Figures are means over {contest.seeds} seeds, and ± is the standard deviation."


def _decision(contest: Contest) -> Iterator[str]:
    decision, (label, reason) = decide(contest), contest.sureness
    name = contest.title + (" (injected faults)" if contest.injected else "")
    name += f" ({len(contest.failures)} failed)" if contest.failures else ""
    yield f"### {markdown_safe(name)}"
    is_cut = contest.winner and contest.winner.result.cut_short
    headline = markdown_safe(decision.headline) + (" (cut short)" if is_cut else "")
    words = " ".join([decision.measured, decision.advice, *contest.cautions])
    yield f"**{headline}.** {markdown_safe(words)}".strip()
    if contest.winner:
        quality = (
            f"{METRICS[contest.metric].title} {formats.decimal(contest.winner.result.quality)}"
        )
        margin = f", {contest.margin}" if contest.margin else ""
        yield markdown_safe(f"Quality: {quality}{margin}. {label}: {reason}")
    if decision.commands:
        yield markdown_safe(decision.address)
        yield markdown_code(decision.commands)


def _results(contest: Contest) -> TextTable:
    results = [row.result for row in contest.rows]
    columns = PROTOCOL_METRICS if results[0].protocol else shown("terminal", contest.task)
    rows = []
    for row in contest.rows:
        cells = [formats.metric(row.result.metrics, metric.name) for metric in columns]
        if cells[0] and contest.metric in row.entry.deviations:
            cells[0] += f" ± {formats.decimal(row.entry.deviations[contest.metric])}"
        rows.append([row.result.model, row.standing, *cells])
    counts_alarms = contest.task == Task.DETECTION and not results[0].protocol
    notes = [
        f"{formats.ALARM_UNITS} {formats.aims(results)}" if counts_alarms else "",
        "The data has no labels: models are ranked on injected faults." if contest.injected else "",
        ORIGINS["generated"] if contest.origin == "generated" else "",
        contest.protocol_note,
        seeds_note(contest),
        OFFLINE_NOTE if any(result.offline for result in results) else "",
        *_training_notes(results),
        *(f"{result.model}: {note}" for result in results for note in _notes(result)),
        *_winner_notes(contest),
    ]
    header = ["Model", "Verdict", *(metric.title for metric in columns)]
    return TextTable(contest.title, header, rows, list(filter(None, notes)))


def _winner_notes(contest: Contest) -> Iterator[str]:
    """Name the winner, and say why the top model was passed over if it was."""
    if best := contest.winner:
        yield f"Winner: {best.result.model} ({best.fitness}). {decide(contest).measured}"
        yield worst_machines(best.result)
        if contest.passed_over and best.fitness.verdict != "unfit":
            top, why = contest.passed_over
            yield f"{top.result.model} ranks first, but {why}."


def _training_notes(results: list[Result]) -> list[str]:
    """Return the best detector's notes, which stand for all, as they saw the same training rows."""
    notes = next((result.training_notes for result in results if result.status == "ok"), ())
    if len(notes) <= MOST_NOTES:
        return list(notes)
    rest = formats.counted(len(notes) - MOST_NOTES, "more note")
    return [*notes[:MOST_NOTES], f"The page has {rest} on the training rows."]


def _published(dataset: str, comparison: PublishedComparison) -> TextTable:
    rows = [
        [
            row.name,
            "published" if row.published else "here, offline" if row.offline else "here",
            formats.with_deviation(row.mean, row.deviation),
            formats.rank(row.mean_rank),
        ]
        for row in comparison.rows
    ]
    header = ["Method", "Measured", METRICS[comparison.metric].title, "Mean rank"]
    return TextTable(f"{dataset} beside published figures", header, rows, [comparison.note])


def _kinds(results: list[Result]) -> TextTable:
    keys = sorted({key for each in results for key in each.metrics if key.startswith(KIND_PREFIX)})
    rows = [
        [formats.model(result), *(formats.metric(result.metrics, key) for key in keys)]
        for result in results
        if result.status == "ok"
    ]
    header = ["Model", *(metric_named(key).title for key in keys)]
    return TextTable("Recall by kind of attack or fault", header, rows, [], text_columns=1)


def _markdown(table: TextTable, level: int) -> list[str]:
    rule = "|" + "---|" * table.text_columns + "--:|" * (len(table.header) - table.text_columns)
    return [
        f"{'#' * level} {markdown_safe(table.title)}",
        "\n".join([_row(table.header), rule, *map(_row, table.rows)]),
        *map(markdown_safe, table.notes),
    ]


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(markdown_safe, cells))} |"


def _notes(result: Result) -> list[str]:
    cut = f"A limit cut tuning short, at {len(result.trials)} trials." if result.cut_short else ""
    return [note for note in (result.reason, cut, *result.notes) if note]
