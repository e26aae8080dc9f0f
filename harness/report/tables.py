"""The leaderboard as plain tables, for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sensorbench.harness.metrics.table import KIND_PREFIX, METRICS, metric_named, shown
from sensorbench.harness.records import Result
from sensorbench.harness.report import formats
from sensorbench.harness.report.contests import Contest
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.text import markdown_safe
from sensorbench.harness.tracking.results import Stored

MOST_NOTES = 6
WINNER_RULE = (
    "The registry takes the winner: of the fit models that are level with the top one, "
    "the best by incidents."
)


@dataclass(frozen=True)
class TextTable:
    """One dataset's results as unescaped text."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def text_tables(board: Leaderboard) -> Iterator[TextTable]:
    """Yield a table per dataset."""
    for entries in board.by_dataset().values():
        yield _results(board, entries)


def to_markdown(board: Leaderboard, contests: Sequence[Contest] = ()) -> str:
    """Return the leaderboard as Markdown: the contests, if given, then each dataset's tables."""
    blocks = ["# Leaderboard", *map(markdown_safe, board.notes)]
    if contests:
        blocks += _markdown(_winners(contests), text_columns=9)
    for entries in board.by_dataset().values():
        results = [entry.result for entry in entries]
        blocks += _markdown(_results(board, entries), text_columns=2)
        if len((kinds := _kinds(results)).header) > 2:
            blocks += _markdown(kinds, text_columns=1, level=3)
    return "\n\n".join(blocks) + "\n"


def _results(board: Leaderboard, entries: list[Stored]) -> TextTable:
    results = [entry.result for entry in entries]
    columns = shown("terminal", results[0].task)
    rows = [
        [
            result.model,
            board.fitness[entry.run_id].verdict if result.status == "ok" else result.status,
            *(formats.metric(result.metrics, metric.name) for metric in columns),
        ]
        for entry, result in zip(entries, results, strict=True)
    ]
    notes = [f"{result.model}: {note}" for result in results for note in _notes(result)]
    notes = _training_notes(results) + notes
    if any(result.injected for result in results):
        notes.insert(0, "The data has no labels: models are ranked on injected faults.")
    title = results[0].dataset + (" (simulated)" if results[0].simulated else "")
    if results[0].task == "detection":
        notes.insert(0, f"{formats.ALARM_UNITS} {formats.aims(results)}")
    if best := board.winners.get(results[0].dataset):
        notes += _winner_notes(board, entries, best)
    return TextTable(title, ["Model", "Verdict", *(m.title for m in columns)], rows, notes)


def _winner_notes(board: Leaderboard, entries: list[Stored], best: Stored) -> Iterator[str]:
    """Name the winner, and say why the top model was passed over if it was."""
    top, fitness = entries[0], board.fitness[best.run_id]
    yield f"Winner: {best.result.model} ({fitness})."
    if top is not best and fitness.verdict != "unfit":
        passed = board.fitness[top.run_id]
        why = "its lead is too small to decide, and its alarms are worse"
        why = why if passed.verdict == fitness.verdict else f"its verdict is {passed}"
        yield f"{top.result.model} ranks first, but {why}."


def _training_notes(results: list[Result]) -> list[str]:
    """Return the best detector's notes, which stand for all, as they saw the same training rows."""
    notes = next((result.training_notes for result in results if result.status == "ok"), ())
    if len(notes) <= MOST_NOTES:
        return list(notes)
    rest = formats.counted(len(notes) - MOST_NOTES, "more note")
    return [*notes[:MOST_NOTES], f"The page has {rest} on the training rows."]


def _kinds(results: list[Result]) -> TextTable:
    keys = sorted({key for each in results for key in each.metrics if key.startswith(KIND_PREFIX)})
    rows = [
        [result.model, *(formats.metric(result.metrics, key) for key in keys)]
        for result in results
        if result.status == "ok"
    ]
    header = ["Model", *(metric_named(key).title for key in keys)]
    return TextTable("Recall by kind of attack or fault", header, rows, [])


def _winners(contests: Sequence[Contest]) -> TextTable:
    rows, notes = [], [WINNER_RULE]
    for contest in contests:
        name = contest.dataset.name
        if contest.simulated:
            name += " (simulated)"
        if contest.injected:
            name += " (injected faults)"
        if contest.failures:
            name += f" ({len(contest.failures)} failed)"
        model = fit = quality = margin = alarms = changed = ""
        if best := contest.winner:
            model = best.result.model + (" (cut short)" if best.result.cut_short else "")
            quality = f"{METRICS[contest.metric].title} {formats.decimal(best.result.quality)}"
            alarms = formats.metric(best.result.metrics, "false_alarm_rate")
            fit = best.fitness.verdict
            changed = formats.metric(best.result.metrics, "changed_share")
        if contest.baseline and contest.baseline.behind:
            lead = formats.signed(contest.baseline.behind.size)
            margin = f"{lead} over {contest.baseline.result.model}"
        rows.append([name, model, fit, quality, margin, alarms, changed, *contest.sureness])
        notes += [f"{contest.dataset.name}: {caution}" for caution in contest.cautions]
    header = [
        "Dataset",
        "Winner",
        "Verdict",
        "Quality",
        "Margin",
        "False alarms",
        "Changed",
        "How sure",
        "Why",
    ]
    return TextTable("Which model to use", header, rows, notes)


def _markdown(table: TextTable, text_columns: int, level: int = 2) -> list[str]:
    """Return the table's blocks. Its first columns are text, and the others numbers."""
    rule = "|" + "---|" * text_columns + "--:|" * (len(table.header) - text_columns)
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
