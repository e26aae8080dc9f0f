"""One of eight correlated sensors goes wrong. Does the detector notice, and name it?"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import detector
from sensorbench.adapters.builtin_models import DETECTORS

SENSORS = list("abcdefgh")
RESIDUAL = ["pca-median", "pca-score", "pca-quantile"]
QUICK = {"steps": 60, "n_kernels": 200}
ROWS = 60


def plant(count, seed, kind):
    """Return slowly moving sensors of unit variance, driven by one or by three causes."""
    generator = np.random.default_rng(seed)
    loadings = np.ones((1, 8)) if kind == "one" else np.random.default_rng(7).normal(size=(3, 8))
    loadings /= np.linalg.norm(loadings, axis=0)
    causes = generator.normal(size=(len(loadings), count + 4))
    causes = np.array([np.convolve(cause, np.full(5, 5**-0.5), "valid") for cause in causes])
    values = 0.95 * causes.T @ loadings + 0.31 * generator.normal(size=(count, 8))
    return pd.DataFrame(values, columns=SENSORS)


@cache
def fitted(name, kind):
    model = detector(name, adapt=False)
    model.set_params(**{key: QUICK[key] for key in QUICK.keys() & model.get_params().keys()})
    return model.fit(plant(1200, 0, kind))


def outcome(name, kind, fault):
    """Return the share of faulty rows that alarm, and of alarms that blame the right sensor."""
    model = fitted(name, kind)
    lead = model.window + model.smoothing
    count = 5 * ROWS if name == "isolation-forest" else ROWS  # It seldom alarms for one channel.
    alarms, causes, tops = [], [], []
    for seed, sensor in enumerate(SENSORS, 1):
        rows = plant(lead + count, seed, kind)
        rows.loc[lead:, sensor] = fault(rows.loc[lead:, sensor], seed)
        report = model.report(rows)[lead:]
        raised = report["alarm"] == 1
        alarms += raised.tolist()
        causes += (report["cause"][raised] == sensor).tolist()
        tops += (model.explain(rows)[lead:][raised].idxmax(axis=1) == sensor).tolist()
    assert len(causes) >= 5
    return np.mean(alarms), min(np.mean(causes), np.mean(tops))


def shifted(values, seed):
    return values + 5 * (-1) ** seed


def unrelated(values, seed):
    return plant(len(values), 100 + seed, "one")["a"].to_numpy()


# A shift leaves a channel moving with the others, which is all that `sync` looks at.
@pytest.mark.parametrize("name", [e.name for e in DETECTORS if e.name not in ("random", "sync")])
@pytest.mark.parametrize("kind", ["one", "three"])
def test_a_shifted_sensor_is_named(name, kind):
    alarms, named = outcome(name, kind, shifted)
    assert named >= 0.9
    if name in (*RESIDUAL, "gmm", "lof", "elliptic-envelope"):
        assert alarms >= 0.9


@pytest.mark.parametrize("name", [*RESIDUAL, "gmm", "elliptic-envelope"])
@pytest.mark.parametrize("kind", ["one", "three"])
def test_a_sensor_that_only_leaves_its_fellows_is_named(name, kind):
    assert outcome(name, kind, unrelated)[1] >= 0.8


def test_sync_names_a_sensor_that_leaves_its_fellows():
    assert outcome("sync", "one", unrelated)[1] >= 0.8


@pytest.mark.parametrize("name", ["z-score", *RESIDUAL, "pca-gaussian"])
def test_exact_parts_add_up_to_the_score_through_windows_and_smoothing(name):
    model = detector(name, window=3, smoothing=4).fit(plant(300, 0, "three"))
    rows = 2 * plant(40, 1, "three")
    np.testing.assert_allclose(
        model.explain(rows).sum(axis=1)[6:], model.decision_function(rows)[6:]
    )
