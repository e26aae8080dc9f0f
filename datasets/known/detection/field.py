"""Families of field data in one layout: `<unit>/train.parquet` and `<unit>/test*.parquet`."""

from dataclasses import replace
from pathlib import Path

from sensorbench.datasets.known.files import every_match, read_labelled, read_published
from sensorbench.datasets.reading import Layout, read_cells
from sensorbench.datasets.records import Unit

TIME, LABEL = "time", "label"


def read(folder: Path) -> tuple[Unit, ...]:
    return tuple(map(_unit, every_match(folder, "*/train.parquet")))


def _unit(path: Path) -> Unit:
    # Every other column is a channel, whatever its name and values suggest.
    columns = read_cells(path).columns
    channels = tuple(name for name in columns if name not in (TIME, LABEL))
    layout = Layout(time=TIME if TIME in columns else None, use=channels)
    train = replace(read_published(path, layout).recording("train"), labels=None, faults=())
    tests = every_match(path.parent, "test*.parquet")
    return Unit(
        path.parent.name,
        (train,),
        tuple(read_labelled(test, replace(layout, label=LABEL), test.stem) for test in tests),
    )
