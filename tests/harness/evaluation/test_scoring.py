from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from sensorbench.datasets import Dataset, Recording, Unit
from sensorbench.harness.evaluation.final_fit import finish
from tests.harness.helpers import gestures, make_job, plant, plant_rows


def fleet(labelled=True):
    """A machine with a fault, and a healthy one with ten spikes."""
    rows = plant_rows(400, 5)
    rows.loc[20::40, "flow"] += 50
    labels = np.zeros(400, np.int8) if labelled else None
    healthy = Unit("healthy", plant().units[0].train, (Recording("test", rows, labels=labels),))
    faulty = replace(plant().units[0], name="faulty")
    if not labelled:
        faulty = replace(faulty, test=(Recording("test", plant_rows(400, 6)),))
    return Dataset("fleet", "detection", (faulty, healthy))


def test_a_healthy_machine_has_its_false_alarms_and_counts_towards_the_datasets():
    job = make_job(dataset=fleet(), params={"adapt": False})
    result = finish(job).result
    faulty, healthy = result.unit_metrics["faulty"], result.unit_metrics["healthy"]
    assert healthy["false_alarm_rate"] >= 10 / 400 and "vus_pr" not in healthy
    pooled = (170 * faulty["false_alarm_rate"] + 400 * healthy["false_alarm_rate"]) / 570
    assert result.metrics["false_alarm_rate"] == pytest.approx(pooled)
    assert result.metrics["vus_pr"] == faulty["vus_pr"]


def test_a_units_area_is_that_of_its_own_scores():
    from sensorbench.adapters import detector

    unit = plant().units[0]
    scores = detector("z-score").fit(unit.train[0].rows).decision_function(unit.test[0].timed_rows)
    own = finish(make_job(dataset=fleet())).result.unit_metrics["faulty"]
    assert own["auc_pr"] == pytest.approx(average_precision_score(unit.test[0].labels, scores))


def test_without_labels_a_units_false_alarms_are_counted_on_untouched_rows():
    result = finish(make_job(dataset=fleet(labelled=False), params={"adapt": False})).result
    rates = [own["false_alarm_rate"] for own in result.unit_metrics.values()]
    assert result.injected and all("vus_pr" in own for own in result.unit_metrics.values())
    assert result.metrics["false_alarm_rate"] == pytest.approx(np.mean(rates))


def test_a_classifier_has_metrics_for_each_unit():
    result = finish(make_job("majority", gestures())).result
    assert result.unit_metrics == {"all": {"macro_f1": pytest.approx(1 / 3), "accuracy": 0.5}}
