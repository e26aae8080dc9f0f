"""From residuals to each column's evidence, on scales that held-out normal rows set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.kernels.lanes import Singles

CLIP = 100.0
"""No row adds more to a scale's fourth power than this many times its mean, so that what is left
of faults in training blinds nothing."""
SCALE_ROWS = 6000


@dataclass(frozen=True)
class Vote:
    """A residual's running mean, as one voice in a column's evidence."""

    residual: str
    span: float = 1.0
    """Rows, at a window of 32."""
    side: int = 0
    """0 takes the residual with its sign. Otherwise the root of its size is taken, and counts
    where it is larger than usual (1) or smaller (-1)."""
    weight: float = 1.0
    adapting: bool | None = None
    """True if only an adapting model takes the vote, and False if only a fixed one does."""
    alone: float = 0.0
    """Above 0, this share of the vote is evidence enough without the others."""
    is_quick: bool = False
    """Whether it falls as soon as a fault ends."""

    @property
    def weights(self) -> tuple[float, float, float]:
        """Its weight in an adapting model, in a fixed one, and among a fixed one's quick votes."""
        fixed = 0.0 if self.adapting is True else self.weight
        return (
            0.0 if self.adapting is False else self.weight,
            fixed,
            fixed if self.is_quick else 0.0,
        )


@dataclass(frozen=True)
class Voting:
    """Evidence is the weighted mean of log(1 + deviation), so it takes several votes to be high."""

    votes: tuple[Vote, ...]
    rates: Floats
    centres: Singles
    scales: Singles
    alone: Singles
    """(vote, column), as the two before it."""
    retained: float = 0.0
    """In format 2, an adapting model's evidence was at least this share of a fixed model's."""

    def deviations(self, residuals: Mapping[str, NDArray[Any]], means: Singles) -> Singles:
        """Return (vote, time, column) sizes. Moves the (vote, column) running `means` on."""
        deviations = np.array([residuals[vote.residual] for vote in self.votes], np.float32)
        _running_means(deviations, self._sides, self.centres, self.rates, means)
        return deviations

    def evidence(self, deviations: Singles, rounding: Mapping[str, Floats] | None = None) -> Floats:
        """Return (time, 2, column): the evidence of an adapting model, and that of a fixed one.

        `rounding` has each residual's error from readings that are coarser than in training.
        `deviations` is overwritten.
        """
        if rounding is None:
            deviations /= self.scales[:, None]
        else:
            for each, vote, scale in zip(deviations, self.votes, self.scales, strict=True):
                error = rounding[vote.residual]
                if vote.side < 0:  # A rounded reading stands still, and is not stuck.
                    each *= (error == 0) / scale
                else:
                    each /= np.hypot(scale, np.sqrt(error / 2) if vote.side else error)
        deviations += 1  # numpy's `log` is vectorised on more processors than its `log1p`.
        voices = np.log(deviations, out=deviations)
        evidence = np.empty((voices.shape[1], 2, voices.shape[2]))
        _tally(voices, self._shares, self.alone, self.retained, evidence)
        return evidence

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _sides(self) -> Ints:
        return np.array([vote.side for vote in self.votes])

    @cached_property
    def _shares(self) -> Singles:
        """(vote, 3): each of `Vote.weights`, as a share of its sum over the votes."""
        weights = np.array([vote.weights for vote in self.votes], np.float32)
        return np.asarray(weights / weights.sum(axis=0))


def usual_roots(votes: Sequence[Vote], residuals: Mapping[str, Singles]) -> Singles:
    """Return each vote's (vote, column) centre."""
    return np.array(
        [np.sqrt(np.abs(residuals[vote.residual])).mean(axis=0) * abs(vote.side) for vote in votes],
        np.float32,
    )


def usual_sizes(deviations: Singles, floors: Floats) -> Floats:
    """Return each (vote, column) scale: the root of the clipped fourth moment, at least a floor.

    By its fourth moment, a valve that seldom moves weighs no more than a noisy sensor.
    """
    powers = np.square(np.square(deviations[:, :: deviations.shape[1] // SCALE_ROWS + 1]))
    least, moments = floors**4, powers.mean(axis=1, dtype=np.float64)
    for _ in range(3):
        limit = (CLIP * (moments + least)).astype(np.float32)
        moments = np.minimum(powers, limit[:, None], out=powers).mean(axis=1, dtype=np.float64)
    sizes: Floats = (moments + least) ** 0.25
    return sizes


@kernel(fastmath={"nnan", "nsz"})
def _running_means(
    residuals: Singles, sides: Ints, centres: Singles, rates: Floats, means: Singles
) -> None:
    """Replace (vote, time, column) residuals by the sizes of their running means."""
    nothing = np.float32(0)
    for vote in range(len(residuals)):
        sign, rate = np.float32(sides[vote]), np.float32(rates[vote])
        centre, mean = centres[vote], means[vote]
        for row in range(residuals.shape[1]):
            values = residuals[vote, row]
            if sign:
                for column in range(len(mean)):
                    value = np.sqrt(abs(values[column])) - centre[column]
                    mean[column] += rate * (value - mean[column])
                    values[column] = max(sign * mean[column], nothing)
            else:
                for column in range(len(mean)):
                    mean[column] += rate * (values[column] - mean[column])
                    values[column] = abs(mean[column])


@kernel(fastmath={"nnan", "nsz"})
def _tally(
    voices: Singles, shares: Singles, alone: Singles, retained: float, evidence: Floats
) -> None:
    width = voices.shape[2]
    sums = np.empty((4, width), np.float32)
    adapting, fixed, quick, loudest = sums[0], sums[1], sums[2], sums[3]
    for row in range(voices.shape[1]):
        for column in range(width):
            adapting[column] = fixed[column] = quick[column] = loudest[column] = 0
        for vote in range(len(voices)):
            voice, share = voices[vote, row], alone[vote]
            to_adapting, to_fixed, to_quick = shares[vote, 0], shares[vote, 1], shares[vote, 2]
            for column in range(width):
                adapting[column] += to_adapting * voice[column]
                fixed[column] += to_fixed * voice[column]
                quick[column] += to_quick * voice[column]
                loudest[column] = max(loudest[column], share[column] * voice[column])
        for column in range(width):
            # A fixed model has no follower to end its alarm while the long means drain.
            lower = min(fixed[column], quick[column])
            kept = max(adapting[column], np.float32(retained) * lower)
            evidence[row, 0, column] = max(kept, loudest[column])
            evidence[row, 1, column] = max(lower, loudest[column])
