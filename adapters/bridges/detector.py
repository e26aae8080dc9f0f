"""PyOD- and scikit-learn-style detectors behind our interface."""

from contextlib import suppress
from typing import ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.bridges.ecod import Ecod
from sensorbench.adapters.bridges.wrapper import Wrapper
from sensorbench.adapters.detectors.context_probe import WILD, ContextProbe
from sensorbench.adapters.detectors.rows import RowDetector, variances
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.imports import libraries
from sensorbench.adapters.pipeline.encoding import LARGEST
from sensorbench.adapters.pipeline.seeds import seeded
from sensorbench.adapters.pipeline.windows import Windows

SIGN_ROWS = 24
"""So many normal rows are compared with as many wild ones, to see which way the scores go."""
CLEAR_FALL = -0.5
"""Scores are turned if a wild row scores below a normal one in three pairs of four."""
SCALE_ROWS = 100
"""On so many training rows, a fold's scores are compared with those of the whole fit."""
LIBRARY_PROBE = 256
"""Rows. PyOD's and scikit-learn's models fail, or give one score, on a series that is too short."""
RANKS_ITS_BATCH = ("pyod.models.ecod", "pyod.models.copod")


def scoring_method(estimator: object) -> str | None:
    """Return the name of the method that scores rows."""
    methods = ["score_samples", "decision_function"]
    if "pyod" in libraries(estimator):
        methods.reverse()
    return next((method for method in methods if hasattr(estimator, method)), None)


class DetectorBridge(Wrapper, RowDetector):
    """Any estimator with `fit`, and `decision_function` or `score_samples`.

    One that takes its rows as a series is given them in order, and is `offline` if it looks ahead.
    """

    max_fit_rows: ClassVar[int | None] = 10_000

    def fit_rows(self, rows: Floats) -> None:
        method = scoring_method(self.estimator) or ""
        self.fit_estimator(self.estimator, self.random_state, method, self._given(rows))
        self.ecod_: Ecod | None = None
        self.one_by_one_ = type(self.estimator).__module__ in RANKS_ITS_BATCH
        if self.reach_.is_series:  # Its sign is known from the fit that showed this.
            return
        self.sign_ = self._usual_sign()
        generator = np.random.default_rng(self.random_state)
        normal = rows[generator.choice(len(rows), SIGN_ROWS)]
        wild = normal + WILD * np.sqrt(variances(rows)) * generator.normal(size=normal.shape)
        if self.one_by_one_:
            self.ecod_ = self._shortcut(rows, np.concatenate([normal[::2], wild[::2]]))
        with suppress(ModelError):  # A model of series may need more rows.
            scores = seeded(self.random_state, lambda: self.score_rows(np.r_[normal, wild]))
            if np.sign(scores[SIGN_ROWS:, None] - scores[:SIGN_ROWS]).mean() <= CLEAR_FALL:
                self.sign_ = -self.sign_

    def score_rows(self, rows: Floats) -> Floats:
        if self.ecod_:
            return self.sign_ * self.ecod_.scores(rows)
        if not self.one_by_one_:
            return self._ask(rows)
        kinds, places = np.unique(rows, axis=0, return_inverse=True)
        scores: Floats = np.concatenate([self._ask(row[None]) for row in kinds])[places]
        return scores

    def scoring_notes(self) -> tuple[str, ...]:
        notes = list(super().scoring_notes())
        if getattr(self, "one_by_one_", False):
            notes.append(
                f"{self._name} ranks a batch together with its training rows. Each row is scored "
                "as if it came alone, so that no later row bears on it."
            )
        if hasattr(self, "sign_") and self.sign_ != self._usual_sign():
            notes.append(f"The scores of {self._name} are turned, as they fall for wild readings.")
        return tuple(notes)

    def _scores_by_foreign_code(self) -> bool:
        return True

    def _probe_rows(self, windows: Windows) -> int:
        is_known = type(self.estimator).__module__.startswith(("pyod.", "sklearn."))
        return LIBRARY_PROBE if is_known else super()._probe_rows(windows)

    def _find_reach(self, windows: Windows) -> None:
        super()._find_reach(windows)
        if self.reach_.is_series:
            self.sign_ = self._usual_sign()
            self.sign_ *= -1 if self._falls_in_series(windows) else 1

    def _falls_in_series(self, windows: Windows) -> bool:
        """Tell whether a wild stretch scores far below all that comes before it.

        Neighbouring scores are much alike, so their order alone would often mislead.
        """
        probe = ContextProbe.of(
            windows.rows, self._probe_rows(windows), self.window, self.random_state
        )
        try:
            scores = self.raw_scores(probe.whole())
        except ModelError:
            return False
        normal, wild = scores[: len(scores) // 2], scores[probe.wild_start : probe.wild_stop]
        return bool(np.median(wild) < normal.min() - np.ptp(normal))

    def _fold_model(self) -> Self:
        model = super()._fold_model()
        model.sign_ = getattr(self, "sign_", 1.0)
        return model

    def _on_own_scale(self, runs: list[Floats], fold: Self, training: Windows) -> list[Floats]:
        """Move and stretch the scores of a fold that scores its training rows on another scale.

        `QMCD` does, whose scores follow the number of rows. Its threshold would mean nothing.
        """
        if not training.width or self.reach_.is_series or self.one_by_one_:
            return runs
        sample = training.sample(SCALE_ROWS, self.random_state)
        own, other = (np.percentile(each.raw_scores(sample), [25, 50, 75]) for each in (self, fold))
        spread, others_spread = np.ptp(own), np.ptp(other)
        if min(spread, others_spread) <= 0:
            return runs
        ratio = spread / others_spread
        if abs(own[1] - other[1]) < spread / 2 and 2 / 3 < ratio < 3 / 2:
            return runs
        return [own[1] + ratio * (run - other[1]) for run in runs]

    def _ask(self, rows: Floats) -> Floats:
        with blaming(f"{self._name} could not score"):
            method = getattr(self.estimator_, scoring_method(self.estimator_) or "")
            answer = method(self._given(rows))
            # A tensor may still be part of a graph, or on another device.
            scores = np.asarray(
                answer.tolist() if hasattr(answer, "detach") else answer, np.float64
            )
        if scores.size != len(rows):
            raise ModelError(
                f"{self._name} gave {scores.size:,} scores for {len(rows):,} rows. Return one for "
                "each row; NaN will do at either end of a series."
            )
        # A density can be 0, and its log infinite.
        return np.clip(self.sign_ * scores.reshape(len(rows)), -LARGEST, LARGEST)

    def _given(self, rows: Floats) -> Floats:
        """Return the rows as the estimator gets them. It may change them."""
        return rows.copy()

    def _shortcut(self, rows: Floats, probe: Floats) -> Ecod | None:
        """Return a formula that gives the same lone scores for whole batches, if one does."""
        scores = self.score_rows(probe)
        formulas = (Ecod.fit(rows, averaged) for averaged in (False, True))
        return next((each for each in formulas if np.allclose(each.scores(probe), scores)), None)

    def _usual_sign(self) -> float:
        """Return -1 where, by scikit-learn's convention, lower scores are the more anomalous."""
        fitted = self.estimator_
        if hasattr(fitted, "decision_scores_"):
            return 1.0
        is_likelihood = scoring_method(fitted) == "score_samples"
        return -1.0 if is_likelihood or isinstance(fitted, OutlierMixin) else 1.0

    @property
    def _name(self) -> str:
        return type(self.estimator).__name__
