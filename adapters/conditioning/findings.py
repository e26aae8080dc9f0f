"""What screening finds in training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.arrays import Flags, Ints


class SuspectCells(NamedTuple):
    """Readings of one channel that are taken for gaps."""

    channel: int
    rows: Ints
    value: float
    """That of the first."""
    repeats: int = 1
    """How many of them have that value."""


class Period(NamedTuple):
    """Rows `start` to `stop`, and the channels that stand out there."""

    start: int
    stop: int
    channels: list[int]


@dataclass
class Findings:
    """Rows count through the recordings, laid end to end."""

    cells: list[SuspectCells] = field(default_factory=list)
    faults: list[Period] = field(default_factory=list)
    states: list[Period] = field(default_factory=list)
    seams: list[int] = field(default_factory=list)
    """Rows that seem to begin another run, although they begin no recording."""
    new_steps: dict[int, float] = field(default_factory=dict)
    """The rows from which the sampling step is another, and that step."""

    def distrust_states(self, beside_fault: Flags) -> None:
        """Take a rare state that adjoins a known fault for more of that fault."""
        tails = [state for state in self.states if beside_fault[state.start : state.stop].any()]
        self.states = [state for state in self.states if state not in tails]
        self.faults = sorted(self.faults + tails)

    def among(self, places: Ints) -> "Findings":
        """Return the findings with their rows renumbered: row 0 is `places[0]`, and so on."""

        def moved(period: Period) -> Period:
            start, last = places[[period.start, period.stop - 1]].tolist()
            return Period(start, last + 1, period.channels)

        cells = [found._replace(rows=places[found.rows]) for found in self.cells]
        faults, states = list(map(moved, self.faults)), list(map(moved, self.states))
        return Findings(cells, faults, states, places[self.seams].tolist())


def mask_of(periods: Sequence[Period], rows: int, margin: int = 0) -> Flags:
    """Flag the rows in the periods, and `margin` rows on each side."""
    mask = np.zeros(rows, np.bool_)
    for start, stop, _ in periods:
        mask[max(start - margin, 0) : stop + margin] = True
    return mask
