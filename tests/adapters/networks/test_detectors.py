import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters import ModelError, detector, load_model
from sensorbench.adapters.networks.base import hold_out
from sensorbench.adapters.pipeline.windows import Windows


def waves(count, seed):
    time = np.arange(count)[:, None] * 0.3 + seed
    noise = np.random.default_rng(seed).normal(0, 0.05, (count, 4))
    return pd.DataFrame(np.sin(time + np.arange(4)) + noise, columns=list("abcd"))


@pytest.fixture(scope="module", params=["lstm-ae", "lstm"])
def model(request):
    model = detector(request.param, window=8, hidden=16, steps=100, adapt=False)
    return model.fit(waves(600, 0))


def test_a_channel_that_runs_against_its_rhythm_is_caught(model):
    rows = waves(400, 1)
    rows.loc[300:, "c"] *= -1  # Every value stays in its normal range.
    report = model.report(rows)
    assert report.alarm[20:300].mean() < 0.05
    assert report.alarm[308:].mean() > 0.8


@pytest.mark.parametrize("channel", list("abcd"))
def test_the_channel_that_jumps_is_named(model, channel):
    rows = waves(30, 1)
    rows.loc[29, channel] += 3
    assert model.report(rows).cause[29] == channel


def test_the_parts_add_up_to_the_score(model):
    rows = waves(50, 2)
    np.testing.assert_allclose(
        model.explain(rows).sum(axis=1)[8:], model.decision_function(rows)[8:]
    )


@given(cuts=st.lists(st.integers(0, 40), max_size=6))
def test_chunks_score_as_the_whole_does(model, cuts):
    rows, stream = waves(40, 3).to_numpy(), model.stream()
    chunks = [stream.update(chunk) for chunk in np.split(rows, sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(chunks), model.decision_function(rows), rtol=1e-12)


def test_a_saved_model_gives_the_same_scores(model, tmp_path):
    rows = waves(40, 4)
    scores = model.decision_function(rows)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load_model(tmp_path / "model").decision_function(rows), scores)


@pytest.mark.parametrize(("name", "count"), [("lstm", 300), ("lstm", 600), ("lstm-ae", 600)])
def test_few_noisy_rows_give_a_threshold_near_the_normal_quantile(name, count):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(3000, 1)) + 0.2 * generator.normal(size=(3000, 4))
    model, fresh = detector(name, adapt=False).fit(rows[:count]), rows[count:]
    median, high, higher = np.quantile(model.decision_function(fresh), [0.5, 0.99, 0.999])
    fresh[1000:1060, 1] += 10
    assert model.typical_score_ == pytest.approx(median, rel=0.25)
    assert 1 / 2 < model.threshold_ / high < 2
    assert model.predict(fresh)[1000:1060].mean() > 0.8
    # An incident lasts about ten rows, so the same rate allows a tenth as many high scores.
    assert 1 / 2 < model.set_params(adapt=True, false_alarm_rate=0.01).threshold_ / higher < 2.5
    assert model.predict(fresh)[1000:1060].any()


def test_held_out_windows_share_no_row_with_training_windows():
    training, held_out = hold_out(Windows.over([np.arange(1000.0)[:, None]], 10))
    assert len(held_out) == pytest.approx(100, abs=2)
    assert len(training) > 800
    assert not np.intersect1d(training.blocks(), held_out.blocks()).size


@pytest.mark.parametrize(
    "wrong", [{"hidden": 0}, {"steps": 0}, {"batch_size": 1.5}, {"learning_rate": -1.0}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ModelError, match=next(iter(wrong))):
        detector("lstm-ae", **wrong).fit(waves(100, 0))
