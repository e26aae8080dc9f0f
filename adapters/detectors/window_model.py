"""The part of a detector that learns from windows, and scores held-out ones for its threshold."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.conditioning.training import Training
from sensorbench.adapters.detectors.context_probe import LONG_PROBE, Reach, find_reach
from sensorbench.adapters.detectors.series import scores_in_series
from sensorbench.adapters.detectors.thresholds import HeldOut, ThresholdModel
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.pipeline import folds
from sensorbench.adapters.pipeline.attribution import Repair
from sensorbench.adapters.pipeline.windows import Windows, trailing_mean

MIN_WINDOWS = 4
"""The fewest windows that `fit_windows` is ever given."""
CALIBRATION_ROWS = 50_000
GROSS_FAULT = 6
"""In deviations of each column."""
LEAST_PROBE = 1024
"""Rows. A user's model is probed on as many as it was trained on, and on no fewer than this."""


class WindowModel(ThresholdModel):
    """What a subclass of `Detector` gives, and the steps of fitting that use it."""

    max_fit_rows: ClassVar[int | None] = None
    """A model that cannot scale is fitted on a sample of this many windows, at least 10,000."""
    calibration_folds: ClassVar[int] = 5
    explains_itself: ClassVar[bool] = False
    """True spares a model with its own explanation the matrix, columns squared, of the default."""
    reach_ = Reach()
    """What the model needs beside a window. `fit` finds this out where a user wrote the scoring."""

    window: int = 1
    smoothing: int = 1
    random_state: int = 0

    def fit_windows(self, windows: Windows) -> None:
        """Learn from normal windows. Their values are finite, but a column may be constant."""
        raise NotImplementedError

    def score_windows(self, windows: Windows) -> Floats:
        """Return one finite score per window, which depends on that window alone.

        The threshold comes from fits on part of the data, so the scale of the score must not
        follow the number of training windows.
        """
        raise NotImplementedError

    def explain_windows(self, windows: Windows) -> Floats:
        """Return each column's part in each window's score: (window, column)."""
        return self.repair_.parts(windows.blocks(), lambda b: self.score_windows(Windows.of(b)))

    def blame_windows(self, windows: Windows) -> Floats:
        """Return (window, column) values whose largest names the cause."""
        return self.explain_windows(windows)

    def vectors(self, windows: Windows) -> Floats:
        """Return one vector per window, from which explanations learn how columns go together."""
        return windows.rows[windows.ends]

    def raw_scores(self, windows: Windows) -> Floats:
        """Return the model's own scores, before the pipeline smooths them."""
        if not windows.width:  # every channel was constant
            return np.zeros(len(windows))
        if self.reach_.is_series:
            scores = scores_in_series(self._checked_scores, windows, self.random_state)
        else:
            scores = np.asarray(self.score_windows(windows), np.float64)
        if scores.shape != (len(windows),) or np.count_nonzero(np.isfinite(scores)) < len(scores):
            raise ModelError(f"{type(self).__name__} did not give one finite score per row.")
        return scores

    def _fit_training_rows(self, training: Training, calibrate: bool) -> HeldOut:
        """Learn from the rows. Without `calibrate`, the scores need not be held out."""
        windows = Windows.over(training.stretches, self.window)
        counts = [max(len(rows) - self.window + 1, 1) for rows in training.stretches]
        if len(windows) < MIN_WINDOWS:
            raise self._too_few(training.stretches)
        self.training_windows_ = len(windows)
        self.fitted_windows_ = self._learn(windows)
        if windows.width and self._scores_by_foreign_code():
            self._find_reach(windows)
            if self.reach_.is_series and self.fitted_windows_ < len(windows):
                self.fitted_windows_ = self._learn(windows)  # A random sample is no series.
                self._find_reach(windows)
        if calibrate:
            runs = self._held_out_scores(windows, counts)
            if not runs:
                raise self._too_few(training.stretches)
            if windows.width and (self.reach_.is_series or not self.explains_itself):
                self.repair_ = Repair.fit(self.vectors(windows.sample(10_000, self.random_state)))
        else:
            runs = [self.raw_scores(windows.sample(64, self.random_state))]
        self._note_scale(np.concatenate(runs))
        self.opening_allowance_ = self._opening_allowance(windows)
        smoothed = [trailing_mean(run, min(self.smoothing, len(run))) for run in runs]
        return HeldOut(
            smoothed, smoothed, self._gross_fault_score(windows) if calibrate else np.inf
        )

    def _scores_by_foreign_code(self) -> bool:
        raise NotImplementedError

    def _probe_rows(self, windows: Windows) -> int:
        return min(max(len(windows), LEAST_PROBE), LONG_PROBE)

    def _find_reach(self, windows: Windows) -> None:
        rows = self._probe_rows(windows)
        self.reach_ = find_reach(self._checked_scores, windows, rows, self.random_state)

    def _checked_scores(self, windows: Windows) -> Floats:
        """Return a number or NaN for each window, or raise `ModelError`."""
        with blaming(f"{type(self).__name__} could not score"):
            scores = np.asarray(self.score_windows(windows), np.float64)
        if scores.shape != (len(windows),):
            raise ModelError(f"{type(self).__name__} did not give one finite score per row.")
        return scores

    def _gross_fault_score(self, windows: Windows) -> float:
        if self.reach_.is_series:  # It cannot be asked about single windows.
            return np.inf
        blocks = windows.sample(8, self.random_state).blocks()
        signs = np.random.default_rng(self.random_state).choice([-1, 1], blocks.shape)
        spread = windows.rows[:: len(windows.rows) // 2000 + 1].std(axis=0)
        return float(np.median(self.raw_scores(Windows.of(blocks + GROSS_FAULT * spread * signs))))

    def _note_scale(self, scores: Floats) -> None:
        self.typical_score_ = float(np.median(scores))
        # Enough to lift any normal row above any threshold that the data can support.
        self.surprise_score_ = 10 * float(np.ptp(scores)) + 0.01 * abs(self.typical_score_) or 1.0

    def _learn(self, windows: Windows) -> int:
        most = None if self.reach_.is_series else self.max_fit_rows
        sample = windows.sample(most, self.random_state)
        if windows.width:
            self.fit_windows(sample)
        return len(sample)

    def _opening_allowance(self, windows: Windows) -> float:
        """Return how high normal rows score at a recording's start, where windows are padded."""
        if self.window == 1 or self.reach_.is_series:
            return 0.0
        sample = windows.sample(100, self.random_state)
        generator = np.random.default_rng(self.random_state)
        padded = (b.padded(generator.integers(1, self.window, len(b))) for b in sample.batches())
        return max(self.typical_score_, *(float(self.raw_scores(batch).max()) for batch in padded))

    def _held_out_scores(self, windows: Windows, counts: list[int]) -> list[Floats]:
        runs = []
        for training, held_out in folds.split(windows, counts, self.calibration_folds):
            if len(training) >= MIN_WINDOWS:
                model = self._fold_model()
                model._learn(training)
                parts = folds.stretches(held_out, CALIBRATION_ROWS // self.calibration_folds)
                runs += self._on_own_scale([model.raw_scores(p) for p in parts], model, training)
        return runs

    def _on_own_scale(self, runs: list[Floats], fold: Self, training: Windows) -> list[Floats]:
        """Return a fold's held-out scores as this model would give them. Ours need no change."""
        return runs

    def _fold_model(self) -> Self:
        """Return an unfitted copy that knows what the fit on all the rows has shown."""
        model: Self = clone(self)
        model.training_windows_, model.reach_ = self.training_windows_, self.reach_
        return model

    def _too_few(self, recordings: list[Any]) -> ModelError:
        return ModelError(
            f"{sum(map(len, recordings))} training rows are too few for a window of {self.window}. "
            f"Give a recording of {3 * self.window + 2 * MIN_WINDOWS} rows, or a shorter window."
        )
