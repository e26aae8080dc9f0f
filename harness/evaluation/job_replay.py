"""A job's replays, machine by machine, beside what its models do when they are left as they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensorbench.adapters.arrays import Flags, runs_of
from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets.records import Recording
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.evaluation.replay import Replay
from sensorbench.harness.evaluation.scoring import Evaluation
from sensorbench.harness.evidence import Timeline
from sensorbench.harness.metrics.table import COMPARED, UNRETRAINED
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.text import printable_line, without_readings

DRAWN_STEPS, MOST_MARKS = 600, 200
"""A timeline joins what is closer than one of so many steps, and has so many calls and turns."""


class Replayer:
    """Takes the place of one unit's plain passes."""

    replay: Replay | None = None

    def __init__(self, schedule: Schedule, is_attended: bool) -> None:
        self._schedule, self._is_attended = schedule, is_attended

    def __call__(self, model: Detector, recordings: Sequence[Recording]) -> list[Pass]:
        """Replay the test rows. A second call is for their copies with injected faults.

        Those pass through the models that served the rows, which learned no made-up fault.
        """
        if self.replay is None:
            self.replay = Replay(model, recordings, self._schedule, self._is_attended)
            return self.replay.passes
        count, successors = len(self.replay.passes), self.replay.successors
        rounds = (recordings[first : first + count] for first in range(0, len(recordings), count))
        replays = (Replay(model, own, self._schedule, False, successors) for own in rounds)
        return [each for replay in replays for each in replay.passes]


def beside(replayed: Evaluation, plain: Evaluation, replays: Sequence[Replay]) -> Evaluation:
    """Return the replays' evaluation with their counts, and the figures without retraining."""
    units = {
        name: own | _counts([done]) | _unretrained(plain.unit_metrics[name])
        for (name, own), done in zip(replayed.unit_metrics.items(), replays, strict=True)
    }
    metrics = replayed.metrics | _counts(replays) | _unretrained(plain.metrics)
    return replace(replayed, metrics=metrics, unit_metrics=units)


def timelines(plain: Evaluation, replays: Sequence[Replay]) -> tuple[Timeline, ...]:
    return tuple(map(_timeline, plain.unit_metrics, replays, plain.untouched))


def _counts(replays: Sequence[Replay]) -> dict[str, float]:
    kinds = Counter(turn.kind for replay in replays for turn in replay.turns)
    counts = kinds["retrained"], kinds["kept"], kinds["accepted"]
    return dict(zip(("retrainings", "refusals", "acceptances"), map(float, counts), strict=True))


def _unretrained(metrics: dict[str, float]) -> dict[str, float]:
    return {UNRETRAINED + name: metrics[name] for name in COMPARED if name in metrics}


def _timeline(unit: str, replay: Replay, plain: Sequence[Pass]) -> Timeline:
    scored = [each.scored for each in replay.passes]
    firsts = np.cumsum([0, *(len(each.scores) for each in scored)]).tolist()
    calls = np.concatenate(
        [first + each.calls for first, each in zip(firsts, scored, strict=False)]
    )
    times = [each.recording.times for each in scored if each.recording.times is not None]
    joined = np.concatenate([[], *times])
    is_timed = len(joined) == firsts[-1] > 0 and (np.diff(joined) >= 0).all()

    def spans(flags: list[Flags]) -> tuple[tuple[int, int], ...]:
        runs = runs_of(np.concatenate(flags), firsts[-1] // DRAWN_STEPS)
        return tuple(map(tuple, runs.tolist()))

    return Timeline(
        printable_line(unit),
        firsts[-1],
        tuple(joined[[0, len(joined) // 2, -1]].tolist()) if is_timed else (),
        spans([each.anomalous for each in scored]),
        spans([each.alarms for each in scored]),
        spans([each.scored.alarms for each in plain]),
        tuple(calls[:: len(calls) // MOST_MARKS + 1].tolist()),
        tuple(
            replace(turn, remark=without_readings(turn.remark))
            for turn in replay.turns[:: len(replay.turns) // MOST_MARKS + 1]
        ),
    )
