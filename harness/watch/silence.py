"""Noticing that rows have stopped."""

import time
from collections.abc import Collection

from sensorbench.harness.watch import notices
from sensorbench.harness.watch.machine import Context, Machine

SHORTEST_SECONDS = 300.0
TOGETHER = 0.8
"""A notice also names the machines this far towards their limit, as one outage stops them all."""
_NEVER_HEARD = "told that no row has come"


class Silence:
    def __init__(self, seconds: float | None) -> None:
        """Without `seconds`, a machine may be quiet for twice what is a gap to its model."""
        self._seconds, self._since = seconds, time.time()

    def check(self, machines: Collection[Machine], context: Context) -> None:
        ledger = context.ledger
        if not machines:
            is_due = time.time() - self._since > (self._seconds or SHORTEST_SECONDS)
            if is_due and not ledger.fact(_NEVER_HEARD):
                with ledger.transaction():
                    ledger.tell(notices.silent(context.model, [], self._since, []))
                    ledger.set_fact(_NEVER_HEARD, True)
            return
        waited = {each: self._waited(each) for each in machines if not each.status.is_silent}
        if max(waited.values(), default=0) < 1:
            return
        silent = [machine for machine, share in waited.items() if share >= TOGETHER]
        names = [machine.name for machine in silent]
        late = [machine.name for machine in silent if machine.status.sends_late_rows]
        since = max(machine.status.heard for machine in silent)
        with ledger.transaction():
            ledger.tell(notices.silent(context.model, names, since, late))
            for machine in silent:
                machine.status.is_silent = True
                machine.save(ledger)

    def _waited(self, machine: Machine) -> float:
        """Return the share of its limit that has passed. Time without a watch does not count."""
        limit = self._seconds or max(SHORTEST_SECONDS, 2 * machine.status.longest_step)
        return (time.time() - max(machine.status.heard, self._since)) / limit
