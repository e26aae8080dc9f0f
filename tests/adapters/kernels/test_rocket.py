import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.preprocessing import StandardScaler

from sensorbench.adapters.kernels.rocket.convolution import transform
from sensorbench.adapters.kernels.rocket.linear import STRENGTHS, fit_linear, prepare
from sensorbench.adapters.kernels.rocket.random_kernels import draw_minirocket, draw_rocket
from sensorbench.adapters.kernels.rocket.windows import window_features
from tests.adapters import naive
from tests.adapters.kernels.samples import pack, walks

seeds = st.integers(0, 2**31)
widths = st.sampled_from([1, 2, 12, 255])


def check_features(features, series, kernels):
    assert np.all(features >= naive.rocket(series, kernels, 1e-3) - 1e-3)
    assert np.all(features <= naive.rocket(series, kernels, -1e-3) + 1e-3)


@given(seeds, st.integers(1, 40), widths, st.integers(1, 80), st.sampled_from([0, 3, 70]))
def test_rocket_matches_the_twin_in_any_batch(seed, count, width, shortest, extra):
    cases = walks(seed, count, width, shortest, shortest + extra)
    kernels = draw_rocket(12, shortest + extra // 2, width, seed)
    features = transform(pack(cases), kernels)
    for case, row in zip(cases, features, strict=True):
        assert np.array_equal(transform(pack([case]), kernels)[0], row)
    for number in (0, -1):
        check_features(features[number], cases[number], kernels)


@pytest.mark.parametrize("width, shortest, longest", [(1, 1, 5), (3, 20, 60), (1, 500, 530)])
def test_minirocket_matches_the_twin(width, shortest, longest):
    cases = walks(0, 25, width, shortest, longest)
    kernels = draw_minirocket(500, longest, pack(cases), 0)
    features = transform(pack(cases), kernels)
    assert features.shape == (25, 420)
    for number in (0, 11, 24):
        check_features(features[number], cases[number], kernels)


def test_minirocket_thresholds_are_quantiles_of_the_outputs():
    (case,) = walks(0, 1, 3, 100, 100)
    kernels = draw_minirocket(10_000, 100, pack([case]), 0)
    quantiles = np.arange(1, 9997) * (1 + np.sqrt(5)) / 2 % 1
    assert kernels.n_features == 9996
    for k in range(0, len(kernels.lengths), 37):
        own = slice(*kernels.threshold_starts[k : k + 2])
        outputs = naive.convolution(case, kernels, k, padding=4 * kernels.dilations[k])
        assert np.allclose(kernels.thresholds[own], np.quantile(outputs, quantiles[own]), atol=1e-3)


def test_kernels_are_drawn_as_the_paper_says():
    kernels = draw_rocket(6000, 200, 20, seed=0)
    spans = (kernels.lengths - 1) * kernels.dilations
    assert set(kernels.lengths) == {7, 9, 11}
    assert 180 < spans.max() <= 199
    assert np.all((kernels.paddings == 0) | (2 * kernels.paddings == spans))
    assert np.mean(kernels.paddings > 0) == pytest.approx(0.5, abs=0.03)
    assert np.abs(kernels.weights.sum(axis=1)).max() < 1e-5
    assert 0.99 < np.abs(kernels.thresholds).max() <= 1
    subsets = np.split(kernels.channels, kernels.term_starts[1:-1])
    assert all(len(set(subset)) == len(subset) for subset in subsets)
    assert np.ptp(np.bincount(kernels.channels)) < 0.2 * len(kernels.channels) / 20


@given(seeds, widths, st.integers(1, 40))
def test_window_features_match_the_twin(seed, width, length):
    (rows,) = walks(seed, 1, width, 400, 400)
    ends = np.unique(np.random.default_rng(seed).integers(length - 1, 400, 600))
    kernels = draw_rocket(8, length, width, seed, trailing=True)
    features = window_features(rows, ends, length, kernels)
    for number in (0, 17, -1):
        check_features(
            features[number], rows[ends[number] - length + 1 : ends[number] + 1], kernels
        )


def labelled_features(cases, width, n_classes):
    random = np.random.default_rng(cases)
    classes = np.arange(2 * cases) % n_classes
    features = random.normal(size=(2 * cases, 6)) + random.normal(size=(n_classes, 6))[classes]
    features = features @ random.normal(size=(6, width)) + random.normal(5, 1, (2 * cases, width))
    features[:, 0] = 0.3
    return features[:cases].astype(np.float32), classes[:cases], features[cases:].astype(np.float32)


@pytest.mark.parametrize("cases, width, n_classes", [(40, 300, 2), (290, 300, 5), (3, 5000, 3)])
def test_ridge_matches_scikit_learn(cases, width, n_classes):
    train, classes, test = labelled_features(cases, width, n_classes)
    scaler = StandardScaler().fit(train.astype(float))
    ridge = RidgeClassifierCV(STRENGTHS).fit(scaler.transform(train.astype(float)), classes)
    linear = fit_linear(prepare(train), classes, None)
    expected = ridge.decision_function(scaler.transform(test.astype(float))).reshape(cases, -1)
    assert linear.strength == ridge.alpha_
    assert np.allclose(linear.scores(test)[:, -expected.shape[1] :], expected, atol=2e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_many_cases_get_logistic_regression(n_classes):
    train, classes, test = labelled_features(300, 20, n_classes)
    scaler = StandardScaler().fit(train)
    expected = LogisticRegression().fit(scaler.transform(train), classes)
    answers = fit_linear(prepare(train), classes, None).scores(test).argmax(axis=1)
    assert np.mean(answers == expected.predict(scaler.transform(test))) > 0.99


def test_ridge_bears_equal_cases_with_different_labels():
    train, classes, test = labelled_features(30, 4000, 2)
    train, classes = np.concatenate([train, train[:5]]), np.append(classes, 1 - classes[:5])
    scaler = StandardScaler().fit(train.astype(float))
    ridge = RidgeClassifierCV([1e-3]).fit(scaler.transform(train.astype(float)), classes)
    scores = fit_linear(prepare(train), classes, 1e-3).scores(test)[:, 1]
    assert np.allclose(scores, ridge.decision_function(scaler.transform(test)), atol=0.01)
