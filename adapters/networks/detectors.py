"""Detectors whose score is an LSTM's squared error."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.window_model import CALIBRATION_ROWS
from sensorbench.adapters.networks.base import Network, hold_out
from sensorbench.adapters.networks.kernel_learner import KernelLearner
from sensorbench.adapters.networks.rebuilders import Autoencoder, Predictor, Rebuilder
from sensorbench.adapters.networks.training import Learner
from sensorbench.adapters.networks.weights import Batch
from sensorbench.adapters.pipeline.folds import stretches
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Choice, Space

BATCH_STEPS = 5120
"""Windows are scored in groups of about this many time steps, which stay in the CPU's cache."""
LEAST_ERROR = 0.02
"""Added to a column's usual squared error, so that one learned by heart drowns no other."""
CHECKED = 0.15
"""The share of a short recording's rows that tell when to stop training."""
LEAST_GAIN = 0.03
"""So few rows gain this share of their loss by chance, even from a net that is learning noise."""
SELF_CALIBRATING = 3000
"""From this many windows on, a net spares a quarter of them to set its own threshold. Nets trained
on fewer rows err more, and their threshold would give a tenth of the alarms asked for."""


class LstmDetector(Network, Detector):
    """The mean squared error, with each column measured against its own usual error.

    Parameters
    ----------
    hidden
        The size of the LSTM's state.
    """

    calibration_folds: ClassVar[int] = 3
    explains_itself: ClassVar[bool] = True
    effort: ClassVar[float] = 7
    architecture: ClassVar[type[Rebuilder]]
    judged_rows: ClassVar[slice]
    """The rows of a window whose error counts."""

    hidden: int = 32

    def learner(self) -> Learner:
        return KernelLearner(self.architecture(self.width_, self.hidden))

    def fit_windows(self, windows: Windows) -> None:
        self.require_count("hidden")
        self.width_ = windows.width
        training, held_out = _split(replace(windows, rows=windows.rows.astype(np.float32)))
        is_short = not len(held_out)
        if not is_short:
            taught = checked = np.ones(len(windows.rows), np.bool_)
        else:
            # No stretch can be spared, so scattered rows are: the net reads them, but is never
            # taught to give them. Unchecked, it would learn their noise by heart.
            held_out = training
            checked = np.random.default_rng(self.random_state).random(len(windows.rows)) < CHECKED
            taught = ~checked

        def draw(generator: np.random.Generator) -> Batch:
            return _batch(training[generator.integers(len(training), size=self.batch_size)], taught)

        check = _batch(held_out.sample(256, self.random_state), checked)
        least_gain = LEAST_GAIN if is_short else 0.0
        self.train(draw, [check] if check[1].any() else [], len(windows), least_gain)
        usual = self._errors(windows.sample(512, self.random_state)).mean(axis=0)
        self.column_weights_ = 1 / (usual + LEAST_ERROR) / windows.width

    def score_windows(self, windows: Windows) -> Floats:
        scores: Floats = self._errors(windows) @ self.column_weights_
        return scores

    def explain_windows(self, windows: Windows) -> Floats:
        parts: Floats = self._errors(windows) * self.column_weights_
        return parts

    def search_space(self) -> Space:
        return super().search_space() | {
            "window": Choice(3, 8, self.window),
            "hidden": Choice(16, 32, 48),
        }

    def _held_out_scores(self, windows: Windows, counts: list[int]) -> list[Floats]:
        held_out = _split(windows)[1]
        if not len(held_out) or not windows.width:
            return super()._held_out_scores(windows, counts)
        return [self.raw_scores(part) for part in stretches(held_out, CALIBRATION_ROWS)]

    def _errors(self, windows: Windows) -> Floats:
        net = self.architecture(self.width_, self.hidden)
        errors = []
        for batch in windows.batches(BATCH_STEPS * windows.width):
            series = _series(batch)
            rebuilt, _ = net.forward(self.weights_.arrays, series.astype(np.float32))
            errors.append(np.square((rebuilt - series)[self.judged_rows]).mean(axis=0))
        return np.concatenate(errors)


class LstmAutoencoder(LstmDetector):
    """Rebuilds the trailing window from one state."""

    architecture: ClassVar[type[Rebuilder]] = Autoencoder
    judged_rows: ClassVar[slice] = slice(None)

    window: int = 20


class LstmPredictor(LstmDetector):
    """Foretells the window's last row from the others: by default, from the 20 before it."""

    architecture: ClassVar[type[Rebuilder]] = Predictor
    judged_rows: ClassVar[slice] = slice(-1, None)

    window: int = 21


def _split(windows: Windows) -> tuple[Windows, Windows]:
    return hold_out(windows, 4) if len(windows) >= SELF_CALIBRATING else (windows, windows[:0])


def _series(windows: Windows) -> Floats:
    """Return (time, window, column)."""
    return windows.rows.take(_places(windows), axis=0)


def _batch(windows: Windows, counted: Flags) -> Batch:
    """Return the windows, and which of their rows count in the loss."""
    return _series(windows), counted[_places(windows)]


def _places(windows: Windows) -> Ints:
    return windows.ends + np.arange(1 - windows.length, 1)[:, None]
