import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import DataError, load
from sensorbench.datasets.own.frames import from_frames, read_frames

GENERATOR = np.random.default_rng(0)


def frame(count, start):
    index = pd.date_range(start, periods=count, freq="min")
    columns = {
        "flow": GENERATOR.normal(size=count).round(3),
        "valve": ["open", "shut"] * (count // 2),
    }
    return pd.DataFrame(columns, index)


TRAIN, TEST = frame(60, "2026-01-01"), frame(40, "2026-01-02").assign(label=[0] * 30 + [1] * 10)


def assert_same(dataset, expected):
    (unit,), (wanted,) = dataset.units, expected.units
    for ours, theirs in zip(unit.train + unit.test, wanted.train + wanted.test, strict=True):
        pd.testing.assert_frame_equal(ours.rows, theirs.rows)
        np.testing.assert_array_equal(ours.times, theirs.times)
        np.testing.assert_array_equal(ours.labels, theirs.labels)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: rows.rename_axis("time").reset_index().set_axis(range(5, 5 + len(rows))),
        lambda rows: rows.to_period(),
        lambda rows: rows.convert_dtypes().astype({"valve": "category"}),
    ],
)
def test_frames_give_what_their_files_would(form, tmp_path):
    TRAIN.to_csv(tmp_path / "train.csv", index_label="time")
    TEST.to_csv(tmp_path / "test.csv", index_label="time")
    assert_same(read_frames((form(TRAIN), form(TEST))), load(tmp_path))


def test_one_frame_is_split_as_one_file_is(tmp_path):
    TEST.to_csv(tmp_path / "log.csv", index_label="time")
    assert_same(read_frames(TEST), load(tmp_path / "log.csv"))


def test_a_dict_takes_settings_and_stands_among_other_datasets():
    test = TEST.rename(columns={"label": "broken"})
    given = {
        "name": "pump",
        "train": [TRAIN, TRAIN],
        "test": test,
        "label": "broken",
        "drop": "valve",
    }
    name, dataset = read_frames(["skab", given])
    assert (name, dataset.name, dataset.channels) == ("skab", "pump", ["flow"])
    assert len(dataset.units[0].train) == 2 and dataset.units[0].test[0].labels.sum() == 10
    assert from_frames(given).digest == dataset.digest


def test_columns_without_names_are_channels():
    assert len(from_frames(pd.DataFrame(GENERATOR.normal(size=(40, 3)))).channels) == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([TRAIN, TEST], r"Give \(train, test\)"),
        ({"pump": TRAIN}, "none as 'pump'"),
        ({"train": TRAIN, "test": TEST, "label": TEST.label}, "a setting is a Series"),
        ({"train": TRAIN, "test": TEST, "lable": "x"}, "^data: `lable`.*label"),
        ((TRAIN, TEST.drop(columns="flow")), "^data.test.0.*flow"),
        (TRAIN.assign(spectrum=[[1, 2]] * 60), "'spectrum' holds lists"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(DataError, match=message):
        read_frames(given)
