"""The pipeline that every detector shares.

condition -> encode -> scale -> the model's own score -> smoothing -> policy -> events

`window_model` fits and scores, `thresholds` sets the limits, `stream` takes rows through the
pipeline, and `batch_answers` asks a stream about whole recordings.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.fixed import HOLD_ROWS
from sensorbench.adapters.arrays import Data
from sensorbench.adapters.conditioning.training import prepare
from sensorbench.adapters.detectors.batch_answers import BatchAnswers
from sensorbench.adapters.detectors.scoring import Scoring, WindowScoring
from sensorbench.adapters.detectors.series import OfflineStream, SeriesScoring
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.adapters.detectors.window_model import WindowModel
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.inputs import as_recordings
from sensorbench.adapters.pipeline.scaling import SCALINGS
from sensorbench.adapters.space import Choice, Space
from sensorbench.adapters.storage.keys import OWN
from sensorbench.adapters.storage.made_up import MadeUpRows

LONGEST = 100_000
"""The most rows in a window, and in the smoothing."""


class Detector(WindowModel, BatchAnswers):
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

    scaling: str = "standard"
    screen: bool = True
    inputs: Sequence[str] | None = None
    direction: Mapping[str, str] | None = None
    running: str | None = None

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

    def _scores_by_foreign_code(self) -> bool:
        """Tell whether a user wrote the scoring. Our own is known to take each window alone."""
        methods = (getattr(type(self), name, Detector) for name in ("score_windows", "score_rows"))
        is_own = all(method.__module__.startswith(OWN) for method in methods)
        return not is_own and type(self).start_scoring is Detector.start_scoring
