from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from sensorbench.adapters import detector
from sensorbench.datasets import Recording
from sensorbench.harness.evaluation import causes
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.evaluation.passes import Pass
from tests.harness.helpers import make_job, plant, plant_rows

TRAIN = plant_rows(1500, 0)


def worn():
    """`heat` is off for good from row 1,000, and later `level` has short faults."""
    rows, labels = plant_rows(7000, 1), np.zeros(7000, np.int8)
    rows.loc[1000:, "heat"] += 60
    for start in (2040, 3000, 4100, 6500):
        rows.loc[start : start + 19, "level"] += 25
        labels[start : start + 20] = 1
    return Recording("worn", rows, labels=labels)


@pytest.mark.parametrize("name", ["z-score", "auto"])
def test_a_pass_is_taken_up_again_with_all_that_the_model_remembers(name):
    model, recording = detector(name).fit(TRAIN), worn()
    whole, made = model.report(recording.rows), Pass.through(model, recording, len(recording))
    assert np.array_equal(made.scored.alarms, whole.alarm)
    assert np.array_equal(made.scored.changed, whole.changed != "")

    spans = [(0, 5), (2040, 2060), (2060, 2061), (4096, 4130), (6490, 6530), (990, 1100)]
    for (start, stop), (stream, rows) in zip(spans, made.revisit(spans), strict=True):
        again = stream.answers(rows)
        np.testing.assert_allclose(again.scores, whole.score[start:stop], rtol=1e-4)
        assert np.array_equal(again.alarms, whole.alarm[start:stop])


@pytest.mark.parametrize("name", ["z-score", "auto"])
def test_the_causes_are_those_that_an_operator_would_be_told(name, monkeypatch):
    monkeypatch.setattr(causes, "EXPLAINED_INCIDENTS", 1000)
    recording = worn()
    unit = replace(plant().units[0], train=(Recording("train", TRAIN),), test=(recording,))
    outcome = finish(make_job(name, replace(plant(), units=(unit,))))
    model = detector(name, false_alarm_rate=0.01).fit(TRAIN)
    report, events = model.report(recording.rows), model.events(recording.rows)
    told = Counter(report.cause[events.row[events.kind.isin(["opened", "worse"])]])
    evidence, metrics = outcome.evidence, outcome.result.metrics
    assert Counter(evidence.true_causes) + Counter(evidence.false_causes) == told
    assert sum(evidence.true_causes.values()) == 4

    normal = report[recording.labels == 0]
    assert metrics["false_alarm_rate"] == normal.alarm.mean() > 0.8
    assert metrics["changed_share"] == (normal.changed != "").mean() > 0.8
    assert evidence.trace.changed[-1] == 1
