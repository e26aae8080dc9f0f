"""What people are told, in words."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sensorbench.adapters.alarms.incidents import Incident
from sensorbench.harness.text import printable_line

MOST_NAMES = 20


class Notice(NamedTuple):
    level: Literal["failure", "warning", "success", "info"]
    """As Apprise names them."""
    title: str
    body: str
    topic: str = ""
    """What it is about, such as one incident. A pager resolves it at a notice of success."""


def called(model: str, machine: str, number: int, incident: Incident, is_new: bool) -> Notice:
    title = f"{_plain(machine)}: incident {'opened' if is_new else 'worse'}"
    own = {"Start": _when(incident.start), "Level": str(incident.level)}
    if incident.reading is not None and incident.expected is not None:
        own["Reading"] = f"{incident.reading:.6g}, expected {incident.expected:.6g}"
    facts = _incident_facts(model, machine, number, incident, **own)
    return Notice("failure", f"{title} ({_plain(incident.channel)})", facts, f"incident {number}")


def closed(model: str, machine: str, number: int, incident: Incident) -> Notice:
    times = {"Start": _when(incident.start), "End": _when(incident.end)}
    facts = _incident_facts(model, machine, number, incident, **times)
    return Notice("success", f"{_plain(machine)}: incident closed", facts, f"incident {number}")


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


def _incident_facts(model: str, machine: str, number: int, incident: Incident, **times: str) -> str:
    sensors = _listed([name for name, _ in incident.causes.most_common()])
    return _lines(Machine=machine, **times, Sensors=sensors, Model=model, Incident=str(number))


def _subject(model: str, machines: Sequence[str]) -> str:
    if len(machines) > 3:
        return f"{len(machines):,} machines"
    return _listed(machines) or _plain(model)


def _lines(**facts: str) -> str:
    return "\n".join(f"{name}: {_plain(fact, 2000)}" for name, fact in facts.items())


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(map(_plain, names[:MOST_NAMES])) + more


def _when(label: str | int) -> str:
    return label if isinstance(label, str) else f"row {label}"


def _plain(name: str, longest: int = 100) -> str:
    """A name must not add lines to a notice, or to the log."""
    return printable_line(name[:longest])
