"""The half of a detector that turns its scores into alarms, at the rate or budget asked for."""

from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.alarms.channel_watch import ChannelWatch
from sensorbench.adapters.alarms.follower import Pace
from sensorbench.adapters.alarms.judge import Judge, Layout
from sensorbench.adapters.alarms.peaks import Peaks
from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.conditioning.conditioner import Conditioning
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.model import Model
from sensorbench.adapters.pipeline.calibration import Calibration, require_rate
from sensorbench.adapters.pipeline.encoding import Encoder

VOUCHING_INCIDENTS = 3
"""Training vouches for a budget if it is long enough to hold this many of its false incidents."""


class HeldOut(NamedTuple):
    """Smoothed scores of normal rows that the fit had not seen, in runs of consecutive rows."""

    adapting: list[Floats]
    fixed: list[Floats]
    gross_fault: float = np.inf
    """What the model scores where every column is far out."""


class Alarming(Model):
    """The base of `Detector`. Its parameters can be set on a fitted model, with no new fit.

    Parameters
    ----------
    false_alarm_rate
        The share of normal rows that may be alarms. Setting it on a fitted model moves the
        threshold, with no new fit.
    false_alarms
        A budget of false incidents in place of the rate, such as "1/week" or "1/2000 rows". One
        per time needs training rows with a time index, or a column of dates.
    adapt
        If true, a lasting change raises one incident and is then named in `changed`. If false,
        the model and its threshold are fixed, and every score above the threshold is an alarm.
    """

    has_evidence: ClassVar[bool] = False
    """Whether its scoring gives evidence channel by channel, constant channels included."""
    threshold_parameters: ClassVar[tuple[str, ...]] = ("false_alarm_rate", "false_alarms", "adapt")
    """The parameters that move a fitted model's threshold, with no new fit."""

    false_alarm_rate: float = 0.01
    false_alarms: str | None = None
    adapt: bool = True

    if TYPE_CHECKING:  # `Detector.fit` sets these.
        encoder_: Encoder = field(init=False)
        conditioning_: Conditioning = field(init=False)
        typical_score_: float = field(init=False)
        notes_: tuple[str, ...] = field(init=False)

    def check_parameters(self) -> None:
        """Refuse bad parameters before any work is done."""
        require_rate(self.false_alarm_rate)
        if self.false_alarms is not None:
            Budget.parse(self.false_alarms)

    @property
    def threshold_(self) -> float:
        """The score above which alarms begin. It follows the rate or budget without a new fit."""
        self.require_calibrated()
        settings, threshold = self.kept_threshold_
        return threshold if settings == self._threshold_settings() else self.find_threshold()

    def find_threshold(self) -> float:
        """Compute the threshold for the present `threshold_parameters`."""
        if self.adapt or self.false_alarms is not None:
            return self._peaks().threshold(self._rows_per_incident())
        return self.calibration_.threshold(self.false_alarm_rate)

    def row_threshold(self, rate: float) -> float:
        """Return the score that this share of normal rows exceeds, whatever the alarms do."""
        self.require_calibrated()
        learns = self.adapt and self.has_evidence
        return (self.adapting_calibration_ if learns else self.calibration_).threshold(rate)

    @property
    def asked_rate(self) -> float:
        """The share of normal rows in alarm that was asked for, or that the budget comes to."""
        rows = self._budget_rows()
        return self.false_alarm_rate if rows is None else min(self._peaks().incident_rows / rows, 1)

    def rate_interval(self) -> tuple[float, float]:
        """Return a 90% interval for the share of fresh rows in alarm, if they are like training."""
        self.require_calibrated()
        if not self.adapt and self.false_alarms is None:
            return self.calibration_.interval(self.false_alarm_rate)
        low, high = self._peaks().interval(self._rows_per_incident())
        return low * self._peaks().incident_rows, min(high * self._peaks().incident_rows, 1.0)

    def notes(self) -> tuple[str, ...]:
        """Return `notes_`, and a warning if the training rows are too few for the budget."""
        self.require_calibrated()
        rows = self._budget_rows()
        if rows is None or self._peaks().rows >= VOUCHING_INCIDENTS * rows:
            return self.notes_
        return (
            *self.notes_,
            f"Training is too short to vouch for {self.false_alarms}: the threshold is "
            f"extrapolated from {self._peaks().rows:,} held-out rows, and it would take "
            f"{VOUCHING_INCIDENTS * rows:,.0f}.",
        )

    def keep_threshold(self) -> None:
        """Make the present threshold state, which holds until `threshold_parameters` change."""
        threshold = self.threshold_ if hasattr(self, "kept_threshold_") else self.find_threshold()
        self.kept_threshold_: tuple[list[Any], float] = self._threshold_settings(), threshold

    def drop_held_out_scores(self) -> None:
        """Free their memory, where a thousand models are held. The threshold can then not move."""
        self.keep_threshold()
        self.calibration_ = self.adapting_calibration_ = Calibration(np.empty(0), 0)

    def require_calibrated(self) -> None:
        """Refuse to give alarms or explanations after a fit that was only for scoring."""
        self.require_fitted()
        if not hasattr(self, "calibration_"):
            raise NotFittedError("This detector only scores: it was fitted with calibrate=False.")

    def start_judge(self) -> Judge | None:
        """Return what turns one recording's scores into alarms; None if the threshold is fixed."""
        if not self.adapt or not hasattr(self, "calibration_"):
            return None
        self._peaks()
        constants = self.conditioning_.constants
        layout = Layout(
            len(self.encoder_.typical),
            self.conditioning_.owners(self.encoder_),
            constants.channels if constants else np.empty(0, np.int64),
            self.has_evidence,
        )
        return Judge(self.watch_, self.pace_, layout, self.typical_score_, self.threshold_)

    def _set_thresholds(self, held_out: HeldOut, stretches: list[Floats]) -> None:
        self.calibration_ = Calibration.fit(np.concatenate(held_out.fixed))
        if self.has_evidence:
            self.adapting_calibration_ = Calibration.fit(np.concatenate(held_out.adapting))
        self.pace_, self.watch_ = Pace(), ChannelWatch.fit(stretches)
        self.peaks_ = Peaks.fit(held_out.adapting, self.pace_, held_out.gross_fault)
        self.fixed_peaks_ = Peaks.fit(held_out.fixed, self.pace_, held_out.gross_fault)
        self.keep_threshold()

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "kept_threshold_"):
            self.keep_threshold()
        return dict(super().__getstate__())

    def _threshold_settings(self) -> list[Any]:
        return [getattr(self, name) for name in self.threshold_parameters]

    def _peaks(self) -> Peaks:
        if not hasattr(self, "peaks_"):
            raise ModelError(
                "This model was stored by sensorbench 0.1, which kept too little for `adapt` or a "
                "budget of false alarms. Train it again."
            )
        return self.peaks_ if self.adapt else self.fixed_peaks_

    def _budget_rows(self) -> float | None:
        if self.false_alarms is None:
            return None
        sampling = self.conditioning_.sampling
        return Budget.parse(self.false_alarms).rows(sampling.step if sampling else None)

    def _rows_per_incident(self) -> float:
        require_rate(self.false_alarm_rate)
        return self._budget_rows() or self._peaks().incident_rows / self.false_alarm_rate
