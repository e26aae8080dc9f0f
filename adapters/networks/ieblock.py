"""A classifier made of LightTS's information exchange blocks."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sensorbench.adapters.arrays import Cases, Flags, Floats, Ints, same_length
from sensorbench.adapters.classifiers.base import Classifier
from sensorbench.adapters.networks.base import TorchNetwork
from sensorbench.adapters.networks.weights import Batch
from sensorbench.adapters.pipeline.scaling import Scaler
from sensorbench.adapters.space import Choice, Space

if TYPE_CHECKING:
    from sensorbench.adapters.networks.layers import Net

BATCH_CELLS = 2**18
"""Cases are classified in groups of about this many numbers, which bounds the memory."""


class IeBlock(TorchNetwork, Classifier):
    """MLPs over contiguous and strided pieces of each channel, then across the channels.

    Parameters
    ----------
    hidden
        A block's width. Its bottleneck is a quarter of that.
    shift
        Training cases slide in time by up to this share of their length.
    """

    effort: ClassVar[float] = 25

    hidden: int = 64
    shift: float = 0.1
    batch_size: int = 32
    learning_rate: float = 0.003

    def build(self) -> "Net":
        from sensorbench.adapters.networks.layers import ExchangeClassifier

        width = len(self.scaler_.centre)
        return ExchangeClassifier(width, self.length_, self.piece_, self.hidden, len(self.classes_))

    def fit_cases(self, cases: Cases, classes: Ints) -> None:
        self.require_count("hidden")
        self.require_within("shift", 0, 1)
        usual = float(np.median([case.shape[1] for case in cases]))
        self.piece_ = round(usual**0.5)
        self.length_ = self.piece_ * int(np.ceil(usual / self.piece_))
        series = same_length(cases, self.length_)
        self.scaler_ = Scaler.fit(series.transpose(0, 2, 1).reshape(-1, series.shape[1]))
        held = _hold_out(classes, self.random_state)
        training, reach = np.flatnonzero(~held), round(self.shift * self.length_)

        def draw(generator: np.random.Generator) -> Batch:
            chosen = generator.choice(training, self.batch_size)
            slides = generator.integers(-reach, reach + 1, (len(chosen), 1, 1))
            times = np.clip(np.arange(self.length_) + slides, 0, self.length_ - 1)
            return self._scaled(np.take_along_axis(series[chosen], times, 2)), classes[chosen]

        checks = [(self._scaled(series[held]), classes[held])] if held.any() else []
        self.train(draw, checks, len(cases))

    def predict_cases(self, cases: Cases) -> Ints:
        size = max(BATCH_CELLS // (self.length_ * len(cases[0])), 1)
        scores = [
            self.run(self._scaled(same_length(cases[start : start + size], self.length_)))
            for start in range(0, len(cases), size)
        ]
        classes: Ints = np.concatenate(scores).argmax(axis=1)
        return classes

    def search_space(self) -> Space:
        return {
            "hidden": Choice(32, 64, 128),
            "shift": Choice(0.0, 0.1, 0.3),
            "learning_rate": Choice(0.001, 0.003, 0.01),
        }

    def _scaled(self, series: Floats) -> Floats:
        return self.scaler_(series.transpose(0, 2, 1)).transpose(0, 2, 1)


def _hold_out(classes: Ints, seed: int) -> Flags:
    """Mark a tenth of each class, about 500 cases at most. Under 500 in all, none can be spared."""
    held = np.zeros(len(classes), np.bool_)
    if len(classes) >= 500:
        generator, every = np.random.default_rng(seed), max(len(classes) // 500, 10)
        for number in np.unique(classes):
            members = generator.permutation(np.flatnonzero(classes == number))
            held[members[every - 1 :: every]] = True
    return held
