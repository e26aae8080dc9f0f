"""A household's week, as its motion, contact, climate and power sensors see it.

Rows come at uneven times, as a hub's events do. The training rows always span a week, so more
rows mean a faster pace; 100,000 give the SmartHome study's mean gap of 6 seconds.
"""

import numpy as np
from numpy.typing import NDArray

from sensorbench.datasets.simulators.scenario import Columns, Injection, Script, Simulator
from sensorbench.datasets.simulators.signals import Signal, lag, spells, wander

HOUR, DAY, WEEK = 3600, 86_400, 604_800
STUDY_PACE = 6.04
# The study's abnormal activity, in seconds, as (a, b, location, scale) of beta distributions.
ROW_GAPS = (1.394, 9.54e13, -0.068, 3.66e14)
PAUSE_GAPS = (0.571, 33.3, 0.00285, 1413.7)
STUDY_WARMTH = 8.0
BETA_KINDS = ("beta-activity", "beta-activity-normal-temp")


def _beta(rng: np.random.Generator, law: tuple[float, float, float, float], count: int) -> Signal:
    a, b, location, scale = law
    return np.maximum(location + scale * rng.beta(a, b, count), 0.001)


def beta_activity(
    rng: np.random.Generator, rows: int
) -> tuple[Signal, NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the study's abnormal rows: gaps in seconds, acceleration and motion.

    Both sensors are active, but for a row now and then in which one or both rest.
    """
    gaps = _beta(rng, ROW_GAPS, rows)
    pauses = np.searchsorted(gaps.cumsum(), _beta(rng, PAUSE_GAPS, rows).cumsum())
    pauses = np.unique(pauses[pauses < rows])
    states = np.array([(True, False), (False, True), (False, False)])
    active = np.ones((rows, 2), bool)
    active[pauses] = states[rng.choice(3, len(pauses), p=[0.25, 0.25, 0.5])]
    return gaps, active[:, 0], active[:, 1]


def _words(
    on: NDArray[np.bool_], words: tuple[str, str] = ("inactive", "active")
) -> NDArray[np.object_]:
    return np.array(words, np.object_).take(on.astype(np.intp))


def run(script: Script, rng: np.random.Generator) -> tuple[Signal, Columns]:
    rows, pace = script.rows, WEEK / script.training_rows

    def chance(share: Signal | float) -> NDArray[np.bool_]:
        return rng.random(rows) < share

    def rows_in(seconds: float) -> float:
        return max(seconds / pace, 1)

    gaps = rng.exponential(pace, rows)
    bursts: list[tuple[Injection, NDArray[np.bool_], NDArray[np.bool_]]] = []
    for event in script.events:
        if event.kind in BETA_KINDS:
            quick, *active = beta_activity(rng.spawn(1)[0], event.stop - event.start)
            gaps[event.start : event.stop] = quick * pace / STUDY_PACE
            bursts.append((event, active[0], active[1]))
    times = gaps.cumsum()
    hour = (times % DAY / HOUR + 0.3 * wander(rng, rows, rows_in(6 * HOUR))) % 24
    asleep = (hour < 6.5) | (hour > 23)
    away = (times % WEEK < 5 * DAY) & (hour > 8.5) & (hour < 17.5)
    about = ~asleep & ~away
    in_kitchen = about & (spells(rng, rows, round(rows_in(1200)), [0.7, 0.3]) == 1)
    in_lounge = about & ~in_kitchen

    intruder = script.strength("intruder")
    motion = chance(0.002 + 0.35 * in_lounge + 0.8 * intruder)
    acceleration = chance(0.01 + 0.3 * (motion & about) + 0.6 * intruder)
    kitchen_motion = chance(0.002 + 0.7 * in_kitchen + 0.6 * intruder)
    for event, shaken, moving in bursts:
        acceleration[event.start : event.stop], motion[event.start : event.stop] = shaken, moving
    door = chance(0.02 * about + 0.3 * intruder) | (script.strength("door-left-open") > 0)

    weather = wander(rng, rows, rows_in(3 * HOUR))
    daylight = np.maximum(np.sin((hour - 6) / 12 * np.pi), 0)
    indoors = 69 + 3 * lag(about, rows_in(HOUR)) + 2 * daylight + 0.6 * weather
    draught = 9 * lag(script.strength("door-left-open"), rows_in(900))
    lounge = indoors - draught + STUDY_WARMTH * (script.strength("beta-activity") > 0)
    forged = script.strength("forged-thermometer")
    bedroom = indoors - 1.5 + 3 * forged * rng.standard_normal(rows)
    cooking = in_kitchen & (spells(rng, rows, round(rows_in(600)), [0.6, 0.4]) == 1)
    fridge = times % 2700 < 900
    power = 90 + 110 * fridge + 220 * about + 1400 * cooking
    return times, {
        "Motion": _words(motion),
        "Acceleration": _words(acceleration),
        "Temperature": np.round(rng.normal(lounge, 0.4)),
        "KitchenMotion": _words(kitchen_motion),
        "BedroomMotion": _words(chance(0.002 + 0.06 * asleep + 0.04 * about)),
        "BedroomTemperature": np.round(rng.normal(bedroom, 0.2), 1),
        "Door": _words(door, ("closed", "open")),
        "Humidity": np.round(rng.normal(52 - 2 * weather + 8 * lag(cooking, rows_in(900)), 0.6)),
        "Illuminance": np.round((2 + 300 * daylight + 120 * about) * rng.lognormal(0, 0.08, rows)),
        "Power": np.round(rng.normal(power + 1500 * script.strength("appliance-left-on"), 12)),
    }


SMARTHOME = Simulator(
    run,
    faults={
        "intruder": ("Motion", "Acceleration", "KitchenMotion", "Door"),
        "door-left-open": ("Door", "Temperature"),
        "appliance-left-on": ("Power",),
        "forged-thermometer": ("BedroomTemperature",),
        "beta-activity": ("Motion", "Acceleration", "Temperature"),
        "beta-activity-normal-temp": ("Motion", "Acceleration"),
    },
    rows=5000,
    test_rows=5000,
)
