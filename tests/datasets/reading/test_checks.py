"""Files that could be misread without a sign. Each is read right, or stopped with its cause."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from sensorbench.datasets import DataError, load
from sensorbench.datasets.reading import Layout, read_table
from tests.datasets.reading.test_loggers import ROWS, SECONDS, STAMPS, A, B, N, assert_right, each
from tests.datasets.reading.test_pipes import piped

NOISE = np.random.default_rng(1).normal(size=(400, 24)).round(2)


@pytest.fixture
def write(tmp_path):
    def write(*lines, name="log.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


def among(lines, *others):
    return [*lines[:9], *others, *lines[9:]]


def joined(cells, separator=","):
    return separator.join(map(str, cells))


PLAIN = ["time,a,b", *each("{t},{a},{b}")]
NOTES = ["When;Note", *each("{t};Probe due: 01.07.2024 10:00:00", ROWS[:4]), ""]
ORDINARY = {
    "a remark": among(PLAIN, "probe 2 cleaned"),
    "a remark, as a spreadsheet pads it": among(PLAIN, "Cleaned at 10:00,,"),
    "a remark with its time": among(PLAIN, "2025-03-14 06:36:00,restarted"),
    "a remark among the readings": among(PLAIN, ",//clock set,"),
    "a remark with commas": among(PLAIN, "door open, fan off, 10:00 all well again"),
    "notes above": [*NOTES, "time;a;b", *each("{t};{a};{b}")],
    "settings above": ["input,gain", "1,2.5", "2,0.5", "", *PLAIN],
    "a stray tab": ["time;a;b;Time_ms\t", *each("{t};{a};{b};4573{n}\t17")],
    "a stray tab after commas": [f"{line}\t" for line in PLAIN],
    "padding tabs": ["time\t\t\ta\tb", *each("{t}\t{a}\t\t{b}")],
    "one name for date and time": ["No,Date and Time,a,b,", *each("{n},{t:%d/%m/%Y,%T},{a},{b}")],
    "and no spare cell": ["Timestamp,a,b", *each("{t:%F,%T},{a},{b}")],
    "a French clock": ["Jour;Heure;a;b", *each("{t:%d/%m/%Y;%Hh%M};{a};{b}")],
    "a German clock": ["Datum;Uhrzeit;a;b", *each("{t:%d.%m.%Y;%H.%M.%S};{a};{b}")],
    "a Spanish clock": ["Fecha;Hora;a;b", *each("{t:%d/%m/%Y;%I:%M:%S} a. m.;{a};{b}")],
    "a span of time": ["time,a,b", *each("{t} - {t:%F} 23:59:59,{a},{b}")],
    "seconds since 1970 by any name": [
        "created,a,b",
        *each("{t:.0f},{a},{b}", zip(SECONDS, A, B, strict=True)),
    ],
    "totals under the second column": [
        "no,time,a,b",
        *each("{n},{t},{a},{b}"),
        ",Total,99,99",
    ],
    "a zone west of Greenwich": [
        "time (Etc/GMT+5),a,b",
        *each("{t},{a},{b}", zip(STAMPS - pd.Timedelta(hours=5), A, B, strict=True)),
    ],
} | {
    spelling: ["time;a;b", *each("{t:" + spelling + "};{a};{b}")]
    for spelling in (
        *("%Y/%m/%d/%T.%f", "%d %m %Y %R", "%Y %m %d %H %M %S", "%Y:%m:%d %T", "%d. %m. %Y %R"),
        *("%Y. %m. %d. %T", "%T %d/%m/%Y", "%F-%H-%M", "%d_%m_%Y_%H_%M_%S", "%d/%b/%Y:%T"),
        *("[%F %T]", "%d.%m.%Y %R Uhr"),
    )
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_needs_no_setting(write, name):
    assert_right(read_table(write(*ORDINARY[name])))


@pytest.mark.parametrize("spelling", ["%F,%T", "%d/%m/%Y,%H.%M.%S"])
@pytest.mark.parametrize(("step", "rows"), [("1h", 1500), ("30min", 9000), ("6h", 300)])
def test_the_time_of_day_is_joined_at_any_length(write, spelling, step, rows):
    times = pd.date_range(STAMPS[0], periods=rows, freq=step)
    table = read_table(write("Date,Time,a", *(f"{t},1.5" for t in times.strftime(spelling))))
    assert list(table.times) == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    ("name", "spelling", "first", "step"),
    [
        ("time", "%d.%m.%Y %T", "2025-09-09", "1s"),
        ("DD.MM.YYYY HH:mm", "%d.%m.%Y %R", "2025-11-03", "1min"),
        ("Date (mm/dd/yy)", "%m/%d/%y %R", "2025-11-03", "1min"),
        ("time", "%d/%m/%Y %R", "2025-11-03", "1h"),
        ("time", "%m/%d/%Y %R", "2025-11-03", "1h"),
    ],
)
def test_the_order_of_day_and_month_is_not_asked_needlessly(write, name, spelling, first, step):
    times = pd.date_range(first, periods=N, freq=step)
    lines = each("{t};{a};{b}", zip(times.strftime(spelling), A, B, strict=True))
    assert_right(read_table(write(f"{name};a;b", *lines)), seconds=[t.timestamp() for t in times])


def test_a_date_that_is_the_same_both_ways_settles_nothing(write):
    schema = read_table(write("time,a", "09/09/2025 10:00,1", "09/09/2025 10:01,2")).schema
    with pytest.raises(DataError, match="set `day_first`"):
        read_table(write("time,a", "09/10/2025 10:00,1"), schema)


def test_an_impossible_date_is_not_joined_to_the_time(tmp_path):
    book = Workbook()
    for row in [(None, "Time", "a", "b"), *(("45/25/2165", t.time(), a, b) for t, a, b in ROWS)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for layout in (Layout(), Layout(time="Time")):
        assert_right(read_table(tmp_path / "a.xlsx", layout), seconds=[s % 86400 for s in SECONDS])


@pytest.mark.parametrize("cell", ["1.#QNAN", "-nan(ind)", "#NV", "\\N", "\u2014", "undefined"])
def test_a_sensor_that_is_mostly_out_is_one_of_numbers(write, cell):
    lines = [f"{t},{a},{cell if n < N - 3 else b}" for n, (t, a, b) in enumerate(ROWS)]
    np.testing.assert_equal(
        read_table(write("time,a,b", *lines)).rows["b"].to_numpy(), [np.nan] * (N - 3) + [*B[-3:]]
    )


WATTS = [240 + 47 * n for n in range(N)]


@pytest.mark.parametrize("cell", ['"{:,}"', "{:,} W"])
def test_a_thousands_comma_in_a_semicolon_file(write, cell):
    lines = (f"{t};{cell.format(w)};{w + 1000:,}" for t, w in zip(STAMPS, WATTS, strict=True))
    rows = read_table(write("time;pump;main", *lines)).rows
    assert (list(rows["pump"]), list(rows["main"] - 1000)) == (WATTS, WATTS)


def test_a_thousands_point_is_asked_about(write):
    lines = (f"{t};{w:,}".replace(",", ".") for t, w in zip(STAMPS, WATTS, strict=True))
    with pytest.raises(DataError, match="may count thousands; set `decimal`"):
        read_table(path := write("time;pump", *lines))
    assert list(read_table(path, Layout(decimal=",")).rows["pump"]) == WATTS


def test_an_aligned_header_of_two_rows(write):
    head = ["                  Out     In", "    Date  Time   Temp   Temp"]
    assert_right(
        read_table(write(*head, "-" * 28, *each("{t:%d/%m/%y %R} {a:6} {b:6}"))),
        names=("Out Temp", "In Temp"),
    )


def test_one_name_over_several_probes(write):
    table = read_table(write("time\tProbes (C)", *each("{t}\t{a:.2f}\t{a:.2f}\t20.00\t")))
    assert list(table.rows) == ["Probes (C)[0]", "Probes (C)[1]", "Probes (C)[2]"]
    assert list(table.rows["Probes (C)[1]"]) == list(A)


def test_records_without_a_time_are_skipped_with_a_note(write):
    records = [{"body": {"timestamp": t.timestamp(), "a": a, "b": b}} for t, a, b in ROWS]
    table = read_table(write(json.dumps(among(records, {"body": {"POWER": "OFF"}})), name="a.json"))
    assert_right(table, names=("body.a", "body.b"))
    assert "row 10 skipped (a remark, with no reading)" in table.notes


def test_a_long_table_whose_status_follows_its_gaps_or_whose_sensors_idle(write):
    cells = (";No use" if n % 3 == 0 else f"{a};Read" for n, a in enumerate(A))
    lines = [f"{t};{name};{cell}" for t, cell in zip(STAMPS, cells, strict=True) for name in "xy"]
    rows = read_table(write("time;Register;Volume;Validation", *lines)).rows
    assert (list(rows), rows["y"][1], len(rows)) == (["x", "y"], A[1], N)
    idle = read_table(write("VarName;time;VarValue", *each("x;{t};0"), *each("y;{t};0")))
    assert idle.rows.to_dict("list") == {"x": [0] * N, "y": [0] * N}


def test_a_sensor_that_two_columns_name(write):
    names = np.random.default_rng(0).choice(["A,1", "A,2", "B,1", "B,3"], 200)
    lines = (
        f"{n},{name},{n % 2},{'door' if '3' in name else 'motion'}" for n, name in enumerate(names)
    )
    rows = read_table(write("time,zone,number,state,source", *lines)).rows
    assert list(rows) == ["A.1.motion", "A.2.motion", "B.1.motion", "B.3.door"]


def test_a_unit_column_that_changes_after_training(write):
    head = "time,sensor,value,unit"
    schema = read_table(write(head, *each("{t},power,{b},W"), *each("{t},air,{a},deg C"))).schema
    today = write(head, f"{STAMPS[0]},power,900,W", f"{STAMPS[1]},power,1.5,kW")
    assert list(read_table(today, schema).rows["power"]) == [900, 1500]
    assert list(piped(today.read_text(), schema, [999])[0]["power"]) == [900, 1500]


@pytest.mark.parametrize(("head", "name"), [("sensor;value", "power;"), ("power", "")])
def test_a_unit_column_beside_decimal_commas(write, head, name):
    def log(*cells):
        return write(f"time;{head};unit", *(f"{n};{name}{cell}" for n, cell in enumerate(cells)))

    table = read_table(log("0,5;kW", "1,234;kW"))
    assert table.rows.to_dict("list") == {"power": [0.5, 1.234]}
    for cells in (["1,234;kW", "1500;W"], ["1,234;kW", "1,5;kW", "I/O Timeout;kW"]):
        assert list(read_table(log(*cells), table.schema).rows["power"][:2]) == [1.234, 1.5]
        assert list(piped(log(*cells).read_text(), table.schema)[0]["power"][:2]) == [1.234, 1.5]


def runs(*counts):
    return [
        f"{15_000 + 2025 * n + 3 * at},{NOISE[n, at]}"
        for at, c in enumerate(counts)
        for n in range(c)
    ]


HOURS = [f"{hour:02}:00-{hour + 1:02}:00" for hour in range(24)]
DAYS = [f"2025-03-{day + 1:02},{joined(row)}" for day, row in enumerate(NOISE[:30])]
PROPERTIES = ["Name;a;Name;b", "Step;1;Step;1", "Size;4;Size;4", "Port;851;Port;851"]
FAST = [f"{STAMPS[n // 10]},{n % 10 * 100},{a}" for n, a in enumerate(A)]
STOPPED = {
    "a short run first": (["uptime (ms),a", *runs(20, 300)], "starts the time anew"),
    "a short run last": (["uptime (ms),a", *runs(300, 20)], "starts the time anew"),
    "a duration": (["time,a", *(joined(row) for row in abs(NOISE[:, :2]))], "as no clock does"),
    "a finer clock": (["time,millisecond,a", *FAST], "while 'millisecond' goes on"),
    "minutes apart": (["Date,Hour,Minute,a", *each("{t:%F,%H,%M},{a}")], "'Minute' goes on"),
    "periods of a day": (
        ["Date,Period,a", *(f"2025-03-1{n // 20},{n % 20},{A[n]}" for n in range(N))],
        "'Period' goes on",
    ),
    "prices": (["time,a,cost", *each("{t},{a},${b}")], "is a number with marks"),
    "sensors by any name": (
        ["time,what,amount,cell", *each("{t},x,{a},{b}"), *each("{t},y,{b},{a}")],
        "names a sensor",
    ),
    "sensors by number": (
        ["time,ch,value", *(f"{n},{k},{[A, B][k][n]}" for n, k in enumerate(A.astype(int) % 2))],
        "sensors in turn",
    ),
    "a day in each row": ([f"Day,{joined(HOURS)}", *DAYS], "times for names"),
    "numbered hours": (["Day," + joined(f"H{n}" for n in range(24)), *DAYS], "times for names"),
    "properties": ([*PROPERTIES, *each("{n};{a};{n};{b}")], "properties such as 'Step'"),
    "bus frames": (each("0.{n} 1 21 Rx d 2 03 {n}"), "raw bus frames"),
    "a dump of frames": (each("(1741932{n}.5) can0 1F4#{n}A"), "raw bus frames"),
    "lists": (["time,top,scan", *each('{t},3.5,"({a}, {b})"')], "is a list of numbers"),
    "sideways": (
        [joined(10 * at + NOISE[:190, at], " ") for at in range(20)],
        "set `transpose`",
    ),
    "keys": (
        [json.dumps({"in": {"unit": "W", "values": dict(enumerate(A))}})],
        "times or numbers as keys",
    ),
    "more cells than names": (["time\tprobes", *each("{t}\t{a}\t{b}\t{a}")], "has 4 cells"),
    "many remarks": (among(PLAIN, *["no link"] * 30), "would lose 30 rows and keep 60"),
    "another table below": (among(PLAIN, "when,b,c"), "'when' is not a time"),
    "a lost reading": (
        ["time,name,value,heat", *each("{t},x,{a},{b}"), *each("{t},y,{b},{a}")],
        "column 'heat'.* would be lost",
    ),
    "sensors in turn": (
        ["time,input,level", *(f"{n},{n % 2},{n % 2 * 90 + NOISE[n, 0]}" for n in range(99))],
        "2 sensors in turn",
    ),
    "sensors as recordings": (
        ["time,tag,low,high", *each("{t},x,{a},{b}"), *each("{t},y,{b},{a}")],
        "names a sensor",
    ),
    "readings in a message": (["time,a,text", *each("{t},{a},#{n} is at {b} C")], "with marks"),
    "spans like offsets": (["Date,Time,a", *each("{t:%F,%H:%M-%H:%M},{a}")], "is a span"),
    "a row of units and settings": (
        ["X,CH1,CH2,Start,Step", "Sequence,Volt,Volt,0,1e-5", *each("{n},{a},{b},,")],
        "properties such as 'Sequence'",
    ),
    "two units in one column": (
        ["time,a", *each("{t},{a} °C", ROWS[:40]), *each("{t},{b} °F", ROWS[40:])],
        "are no numbers in °C",
    ),
    "a clock that stops": (
        [
            "time,a,b",
            *each("{t},{a},{b}", ROWS[:20]),
            *(f"{STAMPS[20]},{a},1" for a in NOISE[:99, 0]),
        ],
        "comes again and again",
    ),
    "a clock that loses its date": (
        [*PLAIN, *each("2000-01-01 {t:%T},{a},{b}")],
        "starts the time anew",
    ),
    "two runs of a long table": (
        [
            "time,sensor,value",
            *each("{t},x,{a}"),
            *each("{t},y,{a}"),
            *each("{t:%F %H:%M}:30,x,{b}"),
        ],
        "starts the time anew",
    ),
    "a row for each sensor": (
        [f"time,{joined(STAMPS)}", f"a,{joined(A)}", f"b,{joined(B)}"],
        "times for names",
    ),
    "two sensors with no name": (
        ["time,value", *(f"{n},{n % 2 * 90 + NOISE[n, 0]}" for n in range(99))],
        "2 sensors in turn",
    ),
    "JSON in a cell": (["time,a,body", *each('{t},{a},"{{""level"": 1{n}}}"')], "with marks"),
    "units in a wide table": (
        ["time,b,power,unit", *each("{t},{b},{a},W", ROWS[:9]), *each("{t},{b},{a},kW", ROWS[9:])],
        "changes among 'W', 'kW'",
    ),
}


@pytest.mark.parametrize("name", STOPPED)
def test_a_reading_that_does_not_fit_its_file_stops(write, name):
    lines, cause = STOPPED[name]
    with pytest.raises(DataError, match=cause):
        load(write(*lines))


def test_late_rows_and_spikes_are_no_misreading(write):
    assert_right(read_table(write(PLAIN[0], *np.delete(PLAIN[1:], slice(2, N, 4)), *PLAIN[3::4])))
    values = np.where(np.arange(N) % 20 == 7, 500, A / 7).round(3)
    lines = (f"{t},{value:g}" for t, value in zip(STAMPS, values, strict=True))
    assert list(read_table(write("time,a", *lines)).rows["a"]) == list(values)


def test_a_file_for_each_sensor_is_not_one_channel(write, tmp_path):
    write("time,value", *each("{t},{a}"), name="heat.csv")
    write("time,value", *each("{t},9{a}"), name="pressure.csv")
    with pytest.raises(DataError, match="as another sensor would"):
        load(tmp_path)
    write("unit: file", name="dataset.yaml")
    assert [unit.name for unit in load(tmp_path).units] == ["heat", "pressure"]


def test_files_that_differ_in_the_order_of_day_and_month(write, tmp_path):
    times = pd.date_range("2025-04-02", periods=N, freq="h")
    write("time,a", *each("{t:%d/%m/%Y %T},{a}"), name="train.csv")
    write("time,a", *(f"{t:%m/%d/%Y %T},1.5" for t in times), name="test.csv")
    with pytest.raises(DataError, match="leaps by months if it is day first"):
        load(tmp_path)


def test_a_label_of_two_values_is_no_key_of_two_sensors(write):
    flow = 32 + np.arange(400) % 2 + NOISE[:, 0] / 100
    lines = (f"{n},{value},{int(n > 300)}" for n, value in enumerate(flow))
    assert list(read_table(write("time,flow,anomaly", *lines)).rows["flow"]) == list(flow)


def test_a_clock_that_is_once_set_back_an_hour_makes_no_second_run(write):
    times = pd.date_range("2025-01-07", periods=2000, freq="5min")
    lines = (f"{t},{n % 7}.5" for n, t in enumerate([*times[:900], *times[888:]]))
    assert len(read_table(write("time,a", *lines)).rows) == 2012


@pytest.mark.parametrize(
    ("names", "spelling"), [("MESS_DATUM", "%Y%m%d%H"), ("YYYYMMDD,HH", "%Y%m%d,%H")]
)
def test_hours_in_digits(write, names, spelling):
    times = pd.date_range("2025-03-14", periods=N, freq="h")
    lines = (f"{t:{spelling}},{a}" for t, a in zip(times, A, strict=True))
    assert list(read_table(write(f"{names},a", *lines)).times) == list(times.as_unit("s").asi8)


def test_decimal_commas_without_a_header_part_no_cells(write):
    lines = (f"{t};{a};{b};on".replace(".", ",") for t, a, b in zip(STAMPS, A, B, strict=True))
    assert list(read_table(write(*lines)).rows["column 2"]) == list(A)


@pytest.mark.parametrize("seed", range(4))
def test_a_long_table_is_filled_as_pandas_fills_it(write, seed):
    random = np.random.default_rng(seed)
    wide = pd.DataFrame(NOISE[:, :3], columns=[*"xyz"]).rename_axis("time")
    wide = wide.mask(random.random(wide.shape) < 0.1 * seed).dropna(how="all")
    long = wide.melt(var_name="sensor", ignore_index=False).dropna().sort_index()
    table = read_table(write(long.to_csv()))
    np.testing.assert_array_equal(table.rows, wide.ffill())


LONG = ["time,sensor,value", *(line for name in "xyz" for line in each(f"{{t}},{name},{{a}}"))]
WITH_OFFSETS = ["time,a,b", *each("{t}+01:00,{a},{b}")]


@pytest.mark.parametrize(
    ("train", "test", "cause"),
    [
        (WITH_OFFSETS, PLAIN, "has no offset.* set `timezone`"),
        (["time,a,b", "-,W,V", *PLAIN[1:]], ["time,a,b", "-,kW,V", *PLAIN[1:]], "'a' in kW"),
        (LONG, [line.replace(",y", ",v").replace(",z", ",w") for line in LONG], "of 'y', 'z'"),
    ],
)
def test_training_and_test_must_agree(write, tmp_path, train, test, cause):
    write(*train, name="train/a.csv"), write(*test, name="test/a.csv")
    with pytest.raises(DataError, match=cause):
        load(tmp_path)


def test_a_log_without_offsets_beside_data_with_them(write, tmp_path):
    write(*WITH_OFFSETS), write("start,end", "2025-03-14 10:00,2025-03-14 10:10", name="p.csv")
    write("periods: p.csv", name="dataset.yaml")
    with pytest.raises(DataError, match=r"p\.csv.* has no offset.* set `timezone`"):
        load(tmp_path)
    write("periods: p.csv", "timezone: Europe/Rome", name="dataset.yaml")
    assert list(np.flatnonzero(load(tmp_path).units[0].test[0].labels) + 45) == [48, 49, 50]


def test_a_fleet_survives_accents_and_is_not_dissolved_by_blanks(write):
    def fleet(names):
        lines = (f"{n // 2},{name},{NOISE[n, 0]},{NOISE[n, 1]}" for n, name in enumerate(names))
        return load(write("time,machine,a,b", *lines))

    names = ["Süd", "Nord"] * 100
    units = fleet([*names, *(unicodedata.normalize("NFD", name) for name in names)]).units
    assert [(unit.name, len(unit.train[0])) for unit in units] == [("Nord", 150), ("Süd", 150)]
    assert [unit.name for unit in fleet([*names, *[""] * 10, *names[:100]]).units] == [
        "Nord",
        "Süd",
    ]
    with pytest.raises(DataError, match=r"row 202.* names no machine"):
        fleet([*names, *[""] * 100, *names[:100]])
