"""Inputs: what is done to a machine, such as its speed, load, recipe or weather.

They explain the other channels, and a detector scores only what they leave unexplained.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.conditioning.features import Features, InputsState
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.channels import UNKNOWN_WORD, Channels
from sensorbench.adapters.pipeline.encoding import LARGEST
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS

LEAST_GAIN, MOST_TERMS = 0.005, 40
"""A feature is taken if it lowers the held-out error by this share. One that is taken by chance
would ruin the fit where the inputs leave their training range, as weather does."""
MOST_FITTED_CELLS, FOLDS, BLOCKS = 2**23, 4, 16
FAR = 0.5
"""An input is outside training once it is this share of its range beyond that range."""
_NAME = re.compile(r"speed|rpm|load|set.?point|ambient|outdoor|outside|room|recipe|command", re.I)


@dataclass(frozen=True)
class Inputs:
    """A sparse regression of each other channel of numbers on the features of the inputs."""

    channels: Ints
    low: Floats
    high: Floats
    """Each input's range in training."""
    features: Features
    centre: Floats
    weights: Floats
    """(feature, channel). The inputs, words and angles have none."""
    level: Floats
    """Each channel's median, once the inputs are taken out."""
    inertia: Floats
    """(2, channel): the rows in which each follows its inputs, and how far behind it can be."""

    @classmethod
    def fit(
        cls,
        numbers: Floats,
        starts: Flags,
        runs: Flags,
        channels: Channels,
        inputs: Ints,
        plain: Flags,
    ) -> "Inputs":
        """Learn from the rows in which the machine `runs`, and take the inputs out of `numbers`.

        What is taken from a row comes from a fit that has not seen it, so that thresholds hold.
        `starts` flags each recording's first row, and `plain` the channels that can be explained.
        """
        features, given = Features.fit(numbers[runs], channels, inputs), numbers[runs][:, inputs]
        is_reading = np.abs(given) <= LARGEST
        low = given.min(axis=0, where=is_reading, initial=np.inf)
        high = given.max(axis=0, where=is_reading, initial=-np.inf)
        folds = np.maximum(runs.cumsum() - 1, 0) * BLOCKS // runs.sum() % FOLDS
        stride = int(runs.sum()) * features.count // MOST_FITTED_CELLS + 1
        is_fitted = runs & (np.arange(len(runs)) % stride == 0)
        known = np.concatenate([x[is_fitted[at]] for at, x in _pieces(numbers, starts, features)])
        centre = known.mean(axis=0)
        weights = np.zeros((FOLDS + 1, len(centre), numbers.shape[1]))
        weights[:, :, plain] = _fits(known - centre, numbers[is_fitted][:, plain], folds[is_fitted])
        for at, x in _pieces(numbers, starts, features):
            for fold in np.unique(folds[at]):
                rows = folds[at] == fold
                numbers[at][rows] -= (x[rows] - centre) @ weights[fold]
        numbers[:, inputs] = np.nan
        level = pd.DataFrame(numbers[is_fitted]).median().fillna(0).to_numpy(copy=True)
        return cls(
            inputs, low, high, features, centre, weights[-1], level, features.inertia(weights[-1])
        )

    def take_out(self, numbers: Floats, restarts: Flags, state: InputsState) -> Floats:
        """Blank the inputs, and take what they explain from the other channels, in place.

        Return (time, channel): what was taken, which for an input is its reading.
        """
        taken: Floats = (self.features.of(numbers, state) - self.centre) @ self.weights
        _add_head_start(taken, numbers - taken - self.level, restarts, self.inertia, state.behind)
        numbers -= taken
        taken[:, self.channels], numbers[:, self.channels] = numbers[:, self.channels], np.nan
        return taken

    def are_far(self, taken: Floats) -> Flags:
        """Flag the (time, input) readings that are far outside training, or are new words."""
        given, margin = taken[:, self.channels], FAR * (self.high - self.low)
        is_word = np.isin(self.channels, self.features.channels[~np.isnan(self.features.words)])
        is_far = (given < self.low - margin) | (given > self.high + margin)
        return np.where(is_word, given == UNKNOWN_WORD, is_far)


def places_of(inputs: Sequence[str], channels: Channels) -> Ints:
    """Return the channels that `inputs` names."""
    places = np.unique([channels.place_of(str(name), "inputs") for name in inputs])
    if len(places) == len(channels.names):
        raise ModelError("inputs names every channel, so none is left to watch. Name fewer.")
    return places


def likely_inputs(numbers: Floats, channels: Channels) -> list[str]:
    """Return the channels that others follow, and that are held like settings or named so."""
    rows = numbers[:: len(numbers) // 2000 + 1]
    is_held = (np.diff(numbers[:20_000], axis=0) == 0).mean(axis=0) > 0.95
    is_likely = is_held | [bool(_NAME.search(name)) for name in channels.names]
    if is_likely.all() or not is_likely.any() or len(rows) < 100:
        return []
    known = np.ma.masked_invalid(rows)
    scaled = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    kinship = np.abs(scaled[:, is_likely].T @ scaled[:, ~is_likely]).max(axis=1) / len(rows)
    return [channels.names[each] for each in np.flatnonzero(is_likely)[kinship > 0.5]]


def _pieces(numbers: Floats, starts: Flags, features: Features) -> Iterator[tuple[slice, Floats]]:
    """Yield the training rows' features, in pieces that bound the memory."""
    is_cut = starts | (np.arange(len(starts)) % (CHUNK_CELLS // features.count + 1) == 0)
    state = features.start(numbers.shape[1])
    for start, stop in pairwise([*np.flatnonzero(is_cut), len(starts)]):
        state = features.start(numbers.shape[1]) if starts[start] else state
        yield slice(start, stop), features.of(numbers[start:stop], state)


def _fits(known: Floats, answers: Floats, folds: Ints) -> Floats:
    """Return (fit, feature, channel) weights: of the fit without each fold, and of that on all."""
    known = np.c_[np.ones(len(known)), known]
    parts = [(known[folds == fold], answers[folds == fold]) for fold in range(FOLDS)]
    whole = np.array([x.T @ x for x, _ in parts])
    weights = np.zeros((FOLDS + 1, known.shape[1], answers.shape[1]))
    for channel, own in enumerate(answers.T):
        is_reading = np.abs(own) <= LARGEST
        if np.count_nonzero(is_reading) < 2 * FOLDS or not np.ptp(own[is_reading]):
            continue
        centred, is_sound = np.where(is_reading, own - own[is_reading].mean(), 0), is_reading
        for _ in range(2):  # The second fit leaves out what the first shows to be faults.
            grams, sums = whole.copy(), np.empty(whole.shape[:2])
            for fold, (x, _) in enumerate(parts):
                y, is_kept = centred[folds == fold], is_sound[folds == fold]
                grams[fold] -= x[~is_kept].T @ x[~is_kept]
                sums[fold] = (y * is_kept) @ x
            weights[:, :, channel] = _stepwise(grams, sums, np.square(centred[is_sound]).sum())
            misses = np.abs(centred - known @ weights[-1, :, channel])
            is_sound = is_reading & (misses <= 4 * np.quantile(misses[is_reading], 0.9))
    return weights[:, 1:]


def _stepwise(grams: Floats, sums: Floats, squares: float) -> Floats:
    """Forward selection, from each fold's X'X and X'y, and y'y. Return (fit, feature) weights."""
    gram, cross = grams.sum(axis=0), sums.sum(axis=0)
    ridge = np.diag(1e-9 * gram.diagonal() + 1e-9)
    fit_grams, fit_sums = (
        np.array([*(gram - grams), gram]) + ridge,
        np.array([*(cross - sums), cross]),
    )
    best, least, chosen = np.zeros(fit_sums.shape), np.inf, [0]
    floor = 1e-7 * gram.diagonal() + 1e-9
    while len(chosen) <= MOST_TERMS:
        weights, own = np.zeros(fit_sums.shape), fit_grams[:, chosen][:, :, chosen]
        weights[:, chosen] = np.linalg.solve(own, fit_sums[:, chosen, None])[:, :, 0]
        held_out = weights[:-1]
        error = squares + np.vdot(held_out, np.einsum("fij,fj->fi", grams, held_out) - 2 * sums)
        if not error < (1 - LEAST_GAIN) * least or least < 1e-12 * squares:
            break
        best, least, pivot = (
            weights,
            error,
            gram[chosen[-1]] / (gram[chosen[-1], chosen[-1]] + 1e-9),
        )
        gram, cross = gram - np.outer(pivot, gram[chosen[-1]]), cross - pivot * cross[chosen[-1]]
        gains = np.square(cross) / np.maximum(gram.diagonal(), floor) * (gram.diagonal() > floor)
        if not gains.any():
            break
        chosen.append(int(gains.argmax()))
    return best


@kernel
def _add_head_start(
    taken: Floats, misses: Floats, restarts: Flags, inertia: Floats, behind: Floats
) -> None:
    """At a start, nothing tells what the inputs were before. So a sluggish channel's first miss is
    put down to that, as far as it can be, and is then expected to fade at the channel's own pace.
    """
    for row in range(len(taken)):
        for channel in range(len(behind)):
            rows, reach = inertia[0, channel], inertia[1, channel]
            if restarts[row]:
                behind[channel] = np.nan
            if np.isnan(behind[channel]) and not np.isnan(misses[row, channel]):
                behind[channel] = min(max(misses[row, channel], -reach), reach)
            if not np.isnan(behind[channel]):
                taken[row, channel] += behind[channel]
                behind[channel] *= 1 - 1 / rows
