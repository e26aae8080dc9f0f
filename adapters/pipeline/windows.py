"""Trailing windows, held as places in one array of rows and never as copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel


@dataclass(frozen=True)
class Windows:
    """Window i is `rows[ends[i] - length + 1 : ends[i] + 1]`, and lies within one recording."""

    rows: Floats
    """(time, column), C-ordered."""
    ends: Ints
    """Ascending. When scoring they are mostly consecutive, so neighbours can share work."""
    length: int
    first_row: int = 0
    """In a stream, the place of `rows[0]` in its recording."""

    @classmethod
    def over(cls, recordings: Sequence[Floats], length: int) -> "Windows":
        """Return every whole window. A recording that is too short gives one, padded in front."""
        parts = [pad_start(rows, length - len(rows)) for rows in recordings if len(rows)]
        stops = np.cumsum([len(rows) for rows in parts])
        ends = [
            np.arange(stop - len(rows) + length - 1, stop)
            for rows, stop in zip(parts, stops, strict=True)
        ]
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return cls(rows, np.concatenate(ends), length)

    @classmethod
    def of(cls, blocks: Floats) -> "Windows":
        """Return the windows of a (window, time, column) array."""
        count, length, width = blocks.shape
        return cls(
            blocks.reshape(count * length, width), np.arange(1, count + 1) * length - 1, length
        )

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, which: Any) -> "Windows":
        return Windows(self.rows, self.ends[which], self.length, self.first_row)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.rows.shape[1])

    def sample(self, count: int | None, seed: int) -> "Windows":
        """Return at most `count` of the windows, drawn at random, in their order."""
        if count is None or len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False))]

    def batches(self, cells: int = 2**21) -> Iterator["Windows"]:
        """Yield the windows in groups whose `blocks` have about this many cells."""
        size = max(1, cells // max(1, self.length * self.width))
        for start in range(0, len(self), size):
            yield self[start : start + size]

    def blocks(self) -> Floats:
        """Return a (window, time, column) copy. Take a sample or batches first."""
        blocks: Floats = self.rows[self.ends[:, None] + np.arange(1 - self.length, 1)]
        return blocks

    def padded(self, real: Ints) -> "Windows":
        """Return copies as a recording would begin: each with so many `real` rows at its end."""
        steps = np.maximum(np.arange(1 - self.length, 1), 1 - real[:, None])
        return Windows.of(self.rows[self.ends[:, None] + steps])

    def summary(self) -> Floats:
        """Return each window's column means, then their deviations; a lone row as it is."""
        if self.length == 1:
            return self.rows.take(self.ends, axis=0)
        summary: Floats = _means_and_deviations(self.rows, self.ends, self.length)
        return summary


def pad_start(rows: Floats, count: int) -> Floats:
    """Repeat the first row `count` times in front."""
    return np.concatenate([np.repeat(rows[:1], count, axis=0), rows]) if count > 0 else rows


def trailing_mean(values: Floats, length: int) -> Floats:
    """Return the mean of every `length` consecutive values: `length - 1` fewer than went in."""
    # Running sums would let one huge value spoil all the small ones after it.
    return values if length == 1 else np.convolve(values, np.full(length, 1 / length), "valid")


@kernel
def _means_and_deviations(rows: Floats, ends: Ints, length: int) -> Floats:
    width = rows.shape[1]
    summary = np.zeros((len(ends), 2 * width))
    for index, end in enumerate(ends):
        last, mean, square = rows[end], summary[index, :width], summary[index, width:]
        for step in range(end - length + 1, end):
            row = rows[step]
            for column in range(width):
                # Measured from the last row, a still channel gets a deviation of exactly 0.
                offset = row[column] - last[column]
                mean[column] += offset
                square[column] += offset * offset
        for column in range(width):
            offset = mean[column] / length
            square[column] = np.sqrt(max(square[column] / length - offset * offset, 0.0))
            mean[column] = last[column] + offset
    return summary
