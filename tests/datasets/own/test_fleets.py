from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import DataError, load

LEVELS = {"P01": 10, "P02": 100, "P03": 1000}
TIMES = pd.date_range("2026-03-27", periods=96, freq="h")


def rows_of(level):
    noise = np.random.default_rng(level).normal(size=(len(TIMES), 2)).round(2)
    return pd.DataFrame({"time": TIMES, "flow": level + noise[:, 0], "heat": 50 + noise[:, 1]})


WIDE = pd.concat(rows_of(level).assign(asset=name) for name, level in LEVELS.items())
LONG = WIDE.melt(["time", "asset"], var_name="tag")


@pytest.fixture
def saved(tmp_path):
    def saved(files, settings=""):
        for name, content in (files | {"dataset.yaml": settings}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text)
        return load(tmp_path)

    return saved


def levels(dataset):
    return {
        unit.name: [round(pd.concat(r.rows for r in part).flow.mean(), -1) for part in parts]
        for unit in dataset.units
        for parts in [(unit.train, unit.test)]
    }


def anomalous(dataset):
    """Each machine's anomalous times, as text."""
    return {
        unit.name: [
            f"{pd.Timestamp(time, unit='s'):%d %H}"
            for each in (*unit.train, *unit.test)
            for time in each.times[each.labels == 1]
        ]
        for unit in dataset.units
    }


RIGHT = {name: [level, level] for name, level in LEVELS.items()}


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (WIDE, ""),
        (WIDE.sort_values("time").rename(columns={"asset": "Pump ID"}), ""),
        (WIDE.drop(columns="time").rename(columns={"asset": "unit"}), ""),
        (WIDE.rename(columns={"asset": "where"}), "unit: where"),
        (LONG, ""),
        (LONG.sample(frac=1, random_state=0).assign(unit="bar"), ""),
        (LONG, "group: asset\nsplit: {test: 25%}"),
        (WIDE.assign(asset=np.where(WIDE.index % 9, WIDE.asset, WIDE.asset.str.lower()))[1:], ""),
    ],
)
def test_a_column_makes_a_unit_of_each_machine(saved, table, settings):
    dataset = saved({"log.csv": table}, settings)
    assert {name.upper(): own for name, own in levels(dataset).items()} == RIGHT
    assert dataset.channels == ["flow", "heat"]
    assert all(len(unit.test[0]) == 24 for unit in dataset.units)


@pytest.mark.parametrize(
    "patterns",
    [
        ("{}/train.csv", "{}/test.csv"),
        ("site/{}/train/a.csv", "site/{}/test/b.csv"),
        ("train/{}/a.csv", "test/{}/b.csv"),
        ("train/{}.csv", "test/{}.csv"),
        ("{}_train.csv", "{}_test.csv"),
        ("{}-2026-03.csv", "{}-2026-04.csv"),
        ("{}/march.csv", "{}/april.csv"),
    ],
)
def test_so_does_a_folder_or_a_file(saved, patterns):
    files = {p.format(name): rows_of(level) for name, level in LEVELS.items() for p in patterns}
    dataset = saved(files)
    assert (dataset.task, levels(dataset), dataset.reading["unit"]) == ("detection", RIGHT, "unit")


@pytest.mark.parametrize(
    ("names", "settings", "units"),
    [
        (["train/north", "train/south", "test/north", "test/south"], "", 2),
        (["north", "south"], "unit: file", 2),
        (["north/a", "south/a"], "unit: folder", 2),
        (["north", "south"], "", 1),
        (["train/monday", "train/friday", "test/monday", "test/friday"], "", 1),
        (["train/run1", "train/run2", "test/run1", "test/run2"], "", 1),
        (["train/pump1", "train/pump2", "test/pump3"], "", 1),
        (["pump1", "pump2"], "unit: none", 1),
    ],
)
def test_runs_of_one_machine_are_no_fleet(saved, names, settings, units):
    assert len(saved({f"{name}.csv": rows_of(10) for name in names}, settings).units) == units


@pytest.mark.parametrize(
    "table",
    [
        rows_of(10).assign(pump=["on"] * 50 + ["off"] * 46),
        rows_of(10).assign(motor=[1500] * 50 + [900] * 46),
        LONG.rename(columns={"asset": "device"}),
        WIDE.assign(label=["walk", "sit", "sit"] * 96),
    ],
)
def test_states_devices_of_a_home_and_classes_make_no_fleet(saved, table):
    dataset = saved({"log.csv": table})
    assert len(dataset.units) == 1 and "unit" not in dataset.reading


def test_machines_keep_their_names_and_their_own_sensors(saved):
    table = WIDE.assign(machine=WIDE.asset.str.replace("P", "0")).drop(columns="asset")
    files = {f"{name}.csv": own for name, own in table.groupby("machine")}
    files["002.csv"] = files["002.csv"].drop(columns="heat")
    channels = {unit.name: list(unit.test[0].rows) for unit in saved(files).units}
    assert channels == {"001": ["flow", "heat"], "002": ["flow"], "003": ["flow", "heat"]}


def test_machines_that_cannot_train_or_test_are_named(saved):
    files = {"train/a.csv": WIDE[WIDE.asset != "P03"], "test/b.csv": WIDE[WIDE.asset != "P01"]}
    dataset = saved(files)
    assert [(unit.name, len(unit.test)) for unit in dataset.units] == [("P01", 0), ("P02", 1)]
    notes = "\n".join(dataset.notes)
    assert "left out 'P03'" in notes and "no test rows for 'P01'" in notes
    with pytest.raises(DataError, match=r"b\.csv: has no column 'heat'"):
        saved(files | {"test/b.csv": WIDE.drop(columns="heat")})


def hours(day, first=0, last=23):
    return [f"{day} {hour:02}" for hour in range(first, last + 1)]


@pytest.mark.parametrize(
    ("log", "settings", "expected"),
    [
        ("Pump,start,end\np02,2026-03-28 05:00,2026-03-28 07:00", "", hours(28, 5, 7)),
        ("asset,start,end\nP02,2026-03-28,2026-03-29", "", hours(28) + hours(29)),
        ("asset,date\nP02,28.03.2026", "", hours(28)),
        ("asset,start,end\nP02,2026-03-28 22:00,2026-03-28", "", hours(28, 22)),
        ("asset,start,end\nP02,2026-03-28,", "lead: 2 h", hours(27, 22) + hours(28)),
        ("asset,time,lead\nP02,2026-03-28 05:00,3h", "lead: 1 h", hours(28, 2, 5)),
    ],
)
def test_a_period_names_its_machine_and_a_date_is_a_whole_day(saved, log, settings, expected):
    dataset = saved({"log.csv": LONG, "work.csv": log}, f"periods: work.csv\n{settings}")
    labelled = [unit for unit in dataset.units if unit.train[0].labels is not None]
    assert len(labelled) == 3
    for unit in dataset.units:  # No fault lies in the last quarter, which so has no labels.
        marks = unit.train[0]
        found = [f"{pd.Timestamp(time, unit='s'):%d %H}" for time in marks.times[marks.labels == 1]]
        assert found == (expected if unit.name == "P02" else [])


def test_a_whole_day_is_one_of_the_local_clock_and_may_be_for_several(saved):
    table = WIDE.assign(time=WIDE.time.dt.tz_localize("UTC"))
    log = (
        'asset,start,end\n"P01, P03",2026-03-29,2026-03-29\nall,2026-03-30 20:00Z,2026-03-30 20:00Z'
    )
    found = anomalous(
        saved({"log.csv": table, "work.csv": log}, "periods: work.csv\ntimezone: Europe/Rome")
    )
    short_day = ["28 23", *hours(29, 0, 21)]
    assert found == {"P01": [*short_day, "30 20"], "P02": ["30 20"], "P03": [*short_day, "30 20"]}


def test_ignored_rows_neither_train_nor_count(saved):
    log = (
        "asset,start,end,label\nP01,2026-03-28,2026-03-28,ignore\nP09,2020-01-01,2020-01-02,ignore\n"
        "P01,2026-03-30 10:00,2026-03-30 12:00,Ignored\nP01,2026-03-30 09:00,2026-03-30 10:00,leak"
    )
    dataset = saved({"log.csv": WIDE, "work.csv": log}, "periods: work.csv")
    first, second, _ = dataset.units
    assert [[len(each) for each in part] for part in (first.train, first.test)] == [
        [24, 24],
        [10, 11],
    ]
    assert anomalous(dataset)["P01"] == ["30 09"] and not second.test[0].labels.any()
    with pytest.raises(DataError, match=r"row 2, column 'asset': 'P2' is no machine.*mean 'P02'"):
        saved({"work.csv": "asset,date\nP2,2026-03-28"}, "periods: work.csv")


def test_the_servers_of_smd_load_as_they_lie(data_dir):
    own, known = load(Path(data_dir, "field", "smd")), load("smd", data_dir)
    assert {unit.name for unit in own.units} == {unit.name for unit in known.units}
    for unit in known.units:
        [same] = [each for each in own.units if each.name == unit.name]
        assert np.array_equal(same.train[0].rows, unit.train[0].rows)
        assert np.array_equal(same.test[0].labels, unit.test[0].labels)
