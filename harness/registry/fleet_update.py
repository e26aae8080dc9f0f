"""A fleet's next version, in which some machines have new models and the rest keep theirs."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from mlflow.entities.model_registry import ModelVersion

from sensorbench.adapters import saving
from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets import Dataset
from sensorbench.datasets.reading import Schema
from sensorbench.datasets.reading.names import counted, listed
from sensorbench.harness.errors import UsageError
from sensorbench.harness.evaluation.final_fit import all_params, training_notes
from sensorbench.harness.packaging.bundle import USER_CODE, Bundle, Manifest, StoredUnit, load_unit
from sensorbench.harness.records import FittedUnit, Outcome, Result
from sensorbench.harness.registry.card import IDENTITY, KEEPS
from sensorbench.harness.registry.history import CHALLENGER, CHAMPION, aliased
from sensorbench.harness.registry.lookup import find_model, find_run, open_version, versions_of
from sensorbench.harness.registry.recalibration import Origin
from sensorbench.harness.registry.registration import identity_of
from sensorbench.harness.registry.training_overlap import KEPT_HASHES, SKETCH_FILE, has_sketch
from sensorbench.harness.text import markdown_safe
from sensorbench.harness.tracking.provenance import Provenance
from sensorbench.harness.tracking.results import KIND, STUDY_KEY, Stored, write_run
from sensorbench.harness.tracking.store import Store
from sensorbench.harness.workers.keys import fingerprint

FLEET = "fleet"
"""The kind of run that joins new units with kept ones."""
CHANGES = "sensorbench.changes"
"""A tag of such a run: the champion to which `train --unit` has added, once or several times."""


@dataclass(frozen=True)
class Fleet:
    """The version whose other machines are kept."""

    version: ModelVersion
    bundle: Bundle
    champion: int | None

    @property
    def manifest(self) -> Manifest:
        return self.bundle.manifest

    def others(self, names: list[str]) -> list[StoredUnit]:
        """Return its units that have none of these names."""
        named = set(map(self.manifest.machines().find, names))
        return [unit for unit in self.manifest.units if unit.name not in named]


def find_fleet(store: Store, name: str, scratch: Path, goes_on: bool) -> Fleet | None:
    """Return the champion, or the challenger where there is none.

    A call that `goes_on` from earlier ones takes the challenger that they made of the champion.
    """
    if (model := find_model(store, name)) is None:
        return None
    versions, champion = versions_of(store, name), aliased(model, CHAMPION)
    version = versions.get(champion or 0)
    if challenger := versions.get(aliased(model, CHALLENGER) or 0):
        run = find_run(store, challenger.run_id or "") if goes_on else None
        if not version or (run and run.data.tags.get(CHANGES) == str(champion)):
            version = challenger
    return Fleet(version, open_version(store, version, scratch), champion) if version else None


def require_fitting(fleet: Fleet, dataset: Dataset) -> None:
    """Refuse units that could not be called as the fleet's others are."""
    manifest, name = fleet.manifest, fleet.version.name
    if unknown := [channel for channel in dataset.channels if channel not in manifest.channels]:
        raise UsageError(
            f"The machines of {name} have no channel {listed(unknown)}. Rename the column or list "
            "it under `drop`, or train the whole fleet under another --name."
        )
    own, theirs = _kinds(dataset.reading), _kinds(manifest.reading)
    if other := [channel for channel in own.keys() & theirs if own[channel] != theirs[channel]]:
        raise UsageError(
            f"{listed(sorted(other))} is written in another unit than for the other machines of "
            f"{name}, or as words where they have numbers. Write it as they do."
        )


def with_kept_units(
    store: Store,
    entry: Stored,
    fleet: Fleet,
    keeps: bool,
    goes_on: bool,
    hand_on: Callable[[str, Detector], bool] | None = None,
) -> Stored | None:
    """Return a run that has the entry's units and, if it `keeps` them, the fleet's others.

    `hand_on` may change each new model, or turn it down. Without any, there is no run.
    """
    new, contents = entry.result, {}
    with store.fetched(entry.run.info.artifact_uri) as folder:
        code = _user_code([fleet.bundle.folder, folder], fleet)
        for unit in new.units:
            if hand_on is None:
                contents[unit.name] = unit, (folder / unit.file).read_bytes()
                continue
            successor = cast(Detector, load_unit(folder, unit.file, new.trusted_types, None))
            if hand_on(unit.name, successor):
                contents[unit.name] = (
                    replace(unit, threshold=successor.threshold_),
                    saving.dumps(successor),
                )
    if not contents:
        return None
    new = replace(new, reading=fleet.manifest.reading if goes_on else new.reading)
    kept = fleet.others(list(contents)) if keeps else []
    tags = {CHANGES: str(fleet.champion)} if goes_on else {}
    experiment = entry.run.info.experiment_id
    return _joined(store, entry.run_id, new, experiment, fleet, contents, kept, code, tags)


def with_retrained_units(store: Store, fleet: Fleet, successors: Mapping[str, Detector]) -> Stored:
    """Return a run with these models for some of the fleet's units, as a watch retrains them."""
    origin = Origin.of(store, fleet.version, fleet.bundle)
    contents = {
        name: (FittedUnit(name, "", successor.threshold_), saving.dumps(successor))
        for name, successor in successors.items()
    }
    first = next(iter(successors.values()))
    result = replace(
        origin.result,
        false_alarms=fleet.manifest.false_alarms,
        default_budget=None if fleet.manifest.asked else first.budget(),
        training_only=True,
        training_notes=training_notes(successors),
        all_params=all_params(first),
        trials=(),
        retrain=None,
    )
    kept, code = fleet.others(list(successors)), _user_code([fleet.bundle.folder], fleet)
    return _joined(store, None, result, origin.experiment(store), fleet, contents, kept, code, {})


def _joined(
    store: Store,
    source: str | None,
    new: Result,
    experiment: str,
    fleet: Fleet,
    models: dict[str, tuple[FittedUnit, bytes]],
    kept: list[StoredUnit],
    files: dict[str, bytes],
    tags: dict[str, str],
) -> Stored:
    """Store new `models` beside the `kept` ones. `source` is the run that trained them, if any."""
    names = list(models)
    for unit in kept:
        fitted = FittedUnit(unit.name, unit.file, unit.threshold)
        models[unit.name] = fitted, (fleet.bundle.folder / unit.file).read_bytes()
    order = dict.fromkeys([*(unit.name for unit in fleet.manifest.units), *models])
    units = []
    for place, name in enumerate(name for name in order if name in models):
        units.append(replace(models[name][0], file=f"fitted/{place}.zip"))
        files[units[-1].file] = models[name][1]

    labels = fleet.version.tags.get("model", new.model).split(" + ") if kept else []
    whose = f"{names[0]}: " if kept and len(names) == 1 else ""
    result = replace(
        new,
        model=" + ".join(dict.fromkeys([*labels, *new.model.split(" + ")])),
        units=tuple(units),
        trusted_types=tuple(dict.fromkeys([*fleet.manifest.trusted_types, *new.trusted_types])),
        metrics={},
        unit_metrics={},
        training_notes=tuple(whose + note for note in new.training_notes),
    )
    hashes = sorted((name, hashlib.sha256(data).hexdigest()) for name, (_, data) in models.items())
    study = fingerprint(hashes)
    for version in versions_of(store, fleet.version.name).values():
        is_same = version.tags.get(IDENTITY) == identity_of(study, result)
        if is_same and (run := find_run(store, version.run_id or "")):
            return Stored(run, result)
    files[SKETCH_FILE] = _sketch(store, [source or "", fleet.version.run_id or ""])
    about = f"{listed(names)} " + (f"from run {source}" if source else "retrained by a watch")
    about += f", and {counted(len(kept), 'machine')} as in version {fleet.version.version}."
    tags |= {KIND: FLEET, STUDY_KEY: study, "mlflow.runName": f"{result.model} / {result.dataset}"}
    if kept:
        tags[KEEPS] = str(fleet.version.version)
    provenance = Provenance(None, markdown_safe(about))
    return write_run(store, experiment, tags, Outcome(result, files), provenance)


def _kinds(reading: dict[str, Any]) -> dict[str, tuple[bool, str]]:
    channels = Schema.from_json(reading["schema"]).channels if "schema" in reading else ()
    return {channel.name: (channel.words, channel.unit) for channel in channels}


def _user_code(folders: list[Path], fleet: Fleet) -> dict[str, bytes]:
    """Return the user's modules in them all. One version cannot hold two editions of one."""
    files: dict[str, bytes] = {}
    for folder in folders:
        for path in folder.glob(f"{USER_CODE}/**/*.py"):
            name, code = path.relative_to(folder).as_posix(), path.read_bytes()
            if files.setdefault(name, code) != code:
                raise UsageError(
                    f"{path.name} has changed since version {fleet.version.version}, whose other "
                    "machines need it as it was. Train the whole fleet."
                )
    return files


def _sketch(store: Store, run_ids: list[str]) -> bytes:
    runs = (run for run_id in run_ids if run_id and (run := find_run(store, run_id)))
    sketches = (store.read_file(run, SKETCH_FILE) for run in runs if has_sketch(store, run))
    hashes = {each for sketch in sketches for each in json.loads(sketch)}
    return json.dumps(sorted(hashes)[:KEPT_HASHES]).encode()
