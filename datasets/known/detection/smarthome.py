"""The SmartHome study's benchmark files: motion, acceleration and temperature over a week."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sensorbench.datasets.known.files import first_match, labelled, read_published
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.reading.dates import DAY
from sensorbench.datasets.reading.formats import open_cells
from sensorbench.datasets.reading.inference.time_format import read_times
from sensorbench.datasets.reading.labels import anomalies
from sensorbench.datasets.reading.names import require
from sensorbench.datasets.records import Recording, Unit

CHANNELS = ("Motion", "Acceleration", "Temperature")
# The mixed file's normal rows are copies of normal rows from this day on.
FIRST_TEST_DAY = 3
ABNORMAL = {
    "abnormal": "Data/abnormal_data.csv",
    "abnormal-normal-temp": "LSTM/abnormal_with_simulated_normal_temp.csv",
}


def read(folder: Path) -> tuple[Unit, ...]:
    train, _ = _normal_days(folder)
    return (Unit("all", (train,), (_week(folder, "LSTM/data_mixed.csv", label="label"),)),)


def read_separate(folder: Path) -> tuple[Unit, ...]:
    train, normal = _normal_days(folder)
    abnormal = (labelled(_week(folder, file), kind) for kind, file in ABNORMAL.items())
    return (Unit("all", (train,), (normal, *abnormal)),)


def _normal_days(folder: Path) -> tuple[Recording, Recording]:
    week = labelled(_week(folder, "Data/normal_data.csv"))
    split = int((np.asarray(week.times) < FIRST_TEST_DAY * DAY).sum())
    return week.cut(0, split), week.cut(split, len(week))


def _week(folder: Path, file: str, label: str | None = None) -> Recording:
    """Read a file in the order of the week; its times count from the start of day 0."""
    path = first_match(folder, file)
    cells = open_cells(path)

    def column(name: str) -> str:
        return require(path, name, cells.names)

    days = np.asarray(cells.values(column("DayOfWeek")))
    times = days * DAY + read_times(cells, column("Time"), Layout())
    order = np.argsort(times, kind="stable")
    cells = cells.take(order)
    readings = replace(cells, table=cells.table.select([column(name) for name in CHANNELS]))
    rows = read_published(readings, Layout(use=CHANNELS, words=CHANNELS[:2])).rows
    week = Recording(path.stem, rows, times[order])
    if label is None:
        return week
    labels, _ = anomalies(np.asarray(cells.values(column(label))), str(path), cells.lines)
    return replace(week, labels=labels)
