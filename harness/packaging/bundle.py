"""The `data` folder of a stored model: a manifest, a fitted model per unit, and the user's code."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sensorbench.adapters.errors import ModelError, blaming, suggest
from sensorbench.datasets.reading.machines import Machines
from sensorbench.datasets.reading.names import free_name, listed
from sensorbench.datasets.records import Task
from sensorbench.harness.migrations import manifest_of_format_1
from sensorbench.harness.packaging.stored_code import StoredCode

if TYPE_CHECKING:
    from sensorbench.adapters.model import Model

FORMAT_VERSION = 2
DATA, MANIFEST, USER_CODE = "data", "sensorbench.json", "code"


@dataclass(frozen=True)
class StoredUnit:
    """One fitted model, and what can be told of it without loading it."""

    name: str
    file: str
    channels: list[str]
    words: list[str]
    """The channels that hold words."""
    context_rows: int | None
    threshold: float | None

    @classmethod
    def of(cls, name: str, file: str, model: "Model") -> "StoredUnit":
        channels = model.encoder_.channels
        context, threshold = (getattr(model, key, None) for key in ("context_rows", "threshold_"))
        return cls(name, file, list(channels.names), list(channels.words), context, threshold)


@dataclass(frozen=True)
class Manifest:
    """What a stored model holds. A new field needs a default, which older models then take."""

    task: Task
    units: list[StoredUnit]
    trusted_types: list[str]
    false_alarm_rate: float | None
    """A detector's. It overrides the rate in the units' files, which so never need rewriting."""
    front_end: str | None
    horizon: int
    reading: dict[str, Any] = field(default_factory=dict)
    """The keys of `dataset.yaml` by which the training files were read."""
    columns: dict[str, str] = field(default_factory=dict)
    """The answer's columns and their MLflow types. Of later ones, only `ready` is served."""
    version: str = ""
    """Of the sensorbench that stored it."""
    false_alarms: str | None = None
    """A budget of false calls, which stands in place of the rate."""
    libraries: list[str] = field(default_factory=list)
    """Those that its units need beside the usual ones. A fleet's may be of several models."""

    @property
    def asked(self) -> float | str | None:
        """A detector's rate or budget."""
        return self.false_alarms or self.false_alarm_rate

    @cached_property
    def channels(self) -> list[str]:
        """The channels of all units."""
        return list(dict.fromkeys(name for unit in self.units for name in unit.channels))

    @property
    def context_rows(self) -> int | None:
        """The most earlier rows that bear on an answer; None for a classifier."""
        return max((u.context_rows for u in self.units if u.context_rows is not None), default=None)

    @property
    def recording_columns(self) -> list[str]:
        """The columns that tell recordings apart. The first that a table has counts."""
        name = free_name("recording", self.channels)
        return list(dict.fromkeys([name, self.reading.get("group", name)]))

    @property
    def is_fleet(self) -> bool:
        """Whether it was trained on a user's machines, be there only one of them so far."""
        return "unit" in self.reading

    @property
    def unit_column(self) -> str | None:
        """The column that names each row's machine; None for a model of one machine."""
        if self.is_fleet:
            return str(self.reading["unit"])
        return free_name("unit", self.channels) if len(self.units) > 1 else None

    def machines(self, default: str | None = None) -> Machines:
        """Return the units that rows can name. Those that name none are for `default`.

        The units of a known dataset are separate series, so a `default` there stands for all rows.
        """
        column = self.unit_column if self.is_fleet or not default else None
        if default or len(self.units) == 1:
            default = self.unit(default).name
        return self._machines.with_default(default or None, column)

    def unit(self, name: str | None) -> StoredUnit:
        """Return the unit of this name. No name will do where there is only one."""
        units = self._units_by_name
        name = name and (self._machines.find(name) or name)
        if not name and len(units) == 1:
            return self.units[0]
        if not name:
            raise ModelError(
                f"This model has {len(units)} units: name one in the column {self.unit_column!r}, "
                f"or set `unit` to one of {listed(units)}."
            )
        if name not in units:
            raise ModelError(f"This model has no unit {name[:60]!r}. {suggest(name, units)}")
        return units[name]

    @cached_property
    def _units_by_name(self) -> dict[str, StoredUnit]:
        return {unit.name: unit for unit in self.units}

    @cached_property
    def _machines(self) -> Machines:
        return Machines({unit.name: unit.channels for unit in self.units}, None)

    def write(self, folder: Path) -> None:
        content = {"format": FORMAT_VERSION} | asdict(self)
        (folder / MANIFEST).write_text(json.dumps(content, indent=1))


class Bundle:
    """A stored model's `data` folder on this machine."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with blaming("This is not a model that sensorbench stored, or it is damaged"):
            content = json.loads((folder / MANIFEST).read_bytes())
            if (version := content.pop("format")) > FORMAT_VERSION:
                raise ModelError(
                    f"This model was stored in format {version}, and this sensorbench reads up "
                    f"to format {FORMAT_VERSION}. Upgrade sensorbench."
                )
            if version == 1:
                content = manifest_of_format_1(content)
            content["task"] = Task(content["task"])
            content["units"] = [StoredUnit(**unit) for unit in content["units"]]
            self.manifest = Manifest(**content)

    def load(self, unit: StoredUnit, asked: float | str | None = None) -> "Model":
        """Return one unit's fitted model, set to its own rate or budget unless one is `asked`."""
        manifest = self.manifest
        asked = manifest.asked if asked is None else asked
        return load_unit(self.folder, unit.file, manifest.trusted_types, asked)

    def load_all(self) -> dict[str, "Model"]:
        """Return the fitted models by their units' names."""
        return {unit.name: self.load(unit) for unit in self.manifest.units}


def load_unit(
    folder: Path, file: str, trusted: Collection[str], asked: float | str | None
) -> "Model":
    """Return a fitted model, built on the user's code as it was stored, at a rate or budget."""
    from sensorbench.adapters.saving import load_model  # takes seconds, and only this needs it

    with StoredCode(folder / USER_CODE).importable():
        model = load_model(folder / file, trusted)
    if isinstance(asked, str):
        model.set_params(false_alarms=asked)
    elif asked is not None:
        model.set_params(false_alarm_rate=asked, false_alarms=None)
    return model
