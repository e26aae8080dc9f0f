"""A schema gives the same rows from a pipe and a request as from a file."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sensorbench.datasets.reading import Layout, Schema, read_table
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.notes import Topic
from sensorbench.datasets.reading.requests import request_cells
from sensorbench.datasets.reading.stream import once, stream_rows


def read_request(rows, schema):
    [piece] = Feed(schema, "request", mode="request").cells(request_cells(rows)).pieces
    return piece.rows


class Chunks(io.BytesIO):
    def __init__(self, data, sizes):
        super().__init__(data)
        self.sizes = list(sizes)

    def read1(self, _):
        self.sizes.append(self.sizes.pop(0))
        return self.read(self.sizes[-1])


def piped(data, schema, sizes=(1,)):
    notes = []
    data = data if isinstance(data, bytes) else data.encode()
    tables, tell = [], once(notes.append)
    for batch in Feed(schema, "in").follow(Chunks(data, sizes)):
        tables += [batch.table.take(batch.arrival_order())] if batch.table else []
        for note in batch.notes:
            tell(note)
    rows = pd.concat([table.rows for table in tables], ignore_index=True)
    times = None if tables[0].times is None else np.concatenate([table.times for table in tables])
    return rows, times, notes


@pytest.fixture
def trained(tmp_path):
    def trained(text, **layout):
        (tmp_path / "train.csv").write_text(text)
        return read_table(tmp_path / "train.csv", Layout(**layout)).schema

    return trained


CELLS = {
    "level": ["1.5", "-2.25", "1.234", "7", "", "unavailable", "-9999"],
    "power": ["900 W", "1.2 kW", "950 W", "I/O Timeout"],
    "mode": ["average", "total", "geöffnet", "zu", "", "1.0"],
}
FIRST = {"level": "0.25", "power": "5 W", "mode": "zu"}
TIMES = [None, "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%H:%M:%S"]


@st.composite
def tables(draw):
    """Logs in time order, across midnight and the end of summer time, with some rows sent twice."""
    names = draw(st.permutations(list(CELLS)))[: draw(st.integers(2, 3))]
    spelling, is_long = draw(st.sampled_from(TIMES)), draw(st.booleans())
    separator, decimal = draw(st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("|", ".")]))
    cells = st.fixed_dictionaries({name: st.sampled_from(CELLS[name]) for name in names})
    records = [FIRST] * 8 + draw(st.lists(cells, max_size=25))
    is_long = is_long and spelling
    start = "2025-10-25 21:00Z" if spelling != "%H:%M:%S" else "2025-06-01 20:00Z"
    moments = pd.date_range(start, periods=len(records), freq="15min").tz_convert("Europe/Rome")
    rows = [["time", "tag", "value"] if is_long else ["time", *names][not spelling :]]
    for place, (moment, record) in enumerate(zip(moments, records, strict=True)):
        stamp = [moment.strftime(spelling)] if spelling else []
        values = {name: record[name].replace(".", decimal) for name in names}
        if is_long:
            present = (
                names
                if place < 8
                else draw(st.lists(st.sampled_from(names), min_size=1, unique=True))
            )
            rows += [[*stamp, name, values[name]] for name in present]
        else:
            rows += [[*stamp, *values.values()]] * draw(st.sampled_from([1, 1, 1, 2]))
    title, ending = draw(st.sampled_from(["", "Pump 3\n"])), draw(st.sampled_from(["\n", "\r\n"]))
    text = title + "".join(separator.join(row) + ending for row in rows)
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"])))


@given(
    data=tables(), sizes=st.lists(st.integers(1, 400), min_size=1, max_size=5), extra=st.booleans()
)
@settings(max_examples=50, phases=[Phase.generate])
def test_any_table_in_any_chunks_gives_the_rows_of_its_file(tmp_path_factory, data, sizes, extra):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(data)
    table = read_table(path)
    if extra and table.times is not None:
        table = read_table(path, Layout(extra=("time_of_day", "time_since_last")))
    schema = Schema.from_json(json.loads(json.dumps(table.schema.to_json())))
    assert schema == table.schema
    rows, times, _ = piped(data, schema, sizes)
    pd.testing.assert_frame_equal(rows, table.rows)
    np.testing.assert_equal(times, table.times)
    pd.testing.assert_frame_equal(read_table(path, schema).rows, table.rows)


def test_nothing_is_guessed_again(trained):
    schema = trained("mode;power;level;time\nfast;900 W;0,5;31/01/2024 10:00\n")
    rows, times, notes = piped(
        "mode;power;level;time\naverage;1,2 kW;1,234;01/02/2024 10:00\n", schema
    )
    assert rows.to_numpy().tolist() == [["average", 1200, 1.234]]
    assert (list(times), notes) == ([pd.Timestamp("2024-02-01 10:00").timestamp()], [])


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_pipe_goes_on_past_bad_lines_and_rotation(trained, size):
    top = "Logger 7, day {}\ntime,a,b\ns,V,V\n"
    bad = ["3,1\n", "noon,1,2\n", "4,1,2,3\n", '5,"1,2\n', "\0\0\0\n"]
    text = top.format(1) + "1,0.5,2\n" + "".join(bad) + "6,1.5,3\n" + top.format(2) + "7,oops,4\n"
    rows, times, notes = piped(text, trained("time,a,b\n1,0.5,2\n"), [size])
    np.testing.assert_equal(rows.to_numpy(), [[0.5, 2], [1.5, 3], [np.nan, 4]])
    skipped = sorted(int(note.split()[1]) for note in notes if note.topic is Topic.SKIPPED_ROW)
    assert (list(times), skipped) == ([1, 6, 7], [5, 6, 7, 8, 9, 11, 12, 13])


LONG = "time,tag,value\n1,temp,20.5\n1,door,on\n2,temp,21.5\n"


def test_a_row_of_a_long_table_comes_once_all_sensors_have_reported(trained):
    lines = LONG.splitlines(keepends=True)

    class Pipe:
        def read(self, _):
            return lines.pop(0).encode()

    rows = next(stream_rows(Pipe(), trained(LONG)))
    assert (rows.to_numpy().tolist(), len(lines)) == ([["on", 20.5]], 1)


def test_a_sensor_with_no_event_today_is_a_gap(trained, tmp_path):
    (tmp_path / "today.csv").write_text("time,tag,value\n8,temp,19.5\n9,other,1\n")
    rows = read_table(tmp_path / "today.csv", trained(LONG)).rows
    assert list(rows["temp"]) == [19.5] and rows["door"].isna().all()


def test_a_model_of_a_long_table_takes_wide_rows_and_json_lines(trained):
    lines = '{"time": 8, "temp": 19.5}\nnonsense\n{"time": 9, "door": "off", "temp": "unknown"}\n'
    rows, times, notes = piped(lines, trained(LONG))
    assert rows.astype(object).fillna(-1).to_numpy().tolist() == [[-1, 19.5], ["off", -1]]
    assert list(times) == [8, 9] and notes[0].startswith("row 2 skipped: is not JSON")


def test_more_machines_than_in_training_are_not_merged(trained, tmp_path):
    schema = trained("time,asset,tag,value\n1,P1,flow,0.5\n2,P1,flow,1.5\n")
    lines = [f"{time},P{n},flow,{n}.5\n" for time in range(4) for n in (1, 2)]
    (tmp_path / "fleet.csv").write_text("time,asset,tag,value\n" + "".join(lines))
    parts = read_table(tmp_path / "fleet.csv", schema).by_group()
    assert {name: set(part.rows["flow"]) for name, part in parts} == {"P1": {1.5}, "P2": {2.5}}


def test_a_request_keeps_its_rows_in_place(trained):
    schema = trained("time;power\n31/01/2024 10:00;0,5 kW\n", extra=("time_of_day",))
    times = ["01/02/2024 00:02", "01/02/2024 00:01", "01/02/2024 00:01"]
    request = pd.DataFrame({"time": times, "power": ["900 W", -9999, -9999]})
    rows = read_request(request, schema)
    np.testing.assert_allclose(rows, [[0.9, 120], [np.nan, 60], [np.nan, 60]])


@pytest.mark.parametrize("cell", [" {}", '"{}"', '"{}" '])
@pytest.mark.parametrize("word", ["on", '"on, fast"', '"a ""b"""'])
def test_padded_and_quoted_rows_come_through_a_pipe_whole(trained, cell, word):
    times = [cell.format(f"2025-03-14 06:0{n}:00") for n in range(3)]
    text = "time,a,mode\n" + "".join(f"{time},-{n}.5,{word}\n" for n, time in enumerate(times))
    rows, seconds, _ = piped(text, trained(text), [30])
    mode = pd.read_csv(io.StringIO(word), header=None).iloc[0, 0]
    assert rows.to_dict("list") == {"a": [-0.5, -1.5, -2.5], "mode": [mode] * 3}
    assert np.diff(seconds).tolist() == [60, 60]
