import io

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sensorbench.adapters import ModelError, classifier
from sensorbench.adapters.reduction import save_checks
from sensorbench.adapters.reduction.logistic import Logistic
from sensorbench.adapters.reduction.sliced_variance import estimate
from sensorbench.adapters.saving import dumps, loads


def test_eigenvalues_follow_the_definition():
    rng = np.random.default_rng(0)
    classes = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    vectors = rng.normal(classes[:, None], 1 + classes[:, None] * [0, 1, 0, 0])
    centred = vectors - vectors.mean(axis=0)
    white = centred @ np.linalg.inv(np.linalg.cholesky(np.cov(centred.T, bias=True))).T
    total = sum(
        np.mean(classes == c)
        * np.linalg.matrix_power(np.eye(4) - np.cov(white[classes == c].T, bias=True), 2)
        for c in range(3)
    )
    found = estimate(vectors, classes, 1).eigenvalues
    np.testing.assert_allclose(found, np.linalg.eigvalsh(total)[::-1], atol=1e-9)


@pytest.mark.parametrize(("informative", "redundant"), [(2, 5), (3, 10)])
def test_recovers_the_informative_subspace(informative, redundant):
    vectors, classes = make_classification(
        4000,
        informative + redundant + 5,
        n_informative=informative,
        n_redundant=redundant,
        n_classes=4,
        n_clusters_per_class=1,
        shuffle=False,
        random_state=1,
    )
    subspace = classifier("save").fit(vectors, classes).subspace_
    truth = vectors[:, :informative] - vectors[:, :informative].mean(axis=0)
    assert np.degrees(subspace_angles(subspace.project(vectors, informative), truth)).max() < 10
    assert subspace.count_before_gap() == informative


def test_tells_classes_that_differ_in_spread_alone():
    classes = np.arange(1200) % 2
    vectors = np.random.default_rng(0).normal(size=(1200, 8))
    vectors[:, 3] *= 1 + 9 * classes
    model = classifier("save", head="quadratic", n_directions=1).fit(vectors[:800], classes[:800])
    assert model.score(vectors[800:], classes[800:]) > 0.8


def test_copes_with_more_attributes_than_cases():
    classes = np.arange(140) % 2
    vectors = np.random.default_rng(0).normal(classes[:, None], size=(140, 500))
    assert classifier("save").fit(vectors[:40], classes[:40]).score(vectors, classes) > 0.95


def test_artifacts_are_made_on_request_and_no_training_case_is_saved(monkeypatch):
    classes = np.arange(120) % 3
    vectors = np.random.default_rng(0).normal(4.0 * (classes[:, None] == np.arange(6)))
    with monkeypatch.context() as patch:
        patch.setattr(save_checks, "learning_curve", None)
        patch.setattr(save_checks, "synthetic_check", None)
        model = classifier("save").fit(vectors, classes)
    stored = loads(dumps(model))
    files = model.artifacts()

    check = pd.read_csv(io.BytesIO(files["synthetic-check.csv"]))
    assert check["directions_found"].tolist() == check["informative"].tolist() == [2, 2, 3, 3]
    assert check["largest_angle_degrees"].max() < 5 < check["eigenvalue_gap"].min()
    curve = pd.read_csv(io.BytesIO(files["learning-curve.csv"]), index_col="directions")
    assert curve.index.tolist() == [1, 2, 3, 4, 6]
    assert curve.loc[1, "accuracy"] < curve.loc[2, "accuracy"] > 0.95
    assert curve["all_attributes"].min() > 0.95
    assert files["learning-curve.png"].startswith(b"\x89PNG")
    assert stored._training is None
    assert (stored.predict(vectors) == model.predict(vectors)).all()


@pytest.mark.parametrize("present", [[0, 2], [0, 1, 3]])
def test_logistic_head_answers_as_scikit_learn_does(present):
    rng = np.random.default_rng(0)
    classes = rng.choice(present, 200)
    vectors = rng.normal(classes[:, None], [1, 5, 50])
    oracle = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, tol=1e-3))
    expected = oracle.fit(vectors, classes).predict(vectors)
    assert (Logistic.fit(vectors, classes, 10.0)(vectors) == expected).all()


@pytest.mark.parametrize("wrong", [{"penalty": 0}, {"n_directions": 0}, {"attributes": "value"}])
def test_wrong_parameters_are_named(wrong):
    with pytest.raises(ModelError, match=next(iter(wrong))):
        classifier("save", **wrong).fit(np.eye(4), [0, 0, 1, 1])
