"""What `auto` compares a row with. Each comparison gives one residual per column."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.auto import running_means
from sensorbench.adapters.detectors.auto.isolation import Isolator
from sensorbench.adapters.detectors.auto.own_past import HABITS, SOFTNESS, OwnPast
from sensorbench.adapters.detectors.residuals.dynamics import ChannelDynamics
from sensorbench.adapters.detectors.residuals.expectations import State
from sensorbench.adapters.kernels import shapes
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.kernels.shapes import Remembering, ShapeMemory
from sensorbench.adapters.pipeline.regression import usual_ridge
from sensorbench.adapters.pipeline.windows import Windows

PROTOTYPES, PROTOTYPE_ROWS = 96, 1500
FITTED_ROWS, MOST_STATES = 10_000, 1024
SHAPES = {
    "shape": (running_means.SHAPE_FEATURES, Remembering(128, 80, 4, 1.0)),
    "quick shape": (running_means.QUICK_FEATURES, Remembering(128, 128, 2, 1.0)),
}
RECENT_ROWS, SLOW_ROWS = 3, 1000
"""The time constants of the two means of a relation's residual that tell a new departure."""


@dataclass
class SlowMeans:
    """(2, column): those two means, in one recording."""

    means: Floats
    rows: int = 0

    @classmethod
    def start(cls, width: int) -> "SlowMeans":
        return cls(np.zeros((2, width)))


@dataclass(frozen=True)
class References:
    """Learned from normal rows. A part that no view needs is left out."""

    relation: Isolator | None
    state: State | None
    innovation: Isolator | None
    """As `relation`, among the columns' forecast errors."""
    shapes: dict[str, tuple[Singles, Remembering]]
    """Each kind's prototypes, and how a recording adds to them."""

    @classmethod
    def fit(cls, normal: OwnPast, dynamics: ChannelDynamics, needed: set[str]) -> "References":
        """Learn what the residuals of these names need."""
        stride = len(normal.rows) // FITTED_ROWS + 1
        windows = Windows(normal.rows, np.arange(0, len(normal.rows), stride), 1)
        relation = state = innovation = None
        if "relation" in needed:
            rows = normal.rows[::stride]
            relation = Isolator.fit(rows, usual_ridge(rows))
        if "state" in needed:
            state = State.among(windows, dynamics, [0, 1], MOST_STATES)
        if "innovation" in needed:
            errors = normal.errors[::stride]
            ridge = (0.02 + windows.width / len(errors)) * errors.var(axis=0) + 1e-4
            innovation = Isolator.fit(errors, ridge)
        examples = normal.course[:: len(normal.rows) // PROTOTYPE_ROWS + 1]
        libraries = {
            name: (shapes.choose_prototypes(examples[:, :, :features], PROTOTYPES), how)
            for name, (features, how) in SHAPES.items()
            if name in needed
        }
        return cls(relation, state, innovation, libraries)

    def empty_memories(self) -> list[ShapeMemory]:
        """Return what a recording remembers before its first row."""
        return [ShapeMemory.empty(known, how.slots) for known, how in self.shapes.values()]

    def rounding_errors(self, steps: Floats) -> dict[str, Floats]:
        """Return how far readings that are rounded to these steps may put each residual out."""
        errors = defaultdict[str, Floats](lambda: steps / 2)
        # A regression on a rounded column inherits its errors.
        for name, fit in (("relation", self.relation), ("innovation", self.innovation)):
            if fit:
                errors[name] = np.sqrt(np.square(steps / 2) @ np.square(fit.projection))
        errors["new relation"] = errors["relation"]
        return errors

    def residuals(
        self, signals: OwnPast, memories: list[ShapeMemory], slow: SlowMeans, wanted: set[str]
    ) -> dict[str, NDArray[Any]]:
        """Return the `wanted` (time, column) residuals by name, and move the states on."""
        rows, means, places = signals.rows, signals.course, np.arange(len(signals.rows))
        found: dict[str, NDArray[Any]] = {
            "forecast": signals.errors,
            "step": means[:, :, running_means.STEP],
            "level": rows,
            **dict(zip(HABITS, signals.habits.transpose(2, 0, 1), strict=False)),
        }
        if "jump" in wanted:  # Only recipes of format 2 have these two.
            found["jump"] = means[:, :, running_means.READING] - means[:, :, running_means.MEAN_16]
            found["trend"] = _trend(
                means[:, :, running_means.MEAN_32], means[:, :, running_means.SLOW_MEAN]
            )
        faults = np.zeros(rows.shape)
        if self.relation:
            found["relation"], faults = self.relation.split(rows)
        if "new relation" in wanted:
            found["new relation"] = _new_departures(found["relation"], slow.means, slow.rows)
            slow.rows += len(rows)
        if self.state:
            found["state"] = self.state.residuals(rows - faults, places) + faults
        if self.innovation:
            found["innovation"] = self.innovation.split(signals.errors)[0]
        for (name, (prototypes, how)), memory in zip(self.shapes.items(), memories, strict=True):
            found[name], found[f"new {name}"] = shapes.gaps(means, prototypes, how, memory)
        return {name: found[name] for name in wanted}


@kernel
def _new_departures(residuals: Floats, means: Floats, seen: int) -> Singles:
    """Return how far the recent mean lies beyond both the slow mean and 0."""
    departures, most = np.empty(residuals.shape, np.float32), 4 * SOFTNESS
    recent, slow = means[0], means[1]
    for row in range(len(residuals)):
        quickly, slowly = 1 / min(RECENT_ROWS, seen + row + 1), 1 / min(SLOW_ROWS, seen + row + 1)
        for column in range(len(slow)):
            value = min(max(residuals[row, column], -most), most)
            recent[column] += quickly * (value - recent[column])
            slow[column] += slowly * (value - slow[column])
            known = min(max(recent[column], min(slow[column], 0)), max(slow[column], 0))
            departures[row, column] = recent[column] - known
    return departures


def _trend(recent: Singles, slow: Singles) -> Singles:
    """Return how far the recent mean lies beyond both the slow mean and that of training, at 0."""
    return recent - np.minimum(np.maximum(recent, np.minimum(slow, 0)), np.maximum(slow, 0))
