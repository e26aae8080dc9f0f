"""Times that are plain numbers, and look like others."""

import numpy as np
import pandas as pd
import pytest

from sensorbench.datasets import DataError, load
from sensorbench.datasets.reading import Layout, read_table
from tests.datasets.reading.test_pipes import piped

TIMES = pd.date_range("2026-03-01 22:30", periods=120, freq="5min")
SECONDS = (TIMES - pd.Timestamp("1970")) // pd.Timedelta(seconds=1)
FLOW = np.random.default_rng(0).normal(size=len(TIMES)).round(3)


def since(year):
    start = np.datetime64(f"{year:04}-01-01", "s")
    return (TIMES.to_numpy().astype("datetime64[s]") - start).astype(np.int64)


@pytest.fixture
def saved(tmp_path):
    def saved(**columns):
        pd.DataFrame(columns | {"flow": FLOW}).to_csv(tmp_path / "log.csv", index=False)
        return tmp_path / "log.csv"

    return saved


@pytest.mark.parametrize(
    "columns",
    [
        {"timestamp": since(1) * 10**7},
        {"time": since(1601) * 10**7},
        {"Time (s)": since(1904).astype(float)},
        {"time": since(1904)},
        {"ntp_timestamp": since(1900)},
        {"date": TIMES.date, "time": TIMES.hour * 100 + TIMES.minute},
        {"date": TIMES.date, "time": TIMES.hour * 10_000 + TIMES.minute * 100},
    ],
)
def test_other_counts_of_dates_are_the_same_moments(saved, columns):
    table = read_table(path := saved(**columns))
    assert (list(table.rows), list(table.times)) == (["flow"], list(SECONDS))
    assert list(piped(path.read_bytes(), table.schema, [2000])[1]) == list(SECONDS)


def test_a_time_of_day_without_its_zeros_and_its_date(saved):
    table = read_table(saved(time=TIMES.hour * 100 + TIMES.minute))
    assert list(table.times) == list(range(81_000, 81_000 + 120 * 300, 300))


@pytest.mark.parametrize(
    ("first", "step"),
    [
        (0, 8),
        (0, 33.3),
        (0, 50),
        (0, 250),
        (0, 500),
        (1534, 10),
        (0, 100.2),
        (0, 10),
        (0, 20),
        (0, 100),
    ],
)
def test_counts_that_are_usual_in_milliseconds_need_their_unit(saved, first, step):
    path = saved(time=(counts := (first + step * np.arange(120)).astype(int)))
    with pytest.raises(DataError, match=r"may count seconds, milliseconds .* set `time_unit`"):
        load(path)
    assert read_table(path, Layout(time_unit="ms")).times[1] == counts[1] / 1000


def test_a_spreadsheets_days_in_steps_of_hours_do_not_pass_for_seconds(saved):
    with pytest.raises(DataError, match="set `time_unit`"):
        load(saved(timestamp=46_042 + np.arange(120) / 12))


def test_classes_need_no_unit_and_slow_steps_are_seconds(saved):
    assert load(saved(time=40 * np.arange(120), label=["sit", "walk"] * 60)).task == "labelling"
    for step in (1, 5, 30, 60, 600):
        assert read_table(saved(time=step * np.arange(120))).times[1] == step
