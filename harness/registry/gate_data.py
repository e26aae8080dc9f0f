"""The rows that the gate judges by, machine by machine."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sensorbench.datasets import Dataset, Recording, Task, Unit
from sensorbench.datasets.own.fleets import by_machine
from sensorbench.datasets.own.splits import unbroken
from sensorbench.datasets.own.tables import recordings_in
from sensorbench.datasets.reading import read_table
from sensorbench.datasets.reading.names import listed
from sensorbench.harness.errors import UsageError
from sensorbench.harness.packaging.bundle import Manifest
from sensorbench.harness.packaging.layout import layout_for
from sensorbench.harness.packaging.unit_choice import unit_in_path


def table_as_dataset(manifest: Manifest, path: Path) -> Dataset:
    """Return one table, read as the model's own were, with all of its rows as the test."""
    table, task = read_table(path, layout_for(manifest, manifest.units)), manifest.task
    gap = None if table.times is None else table.schema.layout.max_gap
    wholes = recordings_in(path.name, table, task)
    if task != Task.DETECTION and wholes[0].labels is None and wholes[0].label is None:
        raise UsageError(f"{path} has no labels to measure against")
    recordings = [piece for whole in wholes for piece in unbroken(whole, gap)]
    only = unit_in_path(manifest, path) or path.stem
    units = tuple(
        Unit(machine or only, tuple(own), tuple(own))
        for machine, own in by_machine(recordings).items()
    )
    return Dataset(path.name, task, units)


def unit_names(manifest: Manifest, dataset: Dataset) -> list[str | None]:
    """Return the model's unit for each of the dataset's, or None where it has no such machine."""
    names_machines = any(unit.train[0].machine for unit in dataset.units)
    if len(manifest.units) == 1 and not (manifest.is_fleet and names_machines):
        return [manifest.units[0].name] * len(dataset.units)
    machines = manifest.machines()
    return [machines.find(unit.name) for unit in dataset.units]


def common_machines(
    dataset: Dataset, candidate: Manifest, champion: Manifest | None
) -> tuple[Dataset, bool]:
    """Return the machines to judge on, and whether the champion has them too.

    They are those that both versions have or, if there are none, the candidate's new ones.
    """
    if not candidate.is_fleet:
        return dataset, champion is not None
    tested = replace(dataset, units=tuple(unit for unit in dataset.units if unit.test))
    own = _known(tested, candidate)
    if not own.units:
        raise UsageError(
            f"{dataset.name} has test rows of {listed(unit.name for unit in tested.units)}, and of "
            f"none of the model's machines; name one in the column {candidate.unit_column!r}"
        )
    both = _known(own, champion) if champion else own
    judged = both if both.units else own
    if len(judged.units) < len(candidate.units):
        share = f"{len(judged.units):,} of {len(candidate.units):,} machines"
        judged = replace(judged, name=f"{dataset.name} ({share})")
    return judged, bool(champion and both.units)


def dropped_machines(candidate: Manifest, champion: Manifest | None) -> tuple[str, ...]:
    """Return the machines of a champion's fleet that would be left without a model."""
    if champion is None or not champion.is_fleet or not candidate.is_fleet:
        return ()
    machines = candidate.machines()
    return tuple(unit.name for unit in champion.units if not machines.find(unit.name))


def _known(dataset: Dataset, manifest: Manifest) -> Dataset:
    """Keep the model's machines. A sensor of theirs that has no reading is a gap."""
    units = []
    for unit, name in zip(dataset.units, unit_names(manifest, dataset), strict=True):
        if name:
            channels = manifest.unit(name).channels if unit.train[0].machine else []
            units.append(Unit(unit.name, _with(unit.train, channels), _with(unit.test, channels)))
    return replace(dataset, units=tuple(units))


def _with(recordings: Sequence[Recording], channels: list[str]) -> tuple[Recording, ...]:
    columns = list(dict.fromkeys([*recordings[0].rows.columns, *channels]))
    return tuple(replace(one, rows=one.rows.reindex(columns=columns)) for one in recordings)
