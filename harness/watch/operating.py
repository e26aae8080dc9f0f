"""What an operator does: judge incidents, accept changes, and look at them."""

import sqlite3
from typing import Any, Literal

import pandas as pd

from sensorbench.harness.report.pictures.building import CONTEXT_ROWS, REFERENCE_ROWS, picture
from sensorbench.harness.watch.blocks import ANSWERS
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.labels import accepted_severity
from sensorbench.harness.watch.ledger import sensors_of
from sensorbench.harness.watch.machine import Context, Machine

JUDGED_ROWS = 200
"""A change's size, as it is accepted, is taken from so many of its latest rows."""
PICTURED_ROWS = 20_000


class NotFound(LookupError):
    """There is no such incident, change or machine, or its rows are no longer kept."""


def mark(engine: Engine, number: int, verdict: Literal["true", "false"] | None) -> None:
    incident = _find(engine, "incident", number)
    with engine.paused() as context, context.ledger.transaction():
        context.ledger.run("UPDATE incidents SET mark = ? WHERE id = ?", verdict, number)
        _relabel(engine.machines[incident["machine"]], incident, context)
    _store(engine, incident["machine"])


def accept(engine: Engine, number: int, is_accepted: bool) -> None:
    """Let the next model learn a standing change as normal, or take that back."""
    change = _find(engine, "change", number)
    with engine.paused() as context, context.ledger.transaction():
        machine, limit = engine.machines[change["machine"]], None
        if is_accepted:
            stop = change["last_row"] + 1
            first = max(stop - JUDGED_ROWS, change["first_row"])
            limit = accepted_severity(machine.kept(context, first, stop))
        context.ledger.run("UPDATE changes SET accepted_up_to = ? WHERE id = ?", limit, number)
        _relabel(machine, change, context)
    _store(engine, change["machine"])


def restart(engine: Engine, name: str) -> None:
    """Forget a machine's last time, after its clock was set back."""
    if name not in engine.machines:
        raise NotFound(f"There is no machine {name[:60]!r}.")
    with engine.paused() as context, context.ledger.transaction():
        machine = engine.machines[name]
        machine.begin_anew(context)
        engine.intake.forget(name)
        machine.save(context.ledger)


def incident_picture(engine: Engine, number: int) -> dict[str, Any]:
    incident = _find(engine, "incident", number)
    first = incident["first_row"]
    stop = min(incident["last_row"] + 1, first + PICTURED_ROWS)
    with engine.paused() as context:
        machine = engine.machines[incident["machine"]]
        block = machine.kept(context, first - REFERENCE_ROWS, stop + CONTEXT_ROWS[1])
        detector = context.version.detector(machine.status.unit) if block else None
    if block is None or detector is None or block.first > first:
        raise NotFound("The rows of this incident are no longer kept.")
    answers = pd.DataFrame(block.answers, columns=list(ANSWERS)).fillna(0)
    # On the present version's scale, so that its threshold holds for rows that another scored.
    typical = detector.typical_score_
    answers["score"] = typical + answers["severity"] * (detector.threshold_ - typical)
    span = first - block.first, stop - block.first
    drawn = picture(detector, block.frame(), answers, span, sensors_of(incident), block.first)
    return drawn.to_json()


def _find(engine: Engine, kind: Literal["incident", "change"], number: int) -> sqlite3.Row:
    rows = engine.context.ledger.run(f"SELECT * FROM {kind}s WHERE id = ?", min(number, 2**62))
    if not rows:
        raise NotFound(f"There is no {kind} {number}.")
    return rows[0]


def _relabel(machine: Machine, period: sqlite3.Row, context: Context) -> None:
    if machine.status.unit in context.version.units:
        owner = machine.owner(context.version)
        context.recent.relabel(owner, period["first_row"], period["last_row"])


def _store(engine: Engine, name: str) -> None:
    """Bring the machine's files up to date, as retraining often follows."""
    with engine.paused():
        engine.store(engine.machines[name])
