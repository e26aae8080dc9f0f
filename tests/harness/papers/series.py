"""Short series in TSB-AD's layout, and a table of published figures for them."""

import numpy as np
import pandas as pd

TRAINING_ROWS, ROWS = 120, 360
PERIODS = (12, 17, 20, 25, 31)


def name_of(number):
    return f"00{number}_Pump_id_{number}_Sensor_tr_{TRAINING_ROWS}_1st_200"


def series(number):
    """Waves of the series' own period, with a fault. The first has one in its training rows too."""
    generator = np.random.default_rng(number)
    angles = 2 * np.pi * np.arange(ROWS)[:, None] / PERIODS[number] + [0, 1]
    table = pd.DataFrame(np.sin(angles) + generator.normal(0, 0.1, (ROWS, 2)), columns=["0", "1"])
    table["Label"] = 0
    for start in (200, 60) if number == 0 else (200,):
        table.loc[start : start + 14, "1"] += 1 + number / 4
        table.loc[start : start + 14, "Label"] = 1
    return table


def write_series(folder, count=5):
    """Write every other file gzipped."""
    folder.mkdir(parents=True)
    for number in range(count):
        suffix = ".csv.gz" if number % 2 else ".csv"
        series(number).to_csv(folder / (name_of(number) + suffix), index=False)
    return folder


def write_published(path):
    """Two methods with figures for the five series, and for a sixth that would swap their order."""
    table = pd.DataFrame(
        {
            "file": [f"{name_of(number)}.csv" for number in range(6)],
            "source": list("abcdef"),
            "buffer": [*PERIODS, 125],
            "Strong": [0.9, 0.95, 1.0, 0.9, 1.0, 0.0],
            "Weak_&_100%": [0.8, 0.8, 0.8, 0.8, 0.8, 1.0],
        }
    )
    table.to_csv(path, index=False)
    return path
