"""How long a column stays in each of its states, such as on and off."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.pipeline.quantiles import column_quantiles

MARKS, CLEARANCE, IN_PASSING = (1 / 4, 1 / 2, 3 / 4), 1 / 16, 0.02
"""A mark, as a share of the column's range, parts two states if so few readings lie so near it."""
FEWEST_SPELLS = 40
"""Of each state. On fewer, the spacecraft's commands seemed to have a rhythm that they had not."""
LASTING_ROWS, AT_RANDOM, REGULAR = 3, 8.0, 2.0
"""A state is timed if it typically lasts so many rows, and has less leeway than spells at random.
The pause between mere pulses must be regular. What comes in bursts may well stay away for good."""
LEAST_LEEWAY, GAIN, MOST = 1.1, 4.0, 6.0
"""A spell's leeway is the ratio of the longest in training to a typical one, times the first
number. The residual rises by the second for each leeway beyond the longest, up to the third."""
LONGEST_COUNTED = 100_000


@dataclass(frozen=True)
class Durations:
    """One entry for each mark that parts a column's states, and for each side of it."""

    columns: Ints
    marks: Floats
    longest: Floats
    """(mark, side): the rows of the longest spell below the mark, and above it; infinite where
    that state is not timed."""
    leeways: Floats
    """(mark, side), as logarithms. Spells that came at random may yet be far longer."""

    @classmethod
    def fit(cls, rows: Floats, ages: Ints) -> "Durations | None":
        """Learn from (time, column) rows. `ages` counts the rows of each stretch from 1."""
        sample = rows[:: len(rows) // 5000 + 1]
        low, high = column_quantiles(sample, [0.01, 0.99])
        found = []
        for share in MARKS:
            marks = low + share * (high - low)
            passing = (np.abs(sample - marks) <= CLEARANCE * (high - low)).mean(axis=0)
            for column in np.flatnonzero(passing < IN_PASSING):
                is_above = rows[:, column] > marks[column]
                firsts = np.flatnonzero(np.diff(is_above, prepend=False) | (ages == 1))
                lengths = np.diff(firsts, append=len(rows))
                spells = [np.log(lengths[is_above[firsts] == side]) for side in (False, True)]
                if min(map(len, spells)) < FEWEST_SPELLS:
                    continue
                typical, longest = np.exp([[each.mean(), each.max()] for each in spells]).T
                leeways, lasts = LEAST_LEEWAY * longest / typical, typical >= LASTING_ROWS
                is_timed = lasts & (leeways < (AT_RANDOM if lasts.all() else REGULAR))
                if is_timed.any():
                    longest = np.where(is_timed, longest + 1, np.inf)
                    found.append((column, marks[column], longest, np.log(leeways)))
        return cls(*map(np.array, zip(*found, strict=True))) if found else None

    @property
    def reach(self) -> int:
        """After so many rows, a spell's length makes no more difference."""
        rows = self.longest * np.exp(self.leeways * MOST / GAIN)
        return int(min(rows[np.isfinite(rows)].max() + 1, LONGEST_COUNTED))

    def start(self) -> Ints:
        """Return the rows of the present spells: below 0 for one below its mark."""
        return np.zeros(len(self.marks), np.int64)

    def residuals(self, rows: Floats, spells: Ints) -> Singles:
        """Return (time, column) for the next rows, and move the `spells` on."""
        residuals = np.zeros(rows.shape, np.float32)
        _overstay(rows, self.columns, self.marks, self.longest, self.leeways, spells, residuals)
        return residuals


@kernel
def _overstay(
    rows: Floats,
    columns: Ints,
    marks: Floats,
    longest: Floats,
    leeways: Floats,
    spells: Ints,
    residuals: Singles,
) -> None:
    for row in range(len(rows)):
        for at, column in enumerate(columns):
            side = int(rows[row, column] > marks[at])
            spells[at] = max(spells[at], 0) + 1 if side else min(spells[at], 0) - 1
            length = min(abs(spells[at]), LONGEST_COUNTED)
            if length > longest[at, side]:
                size = min(GAIN * np.log(length / longest[at, side]) / leeways[at, side], MOST)
                residuals[row, column] = max(residuals[row, column], size)
