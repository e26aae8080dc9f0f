"""Inputs explain the other channels, and never raise an alarm."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import ModelError, detector, saving
from tests.adapters.plant import calls, timed

INPUTS = ["speed", "grade", "outside"]
NOISE = pd.Series({"flow": 0.5, "amps": 0.3, "bearing": 0.3})
DAY = 288


def pump(days, seed, warmth=0.0):
    """Return a pump's readings, and what its last three channels would read without noise."""
    generator, count = np.random.default_rng(seed), days * DAY
    speed = generator.choice([800.0, 1100.0, 1400.0], count).repeat(170)[:count]
    grade = generator.choice(["thin", "thick"], count).repeat(530)[:count]
    outside = 5 + np.linspace(0, warmth, count) + 4 * np.sin(2 * np.pi * np.arange(count) / DAY)
    share, weight = speed / 1400, np.where(grade == "thick", 1.2, 1)
    lagged = pd.Series(share).ewm(alpha=0.15, adjust=False).mean()
    truth = pd.DataFrame(
        {
            "flow": 90 * share / weight,
            "amps": 35 * share**2 * weight,
            "bearing": outside + 30 * lagged,
        }
    )
    given = pd.DataFrame({"speed": speed, "grade": grade, "outside": outside})
    rows = given.join(truth + generator.normal(size=truth.shape) * NOISE.to_numpy())
    return timed(rows, "5min"), timed(truth, "5min")


@cache
def fitted(name):
    return detector(name, inputs=INPUTS, false_alarms="1/week").fit(pump(30, 0)[0])


def test_what_is_expected_follows_the_inputs_with_their_lags_into_another_season():
    rows, truth = pump(20, 1, warmth=20)
    rows.iloc[1000:, 4] += 50
    errors = (fitted("z-score").expected(rows)[truth.columns] - truth) / NOISE
    assert errors.abs().mean().max() < 0.4


@pytest.mark.parametrize("name", ["auto", "z-score", "lof"])
def test_faults_are_called_on_their_sensors_and_changeovers_are_not(name):
    rows, truth = pump(40, 2, warmth=20)
    faults = {2000: ("bearing", 4), 5000: ("flow", -5), 9000: ("amps", 3)}
    for row, (channel, size) in faults.items():
        rows.loc[rows.index[row : row + 100], channel] += size
    opened = fitted(name).events(rows).query("kind in ('opened', 'worse')").set_index("row")
    assert len(opened) <= len(faults) + 3  # of the five that the budget allows
    for row, (channel, _) in faults.items():
        first = opened.loc[row : row + 6].iloc[0]
        assert first["channel"] == channel
        assert first["expected"] == pytest.approx(truth[channel][first["time"]], abs=0.5)


def test_an_input_far_outside_training_is_an_advisory():
    rows, _ = pump(10, 3, warmth=30)
    model = fitted("auto")
    events = model.events(rows)
    assert not calls(model, rows)
    first = events.query("channel == 'outside'").iloc[0]
    assert (first["kind"], first["level"]) == ("advisory", 1)
    assert first["reading"] > 13 > 9.01 > first["expected"]


def test_inputs_stream_and_are_saved_with_gaps_in_them():
    rows, _ = pump(2, 4)
    rows.iloc[100:104, [0, 2, 3]] = np.nan
    rows.iloc[300:, 5] += 5
    model = saving.loads(saving.dumps(fitted("auto")))
    stream = model.stream()
    first = stream.report(rows[:102])
    joined = pd.concat([first, model.stream(stream.save()).report(rows[102:])])
    pd.testing.assert_frame_equal(joined, fitted("auto").report(rows), rtol=1e-4, check_freq=False)


def test_a_fault_in_training_does_not_bend_the_fit():
    rows, _ = pump(30, 0)
    rows.iloc[2040:2200, 3] += 60
    new, truth = pump(5, 5)
    expected = detector("z-score", inputs=INPUTS).fit(rows).expected(new)
    assert (expected["flow"] - truth["flow"]).abs().mean() < 0.25


def test_a_note_suggests_likely_inputs():
    (note,) = (each for each in detector("z-score").fit(pump(10, 0)[0]).notes() if "inputs" in each)
    assert "speed" in note and "flow" not in note


@pytest.mark.parametrize(
    ("inputs", "message"),
    [(["sped"], "speed"), ([*INPUTS, *NOISE.index], "none is left"), (3, "list")],
)
def test_bad_inputs_are_refused(inputs, message):
    with pytest.raises(ModelError, match=message):
        detector("z-score", inputs=inputs).fit(pump(2, 0)[0])


def test_neither_a_start_within_a_changeover_nor_a_wild_input_is_a_call():
    rows, _ = pump(10, 6)
    start = np.abs(np.diff(rows["speed"])).argmax() + 2
    rows = rows[start : start + 400].copy()
    rows.iloc[200, 0] = 65_535
    assert not calls(fitted("z-score"), rows)
