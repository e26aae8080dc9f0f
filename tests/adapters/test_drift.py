"""A saved model keeps its answers when the code changes, or is refused."""

import io
import itertools
import pkgutil
import zipfile
from importlib import metadata

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import ModelError, RowDetector, classifier, detector, labeller, saving
from sensorbench.adapters.alarms import baseline, latch
from sensorbench.adapters.builtin_models import DETECTORS
from sensorbench.adapters.classifiers.hamnn import HamNn
from sensorbench.adapters.detectors.auto import consensus
from sensorbench.adapters.detectors.baselines import ZScore
from sensorbench.adapters.detectors.residuals import expectations
from sensorbench.adapters.pipeline import calibration
from sensorbench.adapters.storage.keys import KEYS, PATHS
from sensorbench.adapters.storage.known_answers import KnownAnswers
from sensorbench.adapters.storage.tree import path_of
from tests.adapters.golden import cases
from tests.adapters.golden.own_models import Committee
from tests.adapters.quick import quick_settings

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc")) + 50
NEW = ROWS[:60] + np.linspace(0, 5, 60)[:, None] * [1, 0, 0]


class Picky(RowDetector):
    def fit_rows(self, rows):
        pass

    def score_rows(self, rows):
        if np.abs(rows).max() > 10:
            raise OverflowError("out of range")
        return np.abs(rows).sum(axis=1)


def test_each_key_names_a_class_where_it_is_defined():
    assert len(KEYS) == len(PATHS)
    for key, path in PATHS.items():
        assert "." not in key
        assert path_of(pkgutil.resolve_name(path)) == path


def test_a_file_holds_the_version_and_no_module_path_of_ours():
    with zipfile.ZipFile(io.BytesIO(saving.dumps(Committee().fit(ROWS)))) as archive:
        tree = archive.read("model.json").decode()
        (part,) = (name for name in archive.namelist() if name.endswith(".skops"))
        schema = zipfile.ZipFile(archive.open(part)).read("schema.json").decode()
    assert f'"version", "{metadata.version("sensorbench")}"' in tree
    assert '"rbf-sum"' in schema
    assert "sensorbench.adapters" not in tree + schema


def test_changed_constants_leave_a_saved_model_alone(monkeypatch):
    model = detector("auto", window=8).fit(ROWS)
    saved, expected = saving.dumps(model), model.report(NEW)
    monkeypatch.setattr(expectations, "NEIGHBOURS", 1)
    monkeypatch.setattr(consensus.Auto, "votes", consensus.SHAPE_VOTES)
    monkeypatch.setattr(consensus, "LEAST_THRESHOLD", 0.0)
    monkeypatch.setattr(latch, "OFF_SECONDS", 1.0)
    monkeypatch.setattr(baseline, "MARGIN", 0.1)
    monkeypatch.setattr(calibration.Calibration, "threshold", lambda self, rate: 0.0)
    loaded = saving.loads(saved)
    pd.testing.assert_frame_equal(loaded.report(NEW), expected)
    assert loaded.threshold_ == model.threshold_ != loaded.find_threshold()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("z-score", {"false_alarm_rate": 0.2}),
        ("pca-median", {"threshold": "rule", "safety_factor": 9.0}),
        ("pca-quantile", {"threshold": "rule", "margin": 9.0}),
        ("pca-gaussian", {"threshold": "rule", "distance": 9.0}),
    ],
)
def test_parameters_move_a_loaded_models_threshold_and_the_move_is_saved(name, change, monkeypatch):
    model = saving.loads(saving.dumps(detector(name).fit(ROWS)))
    for key, value in change.items():
        before = model.threshold_
        model.keep_threshold()
        assert model.set_params(**{key: value}).threshold_ != before
    saved, expected = saving.dumps(model), detector(name, **change).fit(ROWS).threshold_
    monkeypatch.setattr(type(model), "find_threshold", lambda self: 0.0)
    assert saving.loads(saved).threshold_ == expected


@pytest.mark.parametrize(
    ("method", "change", "word"),
    [
        ("score_rows", lambda scores: scores * 1.01, "score"),
        ("explain_rows", lambda parts: -parts, "cause"),
    ],
)
def test_changed_code_is_refused(method, change, word, monkeypatch):
    saved, old = saving.dumps(detector("z-score").fit(ROWS)), getattr(ZScore, method)
    monkeypatch.setattr(ZScore, method, lambda self, rows: change(old(self, rows)))
    with pytest.raises(ModelError, match=f"no longer answers.*with {word} .*train it again"):
        saving.loads(saved)


def test_changed_alarms_are_refused(monkeypatch):
    saved = saving.dumps(detector("z-score", adapt=False).fit(ROWS))
    monkeypatch.setattr(ZScore, "threshold_", 0.5)
    with pytest.raises(ModelError, match="with alarm 1 for 0"):
        saving.loads(saved)


@pytest.mark.parametrize("create", [classifier, labeller])
def test_changed_labels_are_refused(create, monkeypatch):
    model = create("hamnn")
    saved = saving.dumps(model.fit(*cases.training(cases.Case(model.task, "hamnn"))))
    monkeypatch.setattr(HamNn, "predict_cases", lambda self, cases: np.zeros(len(cases), int))
    with pytest.raises(ModelError, match="with label 'calm' for 'rough'"):
        saving.loads(saved)


def test_another_processors_rounding_passes_even_where_it_decides_a_tie(monkeypatch):
    # With two channels and one axis left, both channels are equally to blame.
    twins = ROWS[["a"]].assign(b=ROWS.a + 0.1 * ROWS.b)
    model = detector("pca-median", adapt=False).fit(twins)
    saved, generator = saving.dumps(model), np.random.default_rng(0)
    rows = model.made_up_rows().recordings()
    causes = model.report(rows).cause
    for method in ("score_rows", "explain_rows"):

        def rounded(self, rows, exact=getattr(type(model), method)):  # noqa: B008
            values = exact(self, rows)
            return values * (1 + 1e-5 * generator.normal(size=values.shape))

        monkeypatch.setattr(type(model), method, rounded)
    assert (model.report(rows).cause != causes).any()
    assert saving.loads(saved).threshold_ == model.threshold_


@pytest.mark.parametrize("name", [entry.name for entry in DETECTORS if entry.name != "random"])
def test_made_up_rows_are_no_readings_and_some_alarm(name):
    known = KnownAnswers.of(detector(name, **quick_settings("detection", name)).fit(ROWS))
    assert set(known.columns["alarm"]) == {0, 1}
    assert not set(itertools.chain(*known.rows.recordings()[0].to_numpy())) & set(ROWS.stack())


def test_a_model_that_fails_on_made_up_rows_is_saved_with_a_warning():
    with pytest.warns(UserWarning, match="not be able to check.*out of range"):
        saved = saving.dumps(Picky().fit(ROWS))
    assert len(saving.loads(saved, [path_of(Picky)]).predict(NEW)) == len(NEW)


def test_unfitted_and_uncalibrated_models_are_saved_too():
    assert saving.loads(saving.dumps(detector("lof", window=3))).window == 3
    model = detector("lof").fit(ROWS, calibrate=False)
    loaded = saving.loads(saving.dumps(model))
    np.testing.assert_array_equal(loaded.decision_function(NEW), model.decision_function(NEW))
