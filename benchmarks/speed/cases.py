"""Seeded problems of any shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Problem:
    """(case, channel, time) arrays and their classes."""

    train: NDArray[np.float64]
    classes: NDArray[np.int64]
    test: NDArray[np.float64]
    truth: NDArray[np.int64]

    def __str__(self) -> str:
        cases, channels, length = self.train.shape
        return f"{cases} + {len(self.test)} x {channels} x {length}"

    def few(self) -> "Problem":
        """Return a small part, on which a peer can compile its code."""
        return Problem(self.train[:8], self.classes[:8], self.test[:2], self.truth[:2])

    def accuracy(self, answers: Any) -> float:
        """Return the share of right answers to the test cases."""
        return float(np.mean(answers == self.truth))


def gestures(train: int, test: int, channels: int, length: int) -> Problem:
    """Each of four classes is a smooth curve, which each case warps in time and buries in noise."""
    random = np.random.default_rng([train, test, channels, length])
    classes = np.arange(train + test) % 4
    clock = random.gamma(2, size=(train + test, 1, length)).cumsum(axis=2)
    clock /= clock[:, :, -1:]
    cases = random.normal(0, 0.5, (train + test, channels, length))
    for cycles in range(1, 6):
        phases = random.uniform(0, 2 * np.pi, (4, channels, 1))[classes]
        phases += random.normal(0, 0.8, phases.shape)
        cases += np.sin(2 * np.pi * cycles * clock + phases) / np.sqrt(cycles)
    return Problem(cases[:train], classes[:train], cases[train:], classes[train:])


def plant(rows: int, channels: int, seed: int) -> NDArray[np.float64]:
    """Return (time, channel) readings that follow six slow causes. Some are coarse or constant."""
    design, random = np.random.default_rng(channels), np.random.default_rng(seed)
    causes = np.sin(np.arange(rows)[:, None] / design.uniform(5, 200, 6) + random.uniform(0, 6, 6))
    readings = causes @ design.normal(size=(6, channels)) + random.normal(0, 0.3, (rows, channels))
    readings[:, 8::10], readings[:, 9::10] = readings[:, 8::10].round(), 0
    return readings
