"""The kept rows: a dataset that `train`, `promote` and `benchmark` read as it lies.

```
dataset.yaml
train/<machine>/<number of the first row>.parquet
test/<machine>/newest.parquet
```

A machine's newest rows are its test rows, so that a version trained here is judged on rows that it
has not seen. Rows that have not reached a file yet are in the ledger.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import yaml

from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets.records import Task
from sensorbench.harness.evaluation.retraining import LEAD_ROWS
from sensorbench.harness.packaging.bundle import StoredUnit
from sensorbench.harness.watch import row_files
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.labels import row_labels
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.versions import Version

TEST_ROWS, FILE_ROWS = 2_000, 10_000
"""At most. The newest training file is written again whenever it grows, so it should be small."""
FEWEST_ROWS = 100
LATE = " (late rows)"
"""Ends the name under which a machine's late rows are scored. They are kept out of the dataset."""


def is_late(machine: str) -> bool:
    return machine.endswith(LATE)


@dataclass(frozen=True)
class RowOwner:
    """Whose rows they are."""

    machine: str
    unit: StoredUnit
    column: str | None
    """The one that names the unit, in a fleet."""

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.unit.channels)

    @property
    def folder(self) -> str:
        """A name may hold anything, and may differ from another only in letter case."""
        digest = hashlib.sha256(self.machine.encode(errors="replace")).hexdigest()[:8]
        return f"{re.sub('[^A-Za-z0-9]+', '', self.machine)[:40]}x{digest}"


class RecentRows:
    def __init__(self, folder: Path, ledger: Ledger) -> None:
        self._folder, self._ledger = folder, ledger

    def describe(self, name: str, version: Version, detector: Detector) -> None:
        """Write how to read the files, and how a model trained on them is to read the live feed."""
        manifest, layout = version.manifest, version.layout
        is_uniform = len({tuple(unit.channels) for unit in manifest.units}) == 1
        settings = {
            "name": name,
            "task": Task.DETECTION,
            "train": "train",
            "test": "test",
            "unit": manifest.unit_column,
            "time": row_files.TIME if version.has_times else None,
            "time_unit": "s" if version.has_times else None,
            "label": row_files.LABEL,
            "use": manifest.channels if is_uniform else None,
            "drop": [*row_files.OWN_COLUMNS, *([] if version.has_times else [row_files.TIME])],
            "words": list(dict.fromkeys(word for unit in manifest.units for word in unit.words)),
            "max_gap": layout.max_gap,
            "running": detector.running,
            "inputs": list(detector.input_channels()),
            "direction": dict(detector.direction or {}),
        }
        text = yaml.safe_dump(
            {key: each for key, each in settings.items() if each}, sort_keys=False
        )
        note = "# Written by `sensorbench watch`, anew at each start and promotion.\n"
        row_files.replace_file(self._folder / "dataset.yaml", (note + text).encode())
        row_files.replace_file(
            self._folder / ".reading.json", json.dumps(manifest.reading).encode()
        )

    def rows(self, owner: RowOwner, first: int, stop: int) -> Block | None:
        """Return the last unbroken stretch of these rows that is still kept, if there is one."""
        first = max(first, 0)
        blocks = self._ledger.blocks(owner.machine, first, stop)
        wanted = blocks[0].first if blocks else stop
        files = [(0, self._test_file(owner)), *reversed(self._training_files(owner))]
        for begins, path in files if wanted > first else ():
            if begins < wanted and (block := row_files.read_block(path, owner.channels)):
                if block.stop < wanted:
                    break
                blocks.insert(0, block.between(first, wanted))
                if (wanted := min(wanted, block.first)) <= first:
                    break
        blocks = [block.with_channels(owner.channels) for block in blocks if len(block)]
        return Block.joined(blocks).between(first, stop) if blocks else None

    def during(self, owner: RowOwner, start: float, end: float) -> Block | None:
        """Return the kept rows with times from `start` to `end`. Their numbers mean nothing."""
        blocks = []
        for path in (*(path for _, path in self._training_files(owner)), self._test_file(owner)):
            earliest, latest = row_files.time_span(path)
            if earliest <= end and latest >= start:
                blocks.append(row_files.read_block(path, owner.channels))
        blocks += self._ledger.blocks(owner.machine, 0, 2**62)
        if not any(blocks):
            return None
        rows = Block.joined([block.with_channels(owner.channels) for block in blocks if block])
        return rows.take(np.flatnonzero((rows.seconds >= start) & (rows.seconds <= end)).tolist())

    def kept_since(self, owner: RowOwner) -> float:
        """Return the time before which rows have been deleted to make room."""
        files = self._training_files(owner)
        if not files or files[0][0] == 0:
            return -np.inf
        return float(np.fmax(row_files.time_span(files[0][1])[0], -np.inf))

    def store(self, owner: RowOwner, stop: int, most_bytes: int) -> None:
        """Copy the machine's rows from the ledger to files.

        Doing this again after a kill gives the same files.
        """
        row_bytes = 8 * (len(owner.channels) + 10)
        quarter = max(most_bytes // row_bytes // 4, FEWEST_ROWS)
        test = row_files.read_block(self._test_file(owner), owner.channels)
        parts = [test] if test else []
        parts += self._ledger.blocks(owner.machine, test.stop if test else 0, stop)
        if not parts:
            return
        rows = Block.joined([part.with_channels(owner.channels) for part in parts])
        cut = max(stop - min(TEST_ROWS, quarter, max(stop // 4, 1)), rows.first)
        if (first := cut - 8 * quarter) > rows.first:  # Twice the room: older rows cannot stay.
            for _, path in self._training_files(owner):
                path.unlink()
        self._add_training(owner, rows.between(first, cut), min(FILE_ROWS, quarter))
        self._write(owner, self._test_file(owner), rows.between(cut, stop))

        files = self._training_files(owner)
        room = most_bytes - self._test_file(owner).stat().st_size
        excess = sum(path.stat().st_size for _, path in files) - room
        while excess > 0 and files:
            _, oldest = files.pop(0)
            excess -= oldest.stat().st_size
            oldest.unlink()

    def relabel(self, owner: RowOwner, first: int, last: int) -> None:
        """Write the files with these rows again, after an operator has judged them."""
        files = [*self._training_files(owner), (last + 1, self._test_file(owner))]
        paths = [
            path
            for (begins, path), (ends, _) in pairwise(files)
            if begins <= last and ends > first - LEAD_ROWS
        ]
        for path in (*paths, self._test_file(owner)):
            if block := row_files.read_block(path, owner.channels):
                self._write(owner, path, block)

    def _add_training(self, owner: RowOwner, rows: Block, file_rows: int) -> None:
        if not len(rows):
            return
        files = self._training_files(owner)
        if files and (newest := row_files.read_block(files[-1][1], owner.channels)):
            rows = rows.between(newest.stop, rows.stop)
            if len(newest) < file_rows and len(rows) and rows.first == newest.stop:
                rows = Block.joined([newest, rows])
        for first in range(rows.first, rows.stop, file_rows):
            path = self._home(owner, "train") / f"{first:012}.parquet"
            self._write(owner, path, rows.between(first, first + file_rows))

    def _write(self, owner: RowOwner, path: Path, block: Block) -> None:
        periods = self._ledger.periods(owner.machine, block.first, block.stop + LEAD_ROWS)
        names = {owner.column: owner.unit.name} if owner.column else {}
        row_files.write_block(path, block, row_labels(block, *periods), names, owner.unit.words)

    def _training_files(self, owner: RowOwner) -> list[tuple[int, Path]]:
        paths = self._home(owner, "train").glob("*.parquet")
        return sorted((int(path.stem), path) for path in paths if path.stem.isdecimal())

    def _test_file(self, owner: RowOwner) -> Path:
        return self._home(owner, "test") / "newest.parquet"

    def _home(self, owner: RowOwner, part: str) -> Path:
        base = self._folder / ".watch" / "late" if is_late(owner.machine) else self._folder
        return base / part / owner.folder
