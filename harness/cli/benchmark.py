"""`sensorbench benchmark`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sensorbench.harness.cli.datasets import DataDir

Json = Annotated[bool, Option("--json", help="Print JSON, and all else to standard error.")]
Fresh = Annotated[bool, Option("--fresh", help="Reuse no earlier result or trial.")]
Out = Annotated[Path, Option(metavar="DIR", help="Receives the leaderboard's files.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="Per job: 4 hours unless given.")
]
MemoryLimit = Annotated[
    str | None,
    Option(metavar="SIZE", help="Per job, such as 4GB: three quarters of the machine's."),
]
FalseAlarmRate = Annotated[
    float | None, Option(metavar="R", help="Share of normal rows that may alarm, such as 0.01.")
]
FalseAlarms = Annotated[
    str | None,
    Option(metavar="BUDGET", help="False calls in place of the rate: 1/week, '1/2000 rows'."),
]
Published = Annotated[
    Path | None,
    Option(metavar="FILE", help="Other methods' figures: a row per series, a column per method."),
]
Adapt = Annotated[
    bool | None,
    Option(help="Keep an alarm on while its fault stands. --no-adapt gives a plain threshold."),
]


def command(
    context: typer.Context,
    suite: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="default, classification, activity, smarthome, or a YAML file.",
        ),
    ] = None,
    datasets: Annotated[
        str | None, Option(metavar="A,B", help="Known names, uea:<Name>, or folders.")
    ] = None,
    models: Annotated[
        str | None, Option(metavar="X,Y", help="See `models list`. Baselines are always added.")
    ] = None,
    trials: Annotated[
        int | None,
        Option(metavar="N", help="Per study: 20, or 4 for a network. 0 runs the defaults."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="0 unless given.")] = None,
    seeds: Annotated[
        str | None, Option(metavar="0,1,2", help="Run with each, for means and deviations.")
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="tsb-ad", help="Measure as that benchmark does.")
    ] = None,
    published: Published = None,
    repeat: Annotated[
        str | None, Option(metavar="RUN_ID", help="Run that benchmark again from its record.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Jobs at once: one per core unless given.")
    ] = None,
    false_alarm_rate: FalseAlarmRate = None,
    false_alarms: FalseAlarms = None,
    adapt: Adapt = None,
    retrain: Annotated[
        str | None,
        Option(metavar="TIME|ROWS", help="Replay the test rows, retraining this often: 30d."),
    ] = None,
    unattended: Annotated[
        bool, Option("--unattended", help="Replay with nobody to mark or accept incidents.")
    ] = False,
    data_dir: DataDir = None,
    out: Out = Path("results"),
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="The MLflow experiment: sensorbench.")
    ] = None,
    name: Annotated[
        str, Option(metavar="PREFIX", help="Goes before each registered model's name.")
    ] = "",
    register: Annotated[bool, Option(help="Register each dataset's best model.")] = True,
    fresh: Fresh = False,
    time_limit: TimeLimit = None,
    memory_limit: MemoryLimit = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Fail if a dataset has no fit model, or it or a machine fell.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Tune every model on every dataset, register the best, and write a leaderboard."""
    from sensorbench.harness.cli.display import Display
    from sensorbench.harness.run_benchmark import benchmark

    options = {k: v for k, v in context.params.items() if k not in ("check", "as_json")}
    for_people = sys.stderr if as_json else sys.stdout
    with redirect_stdout(for_people), Display() as display:
        board = benchmark(**options, progress=display)
    # Late, as these import MLflow.
    from sensorbench.harness.cli.summaries import benchmark_summary
    from sensorbench.harness.cli.tables import print_leaderboard
    from sensorbench.harness.report import regression_check
    from sensorbench.harness.tracking.store import existing_store

    with redirect_stdout(for_people):
        print_leaderboard(board)
        print("", *display.notes, sep="\n")
        print(f"Report: {out.absolute() / 'leaderboard.html'}")
        print(f"Repeat: sensorbench benchmark --repeat {board.run_id}\nRuns:   sensorbench ui")
    problems = None
    if check:
        with existing_store() as store:
            problems = list(regression_check.problems(store, board))
    if as_json:
        print(json.dumps(benchmark_summary(board, problems), indent=2))
    for problem in problems or ():
        typer.echo(f"Check failed: {problem}", err=True)
    if failed := sum(entry.result.status != "ok" for entry in board.entries):
        typer.echo(f"{failed} of {len(board.entries)} jobs did not end well; see above.", err=True)
    if failed or problems:
        raise typer.Exit(1)
