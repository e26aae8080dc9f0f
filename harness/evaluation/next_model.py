"""One machine's next model, and the gate that each machine's new model must pass."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.records import Recording
from sensorbench.harness.evaluation.retraining import History, LevelledHistory, needed_rows
from sensorbench.harness.metrics.detection import Alarmed, alarm_metrics
from sensorbench.harness.metrics.machines import setback
from sensorbench.harness.tuning import models
from sensorbench.harness.tuning.injected_faults import Mix, with_faults

PLAIN = Mix(("shift",), 6.0, 0.0, 0, slot=400, shortest=30, longest=60)
"""Faults that any model in service must see. Labels need not hold one for each machine."""
HELD_OUT, CHECKED_ROWS = 8, 2_000
"""One in so many of the rows to learn, up to the second number, is kept back for the gate."""
PERIODS, MANY_ROWS = 12, 100_000
"""A new model looks back so many periods, where that is not too many rows. With two it forgot the
last season, and was in alarm for nearly half as long again on `logan_river`."""
ASKED_SLACK = 2
"""False calls count against a model only beyond so many times the alarms asked of it."""


class NextModel(NamedTuple):
    model: Detector | None
    """None if the champion stays."""
    reason: str = ""


def next_model(champion: Detector, history: History) -> NextModel:
    """Retrain the champion's configuration by the rule, and put it through the gate."""
    try:
        levelled = LevelledHistory(champion, history)
        if reason := levelled.shortfall:
            return NextModel(None, reason)
        # The newest rows matter most and may hold what was accepted, so older ones are held out.
        rows = np.flatnonzero(levelled.is_learned)
        rows = rows[len(rows) // 3 :][: max(min(len(rows) // HELD_OUT, CHECKED_ROWS), 1)]
        held_out, successor = slice(rows[0], rows[-1] + 1), clone(champion)
        models.fit(successor, levelled.recordings(held_out))
        reason = levelled.hand_on(successor) or objection(
            successor, champion, levelled.normal_stretches(held_out)
        )
    except (ModelError, DataError) as error:
        return NextModel(None, str(error).rstrip("."))
    return NextModel(None, reason) if reason else NextModel(successor)


def remembered_rows(champion: Detector, period_rows: float) -> int:
    """Return how many of a machine's newest rows its next model is chosen from."""
    first = getattr(champion, "healthy_", None)
    known = first.rows if first else champion.training_windows_
    periods = max(min(PERIODS * period_rows, MANY_ROWS), period_rows)
    return round(max(periods, 2 * needed_rows(champion), known))


def objection(candidate: Detector, champion: Detector, tests: Sequence[Recording]) -> str | None:
    """Say how a machine's candidate does clearly worse on its normal rows, or on plain faults."""
    stretches = [each for test in tests for each in test.normal_stretches() if len(each)]
    normal, room = [], 2 * CHECKED_ROWS
    for each in sorted(stretches, key=len, reverse=True)[:20]:
        if room > 0:
            newest = each.cut(max(len(each) - room, 0), len(each))
            normal.append(replace(newest, labels=np.zeros(len(newest), np.int8), faults=()))
            room -= len(each)
    if not normal:
        return None
    own, before = (_metrics(model, normal) for model in (candidate, champion))
    if own["calls"] <= ASKED_SLACK * candidate.asked_rate * sum(map(len, normal)):
        del own["calls"]
    if reason := setback(own, before):
        return reason
    with suppress(DataError):  # No channel moves, so there is nothing to spoil.
        ways = {name: way.lower() for name, way in (champion.direction or {}).items()}
        spoilt = with_faults(normal, 0, 8, PLAIN, champion.running, ways, champion.input_channels())
        for model, metrics in ((candidate, own), (champion, before)):
            metrics["event_recall"] = _metrics(model, spoilt).get("event_recall", 0)
    return setback(own, before)


def _metrics(model: Detector, recordings: Sequence[Recording]) -> dict[str, float]:
    answers = (model.stream().answers(each.timed_rows, False) for each in recordings)
    return alarm_metrics(list(map(Alarmed.of, recordings, answers)))
