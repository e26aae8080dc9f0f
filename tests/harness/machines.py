"""A machine that idles at weekends, with a row every 20 minutes."""

import numpy as np
import pandas as pd

DAY, NOISE = 72, 0.1
MONDAY = pd.Timestamp("2026-01-05")


def days(first, count, seed=0):
    """Return rows with a time column. `NOISE` is that of the vibration."""
    generator, rows = np.random.default_rng([seed, first + 1000]), count * DAY
    times = MONDAY + pd.to_timedelta(20 * (first * DAY + np.arange(rows)), "min")
    load = np.where(times.day_of_week < 5, 70, 30) + 5 * generator.normal(size=rows)
    table = {
        "load": load,
        "heat": 40 + 0.3 * load + 0.5 * generator.normal(size=rows),
        "vibration": 2 + NOISE * generator.normal(size=rows),
    }
    return pd.DataFrame(table).round(3).assign(time=times.strftime("%Y-%m-%d %H:%M:%S"))


def worn(rows, noises):
    """Let the vibration rise steadily, by so many times its noise."""
    rise = np.linspace(0, noises * NOISE, len(rows))
    return rows.assign(vibration=(rows["vibration"] + rise).round(3))


def timed(rows):
    return rows.drop(columns="time").set_index(pd.to_datetime(rows["time"]))
