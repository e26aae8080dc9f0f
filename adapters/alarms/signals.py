"""A recording's departures and scores, put on the policy's scale."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from sensorbench.adapters.alarms.baseline import Baseline
from sensorbench.adapters.alarms.latch import DEADBAND, Limits
from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.conditioning.conditioner import Conditioning, Stretch
from sensorbench.adapters.conditioning.rounding import Rounding
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.scaling import Scaler

FAR_INPUT = 0.5
"""The size of an input that is far outside training: below any alarm's limit."""


class ScoreScale(NamedTuple):
    typical: float
    common: float
    """Normal rows reach this too often for it to keep an alarm on."""
    lasting: float
    """A score above this is an alarm once it lasts."""
    threshold: float


class Learned(Protocol):
    """What is needed here of a fitted detector."""

    notices_surprises: ClassVar[bool]
    encoder_: Encoder
    scaler_: Scaler
    conditioning_: Conditioning
    rounding_: Rounding
    baseline_: Baseline


class Signals:
    """Each channel's departure, and then the score. 1 is the limit above which one may not last."""

    def __init__(self, detector: Learned, scale: ScoreScale) -> None:
        conditioning, channels = detector.conditioning_, len(detector.encoder_.typical)
        self._owners = owners = conditioning.owners(detector.encoder_)
        self._baseline = baseline = detector.baseline_ if detector.notices_surprises else None
        self._channels, self._rounding = channels, detector.rounding_
        self._limits_in_units = detector.scaler_.spread * detector.baseline_.lasting
        self._constants, self._inputs = conditioning.constants, conditioning.inputs
        self.state = self._rounding.start()
        self._typical = min(scale.typical, scale.lasting - 1e-9)
        self._span = scale.lasting - self._typical
        self._by_channel = _joiner(owners, channels)
        limits = np.ones((3, channels + 1))
        if baseline:
            own = np.array([baseline.gross, baseline.largest, baseline.drift]) / baseline.lasting
            limits[:, owners] = self._by_channel(own)[:, owners]
        limits[0, -1] = (scale.threshold - self._typical) / self._span
        clear = np.full(channels + 1, DEADBAND)
        clear[-1] = np.clip((scale.common - self._typical) / self._span, DEADBAND, limits[0, -1])
        self.limits = Limits(limits[0], limits[1], limits[2], clear)
        if self._inputs:  # Far outside training, an input is odd, and never more.
            self.limits.odd[self._inputs.channels] = FAR_INPUT / 2

    def sizes(self, stretch: Stretch, scores: Floats) -> Floats:
        """Return (time, signal). A reading that training never saw the like of is a gross one."""
        if self._baseline is None:
            sizes = np.zeros((len(scores), self._channels + 1))
        else:
            columns = self._baseline.sizes(stretch.rows)
            if np.count_nonzero(rounded_to := self._rounding.steps(stretch.readings, self.state)):
                errors = rounded_to[:, self._owners] / 2 / self._limits_in_units
                columns = np.maximum(columns - errors, 0)
            sizes = self._by_channel(columns)
            if np.count_nonzero(stretch.surprises):
                surprises = 2 * self.limits.gross[:-1] * stretch.surprises
                if self._constants and stretch.moves is not None:
                    moves = np.abs(stretch.moves)  # log2(1 + the offset, in units of the first one)
                    surprises[:, self._constants.channels] *= np.where(moves, np.exp2(moves) - 1, 1)
                np.maximum(sizes[:, :-1], surprises, out=sizes[:, :-1])
        if self._inputs and stretch.explained is not None:
            sizes[:, self._inputs.channels] = FAR_INPUT * self._inputs.are_far(stretch.explained)
        sizes[:, -1] = self.of_scores(scores)
        return sizes

    def of_scores(self, scores: Floats) -> Floats:
        return np.maximum(scores - self._typical, 0) / self._span


def _joiner(owners: Ints, channels: int) -> Callable[[Floats], Floats]:
    """Return what gives each channel the largest of its columns, and leaves room for the score."""
    shared = [(each, owners == each) for each in np.flatnonzero(np.bincount(owners) > 1)]

    def joined(columns: Floats) -> Floats:
        sizes = np.zeros((len(columns), channels + 1))
        sizes[:, owners] = columns
        for channel, is_own in shared:
            sizes[:, channel] = columns[:, is_own].max(axis=1)
        return sizes

    return joined
