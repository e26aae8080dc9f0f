import pandas as pd
import pytest

from sensorbench.datasets import DataError, load


def test_a_family_has_a_unit_for_each_folder(tmp_path):
    rows = pd.DataFrame({"step": [1.0, 2.0, 3.0], "flow": [0.5, 0.7, 0.6]})
    folder = tmp_path / "field/tep/plant"
    folder.mkdir(parents=True)
    rows.to_parquet(folder / "train.parquet")
    for name in ("test_a", "test_b"):
        rows.assign(label=[0, 1, 0]).to_parquet(folder / f"{name}.parquet")
    dataset = load("tep", tmp_path)
    [unit] = dataset.units
    assert (unit.name, dataset.simulated, dataset.channels) == ("plant", True, ["step", "flow"])
    assert [list(one.labels) for one in unit.test] == [[0, 1, 0]] * 2


def test_a_time_column_gives_times_and_is_no_channel(tmp_path):
    times = pd.to_datetime([60, 120, 600], unit="s")
    rows = pd.DataFrame({"time": times, "ph": [7.1, 7.3, 7.2]})
    folder = tmp_path / "field/gecco/water"
    folder.mkdir(parents=True)
    rows.to_parquet(folder / "train.parquet")
    rows.assign(label=[0, 1, 0]).to_parquet(folder / "test.parquet")
    dataset = load("gecco", tmp_path)
    [unit] = dataset.units
    assert dataset.channels == ["ph"]
    assert [list(one.times) for one in (*unit.train, *unit.test)] == [[60, 120, 600]] * 2


def test_an_absent_family_says_where_it_comes_from(tmp_path):
    with pytest.raises(DataError, match=r"zhhlee/InterFusion.*train\.parquet.*field/asd"):
        load("asd", tmp_path)


@pytest.mark.parametrize(
    ("name", "units"),
    [("asd", 6), ("batadal", 1), ("msl", 14), ("wells3w", 13), ("femto", 4), ("paderborn", 3)],
)
def test_the_real_families_agree_with_pandas(data_dir, name, units):
    dataset = load(name, data_dir)
    assert (len(dataset.units), dataset.simulated) == (units, name == "batadal")
    for unit in dataset.units:
        for test in unit.test:
            expected = pd.read_parquet(
                data_dir / "field" / name / unit.name / f"{test.name}.parquet"
            )
            assert list(test.labels) == list(expected.pop("label"))
            assert (test.times is None) == ("time" not in expected)
            expected = expected.drop(columns="time", errors="ignore")
            pd.testing.assert_frame_equal(test.rows, expected, check_dtype=False, check_exact=True)


def test_series_in_tsb_ads_layout_may_be_gzipped(tmp_path):
    (tmp_path / "field/tsb-ad-m").mkdir(parents=True)
    rows = pd.DataFrame({"a": [0.5, 0.2, 0.7, 0.1], "Label": [0, 0, 1, 0]})
    rows.to_csv(tmp_path / "field/tsb-ad-m/001_SMD_tr_2_1st_2.csv.gz", index=False)
    [unit] = load("tsb-ad-m", tmp_path).units
    assert (unit.name, list(unit.test[0].labels)) == ("001_SMD_tr_2_1st_2", [1, 0])
