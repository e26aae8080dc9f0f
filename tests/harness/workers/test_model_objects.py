"""Classes, instances and functions as models, also from a notebook."""

from functools import partial

import numpy as np
import pytest
from sklearn.svm import OneClassSVM

from sensorbench.adapters import ModelError, detector
from sensorbench.harness.errors import UsageError
from sensorbench.harness.evaluation.model_files import store_units
from sensorbench.harness.workers.model_objects import as_entries
from sensorbench.harness.workers.user_code import user_sources
from tests.harness.helpers import make_job, plant_rows
from tests.harness.notebook import cell as cell
from tests.harness.troubled import Moody

ROWS = plant_rows(100, 0).to_numpy()
ROWS = ROWS - ROWS.mean(axis=0)  # as the pipeline hands them on
DEFINITIONS = """
    import numpy as np
    import scipy.spatial.distance
    from dataclasses import dataclass
    from sensorbench.adapters import RowDetector

    POWER, WEIGHTS, SECRET = 2, np.array([1.0, 2, 3, 4]), "hunter2"
    rows = open  # has the name of a parameter

    def size(rows):
        return (np.abs(rows * WEIGHTS) ** POWER).sum(axis=1)

    def far(train, rows, scale=1):
        return scale * size(rows) + scipy.spatial.distance.cdist(rows, train).min(axis=1)

    @dataclass
    class Config:
        scale: float = 1.0

    class Plain:
        def __init__(self, scale=1):
            self.config = Config(scale)
        def fit(self, rows):
            pass
        def decision_function(self, rows):
            return self.config.scale * size(rows)

    class Own(RowDetector):
        scale: int = 1
        def fit_rows(self, rows):
            pass
        def score_rows(self, rows):
            return self.scale * size(rows)

    class Triple(Own):
        scale = 3

    def times(scale):
        def scaled(rows):
            return scale * size(rows)
        return scaled
"""


def name_of(model):
    return as_entries(model)[0]["name"]


def source_of(model):
    return b"".join(user_sources(name_of(model)).values()).decode()


def scores(model):
    copy = detector(name_of(model), scaling="none").fit(ROWS, calibrate=False)
    return copy.decision_function(ROWS)


def test_a_notebooks_models_are_written_as_source_with_what_they_use_and_no_more(cell):
    book = cell(DEFINITIONS)
    models = [book.size, book.far, book.Plain, book.Own]
    tripled = [
        partial(book.far, scale=3),
        book.times(3),
        book.Plain(3),
        book.Own(scale=3),
        book.Triple,
    ]
    for factor, model in [*((1, each) for each in models), *((3, each) for each in tripled)]:
        np.testing.assert_allclose(scores(model), factor * book.size(ROWS))
        assert "pickle" not in source_of(model) and "hunter2" not in source_of(model)


@pytest.mark.parametrize(
    "edit", ["POWER = 3", "WEIGHTS[0] = 9", "def size(rows): return np.abs(rows).max(axis=1)"]
)
def test_an_edit_makes_another_model_and_running_the_cell_again_does_not(cell, edit):
    first = name_of(cell(DEFINITIONS).Plain)
    assert name_of(cell(DEFINITIONS).Plain) == first
    book = cell(edit)
    assert name_of(book.Plain) != first
    np.testing.assert_allclose(scores(book.Plain), book.size(ROWS))


@pytest.mark.parametrize(
    ("code", "keep_source", "reason"),
    [
        ("model = lambda rows: 5 * size(rows)", True, "uses a lambda"),
        ("def model(rows): return 5 * size(rows)", False, "has not kept the source of model"),
        ("k = 5\ndef model(rows, k=k): return k * size(rows)\nk = 6", True, "has changed"),
        ("model = Own\nOwn.score_rows = lambda _, rows: 5 * size(rows)", True, "has changed"),
    ],
)
def test_a_model_without_faithful_source_still_runs_and_is_not_stored(
    cell, code, keep_source, reason
):
    cell(DEFINITIONS)
    book = cell(code, keep_source)
    np.testing.assert_allclose(scores(book.model), 5 * book.size(ROWS))
    stored = store_units(make_job(name_of(book.model)), [], [])
    assert not stored.units and reason in stored.notes[0]


def test_a_pickled_class_still_follows_the_notebooks_variables(cell):
    scores(cell(DEFINITIONS, keep_source=False).Plain)
    book = cell("POWER = 3")
    np.testing.assert_allclose(scores(book.Plain), book.size(ROWS))


def test_what_can_be_imported_goes_by_its_name_and_an_instance_is_not_tuned():
    lof = detector("lof", n_neighbors=7, false_alarm_rate=0.2)
    given = ["gmm", Moody, OneClassSVM(nu=0.1), OneClassSVM(nu=0.2), {"name": lof, "label": "near"}]
    name, moody, first, second, near = as_entries(given)
    assert (name, moody) == ("gmm", {"name": "tests.harness.troubled:Moody", "label": "Moody"})
    assert (first["label"], second["label"], near["label"]) == (
        "OneClassSVM-3",
        "OneClassSVM-4",
        "near",
    )
    assert first["trials"] == near["trials"] == 0 and near["params"] == {"false_alarm_rate": 0.2}
    assert detector(second["name"]).estimator.nu == 0.2 and detector(near["name"]).n_neighbors == 7


def test_what_is_no_model_or_cannot_reach_a_worker_is_refused(cell):
    with pytest.raises(ModelError, match="int is neither a detector"):
        as_entries([3])
    book = cell(
        "import threading\nLOCK = threading.Lock()\ndef locked(rows):\n  with LOCK: return rows"
    )
    with pytest.raises(UsageError, match="locked cannot be sent to a worker"):
        as_entries(book.locked)
