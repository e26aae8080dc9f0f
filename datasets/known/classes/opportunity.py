"""OPPORTUNITY's gestures, from the 113 body-worn channels, with its challenge's split."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.known.files import first_match, read_labelled
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.records import Recording, Task, Unit

RUNS = ("Drill", "ADL1", "ADL2", "ADL3", "ADL4", "ADL5")
TEST = ("S2-ADL4", "S2-ADL5", "S3-ADL4", "S3-ADL5")
TRAIN = tuple(name for n in "123" for run in RUNS if (name := f"S{n}-{run}") not in TEST)

ACCELEROMETERS = "RKN^ HIP LUA^ RUA_ LH BACK RKN_ RWR RUA^ LUA_ LWR RH"
INERTIAL_UNITS = {"BACK": 38, "RUA": 51, "RLA": 64, "LUA": 77, "LLA": 90}
SHOES = {"L-SHOE": 103, "R-SHOE": 119}
THINGS = {
    516: "Door 1",
    517: "Door 2",
    520: "Fridge",
    505: "Dishwasher",
    519: "Drawer 1",
    511: "Drawer 2",
    508: "Drawer 3",
}
GESTURES = {
    "0": "No gesture",
    "408512": "Clean Table",
    "407521": "Drink from Cup",
    "405506": "Toggle Switch",
} | {
    f"{action}{code}": f"{verb} {thing}"
    for action, verb in ((406, "Open"), (404, "Close"))
    for code, thing in THINGS.items()
}


def channel_names() -> dict[int, str]:
    """Name the usual channels by their column, counting from 1. Quaternions are left out."""

    def axes(*readings: str) -> list[str]:
        return [reading + axis for reading in readings for axis in "XYZ"]

    shoe = [*axes("Eu", "Nav_A", "Body_A", "AngVelBodyFrame", "AngVelNavFrame"), "Compass"]
    devices = [(f"Acc {at}", 2 + 3 * n, axes("acc")) for n, at in enumerate(ACCELEROMETERS.split())]
    devices += [
        (f"IMU {at}", n, axes("acc", "gyro", "magnetic")) for at, n in INERTIAL_UNITS.items()
    ]
    devices += [(f"IMU {at}", n, shoe) for at, n in SHOES.items()]
    return {
        column: f"{device} {reading}"
        for device, first, readings in devices
        for column, reading in enumerate(readings, first)
    }


def read(folder: Path) -> tuple[Unit, ...]:
    files = {name: first_match(folder, f"**/{name}.dat") for name in (*TRAIN, *TEST)}
    train, test = (tuple(_run(files[name], name) for name in names) for names in (TRAIN, TEST))
    return (Unit("all", train, test),)


def _run(path: Path, name: str) -> Recording:
    names = {f"column {column}": channel for column, channel in channel_names().items()}
    unused = tuple({f"column {column}" for column in range(2, 250)} - set(names))
    layout = Layout(time="column 1", label="column 250", use=tuple(names), drop=unused)
    run = read_labelled(path, layout, name, Task.LABELLING)
    rows, codes = pd.factorize(np.asarray(run.labels))
    if unknown := [code for code in codes if code not in GESTURES]:
        raise DataError(f"{path}: {unknown[0]} in column 250 is no gesture; fetch the file again")
    return replace(
        run,
        rows=run.rows.rename(columns=names),
        times=np.asarray(run.times) / 1000,
        labels=np.array([GESTURES[code] for code in codes], dtype=object)[rows],
        group=name.partition("-")[0],
    )
