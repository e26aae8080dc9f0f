"""Pictures of the incidents that `predict --events` finds, in memory that does not grow."""

import heapq
from collections import deque
from pathlib import Path

import pandas as pd

from sensorbench.adapters.alarms.incidents import Incident
from sensorbench.adapters.detectors.base import Detector
from sensorbench.harness.errors import UsageError
from sensorbench.harness.report import formats
from sensorbench.harness.report.pictures.from_detector import CONTEXT_ROWS, REFERENCE_ROWS, picture
from sensorbench.harness.report.pictures.gallery import Gallery, Item, gallery_page
from sensorbench.harness.report.pictures.records import Picture

MOST_PICTURES = 200
LONGEST_INCIDENT = 20_000
"""In rows. The picture of a longer incident shows only its end."""
JOINED_BATCHES = 256
"""A pipe gives single rows, and a table of one row takes the memory of a hundred rows."""


class Album:
    """Collects the incidents with the highest peaks, and writes them as one page."""

    def __init__(self, path: Path, title: str) -> None:
        self._path, self._title, self._count = path.expanduser(), title, 0
        self._kept: list[tuple[float, int, Item]] = []
        if self._path.suffix.lower() not in (".html", ".htm"):  # lest it be a file of data
            raise UsageError(f"--pictures {path}: name a file that ends in .html.")
        if not self._path.parent.is_dir():
            raise UsageError(f"--pictures {path}: there is no such folder. Make it first.")
        self._has_begun = False

    def follow(self, model: Detector, recording: str) -> "Photographer":
        """Return what takes one recording's rows."""
        self._has_begun = True
        return Photographer(self, model, recording)

    def wants(self, height: float) -> bool:
        """Count an incident, and tell whether one with this peak would be kept."""
        self._count += 1
        return len(self._kept) < MOST_PICTURES or height > self._kept[0][0]

    def keep(self, height: float, facts: dict[str, str], drawn: Picture) -> None:
        item = Item(str(self._count), f"Incident {self._count:,}", "", facts, drawn)
        push = heapq.heappush if len(self._kept) < MOST_PICTURES else heapq.heappushpop
        push(self._kept, (height, self._count, item))

    def write(self) -> None:
        """Write the page, with the pictures so far. If no row was read, an earlier page stays."""
        if not self._has_begun:
            return
        about = f"{formats.counted(self._count, 'incident')}."
        if self._count > len(self._kept):
            about += f" The {len(self._kept)} with the highest peaks are shown."
        items = tuple(item for _, _, item in sorted(self._kept, key=lambda each: each[1]))
        try:
            self._path.write_text(gallery_page([Gallery(self._title, about, items)]), "utf-8")
        except OSError as error:
            raise UsageError(f"--pictures {self._path}: {error.strerror}. Name another.") from None


class Photographer:
    """Follows one recording, and keeps the rows that its next pictures need."""

    def __init__(self, album: Album, detector: Detector, recording: str) -> None:
        self._album, self._detector, self._recording = album, detector, recording
        self._batches: deque[tuple[pd.DataFrame, pd.DataFrame]] = deque()
        self._ended: deque[Incident] = deque()
        self._first = self._seen = 0

    def add(self, rows: pd.DataFrame, report: pd.DataFrame, ended: list[Incident]) -> None:
        """Take the next rows with their report, whose index names them in the output."""
        self._ended += ended
        self._batches.append((rows, report))
        self._seen += len(rows)
        self._take(before=self._seen - CONTEXT_ROWS[1] // 2)
        if len(self._batches) > JOINED_BATCHES or self._seen - self._first > 2 * LONGEST_INCIDENT:
            rows, report = self._joined()
            kept = min(len(rows), LONGEST_INCIDENT + REFERENCE_ROWS)
            self._batches = deque([(rows.iloc[-kept:], report.iloc[-kept:])])
            self._first = self._seen - kept

    def close(self, ended: list[Incident]) -> None:
        """End the recording."""
        self._ended += ended
        self._take(before=self._seen)

    def _take(self, before: int) -> None:
        """Picture the incidents that ended before this row, as the rows after them have come."""
        while self._ended and self._ended[0].last_row < before:
            one = self._ended.popleft()
            start, end, peak, cause = one.first_row, one.last_row, one.peak, one.cause
            typical, threshold = self._detector.typical_score_, self._detector.threshold_
            height = (peak - typical) / (threshold - typical or 1)  # comparable between machines
            if not self._album.wants(height):
                continue
            rows, report = self._joined()
            first, stop = max(start - self._first, 0), end + 1 - self._first
            labels, prefix = report.index, "" if report.index.name else "row "
            facts = {
                "Recording": self._recording,
                "Began": f"{'before ' if start < self._first else ''}{prefix}{labels[first]}",
                "Ended": f"{prefix}{labels[stop - 1]}",
                "Named as the cause": cause,
                "Peak score": f"{peak:.4g}",
            }
            drawn = picture(self._detector, rows, report, (first, stop), [cause], self._first)
            self._album.keep(height, facts, drawn)

    def _joined(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        if len(self._batches) > 1:
            rows, reports = zip(*self._batches, strict=True)
            self._batches = deque([(pd.concat(rows), pd.concat(reports))])
        return self._batches[0]
