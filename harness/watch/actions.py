"""What an operator does: acknowledge, shelve, mark, accept a change, and log a repair."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sensorbench.harness.report.pictures.from_detector import CONTEXT_ROWS, REFERENCE_ROWS, picture
from sensorbench.harness.watch import similar_faults
from sensorbench.harness.watch.blocks import ANSWERS
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.ledger import sensors_of
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.recent_rows import is_late

PICTURED_ROWS = 20_000


class NotFound(LookupError):
    """There is no such incident or machine, or its rows are no longer kept."""


class Refused(Exception):
    """What was asked does not fit the state that the machine is in now."""


def acknowledge(engine: Engine, number: int, is_acknowledged: bool) -> None:
    """End the reminders, until the incident gets worse. Its alarm stays on."""
    with _writing(engine) as context:
        find_incident(engine, number)
        moment = time.time() if is_acknowledged else None
        context.ledger.update("incidents", number, acknowledged=moment)


def shelve(engine: Engine, name: str, sensor: str, seconds: float) -> None:
    """Hold back the notices of a sensor, or with "" of the machine. 0 seconds ends that."""
    with _writing(engine) as context:
        unit = context.version.units.get(find_machine(engine, name).status.unit)
        if sensor and seconds and not (unit and sensor in unit.channels):
            raise NotFound(f"{name[:60]!r} has no sensor {sensor[:60]!r}.")
        statement = "REPLACE INTO shelves VALUES (?, ?, ?)"
        context.ledger.run(statement, name, sensor, time.time() + seconds)


def mark(engine: Engine, number: int, **cells: str | None) -> None:
    """Set any of an incident's `mark`, `kind` and `remark`."""
    with _writing(engine) as context:
        incident = find_incident(engine, number)
        context.ledger.update("incidents", number, **cells)
        machine = engine.machines[incident["machine"]]
        similar_faults.keep_example(context, machine, find_incident(engine, number))
        _relabel(machine, incident["first_row"], incident["last_row"], context)
    _store(engine, machine.name)


def accept(engine: Engine, number: int, is_accepted: bool, level: int | None = None) -> None:
    """End an open incident whose change is harmless, or take that back.

    `level` is the one that the person saw. The next model may learn the change as normal.
    """
    with _writing(engine) as context:
        incident, ledger = find_incident(engine, number), context.ledger
        machine = engine.machines[incident["machine"]]
        was_accepted = bool(ledger.value("SELECT 1 FROM acceptances WHERE incident = ?", number))
        if is_accepted == was_accepted:
            return
        if not is_accepted:
            ledger.run("DELETE FROM acceptances WHERE incident = ?", number)
            ledger.update("incidents", number, ending="unwatched")
            machine.drop_stream(context)
        elif not incident["open"] or is_late(machine.name):
            raise Refused("Only an open incident of live rows can be accepted. Mark this one.")
        elif level not in (None, incident["level"]):
            raise Refused("It has got worse since you looked. Look again before you accept it.")
        elif machine.status.unit not in context.version.units:
            raise Refused("This version has no model for the machine.")
        else:
            machine.accept(incident, context)
        machine.save(ledger)
        _relabel(machine, incident["first_row"], machine.rows, context)
    _store(engine, machine.name)


def repair(engine: Engine, name: str, remark: str) -> None:
    """Log that a machine has been mended, and judge its next rows afresh."""
    with _writing(engine) as context:
        machine = find_machine(engine, name)
        machine.repair(remark, context)
        machine.save(context.ledger)


def restart(engine: Engine, name: str) -> None:
    """Forget a machine's last time, after its clock was set back. Its incidents stay open."""
    with _writing(engine) as context:
        machine = find_machine(engine, name)
        machine.begin_anew(context)
        engine.intake.forget(name)
        machine.save(context.ledger)


def incident_picture(engine: Engine, number: int) -> dict[str, Any]:
    incident = find_incident(engine, number)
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


def find_incident(engine: Engine, number: int) -> sqlite3.Row:
    rows = engine.context.ledger.run("SELECT * FROM incidents WHERE id = ?", min(number, 2**62))
    if not rows:
        raise NotFound(f"There is no incident {number}.")
    return rows[0]


def find_machine(engine: Engine, name: str) -> Machine:
    if name not in engine.machines:
        raise NotFound(f"There is no machine {name[:60]!r} that has sent rows.")
    return engine.machines[name]


@contextmanager
def _writing(engine: Engine) -> Iterator[Context]:
    """A refusal has changed nothing, so it must not make the engine load every stream again."""
    refusal = None
    with engine.paused() as context, context.ledger.transaction():
        try:
            yield context
        except (NotFound, Refused) as error:
            refusal = error
    if refusal:
        raise refusal


def _relabel(machine: Machine, first: int, last: int, context: Context) -> None:
    if machine.status.unit in context.version.units:
        context.recent.relabel(machine.owner(context.version), first, last)


def _store(engine: Engine, name: str) -> None:
    """Bring the machine's files up to date, as retraining often follows."""
    with engine.paused():
        engine.store(engine.machines[name])
