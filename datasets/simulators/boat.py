"""An aquatic drone that surveys a lake, with a phone for a brain and a radio link to the shore."""

import numpy as np

from sensorbench.datasets.simulators.scenario import Columns, Script, Simulator
from sensorbench.datasets.simulators.signals import (
    Signal,
    change,
    course,
    follow,
    lag,
    wander,
)

ROUTE = [(0.0, 0.0), (90, 0), (90, 20), (15, 20), (15, 40), (90, 40), (90, 60), (0, 60)]
LATITUDE, LONGITUDE = 45.44, 10.69
METRES_PER_DEGREE = 111_200
SHORE, ATTACKER = "192.0.2.10", "192.0.2.66"
GPS = ("gps_speed", "gps_bearing", "gps_latitude", "gps_longitude", "gps_accuracy")


def _radio(script: Script, rng: np.random.Generator) -> Columns:
    rows = script.rows
    # A plain flood comes from a stranger; a subtle one forges the shore's address.
    flood, strength = rng.random(rows) < 0.9, script.strength("Dos")
    flood &= strength > 0
    payload: Signal = np.where(rng.random(rows) < 0.15, 96.0, 32.0) + rng.integers(0, 9, rows)
    reply = np.round(rng.normal(60 + 1.5 * payload, 4))
    payload = np.where(flood, np.round(payload * (1 - strength)), payload)
    junk = script.strength("DosPay")
    payload += np.round(junk**2 * rng.uniform(100, 900, rows))
    return {
        "net_rec_address": np.where(flood & (strength == 1), ATTACKER, SHORE),
        "net_rec_length": payload + 28,
        "net_rec_payload_length": payload,
        "net_rec_malformed": (rng.random(rows) < 0.004 + 0.7 * junk**2).astype(float),
        "net_send_length": np.where(flood, np.round(reply * (1 - strength)), reply),
    }


def run(script: Script, rng: np.random.Generator) -> tuple[Signal, Columns]:
    rows = script.rows
    # Weed slows the hull, and the autopilot answers with more throttle.
    drag = lag(script.strength("Stuck"), 3)
    throttle = 0.6 + 0.03 * wander(rng, rows, 40)
    speed = (2.2 * throttle + 0.04 * wander(rng, rows, 15)) * (1 - 0.95 * drag)
    throttle += 0.3 * drag
    distance = rng.uniform(0, 400) + speed.cumsum()
    x, y = follow(ROUTE, distance)
    x, y = x + 0.8 * wander(rng, rows, 20), y + 0.8 * wander(rng, rows, 20)
    heading = course(ROUTE, distance, 8) + 0.03 * wander(rng, rows, 5)
    turn = change(heading)
    waves = wander(rng, rows, 2) * (0.08 + 0.1 * speed)
    columns: Columns = {
        "gps_speed": np.abs(rng.normal(speed, 0.05)),
        "gps_bearing": np.degrees(np.pi / 2 - rng.normal(heading, 0.03)) % 360,
        "gps_latitude": LATITUDE + y / METRES_PER_DEGREE,
        "gps_longitude": LONGITUDE + x / METRES_PER_DEGREE / np.cos(np.radians(LATITUDE)),
        "gps_accuracy": 4 + 0.5 * wander(rng, rows, 30),
        "motor_vel_0": rng.normal(throttle - 0.6 * turn, 0.01),
        "motor_vel_1": rng.normal(throttle + 0.6 * turn, 0.01),
        "accelerometer": rng.normal(9.81 + waves, 0.02),
        "linear_acceleration": rng.normal(change(speed) + 0.5 * waves, 0.02),
        "gyroscope": rng.normal(turn, 0.01),
        "magnetic_field": rng.normal(23 * np.sin(heading), 0.5),
        "water_oxygen": rng.normal(8.5 + 0.006 * x - 0.01 * y, 0.04),
        "pressure": rng.normal(1005 + 0.2 * wander(rng, rows, 150), 0.03),
        "light": 20_000 * np.exp(0.2 * wander(rng, rows, 60)),
    }
    for event in script.events:
        if event.kind == "GpsDown":
            # Without a fix the phone repeats its last one: throughout, or for a few rows at a time.
            span = np.arange(event.start, event.stop)
            held = len(span) if event.strength == 1 else 8
            for channel in GPS:
                columns[channel][span] = columns[channel][span - (span - event.start) % held - 1]
    return np.arange(rows, dtype=float), columns | _radio(script, rng)


BOAT = Simulator(
    run,
    faults={
        "Dos": ("net_rec_address", "net_rec_length", "net_rec_payload_length", "net_send_length"),
        "DosPay": ("net_rec_length", "net_rec_payload_length", "net_rec_malformed"),
        "GpsDown": GPS,
        "Stuck": ("gps_speed", "motor_vel_0", "motor_vel_1"),
    },
    rows=3000,
    test_rows=4000,
)
