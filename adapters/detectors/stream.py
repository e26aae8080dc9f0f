"""Answering for a recording as it arrives. A whole recording goes this way too, so both agree."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.alarms.judge import Evidence, Judge, Judged
from sensorbench.adapters.alarms.naming import Namer
from sensorbench.adapters.arrays import Flags, Floats, Ints, Rows
from sensorbench.adapters.conditioning.conditioner import Conditioner, Conditioning, Stretch
from sensorbench.adapters.conditioning.sampling import seconds_of
from sensorbench.adapters.detectors import stream_state
from sensorbench.adapters.detectors.scoring import Parts, Scored, Scoring
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS, as_rows
from sensorbench.adapters.pipeline.scaling import Scaler

MOST_UNJUDGED = 128
"""Single rows of which only the score is asked are judged together, as that is far quicker."""


class Fitted(Protocol):
    """What a stream needs of a fitted `Detector`."""

    notices_surprises: ClassVar[bool]
    has_evidence: ClassVar[bool]
    window: int
    smoothing: int
    adapt: bool
    encoder_: Encoder
    scaler_: Scaler
    conditioning_: Conditioning
    typical_score_: float
    surprise_score_: float

    @property
    def threshold_(self) -> float: ...
    def require_calibrated(self) -> None: ...
    def start_scoring(self) -> Scoring: ...
    def start_judge(self) -> Judge | None: ...


class Answers(NamedTuple):
    """What `report` says of each row, without the channels' names, which take longer to find."""

    scores: Floats
    alarms: Flags
    changed: Flags
    ready: Flags


class _Step(NamedTuple):
    """A stretch's scores, with the additions for surprises. An idle one has nothing else."""

    scores: Floats
    rows_before: int = 0
    """Since the recording, or the machine, last started."""
    scored: Scored | None = None
    surprises: Flags | None = None
    judged: Judged | None = None


@dataclass
class _Progress:
    since_restart: int = 0
    is_changed: bool = False


class Stream:
    """Follows one recording as it arrives, in memory that does not grow.

    Each method takes the next rows: a DataFrame, a (time, channel) array, or one row as a list, a
    Series or a dict. A bad cell raises `ModelError` and leaves the stream as it was.

    Parameters
    ----------
    detector
        A fitted detector. `detector.stream()` is the usual way to start.
    saved
        What `save` returned, to go on from there.
    scores_only
        Do not keep track of alarms. Only `update` and `explain` may then be called.

    Examples
    --------
    >>> import numpy as np
    >>> from sensorbench.adapters import detector
    >>> normal = np.random.default_rng(0).normal(size=(300, 2))
    >>> model = detector("z-score").fit(normal)
    >>> stream = model.stream()
    >>> stream.update(normal[:5]).shape
    (5,)
    >>> model.stream(stream.save()).report([0, 9])["alarm"].tolist()
    [1]
    """

    def __init__(
        self, detector: Fitted, saved: bytes | None = None, scores_only: bool = False
    ) -> None:
        self._detector, self._names = detector, detector.encoder_.channels.names
        conditioning = detector.conditioning_
        self._conditioner = Conditioner(
            conditioning, detector.encoder_, detector.scaler_, creep=detector.adapt
        )
        self._scoring = detector.start_scoring()
        self._judge = None if scores_only else detector.start_judge()
        self._namer = Namer(self._names, self._judge.pace.named_share if self._judge else 1.0)
        self._progress = _Progress()
        self._needed_rows = detector.window + detector.smoothing - 1
        self._minds_step = self._needed_rows > 1 or conditioning.counters is not None
        self._threshold: float | None = None
        self._unjudged: list[tuple[Stretch, Floats]] = []
        if saved is not None:
            stream_state.restore(self._states(), saved, self._digest())

    def save(self) -> bytes:
        """Return all that the stream remembers, for `detector.stream(saved)`."""
        self._catch_up()
        return stream_state.dump(self._states(), self._digest())

    def update(self, rows: Any) -> Floats:
        """Return the (time,) scores of the new rows."""
        steps = self._advance(as_rows(rows, self._names), may_wait=True)
        return _joined([step.scores for step in steps], float)

    def explain(self, rows: Any) -> pd.DataFrame:
        """Return the new rows by channels: each channel's part in the score."""
        self._detector.require_calibrated()
        rows = as_rows(rows, self._names)
        parts = [np.empty((0, len(self._names)))]
        for step in self._advance(rows):
            if step.scored is None:
                parts.append(np.zeros((len(step.scores), len(self._names))))
            else:
                parts.append(self._led(step, step.scored.parts)(np.arange(len(step.scores))))
        return pd.DataFrame(np.concatenate(parts), getattr(rows, "index", None), list(self._names))

    def answers(self, rows: Any) -> Answers:
        """Return the new rows' scores, and which are alarms, are changed and are ready."""
        self._detector.require_calibrated()
        steps = [self._answers(step) for step in self._advance(as_rows(rows, self._names))]
        return _join_answers(steps)

    def named_answers(self, rows: Any) -> tuple[Answers, NDArray[Any], NDArray[Any]]:
        """Return the new rows' `answers`, causes and standing changes: `report` as arrays."""
        self._detector.require_calibrated()
        steps, causes, changes = [], [], []
        for step in self._advance(as_rows(rows, self._names)):
            steps.append(answers := self._answers(step))
            cause, changed = self._name(step, answers.alarms)
            causes.append(cause)
            changes.append(changed)
        return _join_answers(steps), _joined(causes, object), _joined(changes, object)

    def report(self, rows: Any) -> pd.DataFrame:
        """Return `score`, `alarm`, `cause`, `changed` and `ready` for the new rows."""
        rows = as_rows(rows, self._names)
        answers, causes, changes = self.named_answers(rows)
        columns = {
            "score": answers.scores,
            "alarm": answers.alarms.astype(np.int64),
            "cause": causes,
            "changed": changes,
            "ready": answers.ready.astype(np.int64),
        }
        return pd.DataFrame(columns, getattr(rows, "index", None))

    def _advance(self, rows: Rows, may_wait: bool = False) -> Iterator[_Step]:
        # Reading every cell first means that bad input leaves the stream as it was.
        numbers = self._detector.encoder_.channels.read(rows)
        seconds = seconds_of(rows) if self._detector.conditioning_.sampling else None
        if seconds is not None and self._minds_step:
            self._conditioner.require_same_step(seconds)
        for start in range(0, len(numbers), size := max(CHUNK_CELLS // len(self._names), 1)):
            times = None if seconds is None else seconds[start : start + size]
            for stretch in self._conditioner.stretches(numbers[start : start + size], times):
                yield self._step(stretch, may_wait)

    def _step(self, stretch: Stretch, may_wait: bool) -> _Step:
        detector, progress = self._detector, self._progress
        waits = may_wait and len(stretch.rows) == 1 and not detector.has_evidence
        if not waits or stretch.restarts or len(self._unjudged) >= MOST_UNJUDGED:
            self._catch_up()
        if stretch.is_idle:
            return _Step(np.full(len(stretch.rows), detector.typical_score_))
        rows_before = 0 if stretch.restarts else progress.since_restart
        progress.since_restart = rows_before + len(stretch.rows)
        scored = self._scoring.score(stretch)
        scores, surprises = scored.scores, stretch.surprises
        if detector.has_evidence and (constants := detector.conditioning_.constants):
            surprises = surprises.copy()
            surprises[:, constants.channels] &= stretch.moves == 0
        if detector.notices_surprises and np.count_nonzero(surprises):
            scores = scores + detector.surprise_score_ * surprises.sum(axis=1)
        if self._judge and waits:
            self._unjudged.append((stretch, scored.scores.copy()))
        judged = None if waits else self._judged(stretch, scored.scores, scored.evidence)
        return _Step(scores, rows_before, scored, surprises, judged)

    def _judged(self, stretch: Stretch, scores: Floats, evidence: Evidence | None) -> Judged | None:
        if self._judge is None:
            return None
        judged = self._judge.judge(stretch, scores, evidence, self._detector.notices_surprises)
        self._progress.is_changed = bool(judged.followed.standing[-1] or judged.changed[-1].any())
        return judged

    def _catch_up(self) -> None:
        if self._unjudged:
            stretches, scores = zip(*self._unjudged, strict=True)
            self._judged(Stretch.joined(stretches), np.concatenate(scores), None)
            self._unjudged.clear()

    def _answers(self, step: _Step) -> Answers:
        count = len(step.scores)
        nowhere = np.zeros(count, np.bool_)
        if step.scored is None:
            return Answers(step.scores, nowhere, nowhere | self._progress.is_changed, nowhere)
        ready = step.rows_before + np.arange(1, count + 1) >= self._needed_rows
        if step.judged:
            changed = step.judged.followed.standing | step.judged.changed.any(axis=1)
            return Answers(step.scores, step.judged.followed.alarms, changed, ready)
        if self._threshold is None:
            self._threshold = self._detector.threshold_
        return Answers(step.scores, step.scores > self._threshold, nowhere, ready)

    def _name(self, step: _Step, alarms: Flags) -> tuple[NDArray[Any], NDArray[Any]]:
        if step.scored is None:
            return self._namer.while_idle(len(alarms))
        blame = self._led(step, step.scored.blame)
        if step.judged is None:
            return self._namer.of_fixed(alarms, blame)
        return self._namer.of_judged(
            step.judged, blame, self._led(step, step.scored.standing_blame)
        )

    def _led(self, step: _Step, ask: Parts) -> Parts:
        """Return a way to ask for parts in which a surprising channel leads."""

        def led(wanted: Ints) -> Floats:
            parts = ask(wanted)
            lead = self._detector.surprise_score_ + np.ptp(parts, axis=1, keepdims=True)
            return np.where(np.asarray(step.surprises)[wanted], parts + lead, parts)

        return led

    def _states(self) -> list[Any]:
        parts = self._conditioner, self._scoring, self._judge, self._namer
        return [self._progress, *(part and part.state for part in parts)]

    def _digest(self) -> str:
        detector = self._detector
        facts = type(detector).__name__, self._names, self._needed_rows, self._judge is None
        learned = np.r_[detector.scaler_.centre, detector.typical_score_]
        return hashlib.sha256(repr(facts).encode() + learned.tobytes()).hexdigest()


def _joined(parts: list[NDArray[Any]], kind: type) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, kind), *parts])


def _join_answers(steps: list[Answers]) -> Answers:
    kinds = float, bool, bool, bool
    return Answers(*(_joined([step[at] for step in steps], kind) for at, kind in enumerate(kinds)))
