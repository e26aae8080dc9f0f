"""A mobile robot that drives laps of a laboratory, with odometry and a laser scanner."""

import numpy as np

from sensorbench.datasets.simulators.scenario import Columns, Script, Simulator
from sensorbench.datasets.simulators.signals import (
    Signal,
    change,
    course,
    follow,
    lag,
    ranges,
    wander,
    wrap,
)

SECONDS_PER_ROW = 0.2
ROOM = (9.0, 6.0)
ROUTE = [(1.5, 1.5), (7.5, 1.5), (7.5, 4.5), (4.0, 4.5), (1.5, 3.5)]
SECTORS = ("laser_right", "laser_front_right", "laser_front", "laser_front_left", "laser_left")
BEAMS_PER_SECTOR = 5


def run(script: Script, rng: np.random.Generator) -> tuple[Signal, Columns]:
    rows = script.rows
    speed = 0.5 * (1 + 0.06 * wander(rng, rows, 25))
    speed *= 1 - 0.9 * lag(script.strength("slowdown"), 2)
    distance = rng.uniform(0, 20) + speed.cumsum() * SECONDS_PER_ROW
    x, y = follow(ROUTE, distance)
    heading = course(ROUTE, distance, 0.8) + 0.015 * wander(rng, rows, 10)
    swerve = script.strength("detour") * np.sin(np.pi * script.progress("detour")) ** 0.5
    aside = swerve + 0.03 * wander(rng, rows, 30)
    x, y = x - aside * np.sin(heading), y + aside * np.cos(heading)

    beams = np.linspace(-2.2, 2.2, len(SECTORS) * BEAMS_PER_SECTOR)
    scan = ranges(x, y, heading[:, None] + beams, ROOM)
    scan = scan.reshape(rows, len(SECTORS), BEAMS_PER_SECTOR).mean(axis=2)
    scan[:, SECTORS.index("laser_front")] *= 1 - 0.75 * script.strength("obstacle")
    scan[:, SECTORS.index("laser_left")] += (
        1.5 * script.strength("laser-drift") * script.progress("laser-drift")
    )
    scan += 0.02 * rng.standard_normal(scan.shape)
    # Slipping wheels report more ground than the robot covers.
    odometry = speed * (1 + 0.6 * script.strength("wheel-slip"))
    turn = change(heading) / SECONDS_PER_ROW
    columns: Columns = {
        "x": rng.normal(x, 0.01),
        "y": rng.normal(y, 0.01),
        "orientation": wrap(heading),
        "linear_speed": rng.normal(odometry, 0.008),
        "angular_speed": rng.normal(turn, 0.01),
        "motor_current": rng.normal(1 + 6 * speed + 1.5 * np.abs(turn), 0.08),
    }
    return np.arange(rows, dtype=np.float64) * SECONDS_PER_ROW, columns | dict(
        zip(SECTORS, scan.T, strict=True)
    )


KAIROS = Simulator(
    run,
    faults={
        "detour": ("x", "y", *SECTORS),
        "obstacle": ("laser_front",),
        "slowdown": ("linear_speed", "motor_current"),
        "wheel-slip": ("linear_speed",),
        "laser-drift": ("laser_left",),
    },
    rows=3000,
    test_rows=3000,
)
