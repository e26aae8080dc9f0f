"""A block of rows as a Parquet file that `train` reads."""

import os
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sensorbench.harness.watch.blocks import ANSWERS, Block, with_words

TIME, LABEL, STAMP, ROW = "watch time", "watch label", "watch stamp", "watch row"
_ANSWERS = tuple(f"watch {name}" for name in ANSWERS)
OWN_COLUMNS = (STAMP, ROW, *_ANSWERS)
"""Those that only the watch needs."""


def write_block(
    path: Path, block: Block, labels: NDArray[Any], names: dict[str, str], words: Collection[str]
) -> None:
    """Write the file whole or not at all. `names` are columns that say whose rows these are."""
    worded = block.words()
    numbers = np.ascontiguousarray(block.numbers(list(worded)).T)
    columns: dict[str, Any] = {TIME: pa.array(block.seconds, from_pandas=True)}
    columns |= {column: pa.repeat(name, len(block)) for column, name in names.items()}
    for place, channel in enumerate(block.channels):
        if place in worded or channel in words:
            columns[channel] = pa.array(worded.get(place, [None] * len(block)), pa.string())
        else:
            columns[channel] = numbers[place]
    columns[LABEL] = pa.array(labels, pa.string())
    columns[STAMP] = pa.array(block.stamps, pa.string())
    columns[ROW] = np.arange(block.first, block.stop)
    columns |= zip(_ANSWERS, np.ascontiguousarray(block.answers.T), strict=True)
    file = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), file, use_dictionary=False, write_statistics=False)
    replace_file(path, file.getvalue())


def read_block(path: Path, channels: tuple[str, ...]) -> Block | None:
    """Return the file's rows with these channels, or None if it is gone or damaged."""
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
    except (FileNotFoundError, pa.ArrowInvalid):
        return None
    numbers, words = np.full((len(channels), len(table)), np.nan), {}
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for place, channel in enumerate(channels):
        if channel in columns and pa.types.is_string(columns[channel].type):
            words[place] = columns[channel].to_pylist()
        elif channel in columns:
            numbers[place] = columns[channel].to_numpy()
    return Block(
        columns[ROW][0].as_py(),
        channels,
        with_words(numbers.T, words),
        columns[TIME].to_numpy(),
        columns[STAMP].to_pylist(),
        np.column_stack([columns[name].to_numpy() for name in _ANSWERS]),
    )


def time_span(path: Path) -> tuple[float, float]:
    """Return the file's earliest and latest time, or NaN if it has none."""
    try:
        return _time_span(path, path.stat().st_mtime_ns, path.stat().st_size)
    except (FileNotFoundError, pa.ArrowInvalid):
        return np.nan, np.nan


@lru_cache(maxsize=2**16)
def _time_span(path: Path, *_version: int) -> tuple[float, float]:
    with pq.ParquetFile(path) as file:
        times = file.read([TIME], use_threads=False)[TIME].to_numpy()
    return float(np.fmin.reduce(times)), float(np.fmax.reduce(times))


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that a reader, or a kill, never meets half of it."""
    changed_folders = [path.parent, *(one.parent for one in path.parents if not one.exists())]
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(".unfinished")
    with unfinished.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
    for folder in changed_folders:  # Else a power cut may undo the rename.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
