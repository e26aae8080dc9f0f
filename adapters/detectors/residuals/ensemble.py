"""The detectors: views of a few expectations, of which the most alarmed sets the score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.residuals.dynamics import ChannelDynamics
from sensorbench.adapters.detectors.residuals.expectations import (
    Expectation,
    Forecast,
    Level,
    Relation,
    Shape,
    State,
)
from sensorbench.adapters.detectors.residuals.residual_scaling import ResidualScaler, lasting_means
from sensorbench.adapters.detectors.window_model import CALIBRATION_ROWS
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.kernels.series import covered_places
from sensorbench.adapters.pipeline import folds
from sensorbench.adapters.pipeline.calibration import Calibration
from sensorbench.adapters.pipeline.windows import Windows, pad_start
from sensorbench.adapters.space import Choice, Space

SHORTEST_WINDOW, LONGEST_WINDOW = 8, 4096
FITTED_ROWS = 20_000
HELD_OUT_CELLS = 2**22
OPTIMISM = 24
"""The residual scalers are fitted on the held-out rows, so fresh rows score higher than those: on
simulated stationary data, by this much divided by the number of independent rows."""
ROW, BRIEF, LONG = 0.0, 1 / 8, 1 / 2


@dataclass(frozen=True)
class View:
    """An expectation's residuals, averaged over a share of the window."""

    expectation: type[Expectation]
    share: float
    only_low: bool = False
    """Errors that stay too small mean a stuck sensor."""


FORECAST_VIEWS = (View(Forecast, ROW), View(Forecast, BRIEF), View(Forecast, LONG, only_low=True))
NEAREST_VIEWS = (View(State, ROW), View(State, BRIEF), View(State, LONG), View(Shape, ROW))


class ResidualWindows(Detector):
    """A detector of residuals over a window, as `auto` and each of its parts is.

    Parameters
    ----------
    window
        How many rows each score looks at, from 8 to 4,096: the row itself and those before it.
    scaling
        Always "standard".
    """

    window: int = 32

    def search_space(self) -> Space:
        return {"window": Choice(8, 16, 32), "smoothing": super().search_space()["smoothing"]}

    def check_parameters(self) -> None:
        super().check_parameters()
        self.require_one_of("scaling", "standard")
        if not SHORTEST_WINDOW <= self.window <= LONGEST_WINDOW:
            raise ModelError(
                f"window must be {SHORTEST_WINDOW} to {LONGEST_WINDOW:,} rows, not {self.window}."
            )


class Ensemble(ResidualWindows):
    """A subclass names its `views`. A fitted model keeps its own, as `views_`."""

    views: ClassVar[tuple[View, ...]]

    def fit_windows(self, windows: Windows) -> None:
        self.views_ = self.views
        dynamics = ChannelDynamics.fit(windows.rows, windows.sample(FITTED_ROWS, self.random_state))
        every_row, lengths, whole = _from_each_start(windows)
        runs, residuals, ends = self._held_out(every_row, lengths, whole, dynamics)
        self.expectations_ = self._expect(every_row, dynamics)
        # A gap in shape is a size, which is smallest when all is well.
        self.centres_ = [
            each.mean(axis=0) * (kind is not Shape)
            for kind, each in zip(self._kinds, residuals, strict=True)
        ]
        allowances = [
            expectation.allowance(dynamics, each)
            for expectation, each in zip(self.expectations_, residuals, strict=True)
        ]
        self.residual_scalers_ = [
            ResidualScaler.fit(deviations, allowances[self._kinds.index(view.expectation)])
            for view, deviations in zip(self.views_, self._deviations(residuals, ends), strict=True)
        ]
        scores = _combined(self._evidence(residuals, ends))
        scores *= 1 + OPTIMISM / Calibration.fit(scores).effective_rows
        self.held_out_ = np.split(scores, np.cumsum(runs)[:-1])

    def score_windows(self, windows: Windows) -> Floats:
        return _combined(self._evidence(*self._residuals(self.expectations_, windows)))

    def explain_windows(self, windows: Windows) -> Floats:
        """Split each score among the views, and each view's part among the columns."""
        residuals, ends = self._residuals(self.expectations_, windows)
        evidence = self._evidence(residuals, ends)
        shares = _combined(evidence)[:, None] * _shares(evidence.T**4)
        parts = np.zeros((len(windows), windows.width))
        deviations = self._deviations(residuals, ends)
        for share, scaler, each in zip(shares.T, self.residual_scalers_, deviations, strict=True):
            parts += share[:, None] * _shares(scaler.powers(each))
        return parts

    def _held_out_scores(self, windows: Windows, counts: list[int]) -> list[Floats]:
        # Fitting has scored held-out rows already. Folds within folds would starve on few runs.
        return self.__dict__.pop("held_out_", None) or super()._held_out_scores(windows, counts)

    @property
    def _kinds(self) -> list[type[Expectation]]:
        return list(dict.fromkeys(view.expectation for view in self.views_))

    def _span(self, view: View) -> int:
        return max(int(view.share * self.window), 1)

    def _expect(self, windows: Windows, dynamics: ChannelDynamics) -> list[Expectation]:
        sample = windows.sample(FITTED_ROWS, self.random_state)
        return [kind.fit(sample, dynamics) for kind in self._kinds]

    def _held_out(
        self, windows: Windows, lengths: list[int], whole: Ints, dynamics: ChannelDynamics
    ) -> tuple[list[int], list[Floats], list[Ints]]:
        """Return the lengths of the held-out runs, and what `_residuals` does for all of them."""
        most = min(CALIBRATION_ROWS, HELD_OUT_CELLS // windows.width) // self.calibration_folds
        # Only the latest rows of a window weigh much, so the folds need only keep those apart.
        latest = Windows(windows.rows, windows.ends, self.window // 4)
        runs, found = [], []
        for training, held_out in folds.split(latest, lengths, self.calibration_folds):
            judged = held_out[np.isin(held_out.ends, whole)]
            if len(judged) and len(training):
                fitted = self._expect(Windows(windows.rows, training.ends, self.window), dynamics)
                parts = folds.stretches(judged, max(most, 100))
                runs += [len(part) for part in parts]
                ends = np.concatenate([part.ends for part in parts])
                found.append(self._residuals(fitted, Windows(windows.rows, ends, self.window)))
        residuals, places = [], []
        for kind in range(len(self._kinds)):
            residuals.append(np.concatenate([each[kind] for each, _ in found]))
            starts = np.cumsum([0, *(len(each[kind]) for each, _ in found[:-1])])
            moved = [each[kind] + start for (_, each), start in zip(found, starts, strict=True)]
            places.append(np.concatenate(moved))
        return runs, residuals, places

    def _residuals(
        self, expectations: list[Expectation], windows: Windows
    ) -> tuple[list[Floats], list[Ints]]:
        """Return each expectation's residuals at the rows needed, and the windows' ends there."""
        residuals, ends = [], []
        for kind, expectation in zip(self._kinds, expectations, strict=True):
            span = max(self._span(view) for view in self.views_ if view.expectation is kind)
            places, among = covered_places(windows.ends, span)
            residuals.append(expectation.residuals(windows.rows, places))
            ends.append(among)
        return residuals, ends

    def _deviations(self, residuals: list[Floats], ends: list[Ints]) -> Iterator[Floats]:
        kinds = self._kinds
        for view in self.views_:
            at = kinds.index(view.expectation)
            means = lasting_means(residuals[at], ends[at], self.centres_[at], self._span(view))
            yield np.minimum(means, 0) if view.only_low else means

    def _evidence(self, residuals: list[Floats], ends: list[Ints]) -> Floats:
        """Return (view, window)."""
        pairs = zip(self.residual_scalers_, self._deviations(residuals, ends), strict=True)
        return np.array([scaler.evidence(scaler.powers(each)) for scaler, each in pairs])


class FiveViews(Ensemble):
    """Levels, relations, forecasts, states and shapes: what format 1 stored as `auto`."""

    holds_training_rows: ClassVar[bool] = True
    views: ClassVar[tuple[View, ...]] = (
        View(Level, ROW),
        View(Relation, BRIEF),
        *FORECAST_VIEWS,
        *NEAREST_VIEWS,
    )

    def search_space(self) -> Space:
        return {}


class ForecastDetector(Ensemble):
    """The errors of each column's linear forecast are too large, or for long too small."""

    views: ClassVar[tuple[View, ...]] = FORECAST_VIEWS


class NearestDetector(Ensemble):
    """The gaps to the nearest normal rows and windows, each column by its own usual gap."""

    holds_training_rows: ClassVar[bool] = True
    views: ClassVar[tuple[View, ...]] = NEAREST_VIEWS


def _from_each_start(windows: Windows) -> tuple[Windows, list[int], Ints]:
    """Return a window for every row, each recording's length, and the ends of the unpadded.

    Where a machine's run begins is part of what is normal, and whole windows would miss it.
    """
    context = windows.length - 1
    runs = np.split(windows.ends, np.flatnonzero(np.diff(windows.ends) > 1) + 1)
    recordings = [windows.rows[run[0] - context : run[-1] + 1] for run in runs]
    padded = Windows.over([pad_start(rows, context) for rows in recordings], windows.length)
    lengths = [len(rows) for rows in recordings]
    whole = np.concatenate([np.arange(length) >= context for length in lengths])
    return padded, lengths, padded.ends[whole]


def _combined(evidence: Floats) -> Floats:
    """Return nearly the largest view's evidence, and more where several agree."""
    scores: Floats = np.square(np.square(evidence)).sum(axis=0) ** 0.25
    return scores


def _shares(values: Floats) -> Floats:
    shares: Floats = values / (values.sum(axis=1, keepdims=True) + 1e-300)
    return shares
