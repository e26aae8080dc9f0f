"""A version's files: making them from a run, and making them again when they are damaged."""

import shutil
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.model import Model
from sensorbench.harness.errors import StoreError, UsageError
from sensorbench.harness.evaluation.final_fit import training_notes
from sensorbench.harness.false_alarms import Asked
from sensorbench.harness.packaging.bundle import (
    DATA,
    USER_CODE,
    Bundle,
    Manifest,
    StoredUnit,
    load_unit,
)
from sensorbench.harness.packaging.loader import SOURCE_ARCHIVE
from sensorbench.harness.packaging.mlflow_model import answer_columns, write_model
from sensorbench.harness.registry.card import KEEPS, SOURCE_RUN, Card
from sensorbench.harness.registry.lookup import finished_run, location_of
from sensorbench.harness.registry.run_verdict import fitness_of
from sensorbench.harness.tracking.checksums import CHECKSUMS, is_intact
from sensorbench.harness.tracking.mlflow_internals import restore_artifacts
from sensorbench.harness.tracking.results import Stored
from sensorbench.harness.tracking.run_contents import ASKED_BUDGET, ASKED_RATE
from sensorbench.harness.tracking.store import Store, store_errors
from sensorbench.harness.workers.keys import versions


def unpack(store: Store, entry: Stored, folder: Path, asked: Asked | None) -> tuple[Card, Model]:
    """Copy the run's units and code into a model's folder. Return its card and its first unit.

    Loading each unit shows that it can be loaded, and tells its facts.
    """
    result, data = entry.result, folder / DATA
    with (
        store.fetched(entry.run.info.artifact_uri) as run,
        blaming(f"The files of run {entry.run_id} are damaged; its command mends them"),
    ):
        if (run / CHECKSUMS).exists() and not is_intact(run):  # format 1 has none
            raise ValueError("they do not match their checksums")
        for name in {unit.file.partition("/")[0] for unit in result.units}:
            shutil.copytree(run / name, data / name)
        if (run / USER_CODE).is_dir():
            shutil.copytree(run / USER_CODE, data / USER_CODE)
    fitted = [load_unit(data, unit.file, result.trusted_types, asked) for unit in result.units]
    units = [
        StoredUnit.of(unit.name, unit.file, model)
        for unit, model in zip(result.units, fitted, strict=True)
    ]
    first = fitted[0]
    manifest = Manifest(
        result.task,
        units,
        list(result.trusted_types),
        None if isinstance(asked, str) else asked,
        getattr(first, "front_end", None),
        getattr(first, "horizon", 0),
        result.reading,
        answer_columns(first, units[0]),
        versions()["sensorbench"],
        asked if isinstance(asked, str) else None,
        sorted({library for model in fitted for library in model.requirements}),
    )
    named = zip(units, fitted, strict=True)
    notes = training_notes({unit.name: each for unit, each in named if isinstance(each, Detector)})
    if KEEPS in entry.run.data.tags:  # What there is to say of the kept units has been said.
        notes = result.training_notes
    holds_rows = any(model.reveals_training_rows() for model in fitted)
    adapts = getattr(first, "adapt", False)
    fitness = fitness_of(store, entry)
    return Card(entry, manifest, holds_rows, notes, adapts, fitness, store.uri), first


def is_damaged(store: Store, version: ModelVersion) -> bool:
    """Tell whether any of the version's files is lost or corrupt."""
    with store.fetched(location_of(store, version)) as folder:
        has_checksums = (folder / CHECKSUMS).exists()
        return not (is_intact(folder) if has_checksums else _is_whole_in_format_1(folder))


def mend(store: Store, version: ModelVersion, twin: Stored | None) -> bool:
    """Write the version's files again from its run, else from `twin`. Tell whether that worked.

    A run whose model has another threshold or other metrics is not used: the version would change.
    """
    rate = version.tags.get(ASKED_RATE)
    asked = float(rate) if rate else version.tags.get(ASKED_BUDGET)
    run_ids = [version.run_id, version.tags.get(SOURCE_RUN), twin.run_id if twin else None]
    for run_id in filter(None, run_ids):
        with (
            suppress(UsageError, ModelError, StoreError),
            store_errors(store.uri),
            tempfile.TemporaryDirectory() as scratch,
        ):
            folder, entry = Path(scratch), finished_run(store, run_id)
            is_default = asked == entry.result.default_budget
            card, first_unit = unpack(store, entry, folder, None if is_default else asked)
            tags = card.tags()
            facts = version.tags.keys() & {"threshold", *card.metrics}
            if all(version.tags[name] == tags[name] for name in facts):
                write_model(
                    folder, card.manifest, first_unit, str(version.run_id), version.model_id
                )
                restore_artifacts(store.uri, location_of(store, version), folder)
                return True
    return False


def _is_whole_in_format_1(folder: Path) -> bool:
    """Format 1 has no checksums of its own, but its archives have."""
    try:
        manifest = Bundle(folder / DATA).manifest
        for name in (SOURCE_ARCHIVE, *(f"{DATA}/{unit.file}" for unit in manifest.units)):
            with zipfile.ZipFile(folder / name) as archive:
                if archive.testzip():
                    return False
        return all(
            (folder / name).stat().st_size for name in ("MLmodel", "code/sensorbench_loader.py")
        )
    except (ModelError, FileNotFoundError, zipfile.BadZipFile, zlib.error):
        return False
