"""What people are told, in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sensorbench.harness.text import printable_line

MOST_NAMES = 20
Level = Literal["failure", "warning", "success", "info"]
"""As Apprise names them."""


class Notice(NamedTuple):
    level: Level
    title: str
    body: str
    topic: str = ""
    """What it is about, such as one incident. A pager resolves it at success or info."""


class Call(NamedTuple):
    """What a notice says of one event of an incident, or of an advisory."""

    machine: str
    incident: int | None
    kind: str
    channel: str
    level: int
    reading: float | None
    expected: float | None
    when: str
    start: str = ""
    sensors: Sequence[str] = ()
    likeness: str = ""

    @property
    def departure(self) -> str:
        if self.reading is None or self.expected is None:
            return ""
        size = abs(self.reading - self.expected) or 1
        most = max(abs(self.reading), abs(self.expected), size)
        digits = min(3 + math.ceil(math.log10(most / size)), 12)
        reading, expected = (float(f"{one:.{digits}g}") for one in (self.reading, self.expected))
        return f"{reading:.12g}, expected {expected:.12g}"

    def line(self) -> str:
        words = [f"{_plain(self.channel)} {self.departure}".strip(), self.when]
        if self.incident:
            words += [f"level {self.level}"] * bool(self.level) + [f"incident {self.incident}"]
        return f"{_plain(self.machine)}: {', '.join(words)}"


_HEADLINES: dict[str, tuple[Level, str, str]] = {
    "opened": ("failure", "incident opened", ""),
    "worse": ("failure", "incident worse", ""),
    "reminder": ("warning", "still in alarm", "Nobody has acknowledged it."),
    "cleared": ("success", "incident closed", ""),
    "recovered": ("info", "one incident over, still in alarm", "Another incident is still open."),
    "accepted": ("info", "change accepted", "The change stands. It calls again if it grows."),
    "unwatched": ("info", "incident no longer followed", "The fault may still stand."),
}


def of_incidents(model: str, address: str, calls: Sequence[Call], topic: str) -> Notice:
    """Tell of one event, or of several of one kind."""
    call, machines = calls[0], list(dict.fromkeys(each.machine for each in calls))
    level, headline, remark = _HEADLINES[call.kind]
    topic = "" if call.kind == "unwatched" else topic  # A pager's alert stays, for a person to end.
    title = f"{_subject(model, machines)}: {headline}"
    if len(calls) > 1:
        return Notice(level, title, _list(model, address, calls, remark), topic)
    facts = {
        "Machine": call.machine,
        "Start": call.start,
        "Sensors": _listed(call.sensors),
        "Level": str(call.level or ""),
        "Reading": call.departure and f"{call.channel} {call.departure}",
        "At" if call.level else "End": call.when if call.kind != "opened" else "",
        "Looks": call.likeness,
        "Note": remark,
        "Model": model,
        "Incident": str(call.incident),
        "Page": address and f"{address}/?incident={call.incident}",
    }
    title += "" if call.kind == "cleared" else f" ({_plain(call.channel)})"
    return Notice(level, title, _lines(**facts), topic)


def digest(model: str, address: str, calls: Sequence[Call], count: int) -> Notice:
    """`calls` has the latest advisory of each sensor."""
    title = f"{_plain(model)}: {count:,} {'advisory' if count == 1 else 'advisories'} in a day"
    return Notice("info", title, _list(model, address, calls, "None of them was an alarm."))


def blind(model: str, headline: str, machines_by_reason: Mapping[str, Sequence[str]]) -> Notice:
    machines = [name for names in machines_by_reason.values() for name in names]
    body = f"{not_scored(machines_by_reason)}\n{_lines(Model=model)}"
    level: Literal["warning", "failure"] = "warning" if headline == "feed silent" else "failure"
    return Notice(level, f"{_subject(model, machines)}: {headline}", body, "blind")


def not_scored(machines_by_reason: Mapping[str, Sequence[str]]) -> str:
    reasons = list(machines_by_reason.items())[:MOST_NAMES]
    return " ".join(f"Not scored: {_listed(names)}. {_plain(why, 1000)}" for why, names in reasons)


def heard_again(model: str, machines: Sequence[str], is_all: bool) -> Notice:
    """With `is_all`, no machine is blind any more."""
    body = f"Machines: {_listed(machines) or 'all'}\n{_lines(Model=model)}"
    title = f"{_subject(model, machines)}: rows come again"
    return Notice("success", title, body, "blind" if is_all else "")


def rows_lost(model: str, why: str) -> Notice:
    return Notice("warning", f"{_plain(model)}: rows were lost", _plain(why, 1000))


def halted(model: str, why: str) -> Notice:
    return Notice("failure", f"{_plain(model)}: no machine is scored", _plain(why, 1000), "halt")


def resumed(model: str) -> Notice:
    return Notice("success", f"{_plain(model)}: scoring goes on", _lines(Model=model), "halt")


def _list(model: str, address: str, calls: Sequence[Call], remark: str) -> str:
    lines = [call.line() for call in calls[:MOST_NAMES]]
    others = ", ".join(dict.fromkeys(_plain(call.machine) for call in calls[MOST_NAMES:]))
    more = others and f"{len(calls) - MOST_NAMES:,} more, of {others}"
    return "\n".join([*lines, _lines(And=more, Note=remark, Model=model, Page=address)])


def _subject(model: str, machines: Sequence[str]) -> str:
    if len(machines) > 3:
        return f"{len(machines):,} machines"
    return _listed(machines) or _plain(model)


def _lines(**facts: str) -> str:
    return "\n".join(f"{name}: {_plain(fact, 2000)}" for name, fact in facts.items() if fact)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(map(_plain, names[:MOST_NAMES])) + more


def _plain(name: str, longest: int = 100) -> str:
    """A name must not add lines to a notice, or to the log."""
    return printable_line(name[:longest])
