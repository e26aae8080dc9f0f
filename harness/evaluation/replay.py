"""Living a machine's test rows as a watch would: with an operator, retraining and the gate."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.alarms.incidents import IncidentLog
from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.datasets.records import Recording
from sensorbench.harness.evaluation.next_model import next_model, remembered_rows
from sensorbench.harness.evaluation.passes import FEWEST_ROWS, PIECES, Pass
from sensorbench.harness.evaluation.retraining import Agreement, History, logged_repairs
from sensorbench.harness.evidence import Turn
from sensorbench.harness.schedule import Schedule

ROUND_SECONDS, ROUND_ROWS, FEWEST_ROUND_ROWS = 4 * 3600.0, 50, 16
"""The operator looks so often."""
PATIENCE = 6
"""The operator acts on an incident once it has been false for so many rounds: a day."""
SEEN_ROWS = 500
"""An acceptance covers its incident's last rows, as the watch's does."""


@dataclass(frozen=True)
class _Accepted:
    rows: pd.DataFrame
    channels: tuple[str, ...]


class Replay:
    """Takes one machine's test recordings in their order.

    With `successors`, it retrains nothing, and takes another replay's models at their rows.
    """

    def __init__(
        self,
        model: Detector,
        recordings: Sequence[Recording],
        schedule: Schedule,
        is_attended: bool,
        successors: Mapping[int, Detector] | None = None,
    ) -> None:
        self._first = self._model = model
        self._schedule, self._is_attended = schedule, is_attended
        sampling = model.conditioning_.sampling
        self._step = sampling.step if sampling else None
        known = recordings if is_attended else [replace(r, labels=None) for r in recordings]
        self._past = History(known, _clock(recordings, self._step))
        self._faulty = self._past.faulty
        self._due = set(self._due_rows() if successors is None else successors)
        self._given, self._log = successors, IncidentLog()
        self._agreements = logged_repairs(recordings, self._past.clock) if is_attended else []
        self._accepted: list[_Accepted] = []
        self._stream: Stream = model.stream()
        self._repaired = 0
        self.successors: dict[int, Detector] = {}
        self.turns: list[Turn] = []
        """Each retraining and acceptance, at its row among all the recordings'."""
        self.answers: list[Answers] = []
        self.passes = [self._live(place, each) for place, each in enumerate(recordings)]

    def _due_rows(self) -> list[int]:
        """Return how many rows have come when each retraining is due."""
        clock, (length, is_time), due = self._past.clock, self._schedule, []
        if not is_time:
            return list(range(int(length), len(clock), int(length)))
        row = 0
        while (row := max(int(clock.searchsorted(clock[row] + length)), row + 1)) < len(clock) - 1:
            due.append(row + 1)
        return due

    def _live(self, place: int, recording: Recording) -> Pass:
        rows, first, count = recording.timed_rows, self._past.firsts[place], len(recording)
        earlier = self._past.recordings[place - 1] if place else None
        if not (earlier and _follows(earlier, recording)):
            self._log.finish()
        self._take_over(rows.iloc[:0])
        done = Pass(self._first, recording)
        round_rows = self._round_rows()
        rounds = range(-first % round_rows, count, round_rows) if self._is_attended else ()
        copies = range(0, count, max(len(self._faulty) // PIECES, FEWEST_ROWS))
        due = (at - first for at in self._due if first <= at < first + count)
        starts, parts = sorted({0, *rounds, *copies, *due}), []
        for start, stop in zip(starts, [*starts[1:], count], strict=True):
            turns = len(self.turns)
            if start in rounds:
                self._look(rows.iloc[:start], first + start, round_rows)
            if first + start in self._due and self._retrain(first + start):
                self._take_over(rows.iloc[max(start - self._model.context_rows, 0) : start])
            if start in copies or not start or turns < len(self.turns):
                done.keep(start, self._stream, self._model)
            began = time.perf_counter()
            answers = self._stream.answers(rows.iloc[start:stop], names_causes=False)
            done.seconds += time.perf_counter() - began
            self._log.follow(range(stop - start), answers)
            parts.append(answers._replace(scores=self._on_first_scale(answers.scores)))
        self.answers.append(Answers.joined(parts))
        return done.ended(recording, self.answers[-1])

    def _round_rows(self) -> int:
        if self._step is None:
            return ROUND_ROWS
        return max(round(ROUND_SECONDS / self._step), FEWEST_ROUND_ROWS)

    def _look(self, rows: pd.DataFrame, now: int, round_rows: int) -> None:
        """Do the operator's round, after these rows of the present recording.

        An incident that outlasts its fault by a day gets a repair. One that lasts a day with no
        fault, or since that repair, is accepted.
        """
        if not (self._log.open and len(rows) and self._model.adapt):
            return
        oldest = min(each.first_row for each in self._log.open.values())
        if self._faulty[max(oldest, self._repaired) : now].any():
            if not self._faulty[max(now - PATIENCE * round_rows, 0) : now].any():
                self._repaired, self._accepted = now, []
                self._agreements.append(Agreement(float(self._past.clock[now])))
                self._take_over(rows.iloc[:0])
                self.turns.append(Turn(now, "repaired"))
            return
        for name, incident in list(self._log.open.items()):
            if (lasted := now - max(incident.first_row, self._repaired)) >= PATIENCE * round_rows:
                channels = tuple(self._stream.members(name))
                self._stream.accept(name)
                del self._log.open[name]
                self._accepted.append(_Accepted(rows.iloc[-min(lasted, SEEN_ROWS) :], channels))
                start, stop = self._past.clock[[incident.first_row, now - 1]].tolist()
                self._agreements.append(Agreement(start, stop, channels))
                self.turns.append(Turn(now, "accepted", ", ".join(channels)))

    def _retrain(self, now: int) -> bool:
        if self._given is not None:
            successor, reason = self._given.get(now), ""
        else:
            first = max(now - remembered_rows(self._model, self._schedule.rows(self._step)), 0)
            history = History(
                self._past.between(first, now),
                self._past.clock[first:now],
                self._agreements,
                any(each.first_row >= self._repaired for each in self._log.open.values()),
            )
            successor, reason = next_model(self._model, history)
        self.turns.append(Turn(now, "retrained" if successor else "kept", reason))
        if successor:
            self._model = self.successors[now] = successor
        return successor is not None

    def _take_over(self, earlier: pd.DataFrame) -> None:
        """Start a stream that goes on with the open incidents and the standing acceptances."""
        old = self._stream
        self._stream = stream = self._model.stream()
        stream.update(earlier)
        levels = {name: each.level for name, each in self._log.open.items() if name}
        stream.restart_alarms(levels, old.called_departures())
        for name in set(self._log.open) - set(stream.open_incidents()):
            del self._log.open[name]
        self._accepted = [one for one in self._accepted if stream.tolerate(one.rows, one.channels)]

    def _on_first_scale(self, scores: Floats) -> Floats:
        """Return scores that keep their place between typical and the threshold, for ranking."""
        first, own = self._first, self._model
        if own is first:
            return scores
        spans = [max(each.threshold_ - each.typical_score_, 1e-9) for each in (first, own)]
        return np.asarray(
            first.typical_score_ + (scores - own.typical_score_) * spans[0] / spans[1]
        )


def _follows(first: Recording, second: Recording) -> bool:
    """Tell whether only a gap in time lies between two recordings."""
    if first.times is None or second.times is None or not (len(first) and len(second)):
        return False
    return bool(second.times[0] > first.times[-1])


def _clock(recordings: Sequence[Recording], step: float | None) -> Floats:
    """Return each row's time, or its number. Recordings that overlap are laid end to end."""
    times = [each.times for each in recordings if each.times is not None]
    if step is None or len(times) < len(recordings):
        return np.arange(sum(map(len, recordings)), dtype=np.float64) * (step or 1.0)
    joined = np.concatenate(times)
    steps = np.diff(joined, prepend=joined[:1])
    return np.asarray(joined + np.where(steps < 0, step - steps, 0).cumsum())
