"""From DataFrames to a dataset, by the same reader that files go through."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import yaml

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.own.folder import load
from sensorbench.datasets.reading.formats.typed import column_of
from sensorbench.datasets.reading.names import unique
from sensorbench.datasets.records import Dataset

PARTS = ("train", "validation", "test")


def read_frames(datasets: Any) -> Any:
    """Return what `benchmark` is given as `datasets`, with a `Dataset` in place of DataFrames."""
    if _is_dataset(datasets):
        return from_frames(datasets)
    if not isinstance(datasets, list | tuple):
        return datasets
    if sum(isinstance(each, pd.DataFrame) for each in datasets) > 1:
        raise DataError(
            "A list of DataFrames could be one dataset or several. Give (train, test), or a dict "
            'for each dataset, as in {"name": "pump", "train": [...], "test": [...]}'
        )
    return [
        from_frames(each, f"data-{place}") if _is_dataset(each) else each
        for place, each in enumerate(datasets, 1)
    ]


def _is_dataset(given: object) -> bool:
    if isinstance(given, tuple):
        return len(given) == 2 and all(map(_is_frames, given))
    if isinstance(given, Mapping):
        return any(map(_is_frames, given.values()))
    return isinstance(given, pd.DataFrame)


def from_frames(given: Any, name: str = "data") -> Dataset:
    """Return the dataset that these tables would give as files.

    Parameters
    ----------
    given : DataFrame, tuple or dict
        One table, which is split as a single file is; or `(train, test)`; or a dict with `train`,
        `validation`, `test` and any other key of `dataset.yaml`. A part may be a list of tables,
        each a recording. An index of times, or one with a name, counts as a column.
    name : str
        The dataset's name, unless the dict has one.

    Examples
    --------
    >>> train = pd.DataFrame({"flow": [1.0, 1.1, 0.9, 1.0]})
    >>> test = pd.DataFrame({"flow": [1.0, 9.0], "label": [0, 1]})
    >>> from_frames({"name": "pump", "train": train, "test": test}).units[0].test[0].labels.tolist()
    [0, 1]
    """
    if isinstance(given, tuple):
        given = dict(zip(("train", "test"), given, strict=True))
    settings: dict[str, Any] = {"name": name} | (
        {"train": given} if isinstance(given, pd.DataFrame) else dict(given)
    )
    parts = {part: settings.pop(part) for part in PARTS if part in settings}
    strays = [key for key, value in settings.items() if _is_frames(value)]
    if strays or "train" not in parts or not all(map(_is_frames, parts.values())):
        raise DataError(
            f"{settings['name']}: give DataFrames, or lists of them, as "
            '{"train": ..., "test": ...}' + (f", and none as {strays[0]!r}" if strays else "")
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        try:
            (folder / "dataset.yaml").write_text(yaml.safe_dump(settings))
        except yaml.YAMLError as error:
            raise DataError(
                f"{settings['name']}: a setting is a {type(error.args[-1]).__name__}; give text, "
                'numbers and lists, as in "label": "fault" for the column of that name'
            ) from None
        for part, frames in parts.items():
            (folder / part).mkdir()
            for number, frame in enumerate(
                [frames] if isinstance(frames, pd.DataFrame) else frames
            ):
                _write(frame, folder / part / f"{number}.parquet")
        try:
            return load(folder)
        except DataError as error:
            message = re.sub(r".dataset\.yaml(, line \d+)?|\.parquet", "", str(error))
            raise DataError(message.replace(str(folder), str(settings["name"]))) from None


def _is_frames(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(each, pd.DataFrame) for each in value)
    return isinstance(value, pd.DataFrame)


def _write(frame: pd.DataFrame, path: Path) -> None:
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex) and not frame.index.name:
        frame = frame.rename_axis("time")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = unique(
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in frame.columns
    )
    columns = {
        name: column_of(cells) for name, (_, cells) in zip(names, frame.items(), strict=True)
    }
    if odd := [name for name, column in columns.items() if column is None]:
        raise DataError(f"The column {odd[0]!r} holds lists or bytes; drop it, or spread it out")
    pyarrow.parquet.write_table(pa.table(columns), path)
