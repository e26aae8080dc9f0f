"""`sensorbench datasets`, but for `fetch`, which is tested beside its server."""

import re

import pytest
from typer.testing import CliRunner
from yaml import safe_load

from sensorbench.datasets import DataError, load
from sensorbench.harness.cli.datasets import app


@pytest.fixture(autouse=True)
def _empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_list_tells_what_is_here_and_what_can_be_had(tmp_path):
    (tmp_path / "data/pepper_csv").mkdir(parents=True)
    (tmp_path / "data/pepper_csv/normal.csv").touch()
    (tmp_path / "data/kairos").mkdir()
    rows = [re.split("  +", line) for line in run("list").splitlines()]
    status = {row[0]: row[2] for row in rows if len(row) == 4}
    expected = {"pepper": "present", "kairos": "fetchable", "swat": "on request"}
    expected |= {"swat-sim": "simulated", "uea:BasicMotions": "present"}
    assert expected.items() <= status.items()
    assert "uea:Tecator" not in status


def test_show_counts_and_draws_a_users_folder_whatever_its_names(tmp_path):
    for side in ("train", "test"):
        (tmp_path / "rig" / side).mkdir(parents=True)
        rows = "".join(
            f"{n + 100 * (n > 30)},{n % 7 or ''},{'ab'[n % 2]},{int(side == 'test' and n >= 40)}\n"
            for n in range(50)
        )
        (tmp_path / "rig" / side / "run.csv").write_text("time,[/red] $\\x$,door,label\n" + rows)
    output = run("show", "rig", "--plot", "rig.svg")
    assert "2: [/red] $\\x$, door" in output
    assert "50 rows in 1 recording; 20.0% anomalous, in 1 event" in output
    assert "16 empty cells, most in [/red] $\\x$ (16); 2 pauses" in output
    assert "[/red] $\\x$" in (tmp_path / "rig.svg").read_text()


def test_show_gives_class_shares_and_credit():
    output = run("show", "uea:BasicMotions")
    assert "4,000 rows in 40 recordings; classes 4: Badminton (25.0%)" in output
    assert "UEA and UCR" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show kairos-sim --plot nowhere/a.svg", "plot cannot be saved"),
        ("show kairos-sim --plot a.svg --unit b", "no unit 'b'. It has 1: all"),
        ("fetch swat-sim", "needs no files"),
        ("fetch swta", "did you mean 'swat'"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(DataError, match=message):
        run(*arguments.split())


def test_smartthings_writes_a_new_csv_in_which_text_stays_text(tmp_path):
    log = "name,time,value\nnote,2020-01-31 10:00:01,=1+1\nt,2020-01-31 10:00:00,-3\n"
    (tmp_path / "log.csv").write_text(log)
    assert (
        run("smartthings", "hall=log.csv", "--out", "home.csv") == "home.csv: 2 rows, 2 sensors\n"
    )
    assert (tmp_path / "home.csv").read_text().splitlines() == [
        "time,hall.note,hall.t",
        "2020-01-31 10:00:00,,-3",
        "2020-01-31 10:00:01,'=1+1,-3",
    ]
    with pytest.raises(DataError, match="exists already"):
        run("smartthings", "log.csv", "--out", "log.csv")
    assert (tmp_path / "log.csv").read_text() == log


LOG = "Date;Time;flow;door;row\n" + "".join(
    f"13.03.2025;06:{n:02}:00;{'9,5' if n == 50 else '1,25'};{'shut' if n else 'open'};{n}\n"
    for n in range(60)
)


def test_show_prints_the_first_rows_and_a_plot_of_each_channel(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    output = run("show", "log.csv")
    assert re.search(r"2025-03-13 06:01:00 +1.25 +shut", output)
    assert f"flow  {'▁' * 36}|{'▁' * 5}█{'▁' * 9}  1.25 to 9.5" in output


@pytest.mark.parametrize("given", ["rig", "rig/log.csv"])
def test_write_saves_settings_that_read_the_same_and_can_be_corrected(tmp_path, given):
    (tmp_path / "rig").mkdir()
    (tmp_path / "rig/log.csv").write_text(LOG)
    before = load(given).digest
    run("show", given, "--write")
    text = (settings := tmp_path / "rig/dataset.yaml").read_text()
    assert {"time": "Time", "day_first": True, "decimal": ","}.items() <= safe_load(text).items()
    assert "row: row numbers" in text and load("rig").digest == before
    settings.write_text(text + "drop: door\n")
    run("show", "rig", "--write")
    assert load("rig").channels == ["flow"] and len(list(settings.parent.iterdir())) == 2


def test_write_keeps_what_the_user_wrote(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    (settings := tmp_path / "dataset.yaml").write_text("# mine\nDay first: yes\n")
    with pytest.raises(DataError, match="exists already"):
        run("show", "log.csv", "--write")
    run("show", ".", "--write")
    assert settings.read_text().startswith("# mine\nDay first: yes\n\n# Inferred")
    assert "\ntime: Time\n" in settings.read_text()
