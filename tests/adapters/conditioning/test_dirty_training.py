"""Dirt in the training rows blinds no detector, is named, and is told from rare normal states."""

import numpy as np
import pytest

from sensorbench.adapters import detector
from tests.adapters.plant import SENSITIVE, catches, plant, timed


def wild_cell(rows):
    rows.loc[700, "b"] = 987654.3


def missing_codes(rows):
    rows.loc[np.r_[300:340, 900, 1500:1510], "b"] = -9999


def one_long_fault(rows):
    rows.loc[1000:1099, "b"] += 8


def a_fault_at_the_start(rows):
    rows.loc[:79, "b"] += 6


def several_faults(rows):
    for start in range(100, 2000, 400):
        rows.loc[start : start + 19, "b"] += 8


def scattered_spikes(rows):
    rows.loc[np.random.default_rng(0).choice(2000, 100, replace=False), "b"] += 10


def faults_of_all_kinds(rows):
    rows.loc[200:229, ["a", "b", "c", "d", "e", "f"]] += 9
    rows.loc[800:829, "b"] += 6 * np.random.default_rng(0).normal(size=30)
    rows.loc[1400:1439, "b"] -= 3


DIRT = {
    wild_cell: "b in row 700",
    missing_codes: "b in row 300 and 50 more",
    one_long_fault: "rows 1000-1099 (b)",
    a_fault_at_the_start: "likely faults: rows 0-79 (b)",
    several_faults: "rows 500-519 (b)",
    scattered_spikes: "Suspect training cells",
    faults_of_all_kinds: "rows 200-229 (a, b, c",
}


def faulty():
    rows = plant(600, 1)
    rows.loc[400:, "b"] += 6
    return rows


@pytest.mark.parametrize("name", SENSITIVE)
@pytest.mark.parametrize("spoil", DIRT, ids=lambda spoil: spoil.__name__)
def test_a_clear_fault_is_still_caught_and_the_dirt_is_named(name, spoil):
    rows = plant(2000, 0)
    spoil(rows)
    model = detector(name, false_alarm_rate=0.01).fit(rows)
    assert catches(model.report(faulty()), 400)
    assert DIRT[spoil] in " ".join(model.notes_)
    alarms = model.set_params(adapt=False).predict(faulty())
    assert alarms[:400].mean() < 0.04
    assert alarms[400:].mean() > 0.85


@pytest.mark.parametrize("level", [0, 2, 5])
def test_faults_are_found_in_readings_near_zero_too(level):
    rows = plant(2000, 0) - 50 + level
    several_faults(rows)
    assert DIRT[several_faults] in detector("z-score").fit(rows).notes_[0]


@pytest.mark.parametrize("inertia", [0, 0.9, 0.99])
def test_clean_rows_get_no_note(inertia):
    noted = [detector("z-score").fit(plant(2000, seed, inertia)).notes_ for seed in range(15)]
    assert not any(noted)


def test_a_long_tail_and_a_regular_pulse_are_no_dirt():
    generator = np.random.default_rng(0)
    rows = plant(5000, 0).assign(latency=20 + generator.lognormal(size=5000))
    rows.loc[::60, "a"] += 12
    model = detector("z-score").fit(rows)
    assert model.training_windows_ == 5000
    assert "a =" not in " ".join(model.notes_)


def test_notes_give_times_where_the_rows_have_them():
    rows = plant(2000, 0)
    one_long_fault(rows)
    wild_cell(rows)
    rows = timed(rows)
    cell, period = detector("z-score").fit([rows[:500], rows[500:]]).notes_
    assert f"b at {rows.index[700]}." in cell
    assert f": {rows.index[1000]} to {rows.index[1099]} (b)." in period


def test_the_first_stretch_of_a_short_route_is_no_start_up_and_no_fault():
    def route(rows, pace):
        along = np.interp(np.arange(rows), [0, pace, 50, rows], [0, -0.6, -0.6, 0])
        noise = np.random.default_rng(pace).normal(0, 0.002, (rows, 2))
        return np.c_[along, np.linspace(0, -5, rows)] + noise

    assert not detector("z-score").fit([route(175, 14), route(165, 20)]).notes_


def test_screening_can_be_turned_off():
    rows = plant(2000, 0)
    one_long_fault(rows)
    model = detector("z-score", screen=False).fit(rows)
    assert (model.notes_, model.training_windows_) == ((), 2000)


def test_a_code_that_the_logger_keeps_writing_is_a_gap_in_service_too():
    rows, later = plant(2000, 0), plant(300, 1)
    missing_codes(rows)
    later.loc[100:104, "b"] = -9999
    assert detector("z-score").fit(rows).predict(later)[95:115].sum() == 0


def switched_off(rows, start, count):
    noise = 0.02 * np.random.default_rng(start).normal(size=(count, 4))
    rows.loc[start : start + count - 1, ["a", "b", "c", "d"]] = noise
    return rows


def starting_up(rows):
    rows.loc[:39, ["a", "b"]] *= np.linspace(0.4, 1, 40)[:, None]
    return rows


@pytest.mark.parametrize("name", SENSITIVE)
@pytest.mark.parametrize("adapt", [True, False])
def test_rare_states_stay_normal_and_blind_nothing(name, adapt):
    model = detector(name, adapt=adapt).fit(starting_up(switched_off(plant(3000, 0), 1500, 70)))
    rows = starting_up(switched_off(faulty(), 200, 100))
    report = model.report(rows)
    assert report["alarm"][:35].sum() + report["alarm"][200:300].sum() == 0
    assert report["alarm"][:400].mean() < 0.06
    assert catches(report, 400)
    assert "rows 1500-1569" in model.notes_[0]
    assert model.notes_[0].startswith("Rare states")
    assert model.reveals_training_rows()


@pytest.mark.parametrize("name", ["auto", "z-score"])
@pytest.mark.parametrize("count", [300, 1200])
def test_a_long_stop_stays_normal_and_blinds_nothing(name, count):
    model = detector(name).fit(switched_off(plant(3000, 0), 1000, count))
    report = model.report(switched_off(faulty(), 250, 100))
    assert report["alarm"][250:350].sum() == 0
    assert catches(report, 400)


def test_a_fault_that_lowers_readings_is_no_stop():
    rows, later = plant(2000, 0), plant(600, 1)
    rows.loc[500:599, ["a", "b", "c"]] -= 8
    later.loc[400:, ["a", "b", "c"]] -= 8
    assert catches(detector("auto").fit(rows).report(later), 400)


def test_faults_within_a_seasons_range_are_found_by_their_jumps():
    def season(count, seed):
        noise = np.random.default_rng(seed).normal(size=count)
        return 20 + 5 * np.sin(np.arange(count) / 23) + 0.3 * noise

    normal, later = season(3000, 0), season(1000, 1)
    normal[np.r_[400:450, 1300:1350, 2200:2250]] += 5
    later[600:660] += 5
    model = detector("auto").fit(normal)
    assert "rows 400-449 (0); rows 1300-1349 (0)" in model.notes_[0]
    assert catches(model.report(later), 600)


def test_runs_that_were_joined_into_one_file_blind_nothing():
    def run(count, seed):
        generator = np.random.default_rng(seed)
        waves = np.sin(np.arange(count)[:, None] / [20, 27, 33, 41] + 6 * generator.random(4))
        return waves + 0.01 * generator.normal(size=waves.shape)

    joined = detector("auto").fit(np.concatenate([run(500, seed) for seed in range(6)]))
    assert "seams between runs: row 500; " in " ".join(joined.notes_)
    rows = run(500, 9)
    rows[300:, 1] += 0.1 * np.random.default_rng(0).normal(size=200)
    assert catches(joined.report(rows), 300, within=30)


def test_a_device_that_seldom_works_stays_normal():
    def kitchen(seed):
        generator = np.random.default_rng(seed)
        rows = plant(3000, seed).assign(kettle=np.abs(generator.normal(1, 0.5, 3000)))
        for start in generator.choice(2900, 8):
            rows.loc[start : start + 9, "kettle"] = generator.normal(2000, 10, 10)
        return rows

    model = detector("lof").fit(kitchen(0))
    assert not model.notes_
    assert model.predict(kitchen(1)).mean() < 0.025


@pytest.mark.parametrize("name", ["auto", "lof", "gmm", "nearest", "pca-median"])
@pytest.mark.parametrize("apart", [6, 20])
def test_normal_recordings_at_other_levels_blind_nothing(name, apart):
    recordings = [plant(200, 2) - apart, plant(350, 3), plant(90, 4) + apart]
    report = detector(name, false_alarm_rate=0.01).fit(recordings).report(faulty())
    assert catches(report, 400)
    assert report["alarm"][:400].mean() < 0.06
