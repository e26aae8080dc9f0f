"""Machines that repeat a cycle, or switch between states."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import detector, saving
from sensorbench.adapters.detectors.auto.cycles import find_periods
from tests.adapters.plant import calls, timed


@pytest.mark.parametrize("period", [7, 60, 800])
def test_a_period_is_found_and_none_in_noise_or_a_random_walk(period):
    noise = np.random.default_rng(period).normal(size=(12_000, 3))
    saw = np.arange(12_000) % period / period
    rows = np.c_[saw + 0.1 * noise[:, 0], noise[:, 1], noise[:, 2].cumsum()]
    periods, strengths = find_periods(rows)
    assert periods[0] == pytest.approx(period, rel=0.01)
    assert (strengths > 0.5).tolist() == [True, False, False]


def beats(count, seed):
    """Two bumps in every 200 rows."""
    phase = np.arange(count) % 200
    bumps = np.exp(-(((phase - 40) / 12) ** 2)) + 0.5 * np.exp(-(((phase - 130) / 12) ** 2))
    return bumps + np.random.default_rng(seed).normal(0, 0.01, count)


@cache
def on_beats(name):
    return detector(name).fit(beats(6000, 0))


@pytest.mark.parametrize("name", ["auto", "cycle"])
def test_a_cycle_that_lacks_a_part_is_called_though_each_moment_of_it_is_ordinary(name):
    rows = beats(4000, 1)
    rows[2090:2170] = np.random.default_rng(2).normal(0, 0.01, 80)
    [called] = calls(on_beats(name), rows)
    assert 2090 < called < 2200


def test_a_cycle_whose_level_drifts_far_is_still_the_same_cycle():
    rows = beats(40_000, 1) + np.linspace(0, 3, 40_000)
    scores = on_beats("cycle").decision_function(rows)
    assert np.median(scores[-5000:]) < np.quantile(scores[:5000], 0.99)


@pytest.mark.parametrize("name", ["auto", "cycle"])
def test_cycles_stream_resume_and_are_stored_with_the_same_scores(name):
    model = saving.loads(saving.dumps(on_beats(name))).set_params(adapt=False)
    rows = beats(3000, 1)[:, None] * 1.1
    whole, stream, parts = model.decision_function(rows), model.stream(), []
    for piece in np.split(rows, [1, 2, 19, 500, 501, 1777]):
        parts.append(stream.update(piece))
        stream = model.stream(stream.save())
    np.testing.assert_allclose(np.concatenate(parts), whole, rtol=1e-4)
    resumed = model.decision_function(rows[2900 - model.context_rows :])
    np.testing.assert_allclose(resumed[-100:], whole[-100:], rtol=1e-3)


def test_an_arm_is_called_for_a_collision_a_stall_and_friction():
    generator, laps, joints = np.random.default_rng(0), [], np.arange(3)
    for lap in range(110):
        along = np.linspace(0, np.pi, round(generator.normal(800, 8)))[:, None]
        angle = np.sin(along) ** 2 * np.sin((joints + 1) * along + joints)
        angle *= generator.normal(1, 0.01)
        if lap == 85:
            angle = np.r_[angle[:400], angle[[400] * 150], angle[400:]]
        speed = 100 * np.gradient(angle, axis=0)
        friction = np.array([0.8, 0.8, 1.05 if lap >= 100 else 0.8])
        torque = 5 * np.cos(angle) + 2 * speed + friction * np.tanh(20 * speed)
        torque[300:305, 1] += 4 * (lap == 75)
        noise = generator.normal(size=(len(angle), 9)) * np.repeat([0.001, 0.01, 0.08], 3)
        laps.append(np.c_[angle, speed, torque] + noise)
    normal, rows = (timed(pd.DataFrame(np.vstack(part)), "10ms") for part in (laps[:65], laps[65:]))
    lap_of = np.repeat(np.arange(65, 110), list(map(len, laps[65:])))
    called = lap_of[calls(detector("auto").fit(normal), rows)].tolist()
    assert called[:2] == [75, 85]
    assert 100 <= called[2] <= 102
    assert len(called) <= 6  # The friction is slight, and its alarm may lapse and return.


def compressor(seed, pauses=(22, 38)):
    """Whether it runs, for two weeks of minutes."""
    generator = np.random.default_rng(seed)
    spells = np.c_[generator.integers(12, 20, 900), generator.integers(*pauses, 900)].ravel()
    return np.repeat(np.arange(len(spells)) % 2 == 0, spells)[:20_160].astype(float)


@pytest.mark.parametrize("name", ["auto", "cycle"])
@pytest.mark.parametrize("seed", range(3))
def test_a_compressor_that_stays_off_is_an_incident_until_it_runs_again(name, seed):
    runs, noise = compressor(seed), np.random.default_rng(seed).normal(size=(2, 20_160))
    stop = 17_000 + np.flatnonzero(np.diff(runs[17_000:]) < 0)[0] + 1
    runs[stop : stop + 360] = 0
    rows = timed(pd.DataFrame({"power": runs * (90 + 2 * noise[0]) + 1.5 + 0.1 * noise[1]}))
    alarms = detector(name).fit(rows[:10_080]).predict(rows[10_080:])
    stop -= 10_080
    assert alarms[stop + 70 : stop + 360].all()
    assert alarms[:stop].mean() < 0.02
    assert not alarms[stop + 560 : stop + 900].any()


@pytest.mark.parametrize("stuck", [0, 1])
def test_a_switch_with_no_rhythm_may_not_stay_for_ever_either(stuck):
    runs = compressor(0, pauses=(10, 90))
    assert find_periods(runs[:10_000, None])[1] < 0.5
    runs[15_000:15_600] = stuck
    [called] = calls(detector("auto").fit(runs[:10_000]), runs[10_000:])
    assert 5000 < called < 5400
