"""A table in any dialect, at any length and step, reads back equal or is refused."""

import csv

import numpy as np
import pandas as pd
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sensorbench.datasets import DataError
from sensorbench.datasets.reading import read_table

DATES = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%d %m %Y")
CLOCKS = ("%H:%M:%S", "%I:%M:%S %p", "%H.%M.%S", "%H:%M:%S.%f")
STEPS = (1, 7, 60, 600, 1800, 3600, 7200, 21_600, 86_400)
QUESTIONS = ("`day_first`", "`decimal`")


def time_columns(times, how, date, clock):
    if how == "since 1970":
        return {"timestamp": times.as_unit("ms").asi8}
    if how == "apart":
        return {"Date": times.strftime(date), "Time": times.strftime(clock)}
    return {"time": times.strftime(f"{date} {clock}")}


def spelt(number, places, decimal, groups):
    text = f"{number:{',' * groups}.{places}f}"
    return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    rows=st.sampled_from([40, 150, 300, 1300, 5200]),
    step=st.sampled_from(STEPS),
    first=st.integers(0, 365 * 24),
    stamp=st.tuples(
        st.sampled_from(["apart", "together", "since 1970"]),
        st.sampled_from(DATES),
        st.sampled_from(CLOCKS),
    ),
    numbers=st.tuples(st.integers(0, 4), st.sampled_from(".,"), st.booleans()),
    level=st.sampled_from([0, 20, 1000, 40_000]),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    gap=st.sampled_from(["", "NaN", "n/a"]),
    extras=st.sets(st.sampled_from(["title", "remark", "newest first", "long"])),
)
def test_a_table_reads_back_equal_or_is_refused(
    tmp_path_factory,
    rows,
    step,
    first,
    stamp,
    numbers,
    level,
    separator,
    quoting,
    encoding,
    ending,
    gap,
    extras,
):
    assume((*numbers, level) != (0, ",", True, 40_000))  # 40.004 is how another table is written.
    start = pd.Timestamp("2025") + pd.Timedelta(hours=first)
    times = pd.date_range(start, periods=rows, freq=f"{step}s")
    values = np.random.default_rng(first).normal([level, 400], 30, (rows, 2)).round(numbers[0])
    values[5, 1] = np.nan
    expected = pd.DataFrame(values, columns=["flow", "heat °C"])
    cells = expected.map(lambda value: gap if np.isnan(value) else spelt(value, *numbers))
    stamps = pd.DataFrame(time_columns(times, *stamp))
    frame = stamps.join(cells)
    if "long" in extras:
        frame = frame.melt(list(stamps), var_name="sensor", ignore_index=False).sort_index()
    frame = frame[::-1] if "newest first" in extras else frame
    lines = frame.to_csv(sep=separator, quoting=quoting, index=False).splitlines()
    lines[20:20] = ["filter changed"] * ("remark" in extras)
    lines[:0] = ["Plant 3, hall B", ""] * ("title" in extras)
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes((ending.join(lines) + ending).encode(encoding))

    try:
        table = read_table(path)
    except DataError as error:
        assert any(setting in str(error) for setting in QUESTIONS), error
        return
    pd.testing.assert_frame_equal(table.rows, expected)
    np.testing.assert_array_equal(table.times, times.as_unit("s").asi8)
