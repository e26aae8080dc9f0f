"""Files and pipes as parts of recordings, read as the model needs them."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets import DataError
from sensorbench.datasets.media import front_end_of, read_media
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import read_ts
from sensorbench.datasets.reading.batches import Batch, Piece
from sensorbench.datasets.reading.formats import is_table
from sensorbench.datasets.reading.notes import Note
from sensorbench.datasets.reading.stream import once
from sensorbench.datasets.records import Task
from sensorbench.harness.packaging.bundle import Manifest
from sensorbench.harness.packaging.unit_choice import open_feed, read_file, unit_in_path
from sensorbench.harness.text import printable_line

STANDARD_INPUT = "-"
BATCH_ROWS = 50_000
LONG_FILE_BYTES = 2**26
OPEN_RECORDINGS = 1000
"""A pipe may take turns among so many recordings, beside one for each of the model's machines."""


@dataclass(frozen=True)
class Part:
    """The next rows of one recording."""

    unit: str
    names: dict[str, str]
    """The output columns that tell the recording from any others: its file, machine and group."""
    rows: pd.DataFrame
    """Under a `TimedeltaIndex` where they have times."""
    times: pd.Index | None = None
    """For the output: the time column's text, under its name."""
    after_gap: bool = False
    """Whether a new recording with the same names begins here."""
    is_last: bool = False
    """Whether the recording is known to end here."""


@dataclass(frozen=True)
class Round:
    """The rows that came at one time, of any number of recordings."""

    parts: list[Part]
    order: NDArray[np.intp] | None = None
    """The order in which the parts' rows came, where that is not theirs."""


class Reader:
    """Reads the channels of a model's units, or of only one. Its notes go to standard error."""

    def __init__(
        self, manifest: Manifest, unit: str | None, settings: Settings | None, scratch: Path
    ) -> None:
        self._manifest, self._settings, self._scratch = manifest, settings, scratch
        self._unit = unit and manifest.unit(unit).name

    def read(self, source: str, names: dict[str, str]) -> Iterator[Round]:
        """Yield the rows of a file or a pipe. `names` go first among each part's own."""
        path, is_standard = Path(source).expanduser(), source == STANDARD_INPUT
        name, has_rows = "standard input" if is_standard else source, False
        if is_standard or path.is_fifo():
            with nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as pipe:
                for each in self._pipe(pipe, name, names):
                    has_rows = True
                    yield each
        elif self._can_follow(path):
            has_rows = True
            yield from self._rounds(self._batches(path), name, names)
        elif path.is_file() or (path.is_dir() and is_table(path)):
            for part in self._file(path, name, names):
                has_rows = True
                yield Round([part])
        else:
            raise DataError(f"{path}: is not a file; check the path")
        if not has_rows:
            whose = repr(self._unit) if self._unit else "one of the model's machines"
            rows = f"rows of {whose}" if self._manifest.unit_column else "rows"
            raise DataError(f"{name}: ended before a row of data; send a header and {rows}")

    def _pipe(self, pipe: IO[bytes], source: str, names: dict[str, str]) -> Iterator[Round]:
        if self._manifest.task == Task.CLASSIFICATION:  # A case has no label before it has ended.
            path = self._scratch / "input.csv"
            with path.open("wb") as file:
                shutil.copyfileobj(pipe, file)
            try:
                yield from (Round([part]) for part in self._file(path, source, names))
            except DataError as error:
                raise DataError(str(error).replace(str(path), source)) from None
            return
        feed = open_feed(self._manifest, source, self._unit, settings=self._settings)
        yield from self._rounds(feed.follow(pipe), source, names)

    def _batches(self, path: Path) -> Iterator[Batch]:
        unit = self._unit or unit_in_path(self._manifest, path)
        return open_feed(self._manifest, str(path), unit, settings=self._settings).follow_file(path)

    def _can_follow(self, path: Path) -> bool:
        """Tell whether a file is long, and gives the same rows if it is read as a pipe is.

        That takes a pass of its own, as an answer that has been written cannot be taken back.
        """
        is_long = path.is_file() and path.stat().st_size > LONG_FILE_BYTES
        if not is_long or self._manifest.task == Task.CLASSIFICATION:
            return False
        latest: dict[str | None, float] = {}
        bad = 0
        try:
            for batch in self._batches(path):
                for piece in self._wanted(batch):
                    times = np.zeros(1) if piece.seconds is None else piece.seconds
                    if (np.diff(times, prepend=latest.get(piece.group, -np.inf)) < 0).any():
                        return False
                    latest[piece.group] = times[-1]
                bad += batch.bad  # The last line may be half written.
                if bad > 1 or batch.late:
                    return False
        except (ValueError, OSError):  # Reading it whole will tell what is wrong.
            return False
        return 0 < len(latest) <= len(self._manifest.units) + OPEN_RECORDINGS

    def _rounds(
        self, batches: Iterator[Batch], source: str, names: dict[str, str]
    ) -> Iterator[Round]:
        tell = once(lambda note: _tell(source, note))
        for batch in batches:
            for note in batch.notes:
                tell(note)
            if parts := [_part(piece, names, 0, None) for piece in self._wanted(batch)]:
                is_mixed = 1 < len(parts) == len(batch.pieces)
                yield Round(parts, batch.arrival_order() if is_mixed else None)

    def _file(self, path: Path, source: str, names: dict[str, str]) -> Iterator[Part]:
        manifest = self._manifest
        if manifest.front_end and front_end_of(path):
            media = read_media(path)
            times = None if media.times is None else pd.Index(media.times, name="time")
            yield Part(manifest.unit(self._unit).name, names, media.rows, times, is_last=True)
        elif path.suffix.lower() == ".ts":
            for number, case in enumerate(read_ts(path)):
                own = names | {manifest.recording_columns[0]: str(number)}
                yield Part(manifest.unit(self._unit).name, own, case.rows, is_last=True)
        else:
            unit = self._unit or unit_in_path(manifest, path)
            batch = read_file(manifest, path, unit, self._settings)
            # How the columns are read was said in training.
            usual = batch.table.schema.describe() if batch.table else []
            for note in (note for note in batch.notes if note not in usual):
                _tell(source, note)
            for piece in self._wanted(batch):
                for first in range(0, piece.stop - piece.start, BATCH_ROWS):
                    yield _part(piece, names, first, BATCH_ROWS)

    def _wanted(self, batch: Batch) -> list[Piece]:
        return [piece for piece in batch.pieces if self._unit in (None, piece.unit)]


def _tell(source: str, note: Note) -> None:
    print(printable_line(f"{source}: {note}"), file=sys.stderr, flush=True)


def _part(piece: Piece, names: dict[str, str], first: int, most: int | None) -> Part:
    """Return a pipe's piece whole, or at `most` so many rows of a file's, from its `first` on."""
    table, rows, start, stop = piece.shared.table, piece.rows, piece.start + first, piece.stop
    if most:
        rows, stop = rows.iloc[first : first + most], min(start + most, stop)
    times = None
    if table.stamps is not None:
        text = table.cut(start, stop).time_text if most else (table.time_text or [])[start:stop]
        times = pd.Index(text or [], dtype=object, name=table.time_column)
    is_last = bool(most) and stop == piece.stop
    return Part(
        piece.unit, names | piece.names, rows, times, piece.after_gap and not first, is_last
    )
