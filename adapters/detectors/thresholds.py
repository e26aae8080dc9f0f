"""The part of a detector that turns its scores into alarms, at the rate or budget asked for."""

from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError

from sensorbench.adapters.alarms.baseline import Baseline
from sensorbench.adapters.alarms.budget import FIXED_RATE, Budget, one_call_in
from sensorbench.adapters.alarms.latch import OFF_ROWS, Delays
from sensorbench.adapters.alarms.peaks import Peaks
from sensorbench.adapters.alarms.policy import Policy
from sensorbench.adapters.alarms.signals import ScoreScale, Signals
from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.conditioning.conditioner import Conditioning
from sensorbench.adapters.conditioning.rounding import Rounding
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.model import Model
from sensorbench.adapters.pipeline.calibration import Calibration, require_rate
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.scaling import Scaler

WEEK, FEWEST_ROWS_PER_CALL = 7 * 86_400.0, 2000
"""By default, a model that adapts allows a false call a week, or one in as long as it was trained
if that is shorter, but never more than one in so many rows."""
USUAL_PEAK_ROWS, LEAST_MARGIN, FIELD_MARGIN = 250, 1.25, 14.0
"""Machines do things that training never showed, and the more so the shorter it was. So with that
default, a lasting score must also pass the peak of so many normal rows by a margin: the second
number, plus the third over the root of the training rows. They were set on the field families."""
VOUCHING_INCIDENTS = 3
"""Training vouches for a budget if it is long enough to hold this many of its false calls."""


class HeldOut(NamedTuple):
    """Smoothed scores of normal rows that the fit had not seen, in runs of consecutive rows."""

    adapting: list[Floats]
    fixed: list[Floats]
    gross_fault: float = np.inf
    """What the model scores where every column is far out."""


class ThresholdModel(Model):
    """A base of `Detector`. Its parameters can be set on a fitted model, with no new fit.

    Parameters
    ----------
    false_alarms
        A budget of false calls, such as "1/week" or "1/2000 rows". One per time needs training
        rows with a time index, or a column of dates. `budget()` tells the default.
    false_alarm_rate
        The share of normal rows that may be alarms, where there is no budget. With `adapt=False`
        the default is 0.01.
    adapt
        If true, an alarm stays on while its condition stands, and calls again as it grows. If
        false, every score above the threshold is an alarm, and no other.
    """

    has_evidence: ClassVar[bool] = False
    """Whether its scoring gives evidence channel by channel, constant channels included."""
    notices_surprises: ClassVar[bool] = True
    """Whether it minds the readings: their departures, a moved constant, a new word, an infinity
    or a silent sensor. Only chance does not."""
    threshold_parameters: ClassVar[tuple[str, ...]] = ("false_alarm_rate", "false_alarms", "adapt")
    """The parameters that move a fitted model's threshold, with no new fit."""

    false_alarm_rate: float | None = None
    false_alarms: str | None = None
    adapt: bool = True

    if TYPE_CHECKING:  # `Detector.fit` sets these.
        encoder_: Encoder = field(init=False)
        conditioning_: Conditioning = field(init=False)
        scaler_: Scaler = field(init=False)
        rounding_: Rounding = field(init=False)
        typical_score_: float = field(init=False)
        training_windows_: int = field(init=False)
        notes_: tuple[str, ...] = field(init=False)

    def check_parameters(self) -> None:
        """Refuse bad parameters before any work is done."""
        if self.false_alarm_rate is not None:
            require_rate(self.false_alarm_rate)
        if self.false_alarms is not None:
            Budget.parse(self.false_alarms)

    @property
    def threshold_(self) -> float:
        """The score that is an alarm at once. It follows the rate or budget without a new fit."""
        self.require_calibrated()
        settings, threshold = self.kept_threshold_
        return threshold if settings == self._threshold_settings() else self.find_threshold()

    def find_threshold(self) -> float:
        """Compute the threshold for the present `threshold_parameters`."""
        least = self.least_threshold(self.asked_rate)
        if self.budget() is None and not self.adapt:
            return max(self.calibration_.threshold(self._rate), least)
        peaks = self._peaks()
        threshold = max(peaks.threshold(self._rows_per_call()), least)
        # Models of format 2 count no lasting scores, and keep the thresholds that they had.
        if self.notices_surprises and peaks.lasting > 1 and self._is_wary():
            usual = max(peaks.threshold(USUAL_PEAK_ROWS), self.least_threshold(FIXED_RATE))
            margin = peaks.lasting * (LEAST_MARGIN + FIELD_MARGIN / np.sqrt(self.training_windows_))
            wary = self.typical_score_ + margin * (usual - self.typical_score_)
            # Of a long training only a part is scored, so the tail is less sure.
            unseen = max(self.training_windows_ / peaks.rows, 1)
            wary = max(wary, peaks.threshold(unseen * self._rows_per_call()))
            threshold = max(threshold, min(float(wary), peaks.ceiling))
        return threshold

    def least_threshold(self, rate: float) -> float:
        """Return what a score must reach to mean anything, however alike normal ones are."""
        return -np.inf

    def budget(self) -> str | None:
        """Return the budget of false calls that the fitted model keeps to; None for a rate."""
        if self.false_alarms is not None or self.false_alarm_rate is not None or not self.adapt:
            return self.false_alarms
        return self._default_budget()

    def _is_wary(self) -> bool:
        """Tell whether the budget is the default or a stricter one, which so is never noisier."""
        sampling, budget = self.conditioning_.sampling, self.budget()
        if self.false_alarms is None or not self.adapt:
            return budget is not None and self.adapt
        asked, usual = Budget.parse(budget), Budget.parse(self._default_budget())
        step = sampling.step if sampling else None
        return asked.rows(step) > usual.rows(step) or (asked.is_time and asked == usual)

    def _default_budget(self) -> str:
        sampling = self.conditioning_.sampling
        if sampling is None:
            return f"1/{FEWEST_ROWS_PER_CALL} rows"
        rows = max(min(WEEK / sampling.step, self.training_windows_), FEWEST_ROWS_PER_CALL)
        return one_call_in(rows * sampling.step)

    def row_threshold(self, rate: float) -> float:
        """Return the score that this share of normal rows exceeds, whatever the alarms do."""
        self.require_calibrated()
        learns = self.adapt and self.has_evidence
        return (self.adapting_calibration_ if learns else self.calibration_).threshold(rate)

    @property
    def asked_rate(self) -> float:
        """The share of normal rows in alarm that was asked for, or that the budget comes to."""
        rows = self._budget_rows()
        return self._rate if rows is None else min(self._peaks().incident_rows / rows, 1)

    def rate_interval(self) -> tuple[float, float]:
        """Return a 90% interval for the share of fresh rows in alarm, if they are like training."""
        self.require_calibrated()
        if not self.adapt and self.false_alarms is None:
            return self.calibration_.interval(self._rate)
        low, high = self._peaks().interval(self._rows_per_call())
        rows = self._peaks().incident_rows
        if self.adapt:
            rows += self._delays().off / self.delays_.row - OFF_ROWS
        return min(low * rows, 1.0), min(high * rows, 1.0)

    def notes(self) -> tuple[str, ...]:
        """Return `notes_`, and a warning if the training rows are too few for the budget."""
        self.require_calibrated()
        rows = self._budget_rows() if self.false_alarms else None
        if rows is None or self.training_windows_ >= VOUCHING_INCIDENTS * rows:
            return self.notes_
        return (
            *self.notes_,
            f"Training is too short to vouch for {self.false_alarms}: the threshold is "
            f"extrapolated from {self.training_windows_:,} rows, and it would take "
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

    def start_policy(self) -> tuple[Policy, Signals]:
        """Return what turns one recording into alarms, for a model that adapts."""
        typical, threshold = self.typical_score_, self.threshold_
        lasting = min(typical + (threshold - typical) / self._peaks().lasting, threshold)
        scale = ScoreScale(typical, self.peaks_.common, lasting, threshold)
        signals = Signals(self, scale)
        return Policy(signals.limits, self._delays()), signals

    def off_rows(self) -> int:
        """Return for about how many quiet rows an alarm stays on."""
        return round(self._delays().off / self.delays_.row) if self.adapt else 0

    def _delays(self) -> Delays:
        return self.delays_.within(self._rows_per_call(), is_rate=self.budget() is None)

    def _set_thresholds(self, held_out: HeldOut, stretches: list[Floats]) -> None:
        self.calibration_ = Calibration.fit(np.concatenate(held_out.fixed))
        if self.has_evidence:
            self.adapting_calibration_ = Calibration.fit(np.concatenate(held_out.adapting))
        self.delays_ = Delays.of(self.conditioning_.sampling, sum(map(len, stretches)))
        self.baseline_ = Baseline.fit(stretches, self.delays_.lasting_rows)
        self.peaks_ = Peaks.fit(held_out.adapting, held_out.gross_fault, self.delays_.lasting_rows)
        self.fixed_peaks_ = Peaks.fit(held_out.fixed, held_out.gross_fault)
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

    @property
    def _rate(self) -> float:
        return FIXED_RATE if self.false_alarm_rate is None else self.false_alarm_rate

    def _budget_rows(self) -> float | None:
        sampling, budget = self.conditioning_.sampling, self.budget()
        if budget is None:
            return None
        return Budget.parse(budget).rows(sampling.step if sampling else None)

    def _rows_per_call(self) -> float:
        require_rate(self._rate)
        return self._budget_rows() or self._peaks().incident_rows / self._rate
