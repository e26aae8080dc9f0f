"""What a regression is given of the inputs: readings, lags and products."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.channels import Channels
from sensorbench.adapters.pipeline.encoding import LARGEST

LAGS = (2.0, 4.0, 8.0, 16.0, 64.0, 256.0)
"""In rows: the time constants with which a channel may follow an input."""
WILD = 50.0
"""In deviations: an input further out than this is a glitch."""
MOST_CURVED = 12
"""With more columns than this, there are no products."""


@dataclass
class InputsState:
    last: Floats
    """Each column's last reading, scaled."""
    means: Floats
    """(lag, column); NaN before the first row."""
    behind: Floats
    """How far each channel still lags inputs from before the start; NaN until it has been read."""


@dataclass(frozen=True)
class Features:
    """Each input's reading and its lags, and then the readings' products and the squares' lags."""

    channels: Ints
    words: Floats
    """For each column, its input and the word that it marks; NaN where it holds a number."""
    centre: Floats
    spread: Floats
    products: Ints
    """(product, 3): the columns to multiply. -1 stands for 1."""
    lags: Floats

    @classmethod
    def fit(cls, numbers: Floats, channels: Channels, inputs: Ints) -> "Features":
        columns = [
            (each, word)
            for each in inputs.tolist()
            for word in range(len(channels.words.get(channels.names[each], ()))) or [np.nan]
        ]
        owners, words = np.array([each for each, _ in columns]), np.array([w for _, w in columns])
        known = np.ma.masked_invalid(_columns(numbers, owners, words))
        spread = known.std(axis=0).filled(0)
        places = range(len(owners)) if len(owners) <= MOST_CURVED else ()
        is_word = ~np.isnan(words)
        pairs = combinations_with_replacement(places, 2)
        products = [(a, b, -1) for a, b in pairs if owners[a] != owners[b] or not is_word[a]]
        products += [(a, a, b) for a in places for b in places if is_word[b] and not is_word[a]]
        return cls(
            owners,
            words,
            known.mean(axis=0).filled(0),
            np.where(spread > 0, spread, np.inf),
            np.array(products, np.int64).reshape(-1, 3),
            np.array(LAGS),
        )

    @property
    def count(self) -> int:
        return len(self.channels) * (1 + 2 * len(self.lags)) + len(self.products)

    def start(self, channels: int) -> InputsState:
        means = np.full((len(self.lags), 2 * len(self.channels)), np.nan)
        return InputsState(np.zeros(len(self.channels)), means, np.full(channels, np.nan))

    def inertia(self, weights: Floats) -> Floats:
        """Return each channel's time constant, and how far its lags can move it, by its weights."""
        width, count = len(self.channels), len(self.lags)
        lagged = weights[width : width * (1 + 2 * count)].reshape(2, count, width, -1)
        gains, delays = lagged.sum(axis=1), np.tensordot(self.lags, lagged, (0, 1))
        gain, delay = (np.abs(each).sum(axis=(0, 1)) for each in (gains, delays))
        return np.array([np.clip(delay / (gain + 1e-300), 1, self.lags[-1]), 4 * gain])

    def of(self, numbers: Floats, state: InputsState) -> Floats:
        """Return (time, feature) for the next rows. A gap or a wild cell takes the last reading."""
        scaled = (_columns(numbers, self.channels, self.words) - self.centre) / self.spread
        features = np.empty((len(numbers), self.count))
        _fill(scaled, self.products, self.lags, state.last, state.means, features)
        return features


def _columns(numbers: Floats, owners: Ints, words: Floats) -> Floats:
    given = numbers[:, owners]
    marks = np.where(np.isnan(words), given, given == words)
    return np.where(np.abs(given) <= LARGEST, marks, np.nan)


@kernel
def _fill(
    scaled: Floats, products: Ints, lags: Floats, last: Floats, means: Floats, features: Floats
) -> None:
    width = len(last)
    for row in range(len(scaled)):
        for column in range(width):
            if abs(scaled[row, column]) < WILD:
                last[column] = scaled[row, column]
            features[row, column] = last[column]
        for lag in range(len(lags)):
            for column in range(2 * width):
                power, own = divmod(column, width)
                value = last[own] * last[own] if power else last[own]
                mean = means[lag, column]
                means[lag, column] = value if np.isnan(mean) else mean + (value - mean) / lags[lag]
                features[row, width * (1 + power * len(lags) + lag) + own] = means[lag, column]
        for at in range(len(products)):
            first, second, third = products[at]
            value = last[first] * last[second] * (1.0 if third < 0 else last[third])
            features[row, width * (1 + 2 * len(lags)) + at] = value
