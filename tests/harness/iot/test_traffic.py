import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.datasets.errors import DataError
from sensorbench.harness.cli.traffic import command
from sensorbench.harness.iot.periods import ActivityPeriods

PERIODS = "start,end,label\n0,9.9,walk\n10,20,wave\n"
NOON = 1_710_417_600  # 2024-03-14 12:00:00
spans = st.tuples(st.integers(0, 30), st.integers(0, 10))


@pytest.fixture
def label(tmp_path, run):
    def label(traffic, *options, periods=PERIODS):
        (tmp_path / "periods.csv").write_text(periods)
        (tmp_path / "traffic.csv").write_text(traffic)
        return run(command, tmp_path / "periods.csv", tmp_path / "traffic.csv", *options)

    return label


@given(st.lists(st.tuples(spans, st.sampled_from("abc")), min_size=1, max_size=6), spans)
def test_the_timeline_agrees_with_a_walk_through_time(periods, row):
    def at(moment):
        holding = [(s, -n, i) for i, ((s, n), _) in enumerate(periods) if s <= moment <= s + n]
        return periods[max(holding)[2]][1] if holding else None

    starts, lengths = np.array([span for span, _ in periods], float).T
    timeline = ActivityPeriods.of(
        starts, starts + lengths, np.array([n for _, n in periods], object)
    )
    (found,) = timeline.label(np.array([row[0]], float), np.array([sum(row)], float))
    seen = [name for second in range(row[0], sum(row)) if (name := at(second + 0.5))]
    if seen:
        assert seen.count(found) == max(map(seen.count, seen))
    else:
        assert found == at(row[0])


def test_packets_keep_their_order_and_every_digit(label):
    rows = [
        [f"{NOON + 17}.123456789", "18446744073709551615", "007", "a, b"],
        [f"{NOON + 1}.5", "2", "1.50", "=1+1"],
        [f"{NOON + 2}.5", "3", "", "x"],
    ]
    text = "frame.time_epoch;id;port;info\n" + "".join(";".join(row) + "\n\n" for row in rows)
    table = label(text, "--start", "2024-03-14 12:00:00", "--offset", 2.5)
    rows[1][3] = "'=1+1"
    assert table.iloc[:, :4].to_numpy().tolist() == rows
    assert table["label"].tolist() == ["wave", "", "walk"]


@pytest.mark.parametrize(
    ("traffic", "options"),
    [
        ("ts,duration\n8,7\n3,-\n25,1\n", ()),
        ("Start Time,End Time\n8,15\n3,3\n25,26\n", ()),
        ("Timestamp,Flow Duration\n8,7000000\n3,0\n25,1000000\n", ()),
        ("a,b\n8,15\n3,3\n25,26\n", ("--time", "a", "--end", "b")),
    ],
)
def test_a_flow_takes_the_activity_that_covers_most_of_it(label, traffic, options):
    assert label(traffic, *options)["label"].tolist() == ["wave", "walk", ""]


def test_periods_may_count_frames(label):
    table = label("time,size\n0.2,60\n0.5,60\n5,60\n", "--rate", 30)
    assert table["label"].tolist() == ["walk", "wave", ""]


def test_time_zones_are_brought_together(label):
    periods = "Start,End,Label\n2024-03-14T13:00:00+01:00,2024-03-14T13:00:10+01:00,walk\n"
    table = label(f"time,size\n{NOON + 5},60\n{NOON + 3605},60\n", periods=periods)
    assert table["label"].tolist() == ["walk", ""]


@pytest.mark.parametrize(
    ("traffic", "options", "periods", "message"),
    [
        (f"time,size\n{NOON},1\n", (), PERIODS, "2024-03-14 12:00:00.*0 s to 20 s; set --start"),
        ("time,Label\n1,x\n", (), PERIODS, "--column"),
        ("a,size\n1,1\n", (), PERIODS, "--time"),
        ("time,size\n1,1\n", ("--start", "soon"), PERIODS, "--start is 'soon'"),
        ("time,size\n1,1\n", (), "start,end,label\n5,2,walk\n", "row 2.*before the start"),
        ("time,size\n1,1\n", (), "start,end,label\n0,2,a\n3,4,\n", "row 3.*no label"),
        ("time,size\n1,1\n", (), "start,end\n0,2\n", "no column 'label'"),
    ],
)
def test_mistakes_are_named(label, traffic, options, periods, message):
    with pytest.raises(DataError, match=message):
        label(traffic, *options, periods=periods)
