"""Rounds: all that waits in the inbox is scored, machine by machine, in one transaction."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sensorbench.harness.text import printable_line
from sensorbench.harness.watch import notices
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.intake import Arrivals, Intake
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.silence import Silence
from sensorbench.harness.watch.troubles import ENGINE, Troubles, log
from sensorbench.harness.watch.versions import Version

ROUND_BYTES = 24 * 2**20
"""A call on a machine's stream costs as much as 50 rows in it. So under load the rounds grow, up
to this, until they keep pace."""
GATHERING_SECONDS = 0.1
"""Rows that come one by one wait this long for company, unless someone waits for them."""
STORING_ROWS, STORING_SECONDS = 5_000, 300.0
"""After either, a machine's rows move to files and its stream is saved."""
MOST_MACHINES = 10_000
KEPT_REMARKS = 10
FILES = "recent rows"


class Engine:
    def __init__(
        self, context: Context, options: Options, inbox: Inbox, troubles: Troubles
    ) -> None:
        self.context, self._options = context, options
        self._inbox, self._troubles = inbox, troubles
        self._silence = Silence(options.silence_seconds)
        self._lock, self._progress = threading.RLock(), threading.Condition()
        self._hurry = threading.Event()
        self._logged: dict[object, float] = {}
        self._is_stale = False
        self.machines: dict[str, Machine] = {}
        self._load()
        self.switch(context.version)

    @contextmanager
    def paused(self) -> Iterator[Context]:
        """Hold the rounds. After an error, memory is read from the ledger again."""
        with self._lock:
            if self._is_stale:
                self._load()
            self._is_stale = True
            yield self.context
            self._is_stale = False

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if self.done == self._inbox.last:
                self._inbox.has_news.wait(0.25)
                self._hurry.wait(GATHERING_SECONDS)
            self._inbox.has_news.clear()
            self._hurry.clear()
            try:
                self.step()
                self._troubles.clear(ENGINE)
            except Exception as error:  # such as a full disk. The rows stay in the inbox.
                self._troubles.report(ENGINE, error)
                stopping.wait(2)
            time.sleep(0.001)  # lets a thread that waits for the lock have it

    def step(self) -> None:
        """Score what has come, look for silence, and store the machines that are due."""
        began = time.monotonic()
        with self.paused():
            self._round()
            if self._inbox.waiting_bytes < ROUND_BYTES:  # else their rows may be in the queue
                self._silence.check(self.machines.values(), self.context)
        # A whole fleet comes due at once, and must not hold up the next round for long.
        deadline = time.monotonic() + max(0.2, (time.monotonic() - began) / 3)
        with self.paused():
            for machine in sorted(filter(_is_due, self.machines.values()), key=_stored_at):
                self.store(machine)
                if time.monotonic() > deadline:
                    break

    def catch_up(self, seconds: float) -> bool:
        """Wait until all rows that have been acknowledged are scored. Tell whether they are."""
        last = self._inbox.last
        if self.done < last:
            self._hurry.set()
        with self._progress:
            return self._progress.wait_for(lambda: self.done >= last, seconds)

    def switch(self, version: Version) -> None:
        """Score all further rows with this version. Open incidents and changes go on."""
        with self.paused():
            before, context = self.context.version, replace(self.context, version=version)
            intake = Intake(context, self._options.unit)
            first_unit = version.manifest.units[0].name
            context.recent.describe(context.name, version, version.detector(first_unit))
            with context.ledger.transaction():
                context.ledger.set_fact("version", version.folder.name)
                if not version.is_fleet:
                    for machine in self.machines.values():
                        machine.status.unit = first_unit
                        machine.save(context.ledger)
                elif lost := sorted(
                    (before.units.keys() - version.units.keys()) & self.machines.keys()
                ):
                    context.ledger.tell(notices.dropped(context.model, lost))
            self.context, self.intake = context, intake

    def store(self, machine: Machine) -> None:
        """Rows that cannot be written stay in the ledger, and scoring goes on."""
        version = self.context.version
        if machine.status.unit not in version.units:
            machine.stored_at = time.monotonic()
            return
        share = self._options.kept_bytes // max(len(version.units), len(self.machines))
        try:
            machine.store(self.context, share)
            self._troubles.clear(FILES)
        except sqlite3.Error:
            raise
        except Exception as error:
            self._troubles.report(FILES, error)

    def store_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with self.paused():
            for machine in self.machines.values():
                if machine.rows > machine.status.stored_rows and time.monotonic() < deadline:
                    self.store(machine)

    def _load(self) -> None:
        ledger = self.context.ledger
        self.done: int = ledger.fact("done", 0)
        self.intake = Intake(self.context, self._options.unit)
        self.machines = {key: Machine(key, saved) for key, saved in ledger.machines().items()}

    def _round(self) -> None:
        messages, last = self._inbox.after(self.done, ROUND_BYTES)
        if not messages:
            return
        ledger = self.context.ledger
        with ledger.transaction():
            arrivals = self.intake.read(messages)
            self._score(arrivals)
            ledger.set_fact("counts", Counter(ledger.fact("counts", {})) + arrivals.counts)
            self._remark(arrivals.remarks)
            ledger.set_fact("done", last)
        self._inbox.remove_up_to(last)
        with self._progress:
            self.done = last
            self._progress.notify_all()

    def _score(self, arrivals: Arrivals) -> None:
        context, heard_again = self.context, []
        for (name, unit, run), blocks in arrivals.blocks.items():
            if name not in self.machines:
                if len(self.machines) >= max(MOST_MACHINES, len(context.version.units)):
                    reason = f"{name[:60]!r} would be more than {MOST_MACHINES:,} machines."
                    arrivals.skip(sum(map(len, blocks)), reason)
                    continue
                self.machines[name] = Machine(name, {"status": {"unit": unit}})
            machine = self.machines[name]
            rows_before, machine.status.unit = machine.rows, unit
            arrivals.counts += machine.take(Block.joined(blocks), run, context)
            if machine.status.is_silent and machine.rows > rows_before:
                machine.status.is_silent = False
                heard_again.append(name)
            machine.save(context.ledger)
        with_rows = {sender.machine for sender in arrivals.blocks}
        for name in arrivals.late.keys() & self.machines.keys():
            self.machines[name].count_late(arrivals.late[name], name not in with_rows)
            self.machines[name].save(context.ledger)
        if heard_again:
            context.ledger.tell(notices.heard_again(context.model, heard_again))

    def _remark(self, remarks: dict[object, str]) -> None:
        """Keep the latest remarks for the page. The log gets one of each kind a minute."""
        if not remarks:
            return
        ledger, now = self.context.ledger, time.time()
        texts = [printable_line(text[:300]) for text in remarks.values()]
        older = [each for each in ledger.fact("remarks", []) if each["text"] not in texts]
        newer = [{"time": now, "text": text} for text in texts]
        ledger.set_fact("remarks", (newer + older)[:KEPT_REMARKS])
        for kind, text in zip(remarks, texts, strict=True):
            if now - self._logged.get(kind, 0) > 60:
                self._logged[kind] = now
                log.warning("%s", text)


def _is_due(machine: Machine) -> bool:
    waiting, age = machine.rows - machine.status.stored_rows, time.monotonic() - machine.stored_at
    return waiting > 0 and (age > STORING_SECONDS or (waiting >= STORING_ROWS and age > 2))


def _stored_at(machine: Machine) -> float:
    return machine.stored_at
