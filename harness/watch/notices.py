"""What people are told, in words."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from sensorbench.adapters.alarms.incidents import Incident
from sensorbench.harness.text import printable_line
from sensorbench.harness.watch.changes import Change

MOST_NAMES = 20


class Notice(NamedTuple):
    level: Literal["failure", "warning", "success", "info"]
    """As Apprise names them."""
    title: str
    body: str


def opened(model: str, machine: str, number: int, incident: Incident) -> Notice:
    title = f"{_plain(machine)}: incident opened ({_plain(incident.cause)})"
    facts = _incident_facts(model, machine, number, incident, Start=_when(incident.start))
    return Notice("failure", title, facts)


def closed(
    model: str, machine: str, number: int, incident: Incident, standing: Sequence[str]
) -> Notice:
    """An alarm also ends when its change becomes a standing one, which is no all-clear."""
    times = {"Start": _when(incident.start), "End": _when(incident.end)}
    facts = _incident_facts(model, machine, number, incident, **times)
    title = f"{_plain(machine)}: incident closed"
    if not standing:
        return Notice("success", title, facts)
    still = f"Still different from training: {_listed(standing)}. This will not alarm again."
    return Notice("warning", f"{title}, but {_listed(standing)} still changed", f"{facts}\n{still}")


def lasting(model: str, machine: str, changes: Sequence[Change]) -> Notice:
    sensors = _listed([change.channel for change in changes])
    since = _when(min(changes, key=lambda change: change.first_row).start)
    facts = _lines(Machine=machine, Since=since, Sensors=sensors, Model=model)
    advice = "Mend the machine, or accept the change and retrain the model."
    return Notice(
        "warning", f"{_plain(machine)}: standing change ({sensors})", f"{facts}\n{advice}"
    )


def refused(model: str, machine: str, reason: str) -> Notice:
    facts = _lines(Machine=machine, Model=model)
    return Notice("failure", f"{_plain(machine)}: its rows cannot be scored", f"{facts}\n{reason}")


def dropped(model: str, machines: Sequence[str]) -> Notice:
    body = f"Machines: {_listed(machines)}\n{_lines(Model=model)}"
    advice = "This version has no model for them. Roll back, or add each with `train --unit`."
    return Notice("failure", f"{_subject(model, machines)}: no longer watched", f"{body}\n{advice}")


def silent(model: str, machines: Sequence[str], since: float, late: Sequence[str]) -> Notice:
    """With no `machines`, the feed has never given a row."""
    lines = [f"No row has been scored since {_clock(since)}."]
    if machines:
        lines.append(f"Machines: {_listed(machines)}")
    if late:
        lines.append(f"Only late rows come from {_listed(late)}. Has a clock been set back?")
    title = f"{_subject(model, machines)}: feed silent"
    return Notice("warning", title, "\n".join([*lines, _lines(Model=model)]))


def heard_again(model: str, machines: Sequence[str]) -> Notice:
    body = f"Machines: {_listed(machines)}\n{_lines(Model=model)}"
    return Notice("success", f"{_subject(model, machines)}: rows come again", body)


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


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _plain(name: str, longest: int = 100) -> str:
    """A name must not add lines to a notice, or to the log."""
    return printable_line(name[:longest])
