"""`sensorbench datasets`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sensorbench.harness.text import aligned, spreadsheet_safe

app = typer.Typer(help="List, inspect and fetch datasets.", no_args_is_help=True)

DataDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="Known datasets' files: SENSORBENCH_DATA, else ./data."),
]


@app.command("list")
def list_datasets(data_dir: DataDir = None) -> None:
    """List the known datasets: present, fetchable, on request or simulated."""
    from sensorbench.datasets.catalog import listing
    from sensorbench.datasets.known.sources import resolve_data_dir

    data_dir = resolve_data_dir(data_dir)
    rows = [("Dataset", "Task", "Status", "What it is"), *listing(data_dir)]
    typer.echo("\n".join(aligned(rows)))
    typer.echo(f"\nData dir: {data_dir}")
    typer.echo("`sensorbench datasets fetch NAME` downloads a set, or says how to get it.")


@app.command()
def show(
    name: Annotated[str, Argument(help="A known name, uea:<Name>, or a path.")],
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw it into this PNG, SVG or PDF file.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="NAME", help="The unit to draw, if not the first.")
    ] = None,
    write: Annotated[
        bool, Option("--write", help="Save what was inferred as a dataset.yaml, to edit.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Print a dataset's facts, its first rows as they were read, and a plot of each channel."""
    from sensorbench.datasets import load, summary

    dataset = load(name, data_dir)
    for heading, text in summary.describe(dataset):
        typer.echo(f"{heading:<11}{text}")
    if plot:
        summary.plot(dataset, plot, unit)
        typer.echo(f"{'Plot':<11}{plot}")
    if write:
        from sensorbench.datasets.own.template import write_settings

        typer.echo(f"{'Settings':<11}{write_settings(Path(name).expanduser(), dataset)}")
    encoding = sys.stdout.encoding or "utf-8"  # A redirected Windows console has no bars.
    typer.echo(
        "\n".join(summary.first_rows(dataset, unit)).encode(encoding, "replace").decode(encoding)
    )


@app.command()
def fetch(
    names: Annotated[list[str], Argument(metavar="NAME...", help="Known datasets.")],
    mirror: Annotated[
        str | None, Option(metavar="URL", help="A web server that holds a copy of a data dir.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Download datasets from their pinned origins, and check every file."""
    from rich.progress import Progress

    from sensorbench.datasets import DataError
    from sensorbench.datasets.catalog import source_of
    from sensorbench.datasets.known import download
    from sensorbench.datasets.known.sources import resolve_data_dir

    data_dir = resolve_data_dir(data_dir)
    sources = dict.fromkeys(source_of(name) for text in names for name in text.split(",") if name)
    failures = []
    for source in sources:
        progress = Progress(transient=True, disable=not sys.stdout.isatty())
        try:
            with progress:
                files = download.fetch(source, data_dir, progress, mirror)
        except DataError as error:
            failures.append(str(error))
            continue
        done = f"{len(files)} fetched and checked" if files else "all present and checked"
        typer.echo(f"{source.name}: files in {source.folder(data_dir)}, {done}.")
        typer.echo(f"  Credit: {source.credit}\n  Terms: {source.terms}")
    if failures:
        raise DataError(" ".join(failures))


@app.command()
def smartthings(
    logs: Annotated[
        list[str],
        Argument(
            metavar="LOG...",
            help="Saved event pages, event CSVs or folders. DEVICE=PATH names the device.",
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new CSV file, else standard output.")
    ] = None,
    grid: Annotated[
        float | None, Option(metavar="SECONDS", help="A row at this step, not one per event.")
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="For dates that fit both.")
    ] = None,
) -> None:
    """Merge SmartThings event logs into one table, with a column per device and sensor."""
    from sensorbench.datasets import DataError
    from sensorbench.datasets.smartthings import event_table
    from sensorbench.datasets.smartthings.events import by_device

    if out and out.exists():
        raise DataError(f"{out}: exists already, and is left as it is; name a new file")
    named = [log.split("=", 1) for log in logs if "=" in log and not Path(log).exists()]
    devices = by_device(log for log in logs if log.split("=", 1) not in named)
    for device, place in named:
        devices.setdefault(device, []).append(Path(place).expanduser())
    table = spreadsheet_safe(event_table(devices, grid, day_first))
    try:
        table.to_csv(out or sys.stdout, index=False, float_format="%.15g")
    except OSError as error:
        if out is None:
            raise
        if out.is_file():
            out.unlink()
        raise DataError(f"{out}: cannot be written ({error}); name another file") from error
    if out:
        typer.echo(f"{out}: {len(table):,} rows, {table.shape[1] - 1} sensors")
