"""LR-ConvLSTM, and the two networks that are left when a part of it is switched off."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sensorbench.adapters.arrays import Ints
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.labellers.base import Labeller
from sensorbench.adapters.networks.axes import Axes
from sensorbench.adapters.networks.base import TorchNetwork, hold_out
from sensorbench.adapters.networks.weights import Batch
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.scaling import Scaler
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Choice, Space

if TYPE_CHECKING:
    from sensorbench.adapters.networks.layers import Net

BATCH_CELLS = 2**18
"""Runs are labelled in groups of about this many numbers, which bounds the memory."""


class LrConvLstm(TorchNetwork, Labeller):
    """Convolutions, LSTMs within each window, and LSTMs across a run of windows.

    Parameters
    ----------
    filters
        The number of filters in each convolution.
    inner
        The sizes of the LSTMs that read the steps of each window.
    outer
        The sizes of the LSTMs that read a run of `run_length` windows, `step` rows apart.
    run_length
        How many windows the outer LSTMs read.
    rotation
        Training turns three-axis sensors by up to this many degrees. None measures how far gravity
        differs between the recordings of one class. 180 is any way up, and 0 turns nothing.
    batch_size
        How many windows each step learns from.
    """

    effort: ClassVar[float] = 5

    filters: int = 8
    inner: Sequence[int] = (16,)
    outer: Sequence[int] = (64,)
    run_length: int = 20
    rotation: float | None = None
    batch_size: int = 320

    @property
    def span(self) -> int:
        return self.window + (self._run_length - 1) * self.step

    def build(self) -> "Net":
        from sensorbench.adapters.networks.layers import ConvLstm

        width, classes = len(self.scaler_.centre), len(self.classes_)
        return ConvLstm(width, self.window, self.filters, self.inner, self.outer, classes)

    def check_parameters(self) -> None:
        self.require_count("filters", "run_length", "batch_size")
        if self.rotation is not None:
            self.require_within("rotation", 0, 180)
        for name, sizes in (("inner", self.inner), ("outer", self.outer)):
            if not isinstance(sizes, list | tuple) or not all(
                isinstance(size, Integral) and int(size) > 0 for size in sizes
            ):
                raise ModelError(f"{name} must list LSTM sizes, such as [256, 64], not {sizes!r}.")
        super().check_parameters()

    def fit_windows(self, windows: Windows, targets: Ints, encoder: Encoder) -> None:
        axes, classes = Axes.find(encoder), targets[windows.ends]
        self.rotation_ = axes.spread(windows, classes) if self.rotation is None else self.rotation
        generator = np.random.default_rng(self.random_state)
        rows = windows.rows[windows.sample(20_000, self.random_state).ends, None]
        self.scaler_ = Scaler.fit(axes.turned(rows, self.rotation_, generator)[:, 0])
        counts = np.bincount(classes)
        # Weighting by the full inverse would raise a rare class at every doubt, and spoil its F1.
        weights = counts**-0.5
        size = max(self.batch_size // self._run_length, 1)
        places = self.step * np.arange(self._run_length)[:, None] + np.arange(self.window)

        def batch(runs: Windows, generator: np.random.Generator) -> Batch:
            blocks = self.scaler_(axes.turned(runs.blocks(), self.rotation_, generator))
            return blocks[:, places], targets[self._window_ends(runs)], weights

        def draw(generator: np.random.Generator) -> Batch:
            return batch(training[generator.integers(len(training), size=size)], generator)

        training, held_out = hold_out(windows)
        if np.any(np.bincount(targets[training.ends], minlength=len(counts)) < counts / 2):
            # A class that occurs in one place only must not be lost to early stopping.
            training, held_out = windows, windows[:0]
        sample = held_out.sample(8 * size, self.random_state)
        checks = [batch(sample[at : at + size], generator) for at in range(0, len(sample), size)]
        self.train(draw, checks, len(windows))

    def predict_windows(self, windows: Windows) -> Ints:
        # Neighbouring runs share all but one of their windows, so each is summarised only once.
        ends, places = np.unique(self._window_ends(windows), return_inverse=True)
        batches = Windows(windows.rows, ends, self.window).batches(BATCH_CELLS // self.filters)
        vectors = np.concatenate([self.run(self.scaler_(b.blocks()), "summarise") for b in batches])
        size = max(BATCH_CELLS // vectors[places[0]].size, 1)
        scores = [
            self.run(vectors[places[start : start + size]])[:, -1]
            for start in range(0, len(places), size)
        ]
        classes: Ints = np.concatenate(scores).argmax(axis=1)
        return classes

    def search_space(self) -> Space:
        if self.outer:
            return {"window": Choice(12, 24, 48), "run_length": Choice(10, 20, 40)}
        return {"window": Choice(12, 24, 48, 96), "learning_rate": Choice(0.003, 0.01)}

    @property
    def _run_length(self) -> int:
        return self.run_length if self.outer else 1

    def _window_ends(self, runs: Windows) -> Ints:
        return runs.ends[:, None] + self.step * np.arange(1 - self._run_length, 1)


class DeepConvLstm(LrConvLstm):
    """Without the outer LSTMs: each window is labelled on its own."""

    outer: Sequence[int] = ()


class Lrcn(LrConvLstm):
    """Without the inner LSTMs: the convolutions' outputs go straight to the outer ones."""

    inner: Sequence[int] = ()
