"""Angles, for which 359 and 1 degrees lie close together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints

_CIRCLES = ((-np.pi, 2 * np.pi), (0.0, 2 * np.pi), (-180.0, 360.0), (0.0, 360.0))
"""(lowest reading, full turn), in radians and in degrees."""
_NAME = re.compile(
    r"angle|heading|yaw|(gps|compass).?bearing|azimuth|direction|course|theta", re.IGNORECASE
)
NEAR_SEAM = 0.1
"""A wrap leads from within this share of a turn of one end to within as much of the other."""


@dataclass(frozen=True)
class Angles:
    """The channels that wrap round, each with the range that it wraps in."""

    channels: Ints
    lowest: Floats
    turn: Floats
    centre: Floats
    goes_round: Flags
    """Whether the angle takes most directions, so that no seam can be put out of its way."""

    @classmethod
    def find(cls, numbers: Floats, names: Sequence[str], measured: Flags) -> "Angles | None":
        """Find the channels that wrap in training, or are named as angles and come close to it."""
        found = []
        jumps = np.abs(np.diff(numbers, axis=0))
        turns = np.array([turn for _, turn in _CIRCLES[1:3]])
        could_wrap = np.any(
            [
                ((jumps > (1 - 2 * NEAR_SEAM) * turn) & (jumps <= turn)).any(axis=0)
                for turn in turns
            ],
            axis=0,
        )
        for channel, name in enumerate(names):
            is_named = bool(_NAME.search(name))
            if measured[channel] and (is_named or could_wrap[channel]):
                readings = numbers[:, channel]
                if circle := _circle(readings[np.isfinite(readings)], is_named):
                    found.append((channel, *circle))
        return cls(*map(np.array, zip(*found, strict=True))) if found else None

    def move_seams(self, numbers: Floats) -> None:
        """Let each angle wrap opposite its usual direction. A reading that is no angle stays."""
        readings = numbers[:, self.channels]
        is_angle = np.abs(readings - self.lowest - self.turn / 2) <= 0.501 * self.turn
        offsets = np.where(is_angle, readings - self.centre, 0)
        moved = self.centre + (offsets + self.turn / 2) % self.turn - self.turn / 2
        numbers[:, self.channels] = np.where(is_angle, moved, readings)

    def owners(self, owners: Ints) -> Ints:
        """Return the channel behind each column, once `on_circle` has added its own."""
        return np.concatenate([owners, owners[np.isin(owners, self.channels[self.goes_round])]])

    def on_circle(self, columns: Floats, owners: Ints) -> Floats:
        """Give an angle that goes right round as its sine, with its cosine in a further column."""
        present = self.goes_round & np.isin(self.channels, owners)
        places = np.searchsorted(owners, self.channels[present])
        turns = (columns[:, places] - self.centre[present]) / self.turn[present]
        columns = np.hstack([columns, np.cos(2 * np.pi * turns)])
        beyond = turns - np.clip(turns, -0.5, 0.5)  # so that a reading that is no angle stands out
        columns[:, places] = np.sin(2 * np.pi * turns) + 10 * beyond
        return columns


def _circle(readings: Floats, is_named: bool) -> tuple[float, float, float, bool] | None:
    """Return (lowest, turn, centre, goes round) if these readings are angles."""
    for lowest, turn in _CIRCLES:
        turns = (readings - lowest) / turn
        inside = turns[np.abs(turns - 0.5) <= 0.501]
        # Only a wild cell, such as a missing-value code, may lie outside.
        is_near = np.abs(turns - 0.5) < 2
        if len(inside) < max(0.95 * len(turns), 10, int(is_near.sum())):
            continue
        jumps = np.abs(np.diff(inside))
        wraps = np.count_nonzero(jumps > 1 - 2 * NEAR_SEAM)
        # A switch between 0 and 6, or 0 and 350, jumps as far, but stops short of the seam.
        ends = np.unique(inside[(inside > 1 - NEAR_SEAM)])
        fills_end = len(ends) >= 3 and ends[-1] > 0.99 and inside.min() < 0.01
        does_wrap = fills_end and wraps > 0.7 * np.count_nonzero(jumps > 0.5)
        in_degrees = turn == 360 and np.ptp(readings) > 2 * np.pi
        touches_seam = inside.max() > 0.98 or (inside.min() < 0.02 and (lowest < 0 or in_degrees))
        if does_wrap or (is_named and touches_seam):
            mean = np.exp(2j * np.pi * inside).mean()
            centre = np.angle(mean) / (2 * np.pi) % 1
            farthest = np.abs((inside - centre + 0.5) % 1 - 0.5).max()
            return lowest, turn, lowest + turn * centre, bool(farthest > 0.4)
    return None
