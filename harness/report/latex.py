"""A leaderboard for a paper: tables, critical-difference diagrams, and a document of them all."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sensorbench.datasets.records import Task
from sensorbench.harness.metrics.ranks import RankTest
from sensorbench.harness.metrics.table import METRICS, PROTOCOL_METRICS, Metric, shown
from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.report import formats
from sensorbench.harness.report.beside_published import Method, PublishedComparison
from sensorbench.harness.report.charts.difference import difference_files
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.file_names import file_stems
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.seeds import Averaged
from sensorbench.harness.report.standings import Standings, standings
from sensorbench.harness.report.tex import Cell, TexTable, escaped

DOCUMENT = "paper.tex"
_PLUS_MINUS, _NONE = "\N{PLUS-MINUS SIGN}", "\N{EN DASH}"
_OFFLINE = "An offline model reads rows after the one that it scores, and is ranked apart."
_PREAMBLE = r"""\documentclass{article}
\usepackage{booktabs}
\usepackage{graphicx}
\begin{document}
"""


class _Paper:
    """The files, and the lines by which the document takes them in."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.lines: list[str] = []

    def add_table(self, table: TexTable) -> None:
        self.files[f"{table.label}.tex"] = table.source().encode()
        self.lines += [f"\\input{{{table.label}.tex}}", r"\clearpage"]

    def add_diagram(
        self, stem: str, blocks: str, mean_ranks: Mapping[str, float], test: RankTest | None
    ) -> None:
        if test is None:
            return
        for suffix, content in difference_files(mean_ranks, test).items():
            self.files[f"{stem}.{suffix}"] = content
        p_value = "below 0.001" if test.p_value < 0.001 else f"of {test.p_value:.3f}"
        caption = (
            f"Mean ranks over {blocks}. Friedman's test has a p-value {p_value}. A bar joins the "
            "methods that Nemenyi's test cannot tell apart at the 5% level."
        )
        self.lines += [
            r"\begin{figure}[tbp]",
            f"\\includegraphics[width=\\linewidth]{{{stem}.pdf}}",
            f"\\caption{{{escaped(caption)}}}",
            r"\end{figure}",
            r"\clearpage",
        ]


def latex_files(board: Leaderboard) -> dict[str, bytes]:
    """Return the files by their names, which are safe in LaTeX and on any disk."""
    paper, datasets, groups = _Paper(), board.by_dataset(), standings(contests(board))
    stems = file_stems([*datasets, *(group.title for group in groups)])
    for stem, (name, entries) in zip(stems, datasets.items(), strict=False):
        paper.add_table(_results(f"{stem}-results", board, entries))
        found = board.comparison(name, always=True)
        if found and any(row.published for row in found.rows):
            paper.add_table(_beside_published(f"{stem}-published", _title(entries), found))
        if found and len(found.series) > 1:
            paper.add_table(_by_series(f"{stem}-series", _title(entries), found))
            blocks = f"{len(found.series):,} series of {_title(entries)}"
            paper.add_diagram(f"{stem}-ranks", blocks, found.mean_ranks, found.test)
    for stem, group in zip(stems[len(datasets) :], groups, strict=True):
        paper.add_table(_by_dataset(f"{stem}-results", board, group))
        paper.add_diagram(f"{stem}-ranks", "the datasets", group.mean_ranks, group.test)
    document = _PREAMBLE + "\n".join([*paper.lines, r"\end{document}", ""])
    return paper.files | {DOCUMENT: document.encode()}


def _results(label: str, board: Leaderboard, entries: Sequence[Averaged]) -> TexTable:
    """A row per model, and a column per metric."""
    first = entries[0].result
    wanted = PROTOCOL_METRICS if first.protocol else shown("terminal", first.task)
    metrics = [metric for metric in wanted if not metric.is_cost]
    best = _best(entries, RANKING_METRIC[first.task])
    groups = [
        [
            [Cell(_model(entry)), *(_figure(entry, metric, best) for metric in metrics)]
            for entry in entries
            if entry.result.offline == offline
        ]
        for offline in (False, True)
    ]
    caption = [f"Results on {_title(entries)}.", *_notes(entries)]
    if first.task == Task.DETECTION and not first.protocol:
        caption += [formats.ALARM_UNITS, formats.aims(entry.result for entry in entries)]
    caption.append(board.protocol_note(first.dataset))
    header = ["Model", *(metric.title for metric in metrics)]
    return TexTable(label, " ".join(caption).strip(), header, groups)


def _beside_published(label: str, title: str, found: PublishedComparison) -> TexTable:
    """A row per method, whether it ran here or not."""
    best = formats.decimal(found.rows[0].mean)

    def cells(row: Method) -> list[Cell]:
        mean = formats.decimal(row.mean)
        return [
            Cell(_method(row)),
            Cell("published" if row.published else "run here"),
            Cell(formats.with_deviation(row.mean, row.deviation), mean == best and not row.offline),
            Cell(formats.rank(row.mean_rank) or _NONE),
        ]

    groups = [[cells(row) for row in found.rows if row.offline == off] for off in (False, True)]
    metric = METRICS[found.metric].title
    caption = f"Mean {metric} on {title}, beside published methods. {found.note}"
    if any(row.deviation is not None for row in found.rows):
        caption += f" {_PLUS_MINUS} is the standard deviation of the mean over the seeds."
    return TexTable(label, caption, ["Method", "Figures", metric, "Mean rank"], groups)


def _by_series(label: str, title: str, found: PublishedComparison) -> TexTable:
    """A row per series; a column per model that ran here, and for the best published method."""
    rival = next((row for row in found.rows if row.published), None)
    methods = [row for row in found.rows if not row.published or row is rival]

    def cells(name: str, values: list[float]) -> list[Cell]:
        texts = list(map(formats.decimal, values))
        live = [text for text, row in zip(texts, methods, strict=True) if not row.offline]
        best = max(live, default="")
        bold = [text == best and not row.offline for text, row in zip(texts, methods, strict=True)]
        return [Cell(name), *map(Cell, texts, bold)]

    names = _short_names(found.series)
    rows = [cells(name, [row.values[n] for row in methods]) for n, name in enumerate(names)]
    caption = f"{METRICS[found.metric].title} on each series of {title}, as a mean over any seeds."
    if rival:
        caption += f" {rival.name} is the published method with the best mean."
    means = cells("Mean", [row.mean for row in methods])
    return TexTable(label, caption, ["Series", *map(_method, methods)], [rows, [means]])


def _short_names(series: Sequence[str]) -> Sequence[str]:
    """Drop the row counts that end TSB-AD's names, if the rest tells the series apart."""
    short = [re.sub(r"_tr_\d+_1st_\d+$", "", name) for name in series]
    return short if len(set(short)) == len(short) else series


def _by_dataset(label: str, board: Leaderboard, group: Standings) -> TexTable:
    """A row per model, and a column per dataset."""
    columns = [board.by_dataset()[contest.dataset.name] for contest in group.datasets]
    metric = METRICS[RANKING_METRIC[columns[0][0].result.task]]
    rows: dict[bool, list[list[Cell]]] = {False: [], True: []}
    for standing in group.models:
        own = [
            next((e for e in each if e.result.model == standing.model), None) for each in columns
        ]
        offline = any(entry.result.offline for entry in own if entry)
        rows[offline].append(
            [
                Cell(standing.model + (" (offline)" if offline else "")),
                *(
                    _figure(entry, metric, _best(column, metric.name)) if entry else Cell(_NONE)
                    for entry, column in zip(own, columns, strict=True)
                ),
                Cell(formats.decimal(standing.mean) or _NONE),
                Cell(formats.rank(standing.mean_rank) or _NONE),
            ]
        )
    notes = _notes([entry for column in columns for entry in column])
    header = ["Model", *map(_title, columns), "Mean", "Mean rank"]
    caption = " ".join([f"{group.title}: {metric.title}.", *notes])
    return TexTable(label, caption, header, list(rows.values()))


def _title(entries: Sequence[Averaged]) -> str:
    result = entries[0].result
    return result.dataset + (" (simulated)" if result.simulated else "")


def _notes(entries: Sequence[Averaged]) -> Iterator[str]:
    counts = sorted({len(entry.seeds) for entry in entries})
    if counts != [1]:
        yield f"Mean {_PLUS_MINUS} standard deviation over {' or '.join(map(str, counts))} seeds."
    if any(entry.result.injected for entry in entries):
        yield "The data has no labels, so the faults were injected."
    if any(entry.result.offline for entry in entries):
        yield _OFFLINE


def _model(entry: Averaged) -> str:
    result = entry.result
    marks = {
        "offline": result.offline,
        "cut short": result.cut_short,
        result.status: result.status != "ok",
    }
    return " ".join([result.model, *(f"({mark})" for mark, holds in marks.items() if holds)])


def _method(row: Method) -> str:
    return row.name + (" (offline)" if row.offline else "")


def _best(entries: Sequence[Averaged], ranking: str) -> dict[str, str]:
    """Return the figure to set in bold. Only the ranking metric has one."""
    values = [e.result.metrics.get(ranking) for e in entries if not e.result.offline]
    return {ranking: max(map(formats.decimal, values), default="")}


def _figure(entry: Averaged, metric: Metric, best: Mapping[str, str]) -> Cell:
    mean = formats.metric(entry.result.metrics, metric.name)
    if not mean:
        return Cell(_NONE)
    deviation = formats.metric(entry.deviations, metric.name)
    text = f"{mean} {_PLUS_MINUS} {deviation}" if deviation else mean
    return Cell(text, mean == best.get(metric.name) and not entry.result.offline)
