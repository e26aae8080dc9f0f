"""`sensorbench models`."""

import csv
from pathlib import Path

import typer

METHODS = Path(__file__).with_name("methods.csv")
"""Each model's source, and the result that `python -m benchmarks.methods` measured."""
RESULTS = (
    "Results are untuned: mean VUS-PR on kairos and smarthome, mean macro F1 on six UEA sets, "
    "and macro F1 on sp-sw-har."
)

app = typer.Typer(help="The models that can be benchmarked.", no_args_is_help=True)


@app.command("list")
def list_models() -> None:
    """List the built-in models with their tasks, sources and measured results."""
    from rich.table import Column, Table

    from sensorbench.harness.cli.console import plain_console

    names = Column("Model", no_wrap=True), Column("Task", no_wrap=True)
    table = Table(*names, "What it is", "Source", Column("Result", no_wrap=True), box=None)
    for row in method_rows():
        table.add_row(*row)
    console = plain_console()
    console.print(table, soft_wrap=False)
    console.print(f"\n{RESULTS}")
    console.print("Any classifier also labels. Others: pyod:<Class>, sktime:<Class>, module:Class.")
    console.print("Pretrained, with the chronos extra: chronos, or chronos:<name or folder>.")


def method_rows() -> list[tuple[str, ...]]:
    """Return each built-in model's name, task, summary, source and result."""
    from sensorbench.adapters.catalog import ENTRIES

    lines = csv.DictReader(METHODS.read_text("utf-8").splitlines())
    facts = {(line["task"], line["model"]): (line["source"], line["result"]) for line in lines}
    return [
        (entry.name, task, entry.summary, *facts[task, entry.name])
        for task, entries in ENTRIES.items()
        for entry in entries
    ]
