"""The rule of retraining, night after night."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters import detector, saving
from sensorbench.adapters.detectors.budgets import alarms_and_calls, with_budget
from sensorbench.adapters.detectors.healthy import Reference
from sensorbench.datasets import Recording, load
from sensorbench.datasets.records import Fault
from sensorbench.harness.evaluation.replay import Replay
from sensorbench.harness.metrics.detection import alarm_metrics
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.tuning import models
from tests.harness.machines import DAY, NOISE, days, timed, worn


@pytest.fixture(scope="module")
def champion():
    return detector("auto").fit(timed(days(-56, 56)))


def replay(model, rows, every, is_attended=False, faults=()):
    labels = np.zeros(len(rows), np.int8)
    for fault in faults:
        labels[fault.start : fault.stop] = 1
    seconds = timed(rows).index.as_unit("s").astype("int64").to_numpy(float)
    test = Recording("test", rows.drop(columns="time"), seconds, labels, faults=tuple(faults))
    return Replay(model, [test], Schedule.parse(every), is_attended)


def raised(rows, first_day, noises):
    rows = rows.copy()
    rows.loc[first_day * DAY :, "vibration"] += noises * NOISE
    return rows


def last_successor(done):
    return saving.loads(saving.dumps(done.successors[max(done.successors)]))


def test_wear_is_called_as_soon_as_without_retraining_and_stays_open(champion):
    rows = worn(days(0, 60), 10)
    done = replay(champion, rows, "3d")
    alarms, plain = done.answers[0].alarms, champion.predict(timed(rows)).astype(bool)
    assert len(done.successors) >= 3
    assert alarms[-25 * DAY :].all()
    assert alarms.sum() >= plain.sum() - 2 * DAY
    assert last_successor(done).predict(timed(raised(days(70, 2), 0, 6)))[-DAY:].all()


def test_noise_that_grows_is_not_learned_either(champion):
    rows = days(0, 60)
    rows["vibration"] = 2 + (rows["vibration"] - 2) * np.linspace(1, 5, len(rows))
    alarms = replay(champion, rows, "6d").answers[0].alarms
    assert alarms.sum() >= 0.8 * champion.predict(timed(rows)).sum() > 5 * DAY


def test_a_swing_that_a_new_model_began_to_learn_is_called_by_the_next():
    model, rows = detector("auto").fit(timed(days(-28, 28, seed=1))), days(0, 60, seed=1)
    rows["vibration"] += np.linspace(0, 5 * NOISE, len(rows)) * np.sin(np.arange(len(rows)) / 2)
    assert replay(model, rows, "9d").answers[0].alarms[-10 * DAY :].all()


def test_an_acceptance_is_learned_but_covers_no_growth_and_no_other_channel(champion):
    rows = raised(days(0, 43), 10, 8)
    done = replay(champion, rows, "21d", is_attended=True)
    assert [turn.kind for turn in done.turns] == ["accepted", "retrained", "retrained"]
    assert not done.answers[0].alarms[12 * DAY :].any()
    successor, later = last_successor(done), raised(days(50, 7), 0, 8)
    assert not successor.predict(timed(later)).any()
    assert successor.predict(timed(raised(later, 5, 6)))[-DAY:].all()
    assert successor.predict(timed(later.assign(heat=later["heat"] + 5)))[-DAY:].all()
    # The same change, with nobody there.
    assert replay(champion, rows, "21d").answers[0].alarms[11 * DAY :].all()


def test_a_repair_starts_the_healthy_level_afresh(champion):
    """The new bearing runs quieter, so what was once normal is now wear."""
    rows = raised(days(0, 43), 5, -8)
    done = replay(champion, rows, "21d", True, [Fault(4 * DAY, 5 * DAY, "Bearing repair")])
    assert not last_successor(done).predict(timed(raised(days(50, 3), 0, -8))).any()
    assert last_successor(done).predict(timed(days(50, 3)))[-DAY:].all()


def test_what_inputs_explain_is_followed_and_wear_beside_it_is_not():
    model = detector("auto", inputs=["load"]).fit(timed(days(-56, 56)))
    rows = days(0, 60)
    busier = np.linspace(0, 15, len(rows))
    rows = rows.assign(load=rows["load"] + busier, heat=rows["heat"] + 0.3 * busier)
    healthy = replay(model, rows, "20d")
    assert len(healthy.successors) == 2 and not healthy.answers[0].alarms[20 * DAY :].any()
    heated = rows.assign(heat=rows["heat"] + busier / 3)
    assert replay(model, heated, "20d").answers[0].alarms[-19 * DAY :].all()


def test_a_sensor_that_was_long_a_little_off_holds_no_alarm_after_a_handover(champion):
    policy, signals = champion.start_policy()
    sizes = np.zeros((1000, 4))
    sizes[:, 1] = 1.2 * signals.limits.drift[1]
    steps = policy.delays.steps(None, len(sizes))
    assert policy.judge(sizes, steps, lambda _: 2).levels.max() == 1
    policy.restart({}, {})
    sizes[:20, 2:] = 5
    levels = policy.judge(sizes, steps, lambda _: 2).levels
    assert levels[5:20].min() >= 2 > levels[100:].max()


def test_a_label_reaches_no_row_before_it(champion):
    rows, fault = raised(days(0, 30), 18, 8), Fault(20 * DAY, 30 * DAY, "fault")
    with_it, without = (replay(champion, rows, "15d", True, f).answers[0] for f in ([fault], []))
    assert np.array_equal(with_it.scores[: fault.start], without.scores[: fault.start])
    assert np.array_equal(with_it.levels[: fault.start], without.levels[: fault.start])


@given(st.sampled_from([1, 2]), st.floats(3, 30), st.sampled_from([-1, 1]))
def test_a_shift_is_blamed_on_its_own_channel(champion, column, scatters, sign):
    reference, rows = Reference(champion), timed(days(0, 7))
    size = sign * scatters * reference.baseline.scatter[column]
    rows.iloc[:, column] += size * champion.scaler_.spread[column]
    left = -reference.shift(reference.departures([rows]))
    left[column] += size
    levelled = reference.shifted(rows, np.tile(left - size * (np.arange(3) == column), (504, 1)))
    assert np.abs(reference.departures([levelled]).mean(axis=0) / reference.leeway).max() < 1.1
    if column == 2:
        assert abs(left[2]) < 1.5 * reference.leeway[2] and not left[:2].any()


@pytest.mark.parametrize("adapt", [True, False])
def test_each_point_of_the_curve_is_what_its_budget_gives(adapt):
    model = detector("z-score", adapt=adapt).fit(timed(days(-56, 56)))
    rows, budgets = timed(raised(days(0, 30), 20, 2)), ["1/month", "1/day"]
    variants = [with_budget(model, budget) for budget in budgets]
    points = alarms_and_calls(variants, rows, model.decision_function(rows))
    for budget, (alarms, calls) in zip(budgets, points, strict=True):
        answers = model.set_params(false_alarms=budget).stream().answers(rows)
        assert np.array_equal(alarms, answers.alarms) and np.array_equal(calls, answers.calls)
    assert len(points[0][1]) < len(points[1][1])


@pytest.mark.parametrize("text", ["6m", "0d", "3", "soon", "", "1.5"])
def test_an_unclear_schedule_is_refused(text):
    with pytest.raises(ValueError, match="such as 30d"):
        Schedule.parse(text)


def test_a_river_is_followed_through_its_seasons(data_dir):
    unit = load("logan_river", data_dir).units[0]
    model = models.fit(detector("auto"), unit.train)
    done = Replay(model, unit.test, Schedule.parse("30d"), is_attended=True)
    lived = alarm_metrics([each.scored for each in done.passes])
    left_alone = model.predict(unit.test[0].timed_rows)[unit.test[0].labels == 0].mean()
    assert lived["false_alarm_rate"] < max(left_alone / 3, 0.03)
    assert lived["faults_caught"] >= 0.7 and done.successors
