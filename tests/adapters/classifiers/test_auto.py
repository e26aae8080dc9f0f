import numpy as np
import pytest

from sensorbench.adapters import classifier
from sensorbench.adapters.kernels.rocket.linear import fit_linear, prepare


def cases(count, seed, kind):
    """The classes differ in their level, or in a faint ripple on a wild walk."""
    generator = np.random.default_rng(seed)
    labels, noise = np.arange(count) % 2, generator.normal(size=(count, 1, 60))
    if kind == "level":
        return noise + 1.5 * labels[:, None, None], labels
    ripple = labels[:, None, None] * (-1) ** np.arange(60) * 0.5
    return noise.cumsum(axis=2) + 500 * generator.normal(size=(count, 1, 1)) + ripple, labels


@pytest.mark.parametrize(("kind", "useless_form"), [("level", 1), ("ripple", 0)])
def test_the_vote_goes_to_the_members_that_can_tell_the_classes_apart(kind, useless_form):
    errors = np.zeros(2)
    for seed in range(3):  # So few kernels are lucky now and then.
        model = classifier("auto", n_kernels=336, random_state=seed).fit(*cases(40, 0, kind))
        errors += [min(member.linear_.error for member in form) for form in model.members_]
        assert model.score(*cases(100, 1, kind)) >= 0.95
    assert np.argmax(errors) == useless_form


def test_the_error_is_that_of_leaving_each_case_out():
    classes = np.arange(12) % 2
    design = prepare(np.random.default_rng(0).normal(size=(12, 30)).astype(np.float32))
    features, targets, errors = design.features.astype(float), 2.0 * classes - 1, []
    for case in range(12):
        x, y = np.delete(features, case, axis=0), np.delete(targets, case)
        centred = x - x.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + 5 * np.eye(30), centred.T @ y)
        errors.append((features[case] - x.mean(axis=0)) @ weights + y.mean() - targets[case])
    assert fit_linear(design, classes, 5.0).error == pytest.approx(np.mean(np.square(errors)), 1e-3)
