"""Columns and names that look like something else: counters, clocks, and each other."""

import json

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import DataError
from sensorbench.datasets.reading import Layout, read_table
from tests.datasets.reading.test_loggers import ROWS, SECONDS, STAMPS, A, B, N, assert_right, each
from tests.datasets.reading.test_pipes import piped, read_request


@pytest.fixture
def write(tmp_path):
    def write(*lines, name="log.csv", encoding="utf-8"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding=encoding)
        return tmp_path / name

    return write


@pytest.mark.parametrize("step", [6, 30, 600])
@pytest.mark.parametrize(("name", "first"), [("time", 0), ("time", 5000), ("timestamp", 0)])
def test_everyday_counts_are_seconds(write, name, first, step):
    seconds = [first + step * n for n in range(N)]
    table = read_table(write(f"{name},a,b", *each("{t},{a},{b}", zip(seconds, A, B, strict=True))))
    assert_right(table, seconds=seconds)
    assert "`time_unit`" in table.notes[0]


@pytest.mark.parametrize(
    ("head", "cell", "unit"),
    [
        (["time,a,b", "ms,V,A"], "{n}", 1e-3),
        (["Time,a,b", "[min],[V],[A]"], "{n}", 60),
        (["Time (hr),a,b"], "{n}", 3600),
        (["time,a,b"], "{n} ms", 1e-3),
    ],
)
def test_a_unit_of_time_counts_wherever_it_stands(write, head, cell, unit):
    path = write(*head, *each(cell + ",{a},{b}"))
    table = read_table(path)
    np.testing.assert_allclose(table.times, np.arange(311, 311 + N) * unit)
    np.testing.assert_array_equal(piped(path.read_text(), table.schema, [99])[1], table.times)


SPREAD_DATES = {
    "year,month,day,hour,minute": "{t.year},{t.month},{t.day},{t.hour},{t.minute}",
    "#YY,MM,DD,hh,mm": "{t:%y,%m,%d,%H,%M}",
    "Day,Month,Year,Time": "{t.day},{t:%b},{t.year},{t:%H:%M}",
    "YEAR,DOY,HR,MN": "{t:%Y,%j,%H,%M}",
    "date,time": "{t:%Y%m%d,%H%M%S}",
    "Date,Time": "{t:%F,%H%M}",
}


@pytest.mark.parametrize("header", SPREAD_DATES)
def test_a_time_in_several_columns_is_joined(write, header):
    path = write(f"{header},a,b", *each(SPREAD_DATES[header] + ",{a},{b}"))
    table = read_table(path)
    assert_right(table)
    rows, times, _ = piped(path.read_text(), table.schema, [99])
    pd.testing.assert_frame_equal(rows, table.rows)
    assert list(times) == SECONDS


def test_a_request_has_its_time_in_several_columns_too(write):
    path = write("year,month,day,hour,a", "2025,3,14,23,1.5", "2025,3,15,0,2.5")
    rows = read_request(pd.read_csv(path), read_table(path).schema)
    assert list(rows) == ["a"]
    assert np.diff(rows.index.total_seconds()).tolist() == [3600]
    assert read_table(path, Layout(drop=("year",))).times is None


@pytest.mark.parametrize(
    "header", ["Year,Month,Day,HR,a", "Year,Month,Day,Min,Max", "time,x,y,mm,dd"]
)
def test_readings_named_like_parts_of_a_date_are_channels(write, header):
    table = read_table(write(header, "2024,3,14,71,80.5", "2025,3,15,68,80.25"))
    assert list(table.rows)[-2:] == header.split(",")[-2:]


COUNTS = np.arange(N)


@pytest.mark.parametrize(
    ("name", "values", "is_channel"),
    [
        ("kwh", 5000 + COUNTS, True),
        ("Stroke (mm)", COUNTS, True),
        ("setpoint", COUNTS % 40, True),
        ("bottles", 700 + COUNTS + COUNTS // 25, True),
        ("compressor", 300.0 * (COUNTS - (COUNTS > 30)), True),
        ("Zeile", 700 + COUNTS, False),
        ("entry_id", COUNTS + COUNTS // 25, False),
        ("since_boot", 300.0 * COUNTS, False),
    ],
)
def test_meters_and_ramps_are_told_from_counters_and_clocks(write, name, values, is_channel):
    lines = each("{t},{a},{b}", zip(STAMPS, values, B, strict=True))
    assert (name in read_table(write(f"time,{name},b", *lines)).rows) == is_channel


@pytest.mark.parametrize("names", [("P", "p"), ("m2", "m²"), ("V+", "V-"), ("T1.1", "T11")])
@pytest.mark.parametrize("second", ["00", "07"])
def test_sensors_with_nearly_one_name_stay_apart(write, names, second):
    one, other = names
    lines = each(f"{{t}},{one},{{a}}\n{{t:%F %R}}:{second},{other},{{b}}")
    path = write("time,sensor,value", *lines)
    rows = read_table(path).rows
    assert set(rows[one].dropna()) == set(A)
    assert set(rows[other].dropna()) == set(B)
    for layout in (Layout(use=(one,)), Layout(drop=(other,))):
        table = read_table(path, layout)
        assert table.rows.to_dict("list") == {one: list(A)}
        assert piped(path.read_text(), table.schema, [99])[0].to_dict("list") == {one: list(A)}


def test_one_sensor_in_two_spellings_is_noted(write):
    lines = each("{t},Flow,{a}", ROWS[:30]) + each("{t},flow,{a}", ROWS[30:])
    table = read_table(write("time,sensor,value", *lines))
    assert table.rows.to_dict("list") == {"Flow": list(A)}
    assert "took 'flow' for the sensor 'Flow'" in table.notes


@pytest.mark.parametrize(("one", "other"), [("P", "p"), ("V+", "V-")])
def test_one_column_does_not_serve_for_two_channels(write, one, other):
    schema = read_table(write(f"{one},{other}", "1.5,2.5")).schema
    with pytest.raises(DataError, match="has no column"):
        read_table(write(f"{one},x", "1.5,2.5"), schema)


@pytest.mark.parametrize("header", ["a Time;a;b Time;b", "Time;a;Time;b"])
def test_signals_go_by_their_own_time_columns(write, header):
    slow = [f"{t};{b}" for t, _, b in ROWS[::2]] + [";"] * (N // 2)
    path = write(header, *map(";".join, zip(each("{t};{a}"), slow, strict=True)))
    table = read_table(path)
    assert table.rows.to_dict("list") == {"a": list(A), "b": list(B[::2].repeat(2))}
    assert list(table.times) == SECONDS
    together = write(header, *each("{t};{a};{t}.02;{b}"), name="new.csv")
    assert_right(read_table(together))
    assert_right(read_table(together, table.schema))
    pd.testing.assert_frame_equal(read_table(path, read_table(together).schema).rows, table.rows)


EPOCH_ROWS = list(zip(map(int, SECONDS), A, B, strict=True))
SIGNALS = {"a": list(zip(SECONDS, A, strict=True)), "b": list(zip(SECONDS, B, strict=True))}
EXPORTS = {
    "markdown.txt": ["| time | a | b |", "|---|---|---|", *each("| {t} | {a} | {b} |")],
    "statistics.csv": ["time,a,b", *each("{t},{a},{b}"), "Min,1,2", "Max,3,4", "Average,2,3"],
    "hwinfo.csv": [
        "Date,Time,a,b,",
        *each("{t:%d.%m.%Y,%T},{a},{b},"),
        "Date,Time,a,b,",
        ",,CPU,Fan,",
    ],
    "ignition.csv": [
        "tagid,intvalue,floatvalue,stringvalue,dataintegrity,t_stamp",
        *each("a,,{a},,192,{t}000\nb,,,{b},192,{t}000", EPOCH_ROWS),
    ],
    "influx.json": {
        "results": [{"series": [{"columns": ["time", "a", "b"], "values": EPOCH_ROWS}]}]
    },
    "prometheus.json": {
        "data": {"result": [{"metric": {"__name__": n}, "values": v} for n, v in SIGNALS.items()]}
    },
    "thingsboard.json": {
        name: [{"ts": 1000 * t, "value": str(value)} for t, value in pairs]
        for name, pairs in SIGNALS.items()
    },
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports(write, name):
    lines = [json.dumps(EXPORTS[name])] if name.endswith(".json") else EXPORTS[name]
    assert_right(read_table(write(*lines, name=name)))


def test_zabbix_items_are_sensors(write):
    lines = each("23,{t},{a},{n}7\n24,{t},{b},{n}9", EPOCH_ROWS)
    assert_right(read_table(write("itemid,clock,value,ns", *lines)), names=("23", "24"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "€", "cost (€)", "Größe", "µS/cm", "m³ (charset=latin1)"])
def test_a_few_signs_among_numbers_are_decoded(write, name, encoding):
    path = write(f"{name},b", "1.5,2.5", encoding=encoding)
    assert list(read_table(path).rows) == [name, "b"]


def test_complex_numbers_are_refused_by_name(tmp_path):
    np.savez(tmp_path / "log.npz", z=A + 1j * B)
    with pytest.raises(DataError, match=r"left out 'z'.*save real numbers"):
        read_table(tmp_path / "log.npz")
