"""Machines that take turns in one feed get the rows that each would get alone."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorbench.datasets.reading import Layout, read_table
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.machines import Machines

CHANNELS = {"A": ["flow", "heat"], "B": ["flow", "heat"], "C": ["flow"]}
START = 1_767_225_600


def reading(second, pump, tag, value):
    return {"time": START + second, "pump": pump, "tag": tag, "value": value}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    path = tmp_path_factory.mktemp("feed") / "log.csv"
    rows = [reading(n, p, tag, n / 2) for n in range(9) for p in "AB" for tag in CHANNELS[p]]
    pd.DataFrame(rows).to_csv(path, index=False)
    return read_table(path, Layout(unit="pump")).schema


def feed_of(schema, saved=None):
    feed = Feed(schema, "in", Machines(CHANNELS, "pump"))
    if saved:
        feed.restore(saved)
    return feed


def rows_in(batches):
    return sorted(
        (piece.unit, second - START, *np.nan_to_num(values, nan=-1))
        for batch in batches
        for piece in batch.pieces
        for second, values in zip(piece.seconds, piece.values, strict=True)
    )


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from("ABC"), st.booleans()), unique=True),
    st.integers(1, 9),
)
def test_any_batches_and_restarts_give_each_machine_its_held_values(schema, events, size):
    events = sorted({(at, pump, CHANNELS[pump][-is_last]) for at, pump, is_last in events})
    records = [reading(*event, value=place + 0.5) for place, event in enumerate(events)]
    held, expected = {}, {}
    for place, (second, pump, tag) in enumerate(events):
        held[pump, tag] = place + 0.5
        expected[pump, second] = [held.get((pump, name), -1) for name in CHANNELS[pump]]
    feed, batches = feed_of(schema), []
    for first in range(0, len(records), size):
        batches.append(feed.records(records[first : first + size]))
        feed = feed_of(schema, feed.save())
    assert rows_in([*batches, feed.finish()]) == sorted((*k, *v) for k, v in expected.items())


def test_a_row_waits_only_for_its_own_machines_sensors(schema):
    batch = feed_of(schema).records([reading(0, "A", "flow", 1), reading(0, "C", "flow", 2)])
    assert rows_in([batch]) == [("C", 0, 2)]


def test_bad_records_are_counted_and_settle_nothing(schema):
    feed, good = feed_of(schema), {"time": START, "pump": "A", "flow": 1, "heat": 2}
    assert [feed.records([junk]).bad for junk in ({"a": 1}, 5, None)] == [1, 1, 1]
    assert feed.records([good | {"time": "soon"}]).bad == 1
    others = [good | {"pump": "Z"}, good | {"pump": None}, {"Time": 0, "pump": "B", "flow": 3}]
    batch = feed.records([good, good, *others])
    assert rows_in([batch]) == [("A", 0, 1, 2)]
    assert (batch.bad, batch.repeated, batch.unknown) == (2, 1, {"Z": 1})


@pytest.mark.parametrize(
    "odd",
    [
        {},
        {"flow": 7},
        {"flow": "1,5"},
        {"flow": None},
        {"flow": -9999},
        {"flow": [1, 2]},
        {"pump": "b "},
        {"pump": None},
        {"time": "2026-01-01T01:00:00.25+01:00"},
        {"time": "2026-02-30 00:00:00"},
        {"time": True},
    ],
)
def test_records_give_what_their_lines_do(schema, odd):
    first = {"time": "2026-01-01 00:00:00", "pump": "A", "flow": 1.5, "heat": 2.5}
    second = first | {"time": "2026-01-01 00:00:01.5"} | odd
    as_records, as_lines = feed_of(schema), feed_of(schema)
    as_records.records([first])
    found = as_records.records([second])
    as_lines.lines([json.dumps(first)])
    expected = as_lines.lines([json.dumps(one) for one in (first, second)])
    assert (rows_in([found]), found.bad) == (rows_in([expected]), expected.bad)


def test_lines_go_on_after_a_restart_without_their_header(schema):
    feed = feed_of(schema)
    feed.lines(["pump;time;heat;flow\n", f"A;{START};1,5;2,5\n"])
    batch = feed_of(schema, feed.save()).lines([f"B;{START + 1};3,5;4,5\n"])
    assert (rows_in([batch]), list(batch.table.lines)) == ([("B", 1, 4.5, 3.5)], [3])


def test_a_machine_that_lags_does_not_end_summer_time_for_another():
    layout = Layout(unit="pump", use=("flow",), timezone="Europe/Rome")
    clocks = [("A", "02:40"), ("B", "02:10"), ("A", "02:05"), ("B", "02:35")]
    records = [{"time": f"2026-10-25 {at}", "pump": pump, "flow": 0.5} for pump, at in clocks]
    batch = Feed(layout, "in", Machines({"A": ["flow"], "B": ["flow"]}, "pump")).records(records)
    utc = pd.to_datetime(batch.table.times, unit="s").strftime("%H:%M")
    assert list(utc) == ["00:40", "01:05", "00:10", "00:35"]
