"""The pipeline that every detector shares.

condition -> encode -> scale -> the model's own score -> smoothing -> policy -> events
"""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from sensorbench.adapters.alarms.fixed import HOLD_ROWS
from sensorbench.adapters.alarms.incidents import IncidentLog, incident_table
from sensorbench.adapters.arrays import Data, Floats, Ints
from sensorbench.adapters.conditioning.sampling import times_of
from sensorbench.adapters.conditioning.training import Training, prepare
from sensorbench.adapters.detectors.alarming import Alarming, HeldOut
from sensorbench.adapters.detectors.context_probe import LONG_PROBE, Reach, find_reach
from sensorbench.adapters.detectors.scoring import Scoring, WindowScoring
from sensorbench.adapters.detectors.series import OfflineStream, SeriesScoring, scores_in_series
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.pipeline import folds
from sensorbench.adapters.pipeline.attribution import Repair
from sensorbench.adapters.pipeline.inputs import as_recordings
from sensorbench.adapters.pipeline.scaling import SCALINGS
from sensorbench.adapters.pipeline.windows import Windows, trailing_mean
from sensorbench.adapters.space import Choice, Space
from sensorbench.adapters.storage.keys import OWN
from sensorbench.adapters.storage.made_up import MadeUpRows

MIN_WINDOWS = 4
"""The fewest windows that `fit_windows` is ever given."""
CALIBRATION_ROWS = 50_000
LONGEST = 100_000
"""The most rows in a window, and in the smoothing."""
GROSS_FAULT = 6
"""In deviations of each column."""
LEAST_PROBE = 1024
"""Rows. A user's model is probed on as many as it was trained on, and on no fewer than this."""


class Detector(Alarming):
    """Learns from normal rows and scores every row; higher is more anomalous.

    A subclass gives `fit_windows` and `score_windows`, and adds to `search_space`. Methods take
    one recording, which is a DataFrame or a (time, channel) array, or a list of them, and answer
    for all the rows in order.

    Parameters
    ----------
    window
        How many rows each score looks at: the row itself and those before it.
    scaling
        How columns are put on one scale, by the training rows: "standard", "robust" (median and
        quartiles), "minmax" or "none".
    smoothing
        Each score is the mean of this many raw scores, ending with the row's own.
    screen
        Whether to look through the training rows for wild cells, likely faults, rare states,
        counters and angles. `notes_` names what is found. If false, the rows are taken as they are.
    inputs
        The channels that are given to the machine, such as speed, load, recipe or weather. They
        explain the others, and never raise an alarm.
    direction
        The channels that are a worry in one direction only, as in {"errors": "up", "oil": "down"}.
    running
        When the machine is on, as in "speed > 100" or "state == run". Other rows are not learned
        from, and raise no alarm.
    random_state
        The seed. One seed gives one model.

    Attributes
    ----------
    threshold_ : float
        A score above this raises an alarm at once.
    notes_ : tuple of str
        What was made of the training rows: suspect cells and periods, counters, angles.
    offline : bool
        Whether it needs a whole recording at once, as a model that looks ahead does.

    Examples
    --------
    >>> import numpy as np
    >>> from sensorbench.adapters import Detector
    >>> class Swing(Detector):
    ...     window: int = 8
    ...     def fit_windows(self, windows):
    ...         pass
    ...     def score_windows(self, windows):  # blocks() is (window, time, column)
    ...         return np.ptp(windows.blocks(), axis=1).max(axis=1)
    >>> normal = np.random.default_rng(0).normal(size=(300, 2))
    >>> Swing().fit(normal).predict(normal[:12] * 9)[-3:].tolist()
    [1, 1, 1]
    """

    task: ClassVar[str] = "detection"
    max_fit_rows: ClassVar[int | None] = None
    """A model that cannot scale is fitted on a sample of this many windows, at least 10,000."""
    calibration_folds: ClassVar[int] = 5
    explains_itself: ClassVar[bool] = False
    """True spares a model with its own explanation the matrix, columns squared, of the default."""
    reach_ = Reach()
    """What the model needs beside a window. `fit` finds this out where a user wrote the scoring."""

    window: int = 1
    scaling: str = "standard"
    smoothing: int = 1
    screen: bool = True
    inputs: Sequence[str] | None = None
    direction: Mapping[str, str] | None = None
    running: str | None = None
    random_state: int = 0

    def fit_windows(self, windows: Windows) -> None:
        """Learn from normal windows. Their values are finite, but a column may be constant."""
        raise NotImplementedError

    def score_windows(self, windows: Windows) -> Floats:
        """Return one finite score per window, which depends on that window alone.

        The threshold comes from fits on part of the data, so the scale of the score must not
        follow the number of training windows.
        """
        raise NotImplementedError

    def explain_windows(self, windows: Windows) -> Floats:
        """Return each column's part in each window's score: (window, column)."""
        return self.repair_.parts(windows.blocks(), lambda b: self.score_windows(Windows.of(b)))

    def blame_windows(self, windows: Windows) -> Floats:
        """Return (window, column) values whose largest names the cause."""
        return self.explain_windows(windows)

    def vectors(self, windows: Windows) -> Floats:
        """Return one vector per window, from which explanations learn how columns go together."""
        return windows.rows[windows.ends]

    def search_space(self) -> Space:
        return {
            "window": Choice(1, 3, 8, 20),
            "scaling": Choice("standard", "robust", "minmax"),
            "smoothing": Choice(1, 3, 8, 20),
        }

    def check_parameters(self) -> None:
        """Refuse bad parameters before any work is done."""
        super().check_parameters()
        self.require_count("window", "smoothing")
        if max(self.window, self.smoothing) > LONGEST:
            raise ModelError(f"window and smoothing can be {LONGEST:,} rows at most.")
        if not isinstance(self.random_state, Integral) or self.random_state < 0:
            raise ModelError(
                f"random_state must be a whole number from 0 up, not {self.random_state!r}."
            )
        self.require_one_of("scaling", *SCALINGS)
        for name in ("adapt", "screen"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ModelError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if not isinstance(self.direction, Mapping | None):
            raise ModelError("direction must name channels and ways, as in {'errors': 'up'}.")
        if not isinstance(self.inputs, Sequence | None):
            raise ModelError("inputs must be a list of channels, as in ['speed', 'ambient'].")
        if not isinstance(self.running, str | None):
            raise ModelError("running must be a condition, as in 'speed > 100'.")

    def fit(self, rows: Data, y: object = None, *, calibrate: bool = True) -> Self:
        """Learn from normal rows, and return the detector.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.
        y
            Ignored. scikit-learn's tools pass it.
        calibrate
            If false, no threshold is set: the model only scores, as tuning needs.
        """
        self.check_parameters()
        recordings = [recording for recording in as_recordings(rows) if len(recording)]
        settings = self.scaling, self.screen, self.running, self.direction
        inputs = [self.inputs] if isinstance(self.inputs, str) else self.inputs
        training = prepare(recordings, *settings, inputs or ())
        # An earlier fit must not seem to hold if this one fails, or sets no threshold.
        for name in (
            "encoder_",
            "calibration_",
            "repair_",
            "kept_threshold_",
            "reach_",
            "healthy_",
        ):
            self.__dict__.pop(name, None)
        self.conditioning_, self.scaler_ = training.conditioning, training.scaler
        if self.false_alarms:  # A budget per time without times is refused before the work.
            self._budget_rows()
        self.rounding_ = training.rounding
        held_out = self._fit_training_rows(training, calibrate)
        self.notes_ = training.notes
        if calibrate:
            self._set_thresholds(held_out, training.stretches)
        self.encoder_ = training.encoder
        return self

    @property
    def offline(self) -> bool:
        """Whether the fitted model needs a whole recording at once, and so cannot run live."""
        return bool(self.reach_.offline_reason)

    def input_channels(self) -> tuple[str, ...]:
        """Return the fitted model's `inputs`, as the training rows spelt them."""
        inputs, names = self.conditioning_.inputs, self.encoder_.channels.names
        return tuple(names[each] for each in inputs.channels) if inputs else ()

    def scoring_notes(self) -> tuple[str, ...]:
        """Return what was found out about how the fitted model scores, and what follows from it."""
        if self.offline:
            return (f"Offline: {self.reach_.offline_reason}. It is given each recording whole.",)
        if self.reach_.needs_padding:
            return (
                "It cannot score a recording's first rows as they arrive, so it is given copies of "
                "the first row in front of them.",
            )
        return ()

    @property
    def context_rows(self) -> int:
        """How many earlier rows can bear on a row's score, the filling of gaps included."""
        self.require_fitted()
        filling = int(self.encoder_.patience.max())
        return self.reach_.earlier + self.window + self.smoothing - 2 + filling

    def stream(self, saved: bytes | None = None, hold_rows: int = HOLD_ROWS) -> Stream:
        """Start a recording whose rows arrive bit by bit.

        Parameters
        ----------
        saved
            What `Stream.save` returned, to go on from there.
        hold_rows
            A fixed model's incident ends after more quiet rows than this.
        """
        self.require_fitted()
        if self.offline:
            raise ModelError(
                f"This model is offline: {self.reach_.offline_reason}. It cannot follow rows as "
                "they arrive. Give `report` a whole recording."
            )
        return Stream(self, saved, hold_rows=hold_rows)

    def replay(self, recording: Data, scores_only: bool = False) -> Stream:
        """Start a stream that will be given this recording, which an offline model reads first.

        Parameters
        ----------
        recording
            A DataFrame or a (time, channel) array.
        scores_only
            Do not keep track of alarms.
        """
        self.require_fitted()
        if self.offline:
            return OfflineStream(self, recording, scores_only)
        return Stream(self, scores_only=scores_only)

    def start_scoring(self) -> Scoring:
        """Return what scores one recording's rows, and keeps what it needs of earlier ones."""
        return SeriesScoring(self) if self.reach_.is_series else WindowScoring(self)

    def decision_function(self, rows: Data) -> Floats:
        """Return one score per row.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        (time,) floats; higher is more anomalous.
        """
        parts = as_recordings(rows)
        return np.concatenate([self.replay(part, scores_only=True).update(part) for part in parts])

    def predict(self, rows: Data) -> Ints:
        """Return 1 for each row that is an alarm, else 0.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        (time,) integers.
        """
        found = [self.replay(one).answers(one, names_causes=False) for one in as_recordings(rows)]
        return np.concatenate([answers.alarms for answers in found]).astype(np.int64)

    def explain(self, rows: Data) -> pd.DataFrame:
        """Return rows by channels: each channel's part in the score.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame of (time, channel).
        """
        return _join([self.replay(part).explain(part) for part in as_recordings(rows)])

    def report(self, rows: Data) -> pd.DataFrame:
        """Return each row's `score`, `alarm`, `cause`, `changed`, `ready` and `level`.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame with one row for each row given. `cause` is the channel behind an alarm, and
        `changed` lists the channels that have long differed; both may be empty. `ready` is 0 where
        too few rows have come for a full answer, and while the machine is not running. `level` is
        0 for normal, 1 for an advisory, 2 for an alarm and one more for each doubling since.
        """
        return _join([self.replay(part).report(part) for part in as_recordings(rows)])

    def expected(self, rows: Data) -> pd.DataFrame:
        """Return rows by channels: what each channel should read, given the inputs and the others.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame of (time, channel), in the sensors' units; for a counter, its rise per row. It
        is NaN for words, for angles that go right round, and while the machine is not running.
        """
        return _join([self.replay(part).expected(part) for part in as_recordings(rows)])

    def events(self, rows: Data) -> pd.DataFrame:
        """Return what an operator would be told: `opened`, `worse`, `cleared` and `advisory`.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame of `row`, `time`, `kind`, `channel`, `level`, `reading` and `expected`. `row`
        is a position among all the rows, from 0, and `time` is empty where they have none.
        """
        tables, first = [], 0
        for part in as_recordings(rows):
            tables.append(self.replay(part).answers(part).event_table(times_of(part), first))
            first += len(part)
        return _join([table for table in tables if len(table)] or tables[:1])

    def incidents(self, rows: Data) -> pd.DataFrame:
        """Return the incidents: each from its `opened` event to the end of its alarm.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame with one row for each incident. `start` and `end` are the labels of its first
        and last alarm in `report`, `peak` is its highest score, and `cause` its most frequent one.
        """
        recordings, log, ended = as_recordings(rows), IncidentLog(), []
        index = getattr(recordings[0], "index", None) if len(recordings) == 1 else None
        for part in recordings:
            labels = range(log.rows, log.rows + len(part)) if index is None else index
            ended += log.follow(labels, self.replay(part).answers(part)) + log.finish()
        return incident_table(ended)

    def raw_scores(self, windows: Windows) -> Floats:
        """Return the model's own scores, before the pipeline smooths them."""
        if not windows.width:  # every channel was constant
            return np.zeros(len(windows))
        if self.reach_.is_series:
            scores = scores_in_series(self._checked_scores, windows, self.random_state)
        else:
            scores = np.asarray(self.score_windows(windows), np.float64)
        if scores.shape != (len(windows),) or np.count_nonzero(np.isfinite(scores)) < len(scores):
            raise ModelError(f"{type(self).__name__} did not give one finite score per row.")
        return scores

    def reveals_training_rows(self) -> bool:
        healthy = getattr(self, "healthy_", None)
        if healthy and healthy.model and healthy.model.reveals_training_rows():
            return True
        return self.holds_training_rows or self.conditioning_.rare_states is not None

    def made_up_rows(self) -> MadeUpRows:
        return MadeUpRows.with_faults(self.encoder_, 72 + min(self.window, 64))

    def answer(self, recordings: list[pd.DataFrame]) -> pd.DataFrame:
        if hasattr(self, "calibration_"):
            return self.report(recordings)
        return pd.DataFrame({"score": self.decision_function(recordings)})

    def _fit_training_rows(self, training: Training, calibrate: bool) -> HeldOut:
        """Learn from the rows. Without `calibrate`, the scores need not be held out."""
        windows = Windows.over(training.stretches, self.window)
        counts = [max(len(rows) - self.window + 1, 1) for rows in training.stretches]
        if len(windows) < MIN_WINDOWS:
            raise self._too_few(training.stretches)
        self.training_windows_ = len(windows)
        self.fitted_windows_ = self._learn(windows)
        if windows.width and self._scores_by_foreign_code():
            self._find_reach(windows)
            if self.reach_.is_series and self.fitted_windows_ < len(windows):
                self.fitted_windows_ = self._learn(windows)  # A random sample is no series.
                self._find_reach(windows)
        if calibrate:
            runs = self._held_out_scores(windows, counts)
            if not runs:
                raise self._too_few(training.stretches)
            if windows.width and (self.reach_.is_series or not self.explains_itself):
                self.repair_ = Repair.fit(self.vectors(windows.sample(10_000, self.random_state)))
        else:
            runs = [self.raw_scores(windows.sample(64, self.random_state))]
        self._note_scale(np.concatenate(runs))
        self.opening_allowance_ = self._opening_allowance(windows)
        smoothed = [trailing_mean(run, min(self.smoothing, len(run))) for run in runs]
        return HeldOut(
            smoothed, smoothed, self._gross_fault_score(windows) if calibrate else np.inf
        )

    def _scores_by_foreign_code(self) -> bool:
        """Tell whether a user wrote the scoring. Our own is known to take each window alone."""
        methods = (getattr(type(self), name, Detector) for name in ("score_windows", "score_rows"))
        is_own = all(method.__module__.startswith(OWN) for method in methods)
        return not is_own and type(self).start_scoring is Detector.start_scoring

    def _probe_rows(self, windows: Windows) -> int:
        return min(max(len(windows), LEAST_PROBE), LONG_PROBE)

    def _find_reach(self, windows: Windows) -> None:
        rows = self._probe_rows(windows)
        self.reach_ = find_reach(self._checked_scores, windows, rows, self.random_state)

    def _checked_scores(self, windows: Windows) -> Floats:
        """Return a number or NaN for each window, or raise `ModelError`."""
        with blaming(f"{type(self).__name__} could not score"):
            scores = np.asarray(self.score_windows(windows), np.float64)
        if scores.shape != (len(windows),):
            raise ModelError(f"{type(self).__name__} did not give one finite score per row.")
        return scores

    def _gross_fault_score(self, windows: Windows) -> float:
        if self.reach_.is_series:  # It cannot be asked about single windows.
            return np.inf
        blocks = windows.sample(8, self.random_state).blocks()
        signs = np.random.default_rng(self.random_state).choice([-1, 1], blocks.shape)
        spread = windows.rows[:: len(windows.rows) // 2000 + 1].std(axis=0)
        return float(np.median(self.raw_scores(Windows.of(blocks + GROSS_FAULT * spread * signs))))

    def _note_scale(self, scores: Floats) -> None:
        self.typical_score_ = float(np.median(scores))
        # Enough to lift any normal row above any threshold that the data can support.
        self.surprise_score_ = 10 * float(np.ptp(scores)) + 0.01 * abs(self.typical_score_) or 1.0

    def _learn(self, windows: Windows) -> int:
        most = None if self.reach_.is_series else self.max_fit_rows
        sample = windows.sample(most, self.random_state)
        if windows.width:
            self.fit_windows(sample)
        return len(sample)

    def _opening_allowance(self, windows: Windows) -> float:
        """Return how high normal rows score at a recording's start, where windows are padded."""
        if self.window == 1 or self.reach_.is_series:
            return 0.0
        sample = windows.sample(100, self.random_state)
        generator = np.random.default_rng(self.random_state)
        padded = (b.padded(generator.integers(1, self.window, len(b))) for b in sample.batches())
        return max(self.typical_score_, *(float(self.raw_scores(batch).max()) for batch in padded))

    def _held_out_scores(self, windows: Windows, counts: list[int]) -> list[Floats]:
        runs = []
        for training, held_out in folds.split(windows, counts, self.calibration_folds):
            if len(training) >= MIN_WINDOWS:
                model = self._fold_model()
                model._learn(training)
                parts = folds.stretches(held_out, CALIBRATION_ROWS // self.calibration_folds)
                runs += self._on_own_scale([model.raw_scores(p) for p in parts], model, training)
        return runs

    def _on_own_scale(self, runs: list[Floats], fold: Self, training: Windows) -> list[Floats]:
        """Return a fold's held-out scores as this model would give them. Ours need no change."""
        return runs

    def _fold_model(self) -> Self:
        """Return an unfitted copy that knows what the fit on all the rows has shown."""
        model: Self = clone(self)
        model.training_windows_, model.reach_ = self.training_windows_, self.reach_
        return model

    def _too_few(self, recordings: list[Any]) -> ModelError:
        return ModelError(
            f"{sum(map(len, recordings))} training rows are too few for a window of {self.window}. "
            f"Give a recording of {3 * self.window + 2 * MIN_WINDOWS} rows, or a shorter window."
        )


def _join(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
