"""Making an MLflow model of fitted units, so that it loads where sensorbench is not installed."""

import io
import shutil
import warnings
import zipfile
from collections.abc import Iterable
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from platform import python_version

import numpy as np
import pandas as pd
import yaml
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.pyfunc import add_to_model
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from sensorbench import adapters, datasets
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.model import Model
from sensorbench.datasets.reading.requests import long_columns, request_columns
from sensorbench.datasets.records import Task
from sensorbench.harness.packaging import loader
from sensorbench.harness.packaging.bundle import DATA, USER_CODE, Manifest, StoredUnit
from sensorbench.harness.packaging.layout import request_schema
from sensorbench.harness.tracking.checksums import CHECKSUMS, checksums
from sensorbench.harness.tracking.mlflow_internals import save_example
from sensorbench.harness.workers.user_code import imported_names

LOADER_MODULE = "sensorbench_pyfunc"
"""MLflow imports a loader once, by name, so this is not format 1's `sensorbench_loader`."""
ALWAYS_REQUIRED = (
    "mlflow",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "safetensors",
    "scikit-learn",
    "scipy",
    "skops",
)
EXAMPLE_ROWS = 8
_TYPES = {"f": "double", "i": "long", "b": "boolean"}
TRAVELLING = (
    "__init__.py",
    "migrations.py",
    "packaging/__init__.py",
    "packaging/bundle.py",
    "packaging/layout.py",
    "packaging/pyfunc.py",
    "packaging/stored_code.py",
    "service/stored/pyfunc.py",
)
"""The files of `harness` that are stored with a model, beside all of `adapters` and `datasets`."""


def write_model(
    folder: Path, manifest: Manifest, first_unit: Model, run_id: str, model_id: str | None
) -> None:
    """Complete a folder whose `data` holds the units."""
    manifest.write(folder / DATA)
    (folder / "code").mkdir()
    shutil.copyfile(loader.__file__, folder / "code" / f"{LOADER_MODULE}.py")
    (folder / loader.SOURCE_ARCHIVE).write_bytes(_source_archive())
    libraries = {*manifest.libraries, *_users_libraries(folder / DATA / USER_CODE, manifest)}
    _write_environment(folder, libraries)

    metadata = {
        "task": manifest.task,
        "units": [unit.name for unit in manifest.units],
        "context_rows": manifest.context_rows,
    }
    model = MlflowModel(
        signature=_signature(manifest), metadata=metadata, run_id=run_id, model_id=model_id
    )
    add_to_model(model, LOADER_MODULE, DATA, "code", "conda.yaml", "python_env.yaml")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # MLflow's own
        save_example(model, _example(manifest, first_unit), folder)
    model.save(str(folder / "MLmodel"))
    (folder / CHECKSUMS).write_bytes(checksums(_contents(folder)))


def answer_columns(model: Model, unit: StoredUnit) -> dict[str, str]:
    """Return the columns of the model's answers, with their MLflow types."""
    if model.task == Task.LABELLING:
        return {"label": "string", "ready": "long"}
    if not isinstance(model, Detector):
        return {"label": "string"}
    answer = model.report(pd.DataFrame(columns=unit.channels, dtype=float))
    return {str(name): _TYPES.get(cells.dtype.kind, "string") for name, cells in answer.items()}


def _signature(manifest: Manifest) -> ModelSignature:
    # `double` would refuse whole numbers and gaps among words; the model checks the cells itself.
    shared = set.intersection(*(set(unit.channels) for unit in manifest.units))
    schema = request_schema(manifest, manifest.units)
    shared = set() if long_columns(schema) else shared - set(schema.extras)
    keys = list(dict.fromkeys(filter(None, [manifest.unit_column, *manifest.recording_columns])))
    names = [*manifest.channels, *(name for name in request_columns(schema) if name not in keys)]
    inputs = [ColSpec(AnyType(), name, required=name in shared) for name in names]
    recording = [ColSpec(AnyType(), name, required=False) for name in keys]
    outputs = [ColSpec(kind, name) for name, kind in manifest.columns.items()]
    if manifest.task == Task.CLASSIFICATION:
        outputs = recording + outputs
    params = [ParamSpec("unit", "string", "")]
    if manifest.task == Task.LABELLING:
        params.append(ParamSpec("first_row", "long", 0))
    return ModelSignature(Schema([*inputs, *recording]), Schema([*outputs]), ParamSchema(params))


def _example(manifest: Manifest, first_unit: Model) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return rows and parameters that make a valid request, and hold no reading of the user's."""
    unit, words = manifest.units[0], first_unit.encoder_.channels.words
    ramp = np.arange(EXAMPLE_ROWS) / EXAMPLE_ROWS
    columns = {
        name: [words[name][0]] * EXAMPLE_ROWS if name in words else ramp for name in unit.channels
    }
    return pd.DataFrame(columns), {"unit": unit.name}


@cache
def _source_archive() -> bytes:
    """Return the code that a stored model runs. As one file it takes a server one request."""
    harness = Path(__file__).parents[1]
    travelling = [harness / name for name in TRAVELLING]
    packages = [Path(package.__file__ or "").parent for package in (adapters, datasets)]
    whole = [(package, sorted(package.rglob("*.py"))) for package in packages]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = version("sensorbench").encode()
        for namespace in ("", "/harness/service", "/harness/service/stored"):
            archive.mkdir(f"sensorbench{namespace}")
        for root, paths in ((harness, travelling), *whole):
            for path in paths:
                archive.write(path, f"sensorbench/{root.name}/{path.relative_to(root).as_posix()}")
    return buffer.getvalue()


def _write_environment(folder: Path, libraries: Iterable[str]) -> None:
    # Our own name is not on PyPI, where a stranger could take it. No index has a `+cpu` build.
    names = sorted({*ALWAYS_REQUIRED, *libraries} - {"sensorbench"})
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in names]
    (folder / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    python = python_version()
    environments = {
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "mlflow-env",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": pins}],
        },
    }
    for name, content in environments.items():
        (folder / name).write_text(yaml.safe_dump(content))


def _users_libraries(code: Path, manifest: Manifest) -> list[str]:
    """Return the installed distributions behind a user's types and their code's imports."""
    modules = list(manifest.trusted_types)
    for path, source in _contents(code).items():
        modules += imported_names(path, source)
    own = {path.name.partition(".")[0] for path in code.glob("*")}
    tops = {module.partition(".")[0] for module in modules} - own
    installed = packages_distributions() if tops else {}
    return [name for top in tops for name in installed.get(top, ())]


def _contents(folder: Path) -> dict[str, bytes]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
