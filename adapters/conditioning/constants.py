"""Channels that never moved in training, so that nothing tells how far is far."""

from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.encoding import LARGEST, Encoder

LARGEST_CREEP = 0.02
"""A step of the last digit is creep if it is at most this share of the reading: a battery going
from 100 to 99, but not a gear going from 7 to 8."""


@dataclass
class ConstantsState:
    """One entry per constant channel."""

    last: Floats
    creep: Floats
    """How far it has crept from its training value."""
    first_move: Floats
    moved_rows: Ints


@dataclass(frozen=True)
class Constants:
    """Measures a constant's moves by the size of its first one, and follows its creep."""

    channels: Ints
    values: Floats
    slack: Floats
    creep_step: Floats
    pulse: tuple[int, float] = (2, 0.075)
    """A 0/1 channel that switches for so few rows is mostly a command, and counts for so little."""

    @classmethod
    def of(cls, encoder: Encoder) -> "Constants":
        """Take the channels that the encoder found to be constant."""
        channels = np.flatnonzero(np.isfinite(encoder.high))
        values = encoder.typical[channels]
        step = np.zeros(len(channels))
        for digit in (0.01, 0.1, 1.0):
            step[np.isclose(values / digit, np.rint(values / digit), rtol=1e-7, atol=0)] = digit
        step[step > LARGEST_CREEP * np.abs(values)] = 0
        return cls(channels, values, encoder.high[channels] - values, step)

    def start(self) -> ConstantsState:
        count = len(self.channels)
        creep, first_move = np.zeros((2, count))
        return ConstantsState(self.values.copy(), creep, first_move, np.zeros(count, np.int64))

    def follow(self, numbers: Floats, state: ConstantsState, creep: bool) -> tuple[Floats, Flags]:
        """Return (time, constant) moves, 1 being the size of the first, and where it has crept.

        With `creep`, readings that have only crept are set back to the training value.
        """
        moves = np.zeros((len(numbers), len(self.channels)))
        crept = np.zeros(moves.shape, np.bool_)
        steps = self.creep_step if creep else np.zeros_like(self.creep_step)
        memory = state.last, state.creep, state.first_move, state.moved_rows
        _follow(
            numbers,
            self.channels,
            self.values,
            self.slack,
            steps,
            self.pulse,
            *memory,
            moves,
            crept,
        )
        return moves, crept


@kernel
def _follow(
    numbers: Floats,
    channels: Ints,
    values: Floats,
    slack: Floats,
    creep_step: Floats,
    pulse: tuple[int, float],
    last: Floats,
    creep: Floats,
    first_move: Floats,
    moved_rows: Ints,
    moves: Floats,
    crept: Flags,
) -> None:
    pulse_rows, pulse_size = pulse
    for row in range(len(numbers)):
        for at, channel in enumerate(channels):
            is_reading = abs(numbers[row, channel]) <= LARGEST
            if is_reading:
                last[at] = numbers[row, channel]
            offset = last[at] - values[at]
            if abs(offset) <= slack[at]:
                creep[at], moved_rows[at] = 0, 0
            elif abs(offset - creep[at]) <= 1.01 * creep_step[at]:
                creep[at], moved_rows[at], crept[row, at] = offset, 0, True
                if is_reading:
                    numbers[row, channel] = values[at]
            else:
                moved_rows[at] += 1
                first_move[at] = first_move[at] or abs(offset)
                moves[row, at] = np.sign(offset) * np.log2(1 + abs(offset) / first_move[at])
                is_switch = last[at] + values[at] == 1 and last[at] * values[at] == 0
                if is_switch and moved_rows[at] <= pulse_rows:
                    moves[row, at] *= pulse_size
