from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from mlflow.utils.validation import _validate_metric_name
from sklearn.metrics import confusion_matrix

from sensorbench.adapters import detector
from sensorbench.datasets import Fault, Recording, Unit
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.report.charts.single import plot_files
from sensorbench.harness.report.charts.timeline import sections
from tests.harness.helpers import activity, gestures, make_job, plant, plant_rows
from tests.harness.report.samples import attacked


def run(dataset, model="z-score"):
    outcome = finish(make_job(model, dataset))
    for content in plot_files(outcome.evidence, outcome.result).values():
        assert ElementTree.fromstring(content).tag.endswith("svg")
    return outcome.result.metrics, outcome.evidence


def with_test(dataset, *recordings):
    return replace(dataset, units=(replace(dataset.units[0], test=recordings),))


def test_recall_by_kind_and_at_other_rates_is_that_of_the_model_itself():
    dataset = attacked()
    metrics, evidence = run(dataset)
    (train,), (test,) = dataset.units[0].train, dataset.units[0].test

    def alarms(rate, adapt=True):
        model = detector("z-score", false_alarm_rate=rate, adapt=adapt)
        return model.fit(train.rows).predict(test.rows)

    for kind in ("shift", "nudge"):
        rows = np.concatenate([np.arange(f.start, f.stop) for f in test.faults if f.kind == kind])
        assert metrics[f"recall.{kind}"] == evidence.kinds[kind].recall == alarms(0.01)[rows].mean()
    assert (evidence.kinds["shift"].events_caught, evidence.kinds["shift"].events) == (4, 4)
    for percent in (5, 7, 10):
        raised = alarms(percent / 100, adapt=False)
        assert metrics[f"recall_at_{percent}pct"] == raised[test.labels == 1].mean()
        assert metrics[f"false_alarm_rate_at_{percent}pct"] == raised[test.labels == 0].mean()
    assert np.array_equal(evidence.confusion.counts, confusion_matrix(test.labels, alarms(0.01)))
    assert next(iter(evidence.true_causes)) == "level"
    assert evidence.resamples.pieces == 8


def test_without_labels_false_alarms_are_counted_on_the_rows_as_they_are():
    rows = plant_rows(600, 5)
    dataset = with_test(plant(), Recording("test", rows))
    metrics = finish(make_job("z-score", dataset, params={"smoothing": 16})).result.metrics
    model = detector("z-score", smoothing=16).fit(dataset.units[0].train[0].rows)
    assert metrics["false_alarm_rate"] == model.predict(rows).mean() and metrics["recall"] > 0
    model.set_params(false_alarm_rate=0.1, adapt=False)
    assert metrics["false_alarm_rate_at_10pct"] == model.predict(rows).mean()


def test_any_kinds_get_distinct_keys_that_mlflow_accepts():
    kinds = ["DoS (a)", "DoS [a]", "dos (a)", "../..", "", "überhitzt\x07<b>", "x" * 400]
    test = plant().units[0].test[0]
    faults = tuple(Fault(100 + n, 101 + n, kind) for n, kind in enumerate(kinds))
    metrics, evidence = run(with_test(plant(), replace(test, faults=faults)))
    keys = {key.lower() for key in metrics if key.startswith("recall.")}
    assert len(keys) == len(kinds)
    assert set(evidence.kinds) == set(kinds)
    for key in keys:
        _validate_metric_name(key)
        assert len(key) <= 250


def test_a_peak_and_an_event_of_one_row_survive_the_thinning():
    rows, labels = plant_rows(200_000, 1), np.zeros(200_000, np.int8)
    rows.loc[123_456, "heat"], labels[123_456] = 1000, 1
    _, evidence = run(with_test(plant(), Recording("long", rows, labels=labels)))
    trace, place = evidence.trace, 123_456 * 1000 // 200_000
    assert np.argmax(trace.highs) == place
    assert trace.highs[place] > 1000 > 1 > trace.lows[place]
    assert np.flatnonzero(trace.events).tolist() == [place]
    assert np.flatnonzero(trace.true_alarms).tolist() == [place]
    assert evidence.resamples is None  # one event cannot tell how the next would go


def test_units_are_resampled_and_one_without_labels_is_passed_over():
    units = [replace(plant(seed=seed).units[0], name=str(seed)) for seed in range(4)]
    renamed = plant_rows(300, 9).add_prefix("other ")
    unlabelled = Unit("first", (Recording("train", renamed),), (Recording("test", renamed),))
    metrics, evidence = run(replace(plant(), units=(unlabelled, *units)))
    assert (evidence.resamples.pieces, evidence.resamples.kind) == (4, "units")
    assert np.mean(evidence.resamples.values) == pytest.approx(metrics["vus_pr"], abs=0.01)
    assert [(each.name, each.times[0]) for each in sections(evidence.trace)] == [
        (name, 0) for name in "0123"
    ]


def test_recordings_keep_their_places_whatever_their_files_are_called():
    test = plant().units[0].test[0]
    _, evidence = run(with_test(plant(), test, replace(test, name="caf\udce9")))
    assert evidence.trace.recordings == (("test", 0), ("caf\ufffd", 200))


def test_test_data_without_anomalies_leaves_recall_undefined():
    normal = Recording("calm", plant_rows(200, 1), labels=np.zeros(200, np.int8))
    metrics, evidence = run(with_test(plant(), normal))
    assert "false_alarm_rate_at_5pct" in metrics
    assert not [name for name in metrics if name.startswith("recall")]
    assert evidence.resamples is None


def test_unlabelled_data_has_the_kinds_of_its_injected_faults():
    _, evidence = run(with_test(plant(), Recording("unknown", plant_rows(900, 1))))
    assert {"shift", "drift", "spike"} <= set(evidence.kinds)


def test_classes_are_resampled_by_group_recording_or_spell():
    _, evidence = run(gestures(), "majority")
    assert evidence.confusion.classes == ("fast", "slow")
    assert np.sum(evidence.confusion.counts, axis=1).tolist() == [5, 5]
    assert (evidence.resamples.pieces, evidence.resamples.kind) == (10, "recordings")

    cases = [replace(case, group=str(n // 2)) for n, case in enumerate(gestures().units[0].test)]
    assert run(with_test(gestures(), *cases), "majority")[1].resamples.pieces == 5
    resamples = run(activity(), "majority")[1].resamples
    assert (resamples.pieces, resamples.kind) == (6, "blocks of time")
