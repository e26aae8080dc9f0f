"""What is no fault: meters count up, batteries sag, angles wrap, logs pause."""

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import ModelError, detector
from tests.adapters.plant import catches, names, plant, timed

DETECTORS = ["auto", "z-score", "lof"]


def metered(count, seed, start):
    steps = np.random.default_rng(seed).normal(0.1, 0.01, count)
    return plant(count, seed).assign(kwh=start + steps.cumsum())


@pytest.mark.parametrize("name", DETECTORS)
def test_a_meter_is_watched_by_its_steps(name):
    model = detector(name).fit(metered(3000, 0, 500))
    assert model.notes_ == ("Cumulative counters, watched by their steps: kwh.",)
    rows = metered(2000, 1, 9000)
    rows.loc[500:, "kwh"] -= rows.loc[500, "kwh"]  # a reset
    rows.loc[700:705, "kwh"] = np.nan
    rows.loc[1800:, "kwh"] += 0.1 * np.arange(200)
    report = model.report(rows)
    assert report["alarm"][:1800].mean() < 0.03
    assert report["alarm"][[500, 501, 706, 707]].sum() == 0
    assert catches(report, 1800)
    assert report["cause"][1805] == "kwh"


def warming(noise=0.02):
    heat = 180 - 160 * np.exp(-np.arange(400) / 250)
    return np.round(heat + np.random.default_rng(0).normal(0, noise, 400), 2)


@pytest.mark.parametrize("name", ["oven (C)", "oilTemp2", "T-JUS-CKP", "PT101", "line_bar", "°F"])
def test_a_channel_named_as_a_level_is_no_meter_however_evenly_it_rose(name):
    rows = plant(400, 0).assign(**{name: 20 + 0.1 * np.arange(400)})
    assert not detector("z-score").fit(rows).notes_


@pytest.mark.parametrize(
    ("name", "is_meter"), [("x7", False), ("heat_kWh", True), ("P_total", True), ("t", False)]
)
def test_a_warm_up_is_no_meter_unless_it_is_named_as_one(name, is_meter):
    notes = detector("z-score").fit(plant(400, 0).assign(**{name: warming()})).notes_
    assert any("counters" in note for note in notes) == is_meter


@pytest.mark.parametrize("name", DETECTORS)
def test_a_meter_rises_no_faster_over_lost_rows(name):
    model, rows = detector(name).fit(timed(metered(3000, 0, 500))), timed(metered(2000, 1, 9000))
    is_kept = ~np.isin(np.arange(2000) % 200, [50, 150, 151, 152])
    after_loss = np.flatnonzero(np.diff(np.flatnonzero(is_kept)) > 1) + 1
    report = model.set_params(adapt=False).report(rows[is_kept])
    assert (report["cause"].iloc[after_loss] == "kwh").sum() <= 1


def test_a_sampling_step_that_changes_midway_is_noticed_in_training_and_in_service():
    rows = tide(2000, 0)
    slowed = pd.concat([rows[:1700], rows[1700::3]])
    model = detector("auto").fit(slowed)
    assert f"180 s from {rows.index[1703]}" in " ".join(model.notes_)
    with pytest.warns(UserWarning, match="rows come 180 s apart") as whole:
        model.predict(slowed)
    stream = model.stream()
    with pytest.warns(UserWarning, match="rows come 180 s apart") as in_pieces:
        for start in range(0, len(slowed), 7):
            stream.update(slowed[start : start + 7])
    assert [str(each.message) for each in in_pieces] == [str(whole[0].message)]


def test_rows_lost_at_random_are_no_new_sampling_step(recwarn):
    rows = tide(3000, 1)
    is_kept = (np.random.default_rng(0).random(3000) < 0.6) | (np.arange(3000) < 100)
    detector("auto").fit(tide(1000, 0)).predict(rows[is_kept])
    assert not recwarn


def test_the_time_of_day_is_no_meter():
    rows = plant(600, 0).assign(hour=np.arange(600) / 12 % 24)
    assert not detector("z-score").fit(rows).notes_
    assert not detector("z-score").fit([rows[:288], rows[288:576]]).notes_


@pytest.mark.parametrize("name", DETECTORS)
def test_a_battery_that_steps_down_is_a_standing_change_and_one_that_fails_an_incident(name):
    model = detector(name).fit(plant(2000, 0).assign(battery=100))
    rows = plant(1000, 1).assign(battery=99 - np.arange(1000) // 100)
    rows.loc[900:, "battery"] = 20
    report = model.report(rows)
    assert (report["cause"][:900] != "battery").all()
    assert names(report, "battery")[:900].all()
    assert report["cause"][900] == "battery"


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize(("lowest", "turn"), [(0, 360), (-np.pi, 2 * np.pi)])
@pytest.mark.parametrize("speed", [0, 0.0011])
def test_an_angle_may_wrap(name, lowest, turn, speed):
    def turning(count, seed):
        noise = np.random.default_rng(seed).normal(size=count)
        turns = 0.992 + 0.003 * noise + speed * np.arange(count)
        return plant(count, seed).assign(x=lowest + turn * (turns % 1))

    model = detector(name).fit(turning(3000, 0))
    assert "Angles, which may wrap round: x." in model.notes_
    rows = turning(3000, 1)
    assert model.predict(rows).mean() < 0.025
    if not speed or name == "auto":
        rows.loc[1500:, "x"] = lowest + (rows.loc[1500:, "x"] - lowest + turn / 4) % turn
        assert catches(model.report(rows), 1500)


def test_a_heading_that_never_wrapped_in_training_may_wrap():
    def steering(seed, mean):
        heading = np.random.default_rng(seed).normal(mean, 2, 1000)
        return plant(1000, seed).assign(Heading=heading % 360)

    normal = steering(0, 354).query("Heading > 180")
    later = steering(1, 355.5)
    assert (later["Heading"] < 180).sum() > 3
    assert detector("z-score", adapt=False).fit(normal).predict(later).mean() < 0.04


def test_a_switch_between_0_and_350_is_no_angle():
    rows = plant(1000, 0).assign(speed=350.0 * (np.arange(1000) // 50 % 2))
    assert not detector("z-score").fit(rows).notes_


@pytest.mark.parametrize("adapt", [True, False])
def test_coarser_rounding_than_in_training_is_no_fault(adapt):
    def fine(count, seed):
        rows = plant(count, seed, inertia=0.98)
        return rows.assign(pressure=2.98 + 0.006 * (rows["a"].rolling(9, 1).mean() - 50))

    model = detector("auto", adapt=adapt).fit(fine(4000, 0))
    rows = fine(3000, 1).round({"pressure": 2, "d": 0})
    rows.loc[2500:, "pressure"] += 0.1
    report = model.report(rows)
    assert report["alarm"][:2500].mean() < 0.03
    assert (report["changed"][:2500] != "").mean() < 0.05
    assert catches(report, 2500)


def tide(count, seed):
    noise = np.random.default_rng(seed).normal(size=(count, 2))
    return timed(pd.DataFrame(np.sin(np.arange(count)[:, None] / [30, 47]) + 0.01 * noise))


@pytest.mark.parametrize("name", ["auto", "forecast", "dtw"])
def test_a_gap_in_time_is_no_jump(name):
    model = detector(name).fit(tide(3000, 0))
    rows = tide(6000, 1)[np.arange(6000) % 400 < 270]
    report = model.report(rows)
    assert report["alarm"].mean() < 0.03
    assert report["ready"].iloc[[269, 270, 540]].tolist() == [1, 0, 0]
    assert model.predict(rows.to_numpy()).mean() > 2 * report["alarm"].mean()


def test_another_sampling_step_is_refused_where_it_matters():
    normal, rows = tide(1000, 0), tide(1000, 1)[::5]
    with pytest.raises(ModelError, match=r"300 s apart.*60 s.*Resample"):
        detector("auto").fit(normal).predict(rows)
    stream = detector("lof", window=4).fit(normal).stream()
    stream.update(rows[:8])
    with pytest.raises(ModelError, match="300 s apart"):
        stream.update(rows[8:9])
    assert detector("z-score").fit(normal).predict(rows).mean() < 0.1


def test_an_event_log_has_no_step_to_keep():
    def log(seed, mean):
        seconds = np.random.default_rng(seed).exponential(mean, 1000).cumsum()
        return plant(1000, seed).set_axis(pd.to_timedelta(seconds, "s"))

    assert detector("auto").fit(log(0, 5)).report(log(1, 8))["ready"].mean() > 0.9


def test_a_door_with_no_event_today_is_no_fault_but_one_that_falls_silent_is():
    def home(seed):
        return plant(1000, seed).assign(door=np.where(np.arange(1000) % 50 < 5, "open", "shut"))

    model, rows = detector("z-score").fit(home(0)), home(1)
    assert "door" not in model.report(rows.assign(door=np.nan))["cause"].tolist()
    rows.loc[500:, "door"] = np.nan
    assert model.report(rows)["cause"][520] == "door"
