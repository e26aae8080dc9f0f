"""Scoring one recording with a fitted `auto`, or one of its parts."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.conditioning.conditioner import Conditioning, Stretch
from sensorbench.adapters.conditioning.rounding import Rounding, RoundingState
from sensorbench.adapters.detectors.auto.own_past import SignalState
from sensorbench.adapters.detectors.auto.recipe import Recipe
from sensorbench.adapters.detectors.auto.references import SlowMeans
from sensorbench.adapters.detectors.scoring import Scored
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.kernels.shapes import ShapeMemory
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.scaling import Scaler
from sensorbench.adapters.pipeline.windows import trailing_mean

PIECE_CELLS = 2**16
"""Rows are worked through in pieces whose many arrays stay near the processor."""


class Voter(Protocol):
    """What scoring needs of the fitted detector."""

    adapt: bool
    smoothing: int
    encoder_: Encoder
    scaler_: Scaler
    conditioning_: Conditioning
    recipe_: Recipe
    rounding_: Rounding
    owners_: Ints


@dataclass
class VotingState:
    signals: SignalState
    means: Singles
    memories: list[ShapeMemory]
    rounding: RoundingState
    earlier: Floats
    """(time, 2, channel): the evidence that the smoothing reaches back to."""
    slow: SlowMeans


class VoteScoring:
    """A channel's evidence is the 4-norm of its columns', and the score that of the channels'."""

    def __init__(self, detector: Voter) -> None:
        self._detector, recipe = detector, detector.recipe_
        self._channels = len(detector.encoder_.typical)
        self.state = VotingState(
            SignalState.start(len(detector.owners_), recipe.habits),
            np.zeros_like(recipe.voting.scales),
            recipe.references.empty_memories(),
            detector.rounding_.start(),
            np.zeros((detector.smoothing - 1, 2, self._channels)),
            SlowMeans.start(len(detector.owners_)),
        )
        self._wanted = {vote.residual for vote in recipe.voting.votes}

    def score(self, stretch: Stretch) -> Scored:
        detector, state = self._detector, self.state
        rows = (
            stretch.rows
            if stretch.moves is None
            else np.concatenate([stretch.rows, stretch.moves], 1)
        )
        if stretch.restarts:
            state.signals = SignalState.start(rows.shape[1], detector.recipe_.habits)
            state.means[:], state.earlier[:] = 0, 0
        rounding = self._rounding(stretch)
        both = np.empty((len(rows), 2, rows.shape[1]))
        for start in range(0, len(rows), size := PIECE_CELLS // rows.shape[1] + 1):
            piece = slice(start, start + size)
            both[piece] = self._evidence(rows[piece], None if rounding is None else rounding[piece])
        if stretch.harmless is not None and detector.conditioning_.one_sided:
            columns = detector.conditioning_.one_sided.columns
            both[:, :, columns] *= (stretch.harmless == 0)[:, None]
        both = by_channel(both, detector.owners_, self._channels)
        if detector.smoothing > 1:
            both = np.concatenate([state.earlier, both])
            state.earlier = both[len(rows) :].copy()
            both = smoothed(both, detector.smoothing)
        own = both[:, 0 if detector.adapt else 1]
        scores = four_norm(own)

        def parts(wanted: Ints) -> Floats:
            powers = own[wanted] ** 4
            shares = powers / (powers.sum(axis=1, keepdims=True) + 1e-300)
            return np.asarray(scores[wanted, None] * shares)

        return Scored(scores, parts, parts)

    def _evidence(self, rows: Floats, rounding: Floats | None) -> Floats:
        recipe, state = self._detector.recipe_, self.state
        signals = state.signals.advance(rows, recipe.weights, recipe.spans, recipe.habits)
        residuals = recipe.references.residuals(signals, state.memories, state.slow, self._wanted)
        errors = None if rounding is None else recipe.references.rounding_errors(rounding)
        return recipe.voting.evidence(recipe.voting.deviations(residuals, state.means), errors)

    def _rounding(self, stretch: Stretch) -> Floats | None:
        """Return the (time, column) rounding steps, if any reading is coarser than in training."""
        detector = self._detector
        steps = detector.rounding_.steps(stretch.readings, self.state.rounding)
        if not np.count_nonzero(steps):
            return None
        steps = steps[:, detector.owners_]
        steps[:, : stretch.rows.shape[1]] /= detector.scaler_.spread
        return steps.astype(np.float32)


def four_norm(evidence: Floats) -> Floats:
    """Return nearly the largest of the last axis, and more where several are large."""
    squares = np.square(evidence)
    norms: Floats = np.sqrt(np.sqrt(np.vecdot(squares, squares)))
    return norms


def by_channel(evidence: Floats, owners: Ints, channels: int) -> Floats:
    """Join the columns on the last axis into their channels."""
    joined = np.zeros((*evidence.shape[:-1], channels))
    joined[..., owners] = evidence
    for channel in (np.bincount(owners) > 1).nonzero()[0]:
        joined[..., channel] = four_norm(evidence[..., owners == channel])
    return joined


def smoothed(evidence: Floats, length: int) -> Floats:
    """Return trailing means along the first axis: `length - 1` fewer than went in."""
    return np.apply_along_axis(trailing_mean, 0, evidence, length) if length > 1 else evidence
