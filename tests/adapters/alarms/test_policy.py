"""An alarm lasts as long as its fault, grows with it, and keeps time."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from sensorbench.adapters import ModelError, detector
from tests.adapters.plant import SENSITIVE, calls, names, plant, timed

NOISE = pd.Series({"drive": 0.3, "flow": 1.0, "amps": 0.15, "heat": 0.3, "shake": 0.05})


def pump(count, seed, step=60):
    """Five sensors that follow a load, which forgets in ten minutes."""
    generator, kept = np.random.default_rng(seed), np.exp(-step / 600)
    load = 50 + lfilter([10 * np.sqrt(1 - kept**2)], [1, -kept], generator.normal(size=count))
    readings = np.outer(load, [1, 2, 0.3, 0.4, 0.02]) + np.array([0, 0, 0, 40, 2])
    readings += generator.normal(size=readings.shape) * NOISE.to_numpy()
    return timed(pd.DataFrame(readings, columns=NOISE.index), f"{step}s")


@cache
def for_pump(name):
    return detector(name, false_alarms="1/month").fit(pump(10_080, 0))


@cache
def for_plant(name):
    return detector(name, false_alarms="1/100000 rows").fit(plant(3000, 0))


def told(model, rows):
    events = model.events(rows).query("kind != 'advisory'")
    return list(zip(events["kind"], events["channel"], strict=True))


@pytest.mark.parametrize("name", ["auto", "z-score", "forecast", "isolation-forest"])
def test_an_overheat_is_one_incident_for_as_long_as_it_lasts(name):
    healthy = pump(3000, 1)
    rows = healthy.copy()
    rows.iloc[500:2500, 3] += 40
    model = for_pump(name)
    report, events = model.report(rows), model.events(rows).query("kind != 'advisory'")
    assert told(model, rows) == [("opened", "heat"), ("cleared", "heat")]
    assert report["alarm"][500:2500].all()
    assert report["alarm"].sum() < 2060
    assert (report["alarm"] == (report["level"] >= 2)).all()
    assert (report["changed"][600:2500] == "heat").all()
    opened = events.iloc[0]
    assert (opened["row"], opened["time"], opened["level"]) == (500, rows.index[500], 2)
    assert opened["reading"] == rows["heat"].iloc[500]
    assert opened["expected"] == pytest.approx(healthy["heat"].iloc[500], abs=1.5)
    assert model.incidents(rows)[["start", "cause"]].to_numpy().tolist() == [
        [rows.index[500], "heat"]
    ]


def test_a_faulty_sensor_does_not_move_what_is_expected_of_any():
    healthy = pump(600, 1)
    rows = healthy.copy()
    rows.iloc[100:, 1] += 300
    rows.iloc[300:, 3] -= 20
    errors = (for_pump("z-score").expected(rows) - healthy).abs() / NOISE
    assert errors.mean().max() < 2.5


@pytest.mark.parametrize("name", ["auto", "z-score"])
def test_wear_is_called_early_and_again_as_it_doubles(name):
    rows = pump(40_000, 2)
    wear = 6 * np.linspace(0, 1, len(rows)) ** 2
    rows["shake"] += wear
    model = for_pump(name)
    events = model.events(rows).query("kind != 'advisory'")
    assert events["kind"].tolist() == ["opened"] + ["worse"] * (len(events) - 1)
    assert set(events["channel"]) == {"shake"}
    assert 4 <= len(events) <= 8
    assert wear[events["row"].iloc[0]] < 0.3
    assert events["level"].tolist() == list(range(2, 2 + len(events)))
    growth = wear[events["row"].iloc[2:]] / wear[events["row"].iloc[1:-1]]
    assert np.all((growth > 1.7) & (growth < 2.4))
    assert model.report(rows)["level"].iloc[-1] == events["level"].iloc[-1]


@pytest.mark.parametrize("name", ["auto", "z-score"])
def test_wear_that_lingers_at_the_limit_is_no_flood_and_clears_when_it_is_mended(name):
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(16_500, 3)), columns=list("abc"))
    rows.index = pd.date_range("2025", periods=len(rows), freq="10min")
    rows.iloc[4000:16_000, 0] += np.linspace(0, 8, 12_000)
    model = detector(name).fit(rows[:4000])
    assert len(calls(model, rows[4000:])) <= 10
    alarms = model.predict(rows[4000:])
    assert alarms[6000:12_000].all()
    assert not alarms[12_100:].any()


def test_a_usual_event_after_a_pause_in_uneven_rows_is_no_call():
    generator = np.random.default_rng(0)
    times = pd.to_datetime(generator.exponential(120, 10_000).cumsum(), unit="s")
    door = np.where(np.arange(10_000) % 97, "closed", "open")
    rows = pd.DataFrame({"door": door, "heat": generator.normal(size=10_000)}, times)
    assert len(calls(detector("z-score").fit(rows[:5000]), rows[5000:])) <= 1


@pytest.mark.parametrize(
    ("name", "step"), [("z-score", 1), ("auto", 10), ("auto", 60), ("auto", 300), ("auto", 600)]
)
def test_the_logging_rate_changes_neither_a_healthy_week_nor_a_fault(name, step):
    week = 7 * 86_400 // step
    model, rows = detector(name).fit(pump(week, 0, step)), pump(week, 1, step)
    assert len(calls(model, rows)) <= 3
    rows = rows[: week // 20].copy()
    rows.iloc[3600 // step : 4800 // step, 3] += 10
    assert calls(model, rows) == [3600 // step]
    assert not model.predict(rows)[12_000 // step :].any()


@pytest.mark.parametrize("name", ["auto", "z-score"])
def test_faults_18_days_apart_in_daily_rows_are_two(name):
    rows = timed(plant(300, 1), "1D")
    rows.iloc[[100, 101, 118, 119], 2] += 12
    incidents = detector(name).fit(timed(plant(700, 0), "1D")).incidents(rows)
    assert incidents["start"].tolist() == rows.index[[100, 118]].tolist()


@pytest.mark.parametrize("name", ["auto", "z-score", "lof"])
def test_a_fault_that_keeps_recurring_becomes_one_open_incident(name):
    rows = timed(plant(4000, 4))
    rows.iloc[(np.arange(200, 3000, 100)[:, None] + np.arange(3)).ravel(), 2] += 8
    model = detector(name, false_alarms="1/month").fit(timed(plant(4000, 0)))
    assert calls(model, rows)[:4] == [200, 300, 400, 500]
    assert len(calls(model, rows)) <= 5
    assert model.predict(rows)[500:2900].all()
    assert not model.predict(rows)[3200:].any()


@pytest.mark.parametrize("name", SENSITIVE)
def test_another_sensor_and_a_doubling_call_again_and_undoing_them_does_not(name):
    rows = plant(2400, 2)
    rows.loc[200:1999, ["b", "f"]] += [30, 10]
    rows.loc[700:1999, "b"] += 35
    rows.loc[1200:1229, "e"] += 7
    model = for_plant(name)
    assert told(model, rows) == [("opened", "b"), ("worse", "b"), ("opened", "e"), ("cleared", "b")]
    report, incidents = model.report(rows), model.incidents(rows)
    assert report["cause"][[204, 760, 1210, 1400, 2300]].tolist() == ["b", "b", "e", "b", ""]
    assert report["level"][[204, 760, 1400]].tolist() == [2, 3, 3]
    assert report["changed"][1900] == "b, f"
    assert incidents["cause"].tolist() == ["b", "e"]
    assert 1229 <= incidents["end"][1] < 1260


def test_only_what_is_both_brief_and_mild_is_an_advisory():
    model, rows = for_pump("z-score"), pump(1500, 3)
    rows.iloc[300, 4] += 6.5 * NOISE["shake"]
    rows.iloc[600:900, 4] += 6.5 * NOISE["shake"]
    rows.iloc[1200, 4] += 40 * NOISE["shake"]
    events = model.events(rows).set_index("row")
    assert events.loc[300, ["kind", "channel", "level"]].tolist() == ["advisory", "shake", 1]
    assert model.report(rows)["level"].iloc[300] == 1
    first, second = calls(model, rows)
    assert 600 < first < 620
    assert second == 1200


@pytest.mark.parametrize("name", ["auto", "z-score", "isolation-forest", "forecast", "shape"])
def test_a_drift_of_any_slowness_is_called_and_named(name):
    rows = plant(20_000, 6)
    rows[["b", "c"]] += np.linspace(0, 10, len(rows))[:, None]
    report = for_plant(name).report(rows)[-4000:]
    assert (report["alarm"] & names(report, "b") & names(report, "c")).all()


def test_a_score_that_creeps_up_is_called_however_slowly_it_does():
    rows = plant(60_000, 6)
    rows["c"] += np.linspace(0, 3, len(rows)) * np.random.default_rng(0).normal(size=len(rows))
    assert detector("auto").fit(plant(3000, 0)).predict(rows)[-5000:].mean() > 0.95


def test_a_new_word_or_a_moved_constant_is_an_incident_that_stays():
    def machine(count, seed):
        return plant(count, seed).assign(mode=["a", "b"] * (count // 2), gear=3.0, valve=0)

    rows = machine(1600, 1)
    rows.loc[200:, "gear"] = 4
    rows.loc[600:, "mode"] = "manual"
    rows.loc[900:, "gear"] = 9
    rows.loc[1200:, "valve"] = 1
    for name in ("auto", "z-score"):
        model = detector(name, false_alarm_rate=0.0001).fit(machine(2000, 0))
        expected = [("opened", "gear"), ("opened", "mode"), ("worse", "gear"), ("opened", "valve")]
        assert told(model, rows) == expected
        assert model.predict(rows)[205:].all()
        assert model.report(rows)["changed"][1599] == "mode, gear, valve"


def test_neither_a_stop_nor_a_gap_ends_an_incident():
    rows = pump(2000, 1).assign(on=1)
    rows.iloc[300:, 3] += 15
    rows.iloc[600:900, 5] = 0
    rows = rows.drop(rows.index[1200:1700])
    model = detector("z-score", running="on", false_alarms="1/month").fit(
        pump(5000, 0).assign(on=1)
    )
    assert told(model, rows) == [("opened", "heat")]
    assert model.predict(rows)[[599, 600, 899, 900, 1200]].tolist() == [1, 0, 0, 1, 1]


@pytest.mark.parametrize("name", ["auto", "z-score"])
def test_an_acceptance_covers_what_was_seen_and_lapses_as_it_grows(name):
    rows = pump(3000, 1)
    rows.iloc[100:, 3] += 10
    rows.iloc[1500:1600, 4] += 1
    rows.iloc[2500:, 3] += 10
    stream = for_pump(name).stream()
    stream.update(rows[:500])
    with pytest.raises(ModelError, match="No incident of 'flow'"):
        stream.accept("flow")
    stream.accept("heat")
    expected = [("opened", "shake"), ("cleared", "shake"), ("opened", "heat")]
    assert told(for_pump(name).stream(stream.save()), rows[500:]) == expected


def test_the_default_budget_is_in_time_where_rows_have_times():
    def budget(rows, **settings):
        return detector("z-score", **settings).fit(rows).budget()

    assert budget(pump(30_000, 0)) == "1/week"
    assert budget(pump(86_400, 0, step=1)) == "1/day"
    assert budget(plant(3000, 0)) == "1/2000 rows"
    assert budget(plant(3000, 0), adapt=False) is None
    assert detector("z-score", adapt=False).fit(plant(3000, 0)).asked_rate == 0.01


def test_a_glitch_neither_calls_again_nor_hides_a_doubling():
    rows = pump(3000, 1)
    rows.iloc[100:, 3] += 10
    rows.iloc[[100, 500], 3] += 1000
    rows.iloc[1000:, 3] += 10
    rows.iloc[2000:, 3] += 20
    assert np.floor_divide(calls(for_pump("z-score"), rows), 50).tolist() == [2, 20, 40]


def test_a_fault_that_explodes_soon_after_its_call_calls_again():
    rows = pump(500, 1)
    rows.iloc[100:, 3] += 10
    rows.iloc[115:, 1] += 3000
    assert told(for_pump("z-score"), rows) == [("opened", "heat"), ("worse", "flow")]


def test_the_cause_moves_to_what_still_stands_and_a_sensor_that_fails_anew_calls():
    rows = pump(3000, 1)
    rows.iloc[100:, 4] += 2
    rows.iloc[100:300, 3] += 40
    rows.iloc[2000:, 3] += 40
    model = for_pump("z-score")
    assert calls(model, rows) == [100, 2000]
    assert model.report(rows)["cause"].iloc[[200, 1000, 2500]].tolist() == ["heat", "shake", "heat"]


def test_an_acceptance_lapses_once_its_change_has_been_undone():
    rows = pump(3000, 1)
    rows.iloc[100:1000, 3] += 20
    rows.iloc[2500:, 3] -= 20
    stream = for_pump("z-score").stream()
    stream.update(rows[:500])
    stream.accept("heat")
    assert calls(stream, rows[500:]) == [2500]


@pytest.mark.parametrize("name", ["forecast", "innovation", "auto"])
def test_a_step_in_a_daily_cycle_stays_in_alarm_and_hides_no_other_sensor(name):
    def machine(seed):
        rows = pump(4000, seed)
        return rows.assign(
            air=5 * np.sin(np.arange(4000) * 2 * np.pi / 1440) + rows.pop("drive") / 20
        )

    rows = machine(1)
    rows.iloc[200:3000, 4] += 15
    rows.iloc[1000:1200, 2] += 40
    model = detector(name).fit(machine(0))
    assert model.predict(rows)[205:3000].all()
    assert np.floor_divide(calls(model, rows[:3200]), 20).tolist() == [10, 50]


def test_sensors_that_rise_together_far_beyond_training_depart():
    rows = pump(1500, 1)
    rows.iloc[200:] += np.array([1, 2, 0.3, 0.4, 0.02]) * 400
    (opened,) = for_pump("z-score").events(rows).query("kind == 'opened'").itertuples()
    assert abs(opened.expected - pump(1500, 1)[opened.channel].mean()) < opened.reading / 10
