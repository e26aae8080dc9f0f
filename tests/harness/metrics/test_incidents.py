from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters.arrays import runs_of
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.metrics.incidents import count_incidents, incident_metrics
from tests.harness.helpers import make_job
from tests.harness.report.samples import attacked


def flags(length, *rows):
    found = np.zeros(length, bool)
    found[np.r_[rows]] = True
    return found


def measured(*recordings):
    counted = [count_incidents(faulty, runs_of(alarms, 10)[:, 0]) for faulty, alarms in recordings]
    names = "incident_f1", "faults_caught", "false_incidents"
    return {name: value for name, value in incident_metrics(counted).items() if name in names}


def naive(recordings):
    """The definitions, row by row."""
    faults = caught = false = normal = 0
    for anomalous, alarms in recordings:
        rows = range(len(alarms))
        starts = [row for row in rows if alarms[row] and not any(alarms[max(row - 11, 0) : row])]
        spells = [list(own) for is_fault, own in groupby(rows, anomalous.__getitem__) if is_fault]
        near = [{row + step for row in spell for step in range(-10, 11)} for spell in spells]
        faults += len(spells)
        caught += sum(any(start in zone for start in starts) for zone in near)
        false += sum(all(start not in zone for zone in near) for start in starts)
        normal += list(anomalous).count(False)
    found = {"false_incidents": 1000 * false / normal} if normal else {}
    if faults:
        found["incident_f1"] = 2 * caught / (caught + false + faults)
        found["faults_caught"] = caught / faults
    return found


@st.composite
def recordings(draw):
    """Flags in runs, whose lengths lie around those that the definitions turn on."""
    runs = st.lists(st.tuples(st.booleans(), st.integers(1, 24)), min_size=1, max_size=14)
    anomalous, alarms = (np.repeat(*zip(*draw(runs), strict=True)) for _ in range(2))
    return anomalous, np.resize(alarms, len(anomalous))


@given(st.lists(recordings(), min_size=1, max_size=3))
def test_the_metrics_are_those_of_the_definitions(recordings):
    assert measured(*recordings) == pytest.approx(naive(recordings))


@pytest.mark.parametrize(("row", "caught"), [(39, 0), (40, 1), (55, 1), (69, 1), (70, 0)])
def test_an_incident_catches_a_fault_from_ten_rows_either_side(row, caught):
    found = measured((flags(110, np.s_[50:60]), flags(110, row)))
    assert (found["faults_caught"], found["false_incidents"]) == (caught, 10 * (1 - caught))


def test_chance_is_what_calls_at_random_catch():
    generator, faulty = np.random.default_rng(0), np.arange(200_000) % 1000 < 100
    calls = np.flatnonzero(generator.random(len(faulty)) < 0.005)
    found = incident_metrics([count_incidents(faulty, calls)])
    assert found["caught_by_chance"] == pytest.approx(found["faults_caught"], abs=0.08)


def test_an_alarm_that_is_always_on_catches_nothing():
    found = measured((flags(200, np.s_[50:60], np.s_[150:160]), np.ones(200, bool)))
    assert (found["faults_caught"], found["incident_f1"]) == (0, 0)


@pytest.mark.parametrize("adapt", [True, False])
@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
def test_guessing_loses_at_any_rate(rate, adapt):
    def incident_f1(model, rate):
        job = make_job(model, attacked(), params={"adapt": adapt})
        return finish(replace(job, false_alarm_rate=rate)).result.metrics["incident_f1"]

    assert incident_f1("random", rate) < 0.7 * incident_f1("pca-median", 0.01)
