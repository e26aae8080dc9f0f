"""`sensorbench promote`, `rollback`, `history`, `versions`, `register` and `recalibrate`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sensorbench.harness.cli.benchmark import FalseAlarmRate, FalseAlarms, Json
from sensorbench.harness.errors import UsageError
from sensorbench.harness.text import aligned, printable, printable_line

if TYPE_CHECKING:
    from sensorbench.harness.registry.gate_rules import Comparison

Name = Annotated[str, Argument(metavar="NAME", help="The registered model.", show_default=False)]


def promote(
    name: Name,
    version: Annotated[int | None, Option(metavar="N", help="@challenger unless given.")] = None,
    data: Annotated[
        str | None,
        Option(metavar="DATASET", help="A name, folder or table. Else the benchmark's dataset."),
    ] = None,
    data_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Known datasets' files, if they have moved.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Promote whatever the checks say. This is recorded.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a version @champion, if it is fit and no worse than the champion on the same data."""
    from sensorbench.harness.cli.summaries import promotion_summary
    from sensorbench.harness.registry.promotion import promote as promote_version
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        promotion = promote_version(store, name, version, data, data_dir, force)
    subject = f"version {promotion.version} of {promotion.name}"
    objections = printable("; ".join(promotion.objections))
    if promotion.comparison and not as_json:
        _print_comparison(promotion.comparison)
    if as_json:
        print(json.dumps(promotion_summary(promotion), indent=2))
    elif promotion.move:
        ending = f", by force: {objections}." if objections else "."
        print(f"Promoted {subject} to @champion{ending}")
    elif promotion.version is None:
        print(f"Nothing to do: {promotion.name} has no @challenger.")
    elif not objections:
        print(f"Nothing to do: {subject} is @champion already.")
    if promotion.move and promotion.comparison and (warning := promotion.comparison.warning):
        typer.echo(f"The new version is unfit, so {printable(warning)}.", err=True)
    if objections and not promotion.move:
        typer.echo(f"Refused {subject}: {objections}. --force overrides.", err=True)
        raise typer.Exit(1)


def _print_comparison(comparison: "Comparison") -> None:
    shares = {
        "faults_caught": "faults caught",
        "false_alarm_rate": "false alarms",
        "changed_share": "changed",
    }
    names = [name for name in shares if name in comparison.candidate.measured.metrics]
    rows = [["", f"On {comparison.data}", comparison.metric, *map(shares.__getitem__, names)]]
    rows[0].append("verdict")
    for role, score in comparison.by_role().items():
        alarms = [f"{score.measured.metrics[name]:.2%}" for name in names]
        verdict = comparison.fitness(score).verdict
        rows.append([role, score.name, f"{score.quality:.4f}", *alarms, verdict])
    _print_table(rows)


def versions(name: Name, as_json: Json = False) -> None:
    """List a registered model's versions, with their aliases, verdicts and metrics."""
    from sensorbench.harness.cli.summaries import version_summaries
    from sensorbench.harness.records import RANKING_METRIC
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        found = version_summaries(store, name)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    rows = [["Version", "Aliases", "Created", "Model", "Verdict", "Quality"]]
    for each in found:
        aliases = " ".join(f"@{alias}" for alias in each["aliases"])
        facts = [each[key] or "" for key in ("created", "model", "verdict")]
        ranking = [
            f"{k} {v:.4f}" for k, v in each["metrics"].items() if k in RANKING_METRIC.values()
        ]
        rows.append([str(each["version"]), aliases, *facts, " ".join(ranking)])
    _print_table(rows)


def rollback(name: Name) -> None:
    """Restore the champion before this one. Repeat it to go further back."""
    from sensorbench.harness.registry import promotion
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        move = promotion.rollback(store, name)
    print(f"Rolled back: version {move.version} of {name} is @champion again.")


def history(name: Name) -> None:
    """List each move of @champion, with its time and reason."""
    from sensorbench.harness.registry.history import moves_of
    from sensorbench.harness.registry.lookup import require_model
    from sensorbench.harness.registry.ui_changes import with_moves_recorded
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        model = with_moves_recorded(store, require_model(store, name))
    rows = [
        [
            f"{datetime.fromtimestamp(move.time, UTC):%Y-%m-%d %H:%M:%S}",
            str(move.previous or "-"),
            str(move.version or "-"),
            move.user,
            f"{move.kind}: {move.reason}",
        ]
        for move in moves_of(model)
    ]
    _print_table([["Time (UTC)", "From", "To", "By", "Reason"], *rows])
    for alias, version in sorted(model.aliases.items()):
        print(f"@{alias} is version {version}")


def register(
    run_id: Annotated[str, Argument(metavar="RUN_ID", help="From leaderboard.csv, or the UI.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The dataset's name unless given.")
    ] = None,
) -> None:
    """Register any finished run's model, as @challenger where there is a champion."""
    from sensorbench.harness.registry.register_run import register_run
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        print(printable(str(register_run(store, run_id, name))))


def recalibrate(
    name: Name,
    false_alarm_rate: FalseAlarmRate = None,
    false_alarms: FalseAlarms = None,
    version: Annotated[int | None, Option(metavar="N", help="@champion unless given.")] = None,
) -> None:
    """Register a stored detector at another false-alarm rate or budget, without refitting it."""
    from sensorbench.harness.false_alarms import rate_or_budget
    from sensorbench.harness.registry import recalibration
    from sensorbench.harness.tracking.store import existing_store

    if (asked := rate_or_budget(false_alarm_rate, false_alarms)) is None:
        raise UsageError("Give --false-alarm-rate or --false-alarms.")
    with existing_store() as store:
        print(printable(str(recalibration.recalibrate(store, name, asked, version))))


def _print_table(rows: list[list[str]]) -> None:
    """Print a line per row, however long, so that the output can be searched."""
    print(*aligned([list(map(printable_line, row)) for row in rows]), sep="\n")
