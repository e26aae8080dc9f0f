"""Which of a stored model's units the new rows are for."""

from pathlib import Path

from sensorbench.datasets.own.fleets import machine_in_name
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading.batches import Batch
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.parser import Mode
from sensorbench.harness.packaging.bundle import Manifest
from sensorbench.harness.packaging.layout import layout_for


def open_feed(
    manifest: Manifest,
    source: str,
    unit: str | None = None,
    settings: Settings | None = None,
    mode: Mode = "pipe",
) -> Feed:
    """Return what turns one source's records or lines into the rows of each of the model's units.

    `unit` is the machine of the rows that name none. `settings` take the place of those that the
    model keeps.
    """
    machines = manifest.machines(unit)
    units = manifest.units if machines.column else [manifest.unit(unit)]
    return Feed(layout_for(manifest, units, settings), source, machines, mode)


def read_file(
    manifest: Manifest, path: Path, unit: str | None = None, settings: Settings | None = None
) -> Batch:
    """Return a file's rows, machine by machine and oldest first."""
    return open_feed(manifest, str(path), unit, settings=settings, mode="file").file(path)


def unit_in_path(manifest: Manifest, path: Path) -> str | None:
    """Return the machine of a fleet that a file, or a folder that it lies in, is named after."""
    if not manifest.is_fleet:
        return None
    machines, path = manifest.machines(), path.absolute()
    names = (path.stem, machine_in_name(path.name), path.parent.name, path.parent.parent.name)
    return next(filter(None, map(machines.find, names)), None)
