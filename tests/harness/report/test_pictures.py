import base64
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorbench.adapters import detector
from sensorbench.adapters.alarms.incidents import IncidentLog
from sensorbench.harness.errors import UsageError
from sensorbench.harness.predict import pictures
from sensorbench.harness.report.pictures.from_detector import picture
from tests.harness.helpers import plant_rows


def machine(count, seed):
    """The plant, with a sensor that follows nothing, a meter and a door."""
    generator = np.random.default_rng(seed)
    return plant_rows(count, seed).assign(
        room=generator.normal(20, 1, count),
        meter=np.cumsum(generator.uniform(4, 6, count)) + 1e6 * seed,
        door=np.where(np.arange(count) % 7, "shut", "open"),
    )


@pytest.fixture(scope="module")
def model():
    return detector("z-score").fit(machine(600, 0))


def drawn(model, rows, span, *sensors):
    return picture(model, rows, model.report(rows), span, sensors)


def test_a_sensor_is_expected_to_read_what_it_would_have_without_the_fault(model):
    healthy = machine(700, 1)
    rows = healthy.copy()
    rows.loc[500:529, ["level", "heat"]] += 30
    found = drawn(model, rows, (500, 530), "level")
    level, heat = found.sensors
    assert [(s.name, s.is_named) for s in found.sensors] == [("level", True), ("heat", False)]
    assert (found.clock, found.span, found.times[0]) == ("rows", (500, 529), 440)
    for sensor in (level, heat):
        truth = healthy[sensor.name].to_numpy()[440:560]
        assert sensor.basis == "other sensors"
        assert sensor.readings == pytest.approx(rows[sensor.name][440:560].tolist(), abs=1e-6)
        assert np.mean(((sensor.low < truth) & (truth < sensor.high))[:60]) > 0.9
        assert np.abs(np.add(sensor.low, sensor.high) / 2 - truth).max() < 30 / 10
        assert np.subtract(sensor.high, sensor.low).max() < 1.5 * truth.std()


def test_without_a_good_fit_the_band_is_that_of_training_and_says_so(model):
    rows = machine(700, 1)
    room, meter, door = drawn(model, rows, (500, 530), "room", "meter", "door").sensors
    assert room.basis == "training"
    assert (room.low[0], room.high[0]) == pytest.approx((17.5, 22.5), abs=0.4)
    assert meter.is_counter and meter.readings == pytest.approx(
        rows.meter.diff()[440:560].tolist(), 1e-4
    )
    assert [door.words[int(code)] for code in door.readings] == rows.door[440:560].tolist()


def test_a_long_span_keeps_its_extremes_and_their_times(model):
    rows = machine(20_000, 2)
    rows.loc[12_345, "room"], rows.loc[7000, "room"] = 90, -50
    rows.index = pd.to_datetime(1.7e9 + np.arange(20_000), unit="s")
    found = drawn(model, rows, (2000, 19_000), "room")
    readings = found.sensors[0].readings
    assert len(found.times) < 800 and found.clock == "seconds"
    assert found.times[np.argmax(readings)] == 1.7e9 + 12_345
    assert found.times[np.argmin(readings)] == 1.7e9 + 7000


@settings(max_examples=15)
@given(st.integers(2000, 18_000), st.integers(1, 400), st.integers(1, 400))
def test_thinning_keeps_the_length_of_each_alarm_and_gap(model, start, alarm, gap):
    rows, seconds = machine(20_000, 2), 1.7e9 + np.arange(20_000.0)
    rows.loc[start + 1 : start + gap, "room"] = np.nan
    seconds[start:] += 600
    rows.index = pd.to_datetime(seconds, unit="s")
    answers = pd.DataFrame({"score": 0.0, "alarm": 0}, range(20_000))
    answers.loc[start : start + alarm - 1, "alarm"] = 1
    found = picture(model, rows, answers, (1000, 19_000), ["room"])
    lengths = np.diff(found.times)  # each value is drawn up to the next
    assert lengths @ found.alarms[:-1] == alarm and len(lengths) < 800
    assert lengths @ [each is None for each in found.sensors[0].readings[:-1]] == gap
    assert [found.times[place] for place in found.breaks] == [seconds[start - 1]]


def test_every_other_sensor_comes_along_with_its_extremes(model):
    rows = machine(3000, 2)
    rows.loc[1234, "power"] += 9
    found = drawn(model, rows, (500, 2500), "flow", "level", "heat")
    others = {each.name: each for each in found.others}
    assert others.keys() == {"power", "room", "meter", "door"}
    power = others["power"]
    highs = power.least + power.step * np.frombuffer(base64.b64decode(power.high), np.uint8)
    assert highs.max() == pytest.approx(rows.power[1234])
    assert found.times[highs.argmax()] <= 1234 < found.times[highs.argmax() + 1]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 149),
    st.integers(1, 150),
    st.sampled_from([np.nan, np.inf, 1e99, 1e-300, 0.0]),
    st.slices(150),
)
def test_any_span_of_any_readings_gives_json_with_a_value_for_each_time(
    model, start, length, cell, spoilt
):
    rows = machine(150, 3)
    rows.iloc[spoilt, :2] = cell
    found = drawn(model, rows, (start, min(start + length, 150)), "flow", "no such sensor")
    json.dumps(found.to_json(), allow_nan=False)
    assert found.times[0] <= found.span[0] <= found.span[1] <= found.times[-1]
    series = [each for sensor in found.sensors for each in (sensor.readings, sensor.low)]
    assert {len(each) for each in (found.scores, found.alarms, *series)} == {len(found.times)}


def album_of(model, rows, batch, path):
    album, stream, log = pictures.Album(path, "pump"), model.stream(), IncidentLog()
    photographer = album.follow(model, "new.csv")
    for start in range(0, len(rows), batch):
        answers = stream.answers(part := rows[start : start + batch])
        report = answers.report(stream.channels, part.index)
        photographer.add(part, report, log.follow(part.index, answers))
    photographer.close(log.finish())
    album.write()
    return path.read_text()


def test_rows_that_trickle_in_give_the_same_pictures_and_the_strongest_stay(
    model, tmp_path, monkeypatch
):
    rows = machine(4000, 4)
    for start, size in ((300, 900), (1500, 40), (2500, 3000), (3995, 2000)):
        rows.loc[start : start + 4, "room"] += size
    monkeypatch.setattr(pictures, "MOST_PICTURES", 3)
    whole = album_of(model, rows, 4000, tmp_path / "whole.html")
    monkeypatch.setattr(pictures, "LONGEST_INCIDENT", 300)
    assert album_of(model, rows, 37, tmp_path / "pieces.html") == whole
    assert f"{len(model.incidents(rows))} incidents. The 3 with the highest peaks" in whole
    shown = [f"<dd>row {start}</dd>" in whole for start in (300, 1500, 2500, 3995)]
    assert shown == [True, False, True, True]


@pytest.mark.parametrize("name", ["new.csv", "absent/pictures.html"])
def test_pictures_never_take_the_place_of_data(tmp_path, name):
    with pytest.raises(UsageError, match="--pictures"):
        pictures.Album(tmp_path / name, "pump")
    assert list(tmp_path.iterdir()) == []
