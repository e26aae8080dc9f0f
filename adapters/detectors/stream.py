"""Answering for a recording as it arrives. A whole recording goes this way too, so both agree."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.baseline import Baseline
from sensorbench.adapters.alarms.events import Answers, Event
from sensorbench.adapters.alarms.fixed import HOLD_ROWS, FixedPolicy
from sensorbench.adapters.alarms.policy import Judged, Policy
from sensorbench.adapters.alarms.signals import Signals
from sensorbench.adapters.arrays import Data, Flags, Floats, Ints, Rows
from sensorbench.adapters.conditioning.conditioner import Conditioner, Conditioning, Stretch
from sensorbench.adapters.conditioning.sampling import seconds_of, times_of
from sensorbench.adapters.detectors import stream_state
from sensorbench.adapters.detectors.expected import alarm_limits, expected_readings
from sensorbench.adapters.detectors.scoring import Parts, Scored, Scoring
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS, as_rows
from sensorbench.adapters.pipeline.scaling import Scaler

SETTLING_ROWS = 100
"""After a gap or a stop, a score needs up to so many rows to see a stuck or noisy sensor again.
Until then, an incident that no departure holds does not clear."""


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
    baseline_: Baseline

    @property
    def threshold_(self) -> float: ...
    @property
    def context_rows(self) -> int: ...
    def require_calibrated(self) -> None: ...
    def start_scoring(self) -> Scoring: ...
    def start_policy(self) -> tuple[Policy, Signals]: ...


def minds_step(detector: Fitted) -> bool:
    """Tell whether its scores depend on how far apart the rows are."""
    conditioning, has_window = detector.conditioning_, detector.window + detector.smoothing > 2
    return has_window or conditioning.counters is not None or conditioning.inputs is not None


class _Step(NamedTuple):
    """A stretch and its scores, with the additions for surprises. An idle one has nothing else."""

    stretch: Stretch
    scores: Floats
    rows_before: int = 0
    """Since the recording, or the machine, last started."""
    scored: Scored | None = None
    surprises: Flags | None = None


@dataclass
class _Progress:
    changed: Flags
    """Of the last row in which the machine ran."""
    since_restart: int = 0
    rows: int = 0
    holds_score: bool = False
    """An incident that only the score could see was open at the last restart."""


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
    hold_rows
        A fixed model's incident ends after more quiet rows than this.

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
        self,
        detector: Fitted,
        saved: bytes | None = None,
        scores_only: bool = False,
        hold_rows: int = HOLD_ROWS,
    ) -> None:
        self._detector, self.channels = detector, detector.encoder_.channels.names
        self._names = np.array([*self.channels, ""], object)
        conditioning = detector.conditioning_
        self._conditioner = Conditioner(
            conditioning, detector.encoder_, detector.scaler_, creep=detector.adapt
        )
        self._scoring = detector.start_scoring()
        self._signals: Signals | None = None
        self._policy: Policy | FixedPolicy | None = None
        if not scores_only and hasattr(detector, "calibration_"):
            self._threshold = detector.threshold_
            if detector.adapt:
                self._policy, self._signals = detector.start_policy()
            else:
                self._policy = FixedPolicy(len(self.channels), hold_rows)
        self._progress = _Progress(np.zeros(len(self.channels), np.bool_))
        self._needed_rows = detector.window + detector.smoothing - 1
        self._minds_step = minds_step(detector)
        if saved is not None:
            stream_state.restore(self._states(), saved, self._digest())

    def save(self) -> bytes:
        """Return all that the stream remembers, for `detector.stream(saved)`."""
        return stream_state.dump(self._states(), self._digest())

    def update(self, rows: Data) -> Floats:
        """Return the (time,) scores of the new rows."""
        scores = []
        for step in self._advance(rows):
            self._judge(step, names_causes=False)
            scores.append(step.scores)
        return scores[0] if len(scores) == 1 else np.concatenate([np.empty(0), *scores])

    def explain(self, rows: Data) -> pd.DataFrame:
        """Return the new rows by channels: each channel's part in the score."""
        return self._by_channels(rows, self._parts)

    def expected(self, rows: Data) -> pd.DataFrame:
        """Return the new rows by channels: what each channel should read."""
        return self._by_channels(rows, lambda step: self._expected(step.stretch, slice(None))[1])

    def last_expected(self, rows: Data) -> pd.DataFrame:
        """Do as `expected` does, but score nothing. The stream can then take no further rows."""
        self._detector.require_calibrated()
        rows = as_rows(rows, self.channels)
        parts = [self._expected(each, slice(None))[1] for each in self._stretches(rows)]
        values = np.concatenate([np.empty((0, len(self.channels))), *parts])
        return pd.DataFrame(values, getattr(rows, "index", None), list(self.channels))

    def answers(
        self, rows: Data, names_causes: bool = True, seconds: Floats | None = None
    ) -> Answers:
        """Return all that `report` and `events` say of the new rows, without their tables.

        A fixed model is far quicker if it need not name the cause of each alarm. An array with its
        times as `seconds` spares the making of a DataFrame.
        """
        self._detector.require_calibrated()
        parts = [self._answers(step, names_causes) for step in self._advance(rows, seconds)]
        return Answers.joined(parts) if parts else self._at_rest(np.empty(0))

    def report(self, rows: Data) -> pd.DataFrame:
        """Return `score`, `alarm`, `cause`, `changed`, `ready` and `level` for the new rows."""
        rows = as_rows(rows, self.channels)
        return self.answers(rows).report(self.channels, getattr(rows, "index", None))

    def events(self, rows: Data) -> pd.DataFrame:
        """Return the events among the new rows. `row` counts from the stream's start."""
        rows, first = as_rows(rows, self.channels), self._progress.rows
        return self.answers(rows).event_table(times_of(rows), first)

    def open_incidents(self) -> list[str]:
        """Return the channels by which the open incidents go."""
        return list(self._names[self._policy.open_incidents()]) if self._policy else []

    def accept(self, incident: str) -> None:
        """End the open incident of this channel, as a person has found its change harmless.

        That covers what has been seen of it. If the departure grows by half, it calls again.
        """
        if not self._policy or incident not in self.open_incidents():
            raise ModelError(f"No incident of {incident!r} is open.")
        self._policy.accept(self.channels.index(incident))

    def members(self, incident: str) -> list[str]:
        """Return the channels that are off in the open incident of this channel, that one first."""
        if not isinstance(self._policy, Policy):
            return [incident]
        is_own = self._policy.state.member_of == self.channels.index(incident)
        return list(dict.fromkeys([incident, *self._names[:-1][is_own]]))

    def is_tolerating(self, channels: Collection[str]) -> bool:
        """Tell whether a change of these channels is still accepted: it lapses once undone."""
        if not isinstance(self._policy, Policy):
            return True
        is_raised = self._policy.state.latches["accepted"] > 1
        raised = set(self._names[:-1][is_raised[:-1]])
        return not raised.isdisjoint(channels) if raised else bool(is_raised[-1])

    def tolerate(self, rows: Data, channels: Collection[str]) -> bool:
        """Accept what these channels did in some earlier rows, as `accept` did in another stream.

        Return False if this model finds nothing in them to accept, as it has learnt the change.
        """
        if not isinstance(policy := self._policy, Policy):
            return True
        steps = Stream(self._detector, scores_only=True)._advance(rows)
        _, signals = self._detector.start_policy()
        sizes = [signals.sizes(one.stretch, one.scored.scores) for one in steps if one.scored]
        if not sizes:
            return True
        table = pd.DataFrame(np.concatenate(sizes))
        peaks = table.rolling(max(min(policy.delays.lasting_rows, len(table)), 1)).mean().max()
        is_own = [*(name in channels for name in self.channels), True]
        return policy.tolerate(np.where(is_own, peaks, 0))

    def called_departures(self) -> dict[str, float]:
        """Return the size of each open incident at its last call, in its channel's units."""
        if not isinstance(policy := self._policy, Policy) or not policy.open_incidents():
            return {}
        sizes = policy.state.called_size * alarm_limits(self._detector)
        return {self.channels[at]: float(sizes[at]) for at in policy.open_incidents()}

    def restart_alarms(
        self, incidents: Mapping[str, int], called: Mapping[str, float] | None = None
    ) -> None:
        """Judge the next rows afresh, with these incidents open: each channel with its level.

        They raise no new call, and clear as any other does if their condition has gone. With an
        earlier stream's `called_departures`, they call again at twice those.
        """
        if not self._policy:
            return
        places = {name: self.channels.index(name) for name in incidents}
        sizes = {
            places[name]: size / alarm_limits(self._detector)[places[name]]
            for name, size in (called or {}).items()
            if name in places and self._detector.adapt
        }
        self._policy.restart({places[name]: level for name, level in incidents.items()}, sizes)

    def _advance(self, rows: Any, seconds: Floats | None = None) -> Iterator[_Step]:
        return map(self._step, self._stretches(rows, seconds))

    def _stretches(self, rows: Any, seconds: Floats | None = None) -> Iterator[Stretch]:
        # Reading every cell first means that bad input leaves the stream as it was.
        table: Rows = as_rows(rows, self.channels)
        numbers = self._detector.encoder_.channels.read(table)
        if not self._detector.conditioning_.sampling:
            seconds = None
        elif seconds is None:
            seconds = seconds_of(table)
        if seconds is not None and self._minds_step:
            self._conditioner.require_same_step(seconds)
        self._progress.rows += len(numbers)
        for start in range(0, len(numbers), size := max(CHUNK_CELLS // len(self.channels), 1)):
            times = None if seconds is None else seconds[start : start + size]
            yield from self._conditioner.stretches(numbers[start : start + size], times)

    def _step(self, stretch: Stretch) -> _Step:
        detector, progress = self._detector, self._progress
        if stretch.is_idle:
            return _Step(stretch, np.full(len(stretch.rows), detector.typical_score_))
        rows_before = 0 if stretch.restarts else progress.since_restart
        if not rows_before and isinstance(self._policy, Policy):
            # After a short run, the score had hardly settled, and holding it might never end.
            had_settled = not 0 < progress.since_restart < 2 * SETTLING_ROWS
            progress.holds_score = had_settled and self._policy.has_slight_incident()
        progress.since_restart = rows_before + len(stretch.rows)
        scored = self._scoring.score(stretch)
        scores, surprises = scored.scores, stretch.surprises
        if detector.has_evidence and (constants := detector.conditioning_.constants):
            surprises = surprises.copy()
            surprises[:, constants.channels] &= stretch.moves == 0
        if detector.notices_surprises and np.count_nonzero(surprises):
            scores = scores + detector.surprise_score_ * surprises.sum(axis=1)
        return _Step(stretch, scores, rows_before, scored, surprises)

    def _judge(self, step: _Step, names_causes: bool) -> Judged | None:
        """Move the policy on. A machine that is off raises no alarm, and its incidents wait."""
        policy, scored, stretch = self._policy, step.scored, step.stretch
        if policy is None or scored is None:
            return None
        led = self._led(step, scored.blame)

        def blame(rows: Ints) -> Ints:
            parts = led(rows)
            if inputs := self._detector.conditioning_.inputs:
                parts[:, inputs.channels] = -np.inf
            return np.asarray(parts.argmax(axis=1))

        if isinstance(policy, FixedPolicy):
            alarms, causes = step.scores > self._threshold, np.full(len(step.scores), -1)
            if names_causes and alarms.any():
                causes[alarms] = blame(np.flatnonzero(alarms))
            return policy.judge(alarms, causes)
        assert self._signals
        sizes = self._signals.sizes(stretch, scored.scores)
        if (unready := self._needed_rows - 1 - step.rows_before) > 0:
            early = sizes[:unready, -1]  # A score that is not ready keeps an alarm, and opens none.
            np.minimum(early, 1, out=early)
        if self._progress.holds_score and step.rows_before < SETTLING_ROWS:
            settling = min(self._detector.context_rows, SETTLING_ROWS)
            early = sizes[: max(settling - step.rows_before, 0), -1]
            np.maximum(early, policy.state.latches["limit"][-1], out=early)
        steps = policy.delays.steps(stretch.steps, len(sizes))
        judged = policy.judge(sizes, steps, lambda at: int(blame(np.array([at]))[0]))
        if stretch.crept is not None and (constants := self._detector.conditioning_.constants):
            judged.changed[:, constants.channels] |= stretch.crept
        self._progress.changed = judged.changed[-1].copy()
        return judged

    def _answers(self, step: _Step, names_causes: bool) -> Answers:
        if (judged := self._judge(step, names_causes)) is None:
            return self._at_rest(step.scores)
        events, names = [], self._names
        if judged.events:
            rows = np.array([each.row for each in judged.events])
            pairs = zip(*self._expected(step.stretch, rows), strict=True)
            for (row, kind, channel, incident, level), pair in zip(
                judged.events, pairs, strict=True
            ):
                is_word = names[channel] in self._detector.encoder_.channels.words
                reading, expected = (np.nan if is_word else float(each[channel]) for each in pair)
                events.append(
                    Event(row, kind, names[channel], level, reading, expected, names[incident])
                )
        ready = step.rows_before + np.arange(1, len(step.scores) + 1) >= self._needed_rows
        return Answers(
            step.scores, judged.levels, names[judged.causes], judged.changed, ready, events
        )

    def _at_rest(self, scores: Floats) -> Answers:
        count = len(scores)
        changed = np.tile(self._progress.changed, (count, 1))
        levels, causes = np.zeros(count, np.int64), np.full(count, "", object)
        return Answers(scores, levels, causes, changed, np.zeros(count, np.bool_), [])

    def _expected(self, stretch: Stretch, rows: Ints | slice) -> tuple[Floats, Floats]:
        return expected_readings(self._detector, stretch, rows)

    def _parts(self, step: _Step) -> Floats:
        if step.scored is None:
            return np.zeros((len(step.scores), len(self.channels)))
        return self._led(step, step.scored.parts)(np.arange(len(step.scores)))

    def _by_channels(self, rows: Any, find: Callable[[_Step], Floats]) -> pd.DataFrame:
        self._detector.require_calibrated()
        rows, parts = as_rows(rows, self.channels), [np.empty((0, len(self.channels)))]
        for step in self._advance(rows):
            self._judge(step, names_causes=False)
            parts.append(find(step))
        index = getattr(rows, "index", None)
        return pd.DataFrame(np.concatenate(parts), index, list(self.channels))

    def _led(self, step: _Step, ask: Parts) -> Parts:
        """Return a way to ask for parts in which a surprising channel leads."""

        def led(wanted: Ints) -> Floats:
            parts = ask(wanted)
            lead = self._detector.surprise_score_ + np.ptp(parts, axis=1, keepdims=True)
            return np.where(np.asarray(step.surprises)[wanted], parts + lead, parts)

        return led

    def _states(self) -> list[Any]:
        parts = self._conditioner, self._scoring, self._policy, self._signals
        return [self._progress, *(part and part.state for part in parts)]

    def _digest(self) -> str:
        detector, is_fixed = self._detector, not isinstance(self._policy, Policy)
        facts = type(detector).__name__, self.channels, self._needed_rows, is_fixed
        learned = np.r_[detector.scaler_.centre, detector.typical_score_]
        return hashlib.sha256(repr(facts).encode() + learned.tobytes()).hexdigest()
