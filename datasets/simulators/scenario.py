"""Turns a model of a machine into a unit: a normal run, and a run with scheduled faults."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.records import Fault, Recording, Unit
from sensorbench.datasets.simulators.signals import Signal

FEWEST_ROWS, MOST_ROWS = 500, 5_000_000
MOST_EVENTS = 36
ROWS_PER_EVENT = 400
SUBTLE = 0.3
WARM_UP = 200
"""Rows that are run and dropped, so that a recording does not start from rest."""
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Injection:
    """One fault. Its strength is 1 where it is plain to see, and less where it is subtle."""

    start: int
    stop: int
    kind: str
    strength: float


@dataclass(frozen=True)
class Script:
    """What one run of a machine is to do."""

    rows: int
    events: tuple[Injection, ...]
    training_rows: int

    def strength(self, kind: str) -> Signal:
        """Return, for each row, how strongly this kind of fault acts; 0 outside its events."""
        strength = np.zeros(self.rows)
        for event in self.events:
            if event.kind == kind:
                strength[event.start : event.stop] = event.strength
        return strength

    def progress(self, kind: str) -> Signal:
        """Return, for each row, how far its event of this kind has gone: above 0, up to 1."""
        progress = np.zeros(self.rows)
        for event in self.events:
            if event.kind == kind:
                rows = event.stop - event.start
                progress[event.start : event.stop] = np.arange(1, rows + 1) / rows
        return progress


@dataclass(frozen=True)
class Simulator:
    """A model of a real system."""

    run: Callable[[Script, np.random.Generator], tuple[Signal, Columns]]
    """Returns times and channels. Its random draws must not depend on the script's events."""
    faults: Mapping[str, tuple[str, ...]]
    """Each kind of fault, and the channels that it acts on directly."""
    rows: int
    test_rows: int
    main_channels: tuple[str, ...] = ()
    """Where the machine has many: the channels kept unless all are asked for."""


def simulate(
    machine: Simulator,
    *,
    seed: int = 0,
    rows: int | None = None,
    test_rows: int | None = None,
    all_channels: bool = False,
    kinds: Sequence[str] | None = None,
) -> tuple[Unit, ...]:
    """Return `rows` normal rows to train on and a separate run of `test_rows` with faults.

    Where only `rows` is given, the test grows in proportion.
    """
    rows = machine.rows if rows is None else rows
    if test_rows is None:
        test_rows = max(rows * machine.test_rows // machine.rows, FEWEST_ROWS)
    for option, value in (("rows", rows), ("test_rows", test_rows)):
        if not FEWEST_ROWS <= value <= MOST_ROWS:
            raise DataError(f"{option} is {value:,}: give {FEWEST_ROWS} to {MOST_ROWS:,}.")
    kinds = list(machine.faults if kinds is None else kinds)
    if not kinds or not set(kinds) <= set(machine.faults):
        raise DataError(f"kinds is {kinds}: choose among {', '.join(machine.faults)}.")

    train_rng, test_rng, schedule_rng = np.random.default_rng(seed).spawn(3)
    events = _schedule(kinds, test_rows, schedule_rng)
    train = _record("normal", machine, Script(rows, (), rows), train_rng, all_channels)
    test = _record("faults", machine, Script(test_rows, events, rows), test_rng, all_channels)
    return (Unit("all", (train,), (test,)),)


def _schedule(kinds: list[str], rows: int, rng: np.random.Generator) -> tuple[Injection, ...]:
    """Give each fault a slot of its own, in rounds of every kind: plain, subtle, plain..."""
    rounds = max(min(rows // ROWS_PER_EVENT, MOST_EVENTS) // len(kinds), 2)
    planned = [(kind, SUBTLE if turn % 2 else 1.0) for turn in range(rounds) for kind in kinds]
    slot = rows // len(planned)
    events = []
    for place, choice in enumerate(rng.permutation(len(planned))):
        start = place * slot + int(slot * rng.uniform(0.3, 0.6))
        events.append(
            Injection(start, start + int(slot * rng.uniform(0.1, 0.25)), *planned[choice])
        )
    return tuple(events)


def _record(
    name: str, machine: Simulator, script: Script, rng: np.random.Generator, all_channels: bool
) -> Recording:
    later = tuple(replace(e, start=e.start + WARM_UP, stop=e.stop + WARM_UP) for e in script.events)
    times, columns = machine.run(replace(script, rows=script.rows + WARM_UP, events=later), rng)
    kept = machine.main_channels if machine.main_channels and not all_channels else columns
    rows = pd.DataFrame({channel: columns[channel][WARM_UP:] for channel in kept}, copy=False)
    labels = np.zeros(script.rows, np.int8)
    faults = []
    for event in script.events:
        labels[event.start : event.stop] = 1
        touched = tuple(channel for channel in machine.faults[event.kind] if channel in kept)
        faults.append(Fault(event.start, event.stop, event.kind, touched))
    return Recording(name, rows, times[WARM_UP:], labels, faults=tuple(faults))
