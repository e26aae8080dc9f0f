import subprocess
import sys

import pytest

from sensorbench.datasets import DataError, load, real_or_simulated
from sensorbench.datasets.catalog import CATALOG

TINY_TS = "@classLabel true up down\n@data\n1,2,3:up\n3,2,1:down\n"


@pytest.fixture(autouse=True)
def _empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_set(data_dir, name):
    (data_dir / "uea" / name).mkdir(parents=True)
    for side in ("TRAIN", "TEST"):
        (data_dir / "uea" / name / f"{name}_{side}.ts").write_text(TINY_TS)


def test_our_simulators_and_no_others_end_in_sim():
    assert all(name.endswith("-sim") == (entry.source is None) for name, entry in CATALOG.items())


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("pepper", "datasets fetch pepper"),
        ("swat", "Ask iTrust"),
        ("boat", "No public copy"),
        ("kairos", "datasets fetch kairos"),
        ("smarthome", "datasets fetch smarthome"),
    ],
)
def test_without_files_only_the_suite_gets_the_simulator(name, remedy):
    with pytest.raises(DataError, match=remedy):
        load(name)
    dataset = real_or_simulated(name.upper())
    assert (dataset.name, dataset.simulated) == (f"{name}-sim", True)
    assert remedy in dataset.notes[0]


def test_fault_classes_fall_back_where_there_is_a_simulator():
    assert load("boat-faults").name == "boat-faults-sim"
    with pytest.raises(DataError, match="datasets fetch skab"):
        load("skab-faults")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kairso", "did you mean 'kairos'"),
        ("basicmotions", "did you mean 'uea:BasicMotions'"),
        ("uea:GunPiont", "did you mean 'GunPoint'"),
        ("logs/rig", "no such file or folder"),
        ("", "No dataset or folder is called ''"),
        ("x" * 300, "No dataset or folder"),
    ],
)
def test_a_wrong_name_gets_one_line(name, message):
    with pytest.raises(DataError, match=message) as error:
        load(name)
    assert "\n" not in str(error.value)


def test_the_data_dir_is_the_argument_else_the_variable_else_data(tmp_path, monkeypatch):
    for folder, name in (("data", "One"), ("variable", "Two"), ("argument", "Three")):
        write_set(tmp_path / folder, name)
    assert load("uea:one").name == "uea:One"
    monkeypatch.setenv("SENSORBENCH_DATA", "variable")
    assert load("uea:two").name == "uea:Two"
    assert load("uea:three", "argument").name == "uea:Three"


def test_the_data_dir_goes_before_sktime(tmp_path):
    assert len(load("uea:GunPoint").units[0].train) == 50
    write_set(tmp_path / "data", "GunPoint")
    assert [case.label for case in load("uea:GunPoint").units[0].train] == ["up", "down"]


def test_bundled_sets_load_without_importing_sktime():
    script = (
        "import sys; from sensorbench.datasets import load;"
        "assert len(load('uea:JapaneseVowels').units[0].test) == 370;"
        "assert not {'sktime', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_path_reaches_a_folder_that_has_a_known_name(tmp_path):
    for side in ("train", "test"):
        (tmp_path / "kairos" / side).mkdir(parents=True)
        rows = "".join(f"{n % 7}.5,{int(side == 'test' and n > 40)}\n" for n in range(50))
        (tmp_path / "kairos" / side / "run.csv").write_text("level,label\n" + rows)
    assert load("./kairos").channels == real_or_simulated(tmp_path / "kairos").channels == ["level"]
    assert real_or_simulated("kairos").simulated


def test_real_datasets_take_no_options():
    with pytest.raises(DataError, match="no option 'seed': only simulators"):
        load("uea:GunPoint", seed=1)


def test_a_folder_with_a_known_name_is_pointed_out(tmp_path):
    (tmp_path / "boat").mkdir()
    with pytest.raises(DataError, match=r"write \./boat"):
        load("boat", tmp_path / "data")
