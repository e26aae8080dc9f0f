from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

from sensorbench.harness.evidence import Confusion, Evidence, Resamples
from sensorbench.harness.metrics.classes import confusion, macro_f1
from sensorbench.harness.metrics.verdict import Measured, judge


def detector(quality=0.9, rows=10_000, noise=0.01, faults=0, budget=None, adapts=False, **metrics):
    values = quality + np.random.default_rng(int(quality * 1000)).normal(0, noise, 300)
    counts = Confusion(("normal", "anomalous"), ((rows, 0), (50, 50)))
    evidence = Evidence(counts, Resamples(10, "units", tuple(values)), faults=faults)
    usual = {
        "vus_pr": quality,
        "faults_caught": 1.0,
        "incident_f1": quality,
        "false_alarm_rate": 0.01,
    }
    return Measured("detection", usual | metrics, evidence, 0.01, budget, adapts)


RANDOM = detector(0.2)


@pytest.mark.parametrize(
    ("model", "verdict", "why"),
    [
        (detector(), "fit", ""),
        (detector(recall=0.02, f1=0.03), "fit", ""),
        (detector(0.157), "unfit", "no better than guessing (VUS-PR 0.157 to 0.200)"),
        (detector(0.21), "unfit", "no better than guessing"),
        (detector(0.4, noise=0.2), "unknown", "may be chance"),
        (detector(0.9, noise=0.5), "fit", ""),
        (detector(faults_caught=0.0), "unfit", "catches none"),
        (detector(faults_caught=0.05), "unfit", "only 5.0%"),
        (detector(false_alarm_rate=1.0, rows=100), "unfit", "100.0% of normal rows"),
        (detector(false_alarm_rate=0.029), "fit", ""),
        (detector(false_alarm_rate=0.035), "unfit", "(1% asked)"),
        (detector(false_alarm_rate=10 / 300, rows=300), "fit", ""),
        (detector(false_alarm_rate=0.035, faults=25), "fit", ""),
        (detector(faults_caught=34 / 215), "unfit", "only 15.8%"),
        (
            detector(faults_caught=0.1, fault_coverage=0.7, faults=200, caught_by_chance=0.001),
            "unknown",
            "only 20 of 200",
        ),
        (detector(incident_f1=0.1), "unfit", "worse than calls at random"),
        (detector(faults=8, caught_by_chance=0.1), "fit", ""),
        (detector(faults=8, caught_by_chance=0.9), "unknown", "as many faults (8 of 8)"),
        (detector(faults=8, caught_by_chance=0.1, rows=500), "unknown", "too little normal"),
        (detector(adapts=True, false_alarm_rate=0.15, false_incidents=0.5), "fit", ""),
        (detector(adapts=True, false_alarm_rate=0.21, false_incidents=0.5), "unfit", "21.0%"),
        (detector(adapts=True, false_incidents=5), "unfit", "5.5 times the false calls of 1%"),
        (detector(budget="1/2000 rows", false_incidents=1.0), "fit", ""),
        (detector(budget="1/2000 rows", false_incidents=2.0), "unfit", "4.0 times"),
        (detector(budget="1/2000 rows", false_incidents=2.0, rows=500), "fit", ""),
        (
            detector(budget="1/day", false_incidents=2, false_alarms_per_hour=1),
            "unfit",
            "24.0 times",
        ),
        (detector(budget="1/day", false_alarm_rate=0.9), "unfit", "90.0% of normal rows"),
        (Measured("detection", {"objective": 0.9}), "unknown", "no held-out measure"),
    ],
)
def test_detectors(model, verdict, why):
    fitness = judge(model, RANDOM)
    assert fitness.verdict == verdict and why in fitness.why
    assert bool(fitness.remedies) == (verdict != "fit")


def test_the_remedy_for_few_catches_is_one_that_can_work():
    assert "--no-adapt" in detector(adapts=True, faults=200).catch_remedy
    assert "allow more" in detector(recall=0.1, recall_at_5pct=0.8).catch_remedy
    assert "Check that the channels" in detector(recall=0.1, recall_at_5pct=0.12).catch_remedy


def test_results_without_incidents_are_judged_by_their_events():
    for caught, verdict in ((0.0, "unfit"), (0.8, "fit")):
        old = replace(detector(), metrics={"vus_pr": 0.9, "event_recall": caught, "f1": 0.5})
        assert judge(old, RANDOM).verdict == verdict


def test_without_the_baseline_only_faults_are_certain():
    assert judge(detector(), None).verdict == "unknown"
    assert judge(detector(faults_caught=0.0), None).verdict == "unfit"


@given(st.integers(1, 40), st.integers(50, 2000))
def test_too_many_alarms_is_poissons_test(alarms, spans):
    model = detector(rows=spans * 11, false_alarm_rate=alarms / spans)
    assert model.spending.exceeds(0.01) == (poisson.sf(alarms - 1, 0.01 * spans) < 0.05)


@pytest.mark.parametrize("task", ["classification", "labelling"])
def test_a_coin_beats_majority_in_macro_f1_and_is_still_guessing(task):
    def measured(told):
        counts = Confusion(("a", "b"), tuple(map(tuple, confusion(truth, told)[1].tolist())))
        return Measured(task, {"macro_f1": macro_f1(truth, told)}, Evidence(counts, None))

    truth, coin = np.random.default_rng(0).integers(2, size=(2, 400))
    majority = measured(np.zeros(400, int))
    assert measured(coin).quality > majority.quality + 0.1
    answers = measured(coin), majority, measured(truth)
    assert [judge(each, majority).verdict for each in answers] == ["unfit", "unfit", "fit"]
