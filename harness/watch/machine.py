"""One machine: its rows, and the stream that scores them."""

import json
import sqlite3
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from sensorbench.adapters.conditioning.sampling import FEWEST_STEPS
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.expected import alarm_limits
from sensorbench.adapters.detectors.stream import SETTLING_ROWS, Stream
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets.reading.times import past_gap
from sensorbench.harness.watch.blocks import SEVERITY, Block
from sensorbench.harness.watch.incidents import MachineIncidents
from sensorbench.harness.watch.labels import accepted_severity
from sensorbench.harness.watch.ledger import Ledger, is_standing, sensors_of
from sensorbench.harness.watch.recent_rows import FEWEST_ROWS, LATE, RecentRows, RowOwner
from sensorbench.harness.watch.troubles import described
from sensorbench.harness.watch.versions import Version

SEEN_ROWS = 500
"""An acceptance keeps so many of its incident's latest rows, for later streams to judge by."""
BLOCK_ROWS = 10_000
"""At most. The ledger reads a block whole, and SQLite takes none of over 1 GB."""


@dataclass(frozen=True)
class Context:
    """What all machines share."""

    name: str
    version: Version
    ledger: Ledger
    recent: RecentRows

    @property
    def model(self) -> str:
        number = self.version.number
        return f"{self.name}, version {number}" if number.isdecimal() else self.name


@dataclass
class MachineStatus:
    """What the ledger holds of a machine, beside its logs."""

    unit: str
    run: str | None = None
    latest: list[float] = field(default_factory=list)
    """The time of its last row, if there is one."""
    jumps: list[list[float]] = field(default_factory=list)
    """Recent leaps in time: from when, to when, and up to which row they may prove wrong."""
    odd_steps: int = 0
    """How many of its latest steps in time were not that of training, less the setbacks."""
    wrong_step: str = ""
    completes_live_rows: bool = False
    """Of a late lane: its last row had readings that the live row of that time lacked."""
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
    changed: list[str] = field(default_factory=list)
    """The channels that have long differed, in alarm or not."""
    digest: str = ""
    """Of the model that scored its last rows."""
    called: dict[str, float] = field(default_factory=dict)
    """The departure of each open incident at its last call."""
    size: float = 0.0
    """The largest of those, as a multiple of its sensor's alarm limit."""


class Machine:
    def __init__(self, name: str, saved: dict[str, Any]) -> None:
        self.name, self.status = name, MachineStatus(**saved["status"])
        self._incidents = MachineIncidents(name, saved)
        self._stream: Stream | None = None
        self._digest = ""
        self._detector: Detector
        self._channels: tuple[str, ...]
        self._scale = 0.0, 1.0
        self._limits: dict[str, float] = {}
        self._may_tolerate = True
        """False spares a look at the ledger, once that has shown no acceptance to stand."""
        self.stored_at = time.monotonic()

    @property
    def rows(self) -> int:
        return self._incidents.log.rows

    @property
    def is_in_alarm(self) -> bool:
        return bool(self._incidents.names())

    def save(self, ledger: Ledger) -> None:
        ledger.set_machine(self.name, {"status": vars(self.status), **self._incidents.save()})

    def owner(self, version: Version) -> RowOwner:
        return RowOwner(self.name, version.units[self.status.unit], version.manifest.unit_column)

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
            status.heard, status.last_label = time.time(), block.label(len(block) - 1)
            status.is_silent = False
            if not np.isnan(block.seconds[-1]):
                status.latest = [float(block.seconds[-1])]
            starts: list[int] = []
            if longest := version.layout.max_gap:
                gaps = past_gap(block.steps(previous), longest)
                starts = (block.first + np.flatnonzero(gaps)).tolist()
            cuts = {*range(block.first, block.stop, BLOCK_ROWS), *starts, block.stop}
            for first, stop in pairwise(sorted(cuts)):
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

    def leave_incidents(self, context: Context) -> None:
        """End the open incidents, with no all-clear, as no rows will follow on from these."""
        for name in self._incidents.names():
            self._incidents.end(name, "unwatched", context.ledger)

    def accept(self, incident: sqlite3.Row, context: Context) -> None:
        """End an open incident whose change is harmless. It calls again if it grows by half."""
        stream, ledger = self._ready_stream(context), context.ledger
        name = self._incidents.name_of(incident["first_row"])
        is_followed = name in self._incidents.log.open and name in stream.open_incidents()
        repaired = max((each["row"] for each in ledger.repairs(self.name)), default=0)
        seen = self.kept(context, max(incident["first_row"], repaired, self.rows - SEEN_ROWS))
        text, numbers = seen.encode() if seen else (None, None)
        ledger.add(
            "acceptances",
            machine=self.name,
            incident=incident["id"],
            first_row=incident["first_row"],
            row=self.rows,
            channels=json.dumps(stream.members(name) if is_followed else sensors_of(incident)),
            reading=incident["reading"],
            expected=incident["expected"],
            severity=accepted_severity(seen),
            time=time.time(),
            text=text,
            numbers=numbers,
        )
        if is_followed:
            stream.accept(name)
        self._incidents.end(name, "accepted", ledger)
        self._may_tolerate = True
        self._note_calls(stream)
        ledger.set_stream(self.name, self._digest, self.rows, stream.save())

    def repair(self, remark: str, context: Context) -> None:
        """Start afresh. Nothing stays accepted, and an open incident ends once its readings do."""
        ledger, status = context.ledger, self.status
        ledger.add(
            "repairs",
            machine=self.name,
            row=self.rows,
            label=status.last_label,
            seconds=status.latest[-1] if status.latest else None,
            time=time.time(),
            remark=remark,
        )
        statement = "UPDATE acceptances SET stop_row = ? WHERE machine = ? AND stop_row IS NULL"
        ledger.run(statement, self.rows, self.name)
        self._end_recording(context)

    def drop_stream(self, context: Context) -> None:
        """Have a new stream judge the next rows. It takes over the incidents and acceptances."""
        self._stream = None
        context.ledger.set_stream(self.name, "", self.rows, None)

    def _end_recording(self, context: Context) -> None:
        status = self.status
        if 0 < self.rows - status.recording_start < 2 * SETTLING_ROWS:  # See `Stream._step`.
            limits = self._limits
            status.called = {
                n: size for n, size in status.called.items() if size >= limits.get(n, 0)
            }
        status.recording_start = self.rows
        self.drop_stream(context)

    def store(self, context: Context, most_bytes: int) -> None:
        """Move its rows from the ledger to files, and save its stream.

        A stream is far larger than the few rows that are always kept, and can read those again.
        """
        self.stored_at, ledger = time.monotonic(), context.ledger
        context.recent.store(self.owner(context.version), self.rows, most_bytes)
        self.status.stored_rows = self.rows
        with ledger.transaction():
            if self._stream and self.rows - ledger.stream_row(self.name) >= FEWEST_ROWS:
                ledger.set_stream(self.name, self._digest, self.rows, self._stream.save())
            ledger.remove_blocks(self.name)
            self.save(ledger)

    def _score(self, block: Block, context: Context) -> bool:
        ledger, status = context.ledger, self.status
        try:
            stream = self._ready_stream(context)
            answers = block.answered_by(stream)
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
        changed = answers.changed[-1].tolist()
        status.refusal, status.changed = "", list(compress(block.channels, changed))
        kept = partial(self.kept, context)
        self._incidents.follow(block, answers, kept, ledger, context.version.number)
        self._note_calls(stream)
        if self._may_tolerate:
            self._end_undone_acceptances(stream, ledger)
        return True

    def _end_undone_acceptances(self, stream: Stream, ledger: Ledger) -> None:
        standing = list(filter(is_standing, ledger.acceptances(self.name)))
        self._may_tolerate = bool(standing)
        for each in standing:
            if not stream.is_tolerating(json.loads(each["channels"])):
                ledger.update("acceptances", each["id"], stop_row=self.rows)

    def _note_calls(self, stream: Stream) -> None:
        self.status.called = called = stream.called_departures()
        sizes = (size / self._limits[name] for name, size in called.items())
        self.status.size = max(sizes, default=0.0)

    def _refuse(self, block: Block, reason: str, context: Context) -> None:
        """Keep the rows, as training on them may be the remedy. The next ones are tried afresh."""
        self.status.refusal, self.status.is_ready, self._stream = reason, False, None
        context.ledger.add_block(self.name, block)
        self._incidents.log.rows += len(block)

    def _ready_stream(self, context: Context) -> Stream:
        """Return the stream of the present version, as it stands after the last row."""
        version, unit = context.version, self.status.unit
        digest = version.digest(unit)
        if self._stream and digest == self._digest:
            return self._stream
        self._detector = detector = version.detector(unit)
        self._digest, self._channels = digest, tuple(version.units[unit].channels)
        typical, sampling = detector.typical_score_, detector.conditioning_.sampling
        self._scale = typical, max(detector.threshold_ - typical, 1e-9)
        self.status.longest_step = sampling.longest_step if sampling else 0.0
        if detector.adapt:
            self._limits = dict(zip(self._channels, alarm_limits(detector).tolist(), strict=True))
        if self.status.digest not in ("", digest):
            self._incidents.inherit()
        self.status.digest = digest
        restored = self._restored(context)
        stream = restored or self._warmed(context)
        # One that was saved before there was a policy knows no incident and no acceptance.
        is_out_of_step = set(stream.open_incidents()) != set(self._incidents.log.open) or any(
            is_standing(each) and not each["text"] for each in context.ledger.acceptances(self.name)
        )
        if not restored or is_out_of_step:
            is_blank = not self._hand_over(stream, context)
            is_blank &= self.rows == self.status.recording_start
            saved = None if is_blank else stream.save()
            context.ledger.set_stream(self.name, digest, self.rows, saved)
        self._stream = stream
        return stream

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
            since.answered_by(stream)
        return stream

    def _warmed(self, context: Context) -> Stream:
        """Return a new stream that has read the last rows, to go on where the old one stopped."""
        stream, first = self._detector.stream(), self.rows - self._detector.context_rows
        kept = self.kept(context, max(first, self.status.recording_start))
        if kept and not pd.isna(kept.values).all(axis=0).any():  # as a new channel would be
            try:
                stream.update(kept.frame())
            except ModelError:  # Its last few do for judging the step of a single new row.
                stream = self._detector.stream()
                with suppress(ModelError):
                    stream.update(kept.between(kept.stop - FEWEST_STEPS, kept.stop).frame())
        return stream

    def _hand_over(self, stream: Stream, context: Context) -> bool:
        """Give a stream the open incidents and the acceptances, and tell whether there were any.

        Whatever else it has found becomes news.
        """
        ledger, incidents = context.ledger, self._incidents.log.open
        levels = {name: one.level for name, one in incidents.items() if name in stream.channels}
        stream.restart_alarms(levels, self.status.called)
        for name in set(incidents) - set(stream.open_incidents()):
            if name in stream.channels:  # A fixed model follows only one.
                self._incidents.hold(name)
            else:
                self._incidents.end(name, "unwatched", ledger)
        standing = list(filter(is_standing, ledger.acceptances(self.name.removesuffix(LATE))))
        for each in standing:
            seen, is_needed = self._seen(each, context), False
            with suppress(ModelError):
                channels = json.loads(each["channels"])
                is_needed = seen is not None and stream.tolerate(seen.frame(), channels)
            ledger.update("acceptances", each["id"], is_learned=not is_needed)
        return bool(incidents or standing)

    def _seen(self, acceptance: sqlite3.Row, context: Context) -> Block | None:
        """Return the rows that were accepted. Format 2 kept none, and its latest stand for them."""
        if acceptance["text"]:
            seen = Block.decode(0, acceptance["text"], acceptance["numbers"])
            return seen.with_channels(self._channels)
        owner = replace(self.owner(context.version), machine=acceptance["machine"])
        if not (rows := context.recent.rows(owner, acceptance["first_row"], acceptance["row"])):
            return None
        is_covered = rows.answers[:, SEVERITY] <= acceptance["severity"]
        if not (seen := rows.take(np.flatnonzero(is_covered)[-SEEN_ROWS:].tolist())):
            return None
        text, numbers = seen.encode()
        context.ledger.update("acceptances", acceptance["id"], text=text, numbers=numbers)
        return seen
