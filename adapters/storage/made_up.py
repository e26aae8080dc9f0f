"""Rows that fit a model's channels and scales, but hold no reading from its training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.pipeline.channels import Channels
from sensorbench.adapters.pipeline.encoding import Encoder

CELLS = 2**13
"""Wide or long recordings get fewer made-up ones, down to one, so that the check stays cheap."""


@dataclass(frozen=True)
class MadeUpRows:
    """Recordings, as deviations from each channel's mean."""

    channels: Channels
    centre: Floats
    spread: Floats
    deviations: NDArray[np.float16]
    """(recording, time, channel), in units of `spread`."""

    @classmethod
    def with_faults(cls, encoder: Encoder, length: int) -> Self:
        """Return one recording for a detector: noise that grows, shifts, a gap, an infinity."""
        width = len(encoder.spread)
        noise = np.random.default_rng(0).normal(size=(length, width))
        rows = noise * np.geomspace(0.02, 1, length)[:, None]
        liveliest = np.argsort(encoder.spread == 0, kind="stable")
        first, second = liveliest[0], liveliest[1 % width]
        rows[-64:-34, first] += 12  # long enough to be named as changed
        rows[-20:-17, first] = np.nan
        rows[-14:-9, first] += 6
        rows[-6:-1, second] -= 30
        rows[-1, first] = np.inf
        return cls._scaled(encoder, rows[None])

    @classmethod
    def varied(cls, encoder: Encoder, length: int, most: int) -> Self:
        """Return noisy waves that differ in level, size and speed, to draw different labels."""
        width = len(encoder.spread)
        count = int(np.clip(CELLS // (length * width), 1, most))
        generator = np.random.default_rng(0)
        level, phase = generator.normal(size=(2, count, 1, width))
        size = generator.lognormal(-0.3, 0.8, (count, 1, 1))
        speed = np.geomspace(min(3 / length, 2), 2, count)[:, None, None]
        waves = np.sin(speed * np.arange(length)[:, None] + 3 * phase)
        rows = 0.5 * level + size * (waves + 0.2 * generator.normal(size=waves.shape))
        return cls._scaled(encoder, rows)

    @classmethod
    def _scaled(cls, encoder: Encoder, deviations: Floats) -> Self:
        return cls(encoder.channels, encoder.typical, encoder.spread, deviations.astype(np.float16))

    def recordings(self, factors: Floats | float = 1.0) -> list[pd.DataFrame]:
        """Return the recordings, with each deviation multiplied by its factor."""
        deviations = self.deviations.astype(np.float64) * factors
        values = self.centre + np.where(np.isinf(deviations), 1, self.spread) * deviations
        tables = [pd.DataFrame(rows, columns=list(self.channels.names)) for rows in values]
        for number, table in enumerate(tables):
            for name, words in self.channels.words.items():
                table[name] = [words[(number + row // 16) % len(words)] for row in table.index]
        return tables
