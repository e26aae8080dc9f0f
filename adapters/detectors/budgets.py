"""One recording's alarms under several budgets of false calls, without scoring it again."""

import copy
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.fixed import FixedPolicy
from sensorbench.adapters.alarms.policy import ALARM, CALLS, Judged
from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.conditioning.conditioner import Conditioner
from sensorbench.adapters.conditioning.sampling import seconds_of
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS


def with_budget(model: Detector, budget: str) -> Detector:
    """Return a fitted model that shares all with this one but its threshold."""
    variant = copy.copy(model)
    variant.false_alarms = budget
    variant.keep_threshold()
    return variant


def alarms_and_calls(
    variants: Sequence[Detector], rows: pd.DataFrame, scores: Floats
) -> list[tuple[Flags, Ints]]:
    """Return each variant's rows in alarm and rows of calls, given the rows' scores.

    A score is blamed on the channel that is furthest off, so a call may differ from a stream's.
    """
    model = variants[0]
    alarms = np.zeros((len(variants), len(scores)), np.bool_)
    calls: list[list[int]] = [[] for _ in variants]

    def note(place: int, first: int, judged: Judged) -> None:
        alarms[place, first : first + len(judged.levels)] = judged.levels >= ALARM
        calls[place] += [first + each.row for each in judged.events if each.kind in CALLS]

    if not model.adapt:
        for place, each in enumerate(variants):
            causes = np.zeros(len(scores), np.int64)
            note(place, 0, FixedPolicy(1).judge(scores > each.threshold_, causes))
    else:
        policies, first = [each.start_policy() for each in variants], 0
        conditioner = Conditioner(model.conditioning_, model.encoder_, model.scaler_, creep=True)
        numbers, seconds = model.encoder_.channels.read(rows), seconds_of(rows)
        for start in range(0, len(numbers), size := max(CHUNK_CELLS // numbers.shape[1], 1)):
            times = None if seconds is None else seconds[start : start + size]
            for stretch in conditioner.stretches(numbers[start : start + size], times):
                own = scores[first : first + len(stretch.rows)]
                if not stretch.is_idle:
                    sizes = policies[0][1].sizes(stretch, own)
                    blame = sizes[:, :-1].argmax(axis=1).item
                    for place, (policy, signals) in enumerate(policies):
                        sizes[:, -1] = signals.of_scores(own)
                        steps = policy.delays.steps(stretch.steps, len(own))
                        note(place, first, policy.judge(sizes, steps, blame))
                first += len(own)
    return [(own, np.array(rows, np.int64)) for own, rows in zip(alarms, calls, strict=True)]
