import gzip
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorbench.datasets import limits
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading import Layout, read_cells, read_table, stream_rows
from sensorbench.datasets.reading.gaps import SENTINELS
from sensorbench.datasets.records import Fault

HEADER = "time,temp,flow,pump,label\n"
ROWS = [
    "2024-01-31 13:00:00,-1.5,1200.25,on,0\n",
    "2024-01-31 13:00:01,2.25,1300.5,off,0\n",
    "2024-01-31 13:00:02,,1400.75,on,1\n",
    "2024-01-31 13:00:03,4,1500.5,on,0\n",
]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
START = datetime(2024, 1, 31, 13, tzinfo=UTC).timestamp()
EXPECTED = pd.DataFrame(
    {
        "temp": [-1.5, 2.25, np.nan, 4],
        "flow": [1200.25, 1300.5, 1400.75, 1500.5],
        "pump": ["on", "off", "on", "on"],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace(";1", ";1.").replace(";1.\n", ";1\n"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Pump report, January\n\nSite,North\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "comments": "# exported 2024-02-01\n" + HEADER + ROWS[0] + "# pause\n" + "".join(ROWS[1:]),
    "groups above": ",SensorReader,,,\n" + CLEAN,
    "units below": HEADER + ",°C,l/min,,\n" + BODY,
    "units in cells": CLEAN.replace("-1.5", "-1.5 °C").replace("2.25", "2.25 °C"),
    "empty rows": HEADER + "\n" + ROWS[0] + " \n,,,,\n" + "".join(ROWS[1:]) + "\n\n",
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "header again": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "totals": CLEAN + "Total,4.75,5402,,1\n",
    "gap words": CLEAN.replace(",,", ",#N/A,"),
    "minus sign": CLEAN.replace("-1.5", "\u22121.5"),
    "label words": CLEAN.replace("label", "Normal/Attack")
    .replace(",0\n", ",Normal\n")
    .replace(",1\n", ",A ttack\n"),
    "label flags": CLEAN.replace("label", "IS_ANOMALY")
    .replace(",0\n", ",FALSE\n")
    .replace(",1\n", ",True\n"),
    "only anomalies marked": CLEAN.replace(",0\n", ",\n"),
    "row numbers": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "second label": HEADER.replace("\n", ",changepoint\n") + BODY.replace("\n", ",0\n"),
}
FILES_ONLY = {
    "figures above": "Site,North\nRate,1\n" + CLEAN,
    "old mac": CLEAN.replace("\n", "\r"),
    "newest first": HEADER + "".join(reversed(ROWS)),
    "shuffled": HEADER + "".join(ROWS[n] for n in (2, 0, 3, 1)),
    "cut short": CLEAN + "2024-01-31 13:00:04,5",
    "footer": CLEAN + "\nEnd of export\n",
    "windows-1252": ("Température (°C)\n" + CLEAN).encode("cp1252"),
    "remarks": HEADER.replace("\n", ",Remarks\n") + BODY.replace("\n", ",checked\n"),
    "from R": HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS, 1)),
    "date apart": "Date," + CLEAN.replace("31 13", "31,13"),
}


def encoded(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.fixture
def read(tmp_path):
    def read(content, **layout):
        (tmp_path / "log.csv").write_bytes(encoded(content))
        return read_table(tmp_path / "log.csv", Layout(**layout))

    return read


def assert_clean(table):
    recording = table.recording("log")
    pd.testing.assert_frame_equal(recording.rows, EXPECTED)
    assert list(recording.times - START) == [0, 1, 2, 3]
    assert list(recording.labels) == [0, 0, 1, 0]


@pytest.mark.parametrize("name", SAME | FILES_ONLY)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, name):
    assert_clean(read((SAME | FILES_ONLY)[name]))


class Trickle(io.BytesIO):
    def __init__(self, data, size):
        super().__init__(data)
        self.size = size

    def read1(self, _):
        return self.read(self.size)


@pytest.mark.filterwarnings("ignore:standard input")
@pytest.mark.parametrize("size", [7, 10_000])
@pytest.mark.parametrize("name", SAME)
def test_a_pipe_follows_the_rules_of_files(name, size):
    rows = pd.concat(stream_rows(Trickle(encoded(SAME[name]), size)))
    assert rows.index.name == "time"
    assert list(rows.index) == [row[:19] for row in ROWS]
    pd.testing.assert_frame_equal(rows.reset_index(drop=True), EXPECTED)


def test_a_pipe_answers_each_line_before_it_asks_for_the_next():
    lines = ["Report\n", HEADER, *ROWS]

    class Pipe:
        def read(self, _):
            return lines.pop(0).encode()

    frames = stream_rows(Pipe(), Layout(use=("FLOW", "time_since_last")))
    for place, (flow, step) in enumerate(zip(EXPECTED["flow"], [0, 1, 1, 1], strict=True)):
        assert next(frames).to_dict("list") == {"FLOW": [flow], "time_since_last": [step]}
        assert len(lines) == 3 - place


def test_parquet_and_gzip_read_as_the_csv(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), parse_dates=["time"], dtype={"pump": "category"})
    frame.set_index("time").to_parquet(tmp_path / "log.parquet")
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_clean(read_table(tmp_path / "log.parquet"))
    assert_clean(read_table(tmp_path / "log.csv.gz"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "has no rows of data"),
        (CLEAN.replace("label", "lable"), "'lable' looks like a misspelt 'label'"),
        (CLEAN.replace(",2.25", ""), "row 3: has 4 cells where the header has 5"),
        (CLEAN.replace("2.25", "2,25"), "row 3: has 6 cells where the header has 5"),
        (CLEAN.replace("off", '"off'), "row 3: a quote is never closed"),
        (CLEAN.replace("2024-01-31", "01/02/2024"), "row 2.*day first or month first"),
        (CLEAN.replace("31 13:00:02", "32 13:00:02"), "row 4, column 'time'.* is not a time"),
        (CLEAN.replace("2024-01-31 13:00:02", ""), "row 4, column 'time': an empty cell"),
        ("time,a\nnoon,1\n", "row 2, column 'time': 'noon' is not a time"),
        (CLEAN.replace("off,0", "off,"), "row 3: has no label"),
        (CLEAN.replace(",1\n", ",-1\n"), "row 4: the label '-1' may mean normal or anomalous"),
        ('a,b\n1,"1,234"\n2,"2,345"\n', "row 2, column 'b'.*set `decimal`"),
        ("t,a\n" + "".join(f"{n % 50},{n}\n" for n in range(100)), "row 52.*starts the time anew"),
        (bytes(range(256)) * 9, "is not text.*These are read: CSV, workbook, Parquet"),
    ],
)
def test_bad_input_is_named_with_its_place(read, content, message):
    with pytest.raises(DataError, match=rf"log\.csv.*{message}") as error:
        read(content).recording("log")
    assert "\n" not in str(error.value)


def test_a_stray_word_far_down_is_found(read):
    table = read("a,b\n\n" + "1.5,2\n" * 1000 + "1,oops\n")
    assert list(table.rows["b"].isna()) == [False] * 1000 + [True]
    assert "gaps for 1 cell with no reading in 'b', such as 'oops' in row 1003" in table.notes


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M:%S.000",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y%m%d%H%M%S",
        " %d/%m/%Y %I:%M:%S %p",
        "%m/%d/%y %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%d-%b-%Y %H:%M:%S UTC",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S +0000",
    ],
)
def test_timestamps_in_the_usual_spellings(read, spelling):
    moments = [datetime(2024, 1, 11, tzinfo=UTC) + timedelta(hours=12.001 * n) for n in range(6)]
    moments = [moment.replace(microsecond=0) for moment in moments]
    stamps = [moment.strftime(spelling) for moment in moments]
    table = read("Time;a\n" + "".join(f"{stamp};1\n" for stamp in stamps))
    assert list(table.times) == [moment.timestamp() for moment in moments]
    assert table.time_text == [stamp.strip() for stamp in stamps]


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("timestamp", ["1706706000000", "1706706000500"], [START, START + 0.5]),
        ("timestamp", ["1706706000000000000", "1706706001000000000"], [START, START + 1]),
        ("Time (ms)", ["0", "250"], [0, 0.25]),
        ("t", ["0", "0.5"], [0, 0.5]),
        ("time", ["23:59:59", "00:00:1.5"], [86_399, 86_401.5]),
        ("Date", ["45322", "45322.5"], [START - 13 * 3600, START - 3600]),
        ("when", ["2024-01-31 18:30+05:30", "2024-01-31 8:01 AM EST"], [START, START + 60]),
    ],
)
def test_other_clocks(read, name, cells, seconds):
    assert list(read(f"{name},a\n{cells[0]},1\n{cells[1]},2\n").times) == seconds


def test_day_first_settles_dates_that_fit_both_ways(read):
    content = "time,a\n01/02/2024 10:00,1\n"
    days = read(content, day_first=True).times - read(content, day_first=False).times
    assert days == [30 * 86_400]


def test_clocks_are_no_channels_but_durations_and_temperatures_are(read):
    table = read(
        "index,time,gps_time,cycle_time,T,level\n"
        "1,10,500,3.5,20,0\n2,11,501,3.1,21,1\n3,12,502,3.6,22,0\n"
    )
    assert list(table.rows) == ["cycle_time", "T", "level"]


def test_repeated_times_keep_their_order_and_gaps_are_reported(read):
    table = read("time,a\n1,1\n2,2\n2,3\n4,5\n3,4\n100,6\n")
    assert list(table.rows["a"]) == [1, 2, 3, 4, 5, 6]
    assert "gaps in time: 1, up to 96 s (a usual step is 1 s)" in table.notes


def test_use_picks_orders_and_spells_the_channels(read):
    assert list(read(CLEAN, use=("Flow", "temp")).rows) == ["Flow", "temp"]
    with pytest.raises(DataError, match="has no column 'flw'; did you mean 'flow'"):
        read(CLEAN, use=("flw",))


def test_words_keeps_codes_as_text(read):
    assert list(read("gear,v\n1,2\nN,0\n2,3\n", words=("gear",)).rows["gear"]) == ["1", "N", "2"]


def test_named_faults_are_kept(read):
    recording = read("a,label\n1,normal\n2,Leak\n3,leak\n4,attack\n").recording("log")
    assert list(recording.labels) == [0, 1, 1, 1]
    assert recording.faults == (Fault(1, 3, "Leak"),)


def test_a_steady_sensor_that_stops_becomes_a_gap_and_a_door_does_not(read):
    lines = [f"{second},flow,{second % 7}" for second in range(100)]
    lines += [f"{second},heat,{second % 5}" for second in range(50)]
    lines += [f"{second},door,{second % 2}" for second in (0, 3, 4)]
    rows = read("\n".join(["time,sensor,value", *lines])).rows
    assert list(rows.heat.isna()) == [False] * 60 + [True] * 40
    assert rows.door.notna().all()


def test_a_long_table_holds_each_value_until_the_next(read):
    table = read(
        "time,sensor,value,unit,label\n3,door,shut,,0\n2,temp,21.5,C,0\n2,door,open,,1\n"
        "1,temp,20,C,0\n"
    )
    expected = pd.DataFrame({"door": [None, "open", "shut"], "temp": [20, 21.5, 21.5]})
    pd.testing.assert_frame_equal(table.rows, expected)
    assert (list(table.times), list(table.labels)) == ([1, 2, 3], [0, 1, 0])


def test_cells_have_unique_names_and_no_meaning(tmp_path):
    (tmp_path / "a.csv").write_text("Title\n time,x, x,v\n2,1,3,on\n1,2,4,7\n")
    expected = {"time": [2, 1], "x": [1, 2], "x.1": [3, 4], "v": ["on", "7"]}
    assert read_cells(tmp_path / "a.csv").to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (" 1  2.5 NaN\n 3 4.5 6\n", {"column 1": 3, "column 2": 4.5, "column 3": 6}),
        ("# x y\n1 2\n3 4.5\n", {"x": 3, "y": 4.5}),
        ("0,1\n0.5,0.25\n", {"0": 0.5, "1": 0.25}),
        ("400,410,label\n1,2,normal\n", {"400": 1, "410": 2}),
        ("1,2,3,4\n.5,.5,.5,.5\n", dict.fromkeys("1234", 0.5)),
        ("year,month,day,a\n2024,1,31,5\n", {"a": 5}),
        ("level\n1,5\n2,25\n", {"level": 2.25}),
        ("a,v\nm,V\n1,2\n", {"a": 1, "v": 2}),
        ("door,light\nopen,on\nshut,off\n", {"door": "shut", "light": "off"}),
    ],
)
def test_unusual_headers(read, content, expected):
    assert read(content).rows.iloc[-1].to_dict() == expected


READINGS = st.floats(allow_nan=False, width=32).filter(lambda value: value not in SENTINELS)


@given(
    values=st.lists(st.tuples(READINGS, READINGS), min_size=1, max_size=9),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), (";", ".")]),
)
def test_what_pandas_writes_reads_back_exactly(tmp_path_factory, values, dialect):
    frame = pd.DataFrame(values, columns=["left", "right"])
    path = tmp_path_factory.getbasetemp() / "round.csv"
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1])
    pd.testing.assert_frame_equal(read_table(path).rows, frame, check_exact=True)


@pytest.mark.parametrize("what", ["rows", "columns", "cells", "bytes"])
def test_input_past_a_limit_is_refused(read, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 3)
    with pytest.raises(DataError, match=f"more than the limit of 3 {what}"):
        read(CLEAN)


def test_real_files_agree_with_pandas(data_dir):
    path = data_dir / "skab/valve1/1.csv"
    expected = pd.read_csv(path, sep=";")
    table = read_table(path)
    pd.testing.assert_frame_equal(table.rows, expected.iloc[:, 1:-2])
    assert list(table.labels) == list(expected["anomaly"])


@pytest.mark.parametrize("ending", ["", "\n\n", "31/1/2024 1:00:00 PM,1,2"])
def test_a_file_read_in_pieces_agrees_with_pandas(read, monkeypatch, ending):
    monkeypatch.setattr("sensorbench.datasets.reading.formats.delimited.PIECE_BYTES", 5000)
    stamps = pd.date_range("2024-01-12 20:00", periods=1500, freq="min")
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["a", "b"])
    frame.loc[700, "b"] = np.nan
    file = frame.assign(label=0).set_index(stamps.strftime(" %d/%m/%Y %I:%M:%S %p").rename("time"))
    table = read("Title\n" + file.to_csv() + ending)
    pd.testing.assert_frame_equal(table.rows, frame, check_exact=True)
    assert list(table.times) == [stamp.timestamp() for stamp in stamps]


@given(st.lists(st.sampled_from([*',,;\n\n\n"#. -:', "time", "label", "12", "3", "x", "nan"])))
@settings(max_examples=150)
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    try:
        assert len(read_table(path).recording("any"))
    except DataError as error:
        assert "any.csv" in str(error)
