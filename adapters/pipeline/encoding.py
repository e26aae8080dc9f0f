"""From a user's rows to finite numbers: words, gaps, infinities and constant channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints, Rows
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.channels import UNKNOWN_WORD, Channels

MIN_PATIENCE, MAX_PATIENCE = 20, 1000
"""A gap is filled for twice the channel's longest training gap, within these bounds, in rows."""
LARGEST = 1e100
"""Larger readings count as infinite: their squares would overflow."""


@dataclass
class Carry:
    """Each channel's last reading and its age in rows, kept from one chunk to the next."""

    last: Floats
    age: Ints


@dataclass(frozen=True)
class Encoder:
    """Fills gaps with the last reading, spreads words over columns, and notices the unheard-of."""

    channels: Channels
    typical: Floats
    """What stands in for a channel that has no recent reading."""
    spread: Floats
    """Each channel's standard deviation, roughly: the scale of a saved model's made-up rows."""
    patience: Ints
    was_silent: Flags
    was_infinite: Flags
    low: Floats
    high: Floats
    """Readings outside `low` and `high` never occurred: a constant moved, or a word is new."""
    owners: Ints
    """The channel behind each output column. Constant channels have none."""
    codes: Floats
    """The word that each output column marks, NaN where it holds a number."""

    @classmethod
    def fit(cls, recordings: Sequence[Rows], keep_constant: bool = False) -> "Encoder":
        """Learn the channels and what is usual for each."""
        channels = Channels.fit(recordings)
        return cls.of(channels, [channels.read(rows) for rows in recordings], keep_constant)

    @classmethod
    def plain(cls, typical: Floats, spread: Floats) -> "Encoder":
        """Return the encoder of unnamed channels that held finite numbers, and keep every one."""
        width = len(typical)
        channels = Channels(tuple(map(str, range(width))), named=False, words={})
        never, endless = np.zeros(width, np.bool_), np.full(width, np.inf)
        patience, codes = np.full(width, MIN_PATIENCE), np.full(width, np.nan)
        return cls(
            channels,
            typical,
            spread,
            patience,
            never,
            never,
            -endless,
            endless,
            np.arange(width),
            codes,
        )

    @classmethod
    def of(
        cls, channels: Channels, parts: Sequence[Floats], keep_constant: bool = False
    ) -> "Encoder":
        """Learn what is usual for each channel, from what `Channels.read` returned."""
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        present = np.abs(values) <= LARGEST
        gappy = np.flatnonzero(~present.all(axis=0))
        longest = np.zeros(values.shape[1], np.int64)
        longest[gappy] = [_longest_gap(present[:, channel]) for channel in gappy]
        typical = values.sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1)
        least = values.min(axis=0, where=present, initial=np.inf)
        most = values.max(axis=0, where=present, initial=-np.inf)
        constant = most - least <= 1e-13 * np.abs(typical)
        # Nothing is known of a channel that had no reading, so nothing about it is a surprise.
        empty = ~present.any(axis=0)
        typical = np.where(constant & ~empty, least, typical)
        stride = len(values) // 256 + 1
        spread = np.where(present[::stride], values[::stride], typical).std(axis=0)
        spread[constant] = 0
        # Enough for a constant that was rounded to float32, but never a whole step of a counter.
        rounding = np.minimum(1e-6 * np.abs(typical), 0.5) + 1e-13 * np.abs(typical) + 1e-12
        slack = np.where(constant & ~empty, rounding, np.inf)
        low, high = typical - slack, typical + slack

        columns: list[tuple[int, float]] = []
        for channel, name in enumerate(channels.names):
            marked: Sequence[float] = [np.nan]
            if words := channels.words.get(name):
                typical[channel] = 0
                low[channel] = UNKNOWN_WORD if least[channel] == UNKNOWN_WORD else 0
                # Two words need one column.
                marked = [0] if len(words) == 2 else range(len(words))
            if keep_constant or not constant[channel]:
                columns += [(channel, code) for code in marked]

        patience = np.clip(2 * longest, MIN_PATIENCE, MAX_PATIENCE)
        was_infinite = np.zeros(values.shape[1], np.bool_)
        was_infinite[gappy] = (np.abs(values[:, gappy]) > LARGEST).any(axis=0)
        owners = np.array([channel for channel, _ in columns], np.int64)
        codes = np.array([code for _, code in columns], np.float64)
        was_silent = (longest > patience) | empty
        return cls(
            channels, typical, spread, patience, was_silent, was_infinite, low, high, owners, codes
        )

    def start(self) -> Carry:
        """Return the state before a recording's first row."""
        return Carry(self.typical, np.zeros(len(self.typical), np.int64))

    def encode(self, rows: Rows) -> Floats:
        """Return a whole recording as (time, column) numbers."""
        return self.encode_numbers(self.channels.read(rows), self.start())[0]

    def encode_numbers(self, values: Floats, carry: Carry) -> tuple[Floats, Flags]:
        """Encode what `Channels.read` returned, and move `carry` on to its end.

        Also return (time, channel) flags for the readings that training never saw the like of.
        """
        if _all_usual(values, self.low, self.high):
            surprises = np.zeros(values.shape, np.bool_)
            if len(values):
                carry.last, carry.age = values[-1].copy(), np.zeros(len(carry.age), np.int64)
        else:
            values, surprises = self._fill(values, carry)
        if not self.channels.words:
            whole = len(self.owners) == values.shape[1]
            return (values if whole else values[:, self.owners]), surprises
        columns = values[:, self.owners]
        return np.where(np.isnan(self.codes), columns, columns == self.codes), surprises

    def _fill(self, values: Floats, carry: Carry) -> tuple[Floats, Flags]:
        last, age = carry.last.copy(), carry.age.copy()
        filled, silent = _hold(values, last, age, self.patience, self.typical)
        carry.last, carry.age = last, age
        surprises = (filled < self.low) | (filled > self.high) | (silent & ~self.was_silent)
        return filled, surprises | ((np.abs(values) > LARGEST) & ~self.was_infinite)


@kernel
def _all_usual(values: Floats, low: Floats, high: Floats) -> bool:
    usual = True
    for row in range(len(values)):
        for channel in range(len(low)):
            value = values[row, channel]
            usual &= (abs(value) <= LARGEST) & (value >= low[channel]) & (value <= high[channel])
    return usual


@kernel
def _hold(
    values: Floats, last: Floats, age: Ints, patience: Ints, typical: Floats
) -> tuple[Floats, Flags]:
    """Fill gaps with `last`, or past the patience with `typical`. Moves `last` and `age` on."""
    filled, silent = np.empty(values.shape), np.empty(values.shape, np.bool_)
    for row in range(len(values)):
        for channel in range(len(last)):
            if abs(values[row, channel]) <= LARGEST:
                last[channel], age[channel] = values[row, channel], 0
            else:
                age[channel] += 1
            silent[row, channel] = age[channel] > patience[channel]
            filled[row, channel] = typical[channel] if silent[row, channel] else last[channel]
    return filled, silent


def _longest_gap(present: Flags) -> int:
    return int(np.diff(np.flatnonzero(present), prepend=-1, append=len(present)).max()) - 1
