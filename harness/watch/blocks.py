"""Consecutive rows of one machine, with what the model said of them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.datasets.records import time_index

SCORE, SEVERITY, ALARM, CHANGED = range(4)
ANSWERS = ("score", "severity", "alarm", "changed")
"""A severity is a score on the scale where a typical one is 0 and the threshold is 1."""


@dataclass(frozen=True)
class Block:
    first: int
    """The number of its first row, among all that the machine has sent."""
    channels: tuple[str, ...]
    values: NDArray[Any]
    """(time, channel): floats, or objects where some channels hold words."""
    seconds: Floats
    """NaN for rows without a time."""
    stamps: list[str | None]
    """The times as they were sent."""
    answers: Floats
    """(time, `ANSWERS`), with NaN for rows that were not scored."""

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def stop(self) -> int:
        return self.first + len(self)

    def label(self, place: int) -> str | int:
        """Return how `predict` names a row: by its time, or else by its number."""
        return self.first + place if (stamp := self.stamps[place]) is None else stamp

    def labels(self) -> list[str | int]:
        return list(map(self.label, range(len(self))))

    def steps(self, before: float) -> Floats:
        """Return the seconds since each row's predecessor, given the time of the first one's."""
        return np.asarray(self.seconds - np.concatenate([[before], self.seconds[:-1]]))

    def frame(self) -> pd.DataFrame:
        """Return the rows as a detector takes them."""
        index = None if np.isnan(self.seconds).any() else time_index(self.seconds)
        return pd.DataFrame(self.values, index, list(self.channels), copy=False)

    def answered_by(self, stream: Stream) -> Answers:
        """A `frame` would cost as much as scoring ten rows. Its times are in microseconds too."""
        if self.channels != stream.channels or math.isnan(self.seconds.sum()):
            return stream.answers(self.frame())
        return stream.answers(self.values, seconds=np.rint(self.seconds * 1e6) / 1e6)

    def between(self, first: int, stop: int) -> "Block":
        """Return the rows with these numbers, as far as it has them."""
        if first <= self.first and stop >= self.stop:
            return self
        first = min(max(first, self.first), self.stop)
        rows = slice(first - self.first, max(stop - self.first, 0))
        parts = self.values[rows], self.seconds[rows], self.stamps[rows], self.answers[rows]
        return Block(first, self.channels, *parts)

    def take(self, places: Sequence[int]) -> "Block":
        stamps, rows = [self.stamps[place] for place in places], np.array(places, np.intp)
        parts = self.values[rows], self.seconds[rows], stamps, self.answers[rows]
        return Block(self.first, self.channels, *parts)

    def with_channels(self, channels: tuple[str, ...]) -> "Block":
        """Return it for a version that has other channels. Those that it lacks are gaps."""
        if channels == self.channels:
            return self
        values = pd.DataFrame(self.values, columns=self.channels).reindex(columns=channels)
        return replace(self, channels=channels, values=values.to_numpy())

    def words(self) -> dict[int, list[str | None]]:
        """Return the cells of the channels that hold words, by their places."""
        if self.values.dtype != object:
            return {}
        return {
            place: [cell if isinstance(cell, str) else None for cell in cells]
            for place, cells in enumerate(self.values.T.tolist())
            if any(isinstance(cell, str) for cell in cells)
        }

    def numbers(self, words: Sequence[int]) -> Floats:
        """Return the values, with NaN in the channels of words."""
        if self.values.dtype != object:
            return self.values
        values = self.values.copy()
        values[:, list(words)] = np.nan
        values[pd.isna(values)] = np.nan
        return values.astype(np.float64)

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        """Return consecutive blocks as one, with the channels of the last."""
        if len(blocks) == 1:
            return blocks[0]
        channels = blocks[-1].channels
        return cls(
            blocks[0].first,
            channels,
            np.concatenate([block.with_channels(channels).values for block in blocks]),
            np.concatenate([block.seconds for block in blocks]),
            [stamp for block in blocks for stamp in block.stamps],
            np.concatenate([block.answers for block in blocks]),
        )

    def encode(self) -> tuple[str, bytes]:
        """Return its text as JSON and its numbers as bytes. Arrow takes far longer on few rows."""
        words = self.words()
        numbers = np.column_stack([self.seconds, self.answers, self.numbers(list(words))])
        return json.dumps([self.channels, self.stamps, words]), numbers.astype("<f8").tobytes()

    @classmethod
    def decode(cls, first: int, text: str, numbers: bytes) -> "Block":
        channels, stamps, words = json.loads(text)
        table = np.frombuffer(numbers, "<f8").reshape(len(stamps), -1)
        seconds, answers, values = np.split(table, [1, 1 + len(ANSWERS)], axis=1)
        values = with_words(values, {int(place): cells for place, cells in words.items()})
        return cls(first, tuple(channels), values, seconds[:, 0], stamps, answers)


def with_words(numbers: Floats, words: dict[int, list[str | None]]) -> NDArray[Any]:
    """Undo `Block.words` and `Block.numbers`."""
    values = numbers.astype(object) if words else numbers
    for place, cells in words.items():
        values[:, place] = cells
    return values


def unanswered(rows: int) -> Floats:
    return np.full((rows, len(ANSWERS)), np.nan)
