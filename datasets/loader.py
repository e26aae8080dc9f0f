"""From a name or a path to a dataset."""

import inspect
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from sensorbench.datasets.catalog import CATALOG, Listing
from sensorbench.datasets.errors import AbsentDataset, DataError
from sensorbench.datasets.known.classes import uea
from sensorbench.datasets.known.detection import tsb_ad
from sensorbench.datasets.known.files import MissingFiles
from sensorbench.datasets.known.sources import TSB_AD, UEA, Source, resolve_data_dir
from sensorbench.datasets.own import load_folder
from sensorbench.datasets.reading.names import find, suggestion
from sensorbench.datasets.records import Dataset, Task

Place = str | os.PathLike[str]


def load(name_or_path: Place, data_dir: Place | None = None, **options: Any) -> Dataset:
    """Load a known dataset by its name, in any letter case, or a user's own by its path.

    Parameters
    ----------
    name_or_path : str or path
        A known name, or a folder, a settings file or one table. A known name goes before a
        folder of the same name: write `./kairos` for the folder.
    data_dir : str or path, optional
        Where known datasets lie. By default `SENSORBENCH_DATA`, else `./data`.
    **options
        For simulators: `seed`, `rows`, `test_rows`, `all_channels` and `kinds`.

    Returns
    -------
    Dataset
        Its recordings have rows of shape (n_rows, n_channels).

    Examples
    --------
    >>> load("kairos-sim", rows=600).units[0].train[0].rows.shape[1]
    11
    """
    data_dir = resolve_data_dir(data_dir)
    if entry := _entry(name_or_path):
        if entry.name.endswith("-faults"):
            return real_or_simulated(entry.name, data_dir, **options)
        if entry.source and not entry.source.folder(data_dir) and Path(name_or_path).is_dir():
            raise AbsentDataset(
                f"{entry.name} is a known dataset, and its files are not in {data_dir}. "
                f"For your folder of that name, write ./{name_or_path}"
            )
        return _build(entry, data_dir, options)
    text = os.fspath(name_or_path).strip()
    path = Path(name_or_path).expanduser()
    if text.lower().startswith(uea.PREFIX):
        _check_options(text, options, [])
        return _archived(text[len(uea.PREFIX) :].strip(), data_dir)
    if text and os.path.exists(path):  # noqa: PTH110 (it does not raise for an overlong name)
        _check_options(text, options, [])
        if tsb_ad.holds_series(path):
            return _real(
                replace(CATALOG["tsb-ad"], name=path.resolve().stem), TSB_AD, path, data_dir
            )
        return load_folder(path)
    if isinstance(name_or_path, os.PathLike) or os.sep in text:
        raise DataError(f"{path}: there is no such file or folder; check the path")
    known = [*CATALOG, *(uea.PREFIX + name for name in uea.available(data_dir))]
    raise DataError(f"No dataset or folder is called {text!r}; {suggestion(text, known)}")


def real_or_simulated(name: Place, data_dir: Place | None = None, **options: Any) -> Dataset:
    """Load the real dataset where its files are present, else its simulator with a note.

    Parameters
    ----------
    name, data_dir, **options
        As for `load`, which is also how a dataset without a simulator loads.

    Returns
    -------
    Dataset
        `simulated` tells which of the two it is.

    Examples
    --------
    >>> real_or_simulated("boat", data_dir="empty").name
    'boat-sim'
    """
    data_dir = resolve_data_dir(data_dir)
    entry = _entry(name)
    if entry is None:
        return load(name, data_dir, **options)
    twin = CATALOG.get(f"{entry.name}-sim")
    if twin is None or entry.source is None or entry.source.folder(data_dir):
        return _build(entry, data_dir, options)
    dataset = _build(twin, data_dir, options)
    note = (
        f"{twin.name} stands in for {entry.name}, whose files are not in {data_dir}. "
        f"{entry.source.remedy(data_dir)}"
    )
    return replace(dataset, notes=(note, *dataset.notes))


def _entry(name: Place) -> Listing | None:
    return CATALOG.get(name.strip().lower()) if isinstance(name, str) else None


def _build(entry: Listing, data_dir: Path, options: dict[str, Any]) -> Dataset:
    source = entry.source
    if source is None:
        _check_options(entry.name, options, [*inspect.signature(entry.build).parameters])
        return Dataset(
            entry.name,
            entry.task,
            entry.build(**options),
            credit="Simulated by sensorbench",
            terms="Free to use; results on it do not hold for the real system.",
            simulated=True,
        )
    _check_options(entry.name, options, [])
    folder = source.folder(data_dir)
    if folder is None:
        raise AbsentDataset(
            f"{entry.name}: its files are not in {data_dir}. {source.remedy(data_dir)}"
        )
    return _real(entry, source, folder, data_dir)


def _real(entry: Listing, source: Source, place: Path, data_dir: Path) -> Dataset:
    try:
        units = entry.build(place)
    except MissingFiles as error:
        raise DataError(f"{error} {source.remedy(data_dir)}") from None
    return Dataset(
        entry.name,
        entry.task,
        units,
        credit=source.credit,
        terms=source.terms,
        simulated=source.simulated,
        horizon=entry.horizon,
        front_end=entry.front_end,
        inputs=entry.inputs,
        notes=(entry.note,) if entry.note else (),
    )


def _archived(name: str, data_dir: Path) -> Dataset:
    files = uea.available(data_dir)
    found = find(name, files)
    if found is None:
        raise AbsentDataset(
            f"{uea.PREFIX}{name} is neither in {data_dir / UEA.name} nor among sktime's sets "
            f"({suggestion(name, files)}). {UEA.remedy(data_dir)}"
        )
    entry = Listing(uea.PREFIX + found, "", uea.read, UEA, Task.CLASSIFICATION)
    return _real(entry, UEA, files[found], data_dir)


def _check_options(name: str, options: dict[str, Any], allowed: list[str]) -> None:
    for option in options:
        if option not in allowed:
            remedy = f"it takes {', '.join(allowed)}" if allowed else "only simulators take any"
            raise DataError(f"{name} has no option {option!r}: {remedy}.")
