"""Models that take their rows as a series are run as written, live or offline."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sensorbench.adapters import ModelError, RowDetector, check_model, detector, saving
from sensorbench.adapters.bridges import wrap
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS

GENERATOR = np.random.default_rng(0)
TRAIN, TEST = GENERATOR.normal(size=(400, 3)), GENERATOR.normal(size=(300, 3))
TEST[150:170, 1] += 8


def size(rows):
    return pd.Series(np.abs(rows).sum(axis=1))


def centred(rows, window=21):
    return size(rows).rolling(window, center=True, min_periods=1).mean()


def centred_only_if_long(rows):
    return centred(rows, 301) if len(rows) > 301 else size(rows)


def in_blocks(rows):
    return size(rows).groupby(np.arange(len(rows)) // 64).transform("mean")


def standardised(rows):
    return size(rows) / size(rows).std()


def cumulative(rows):
    return size(rows).expanding().mean()


def noisy(rows):
    return size(rows) + np.random.random(len(rows))  # noqa: NPY002


def trailing(rows, window=30):
    return size(rows).rolling(window, min_periods=1).mean()


def fading(rows):
    return size(rows).ewm(alpha=0.1).mean()


def without_opening(rows):
    return size(rows).rolling(30).mean()


def with_borrowed_opening(rows):
    scores = np.convolve(size(rows), np.ones(30), "valid")
    return np.r_[np.full(29, scores[0]), scores]


class Centred:
    def fit(self, rows):
        self.seen = rows

    def decision_function(self, rows):
        return centred(rows).to_numpy()


class CentredOnOurBase(RowDetector):
    def fit_rows(self, rows):
        pass

    def score_rows(self, rows):
        return centred(rows).to_numpy()


@pytest.mark.parametrize(
    "function", [centred, centred_only_if_long, in_blocks, standardised, cumulative]
)
def test_a_function_that_needs_the_whole_series_is_offline_and_gives_its_own_scores(function):
    model = wrap(function).fit(TRAIN)
    test = np.r_[TEST, TEST]
    assert model.offline and "Offline" in model.scoring_notes()[0]
    np.testing.assert_allclose(model.decision_function(test), function(test))
    with pytest.raises(ModelError, match="offline"):
        model.stream()


@pytest.mark.parametrize("model", [wrap(Centred()), CentredOnOurBase()])
def test_a_class_that_looks_ahead_gets_a_long_recording_whole(model):
    test = GENERATOR.normal(size=(CHUNK_CELLS // 3 + 50, 3))
    assert model.fit(TRAIN).offline
    np.testing.assert_allclose(model.decision_function(test), centred(model.scaler_(test)))


def test_a_model_of_series_learns_from_all_rows_in_their_order():
    train = GENERATOR.normal(size=(10_500, 2))
    model = wrap(Centred()).set_params(screen=False).fit(train, calibrate=False)
    np.testing.assert_array_equal(model.estimator_.seen, model.scaler_(train))


def test_an_offline_model_raises_incidents_names_their_cause_and_is_stored():
    model = wrap(centred).fit(pd.DataFrame(TRAIN, columns=list("abc")))
    loaded = saving.loads(saving.dumps(model), saving.own_types(model))
    report = loaded.report(pd.DataFrame(TEST, columns=list("abc")))
    assert loaded.offline and report.alarm[145:150].all()  # before the fault begins
    assert set(report.cause[155:170]) - {""} == {"b"}
    assert not {"causal", "streams"} & set(check_model(Centred))


def test_a_model_that_scores_at_random_is_seeded():
    first, again, other = (
        wrap(noisy).set_params(random_state=seed).fit(TRAIN).decision_function(TEST)
        for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize(
    ("function", "opening"),
    [(trailing, 0), (fading, 0), (without_opening, 29), (with_borrowed_opening, 29)],
)
def test_a_function_that_looks_back_runs_live_with_its_own_scores(function, opening):
    model = wrap(function).fit(TRAIN)
    first = model.stream()
    parts = [first.update(TEST[row : row + 1]) for row in range(5)] + [first.update(TEST[5:160])]
    streamed = np.concatenate([*parts, model.stream(first.save()).update(TEST[160:])])
    assert not model.offline and bool(model.scoring_notes()) == bool(opening)
    np.testing.assert_allclose(streamed[opening:], function(TEST)[opening:], rtol=1e-4)
    np.testing.assert_allclose(streamed, model.decision_function(TEST), rtol=1e-4)


@settings(max_examples=10, phases=[Phase.generate])
@given(st.integers(1, 400), st.integers(0, 200))
def test_any_look_ahead_is_found_and_any_memory_is_kept(behind, ahead):
    def shifted(rows):
        return trailing(rows, behind) + size(rows).shift(-ahead, fill_value=0)

    model = wrap(shifted).fit(TRAIN, calibrate=False)
    assert model.offline == (ahead > 0)
    assert model.offline or model.reach_.earlier >= behind - 1
    np.testing.assert_allclose(model.decision_function(TEST), shifted(TEST))


def test_the_pipelines_window_and_smoothing_keep_the_contract_on_a_series():
    assert "streams" in check_model(wrap(trailing).set_params(window=3, smoothing=4))


def test_a_function_gets_its_training_rows_every_channel_and_its_own_parameters():
    def off_level(train, rows, window=1):
        return window * np.abs(rows[:, 2] - train[:, 2].mean())

    train, test = (np.c_[np.full(len(rows), 7.0), 50 + rows] for rows in (TRAIN, TEST))
    np.testing.assert_allclose(
        wrap(off_level).fit(train).decision_function(test), off_level(train, test)
    )
    named = detector(f"{__name__}:trailing", window=5).fit(TRAIN)
    np.testing.assert_allclose(named.decision_function(TEST), trailing(TEST, 5))


@pytest.mark.parametrize("function", [size, centred])
def test_scores_that_fall_for_wild_readings_are_turned_and_the_user_is_told(function):
    model = wrap(lambda rows: -function(rows)).fit(TRAIN)
    np.testing.assert_allclose(model.decision_function(TEST), function(TEST))
    assert "turned" in model.scoring_notes()[-1]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda train, test, labels: 0, r"lambda\(train, test, labels\) is not a detector"),
        (lambda rows: size(rows)[9:], "gave 4,087 scores for 4,096 rows"),
        (lambda rows: rows["flow"], "could not score: IndexError"),
    ],
)
def test_a_function_that_is_no_detector_is_told_why(function, message):
    with pytest.raises(ModelError, match=message):
        wrap(function).fit(TRAIN)
