"""Five ways to say what a row should read. Each gives one residual per column."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.residuals.dynamics import ChannelDynamics
from sensorbench.adapters.detectors.rows import distinct
from sensorbench.adapters.kernels.classical.neighbours import Neighbours, Points
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.regression import residual_projection, usual_ridge
from sensorbench.adapters.pipeline.windows import Windows

NEIGHBOURS = 3
MOST_STATES, MOST_SHAPES = 4096, 2048


class Expectation:
    """Learns from standardised normal windows."""

    @classmethod
    def fit(cls, windows: Windows, dynamics: ChannelDynamics) -> Self:
        raise NotImplementedError

    def residuals(self, rows: Floats, places: Ints) -> Floats:
        """Return (place, column): how far `rows[places]` are from what was expected."""
        raise NotImplementedError

    def allowance(self, dynamics: ChannelDynamics, residuals: Floats) -> Floats:
        """Return the variance that wandering may add to residuals like these."""
        return dynamics.drift


@dataclass(frozen=True)
class Level(Expectation):
    """A column reads what it does on average."""

    @classmethod
    def fit(cls, windows: Windows, dynamics: ChannelDynamics) -> Self:
        return cls()

    def residuals(self, rows: Floats, places: Ints) -> Floats:
        return rows[places]


@dataclass(frozen=True)
class Relation(Expectation):
    """A column reads what a linear fit on the other columns says."""

    mean: Floats
    projection: Floats

    @classmethod
    def fit(cls, windows: Windows, dynamics: ChannelDynamics) -> Self:
        rows = windows.rows[windows.ends]
        # Counting the drift as noise keeps the other columns from leaning on a wandering one.
        ridge = dynamics.drift + usual_ridge(rows)
        return cls(rows.mean(axis=0), residual_projection(rows, ridge))

    def residuals(self, rows: Floats, places: Ints) -> Floats:
        residuals: Floats = (rows[places] - self.mean) @ self.projection
        return residuals


@dataclass(frozen=True)
class Forecast(Expectation):
    """A column follows from its own last rows. The residual is the root of the error's size."""

    weights: Floats

    @classmethod
    def fit(cls, windows: Windows, dynamics: ChannelDynamics) -> Self:
        return cls(dynamics.weights)

    def residuals(self, rows: Floats, places: Ints) -> Floats:
        # Roots are near normal, so errors that are too small show as well as those too large.
        return np.sqrt(np.abs(forecast_errors(rows, places, self.weights)))

    def allowance(self, dynamics: ChannelDynamics, residuals: Floats) -> Floats:
        return np.zeros_like(dynamics.drift)  # the forecast follows a wandering column


@dataclass(frozen=True)
class State(Expectation):
    """A row reads as the nearest normal rows did."""

    edges: Ints
    """A point is the means of the rows from each of these lags up to the next."""
    trust: Floats
    """(part, column) weights in the distance."""
    index: Neighbours
    n_neighbors: int

    @classmethod
    def fit(cls, windows: Windows, dynamics: ChannelDynamics) -> Self:
        return cls.among(windows, dynamics, [0, 1], MOST_STATES)

    @classmethod
    def among(cls, windows: Windows, dynamics: ChannelDynamics, lags: list[int], most: int) -> Self:
        edges = np.unique(lags)
        # A column's past counts as far as it bears on its present.
        bearing = [dynamics.memory if lag else np.ones(windows.width) for lag, _ in pairwise(edges)]
        trust = np.array(bearing) / np.sqrt(1 + dynamics.drift)
        points = distinct(_points(windows.rows, windows.ends, edges, trust))[0]
        kept = np.linspace(0, len(points) - 1, min(most, len(points))).astype(int)
        index = Neighbours.among(points[kept].astype(np.float32))  # They are most of a model.
        return cls(edges, trust, index, min(NEIGHBOURS, len(kept)))

    def residuals(self, rows: Floats, places: Ints) -> Floats:
        points = _points(rows, places, self.edges, self.trust)
        _, nearest = self.index.search(points, self.n_neighbors)
        _subtract_mean(points, self.index.points, nearest)
        gaps: Floats = self._per_column(points) / self.trust[0]
        return gaps

    def allowance(self, dynamics: ChannelDynamics, residuals: Floats) -> Floats:
        allowance: Floats = dynamics.drift * residuals.var(axis=0)
        return allowance

    def _per_column(self, gaps: Floats) -> Floats:
        return gaps


@dataclass(frozen=True)
class Shape(State):
    """A window runs as the nearest normal windows did. The residual is the size of the gap."""

    @classmethod
    def fit(cls, windows: Windows, dynamics: ChannelDynamics) -> Self:
        length = windows.length
        return cls.among(
            windows, dynamics, [0, 1, length // 8, 3 * length // 8, length], MOST_SHAPES
        )

    def _per_column(self, gaps: Floats) -> Floats:
        sizes: Floats = np.linalg.norm(gaps.reshape(len(gaps), *self.trust.shape), axis=1)
        return sizes


@kernel
def forecast_errors(rows: Floats, places: Ints, weights: Floats) -> Floats:
    """Return `rows[places]` less their forecasts from (lag, column) weights."""
    errors = rows[places]
    for index, place in enumerate(places):
        error = errors[index]
        for lag in range(len(weights)):
            row, factors = rows[place - 1 - lag], weights[lag]
            for column in range(len(error)):
                error[column] -= factors[column] * row[column]
    return errors


@kernel
def _subtract_mean(points: Floats, others: Points, nearest: Ints) -> None:
    count = nearest.shape[1]
    for index in range(len(points)):
        for rank in range(count):
            point, other = points[index], others[nearest[index, rank]]
            for column in range(len(point)):
                point[column] -= other[column] / count


@kernel
def _points(rows: Floats, places: Ints, edges: Ints, trust: Floats) -> Floats:
    parts, width = trust.shape
    points = np.zeros((len(places), parts * width))
    for index, place in enumerate(places):
        for part in range(parts):
            sums = points[index, part * width : (part + 1) * width]
            for lag in range(edges[part], edges[part + 1]):
                row = rows[place - lag]
                for column in range(width):
                    sums[column] += row[column]
            for column in range(width):
                sums[column] *= trust[part, column] / (edges[part + 1] - edges[part])
    return points
