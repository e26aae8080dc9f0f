import numpy as np
import pytest

from sensorbench.adapters import classifier
from sensorbench.adapters.classifiers import rocket
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.saving import dumps, loads
from sensorbench.adapters.sharing import trial_cache
from sensorbench.datasets import load

PUBLISHED = {
    "BasicMotions": (0.9750, 1.000),
    "Epilepsy": (0.9638, 0.993),
    "RacketSports": (0.8026, 0.895),
    "GunPoint": (0.9067, 1.000),
    "ItalyPowerDemand": (0.9504, 0.970),
}
"""Accuracies of 1-NN DTW and ROCKET on the archive's own split, from tsml-eval."""
MODELS = {"dtw": {}, "rocket": {"n_kernels": 300}, "minirocket": {"n_kernels": 840}}


def make(name, **parameters):
    return classifier(name, **MODELS[name] | parameters)


def waves(seed, count, width, shortest, longest):
    """(time, channel) cases: rising ramps and falling ones."""
    random = np.random.default_rng(seed)
    labels = np.array(["rising", "falling"])[np.arange(count) % 2]
    cases = [
        np.linspace(-1, 1, n)[:: 1 if label == "rising" else -1, None]
        + random.normal(0, 0.1, (n, width))
        for n, label in zip(random.integers(shortest, longest + 1, count), labels, strict=True)
    ]
    return cases, labels


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_accuracies(name, request):
    bundled = name not in ("Epilepsy", "RacketSports")
    (unit,) = load(f"uea:{name}", None if bundled else request.getfixturevalue("data_dir")).units
    train, test = (
        ([case.rows.to_numpy() for case in part], [case.label for case in part])
        for part in (unit.train, unit.test)
    )
    dtw, convolutions = PUBLISHED[name]
    assert round(classifier("dtw").fit(*train).score(*test), 4) == dtw
    assert classifier("rocket").fit(*train).score(*test) == pytest.approx(convolutions, abs=0.02)
    assert classifier("minirocket").fit(*train).score(*test) > convolutions - 0.06


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("width, shortest, longest", [(1, 2, 4), (3, 5, 90), (255, 12, 12)])
def test_any_lengths_and_widths_are_learnt(name, width, shortest, longest):
    model = make(name).fit(*waves(0, 30, width, shortest, longest))
    assert model.score(*waves(1, 30, width, shortest, longest)) == 1
    unlike = [np.zeros((1, width)), np.zeros((700, width)), np.full((9, width), 1e90)]
    assert set(model.predict(unlike)) <= {"rising", "falling"}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("scaling", ["none", "standard", "per-case"])
@pytest.mark.parametrize("unit, offset", [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_units_and_offsets_beyond_float32_do_no_harm(name, scaling, unit, offset):
    cases, labels = waves(0, 40, 2, 20, 20)
    cases = [case * unit + offset for case in cases]
    model = make(name, scaling=scaling).fit(cases[:20], labels[:20])
    assert model.score(cases[20:], labels[20:]) == 1


@pytest.mark.parametrize("name", MODELS)
def test_an_error_code_in_one_training_case_spoils_no_other(name):
    cases, labels = waves(0, 40, 1, 20, 20)
    cases[3][7] = 9.9e37
    assert make(name).fit(cases[:20], labels[:20]).score(cases[20:], labels[20:]) == 1


@pytest.mark.parametrize("name", MODELS)
def test_answers_ignore_batch_threads_and_saving(name, monkeypatch):
    random = np.random.default_rng(0)
    cases, labels = random.normal(size=(400, 2, 30)), random.integers(4, size=100)
    answers = make(name).fit(cases[:100], labels).predict(cases[100:])
    monkeypatch.setattr("sensorbench.adapters.kernels.compiling._cores", 1)
    model = loads(dumps(make(name).fit(cases[:100], labels)))
    assert len(set(answers)) == 4
    assert [model.predict(case[None])[0] for case in cases[100:]] == answers.tolist()


@pytest.mark.parametrize("name", MODELS)
def test_one_case_one_class_and_still_cases(name):
    still = np.ones((4, 2, 10))
    assert make(name).fit(still[:1], ["a"]).predict(still).tolist() == ["a"] * 4
    assert make(name).fit(still, list("aaab")).predict(still).tolist() == ["a"] * 4


def test_neighbours_vote_and_the_nearer_breaks_a_tie():
    levels = np.array([0.0, 1, 2, 10])[:, None, None] * np.ones(5)
    answers = [
        classifier("dtw", n_neighbors=k).fit(levels, list("baab")).predict(levels[:1] + 0.1)[0]
        for k in (1, 2, 3, 4, 99)
    ]
    assert answers == list("bbabb")


def test_ridge_strengths_share_one_transform(monkeypatch):
    calls, prepare = [], rocket.prepare
    monkeypatch.setattr(rocket, "prepare", lambda features: calls.append(1) or prepare(features))
    cases, labels = waves(0, 20, 2, 30, 30)
    with trial_cache():
        models = [make("rocket", alpha=alpha).fit(cases, labels) for alpha in (None, 1e2, 1e4)]
    assert len(calls) == 1
    alone = make("rocket", alpha=1e4).fit(cases, labels)
    assert np.array_equal(models[-1].linear_.weights, alone.linear_.weights)


@pytest.mark.parametrize(
    "name, parameter, value",
    [
        ("dtw", "band", 10),
        ("dtw", "n_neighbors", 0),
        ("dtw", "warping", "both"),
        ("rocket", "alpha", 0),
        ("rocket", "n_kernels", 2.5),
        ("minirocket", "scaling", "robust"),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises(ModelError, match=parameter):
        make(name, **{parameter: value}).fit(*waves(0, 4, 1, 9, 9))
