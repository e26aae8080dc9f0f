"""Each machine has two lanes: one for its live rows, and one for those that come too late.

The late lane is a `Machine` of its own, with its own stream, incidents and rows. So nothing in it
can end a live incident.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.conditioning.sampling import CHANGED_STEPS
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.stream import minds_step
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.intake import Arrivals, Sender
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.options import WAIT_SECONDS
from sensorbench.harness.watch.recent_rows import LATE, is_late
from sensorbench.harness.watch.row_order import KnownRows, RowTiming, WaitingRows, Waits

HOUR, DAY = 3600.0, 86_400.0
STRAY_ROWS, WILD_ROWS = 3, 100
"""A jump in time was a fault of the clock if the earlier times go on within so many rows: the
first for a jump of hours, which an outage and its backfill resemble, the second for one of days."""
LATE_LANE_SECONDS, LATE_SENSOR_SECONDS = 300.0, 2 * DAY
"""A late lane may end when it has had no row for so long: the first after whole rows, the second
after some sensors' readings, of which the live rows show nothing and which may come daily."""
STEP_SETBACK = 4
"""One right step in time undoes so many odd ones, so that lost rows are no new sampling step."""


class Lanes:
    """Decides which stream scores a row, and when. Call it within the ledger's transaction."""

    def __init__(
        self,
        context: Context,
        machines: dict[str, Machine],
        wait: float | None,
        forget: Callable[[str], None],
    ) -> None:
        """`forget` tells the readers that a machine's time has gone back."""
        self._context, self._machines, self._wait, self._forget = context, machines, wait, forget
        self._queues = {name: WaitingRows(rows) for name, rows in context.ledger.waiting().items()}
        self._detectors: dict[str, Detector] = {}
        self._is_long = bool(context.version.schema and context.version.schema.roles.sensor)

    @property
    def waiting_rows(self) -> int:
        return sum(len(queue.rows or ()) for queue in list(self._queues.values()))

    def take(self, sender: Sender, block: Block, arrivals: Arrivals) -> None:
        machine = self._machines[sender.machine]
        status, has_times = machine.status, not np.isnan(block.seconds).any()
        status.unit = sender.unit
        is_new_run = bool(sender.run and status.run and sender.run != status.run)
        if is_new_run or not has_times:
            self._pass_on(machine, None, arrivals, Waits(0, 0))
        if is_new_run:
            machine.begin_anew(self._context)
        status.run = sender.run or status.run
        if has_times:
            self._pass_on(machine, self._live_rows(machine, block, arrivals), arrivals)
        else:
            self._score(machine, block, arrivals)
        machine.save(self._context.ledger)

    def release(self, arrivals: Arrivals, is_hurried: bool) -> None:
        """Score the rows that have waited long enough, and end the late lanes that lie idle.

        In a hurry, only the rows that come in parts go on waiting.
        """
        for name, queue in list(self._queues.items()):
            machine = self._machines[name]
            if machine.status.unit not in self._context.version.units:
                continue
            wait = self._wait_of(machine)
            if is_hurried or queue.waited >= wait:
                self._pass_on(machine, None, arrivals, Waits(0 if is_hurried else wait, wait))
                machine.save(self._context.ledger)
        for name, lane in self._machines.items():
            if is_late(name) and lane.status.latest and self._is_over(lane):
                lane.leave_incidents(self._context)
                lane.begin_anew(self._context)
                lane.save(self._context.ledger)

    def _is_over(self, lane: Machine) -> bool:
        """Tell whether a late lane lies idle, and live rows have since shown no fault."""
        live, heard = self._live(lane), lane.status.heard
        limit = LATE_SENSOR_SECONDS if lane.status.completes_live_rows else LATE_LANE_SECONDS
        is_judged = live.status.heard > heard and live.status.is_ready
        return time.time() - heard > limit and is_judged and not live.is_in_alarm

    def _live_rows(self, machine: Machine, block: Block, arrivals: Arrivals) -> Block:
        """Return the rows that come in time. Count the others, or give them to the late lane."""
        if not (block.seconds <= _last_time(machine)).any():
            return block
        self._undo_wrong_jump(machine, block)
        last = _last_time(machine)
        old = block.take(np.flatnonzero(block.seconds <= last).tolist())
        is_copy = self._known(machine, old).copies_in(old)
        is_late_row = old.seconds < last
        if not self._timing(machine).is_coarse:
            is_late_row |= pd.isna(old.values).any(axis=1)  # more readings for the last row
        elif not is_copy[is_late_row].any():
            is_copy[:] = False
        is_late_row &= ~is_copy
        is_live = block.seconds > last
        is_live[~is_live] = ~is_copy & ~is_late_row
        _count(machine, arrivals, Counter(repeated=int(is_copy.sum())))
        if is_late_row.any():
            machine.status.sends_late_rows = True
            self._take_late(machine, old.take(np.flatnonzero(is_late_row).tolist()), arrivals)
        return block.take(np.flatnonzero(is_live).tolist())

    def _take_late(self, machine: Machine, rows: Block, arrivals: Arrivals) -> None:
        context, name = self._context, machine.name + LATE
        is_recent = rows.seconds >= context.recent.kept_since(machine.owner(context.version))
        if too_old := int((~is_recent).sum()):
            reason = "Rows older than all that are kept may have been scored, and were left out."
            arrivals.skip(too_old, reason, is_anyones=False)
        if is_recent.any():
            if name not in self._machines:
                self._machines[name] = Machine(name, {"status": {"unit": machine.status.unit}})
            lane = self._machines[name]
            self._pass_on(lane, rows.take(np.flatnonzero(is_recent).tolist()), arrivals)
            lane.save(context.ledger)

    def _pass_on(
        self,
        lane: Machine,
        block: Block | None,
        arrivals: Arrivals,
        waits: Waits | None = None,
    ) -> None:
        """Add rows to the lane's queue, and score those that need not wait."""
        if not block and lane.name not in self._queues:
            return
        queue, timing = self._queues.pop(lane.name, None) or WaitingRows(), self._timing(lane)
        was_waiting = bool(queue.rows)
        if block and (copies := queue.add(block, timing)):
            _count(self._live(lane), arrivals, Counter(repeated=copies))
        waits = waits or Waits(self._wait_of(lane), self._wait_of(lane))
        if self._is_long and not is_late(lane.name):  # Its readings have waited already.
            waits = waits._replace(for_readings=0)
        due = queue.release(_last_time(lane), timing, waits)
        if queue.rows:
            self._queues[lane.name] = queue
        if queue.rows or was_waiting:
            self._context.ledger.set_waiting(lane.name, queue.rows)
        if due and is_late(lane.name):
            self._score_late(lane, due, arrivals)
        elif due:
            self._note_jumps(lane, due)
            self._score(lane, due, arrivals)

    def _score(self, machine: Machine, block: Block, arrivals: Arrivals) -> None:
        machine.status.sends_late_rows, last = False, _last_time(machine)
        _count(machine, arrivals, machine.take(block, self._context))
        self._note_steps(machine, block.steps(last))

    def _note_steps(self, machine: Machine, steps: Floats) -> None:
        """A stream refuses a wrong step only at its start. Later, it would score on in silence."""
        status, detector = machine.status, self._detector(machine)
        if not ((sampling := detector.conditioning_.sampling) and minds_step(detector)):
            status.odd_steps, status.wrong_step = 0, ""
            return
        are_odd = sampling.odd_runs(steps := steps[steps > 0]) != 0
        if not (status.odd_steps or are_odd.any()):
            return
        for step, is_odd in zip(steps.tolist(), are_odd.tolist(), strict=True):
            count = status.odd_steps + (1 if is_odd else -STEP_SETBACK)
            status.odd_steps = min(max(count, 0), CHANGED_STEPS)
            if not status.odd_steps:
                status.wrong_step = ""
            elif count >= CHANGED_STEPS and not (status.wrong_step or status.refusal):
                status.wrong_step = (
                    f"The rows come {step:.3g} s apart, and the model was trained with "
                    f"{sampling.step:.3g} s, so it may miss faults. Mend the sender, or retrain."
                )

    def _score_late(self, lane: Machine, block: Block, arrivals: Arrivals) -> None:
        context, live, timing = self._context, self._live(lane), self._timing(lane)
        known, start = self._known(live, block), block.seconds[0]
        lane.status.completes_live_rows = known.has(block.seconds[-1])
        block = known.completed(block)
        if self._is_long:
            block = replace(block, values=pd.DataFrame(block.values).ffill().to_numpy())
        if not 0 < start - _last_time(lane) <= timing.longest_step:
            if start <= _last_time(lane):  # Earlier rows cannot show that a fault has ended.
                lane.leave_incidents(context)
            lane.begin_anew(context)
            rows = self._detector(live).context_rows
            since = start - rows * min(timing.step, timing.longest_step)
            owner = live.owner(context.version)
            if before := context.recent.during(owner, since, np.nextafter(start, -np.inf)):
                lane.warm(before.between(before.stop - rows, before.stop), context)
        counts = lane.take(block, context)
        _count(live, arrivals, Counter(late=counts["scored"], refused=counts["refused"]))
        live.save(context.ledger)

    def _note_jumps(self, machine: Machine, block: Block) -> None:
        """Remember where time leaps further than the silence before it explains."""
        status, longest = machine.status, self._timing(machine).longest_step
        hours, days = max(HOUR, 20 * longest), max(DAY, 100 * longest)
        last = _last_time(machine)
        unexplained = block.steps(last) - 2 * (time.time() - status.heard)
        for place in np.flatnonzero(unexplained > hours).tolist():
            rows = WILD_ROWS if unexplained[place] > days else STRAY_ROWS
            before = block.seconds[place - 1] if place else last
            status.jumps.append([before, block.seconds[place], machine.rows + place + rows])
        status.jumps = [jump for jump in status.jumps if jump[2] >= machine.rows + len(block)]

    def _undo_wrong_jump(self, machine: Machine, block: Block) -> None:
        """Go back to the time before a jump, if these rows go on from there."""
        status = machine.status
        for place, (before, after, _) in enumerate(status.jumps):
            if ((block.seconds > before) & (block.seconds < (before + after) / 2)).any():
                status.latest, status.jumps = [before], status.jumps[:place]
                self._forget(machine.name)
                return

    def _known(self, machine: Machine, block: Block) -> KnownRows:
        """Return what either lane has scored at about these rows' times."""
        context, start = self._context, block.seconds.min(initial=np.inf)
        lanes = filter(None, (machine, self._machines.get(machine.name + LATE)))
        end = block.seconds.max(initial=-np.inf)
        return KnownRows(
            context.recent.during(lane.owner(context.version), start, end) for lane in lanes
        )

    def _live(self, lane: Machine) -> Machine:
        return self._machines[lane.name.removesuffix(LATE)]

    def _wait_of(self, lane: Machine) -> float:
        longest = self._timing(lane).longest_step or WAIT_SECONDS
        return min(WAIT_SECONDS, longest) if self._wait is None else self._wait

    def _detector(self, lane: Machine) -> Detector:
        if (unit := lane.status.unit) not in self._detectors:
            self._detectors[unit] = self._context.version.detector(unit)
        return self._detectors[unit]

    def _timing(self, lane: Machine) -> RowTiming:
        version, sampling = self._context.version, self._detector(lane).conditioning_.sampling
        return RowTiming(
            sampling.step if sampling and sampling.is_regular else np.inf,
            sampling.longest_step if sampling else 0.0,
            bool(version.schema and version.schema.coarse_clock),
        )


def _last_time(machine: Machine) -> float:
    return machine.status.latest[-1] if machine.status.latest else np.nan


def _count(machine: Machine, arrivals: Arrivals, counts: Counter[str]) -> None:
    arrivals.counts += counts
    machine.status.counts = dict(counts + Counter(machine.status.counts))
