"""What a column's own past says of each row, before it is compared with other columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.detectors.auto.cycles import Cycles
from sensorbench.adapters.detectors.auto.durations import Durations
from sensorbench.adapters.detectors.auto.running_means import MEAN_64, READING, Course
from sensorbench.adapters.detectors.residuals.dynamics import MOST_LAGS
from sensorbench.adapters.detectors.residuals.expectations import forecast_errors
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.lanes import Singles

SOFTNESS = 3.0
"""Further than about so many deviations outside its training range, a reading counts by its
logarithm. Running means would otherwise need hundreds of rows to forget one error code."""
LEAST_SPREAD = 0.03
"""In deviations. It is added to a spread, so that a still column's logarithm is finite."""


class OwnPast(NamedTuple):
    """What is known of some rows before any comparison."""

    rows: Floats
    errors: Floats
    """(time, column): those of each column's own linear forecast."""
    course: Singles
    """(time, column, feature)."""
    habits: Singles
    """(time, column, habit): the residuals that `HABITS` names; none in a recipe of format 2."""

    def take(self, rows: Flags | Ints | slice) -> "OwnPast":
        return OwnPast(self.rows[rows], self.errors[rows], self.course[rows], self.habits[rows])


HABITS = ("spread", "cycle", "duration")
SPREAD, CYCLE, DURATION = range(3)


@dataclass(frozen=True)
class Habits:
    """How far each column usually ranges and swings, and what it does in time."""

    low: Floats
    high: Floats
    spread: Floats
    """Its typical standard deviation within 128 rows."""
    cycles: Cycles | None
    durations: Durations | None

    @classmethod
    def fit(cls, rows: Floats, cycles: Cycles | None, durations: Durations | None) -> "Habits":
        size = min(128, len(rows))
        blocks = rows[: len(rows) // size * size].reshape(-1, size, rows.shape[1])
        spreads = blocks[:: len(blocks) // 200 + 1].std(axis=1) + LEAST_SPREAD
        spread = np.maximum(np.exp(np.log(spreads).mean(axis=0)) - LEAST_SPREAD, 0)
        return cls(rows.min(axis=0), rows.max(axis=0), spread, cycles, durations)

    @property
    def reach(self) -> int:
        """How many earlier rows can bear on a cycle or a duration."""
        return max(part.reach if part else 0 for part in (self.cycles, self.durations))


@dataclass
class SignalState:
    """What one recording's signals need of its earlier rows."""

    course: Course
    latest: Floats
    variances: Floats
    sums: Floats
    """As `Cycles.start` returns them."""
    spells: Ints
    """As `Durations.start` does."""

    @classmethod
    def start(cls, width: int, habits: Habits | None) -> "SignalState":
        return cls(
            Course.start(width),
            np.zeros((MOST_LAGS, width)),
            habits.spread**2 if habits else np.empty(0),
            habits.cycles.start() if habits and habits.cycles else np.empty(0),
            habits.durations.start() if habits and habits.durations else np.empty(0, np.int64),
        )

    def advance(
        self, rows: Floats, weights: Floats, spans: Floats, habits: Habits | None
    ) -> OwnPast:
        """Return the signals of the next rows. `weights` are those of the linear forecasts."""
        seen = self.course.rows
        unbounded = np.full(rows.shape[1], np.inf)
        bounds = (habits.low, habits.high) if habits else (-unbounded, unbounded)
        readings = softened(rows, *bounds)
        if not seen:
            self.latest[:] = readings[0]
        known = np.concatenate([self.latest, readings])
        errors = forecast_errors(known, np.arange(len(self.latest), len(known)), weights)
        if seen < len(weights):  # A forecast from padding says nothing.
            errors *= seen + np.arange(len(rows))[:, None] >= np.count_nonzero(weights, axis=0)
        self.latest = known[-len(self.latest) :].copy()
        course = self.course.advance(readings, spans, *bounds)
        residuals = np.zeros((len(HABITS) if habits else 0, *rows.shape), np.float32)
        if habits:
            _spreads(course, 1 / spans[MEAN_64], habits.spread, self.variances, residuals[SPREAD])
            np.log(residuals[SPREAD], out=residuals[SPREAD])
            if cycles := habits.cycles:
                residuals[CYCLE][:, cycles.columns] = cycles.residuals(rows, self.sums, seen)
            if habits.durations:
                residuals[DURATION] = habits.durations.residuals(rows, self.spells)
        return OwnPast(rows, errors, course, residuals.transpose(1, 2, 0))


@kernel
def softened(rows: Floats, low: Floats, high: Floats) -> Floats:
    """Return (time, column) rows, drawn in where they lie far outside these bounds."""
    drawn = rows.copy()
    for row in range(len(rows)):
        for column in range(len(low)):
            value = rows[row, column]
            if value < low[column] or value > high[column]:
                bound = min(max(value, low[column]), high[column])
                drawn[row, column] = bound + SOFTNESS * np.arcsinh((value - bound) / SOFTNESS)
    return drawn


@kernel
def _spreads(
    course: Singles, rate: float, usual: Floats, variances: Floats, ratios: Singles
) -> None:
    """Fill in the ratio of each column's running standard deviation to its usual one."""
    for row in range(len(course)):
        for column in range(len(usual)):
            swing = course[row, column, READING] - course[row, column, MEAN_64]
            variances[column] += rate * (swing * swing - variances[column])
            spread = np.sqrt(variances[column])
            ratios[row, column] = (spread + LEAST_SPREAD) / (usual[column] + LEAST_SPREAD)
