"""`sensorbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sensorbench.harness.cli.benchmark import Out, Published


def command(
    runs: Annotated[
        str,
        Option(
            metavar="ID,ID|all",
            help="Benchmarks to join, by their run ids or the start of them. Default: the latest.",
        ),
    ] = "",
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="Look in this MLflow experiment only.")
    ] = None,
    out: Out = Path("results"),
    published: Published = None,
    latex: Annotated[
        bool, Option("--latex", help="Also write tables and diagrams for a paper.")
    ] = False,
    scores: Annotated[bool, Option("--scores", help="Also write every run's raw scores.")] = False,
) -> None:
    """Write the leaderboard again from the store alone, for one benchmark or across several."""
    from sensorbench.harness.progress import Progress
    from sensorbench.harness.report.from_store import LATEX, SCORES, write_report
    from sensorbench.harness.report.latex import DOCUMENT
    from sensorbench.harness.report.publication import PAGE

    class Lines(Progress):
        def note(self, text: str) -> None:
            print(text)

    board = write_report(
        runs,
        experiment=experiment,
        out=out,
        published=published,
        latex=latex,
        scores=scores,
        progress=Lines(),
    )
    if not board.entries:
        print(*board.notes)
    out = out.expanduser().absolute()
    print(f"Report: {out / PAGE}")
    if latex:
        print(f"LaTeX:  {out / LATEX / DOCUMENT}")
    if scores:
        print(f"Scores: {out / SCORES}")
