from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from sensorbench.adapters.arrays import runs_of
from sensorbench.datasets import Recording
from sensorbench.harness.metrics import accuracy, macro_f1
from sensorbench.harness.metrics.detection import Alarmed, alarm_metrics, areas, unit_means


def scored(labels, scores, seconds_per_row=None):
    times = seconds_per_row and np.arange(len(labels)) * seconds_per_row
    recording = Recording("r", pd.DataFrame({"x": scores}), times, np.array(labels))
    scores = np.array(scores, float)
    return Alarmed(recording, scores, scores > 0.5, scores < 0, runs_of(scores > 0.5, 10)[:, 0])


@given(st.integers(0, 999))
def test_counts_are_pooled_and_areas_are_averaged(seed):
    generator = np.random.default_rng(seed)
    units = [
        scored([0, 1, *generator.integers(2, size=n)], generator.random(n + 2)) for n in (9, 70)
    ]
    found = alarm_metrics(units) | unit_means([areas([unit], 0) for unit in units])
    labels = np.concatenate([unit.anomalous for unit in units])
    alarms = np.concatenate([unit.scores > 0.5 for unit in units])
    assert found["f1"] == pytest.approx(reference.f1_score(labels, alarms))
    assert found["recall"] == pytest.approx(reference.recall_score(labels, alarms))
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(labels, alarms))
    assert found["false_alarm_rate"] == pytest.approx(alarms[~labels].mean())
    expected = [reference.roc_auc_score(unit.anomalous, unit.scores) for unit in units]
    assert found["auc_roc"] == pytest.approx(np.mean(expected))


def test_coverage_delay_and_warning():
    labels, alarms = np.zeros((2, 300), int)
    labels[50:70] = labels[150:190] = labels[250:260] = 1
    alarms[55:70] = 1  # called five rows late
    alarms[120:170] = 1  # stuck on from before, so that it earns no call
    found = alarm_metrics([scored(labels, alarms, 60.0)])
    assert found["event_recall"] == pytest.approx(2 / 3)
    assert found["fault_coverage"] == pytest.approx((15 / 20 + 20 / 40 + 0) / 3)
    assert found["called_coverage"] == pytest.approx(15 / 20 / 3)
    assert (found["delay"], found["delay_seconds"]) == (5, 300)
    assert (found["warning_rows"], found["warning_time"]) == pytest.approx((14 / 3, 14 * 60 / 3))
    assert alarm_metrics([scored(labels, alarms)])["warning_time"] == pytest.approx(14 / 3)


def test_only_a_rightful_alarm_bridges_recurring_faults():
    labels, alarms = np.zeros((2, 1000), int)
    labels[[100, 200, 300, 700, 800]] = 1
    alarms[100:310] = alarms[600:810] = 1
    assert alarm_metrics([scored(labels, alarms)])["bridged_share"] == 198 / 995


def test_an_alarms_off_delay_is_excused_and_a_stuck_one_is_not():
    labels, alarms = np.zeros((2, 2000), int)
    labels[100:150] = labels[1000:1050] = 1
    alarms[100:180] = alarms[1000:] = 1
    held = replace(scored(labels, alarms), off_rows=20)
    assert alarm_metrics([held])["bridged_share"] == (30 + 40) / 1900


def test_false_incidents_are_counted_per_normal_hour():
    labels, alarms = np.zeros((2, 131), int)
    labels[100:110], alarms[[3, 5, 40, 104]] = 1, 1
    found = alarm_metrics([scored(labels, alarms, 60.0)])
    assert found["false_alarms_per_hour"] == pytest.approx(2 / 2)


def test_the_changed_share_is_that_of_the_normal_rows_of_all_units():
    units = [[scored([0, 0, 1, 1], [0, -1, -1, -1])], [scored([0] * 6, [0, 0, 0, 0, -1, -1])]]
    assert alarm_metrics([each for unit in units for each in unit])["changed_share"] == 3 / 8


def test_one_alarm_in_an_event_is_credited_with_one_row():
    found = alarm_metrics([scored([0] + [1] * 10, [0, 1] + [0] * 9)])
    assert (found["recall"], found["event_recall"]) == (0.1, 1)


def test_an_event_ends_with_its_recording():
    found = alarm_metrics([scored([0, 1], [0, 1]), scored([1, 0], [0, 0])])
    assert found["event_recall"] == 0.5


def test_data_without_anomalies_gives_the_false_alarms_alone():
    found = alarm_metrics([scored([0] * 4, [0, 1, 0, 0])])
    assert found == {
        "false_alarm_rate": 0.25,
        "false_incidents": 250,
        "changed_share": 0,
        "calls": 1,
        "bridged_share": 0,
        "advisories": 0,
        "alarm_share": 0.25,
    }


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("bcd")), min_size=1))
def test_label_metrics_equal_scikit_learns(pairs):
    truth, predicted = zip(*pairs, strict=True)
    expected = reference.f1_score(truth, predicted, average="macro")
    assert macro_f1(truth, predicted) == pytest.approx(expected)
    assert accuracy(truth, predicted) == pytest.approx(reference.accuracy_score(truth, predicted))
