"""A stream answers as the whole recording does, and a fixed model by its threshold alone."""

from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorbench.adapters import ModelError, detector, load_model
from tests.adapters.plant import plant, timed


@cache
def fitted(name, **parameters):
    return detector(name, false_alarm_rate=0.001, **parameters).fit(plant(3000, 0))


@pytest.mark.parametrize("name", ["auto", "lof"])
def test_a_fixed_model_alarms_for_as_long_as_the_score_is_high(name):
    rows = plant(1200, 1)
    rows.loc[300:, "b"] += 8
    model = fitted(name, adapt=False)
    report = model.report(rows)
    assert (report["alarm"] == (report["score"] > model.threshold_)).all()
    assert report["alarm"][300:].all()
    assert set(report["changed"]) == {""}
    resumed = model.decision_function(rows[1100 - model.context_rows :])[-100:]
    np.testing.assert_allclose(resumed, report["score"][1100:], rtol=1e-3)


@pytest.mark.parametrize("name", ["pca-median", "lof", "dtw", "forecast"])
def test_adapting_leaves_a_named_methods_scores_alone(name):
    rows = plant(400, 1)
    rows.loc[100:, "b"] += 8
    scores = [fitted(name, adapt=adapt).report(rows)["score"] for adapt in (True, False)]
    pd.testing.assert_series_equal(*scores)


@pytest.mark.parametrize("name", ["auto", "lof"])
def test_adapt_can_be_switched_on_a_fitted_model(name):
    rows = plant(400, 1)
    rows.loc[100:, "b"] += 8
    switched = detector(name, false_alarm_rate=0.001).fit(plant(3000, 0)).set_params(adapt=False)
    pd.testing.assert_frame_equal(switched.report(rows), fitted(name, adapt=False).report(rows))


def test_ready_waits_for_the_window():
    assert fitted("z-score").report(plant(5, 1))["ready"].tolist() == [1] * 5
    ready = fitted("lof", window=4, smoothing=3).report(plant(8, 1))["ready"]
    assert ready.tolist() == [0] * 5 + [1] * 3


def eventful(seed):
    rows = plant(700, seed).assign(gear=100.0, power=1.0).round(3)
    rows["total"] = np.random.default_rng(seed).random(700).cumsum()
    return timed(rows)


@cache
def equipped(name):
    return detector(name, running="power", direction={"a": "up"}, smoothing=2).fit(eventful(0))


@settings(max_examples=8)
@given(st.sampled_from(["auto", "lof"]), st.lists(st.integers(0, 650), max_size=12))
def test_any_chunks_and_a_restored_stream_give_the_same_report(name, cuts):
    rows = eventful(1)
    rows.iloc[100:, 1] += 9
    rows.iloc[300:330, 4] += 9
    rows.iloc[200:, 6] = 99
    rows.iloc[400:420, 7] = 0
    rows.iloc[450:, 2] = rows.iloc[450:, 2].round()
    rows = rows.drop(rows.index[500:550])
    model, parts = equipped(name), []
    stream = model.stream()
    for start, stop in pairwise([0, *sorted(cuts), len(rows)]):
        parts.append(stream.report(rows[start:stop]))
        stream = model.stream(stream.save())
    joined = pd.concat([part for part in parts if len(part)])
    pd.testing.assert_frame_equal(joined, model.report(rows), rtol=1e-4, check_freq=False)


def test_rows_that_were_only_scored_are_followed_too():
    rows = plant(500, 1)
    rows.loc[100:, "b"] += 10
    rows.loc[400:, "e"] += 10
    stream = fitted("lof").stream()
    for row in rows[:300].to_numpy():
        stream.update(row)
    pd.testing.assert_frame_equal(stream.report(rows[300:]), fitted("lof").report(rows)[300:])


def test_a_streams_state_does_not_grow_and_fits_only_its_model():
    stream = fitted("auto").stream()
    stream.update(plant(100, 1))
    size = len(stream.save())
    stream.update(plant(5000, 2))
    assert len(stream.save()) == size
    with pytest.raises(ModelError, match="another model"):
        fitted("lof").stream(stream.save())
    with pytest.raises(ModelError, match="damaged"):
        fitted("auto").stream(stream.save()[:500])


def test_a_saved_model_follows_as_it_did(tmp_path):
    rows = eventful(1)
    rows.iloc[100:, 1] += 9
    equipped("auto").save(tmp_path / "model")
    pd.testing.assert_frame_equal(
        load_model(tmp_path / "model").report(rows), equipped("auto").report(rows)
    )
