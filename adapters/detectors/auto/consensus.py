"""`auto` and three of its parts, which judge each channel by the votes of several views."""

from typing import ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.conditioning.training import Training
from sensorbench.adapters.detectors.auto.evidence import Vote
from sensorbench.adapters.detectors.auto.recipe import fit_recipe
from sensorbench.adapters.detectors.auto.scoring import VoteScoring, by_channel, four_norm, smoothed
from sensorbench.adapters.detectors.residuals.ensemble import ResidualWindows
from sensorbench.adapters.detectors.thresholds import HeldOut
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.calibration import Calibration
from sensorbench.adapters.space import Space

FEWEST_ROWS = 16
LEAST_THRESHOLD, THRESHOLD_SLOPE = 0.8, 0.07
"""Where normal rows all but tie, as with steady or on/off channels, a hair above them is no
evidence. So the threshold for 1% is at least the first, and that rises by the second for each
factor of e by which the rate falls."""
LEAST_FOR_A_RATE = 0.66
"""In place of the first where a share of the rows is asked for: a little below what one noisy
channel needs. Recipes of format 2, whose votes ran higher, keep the first."""
OPTIMISM = 14
"""The scales are fitted on the held-out rows, so fresh rows spread further than those: by this
much divided by the number of independent rows. It was fitted on simulated stationary data."""

SHAPE_VOTES = (Vote("new shape", adapting=True), Vote("shape", is_quick=True))
INNOVATION_VOTES = (Vote("innovation", 8, side=1, is_quick=True),)
CYCLE_VOTES = (Vote("cycle", alone=0.85, is_quick=True), Vote("duration", weight=0, alone=1.5))
# Each vote weighs the same: weights fitted to some families did not carry over to the others. The
# shares that suffice alone were set on the field families, and `make quality` tries each vote.
AUTO_VOTES = (
    *SHAPE_VOTES,
    *INNOVATION_VOTES,
    CYCLE_VOTES[0],
    Vote("duration", weight=0, alone=1),
    Vote("forecast", alone=0.45, is_quick=True),
    Vote("spread"),
    Vote("state", is_quick=True),
    Vote("new relation", adapting=True),
    Vote("relation", 8, adapting=False, alone=0.72, is_quick=True),
    Vote("step", 32, side=-1, weight=0, alone=0.55),
)


class Consensus(ResidualWindows):
    """A subclass names its `votes`.

    Parameters
    ----------
    window
        From 8 to 4,096 rows. The spans of all running means grow with it, and the longest that
        describes a shape is twice as long.
    """

    votes: ClassVar[tuple[Vote, ...]]
    optimism: ClassVar[float] = OPTIMISM
    has_evidence: ClassVar[bool] = True

    def start_scoring(self) -> VoteScoring:
        return VoteScoring(self)

    def least_threshold(self, rate: float) -> float:
        is_rate = self.budget() is None and self.recipe_.habits is not None
        least = LEAST_FOR_A_RATE if is_rate else LEAST_THRESHOLD
        return float(least + THRESHOLD_SLOPE * np.log(0.01 / rate))

    @property
    def context_rows(self) -> int:
        """How many earlier rows can bear on a fixed model's score. Means forget in 20 windows."""
        context, habits = super().context_rows, self.recipe_.habits
        if habits is None:
            return context + 19 * self.window
        return context + max(29 * self.window, habits.reach)  # A spread is a mean of means.

    def _fit_training_rows(self, training: Training, calibrate: bool) -> HeldOut:
        conditioning, stretches = training.conditioning, training.stretches
        self.training_windows_ = self.fitted_windows_ = sum(map(len, stretches))
        if self.training_windows_ < FEWEST_ROWS:
            raise ModelError(
                f"{self.training_windows_} training rows are too few. Give {FEWEST_ROWS} at the "
                "very least, and some thousands for a threshold that can be trusted."
            )
        self.owners_ = conditioning.owners(training.encoder)
        if conditioning.constants:
            self.owners_ = np.r_[self.owners_, conditioning.constants.channels]
        if not len(self.owners_):
            raise ModelError("Every training cell is empty. Give rows with readings.")
        rows = np.zeros((self.training_windows_, len(self.owners_)))
        np.concatenate(stretches, out=rows[:, : stretches[0].shape[1]])
        cuts = np.cumsum([len(each) for each in stretches[:-1]], dtype=np.int64)
        self.recipe_, runs = fit_recipe(rows, cuts, self.votes, self.window, self.random_state)

        channels = len(training.encoder.typical)
        adapting, fixed = (
            [
                smoothed(by_channel(run, self.owners_, channels), min(self.smoothing, len(run)))
                for run in each
            ]
            for each in zip(*(run.swapaxes(0, 1) for run in runs), strict=True)
        )
        held_out = HeldOut(_fresh_scores(adapting, self.optimism), _fresh_scores(fixed, OPTIMISM))
        self._note_scale(np.r_[0, 1, np.concatenate(held_out.adapting)])
        return held_out


def _fresh_scores(evidence: list[Floats], optimism: float) -> list[Floats]:
    """Return the held-out runs' scores, widened to what rows would get that no scale has seen."""
    runs = [four_norm(run) for run in evidence]
    scores = np.concatenate(runs)
    middle, gain = np.median(scores), 1 + optimism / Calibration.fit(scores).effective_rows
    return [middle + min(gain, 2) * (run - middle) for run in runs]


class Auto(Consensus):
    """Watches each channel's shape, forecast, level and relations at once. It needs no tuning."""

    holds_training_rows: ClassVar[bool] = True
    votes: ClassVar[tuple[Vote, ...]] = AUTO_VOTES

    def search_space(self) -> Space:
        return {}


class ShapeDetector(Consensus):
    """A channel runs as it never has: not in training, nor earlier in the recording."""

    holds_training_rows: ClassVar[bool] = True
    votes: ClassVar[tuple[Vote, ...]] = SHAPE_VOTES
    optimism: ClassVar[float] = 0
    """A long recording remembers more than a held-out fold does, which makes up for it."""


class InnovationDetector(Consensus):
    """A channel departs from its forecast, and the other channels do not do so with it."""

    votes: ClassVar[tuple[Vote, ...]] = INNOVATION_VOTES


class CycleDetector(Consensus):
    """A channel's cycle is unlike every normal one, or it stays in one state for far too long."""

    holds_training_rows: ClassVar[bool] = True
    votes: ClassVar[tuple[Vote, ...]] = CYCLE_VOTES
    has_evidence: ClassVar[bool] = False
    """Its windows leave out the level, so they would soon miss that a constant has moved."""

    def search_space(self) -> Space:
        return {"smoothing": super().search_space()["smoothing"]}
