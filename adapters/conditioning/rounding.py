"""Noticing that readings are written with fewer digits than they were in training."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel

DECADES = 3


@dataclass
class RoundingState:
    last: Floats
    round_changes: Ints
    """(channel, decade): how many changes in a row have ended on that decade's grid."""


@dataclass(frozen=True)
class Rounding:
    """For each channel, the powers of ten that training was finer than, coarsest first."""

    grids: Floats
    """(channel, decade), with 0 for none."""
    proof: int = 5
    head_start: int = 3
    """So many changes of a reading, all to round values, show that it is rounded. A recording
    starts with some of them granted, as a whole export is usually rounded alike."""

    @classmethod
    def fit(cls, numbers: Floats) -> "Rounding":
        """Learn from (time, channel) readings."""
        sample = np.nan_to_num(numbers[:: len(numbers) // 2000 + 1], posinf=0, neginf=0)
        sample = sample.clip(-1e100, 1e100)
        # Rounding to more than a few deviations leaves a channel stuck, which is a fault.
        coarsest = np.floor(np.log10(4 * sample.std(axis=0) + 1e-30))
        grids = 10.0 ** (coarsest[:, None] - np.arange(DECADES))
        multiples = sample[:, :, None] / grids
        is_finer = np.abs(multiples - np.rint(multiples)) > 1e-3
        changes = (np.diff(sample, axis=0, prepend=np.nan) != 0)[:, :, None]
        mostly_finer = (is_finer & changes).sum(axis=0) > 0.4 * changes.sum(axis=0)
        return cls(grids * mostly_finer)

    def start(self) -> RoundingState:
        return RoundingState(np.zeros(len(self.grids)), np.full(self.grids.shape, self.head_start))

    def steps(self, numbers: Floats, state: RoundingState) -> Floats:
        """Return (time, channel): the step that each reading is rounded to, or 0 if as fine."""
        steps: Floats = _steps(numbers, self.grids, self.proof, state.last, state.round_changes)
        return steps


@kernel
def _steps(numbers: Floats, grids: Floats, proof: int, last: Floats, round_changes: Ints) -> Floats:
    steps = np.zeros(numbers.shape)
    for row in range(len(numbers)):
        for channel in range(len(last)):
            value = numbers[row, channel]
            has_changed = value != last[channel] and value != 0 and np.isfinite(value)
            if has_changed:
                last[channel] = value
            for decade in range(grids.shape[1] - 1, -1, -1):
                grid = grids[channel, decade]
                if has_changed and grid:
                    is_round = abs(value - grid * np.rint(value / grid)) <= 1e-3 * grid
                    count = min(round_changes[channel, decade] + 1, proof)
                    round_changes[channel, decade] = count if is_round else 0
                if round_changes[channel, decade] == proof:
                    steps[row, channel] = grid
    return steps
