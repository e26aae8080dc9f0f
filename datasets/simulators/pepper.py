"""A humanoid that patrols a hall, and stops to greet people and to talk to them."""

import numpy as np

from sensorbench.datasets.simulators.scenario import Columns, Script, Simulator
from sensorbench.datasets.simulators.signals import (
    Signal,
    change,
    course,
    follow,
    lag,
    ranges,
    spells,
    wander,
)

SECONDS_PER_ROW = 0.25
HALL = (7.0, 5.0)
ROUTE = [(1.5, 1.5), (5.5, 1.5), (5.5, 3.5), (1.5, 3.5)]
PATROL, GREET, TALK = range(3)
# Radians while patrolling, greeting and talking, then the reach of a gesture.
POSES = {
    "HeadYaw": (0.0, 0.0, 0.1, 0.3),
    "HeadPitch": (0.1, -0.25, -0.15, 0.08),
    "LShoulderPitch": (1.55, 1.5, 0.9, 0.25),
    "LShoulderRoll": (0.12, 0.15, 0.3, 0.1),
    "LElbowYaw": (-1.2, -1.2, -1.5, 0.15),
    "LElbowRoll": (-0.5, -0.5, -1.1, -0.25),
    "LWristYaw": (0.0, 0.0, -0.8, 0.3),
    "LHand": (0.5, 0.5, 0.75, 0.15),
    "RShoulderPitch": (1.55, -0.6, 0.9, 0.25),
    "RShoulderRoll": (-0.12, -0.5, -0.3, -0.1),
    "RElbowYaw": (1.2, 0.6, 1.5, -0.15),
    "RElbowRoll": (0.5, 0.9, 1.1, 0.25),
    "RWristYaw": (0.0, -0.4, 0.8, -0.3),
    "RHand": (0.5, 0.85, 0.75, 0.15),
    "HipRoll": (0.0, 0.03, 0.0, 0.03),
    "HipPitch": (-0.04, -0.15, -0.06, 0.02),
    "KneePitch": (0.0, 0.04, 0.01, 0.01),
}
HIJACKED = ("HeadYaw", "LShoulderPitch", "LShoulderRoll", "LElbowRoll")
# Each omnidirectional wheel's share of forward speed.
WHEELS = {"WheelFL": -0.87, "WheelFR": 0.87, "WheelB": 0.0}
COLOURS = {"R": (1.0, 0.1, 0.2), "G": (1.0, 0.9, 0.3), "B": (1.0, 0.2, 1.0)}
FACE = tuple(f"LedFace{c}{eye}{n}" for eye in "LR" for c in COLOURS for n in range(1, 9))
# Where each laser points, in radians from straight ahead, and its number of beams.
LASERS = {
    "R": (-1.57, 15),
    "F": (0, 15),
    "L": (1.57, 15),
    "Shovel": (0, 3),
    "VeR": (-0.3, 1),
    "VeL": (0.3, 1),
}
BEAMS = {
    f"Laser{laser}{n + 1:02}": centre + 0.07 * (n - count // 2)
    for laser, (centre, count) in LASERS.items()
    for n in range(count)
}
UNTOUCHED = ("ChestButton", "BumperFR", "BumperFL", "BumperB")


def _joints(script: Script, rng: np.random.Generator, doing: np.ndarray) -> Columns:
    poses = np.array(list(POSES.values()))
    gesture = lag(wander(rng, script.rows, 4), 2) * np.array([0.15, 0.6, 1.0])[doing]
    angles = poses[:, :3].T[doing] + gesture[:, None] * poses[:, 3]
    hijacked = [list(POSES).index(joint) for joint in HIJACKED]
    orders = 0.7 * wander(rng, (script.rows, len(hijacked)), 8)
    angles[:, hijacked] += script.strength("JointControl")[:, None] * orders
    angles = lag(angles, 3) + 0.012 * wander(rng, angles.shape, 6)
    return dict(zip(POSES, angles.T, strict=True))


def _base(script: Script, rng: np.random.Generator, doing: np.ndarray) -> Columns:
    rows = script.rows
    speed = lag(0.35 * (doing == PATROL), 3) * (1 + 0.04 * wander(rng, rows, 10))
    distance = rng.uniform(0, 12) + speed.cumsum() * SECONDS_PER_ROW
    x, y = follow(ROUTE, distance)
    # The attacker swings the base from side to side, and leaves it facing as before.
    swing = np.sin(4 * np.pi * script.progress("WheelsControl"))
    heading = course(ROUTE, distance, 0.7) + 1.5 * script.strength("WheelsControl") * swing
    turn = change(heading) / SECONDS_PER_ROW
    columns: Columns = {
        f"{wheel}Speed": rng.normal(14 * share * speed + 2.5 * turn, 0.05)
        for wheel, share in WHEELS.items()
    }
    angles = np.array([*BEAMS.values(), 0, np.pi])
    reach = np.minimum(ranges(x, y, heading[:, None] + angles, HALL), 5)
    reach[:, np.abs(angles) < 0.2] *= np.where(doing == PATROL, 1, 0.5)[:, None]
    reach += 0.03 * rng.standard_normal(reach.shape)
    for (beam, angle), seen in zip(BEAMS.items(), reach.T, strict=False):
        columns |= {f"{beam}X": seen * np.cos(angle), f"{beam}Y": seen * np.sin(angle)}
    columns |= {"SonarF": reach[:, -2], "SonarB": reach[:, -1]}
    for side in "LR":
        columns[f"InfraRed{side}"] = 1.0 * (np.abs(columns[f"Laser{side}08Y"]) < 1.6)
    still = np.zeros(rows)
    for sensor, axes, noise in (
        ("Gyroscope", (still, still, turn), 0.01),
        ("Angles", (0.02 * turn, 0.03 * speed, np.sin(heading)), 0.003),
        ("Accelerometer", (change(speed) / SECONDS_PER_ROW, speed * turn, still - 9.81), 0.04),
    ):
        columns |= {
            sensor + axis: rng.normal(v, noise) for axis, v in zip("XYZ", axes, strict=True)
        }
    return columns


def _lights(script: Script, rng: np.random.Generator, doing: np.ndarray) -> Columns:
    attack = script.strength("LedsControl")
    columns: Columns = {}
    for colour, by_activity in COLOURS.items():
        columns[f"LedShoulder{colour}"] = usual = lag(np.array(by_activity)[doing], 1.5)
        forced = spells(rng, script.rows, 6, [0.2] * 5) / 4
        face = usual + attack * (forced - usual)
        columns |= {led: face for led in FACE if led.startswith(f"LedFace{colour}")}
    for n in range(10):
        # The ears spin while the robot listens.
        lit = np.where(doing == TALK, (np.arange(script.rows) + n) % 10 < 5, 1.0)
        columns |= {f"LedEar{ear}{n + 1}": lit for ear in "RL"}
    return columns


def run(script: Script, rng: np.random.Generator) -> tuple[Signal, Columns]:
    rows = script.rows
    doing = spells(rng, rows, 40, [0.5, 0.15, 0.35])
    columns = _joints(script, rng, doing) | _base(script, rng, doing) | _lights(script, rng, doing)
    for motor in (*POSES, *WHEELS):
        effort = 10 * change(columns[motor]) if motor in POSES else columns[f"{motor}Speed"] / 4
        heat = lag(np.concatenate([[0.4], np.abs(effort)]), 150)[1:]
        columns[f"{motor}Temp"] = np.round(34 + 6 * heat + 0.7 * wander(rng, rows, 100))
        columns[f"{motor}Stiff"] = np.where(doing == PATROL, 1.0 if motor in WHEELS else 0.6, 1.0)
    for place in ("HeadF", "HeadR", "HeadM", "LHand", "RHand"):
        columns[f"Touch{place}"] = 1.0 * (doing == GREET) * spells(rng, rows, 6, [0.9, 0.1])
    for axis in "XY":
        columns[f"TabletTouch{axis}"] = (doing == TALK) * spells(rng, rows, 15, [0.25] * 4) / 3
    columns |= {button: np.zeros(rows) for button in UNTOUCHED}
    return np.arange(rows, dtype=np.float64) * SECONDS_PER_ROW, {
        name: v.copy() for name, v in columns.items()
    }


PEPPER = Simulator(
    run,
    faults={
        "JointControl": HIJACKED,
        "LedsControl": FACE,
        "WheelsControl": (*(f"{wheel}Speed" for wheel in WHEELS), "GyroscopeZ"),
    },
    rows=4000,
    test_rows=4000,
    main_channels=(
        *HIJACKED, "HeadPitch", "LHand", "RShoulderPitch", "RShoulderRoll", "RElbowRoll", "RHand",
        "HipPitch", "WheelFLSpeed", "WheelFRSpeed", "WheelBSpeed", "LaserR08Y", "LaserF08X",
        "LaserL08Y", "SonarF", "SonarB", "LedFaceRL1", "LedFaceGL1", "LedFaceBL1", "LedShoulderR",
        "LedShoulderB", "GyroscopeZ", "AccelerometerX", "AccelerometerY", "BumperB",
        "LShoulderPitchTemp", "WheelFLTemp",
    ),
)  # fmt: skip
