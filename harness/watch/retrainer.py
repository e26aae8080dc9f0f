"""`--retrain`: new models by the rule of retraining, made beside the scoring and registered.

The watch takes them up as it does any new champion.
"""

import tempfile
import threading
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets.reading.names import counted
from sensorbench.datasets.reading.times import past_gap
from sensorbench.datasets.records import Recording
from sensorbench.harness.errors import UsageError
from sensorbench.harness.evaluation.next_model import NextModel, next_model, remembered_rows
from sensorbench.harness.evaluation.retraining import History
from sensorbench.harness.metrics.machines import named
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.watch.agreements import agreements
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.notices import Notice
from sensorbench.harness.watch.recent_rows import is_late
from sensorbench.harness.watch.troubles import Troubles, described, log

RETRAINING, MARKS = "--retrain", "retrained"
"""Its name among the troubles, and the ledger's fact of where each machine's period began."""
NEARLY = 0.9
"""Machines that are this far into their period go with one that is due, and share its version."""
RETRY_SECONDS = 600.0


class Retrainer:
    def __init__(self, engine: Engine, schedule: Schedule, troubles: Troubles) -> None:
        self._engine, self._schedule, self._troubles = engine, schedule, troubles
        self._made: str | None = None
        """The version from which the last was made. The watch must have moved on from it."""
        if schedule.is_time and not engine.context.version.has_times:
            raise UsageError("This model's rows have no times. Give --retrain a number of rows.")

    def run(self, pause: float, stopping: threading.Event) -> None:
        wait = pause
        while not stopping.wait(wait):
            try:
                self.step(stopping)
                self._troubles.clear(RETRAINING)
                wait = pause
            except Exception as error:  # such as a registry that is away. The champion goes on.
                self._troubles.report(RETRAINING, f"Not retrained. {described(error)}")
                wait = min(4 * wait, RETRY_SECONDS)

    def step(self, stopping: threading.Event) -> None:
        """Retrain the machines that are due."""
        context = self._engine.context
        if context.version.number == self._made or not (due := self._due()):
            return
        renewals: dict[str, NextModel] = {}
        marks: dict[str, float] = {}
        for unit, machines in due.items():
            marks |= {self._key(machine.name): self._position(machine) for machine in machines}
            renewals[unit] = NextModel(None, "several machines share its model")
            if len(machines) == 1:
                renewals[unit] = self._renew(machines[0], context)
            if stopping.is_set():
                return
        successors = {unit: each.model for unit, each in renewals.items() if each.model}
        if successors:
            if not _promote(context, successors):
                return  # Someone has promoted another version. It is retrained in its turn.
            self._made = context.version.number
        kept = {unit: each.reason for unit, each in renewals.items() if not each.model}
        log.info("Retrained %s of %d", counted(len(successors), "machine"), len(renewals))
        with self._engine.paused() as now, now.ledger.transaction():
            now.ledger.set_fact(MARKS, now.ledger.fact(MARKS, {}) | marks)
            if kept:
                title = f"{context.name}: {counted(len(kept), 'machine')} not retrained"
                now.ledger.tell(Notice("info", title, f"The present model stays: {named(kept)}."))

    def _key(self, name: str) -> str:
        return f"{'time' if self._schedule.is_time else 'rows'} {name}"

    def _position(self, machine: Machine) -> float:
        return max(machine.status.latest, default=0.0) if self._schedule.is_time else machine.rows

    def _due(self) -> dict[str, list[Machine]]:
        """Return the machines to retrain, by their units."""
        shares, units = {}, defaultdict(list)
        with self._engine.paused() as context:
            marks = context.ledger.fact(MARKS, {})
            known = dict(marks)
            for name, machine in self._engine.machines.items():
                is_placed = machine.status.latest or not self._schedule.is_time
                if is_late(name) or machine.status.unit not in context.version.units:
                    continue
                units[machine.status.unit].append(machine)
                if is_placed and machine.rows:
                    if (key := self._key(name)) not in marks:
                        marks[key] = self._beginning(machine, context)
                    marks[key] = min(marks[key], now := self._position(machine))  # a clock set back
                    shares[name] = (now - marks[key]) / self._schedule.length
            if marks != known:
                context.ledger.set_fact(MARKS, marks)
        if max(shares.values(), default=0) < 1:
            return {}
        return {
            unit: own
            for unit, own in units.items()
            if any(shares.get(machine.name, 0) >= NEARLY for machine in own)
        }

    def _beginning(self, machine: Machine, context: Context) -> float:
        """Return where its first period began: at its first row, or long ago if that is gone."""
        first = machine.kept(context, 0, 1) if self._schedule.is_time else None
        return float(np.nan_to_num(first.seconds[0])) if first else 0.0

    def _renew(self, machine: Machine, context: Context) -> NextModel:
        champion = context.version.whole_detector(machine.status.unit)
        sampling = champion.conditioning_.sampling
        count = remembered_rows(champion, self._schedule.rows(sampling.step if sampling else None))
        history = self._history(machine, count, in_time=sampling is not None)
        return (
            next_model(champion, history) if history else NextModel(None, "its rows are not kept")
        )

    def _history(self, machine: Machine, count: int, in_time: bool) -> History | None:
        with self._engine.paused() as context:
            ledger, name = context.ledger, machine.name
            if not (block := machine.kept(context, machine.rows - count)):
                return None
            in_time &= not np.isnan(block.seconds).any()
            incidents, _ = ledger.periods(name, block.first, block.stop)
            agreed, repairs = agreements(ledger, name, in_time), ledger.repairs(name)
        labels = np.zeros(len(block), np.int8)
        for each in (each for each in incidents if each["mark"] == "true"):
            labels[max(each["first_row"] - block.first, 0) : each["last_row"] + 1 - block.first] = 1
        repaired = max((each["row"] for each in repairs), default=0)
        is_alarmed = any(each["open"] and each["first_row"] >= repaired for each in incidents)
        rows = block.frame().reset_index(drop=True)
        whole = Recording(name, rows, block.seconds if in_time else None, labels)
        clock, cuts = np.arange(block.first, block.stop, dtype=float), np.empty(0, np.intp)
        if in_time:
            clock, steps = np.maximum.accumulate(block.seconds), np.diff(block.seconds)
            longest = context.version.layout.max_gap
            cuts = np.flatnonzero((steps < 0) | (past_gap(steps, longest) if longest else False))
        edges = pairwise([0, *(int(cut) + 1 for cut in cuts), len(block)])
        return History([whole.cut(*each) for each in edges], clock, agreed, is_alarmed)


def _promote(context: Context, successors: dict[str, Detector]) -> bool:
    """Register the new models beside the others and make them champion, unless that has moved."""
    # Imported here, as MLflow takes seconds, and a watch that restarts need not wait for it.
    from sensorbench.harness.registry import fleet_update, promotion, registration
    from sensorbench.harness.registry.access import require_may_promote
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store, tempfile.TemporaryDirectory() as scratch:
        require_may_promote(store, context.name)
        fleet = fleet_update.find_fleet(store, context.name, Path(scratch), goes_on=False)
        if fleet is None or str(fleet.champion) != context.version.number:
            return False
        entry = fleet_update.with_retrained_units(store, fleet, successors)
        version = registration.register(store, entry, context.name, None).version
        why = f"a watch retrained {counted(len(successors), 'machine')}, and each passed the gate"
        return promotion.succeed(store, context.name, int(context.version.number), version, why)
