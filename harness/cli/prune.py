"""`sensorbench prune`."""

from datetime import UTC, datetime
from itertools import groupby
from typing import Annotated

from typer import Option

from sensorbench.harness.text import aligned, printable_line


def command(
    keep: Annotated[
        int, Option(metavar="N", help="How many of the newest benchmarks, or versions, stay.")
    ] = 10,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would go, and remove nothing.")
    ] = False,
    experiment: Annotated[
        str | None,
        Option(metavar="NAME", help="Default: all in a SQLite store, else the usual experiment."),
    ] = None,
    versions: Annotated[
        bool,
        Option("--versions", help="Old versions go too, unless an alias or a rollback needs them."),
    ] = False,
) -> None:
    """Remove your old runs for good. Whatever a version or a kept benchmark needs stays."""
    from sensorbench.harness.registry.pruning import own_experiments, prune
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        for name in [experiment] if experiment else own_experiments(store):
            pruned = prune(store, name, keep, dry_run, versions)
            if dry_run and pruned.removed:
                rows = [
                    [
                        run.info.run_id,
                        f"{datetime.fromtimestamp(run.info.start_time / 1000, UTC):%Y-%m-%d %H:%M}",
                        printable_line(run.info.run_name),
                    ]
                    for run in pruned.removed
                ]
                print(*aligned([["Run", "Started (UTC)", "Name"], *rows]), sep="\n")
            verb = "would remove" if dry_run else "removed"
            for model, own in groupby(pruned.versions, lambda version: version.name):
                numbers = ", ".join(str(version.version) for version in own)
                print(f"{printable_line(model)}: {verb} version {numbers}.")
            if pruned.removed or pruned.kept or experiment:
                print(
                    f"{name}: {verb} {len(pruned.removed)} of "
                    f"{len(pruned.removed) + pruned.kept} runs ({pruned.bytes / 1e6:,.1f} MB)."
                )
            if pruned.foreign:
                print(f"  Kept, as not known to be yours: {pruned.foreign}.")
            if pruned.unproven:
                print(f"  Kept, as versions that you cannot see may use them: {pruned.unproven}.")
