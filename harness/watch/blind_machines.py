"""One rule: a machine of the model that is not being scored is a trouble, and people are told."""

import time
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from sensorbench.datasets.reading.names import listed
from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch import notices
from sensorbench.harness.watch.intake import ANYONE, Arrivals
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.recent_rows import is_late
from sensorbench.harness.watch.troubles import Troubles

SHORTEST_SECONDS = 300.0
TOGETHER = 0.8
"""A notice also names the machines this far towards their limit, as one outage stops them all."""
BAD_ROWS = 100
"""A machine is blind at once when so many of its rows in a row were of no use."""
PART = "machines"
_BLIND, _BAD_RUNS = "blind", "bad runs"

Headline = Literal[
    "feed silent", "its rows cannot be scored", "wrong sampling step", "no longer watched"
]


class BlindReason(NamedTuple):
    headline: Headline
    why: str


def check_patterns(context: Context, options: Options) -> None:
    """A mistyped `--expect` would turn the rule off. The names of groups cannot be known ahead."""
    version = context.version
    if not version.is_fleet and version.schema and version.schema.roles.group:
        return
    names = list(version.units) if version.is_fleet else [context.name]
    for pattern in options.expect:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise UsageError(f"--expect {pattern!r} fits no machine. There are {listed(names)}.")


class BlindMachines:
    """Call it within the ledger's transaction."""

    def __init__(self, context: Context, options: Options, troubles: Troubles, since: float):
        """Time before `since`, when no watch ran, does not count as silence."""
        self._context, self._options = context, options
        self._troubles, self._since = troubles, since
        self.reasons = {
            name: BlindReason(*reason) for name, reason in context.ledger.fact(_BLIND, {}).items()
        }
        self._bad_runs: dict[str, tuple[int, str]] = context.ledger.fact(_BAD_RUNS, {})
        """For each machine whose latest rows were bad: how many, and what was wrong."""
        units = [options.unit] if options.unit else context.version.units
        self._expected = [name for name in units if self._is_expected(name)]

    def count_bad_rows(self, arrivals: Arrivals) -> None:
        runs = dict(self._bad_runs)
        for name in arrivals.readable:
            runs.pop(name, None)
        for name, rows in (+arrivals.bad_since).items():
            runs[name] = runs.get(name, (0, ""))[0] + rows, arrivals.problem
        if runs != self._bad_runs:
            self._bad_runs = runs
            self._context.ledger.set_fact(_BAD_RUNS, runs)

    def check(self, machines: Mapping[str, Machine], is_drained: bool) -> None:
        """Find who is blind, and tell of each change. Silence counts once the inbox is drained."""
        context, before = self._context, self.reasons
        live = {name: machine for name, machine in machines.items() if not is_late(name)}
        names = self._expected if context.version.is_fleet else [] if live else [context.name]
        names = [name for name in dict.fromkeys((*names, *live)) if self._is_expected(name)]
        waited = {name: self._waited(live.get(name)) * is_drained for name in names}
        is_any_due = any(share >= 1 for name, share in waited.items() if name not in before)
        reasons = {}
        for name in names:
            machine = live.get(name)
            was_silent = name in before and (not machine or machine.status.is_silent)
            is_silent = was_silent or waited[name] >= (TOGETHER if is_any_due else 1)
            if reason := self._fault(name, machine):
                reasons[name] = reason
            elif is_silent:
                reasons[name] = BlindReason("feed silent", self._why_silent(machine))
            if machine and is_silent and not machine.status.is_silent:
                machine.status.is_silent = True
                machine.save(context.ledger)
        if reasons != before:
            self._tell(before, reasons, live)
            context.ledger.set_fact(_BLIND, reasons)
            self.reasons = reasons
        if reasons:
            self._troubles.report(PART, notices.not_scored(_by_reason(reasons)))
        else:
            self._troubles.clear(PART)

    def _tell(
        self,
        before: dict[str, BlindReason],
        now: dict[str, BlindReason],
        live: Mapping[str, Machine],
    ) -> None:
        model, ledger = self._context.model, self._context.ledger
        news: dict[str, dict[str, BlindReason]] = defaultdict(dict)
        for name, reason in now.items():
            if name not in before or before[name].headline != reason.headline:
                news[reason.headline][name] = reason
        for headline, reasons in news.items():
            ledger.tell(notices.blind(model, headline, _by_reason(reasons)))
        back = [name for name in before if name not in now and name in live]
        if back or (before and not now):
            ledger.tell(notices.heard_again(model, back, is_all=not now))

    def _fault(self, name: str, machine: Machine | None) -> BlindReason | None:
        if machine and machine.status.unit not in self._context.version.units:
            why = "This version has no model for them. Roll back, or add each with `train --unit`."
            return BlindReason("no longer watched", why)
        if machine and machine.status.refusal:
            return BlindReason("its rows cannot be scored", machine.status.refusal)
        for owner in (name, ANYONE):
            rows, problem = self._bad_runs.get(owner, (0, ""))
            if rows >= BAD_ROWS:
                why = f"The last {BAD_ROWS} rows were bad, such as: {problem}"
                return BlindReason("its rows cannot be scored", why)
        if machine and machine.status.wrong_step:
            return BlindReason("wrong sampling step", machine.status.wrong_step)
        return None

    def _why_silent(self, machine: Machine | None) -> str:
        if machine and machine.status.sends_late_rows:
            return "Only late rows come. Has a clock been set back?"
        parts = ["No new row has come." if machine else "No row has ever been scored."]
        for owner in (machine.name if machine else self._context.name, ANYONE):
            if owner in self._bad_runs:
                parts.append(f"The last was bad: {self._bad_runs[owner][1]}")
                break
        return " ".join([*parts, *self._troubles.of_sources()])

    def _is_expected(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._options.expect or ["*"])

    def _waited(self, machine: Machine | None) -> float:
        """Return the share of its limit that has passed: by default, twice what is a gap to it."""
        heard, gap = (machine.status.heard, machine.status.longest_step) if machine else (0, 0)
        limit = self._options.silence_seconds or max(SHORTEST_SECONDS, 2 * gap)
        return (time.time() - max(heard, self._since)) / limit


def _by_reason(reasons: dict[str, BlindReason]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason.why].append(name)
    return names
