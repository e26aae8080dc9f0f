"""What a picture holds."""

from dataclasses import dataclass
from typing import Any, Literal

Series = list[float | None]
"""A value for each of the picture's times. None is a gap."""
Basis = Literal["other sensors", "training"]


@dataclass(frozen=True)
class Sensor:
    """One channel's readings, and the band that they were expected in."""

    name: str
    is_named: bool
    """Whether the caller named it. The others are shown because they moved most."""
    readings: Series
    basis: Basis
    """Where the band comes from; see `expected`."""
    low: Series
    high: Series
    is_counter: bool = False
    """Whether the readings are a counter's rise per row, which is what a detector watches."""
    words: tuple[str, ...] = ()
    """For a channel of words, a reading is a place among these; -1 is a word that is new."""


@dataclass(frozen=True)
class Other:
    """A channel that the reader may add to a picture. `downsample.outline` packs its readings."""

    name: str
    least: float
    step: float
    low: str
    high: str
    typical: float
    """Its mean in training."""
    is_counter: bool
    words: tuple[str, ...]


@dataclass(frozen=True)
class Picture:
    """The rows around one incident or fault. Of many rows, `downsample` chooses some."""

    clock: Literal["seconds", "rows"]
    times: list[float]
    """Seconds as in `Recording.times`, or the rows' numbers."""
    span: tuple[float, float]
    """The times of the first and the last row that are marked."""
    sensors: tuple[Sensor, ...]
    scores: Series
    alarms: list[int]
    changed: list[int]
    """1 where a channel has long differed from training."""
    threshold: float
    """That at a recording's start."""
    typical_score: float
    breaks: list[int]
    """The places among `times` after which no row came for a while."""
    faults: list[list[float]] | None
    """The first and last time of each labelled fault in view, where there are labels."""
    others: tuple[Other, ...]
    """Those that moved most come first."""

    def to_json(self) -> dict[str, Any]:
        """Return what the script's `drawPicture` takes."""
        return vars(self) | {
            "sensors": [dict(vars(sensor)) for sensor in self.sensors],
            "others": [dict(vars(other)) for other in self.others],
        }
