"""The rules of an honest benchmark, on every built-in model.

Rules 2 to 4 are also part of `check_model`; here they are held against what a job really reports.
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from sensorbench.adapters import saving
from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.catalog import BASELINES, ENTRIES
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets import load
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.records import Result
from sensorbench.harness.report.standings import standings
from sensorbench.harness.report.tables import to_markdown
from sensorbench.harness.suites import Suite, make_plan
from sensorbench.harness.tuning.study import tune
from sensorbench.harness.workers.supervisor import Supervisor
from tests.adapters.quick import quick_settings
from tests.harness.helpers import activity, gestures, make_job, plant, plant_rows, timeless
from tests.harness.report.samples import judge

DATA = {"detection": plant(), "classification": gestures(), "labelling": activity()}
MODELS = [(task, entry.name) for task, entries in ENTRIES.items() for entry in entries]
MODELS += [("labelling", "minirocket"), ("detection", "pyod:KNN")]
every_model = pytest.mark.parametrize(("task", "name"), MODELS)
every_detector = pytest.mark.parametrize(
    "name", [name for task, name in MODELS if task == "detection"]
)


def job_for(task, name, **changes):
    job = make_job(name, DATA[task], trials=2, params=quick_settings(task, name))
    return replace(job, **changes)


def run(job):
    outcome = finish(replace(job, trials=(*job.trials, *tune(job))))
    result = outcome.result
    return result, saving.loads(outcome.files[result.units[0].file], result.trusted_types)


@cache
def plain_run(task, name):
    return run(job_for(task, name))


def answers(model, task):
    rows = [recording.rows for recording in DATA[task].units[0].test]
    if task == "detection":
        return model.decision_function(rows)
    return model.predict(rows if task == "classification" else rows[0])


def with_other_test_data(dataset):
    """Other labels and other rows, far outside the training range."""

    def other(recording):
        labels = None if recording.labels is None else np.roll(recording.labels, 45)
        label = recording.label and "fast"
        return replace(
            recording, rows=recording.rows * 50 + 9, labels=labels, label=label, faults=()
        )

    unit = dataset.units[0]
    return replace(dataset, units=(replace(unit, test=tuple(map(other, unit.test))),))


@every_model
def test_rules_1_3_8_neither_test_data_nor_an_interruption_changes_the_model(task, name):
    result, model = plain_run(task, name)
    assert "failed" not in [trial.state for trial in result.trials]
    resumed = job_for(
        task, name, dataset=with_other_test_data(DATA[task]), trials=result.trials[:1]
    )
    other_result, other_model = run(resumed)
    assert timeless(other_result.trials) == timeless(result.trials)
    assert (other_result.params, other_result.units) == (result.params, result.units)
    np.testing.assert_array_equal(answers(other_model, task), answers(model, task))


@every_model
def test_rule_2_an_answer_depends_on_nothing_later(task, name):
    _, model = plain_run(task, name)
    test = [recording.rows for recording in DATA[task].units[0].test]
    whole = answers(model, task)
    if task == "classification":
        assert [model.predict([case])[0] for case in test] == list(whole)
        return
    stream = model.stream()
    edges = [0, 1, 2, 3, 10, 99, 100, 101, len(whole)]
    chunked = np.concatenate([stream.update(test[0].iloc[a:b]) for a, b in pairwise(edges)])
    assert list(chunked) == (pytest.approx(whole, rel=1e-4) if task == "detection" else list(whole))


@every_detector
@pytest.mark.parametrize("edges", [[0, 1, 2, 3, 10, 59, 60, 61, 75, 160], range(161)], ids=len)
def test_rule_2_nor_do_alarms_and_events_in_chunks_or_row_by_row(name, edges):
    _, model = plain_run("detection", name)
    rows = plant_rows(160, 7)
    rows.loc[60:, "level"] += 15
    rows.loc[120:129, "heat"] += 60
    streams, events = (model.stream(), model.stream()), model.events(rows)
    parts = [rows.iloc[start:stop] for start, stop in pairwise(edges)]
    reports = pd.concat(map(streams[0].report, parts))
    pd.testing.assert_frame_equal(reports, model.report(rows), rtol=1e-4, check_dtype=False)
    assert "opened" in set(events.kind) or name == "random"
    found = Answers.joined([streams[1].answers(part) for part in parts]).event_table(None, 0)
    pd.testing.assert_frame_equal(found, events, rtol=1e-4)


@every_detector
def test_rule_3_no_window_spans_two_recordings(name):
    _, model = plain_run("detection", name)
    rows = DATA["detection"].units[0].test[0].rows
    after_a_fault = model.decision_function([rows[:120], rows[140:]])[120:]
    np.testing.assert_array_equal(after_a_fault, model.decision_function(rows[140:]))


@every_detector
def test_rule_4_the_threshold_keeps_the_rate_on_held_out_scores_and_touches_none(name):
    result, model = plain_run("detection", name)
    calibration = model.adapting_calibration_ if model.has_evidence else model.calibration_
    held_out, threshold = calibration.scores, result.units[0].threshold
    assert np.mean(held_out > threshold) < 0.02  # 300 rows: 1% is three of them, from a fitted tail
    assert not np.isclose(held_out, threshold, rtol=1e-6, atol=0).any()


@every_model
def test_rule_5_f1_is_that_of_the_answers_as_given(task, name):
    result, model = plain_run(task, name)
    test = DATA[task].units[0].test
    if task == "detection":
        assert result.metrics["f1"] == pytest.approx(
            f1_score(test[0].labels, model.predict(test[0].rows))
        )
    else:
        truth = [case.label for case in test] if task == "classification" else test[0].labels
        expected = f1_score(truth, answers(model, task), average="macro")
        assert result.metrics["macro_f1"] == pytest.approx(expected)


@every_model
def test_rule_6_the_baselines_stand_beside_it(task, name):
    plan = make_plan(Suite(models=[name]), None, [DATA[task]])
    assert sorted(job.model.name for job in plan.jobs) == sorted({name, *BASELINES[task]})


def job_without_rows(task, name):
    unit = DATA[task].units[0]
    nothing = tuple(recording.cut(0, 0) for recording in unit.train)
    return make_job(name, replace(DATA[task], units=(replace(unit, train=nothing),)))


@every_model
def test_rule_7_a_model_that_cannot_be_fitted_says_why(task, name):
    with pytest.raises(ModelError, match="rows"):
        run(job_without_rows(task, name))


def test_rule_7_a_failure_has_that_reason_and_no_metric():
    result = (
        Supervisor().take(job_without_rows("detection", "auto"), None, 1, lambda _: None).result
    )
    assert (result.status, result.metrics, result.quality) == ("failed", {}, None)
    assert "rows" in result.reason


@every_model
def test_rule_9_a_simulated_result_is_marked_and_ranked_apart(task, name):
    real, _ = plain_run(task, name)
    simulated = replace(DATA[task], simulated=True)
    twin = Result.of(job_for(task, name, dataset=simulated), "ok", metrics=real.metrics)
    results = [replace(real, dataset=each) for each in ("a", "b")]
    results += [replace(twin, dataset=each) for each in ("a-sim", "b-sim")]
    board, verdicts = judge(*((result, None) for result in results))
    assert list(board.to_frame().simulated) == [False, False, True, True]
    rankings = [[each.dataset.name for each in group.datasets] for group in standings(verdicts)]
    assert rankings == [["a", "b"], ["a-sim", "b-sim"]]
    assert "a-sim (simulated)" in to_markdown(board)


def test_rule_9_simulators_say_what_they_are():
    dataset = load("kairos-sim")
    assert dataset.simulated
    assert dataset.name.endswith("-sim")


@every_detector
@pytest.mark.parametrize("rise_rows", [1, 1200], ids=["step", "drift"])
def test_rule_10_an_alarm_ends_only_when_its_condition_has(name, rise_rows):
    _, model = plain_run("detection", name)
    rows = plant_rows(2600, 7)
    rows["level"] += 30 * np.clip((rows.index - 100) / rise_rows, 0, 1) * (rows.index < 2000)
    report = model.report(rows)
    if name == "random":  # It never looks at the readings.
        assert report.alarm[1300:2000].mean() < 0.1
    else:
        assert report.alarm[100 + rise_rows : 2000].all()
        assert all("level" in names.split(", ") for names in report.changed[1400:2000])
        assert not report.alarm[2000:2250].all()
