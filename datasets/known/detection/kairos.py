"""An RB-Kairos robot's runs: a unit for each choice of sensors and campaign.

The `A` runs have no published labels, and the `Hsv*` and `ind2*` files no documentation, so neither
is used.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sensorbench.datasets.known.files import first_match, labelled, need_rows, read_published
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.records import Unit

# How the file names begin, and the anomalous rows of each campaign's test run.
SENSOR_CHOICES = {
    "pos-ori-v-3l": ("fufi-robot-NM_Data_", (50, 150), (60, 190)),
    "posvel-las-s3-t": ("fufi-robot-Pos_VLin_LSeg3_", (58, 141), (58, 191)),
    "posizioni": ("fufi-robot_pose", (100, 211), (100, 331)),
}
# How the file names end: the training runs, then the test run.
CAMPAIGNS = {1: ("", "1", "A1"), 2: ("2", "3", "4", "A2")}
FINAL = {"Nm": (50, 150), "Vl": (58, 141), "Pos": (64, 129)}


def read(folder: Path) -> tuple[Unit, ...]:
    return tuple(
        _unit(
            f"{sensors}-{campaign}",
            [first_match(folder, f"Campioni_Iniziali/{sensors}/{stem}{run}.csv") for run in runs],
            *anomalies[campaign - 1],
        )
        for sensors, (stem, *anomalies) in SENSOR_CHOICES.items()
        for campaign, runs in CAMPAIGNS.items()
    )


def read_final(folder: Path) -> tuple[Unit, ...]:
    return tuple(
        _unit(
            name,
            [first_match(folder, f"Campione_Finale/{name}/dp{name}{run}.csv") for run in "01A"],
            *anomaly,
        )
        for name, anomaly in FINAL.items()
    )


def _unit(name: str, files: list[Path], start: int, stop: int) -> Unit:
    first = read_published(files[0], Layout())
    layout = Layout(use=tuple(first.rows.columns))
    tables = [first, *(read_published(file, layout) for file in files[1:])]
    *train, test = (table.recording(file.stem) for table, file in zip(tables, files, strict=True))
    need_rows(files[-1], len(test), stop)
    labels = np.zeros(len(test), np.int8)
    labels[start:stop] = 1
    return Unit(name, tuple(map(labelled, train)), (replace(test, labels=labels),))
