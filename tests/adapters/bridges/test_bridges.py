import sys
import textwrap

import numpy as np
import pytest
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from sklearn.base import BaseEstimator
from sklearn.neighbors import LocalOutlierFactor
from sktime.classification.distance_based import KNeighborsTimeSeriesClassifier

from benchmarks import pyod_table
from sensorbench.adapters import ModelError, classifier, detector, saving
from sensorbench.adapters.bridges import bridge, wrap
from sensorbench.adapters.bridges.lookup import definitions

GENERATOR = np.random.default_rng(0)
TRAIN = np.c_[GENERATOR.normal(size=(150, 2)), GENERATOR.exponential(size=150).round()]
TRAIN = (TRAIN - TRAIN.mean(axis=0)) / TRAIN.std(axis=0)
TEST = np.r_[TRAIN[:10] + np.array([0.01, 0.01, 0]), 6 * GENERATOR.normal(size=(10, 3))]


class Distance(BaseEstimator):
    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, rows):
        self.mean_ = rows.mean(axis=0)

    def decision_function(self, rows):
        return self.sign * np.linalg.norm(rows - self.mean_, axis=1)


class Fickle(Distance):
    def decision_function(self, rows):
        return super().decision_function(rows) + GENERATOR.random(len(rows))


class Unstorable(Distance):
    """Keeps a closure, and draws from the global generator."""

    def fit(self, rows):
        centre = rows.mean(axis=0) + 0.1 * np.random.random()  # noqa: NPY002
        self.distance_ = lambda new: np.linalg.norm(new - centre, axis=1)

    def decision_function(self, rows):
        return self.distance_(rows)


class SeedsItselfEarly(Distance):
    def __init__(self, sign=1, seed=0):
        self.sign, self.seed, self.shift = sign, seed, np.random.default_rng(seed).random()

    def fit(self, rows):
        super().fit(rows + self.shift)


class Untagged:
    """A classifier that has a decision function, as many do."""

    def fit(self, rows, labels): ...
    def decision_function(self, rows): ...
    def predict(self, rows): ...


def scores(model):
    return model.fit(TRAIN, calibrate=False).decision_function(TEST)


def test_bridged_scores_are_the_librarys_with_one_sign():
    expected = KNN(n_neighbors=3).fit(TRAIN).decision_function(TEST)
    np.testing.assert_allclose(scores(detector("pyod:knn", n_neighbors=3)), expected)
    expected = -LocalOutlierFactor(novelty=True).fit(TRAIN).score_samples(TEST)
    np.testing.assert_allclose(scores(detector("sklearn.neighbors:LocalOutlierFactor")), expected)
    np.testing.assert_allclose(scores(wrap(Distance(-1))), scores(wrap(Distance(1))))


@pytest.mark.parametrize("kind", [ECOD, COPOD])
def test_models_that_rank_their_batch_score_each_row_as_if_alone(kind):
    model = detector(f"pyod:{kind.__name__}").fit(TRAIN)
    theirs = kind().fit(model.scaler_(TRAIN))
    expected = [theirs.decision_function(row[None])[0] for row in model.scaler_(TEST)]
    np.testing.assert_allclose(model.decision_function(TEST), expected)
    assert model.ecod_ is not None


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (f"{__name__}:Fickle", "another score each time"),
        ("sktime:SubLOF", "series as a whole"),
    ],
)
def test_a_model_that_cannot_be_causal_is_refused_with_the_reason(name, reason):
    with pytest.raises(ModelError, match=f"cannot score causally: .*{reason}"):
        detector(name).fit(TRAIN)


@pytest.mark.parametrize(
    "name", ["pyod:IForest", f"{__name__}:Unstorable", f"{__name__}:SeedsItselfEarly"]
)
def test_the_seed_reaches_the_estimator(name):
    extra = {"n_estimators": 5} if "pyod" in name else {}
    first, again, other = (scores(detector(name, random_state=s, **extra)) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", ["QMCD", "SO_GAAL", "SpectralResidual", "MAD", "LSCP"])
def test_the_manual_says_what_becomes_of_pyods_detectors(name):
    assert pyod_table.outcome(name) == pyod_table.listed()[name]


def test_the_manual_lists_every_detector_of_pyod():
    assert pyod_table.listed().keys() == definitions("pyod").keys()


def test_a_window_of_fifty_rows_that_looks_ahead_is_offline_and_scores_as_in_pyod():
    model = detector("pyod:SAND", n_clusters=1, max_iter=1).fit(TRAIN[:70, :1], calibrate=False)
    expected = model.estimator_.decision_function(model.scaler_(TRAIN[70:, :1]))
    assert model.offline
    np.testing.assert_allclose(model.decision_function(TRAIN[70:, :1]), expected)


def test_qmcd_scores_wild_rows_higher_and_says_that_it_was_turned():
    model = detector("pyod:QMCD")
    normal, wild = scores(model).reshape(2, -1)
    assert np.median(wild) > normal.max() and "turned" in model.scoring_notes()[0]


def test_an_estimator_that_needs_pickle_is_fitted_again_on_loading(monkeypatch):
    model = wrap(Unstorable())
    expected, data, trusted = scores(model), saving.dumps(model), saving.own_types(model)
    np.testing.assert_array_equal(saving.loads(data, trusted).decision_function(TEST), expected)
    monkeypatch.setattr(np.random, "random", lambda: 5.0)
    with pytest.raises(ModelError, match="gave another model"):
        saving.loads(data, trusted)


def test_common_library_models_need_no_listed_types():
    for model in (detector("pyod:KNN"), detector("pyod:IForest", n_estimators=2)):
        assert saving.own_types(model.fit(TRAIN, calibrate=False)) == []


def test_sktime_classifiers_answer_as_they_do_alone():
    cases, labels = GENERATOR.normal(size=(30, 2, 10)), GENERATOR.choice(["a", "b", "c"], 20)
    theirs = KNeighborsTimeSeriesClassifier(distance="euclidean").fit(cases[:20], labels)
    ours = classifier("sktime:KNeighborsTimeSeriesClassifier", distance="euclidean")
    assert ours.fit(cases[:20], labels).predict(cases).tolist() == theirs.predict(cases).tolist()
    assert set(ours.fit(cases[:20], ["a"] * 20).predict(cases)) == {"a"}


def test_a_plain_class_in_the_current_folder_is_found(tmp_path, monkeypatch):
    source = """
        class Mine:
            def fit(self, rows): self.top = rows.max()
            def score_samples(self, rows): return self.top - abs(rows).max(axis=1)
        """
    (tmp_path / "my_models.py").write_text(textwrap.dedent(source))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    assert detector("my_models:Mine", adapt=False).fit(TRAIN).predict(TEST)[10:].mean() > 0.7


def test_the_task_follows_from_the_class():
    assert bridge("pyod:KNN").task == bridge("sklearn.mixture:GaussianMixture").task == "detection"
    assert (
        bridge("sktime:DummyClassifier").task == bridge("sklearn.svm:SVC").task == "classification"
    )
    assert bridge(f"{__name__}:Untagged").task == "classification"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pyod:IForrest", "Did you mean 'IForest'"),
        ("sktime:RocketClasifier", "Did you mean 'RocketClassifier'"),
        ("sklearn.svm:OneClasSVM", "Did you mean 'OneClassSVM'"),
        ("pyodd:KNN", "Did you mean 'pyod'"),
        ("no_such_module:Mine", "Cannot import 'no_such_module'"),
        ("models/own.py:Mine", "write models.own:Mine"),
        ("pyod:LSCP", "default arguments.*detector_list"),
        ("sklearn.linear_model:Ridge", "neither a detector"),
        ("collections:Counter", "neither a detector"),
    ],
)
def test_a_wrong_name_gets_one_clear_line(name, message):
    with pytest.raises(ModelError, match=message) as caught:
        bridge(name)
    assert "\n" not in str(caught.value)
