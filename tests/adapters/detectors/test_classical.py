import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis
from scipy.stats import multivariate_normal, spearmanr
from sklearn import covariance, decomposition, ensemble, mixture, neighbors, svm
from sklearn.metrics.pairwise import rbf_kernel

from sensorbench.adapters import ModelError, detector
from sensorbench.adapters.detectors.classical import lof
from sensorbench.adapters.kernels.classical.smo import support_weights
from sensorbench.adapters.sharing import trial_cache

RESIDUAL = ["pca-median", "pca-score", "pca-quantile"]
ALL = [*RESIDUAL, "pca-gaussian", "gmm", "lof", "elliptic-envelope", "isolation-forest", "ocsvm"]


def sensors(count, width=6, seed=0):
    generator = np.random.default_rng(seed)
    loadings = np.random.default_rng(99).normal(size=(2, width))
    return generator.normal(size=(count, 2)) @ loadings + 0.3 * generator.normal(
        size=(count, width)
    )


TRAIN = sensors(600)
TRAIN = (TRAIN - TRAIN.mean(axis=0)) / TRAIN.std(axis=0)  # so that our scaling changes nothing
TEST = sensors(200, seed=1) * np.linspace(0.5, 2, 200)[:, None]


def fitted(name, rows=TRAIN, **parameters):
    return detector(name, **parameters).fit(rows, calibrate=False)


@pytest.mark.parametrize("n_components", [1, 3, 0.9])
def test_residual_criteria_match_scikit_learns_pca(n_components):
    pca = decomposition.PCA(n_components).fit(TRAIN)
    normal, residual = (x - pca.inverse_transform(pca.transform(x)) for x in (TRAIN, TEST))
    low, high = np.percentile(normal, [5, 95], axis=0)
    outside = np.maximum(low - residual, residual - high).clip(0) / (high - low)
    expected = np.linalg.norm(residual, axis=1), np.abs(residual).sum(axis=1), outside.max(axis=1)
    for name, scores in zip(RESIDUAL, expected, strict=True):
        found = fitted(name, n_components=n_components).decision_function(TEST)
        np.testing.assert_allclose(found, scores, atol=1e-9)


@pytest.mark.parametrize("name", RESIDUAL)
def test_a_point_off_the_line_outscores_one_far_along_it(name):
    generator = np.random.default_rng(0)
    line = generator.normal(size=(300, 1)) + 0.05 * generator.normal(size=(300, 2))
    model = detector(name, adapt=False).fit(line)
    assert model.predict([[1, -1], [4, 4]]).tolist() == [1, 0]


def test_rules_replace_the_calibrated_threshold():
    for name, factor, extra in [("pca-median", 2, {"safety_factor": 2}), ("pca-score", 3, {})]:
        model = detector(name, threshold="rule", **extra).fit(TRAIN)
        median = np.median(model.decision_function(TRAIN))
        assert model.threshold_ == pytest.approx(factor * median, rel=0.03)
    assert detector("pca-quantile", threshold="rule").fit(TRAIN).threshold_ == pytest.approx(2)
    model = detector("pca-gaussian", threshold="rule", distance=4, adapt=False).fit(TRAIN)
    assert model.predict(TEST).tolist() == (model.decision_function(TEST) > 4).tolist()
    assert not model.set_params(distance=None).predict(TRAIN).any()


@pytest.mark.parametrize("n_components", [None, 3])
def test_pca_gaussian_is_a_mahalanobis_distance_that_its_parts_add_up_to(n_components):
    model = detector("pca-gaussian", n_components=n_components, n_clusters=1).fit(TRAIN)
    pca = decomposition.PCA(n_components).fit(TRAIN)
    precision = np.diag(1 / pca.explained_variance_)
    expected = [mahalanobis(row, 0 * row, precision) for row in pca.transform(TEST)]
    np.testing.assert_allclose(model.decision_function(TEST), expected, rtol=0.05)
    model.set_params(n_clusters=3).fit(TRAIN)
    np.testing.assert_allclose(model.explain(TEST).sum(axis=1), model.decision_function(TEST))


def test_gmm_finds_the_clusters_that_scikit_learn_finds():
    generator = np.random.default_rng(0)
    centres = 3 * generator.normal(size=(3, 4))
    rows = centres[generator.choice(3, 1200, p=[0.6, 0.3, 0.1])] + generator.normal(size=(1200, 4))
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    model = fitted("gmm", rows, n_components=3)
    theirs = -mixture.GaussianMixture(3, random_state=0).fit(rows).score_samples(rows)
    assert np.abs(model.decision_function(rows) - theirs).mean() < 0.05


def test_gmm_scores_a_true_density():
    model = fitted("gmm", n_components=1, regularisation=1e-9)
    spread = np.cov(TRAIN.T, bias=True) + 0.1 * 6 / 600 * np.eye(6)
    expected = -multivariate_normal(np.zeros(6), spread).logpdf(TEST)
    np.testing.assert_allclose(model.decision_function(TEST), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("count", [1, 20, 70])
def test_lof_matches_scikit_learn_and_ignores_repeats(count):
    theirs = neighbors.LocalOutlierFactor(count, novelty=True).fit(TRAIN).score_samples(TEST)
    ours = fitted("lof", np.tile(TRAIN, (3, 1)), n_neighbors=count).decision_function(TEST)
    np.testing.assert_allclose(ours, -theirs, rtol=1e-6)


def test_trials_of_lof_share_one_search_and_get_the_same_scores(monkeypatch):
    alone = [fitted("lof", n_neighbors=k).decision_function(TEST) for k in (5, 20)]
    searches = []
    monkeypatch.setattr(
        lof.Neighbours, "among", lambda rows, f=lof.Neighbours.among: searches.append(1) or f(rows)
    )
    with trial_cache():
        together = [fitted("lof", n_neighbors=k).decision_function(TEST) for k in (5, 20)]
    np.testing.assert_array_equal(together, alone)
    assert len(searches) == 1


def test_elliptic_envelope_resists_stray_rows_as_scikit_learns_does():
    dirty = TRAIN.copy()
    dirty[:40, 0] += 8
    theirs = covariance.MinCovDet(support_fraction=0.9, random_state=0).fit(dirty)
    ours = fitted("elliptic-envelope", dirty, screen=False)
    np.testing.assert_allclose(ours.decision_function(TEST), theirs.mahalanobis(TEST), rtol=0.15)
    assert ours.decision_function(dirty[:40]).min() > 100


def test_forest_scores_as_scikit_learns_does_on_average():
    theirs = (
        -ensemble.IsolationForest(n_estimators=300, random_state=0).fit(TRAIN).score_samples(TEST)
    )
    ours = fitted("isolation-forest", n_estimators=1000).decision_function(TEST)
    assert np.abs(ours - theirs).mean() < 0.006
    assert spearmanr(ours, theirs).statistic > 0.99


def test_ocsvm_is_the_log_of_scikit_learns_score_and_keeps_rising():
    machine = svm.OneClassSVM(nu=0.1, tol=1e-6).fit(TRAIN)
    expected = -np.log(machine.score_samples(TEST) / machine.dual_coef_.sum())
    model = fitted("ocsvm", nu=0.1)
    np.testing.assert_allclose(model.decision_function(TEST), expected, rtol=1e-4)
    assert np.all(np.diff(model.decision_function(np.outer([10, 100, 1e4], np.ones(6)))) > 0)


@given(
    st.integers(2, 300),
    st.integers(1, 40),
    st.sampled_from([0.001, 0.05, 0.5, 0.99]),
    st.sampled_from([0.01, 1.0, 30.0]),
)
def test_support_weights_give_the_machine_that_libsvm_finds(count, width, nu, sharpness):
    generator, gamma = np.random.default_rng(count), sharpness / width
    points, counts = generator.normal(size=(count, width)), generator.integers(1, 4, count) * 1.0
    weights = support_weights(points, counts, nu, gamma)
    assert np.all((weights >= 0) & (weights <= counts))
    assert weights.sum() == pytest.approx(nu * counts.sum())
    machine = svm.OneClassSVM(nu=nu, gamma=gamma, tol=1e-9).fit(points, sample_weight=counts)
    sums = rbf_kernel(points, gamma=gamma) @ weights
    np.testing.assert_allclose(sums, machine.score_samples(points), rtol=2e-3)


AWKWARD = {
    "one channel": sensors(200, 1),
    "more channels than rows": sensors(30, 255),
    "four distinct rows": np.random.default_rng(0).integers(0, 2, (300, 2)),
    "twins": np.repeat(sensors(200, 2), 2, axis=1),
    "constant in most folds": np.c_[sensors(200, 2), np.arange(200) > 195],
    "all constant": np.ones((50, 2)),
    "tiny units": 1e-15 * sensors(200, 3),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", ALL)
def test_awkward_data_is_quiet_when_normal_and_loud_when_not(name, kind):
    rows = AWKWARD[kind]
    model = detector(name, adapt=False).fit(rows)
    assert model.predict(rows).mean() <= 0.05
    wild = rows[:5] + 50 * (np.ptp(rows) or 1) * np.random.default_rng(0).normal(
        size=rows[:5].shape
    )
    # A forest's score stops rising at the edge of the training rows.
    if name != "isolation-forest":
        assert model.predict(wild).all()
    single = [model.decision_function(row[None])[0] for row in rows[:10]]
    np.testing.assert_allclose(single, model.decision_function(rows)[:10], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", ALL)
def test_every_value_in_the_search_space_fits(name):
    for parameter, values in detector(name).search_space().items():
        for value in values.options:
            scores = fitted(name, TRAIN[:80], **{parameter: value}).decision_function(TEST)
            assert scores[-50:].mean() > scores[:50].mean(), (parameter, value)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("pca-median", "n_components", 1.5),
        ("pca-score", "threshold", "rules"),
        ("gmm", "regularisation", 0),
        ("lof", "n_neighbors", 2.5),
        ("elliptic-envelope", "support_fraction", 0.2),
        ("isolation-forest", "max_samples", 1),
        ("ocsvm", "nu", 1),
        ("ocsvm", "gamma", "auto"),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises(ModelError, match=parameter):
        fitted(name, **{parameter: value})
