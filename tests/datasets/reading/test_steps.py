"""`step` on any table, and `waveforms`: the same rows from a file, a pipe and a restarted feed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from sensorbench.adapters import detector
from sensorbench.datasets import DataError, load
from sensorbench.datasets.reading import Layout, Schema, read_table
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.machines import Machines
from sensorbench.datasets.reading.waveforms import feature_names, features
from tests.datasets.reading.test_pipes import piped, read_request

RATE = 10_000
WAVEFORM = Layout(step=0.05, waveforms=("Shake",))


def bearing(seconds, fault_from=np.inf, seed=0):
    """A shaft's two tones in noise. From the fault on, a spall rings 107 times a second."""
    time = np.arange(1, seconds * RATE + 1) / RATE
    shake = np.sin(2 * np.pi * 24.7 * time) + 0.5 * np.sin(2 * np.pi * 49.4 * time)
    shake += np.random.default_rng(seed).normal(0, 0.25, len(time))
    since = time % (1 / 107)
    shake += (time > fault_from) * 1.5 * np.exp(-1200 * since) * np.sin(2 * np.pi * 3100 * since)
    stamps = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.round(time * 1e6), "us")
    return pd.DataFrame({"time": stamps, "shake": shake.round(4), "heat": 40 + np.ceil(time * 2)})


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return path


def test_a_wide_table_has_the_rows_of_the_same_readings_in_a_long_one(tmp_path):
    times = np.cumsum(np.random.default_rng(0).integers(1, 9, 200))
    wide = pd.DataFrame({"time (s)": times, "a": times / 7, "door": np.where(times % 3, "x", "y")})
    wide["label"] = (times == times[90]).astype(int)
    long = wide.melt(["time (s)", "label"], var_name="sensor")
    one, other = (read_table(saved(f, tmp_path / "a.csv"), Layout(step=30)) for f in (wide, long))
    latest = wide.groupby(np.ceil(times / 30) * 30).agg({"a": "last", "label": "max"})
    np.testing.assert_allclose(one.rows["a"], latest["a"])
    assert (list(one.times), list(one.labels)) == (list(latest.index), list(latest["label"]))
    pd.testing.assert_frame_equal(one.rows, other.rows)
    pd.testing.assert_frame_equal(piped(wide.to_csv(index=False), one.schema, [70])[0], one.rows)


def test_a_schema_from_before_wide_steps_keeps_every_row(tmp_path):
    path = saved(bearing(0.1), tmp_path / "a.csv")
    stored = read_table(path, Layout(step=0.05)).schema.to_json()
    del stored["steps"], stored["layout"]["waveforms"]
    assert len(read_table(path, Schema.from_json(stored)).rows) == 1000


def test_the_features_are_those_of_the_textbook():
    time = np.arange(2000) / RATE
    carried = (1 + 0.5 * np.sin(2 * np.pi * 100 * time)) * np.sin(2 * np.pi * 3000 * time)
    wave = 3 + 2 * np.sin(2 * np.pi * 52 * time) + carried
    found = dict(zip(feature_names("v", RATE), features(wave[None])[:, 0], strict=True))
    expected = {
        "v rms": np.sqrt(np.mean(wave**2)),
        "v peak": wave.max(),
        "v kurtosis": stats.kurtosis(wave, fisher=False),
        "v 0-625 Hz": np.sqrt(2),
        "v 625-1250 Hz": 0,
        "v 1250-2500 Hz": 0,
        "v 2500-5000 Hz": carried.std(),
        "v envelope rms": np.abs(signal.hilbert(carried)).std(),
        "v envelope peak": 0.5,
    }
    assert found == pytest.approx(expected, rel=0.01, abs=0.01)
    assert np.isnan(features(np.where(time < 0.05, np.nan, wave)[None])).all()


@pytest.mark.parametrize("is_long", [False, True])
def test_a_file_a_pipe_and_a_restarted_feed_agree(tmp_path, is_long):
    frames = [bearing(0.32, seed=n).assign(pump=f"P{n}", mode="run") for n in (1, 2)]
    frame = pd.concat(frames).sort_values("time", kind="stable")
    if is_long:
        frame = frame.melt(["time", "pump"], var_name="sensor").sort_values("time", kind="stable")
    table = read_table(path := saved(frame, tmp_path / "a.csv"), replace(WAVEFORM, unit="pump"))
    first = frames[0]["shake"].to_numpy()[:3000].reshape(6, 500)
    np.testing.assert_allclose(table.rows["shake rms"][:6], np.sqrt((first**2).mean(axis=1)))
    assert "left out 2 steps with 200 samples or the like, where a whole one has 500" in table.notes

    schema, state, pieces = Schema.from_json(table.schema.to_json()), None, []
    for lines in np.array_split(path.read_text().splitlines(keepends=True), 9):
        feed = Feed(schema, "feed", Machines({"P1": schema.names, "P2": schema.names}, "pump"))
        if state:
            feed.restore(state)
        pieces += feed.lines(lines.tolist()).pieces
        state = feed.save()
    rows = pd.concat(piece.rows for piece in sorted(pieces, key=lambda piece: piece.unit))
    pd.testing.assert_frame_equal(rows.reset_index(drop=True), table.rows)


def test_features_that_were_worked_out_already_are_taken_as_they_are(tmp_path):
    table = read_table(saved(bearing(0.2), tmp_path / "a.csv"), WAVEFORM)
    schema = table.schema.for_model(list(table.rows), ())
    pd.testing.assert_frame_equal(read_request(table.rows, schema), table.rows)
    again = read_table(saved(table.rows, tmp_path / "b.csv"), schema)
    pd.testing.assert_frame_equal(again.rows, table.rows)


def test_what_cannot_be_summarised_is_named(tmp_path):
    path = saved(frame := bearing(0.2), tmp_path / "a.csv")
    for change, cause in [
        ({"step": None}, "need a `step`"),
        ({"step": 0.001}, "has 10 samples in a step"),
        ({"waveforms": ("shak",)}, "did you mean 'shake'"),
        ({"drop": ("time",)}, "`step` needs times"),
    ]:
        with pytest.raises(DataError, match=cause):
            read_table(path, replace(WAVEFORM, **change))
    with pytest.raises(DataError, match="no whole step"):
        read_table(saved(frame[::2], tmp_path / "b.csv"), read_table(path, WAVEFORM).schema)


def test_impacts_at_10_khz_are_one_incident_and_health_is_none(tmp_path):
    frame = bearing(6, fault_from=4.5).drop(columns="heat")
    saved(frame[:30_000], tmp_path / "train/a.csv"), saved(frame[30_000:], tmp_path / "test/a.csv")
    (tmp_path / "dataset.yaml").write_text("step: 20 ms\nwaveforms: shake\n")
    [unit] = load(tmp_path).units
    model, rows = detector("auto").fit(unit.train[0].rows), unit.test[0].rows
    assert (len(rows), len(model.incidents(rows[:75])), len(model.incidents(rows))) == (150, 0, 1)
