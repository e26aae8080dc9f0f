import numpy as np
import pytest

from sensorbench.adapters import ModelError, detector
from sensorbench.datasets import Dataset, Recording, Unit
from sensorbench.harness.evaluation.scoring import evaluate
from sensorbench.harness.records import Job, JobLimits, ModelSpec
from sensorbench.harness.tuning import models
from sensorbench.harness.tuning.objective import Objective
from tests.adapters.plant import plant


@pytest.mark.parametrize("files", [[0, 3000], [0, 1440, 3000]], ids=["one file", "a file a day"])
@pytest.mark.parametrize("fault", ["overheats", "trips"])
def test_the_unlabelled_tail_of_a_fault_is_no_rare_state(files, fault):
    def spoilt(rows, start, stop):
        if fault == "trips":
            rows.loc[start : stop - 1, ["a", "b", "c", "d"]] = 0.0
        else:
            rows.loc[start : stop - 1, "b"] += np.minimum(np.arange(stop - start)[::-1] / 2 + 5, 25)
        return rows

    labels = ((np.arange(3000) >= 1400) & (np.arange(3000) < 1440)).astype(int)
    log = Recording("log", spoilt(plant(3000, 0), 1400, 1480), 60.0 * np.arange(3000), labels)
    model = models.fit(detector("z-score"), list(map(log.cut, files, files[1:])))
    report = model.report(spoilt(plant(600, 1), 300, 380))
    assert report["ready"].all()
    assert report["alarm"][300:310].any()
    assert "likely faults: 86400 s to" in " ".join(model.notes_)


def fleet_job(**settings):
    def unit(name, columns):
        train, test = (Recording(name, plant(1200, seed)[list(columns)]) for seed in (0, 1))
        return Unit(name, (train,), (test,))

    dataset = Dataset("fleet", "detection", (unit("old", "cde"), unit("new", "abcde")), **settings)
    return Job(dataset, ModelSpec("z-score", "z-score"), 0, 0.01, JobLimits(float("inf"), 2**62))


def fitted(job):
    return [models.fit(models.build(job, {}, unit.train), unit.train) for unit in job.dataset.units]


def test_settings_for_a_sensor_that_one_machine_lacks_hold_for_the_others():
    job = fleet_job(running="A > 10", direction={"b": "up", "c": "down"})
    old, new = fitted(job)
    assert (old.running, old.direction) == (None, {"c": "down"})
    assert (new.running, new.direction) == ("A > 10", {"b": "up", "c": "down"})
    assert list(evaluate([old, new], job.dataset).unit_metrics) == ["old", "new"]
    objective = Objective(job)
    assert all(objective({}, step) > 0 for step in range(objective.steps))


def test_a_sensor_that_no_machine_has_is_still_refused():
    with pytest.raises(ModelError, match="no channel 'sped'"):
        fitted(fleet_job(running="sped > 10"))
