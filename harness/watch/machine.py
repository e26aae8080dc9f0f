"""One machine: its stream, its incidents and its standing changes."""

import sqlite3
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.incidents import Incident, IncidentLog
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.datasets.reading.times import past_gap
from sensorbench.harness.watch import notices
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.changes import ChangeLog
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.recent import Owner, Recent
from sensorbench.harness.watch.troubles import described
from sensorbench.harness.watch.versions import Version


@dataclass(frozen=True)
class Context:
    """What all machines share."""

    name: str
    version: Version
    ledger: Ledger
    recent: Recent

    @property
    def model(self) -> str:
        number = self.version.number
        return f"{self.name}, version {number}" if number.isdecimal() else self.name


@dataclass
class Status:
    """What the ledger holds of a machine, beside its logs."""

    unit: str
    run: str | None = None
    latest: list[float] = field(default_factory=list)
    """The time of its last row, if there is one."""
    jumps: list[list[float]] = field(default_factory=list)
    """Recent leaps in time: from when, to when, and up to which row they may prove wrong."""
    last_label: str | int | None = None
    heard: float = field(default_factory=time.time)
    """When its last new row came, by the watch's clock."""
    longest_step: float = 0.0
    """In training. Anything longer is a gap."""
    recording_start: int = 0
    stored_rows: int = 0
    """Rows from this number on are still in the ledger."""
    severity: float | None = None
    is_ready: bool = False
    is_silent: bool = False
    sends_late_rows: bool = False
    refusal: str = ""
    counts: dict[str, int] = field(default_factory=dict)


class Machine:
    def __init__(self, name: str, saved: dict[str, Any]) -> None:
        self.name, self.status = name, Status(**saved["status"])
        self._incidents = IncidentLog(_by_channel(saved.get("incidents")))
        self._changes = ChangeLog(saved.get("changes", ()))
        self._stream: Stream | None = None
        self._digest = ""
        self._detector: Detector
        self._columns: pd.Index[str]
        self._scale = 0.0, 1.0
        self.stored_at = time.monotonic()

    @property
    def rows(self) -> int:
        return self._incidents.rows

    def save(self, ledger: Ledger) -> None:
        logs = {"incidents": self._incidents.save(), "changes": self._changes.save()}
        ledger.set_machine(self.name, {"status": vars(self.status), **logs})

    def owner(self, version: Version) -> Owner:
        return Owner(self.name, version.units[self.status.unit], version.manifest.unit_column)

    def kept(self, context: Context, first: int, stop: int | None = None) -> Block | None:
        """Return its rows with these numbers, as far as they are kept."""
        if self.status.unit not in context.version.units:
            return None
        return context.recent.rows(
            self.owner(context.version), first, min(stop or self.rows, self.rows)
        )

    def take(self, block: Block, context: Context) -> Counter[str]:
        """Score rows that are in order, write what they show to the ledger, and count them."""
        status, version, counts = self.status, context.version, Counter[str]()
        previous = status.latest[-1] if status.latest else np.nan
        if len(block := replace(block, first=self.rows)):
            status.heard, status.last_label = time.time(), block.labels()[-1]
            status.is_silent = False
            if not np.isnan(block.seconds[-1]):
                status.latest = [float(block.seconds[-1])]
            starts: list[int] = []
            if longest := version.layout.max_gap:
                gaps = past_gap(np.diff(block.seconds, prepend=previous), longest)
                starts = (block.first + np.flatnonzero(gaps)).tolist()
            for first, stop in pairwise(sorted({block.first, *starts, block.stop})):
                if first in starts:
                    self._end_recording(context)
                is_scored = self._score(block.between(first, stop), context)
                counts["scored" if is_scored else "refused"] += stop - first
        return counts

    def warm(self, earlier: Block, context: Context) -> None:
        """Have a new stream read the rows before its first, which raises nothing."""
        with suppress(Exception):  # A model that refuses them will say so for the rows after them.
            stream = self._ready_stream(context)
            stream.update(earlier.frame())
            self._hand_over(stream, context)
            context.ledger.set_stream(self.name, self._digest, self.rows, stream.save())

    def begin_anew(self, context: Context) -> None:
        """Take the next row as a recording's first, whatever its time."""
        self._end_recording(context)
        self.status.latest, self.status.jumps, self.status.sends_late_rows = [], [], False

    def _end_recording(self, context: Context) -> None:
        """Close what is open. The next row begins a new stream."""
        for change in self._changes.finish():
            context.ledger.set_change(self.name, change, is_open=False)
        for incident in self._incidents.finish():
            self._record(incident, None, context, is_open=False)
        self.status.recording_start, self._stream = self.rows, None
        context.ledger.set_stream(self.name, "", self.rows, None)

    def store(self, context: Context, most_bytes: int) -> None:
        """Move its rows from the ledger to files, and save its stream."""
        self.stored_at, ledger = time.monotonic(), context.ledger
        first_kept = context.recent.store(self.owner(context.version), self.rows, most_bytes)
        self.status.stored_rows = self.rows
        with ledger.transaction():
            if self._stream:
                ledger.set_stream(self.name, self._digest, self.rows, self._stream.save())
            ledger.remove_blocks(self.name, first_kept)
            self.save(ledger)

    def _score(self, block: Block, context: Context) -> bool:
        ledger, status, labels = context.ledger, self.status, block.labels()
        try:
            stream = self._ready_stream(context)
            answers = stream.answers(block.frame(self._columns))
        except sqlite3.Error:
            raise
        except Exception as error:  # A user's model may raise anything, and must stop no other.
            self._refuse(block, described(error), context)
            return False
        typical, span = self._scale
        severities = (answers.scores - typical) / span
        is_changed = answers.changed.any(axis=1)
        found = np.array([answers.scores, severities, answers.alarms, is_changed], np.float64).T
        block = replace(block, answers=found)
        ledger.add_block(self.name, block)
        status.severity, status.is_ready = float(severities[-1]), bool(answers.ready[-1])
        status.refusal = ""

        ended = self._incidents.follow(labels, answers)
        for incident in sorted([*ended, *self._incidents.open.values()], key=lambda i: i.first_row):
            self._record(incident, block, context, is_open=incident not in ended)

        if self._changes.open or is_changed.any():
            changed = answers.changed_names(block.channels)
            for change in self._changes.follow(block.first, labels, changed, block.channels):
                ledger.set_change(self.name, change, is_open=False)
            for change in self._changes.open.values():
                ledger.set_change(self.name, change, is_open=True)
        return True

    def _record(
        self, incident: Incident, block: Block | None, context: Context, is_open: bool
    ) -> None:
        """Write an incident to the ledger, and tell of what has happened to it since last time."""
        ledger, model = context.ledger, context.model
        own_rows = block and block.between(incident.first_row, incident.last_row + 1)
        number, told_level = ledger.set_incident(
            self.name, incident, is_open, own_rows, context.version.number
        )
        if incident.level > told_level:
            ledger.tell(notices.called(model, self.name, number, incident, is_new=not told_level))
        if not is_open:
            ledger.tell(notices.closed(model, self.name, number, incident))

    def _refuse(self, block: Block, reason: str, context: Context) -> None:
        """Keep the rows, as training on them may be the remedy. The next ones are tried afresh."""
        self.status.refusal, self.status.is_ready, self._stream = reason, False, None
        context.ledger.add_block(self.name, block)
        self._incidents.rows += len(block)

    def _ready_stream(self, context: Context) -> Stream:
        """Return the stream of the present version, as it stands after the last row."""
        version, unit = context.version, self.status.unit
        digest = version.digest(unit)
        if self._stream and digest == self._digest:
            return self._stream
        self._detector = detector = version.detector(unit)
        self._digest, self._columns = digest, pd.Index(version.units[unit].channels)
        typical, sampling = detector.typical_score_, detector.conditioning_.sampling
        self._scale = typical, max(detector.threshold_ - typical, 1e-9)
        self.status.longest_step = sampling.longest_step if sampling else 0.0
        self._stream = self._restored(context)
        if self._stream is None:
            is_new = self.rows == self.status.recording_start
            self._stream = detector.stream() if is_new else self._warmed(context)
            saved = None if is_new else self._stream.save()
            context.ledger.set_stream(self.name, digest, self.rows, saved)
        elif set(self._stream.open_incidents()) != set(self._incidents.open):
            self._hand_over(self._stream, context)  # It was saved before there was a policy.
            context.ledger.set_stream(self.name, digest, self.rows, self._stream.save())
        return self._stream

    def _restored(self, context: Context) -> Stream | None:
        found = context.ledger.stream(self.name, self._digest)
        if found is None or found[0] < self.status.recording_start or self.status.refusal:
            return None
        row, saved = found
        since = self.kept(context, row)
        if row < self.rows and (since is None or since.first > row):
            return None
        stream = self._detector.stream(saved)
        if since:
            stream.answers(since.frame())
        return stream

    def _warmed(self, context: Context) -> Stream:
        """Return a new stream that has read the last rows, to go on where the old one stopped."""
        stream, first = self._detector.stream(), self.rows - self._detector.context_rows
        kept = self.kept(context, max(first, self.status.recording_start))
        if kept and not pd.isna(kept.values).all(axis=0).any():  # as a new channel would be
            stream.update(kept.frame())
        self._hand_over(stream, context)
        return stream

    def _hand_over(self, stream: Stream, context: Context) -> None:
        """Have a stream take over the open incidents. What else it has found becomes news."""
        incidents = self._incidents.open
        stream.restart_alarms(
            {n: one.level for n, one in incidents.items() if n in stream.channels}
        )
        for name in set(incidents) - set(stream.open_incidents()):
            self._record(incidents.pop(name), None, context, is_open=False)


def _by_channel(log: dict[str, Any] | None) -> dict[str, Any] | None:
    """Bring up to date a log of format 2, which held one open incident or none."""
    if log is None or not isinstance((log["open"] or {"last_row": 0}).get("last_row"), int):
        return log
    one = log["open"]
    return log | {"open": {Counter(one["causes"]).most_common(1)[0][0]: one} if one else {}}
