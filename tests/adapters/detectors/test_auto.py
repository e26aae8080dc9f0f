from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from sensorbench.adapters import ModelError, detector
from sensorbench.adapters.detectors.residuals.residual_scaling import lasting_means
from tests.adapters.plant import plant


def machine(count, seed):
    """Columns 0 and 1 move together, 2 is noise, and 3 cycles."""
    generator = np.random.default_rng(seed)
    slow = lfilter([0.44], [1, -0.9], generator.normal(size=count))
    cycle = 1.4 * np.sin(np.arange(count) / 8)
    clean = np.column_stack([slow, -slow, generator.normal(size=count), cycle])
    return clean + 0.05 * generator.normal(size=clean.shape)


@cache
def fitted(name="auto"):
    return detector(name, adapt=False).fit(machine(3000, 0))


FAULTS = {
    "shifted noise": (2, lambda values: values + 3.5),
    "broken relation": (1, lambda values: values + 0.5),
    "stuck in range": (2, lambda values: np.full_like(values, 0.1)),
    "faster cycle": (3, lambda values: 1.4 * np.sin(np.arange(len(values)) / 3)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_kind_of_fault_raises_alarms_that_name_its_column(fault):
    column, spoil = FAULTS[fault]
    rows = machine(300, 1)
    rows[200:, column] = spoil(rows[200:, column])
    report = fitted().report(rows)
    assert report["alarm"][:200].mean() < 0.05
    assert report["alarm"][220:].mean() > 0.8
    assert report["cause"][220:].mode()[0] == str(column)


@pytest.mark.parametrize("fault", FAULTS)
def test_no_kind_of_fault_is_learned_as_normal_however_long_it_lasts(fault):
    column, spoil = FAULTS[fault]
    rows = machine(6000, 1)
    rows[500:, column] = spoil(rows[500:, column])
    model = detector("auto").fit(machine(3000, 0))
    scores = model.decision_function(rows)
    assert np.median(scores[5000:]) > np.quantile(scores[:500], 0.99)


@pytest.mark.parametrize("size", [10, 1000])
def test_an_alarm_outlasts_a_long_fault_by_little_however_gross_it_was(size):
    rows = plant(1200, 1)
    rows.iloc[500:800, 2] += size
    alarms = detector("auto").fit(plant(5000, 0)).predict(rows)
    assert alarms[505:800].all()
    assert not alarms[860:].any()


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_a_lone_noisy_sensor_gets_the_rate_that_is_asked_for(rate):
    normal, rows = np.random.default_rng(0).normal(size=(2, 20_000, 1))
    model = detector("auto", adapt=False, false_alarm_rate=rate).fit(normal)
    assert model.predict(rows).mean() == pytest.approx(rate, rel=0.3)


def test_an_alarm_ends_soon_after_a_short_fault_in_a_noisy_column():
    rows = machine(2100, 2)
    starts = np.arange(100, 2100, 100)
    rows[starts[:, None] + np.arange(5), 2] += 5
    alarms = fitted().predict(rows)
    assert alarms[starts[:, None] + np.arange(5)].mean() > 0.9
    assert alarms[starts[:, None] + np.arange(9, 30)].mean() < 0.1


def test_a_feedback_signal_that_parts_from_its_command_is_an_incident():
    def switches(count, seed):
        flips = np.random.default_rng(seed).random((count, 2)) < 0.04
        return (flips.cumsum(axis=0) % 2)[:, [0, 0, 1]]

    rows = switches(1000, 1)
    rows[800:, 1] = 1 - rows[800:, 0]
    incidents = detector("auto").fit(switches(3000, 0)).incidents(rows)
    assert 800 <= incidents["start"][0] < 810


def test_a_column_that_drifted_in_training_may_drift_on_but_not_jump():
    rows = np.column_stack([machine(1500, 3), np.linspace(0, 3, 1500)])
    rows[:, 4] += 0.02 * np.random.default_rng(0).normal(size=1500)
    model = detector("auto", adapt=False).fit(rows[:750])
    assert detector("z-score", adapt=False).fit(rows[:750]).predict(rows[750:]).mean() > 0.3
    assert model.predict(rows[750:]).mean() < 0.1
    rows[1000:, 4] += 1
    assert model.report(rows[750:])["cause"][250] == "4"


@pytest.mark.parametrize("name", ["auto", "shape", "innovation", "cycle", "forecast", "nearest"])
def test_the_parts_add_up_to_the_score(name):
    rows = 1.5 * machine(100, 4)
    parts, scores = fitted(name).explain(rows), fitted(name).decision_function(rows)
    np.testing.assert_allclose(parts.sum(axis=1)[31:], scores[31:], atol=1e-12)


@pytest.mark.parametrize(
    "recordings",
    [
        [machine(35, 0)],
        [machine(5, seed) for seed in range(6)],
        [machine(200, 0), machine(1, 1)],
        [np.ones((100, 2))],
        [np.arange(100.0)[:, None] % 2],
        [np.random.default_rng(0).normal(size=(60, 300))],
    ],
)
def test_odd_training_data_gives_a_working_model(recordings):
    model = detector("auto").fit(recordings)
    report = model.report(np.tile(recordings[0], (8, 1)) + 1e4)
    assert report["alarm"].any()
    assert ((report["alarm"] == 1) | (report["changed"] != ""))[35:].all()


@pytest.mark.parametrize(("name", "value"), [("window", 4), ("scaling", "none")])
def test_settings_that_it_cannot_use_are_refused(name, value):
    with pytest.raises(ModelError, match=name):
        detector("auto", **{name: value}).fit(machine(100, 0))


@given(st.integers(1, 20), st.integers(0, 1000))
def test_a_lasting_mean_is_the_least_of_the_means_if_they_agree_and_else_nothing(span, seed):
    residuals, centre = np.random.default_rng(seed).normal(size=(20, 30)), np.full(30, -0.2)
    means = np.array([(residuals[-min(n, span) :] - centre).mean(axis=0) for n in (2, 6, 18, 54)])
    expected = np.maximum(means.min(axis=0), 0) + np.minimum(means.max(axis=0), 0)
    found = lasting_means(residuals, np.array([19]), centre, span)[0]
    np.testing.assert_allclose(found, expected, atol=1e-12)
