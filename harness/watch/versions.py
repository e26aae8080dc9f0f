"""The version that a watch serves, and finding the one that it should."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast
from weakref import WeakValueDictionary

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets.reading import Layout, Schema
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError
from sensorbench.harness.packaging.bundle import DATA, MANIFEST, USER_CODE, Bundle
from sensorbench.harness.packaging.layout import layout_for

if TYPE_CHECKING:
    from sensorbench.harness.tracking.store import Store

_NAME = re.compile(r"(?:models:/+)?(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<number>\d+))?")


class Version:
    """The watch's own copy of a stored model, in a folder named `<number>-<key>`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.number = folder, folder.name.partition("-")[0]
        self._bundle = Bundle(folder)
        self.manifest = self._bundle.manifest
        self.units = {unit.name: unit for unit in self.manifest.units}
        self._detectors = WeakValueDictionary[str, Detector]()
        self._digests: dict[str, str] = {}

    @cached_property
    def schema(self) -> Schema | None:
        how = self._reading
        return how if isinstance(how, Schema) else None

    @cached_property
    def layout(self) -> Layout:
        how = self._reading
        return how.layout if isinstance(how, Schema) else how

    @property
    def is_fleet(self) -> bool:
        return bool(self.manifest.unit_column) or len(self.units) > 1

    @property
    def has_times(self) -> bool:
        return bool(self.schema and self.schema.time)

    @cached_property
    def _reading(self) -> Layout | Schema:
        return layout_for(self.manifest, self.manifest.units)

    def detector(self, unit: str) -> Detector:
        """Return a unit's model. It stays in memory only as long as a machine uses it."""
        if (detector := self._detectors.get(unit)) is None:
            detector = self.whole_detector(unit)
            detector.drop_held_out_scores()
            self._detectors[unit] = detector
        return detector

    def whole_detector(self, unit: str) -> Detector:
        """Load a unit's model anew, with all that it was stored with."""
        return cast(Detector, self._bundle.load(self.units[unit]))

    def digest(self, unit: str) -> str:
        """Return what two versions share if one has the other's model for this unit."""
        if unit not in self._digests:
            code = self.folder.name if (self.folder / USER_CODE).is_dir() else ""
            content = (self.folder / self.units[unit].file).read_bytes()
            facts = json.dumps([self.manifest.asked, code]).encode()
            self._digests[unit] = hashlib.sha256(facts + content).hexdigest()
        return self._digests[unit]

    def check(self, every_unit: bool) -> None:
        """Refuse a version that cannot follow live rows."""
        if self.manifest.task != Task.DETECTION:
            raise UsageError(
                f"`watch` is for detectors, and this model is for {self.manifest.task}."
            )
        for unit in self.manifest.units if every_unit else self.manifest.units[:1]:
            self._bundle.load(unit).stream()


class Champion:
    """What NAME stands for: a registered model's alias or version, or a model's folder."""

    def __init__(self, address: str) -> None:
        self._folder = Path(address, DATA).absolute()
        self._store: Store | None = None
        self._which: str | int | None = None
        if len(address) < 256 and (self._folder / MANIFEST).is_file():
            self.name = self._folder.parent.resolve().name
        elif parts := _NAME.fullmatch(address.strip()):
            self.name = parts["name"]
            self._which = int(parts["number"]) if parts["number"] else parts["alias"] or "champion"
        else:
            raise UsageError(
                f"{address!r} is no model. Write NAME, NAME@challenger, NAME/3 or a model's folder."
            )

    @property
    def is_registered_champion(self) -> bool:
        return self._which == "champion"

    def fetch(self, copies: Path, known: str | None) -> Version | None:
        """Copy the present version among the `copies`, unless its folder is named `known`."""
        if self._which is None:
            stamp = (self._folder / MANIFEST).stat().st_mtime_ns
            return _copy(lambda _: Bundle(self._folder), copies / f"folder-{stamp}", known)

        # Imported here, as MLflow takes seconds, and a watch that restarts need not wait for it.
        from sensorbench.harness.registry import lookup
        from sensorbench.harness.tracking.store import existing_store, store_errors

        store, self._store = self._store, None  # One that fails is opened anew the next time.
        if store is None:
            with existing_store() as store:
                pass
        with store_errors(store.uri):
            found = lookup.require_version(
                store, lookup.require_model(store, self.name), self._which
            )
            folder = copies / f"{found.version}-{found.creation_timestamp}"
            version = _copy(lambda place: lookup.open_version(store, found, place), folder, known)
        self._store = store
        return version


def _copy(opened: Callable[[Path], Bundle], folder: Path, known: str | None) -> Version | None:
    if folder.name == known:
        return None
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        shutil.copytree(opened(Path(scratch)).folder, folder)
    try:
        version = Version(folder)
        # A watch that has a version keeps it, unless the whole of the new one works.
        version.check(every_unit=known is not None)
    except (ModelError, UsageError):
        shutil.rmtree(folder)
        raise
    return version
