"""Rounds: all that waits in the inbox is scored, machine by machine, in one transaction."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter

from sensorbench.datasets.reading.batches import Batch
from sensorbench.harness.text import printable_line
from sensorbench.harness.watch import notices
from sensorbench.harness.watch.blind_machines import BlindMachines
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.dispatch import dispatch
from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.intake import Arrivals, Intake
from sensorbench.harness.watch.late_rows import Lanes
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.troubles import ENGINE, Troubles, described, log
from sensorbench.harness.watch.versions import Version

ROUND_BYTES = 64 * 2**20
"""A call on a machine's stream costs as much as 50 rows in it. So under load the rounds grow, up
to this, until they keep pace."""
GATHERING_SECONDS, GATHERING_BYTES = 0.1, 2**20
"""Fewer bytes of rows wait this long for company, unless someone waits for them."""
STORING_ROWS, STORING_SECONDS = 5_000, 300.0
"""After either, a machine's rows move to files and its stream is saved."""
MOST_MACHINES = 10_000
KEPT_REMARKS = 10
FILES = "recent rows"
LEAST_ROOM = 0.25
"""The share of `--keep` that recent rows get, however much the databases take."""


class Engine:
    def __init__(
        self, context: Context, options: Options, inbox: Inbox, troubles: Troubles
    ) -> None:
        self.context, self._options = context, options
        self._inbox, self._troubles = inbox, troubles
        self._started, self._database_bytes = time.time(), 0
        self._lock, self._progress = threading.RLock(), threading.Condition()
        self._hurry = threading.Event()
        self._logged: dict[object, float] = {}
        self._is_stale = self._is_stopping = False
        self.is_review, self.stepped_at = options.is_review, time.monotonic()
        self.machines: dict[str, Machine] = {}
        self._load()
        self._measure_databases()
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
            if self._inbox.waiting_bytes < GATHERING_BYTES:
                self._hurry.wait(GATHERING_SECONDS)
            self._inbox.has_news.clear()
            self._hurry.clear()
            try:
                self.step()
                self._report(self._inbox.failure)
            except Exception as error:  # such as a full disk. The rows stay in the inbox.
                self._report(error)
                stopping.wait(2)
            time.sleep(0.001)  # lets a thread that waits for the lock have it
        self._is_stopping = True

    def step(self) -> None:
        """Score what has come, look for silence, and store the machines that are due."""
        self.stepped_at = began = time.monotonic()
        with self.paused():
            self._round()
        # A whole fleet comes due at once, and must not hold up the next round for long.
        deadline = time.monotonic() + max(0.2, (time.monotonic() - began) / 3)
        with self.paused():
            due = sorted(filter(_is_due, self.machines.values()), key=attrgetter("stored_at"))
            for machine in due:
                self.store(machine)
                if time.monotonic() > deadline:
                    break
            if due:
                self._measure_databases()

    @property
    def waiting_rows(self) -> int:
        """Rows, or readings of a long table, that wait for missing ones."""
        return self._lanes.waiting_rows + self.intake.waiting_readings

    def blind(self) -> dict[str, str]:
        """Return why each machine that is not being scored is not."""
        return {name: reason.why for name, reason in self._blind_machines.reasons.items()}

    def score_all(self, seconds: float) -> None:
        """Catch up, and end the wait of whole rows for missing ones, as someone waits for them."""
        if self.catch_up(seconds) and self._lanes.waiting_rows:
            with suppress(sqlite3.Error, OSError), self.paused():  # The next round reports these.
                self._round(is_hurried=True)

    def score_history(self, batch: Batch) -> None:
        """Score a whole file's rows. Call it while `paused`, within the ledger's transaction."""
        ledger, arrivals = self.context.ledger, Arrivals()
        self.intake.add(batch, arrivals, [])
        self._score(arrivals)
        self._lanes.release(arrivals, is_hurried=True)
        ledger.set_fact("counts", Counter(ledger.fact("counts", {})) + arrivals.counts)
        if arrivals.counts["bad"] or arrivals.counts["unknown"]:
            self._remark(arrivals.remarks)

    def catch_up(self, seconds: float) -> bool:
        """Wait until all rows that have been acknowledged are scored. Tell whether they are."""
        last = self._inbox.last
        if self.done < last:
            self._hurry.set()
        with self._progress:
            return self._progress.wait_for(lambda: self.done >= last, seconds)

    def switch(self, version: Version) -> None:
        """Score all further rows with this version. Open incidents go on."""
        with self.paused():
            context = replace(self.context, version=version)
            intake = Intake(context, self._options)
            first_unit = version.manifest.units[0].name
            context.recent.describe(context.name, version, version.detector(first_unit))
            with context.ledger.transaction():
                context.ledger.set_fact("version", version.folder.name)
                if not version.is_fleet:
                    for machine in self.machines.values():
                        machine.status.unit = first_unit
                        machine.save(context.ledger)
            self.context = context
            self._use(intake)

    def store(self, machine: Machine) -> None:
        """Rows that cannot be written stay in the ledger, and scoring goes on."""
        version = self.context.version
        if machine.status.unit not in version.units:
            machine.stored_at = time.monotonic()
            return
        keep = self._options.kept_bytes
        room = max(keep - self._database_bytes, int(LEAST_ROOM * keep))
        share = room // max(len(version.units), len(self.machines))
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
            self._measure_databases()

    def _load(self) -> None:
        ledger = self.context.ledger
        self.done: int = ledger.fact("done", 0)
        self.machines = {key: Machine(key, saved) for key, saved in ledger.machines().items()}
        self._use(Intake(self.context, self._options))

    def _use(self, intake: Intake) -> None:
        context, options, self.intake = self.context, self._options, intake
        self._lanes = Lanes(context, self.machines, options.wait_seconds, intake.forget)
        self._blind_machines = BlindMachines(context, options, self._troubles, self._started)

    def _measure_databases(self) -> None:
        databases = self.context.ledger, self._inbox.database
        for database in databases:
            if database.size() > self._options.kept_bytes // 20:
                database.shrink()
        self._database_bytes = sum(database.size() for database in databases)

    def _report(self, error: Exception | None) -> None:
        """Tell people when nothing can be stored or scored, and when that is over."""
        troubles, model = self._troubles, self.context.model
        was_halted = ENGINE in troubles.present()
        if error:
            troubles.report(ENGINE, why := f"No machine is scored: {described(error)}")
        else:
            troubles.clear(ENGINE)
        if bool(error) != was_halted:
            notice = notices.halted(model, why) if error else notices.resumed(model)
            troubles.unstored.append((time.time(), notice))

    def _round(self, is_hurried: bool = False) -> None:
        messages, last = self._inbox.after(self.done, ROUND_BYTES)
        ledger = self.context.ledger
        with ledger.transaction():
            # While more is in the inbox, the rows that seem to be missing may be there.
            is_drained = self._inbox.waiting_bytes < ROUND_BYTES
            arrivals = self.intake.read(messages, is_drained)
            self._score(arrivals)
            if is_drained:
                self._lanes.release(arrivals, is_hurried)
            self._blind_machines.count_bad_rows(arrivals)
            if (is_drained or arrivals.counts["bad"]) and not self.is_review:
                self._blind_machines.check(self.machines, is_drained)
            if +arrivals.counts:
                ledger.set_fact("counts", Counter(ledger.fact("counts", {})) + arrivals.counts)
            self._remark(arrivals.remarks)
            if not self.is_review:
                dispatch(self.context, self._options, self.machines, not self._is_stopping)
            if messages:
                ledger.set_fact("done", last)
        if messages:
            self._inbox.remove_up_to(last)
        with self._progress:
            self.done = last
            self._progress.notify_all()

    def _score(self, arrivals: Arrivals) -> None:
        for sender, blocks in arrivals.blocks.items():
            if (name := sender.machine) not in self.machines:
                if len(self.machines) >= max(MOST_MACHINES, 2 * len(self.context.version.units)):
                    reason = f"{name[:60]!r} would be more than {MOST_MACHINES:,} machines."
                    arrivals.skip(sum(map(len, blocks)), reason)
                    continue
                self.machines[name] = Machine(name, {"status": {"unit": sender.unit}})
            self._lanes.take(sender, Block.joined(blocks), arrivals)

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
