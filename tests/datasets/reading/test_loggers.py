"""Files as loggers, historians and databases write them, each with its right values."""

import json

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import DataError, load
from sensorbench.datasets.limits import LIMITS
from sensorbench.datasets.reading import Layout, read_table

N = 60
STAMPS = pd.date_range("2025-03-14 06:00", periods=N, freq="5min")
SECONDS = [stamp.timestamp() for stamp in STAMPS]
A, B = np.random.default_rng(0).normal([[20], [400]], 1, (2, N)).round(2)
ROWS = list(zip(STAMPS, A, B, strict=True))


@pytest.fixture
def read(tmp_path):
    def read(*lines, name="log.csv", encoding="utf-8", **layout):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding=encoding)
        return read_table(tmp_path / name, Layout(**layout))

    return read


def assert_right(table, names=("a", "b"), seconds=SECONDS):
    expected = pd.DataFrame(dict(zip(names, (A, B), strict=True)))
    pd.testing.assert_frame_equal(table.rows, expected)
    assert list(table.times) == seconds


def each(template, rows=ROWS):
    return [template.format(n=n, t=t, a=a, b=b) for n, (t, a, b) in enumerate(rows, 311)]


def readings(template):
    return [
        template.format(t=t, name=name, value=value)
        for t, *values in ROWS
        for name, value in zip("ab", values, strict=True)
    ]


INFLUX = [
    "#group,false,false,true,false,false,true,true,true",
    "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string",
    "#default,mean,,,,,,,",
    ",result,table,_start,_time,_value,_field,_measurement,room",
]
LAYOUTS = {
    "R's row names": ['"date","a","b"', *each('"{n}","{t}",{a},{b}')],
    "R with spaces": ['"when" "a" "b"', *each('"r{n}" "{t}" {a} {b}')],
    "psql": [" mark | a | b", "------+---+---", *each(" {t} | {a} | {b}"), "(60 rows)", ""],
    "MySQL": ["+--+---+", "| t | a | b |", "+--+---+", *each("| {t} | {a} | {b} |"), "+---+--+"],
    "aligned": ["time                 a      b", "-------- --- ---", *each("{t}  {a:6} {b:7}")],
    "one space": ["time a b", *each("{t} {a} {b}")],
    "date and time in columns": ["date time a b", *each("{t} {a} {b}")],
    "stray separators": [
        "Date;Time;a;b;;,,",
        *(line.replace("@", ".") for line in each("{t:%d/%m/%Y;%H@%M@%S};{a};{b};;,")),
        *[";;;;;,,"] * 6,
    ],
    "a counter by any name": ["created_at,entry,a,b,lat", *each("{t},{n},{a},{b},")],
    "a second clock": ["t,a,b,run", *(f"{t},{a},{b},{5 * n}" for n, (t, a, b) in enumerate(ROWS))],
    "Campbell": [
        '"TOA5","station","CR1000","E1"',
        '"TIMESTAMP","RECORD","a","b"',
        '"TS","RN","C","hPa"',
        '"","","Avg","Smp"',
        *each('"{t}",{n},{a},{b}'),
    ],
    "rotated": [
        *("Log of 2025-03-14", "time,a,b", "-,V,hPa", *each("{t},{a},{b}", ROWS[:30])),
        *("Log of 2025-03-15", "time,a,b", "-,V,hPa", *each("{t},{a},{b}", ROWS[30:])),
    ],
    "columns moved": [
        *("time,a,b", *each("{t},{a},{b}", ROWS[:30])),
        *("time,b,a", *each("{t},{b},{a}", ROWS[30:])),
    ],
    "overlapping exports": ["time,a,b", *each("{t},{a},{b}", ROWS[:45] + ROWS[5:])],
    "each row twice": ["time,a,b", *each("{t},{a},{b}\n{t},{a},{b}")],
    "InfluxDB": [
        *(*INFLUX, *each(",,0,2025-03-14T00:00:00Z,{t:%FT%TZ},{a},a,climate,attic"), ""),
        *(*INFLUX, *each(",,1,2025-03-14T00:00:00Z,{t:%FT%TZ},{b},b,climate,attic")),
    ],
    "WinCC": [
        '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"',
        *readings('"{name}";"{t:%d/%m/%Y %T}";{value};1;45730250000'),
        '"$RT_OFF$";"15/03/2025 01:55:00";0;2;45731079861',
    ],
    "a long table in any language": ["Zeit;Ort;Messung;Einheit", *readings("{t};{name};{value};C")],
    "a long table without a header": readings("{t},{name},{value}"),
    "JSON lines": each('{{"time": "{t:%FT%TZ}", "a": {a}, "b": {b}}}'),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_as_they_come(read, name):
    assert_right(read(*LAYOUTS[name]))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["time,pump,", ",a,b"], ("pump a", "pump b")),
        ([",left,right", "time,x,x"], ("left x", "right x")),
        ([",pump,pump", ",a,b", "time,,"], ("a", "b")),
        (['time,"a\n[V]","b\n[hPa]"'], ("a [V]", "b [hPa]")),
    ],
)
def test_headers_of_two_rows(read, header, names):
    assert_right(read(*header, *each("{t},{a},{b}")), names)


def test_a_wrapped_header_keeps_its_label(read):
    table = read('time,"a\n[V]","b\n[V]",label', *each("{t},{a},{b},0"))
    assert (table.rows.shape[1], table.schema.roles.label, table.lines[0]) == (2, "label", 4)


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%y %H",
        "%y.%m.%d %H:%M:%S",
        "%Y-%m-%dT%H",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d_%H%M",
        "%Y%m%d%H%M",
        "%Y-%m-%d-%H.%M.%S.000000",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %e %H:%M:%S UTC %Y",
        "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%d-%b-%y %I.%M.%S.000000 %p",
        "%Y-%m-%d %H:%M:%S +0000 UTC",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_the_spellings_that_programs_write(read, spelling):
    stamps = pd.date_range("2024-09-08", periods=240, freq="h")
    table = read("DATETIME;a", *(f"{stamp.strftime(spelling)};1.5" for stamp in stamps))
    assert list(table.times) == [stamp.timestamp() for stamp in stamps]


def test_a_first_row_at_midnight_keeps_the_times_of_day(read):
    table = read("Date,Time,a", "2024-05-13,00:00:00,1", "2024-05-13,00:10:00,2")
    assert list(table.times) == [1715558400, 1715559000]


def test_time_format_settles_the_rest(read):
    lines = ["time,a,b", *each("{t:%j of %Y at %H%M},{a},{b}")]
    with pytest.raises(DataError, match="set `time_format`"):
        read(*lines)
    assert_right(read(*lines, time_format="%j of %Y at %H%M"))


def test_hobo_has_its_zone_in_the_header_and_columns_of_events(read):
    table = read(
        '\ufeff"Plot Title: shed"',
        '"#","Date Time, GMT-05:00","a","b","Host Connected"',
        *each("{n},{t:%m/%d/%y %r},{a},{b},", ROWS[:-1]),
        *each("370,{t:%m/%d/%y %r},{a},{b},Logged", ROWS[-1:]),
    )
    assert_right(table, seconds=[second + 5 * 3600 for second in SECONDS])


@pytest.mark.parametrize(
    ("first", "step", "unit", "seconds"),
    [
        (8_100_250, 4000, "us", 0.004),
        (0, 2000, "ms", 2),
        (5230, 10, "ms", 0.01),
        (739_690.25, 1 / 288, "d", 300),
        (1_000_000_000, 4000, "us", 0.004),
    ],
)
def test_a_count_whose_unit_is_in_doubt_is_asked_about(read, first, step, unit, seconds):
    lines = ["timestamp,a", *(f"{first + step * n},{a}" for n, a in enumerate(A))]
    with pytest.raises(DataError, match="set `time_unit`"):
        read(*lines)
    np.testing.assert_allclose(np.diff(read(*lines, time_unit=unit).times), seconds, rtol=1e-6)


@pytest.mark.parametrize(("step", "seconds"), [(1 / 30, 1 / 30), (1 / 1440, 60)])
def test_seconds_of_uptime_are_told_from_spreadsheet_days(read, step, seconds):
    table = read("time,a", *(f"{40_000 + step * n},{a}" for n, a in enumerate(A)))
    np.testing.assert_allclose(np.diff(table.times), seconds)


def test_a_ros_export_goes_by_the_clock_that_is_filled(read):
    table = read(
        "rosbagTimestamp,header,seq,stamp,secs,nsecs,a,b",
        *(f"{(50 + n) * 10**9},,{n},,{50 + n},0,{a},{b}" for n, (_, a, b) in enumerate(ROWS)),
    )
    assert_right(table, seconds=list(range(50, 50 + N)))


@pytest.mark.parametrize("step", ["1min", "30min", "1h"])
@pytest.mark.parametrize("zone", [None, "Europe/Rome"])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_repeated_hour_follows_the_first(read, step, zone, direction):
    moments = pd.date_range("2025-10-25 21:00Z", "2025-10-26 05:00Z", freq=step)
    local = moments.tz_convert("Europe/Rome")
    lines = [f"{moment:%F %T},{n / 4}" for n, moment in enumerate(local)]
    table = read("time,a", *lines[::direction], timezone=zone, extra=("time_of_day",))
    assert list(table.rows["a"]) == [n / 4 for n in range(len(local))]
    assert list(table.rows["time_of_day"]) == list(local.hour * 3600 + local.minute * 60)
    assert list(table.times - (0 if zone else 7200)) == [moment.timestamp() for moment in moments]


@pytest.mark.parametrize("cell", ["unavailable", "I/O Timeout", "ERR", "-9999", "9.9e37", "65535"])
def test_an_odd_cell_is_a_counted_gap(read, cell):
    lines = each("{t},{a},{b}")
    lines[7] = f"{STAMPS[7]},{cell},{B[7]}"
    table = read("time,a,b", *lines)
    np.testing.assert_equal(table.rows["a"].to_numpy(), np.where(np.arange(N) == 7, np.nan, A))
    assert any(note.startswith("gaps for 1 cell") and "row 9" in note for note in table.notes)


def test_hourly_sensors_that_share_their_times_do_not_turn_the_clock_back(read):
    hours = pd.date_range("2025-10-11 20:00", periods=12, freq="h")
    table = read("time,tag,value", *(f"{hour},{tag},1.5" for hour in hours for tag in "ab"))
    assert list(table.times) == [hour.timestamp() for hour in hours]


def test_a_reading_that_only_looks_like_a_code_stays(read):
    assert read("a", *map(str, range(-1200, 1200, 3)), "999").rows["a"].notna().all()


def test_missing_names_more_codes_and_words(read):
    table = read("a,b", "1.5,on", "-1,n.v.", "2.5,off", missing=("-1", "N.V."))
    assert table.rows.isna().to_numpy().tolist() == [[False] * 2, [True] * 2, [False] * 2]


def test_home_assistant_writes_words_for_gaps(read):
    states = ["20.5", "unavailable", "unknown", "21"]
    lines = [
        f"sensor.hall,{state},{t:%FT%T}.000Z" for state, t in zip(states, STAMPS, strict=False)
    ]
    rows = read("entity_id,state,last_changed", *lines).rows
    np.testing.assert_equal(rows["sensor.hall"].to_numpy(), [20.5, np.nan, np.nan, 21])


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), ("192", "0"), ("0", "1")])
@pytest.mark.parametrize("is_long", [True, False])
def test_readings_of_bad_quality_are_gaps(read, good, bad, is_long):
    marks = [bad if n in (30, 31) else good for n in range(N)]
    header, template = "time,a,a_quality,b", "{t},{a},{mark},{b}"
    if is_long:
        header, template = (
            "Tag,Time,Value,DataQuality",
            f"a,{{t}},{{a}},{{mark}}\nb,{{t}},{{b}},{good}",
        )
    lines = [template.format(t=t, a=a, b=b, mark=marks[n]) for n, (t, a, b) in enumerate(ROWS)]
    rows = read(header, *lines).rows
    assert list(rows) == ["a", "b"] and list(rows["b"]) == list(B)
    assert list(np.flatnonzero(rows["a"].isna())) == [30, 31]


def test_units_with_prefixes_are_converted(read):
    table = read("rack,inlet,wait", "996 W,20.7 °C,900ms", "1.02 kW,21 °C,1.5 s", "5 mW,9 °C,2 min")
    np.testing.assert_allclose(table.rows, [[996, 20.7, 0.9], [1020, 21, 1.5], [0.005, 9, 120]])


def test_shortened_counts_and_a_column_of_units_are_converted(read):
    assert list(read("requests", "950", "1.5 K").rows["requests"]) == [950, 1500]
    assert list(read("time,tag,value,unit", "1,p,900,W", "2,p,1.5,kW").rows["p"]) == [900, 1500]


def test_the_hour_may_have_a_column_of_its_own(read):
    table = read("Date,Hour,a", "2024-05-13,23,1.5", "2024-05-14,0,2.5")
    assert (list(table.times), list(table.rows)) == ([1715641200, 1715644800], ["a"])


def test_ids_tell_machines_apart_that_never_share_a_time(read):
    lines = [f"{t + pd.Timedelta(seconds=n)},{n},{a},{b}" for t, a, b in ROWS for n in (0, 7)]
    assert_right(read("time,pump_id,a,b", *lines).by_group()[0][1])


def test_a_list_of_codes_is_no_number(read):
    rows = read("a,status", '1.5,"204,204,205"', '2.5,"204,200,205"').rows
    assert list(rows["status"]) == ["204,204,205", "204,200,205"]


@pytest.mark.parametrize(
    ("name", "normal", "anomalous"),
    [
        ("ATT_FLAG", -999, 1),
        ("mark", -999, 1),
        ("gt", 0, 1),
        ("machine_status", "NORMAL", "BROKEN"),
    ],
)
def test_a_flag_is_the_label_and_no_channel(tmp_path, name, normal, anomalous):
    marks = [anomalous if 50 <= n < 55 else normal for n in range(N)]
    pd.DataFrame({"a": A, name: marks}).to_csv(tmp_path / "net.csv", index=False)
    dataset = load(tmp_path / "net.csv")
    assert (dataset.task, dataset.channels) == ("detection", ["a"])
    assert dataset.units[0].test[0].labels.sum() == 5


@pytest.mark.parametrize("column", ["asset", "unit", "whatever"])
@pytest.mark.parametrize("apart", [0, 7])
def test_twelve_pumps_in_one_export_stay_twelve(read, column, apart):
    pumps = [f"P{n:02}" for n in range(12)]
    lines = [
        f"{t + pd.Timedelta(seconds=apart * n)},{pump},{tag},{1000 * n + value}"
        for t, a, b in ROWS
        for n, pump in enumerate(pumps)
        for tag, value in (("flow", a), ("head", b))
    ]
    rows = read(f"timestamp,{column},tag,value", *lines).rows
    assert list(rows) == [f"{pump}.{tag}" for pump in pumps for tag in ("flow", "head")]
    assert rows["P03.flow"].dropna().between(3010, 3030).all()


@pytest.mark.parametrize("names", [("P1", "P2", "P3"), (101, 102, 103)])
def test_machines_in_a_wide_table_are_recordings(read, names):
    lines = [f"{t},{name},{a + n},{b}" for t, a, b in ROWS for n, name in enumerate(names)]
    parts = read("time,which,a,b", *lines).by_group()
    assert [name for name, _ in parts] == list(map(str, names))
    assert_right(parts[0][1])


def test_sensors_at_odd_times_are_told_from_a_mode(read):
    random = np.random.default_rng(0)
    words = random.choice(["north", "south"], N)
    cells = [f"{word},{a + 50 * (word == 'north')}" for word, a in zip(words, A, strict=True)]
    odd = STAMPS + pd.to_timedelta(random.integers(280, size=N), unit="s")
    for stamps, names in ((odd, ["north", "south"]), (STAMPS, ["x", "y"])):
        lines = [f"{t},{cell}" for t, cell in zip(stamps, cells, strict=True)]
        assert list(read("time,x,y", *lines).rows) == names


def test_a_coarse_clock_keeps_equal_rows_and_makes_no_groups(read):
    levels = np.random.default_rng(0).integers(3, size=200)
    table = read("time,a,b", *(f"{STAMPS[n // 10]},{level},1.5" for n, level in enumerate(levels)))
    assert list(table.rows["a"]) == list(levels) and table.groups is None


def test_engines_and_their_cycles_are_no_channels(read):
    lines = [f"{unit} {n + 1} {A[n]} {B[n]}" for unit in (1, 2, 3) for n in range(30 + 5 * unit)]
    table = read(*lines)
    assert list(table.rows) == ["column 3", "column 4"]
    assert [len(part.rows) for _, part in table.by_group()] == [35, 40, 45]


def test_a_line_for_each_sensor(read):
    matrix = np.random.default_rng(0).normal(size=(3, 200)).round(3)
    lines = ["  ".join(map(str, line)) for line in matrix]
    np.testing.assert_equal(read(*lines).rows.to_numpy(), matrix.T)
    assert read(*lines, transpose=False).rows.shape == (3, 200)


def test_casas_labels_run_from_begin_to_end(read):
    events = ["M001 ON Resting begin", "T001\t21.5", "M001 OFF Resting end", "M002 ON"]
    table = read(*(f"{t}.25 {event}" for t, event in zip(STAMPS, events, strict=False)))
    assert list(table.rows) == ["M001", "M002", "T001"] and table.rows["T001"][3] == 21.5
    assert list(table.labels) == ["Resting"] * 3 + ["Other"]


@pytest.mark.parametrize("name", ["rig.lvm", "rig.txt"])
def test_labview_counts_its_times_from_the_preamble(read, name):
    table = read(
        *("LabVIEW Measurement\t", "Separator\tTab", "Decimal_Separator\t,", "***End_of_Header***"),
        *("Date\t2025/03/14\t2025/03/14", "Time\t06:00:00\t06:00:00", "Delta_X\t300,0\t300,0"),
        *("***End_of_Header***", "X_Value\ta\tb °\tComment"),
        *(line.replace(".", ",") for line in each("\t{a}\t{b}")),
        name=name,
        encoding="cp1252",
    )
    assert_right(table, ("a", "b °"))


RECORDS = [{"time": f"{t:%FT%TZ}", "a": a, "b": b} for t, a, b in ROWS]
FRAME = pd.DataFrame(RECORDS).set_index("time")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=1),
        json.dumps({"channel": {"id": 7}, "feeds": RECORDS}),
        json.dumps(FRAME.reset_index().to_dict("list")),
        *(FRAME.to_json(orient=orient) for orient in ("split", "index", "columns")),
        "\n".join(
            json.dumps({"node": "n1", "sent": 9 * n, "readings": RECORDS[n : n + 10]})
            for n in range(0, N, 10)
        ),
        "\n".join(map(json.dumps, RECORDS)) + '\n{"time": "20',
    ],
    ids=range(8),
)
def test_json_in_its_usual_shapes(read, text):
    assert_right(read(text, name="log.json"))


LONG_STAMPS = pd.date_range("2025-03-14 06:00", periods=8000, freq="s", tz="+02:00")
LONG_RECORDS = [
    {"time": stamp.isoformat(), " a ": n * n % 97 / 7, "b": n * n % 53}
    for n, stamp in enumerate(LONG_STAMPS)
]


@pytest.mark.parametrize(
    "last", [{}, {"b": 2.5}, {"b": None}, {"b": "7"}, {" a ": float("nan")}, {"c": {"d": 1}}]
)
@pytest.mark.parametrize("blank_lines", [0, 2])
def test_long_json_lines_whose_last_record_may_differ(read, last, blank_lines):
    records = [*LONG_RECORDS[:-1], LONG_RECORDS[-1] | last]
    table = read(*map(json.dumps, records), *[""] * blank_lines, name="log.jsonl")
    expected = pd.DataFrame(records)[[" a ", "b"]].astype(float)
    np.testing.assert_array_equal(table.rows[["a", "b"]], expected)
    assert list(table.times) == [stamp.timestamp() for stamp in LONG_STAMPS]
    assert list(table.lines) == list(range(1, len(records) + 1))


@pytest.mark.parametrize(
    "bad", ['{"b": 1,}', '{"c": ' + "[" * 200_000 + "]" * 200_000 + "}"], ids=[0, 1]
)
def test_a_bad_line_far_into_json_lines_is_an_error(read, bad):
    lines = list(map(json.dumps, LONG_RECORDS))
    with pytest.raises(DataError, match=r"log\.jsonl"):
        read(*lines[:-1], bad, lines[-1], name="log.jsonl")


def test_another_encoding_is_a_setting(tmp_path):
    (tmp_path / "log.csv").write_text("温度\n1.5\n", encoding="shift_jis")
    assert list(read_table(tmp_path / "log.csv", Layout(encoding="shift_jis")).rows) == ["温度"]


def test_unsynchronised_tags_are_refused_until_they_get_a_step(read, monkeypatch):
    monkeypatch.setitem(LIMITS, "cells from a sparse long table", 1000)
    lines = ["time (ms),tag,value", *(f"{10 * n + 5},T{n % 100},{n}" for n in range(1000))]
    with pytest.raises(DataError, match=r"set `step: 0\.1 s`"):
        read(*lines)
    table = read(*lines, step=1)
    assert list(table.times) == list(range(1, 11))
    assert list(table.rows["T7"]) == list(range(7, 1000, 100))


@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("campbell-toa5.txt", (1151, 38), "2019-05-26 12:00"),
        ("hobo.csv", (20_884, 2), "2021-04-08 21:00"),
        ("lathe-opcua.csv", (930, 74), "1970-01-01"),
        ("multi_time_column.lvm", (3, 2), "2016-08-23 10:45:47.0353"),
        ("short.lvm", (10, 2), "2013-02-19 09:51:40.7272"),
        ("with_comments.lvm", (9, 3), "2020-08-07 09:47:02.1011"),
        ("nav2_turtlebot.mcap", (2771, 20), "2026-05-08 09:59:13.3827"),
    ],
)
def test_real_files_of_loggers(data_dir, name, shape, first):
    table = read_table(data_dir / "loggers" / name)
    assert table.rows.shape == shape
    assert table.times[0] == pytest.approx(pd.Timestamp(first).timestamp(), abs=1e-4)
