"""From readings that come one by one, without times, to a row at each of the model's steps."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import time as now
from typing import Any, NamedTuple

from sensorbench.datasets.reading.forward_fill import MISSED_READINGS, STEADY_READINGS

SHORTEST_HOLD, HOLD_STEPS = 900.0, 10
"""By default, rows are made for the longer of these after a machine's last message."""


class HeldReading(NamedTuple):
    """A sensor's latest reading, and the pace that it has kept for so many `readings`."""

    value: Any
    time: float
    readings: int = 0
    shortest: float = math.inf
    longest: float = 0.0

    def followed_by(self, value: Any, time: float) -> "HeldReading":
        shortest, longest = (
            min(self.shortest, time - self.time),
            max(self.longest, time - self.time),
        )
        if longest > 3 * shortest:
            return HeldReading(value, time)
        return HeldReading(value, time, self.readings + 1, shortest, longest)

    def at(self, time: float) -> Any:
        """As in a long table, a sensor that kept a steady pace and then stopped is a gap."""
        is_steady = self.readings >= STEADY_READINGS
        return (
            None if is_steady and time - self.time > MISSED_READINGS * self.longest else self.value
        )


@dataclass
class Sensors:
    """Those of one machine."""

    first_heard: float
    heard: float = -math.inf
    sampled: float = -math.inf
    """Its rows have been made up to this time."""
    held: dict[str, HeldReading] = field(default_factory=dict)


class SampledRow(NamedTuple):
    machine: str
    time: float
    values: dict[str, Any]


class Sampler:
    def __init__(
        self,
        channels_of: Mapping[str, Sequence[str]],
        step_of: Callable[[str], float],
        hold: float | None,
        saved: dict[str, Any],
    ) -> None:
        self._channels_of, self._step_of, self._hold = channels_of, step_of, hold
        self._started = now()
        self._machines = {
            name: Sensors(
                **state | {"held": {k: HeldReading(*each) for k, each in state["held"].items()}}
            )
            for name, state in saved.items()
            if name in channels_of
        }

    def save(self) -> dict[str, Any]:
        return {name: vars(sensors) for name, sensors in self._machines.items()}

    def take(
        self, machine: str, time: float, values: dict[str, Any], is_news: bool
    ) -> list[SampledRow]:
        """Hold readings, and return the rows before them. A retained message is not news."""
        sensors = self._machines.setdefault(machine, Sensors(time))
        rows = self._rows(machine, time)
        for channel, value in values.items():
            before = sensors.held.get(channel) if is_news else None
            sensors.held[channel] = (
                before.followed_by(value, time) if before else HeldReading(value, time)
            )
        if is_news:
            sensors.heard = time
        return rows

    def rows_before(self, time: float) -> list[SampledRow]:
        return [row for machine in self._machines for row in self._rows(machine, time)]

    def _rows(self, machine: str, until: float) -> list[SampledRow]:
        sensors, step = self._machines[machine], self._step_of(machine)
        channels, hold = self._channels_of[machine], self._hold
        hold = hold or max(SHORTEST_HOLD, HOLD_STEPS * step)
        start, end = sensors.sampled, min(until, sensors.heard + hold)
        if not sensors.held.keys() >= set(channels):  # Gaps at the start would be an incident.
            start = max(start, sensors.first_heard + hold)
        if sensors.heard < self._started < until:  # While no watch ran, nothing was seen to hold.
            start = max(start, self._started)
        sensors.sampled = max(sensors.sampled, until)
        if end <= start:
            return []
        times = (n * step for n in range(math.floor(start / step) + 1, math.floor(end / step) + 1))
        gaps = dict.fromkeys(channels)
        return [
            SampledRow(
                machine, time, gaps | {name: one.at(time) for name, one in sensors.held.items()}
            )
            for time in times
        ]
