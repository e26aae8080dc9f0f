"""The loaders on the published files, against a plain reading of them with pandas."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import DataError, load, real_or_simulated
from sensorbench.datasets.known.download import published_files
from sensorbench.datasets.known.sources import FSDD, KAIROS, NAB, SKAB, SMARTHOME, SP_SW_HAR
from sensorbench.datasets.records import periods


def spans(dataset):
    return [periods(unit.test[0].labels).tolist()[0] for unit in dataset.units]


def week(path):
    table = pd.read_csv(path)
    clock = table.Time.str.split(":", expand=True).astype(float) @ [3600, 60, 1]
    return table.assign(at=table.DayOfWeek * 86_400 + clock).sort_values("at", kind="stable")


def test_kairos_keeps_the_rows_that_its_labels_count(data_dir):
    dataset = real_or_simulated("Kairos", data_dir)
    assert (dataset.name, dataset.simulated) == ("kairos", False)
    assert spans(dataset) == [[50, 150], [60, 190], [58, 141], [58, 191], [100, 211], [100, 331]]
    assert [len(unit.train) for unit in dataset.units] == [2, 3] * 3
    for unit in dataset.units:
        for run in (*unit.train, *unit.test):
            (file,) = data_dir.glob(f"kairos/Campioni_Iniziali/*/{run.name}.csv")
            expected = pd.read_csv(file)
            np.testing.assert_allclose(run.times, expected.pop("Time"), rtol=1e-15)
            pd.testing.assert_frame_equal(run.rows, expected)


def test_kairos_final(data_dir):
    dataset = load("kairos-final", data_dir)
    assert spans(dataset) == [[50, 150], [58, 141], [64, 129]]
    expected = pd.read_csv(data_dir / "kairos/Campione_Finale/Pos/dpPosA.csv")
    pd.testing.assert_frame_equal(dataset.units[2].test[0].rows, expected)


def test_smarthome_trains_on_days_that_the_test_does_not_repeat(data_dir):
    (unit,) = load("smarthome", data_dir).units
    normal = week(data_dir / "smarthome/Data/normal_data.csv").query("DayOfWeek < 3")
    mixed = week(data_dir / "smarthome/LSTM/data_mixed.csv")
    for recording, expected in ((unit.train[0], normal), (unit.test[0], mixed)):
        assert recording.rows.to_dict("list") == expected[
            ["Motion", "Acceleration", "Temperature"]
        ].to_dict("list")
    assert unit.test[0].labels.tolist() == mixed.label.tolist()
    assert unit.train[0].times.max() < unit.test[0].times.min()


def test_smarthome_separate_labels_by_file(data_dir):
    (unit,) = load("smarthome-separate", data_dir).units
    assert len(unit.train[0]) + len(unit.test[0]) == 100_000
    assert [int(run.labels.sum()) for run in unit.test] == [0, 10_000, 10_000]
    assert [round(run.rows.Temperature.mean() / 4) for run in unit.test] == [18, 20, 18]


def test_skab_trains_on_400_rows_whatever_their_labels(data_dir):
    units = {unit.name: unit for unit in load("skab", data_dir).units}
    assert len(units) == 34
    for name, unit in units.items():
        kind, number = name.split("-")
        expected = pd.read_csv(data_dir / f"skab/{kind}/{number}.csv", sep=";")
        rows = pd.concat([unit.train[0].rows, unit.test[0].rows], ignore_index=True)
        pd.testing.assert_frame_equal(rows, expected.iloc[:, 1:9])
        assert unit.train[0].labels is None
        assert unit.test[0].labels.tolist() == expected.anomaly[400:].tolist()
        assert {fault.kind for fault in unit.test[0].faults} == {kind}


def test_skab_faults_holds_out_whole_experiments(data_dir):
    (unit,) = load("skab-faults", data_dir).units
    train, test = ({case.group for case in side} for side in (unit.train, unit.test))
    assert (len(train), len(test), train & test) == (26, 8, set())
    assert {case.label for case in unit.test} == {"valve1", "valve2", "other"}


def test_nab_labels_the_published_periods(data_dir):
    units = {unit.name: unit for unit in load("nab", data_dir).units}
    windows = json.loads((data_dir / "nab/labels/combined_windows.json").read_text())
    for file in data_dir.glob("nab/data/*/*.csv"):
        stamps = pd.read_csv(file, parse_dates=["timestamp"]).timestamp.sort_values()
        expected = sum(stamps.between(*w) for w in windows[f"{file.parent.name}/{file.name}"])
        split = min(750, len(stamps) * 15 // 100)
        assert len(units[file.stem].train[0]) == split
        assert units[file.stem].test[0].labels.tolist() == expected.iloc[split:].tolist()


def test_tsb_ad_by_name_folder_or_file(data_dir):
    dataset = load("tsb-ad", data_dir)
    assert [unit.train[0].rows.shape for unit in dataset.units] == [(1007, 1), (500, 55)]
    assert load(data_dir / "tsb-ad").digest == dataset.digest
    (file,) = data_dir.glob("tsb-ad/002*")
    assert load(file).units[0].test[0].labels.tolist() == pd.read_csv(file).Label[500:].tolist()


def test_sp_sw_har_tests_on_the_last_quarter_of_the_people(data_dir):
    dataset = load("sp-sw-har-next", data_dir)
    (unit,) = dataset.units
    assert (dataset.task, dataset.horizon) == ("labelling", 12)
    assert {run.group for run in unit.test} == {"s10", "s11", "s12"}
    assert {run.group for run in unit.train} == {f"s0{n}" for n in range(1, 10)}
    expected = pd.read_csv(data_dir / "sp-sw-har/s10/s10_01_sp.csv")
    assert unit.test[0].labels.tolist() == expected.label.tolist()
    pd.testing.assert_frame_equal(unit.test[0].rows, expected.iloc[:, :6])


def test_fsdd_holds_out_the_last_speaker(data_dir):
    (unit,) = load("fsdd", data_dir).units
    assert {take.group for take in unit.test} == {"theo"}
    assert (len(unit.train), {take.label for take in unit.test}) == (300, set("0123456789"))
    assert unit.test[0].times[8] == 0.001


def test_uea_set_in_the_data_dir(data_dir):
    (unit,) = load("uea:racketsports", data_dir).units
    assert (len(unit.train), len(unit.test), unit.train[0].rows.shape) == (151, 152, (30, 6))


def test_a_half_present_dataset_is_an_error_and_not_a_simulation(data_dir, tmp_path):
    shutil.copytree(data_dir / "kairos/Campione_Finale", tmp_path / "kairos/Campione_Finale")
    with pytest.raises(DataError, match=r"NM_Data_\.csv is missing.*datasets fetch kairos"):
        real_or_simulated("kairos", tmp_path)


@pytest.mark.parametrize(
    "source", [KAIROS, SMARTHOME, SKAB, NAB, SP_SW_HAR, FSDD], ids=lambda s: s.name
)
def test_the_fetch_list_is_all_that_the_loader_needs(source, data_dir, tmp_path):
    for name in published_files(source):
        link = tmp_path / source.name / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(data_dir / source.name / name)
    assert load(source.name, tmp_path).units
