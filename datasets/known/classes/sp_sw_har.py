"""A phone's accelerometer and gyroscope while people stand up, walk, turn and sit down."""

from dataclasses import replace
from pathlib import Path

from sensorbench.datasets.known.files import every_match, last_groups_test, read_labelled
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.records import Task, Unit

CHANNELS = tuple(f"{axis}_{sensor}" for sensor in ("acc", "gyro") for axis in "xyz")
LAYOUT = Layout(time="timestamp", label="label", use=CHANNELS)


def read(folder: Path) -> tuple[Unit, ...]:
    runs = [
        replace(read_labelled(path, LAYOUT, path.stem, Task.LABELLING), group=path.parent.name)
        for path in every_match(folder, "s*/*_sp.csv")
    ]
    return (last_groups_test(folder, runs, share=1 / 4),)
