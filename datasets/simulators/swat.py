"""A water-treatment plant: three tanks in a row, kept between limits by valves and pumps.

Tags are SWaT's. The controller acts on what the level sensors report, so a spoofed sensor moves
real water, and the plant needs a while to settle after an attack has ended.
"""

import numpy as np

from sensorbench.datasets.simulators.scenario import Columns, Script, Simulator
from sensorbench.datasets.simulators.signals import Signal, lag, wander

SECONDS_PER_ROW = 10.0
# Millimetres of level per row.
INLET, TRANSFER, FILTER, OUTLET = 6.4, 6.1, 5.6, 4.3
TANK_HEIGHT, DRY = 1200.0, 250.0
BACKWASH_EVERY, BACKWASH_ROWS = 180, 9
STANDBY_PUMPS = tuple(f"P{n}" for n in (102, 201, 202, 204, 301, 401, 403, 404, 502, 601, 603))
# Mean, slow variation and noise of the analysers that no actuator moves.
ANALYSERS = {
    "AIT201": (262.0, 2.5, 0.15),
    "AIT401": (148.8, 0.01, 0.005),
    "AIT501": (7.86, 0.015, 0.004),
    "AIT503": (265.0, 2.0, 0.3),
    "AIT504": (12.4, 0.5, 0.1),
}


def _control(script: Script, supply: Signal, demand: Signal) -> Signal:
    """Step the plant; return the three reported levels and the five actuators, by row."""
    forces = zip(
        supply.tolist(),
        demand.tolist(),
        (script.strength("level-spoof") * 400).tolist(),
        (script.strength("level-drift") * script.progress("level-drift") * 400).tolist(),
        script.strength("valve-reversed").tolist(),
        script.strength("pump-throttled").tolist(),
        strict=True,
    )
    raw, filtered, feed = 650.0, 900.0, 900.0
    filling = transferring = filtering = True
    states: list[float] = []
    for row, (inlet, outlet, spoof, drift, forced, throttle) in enumerate(forces):
        seen_raw, seen_filtered = raw + spoof, filtered - drift
        filling = seen_raw < (800 if filling else 500)
        transferring = seen_filtered < (1000 if transferring else 800)
        filtering = feed < (1000 if filtering else 800)
        backwash = row % BACKWASH_EVERY >= BACKWASH_EVERY - BACKWASH_ROWS
        valve = abs(filling - forced)
        transfer = transferring and seen_raw > DRY and raw > 0
        pump = filtering and not backwash and seen_filtered > DRY
        running = (1 - 0.5 * throttle) * (feed > DRY)
        raw = min(raw + inlet * valve - TRANSFER * transfer, TANK_HEIGHT)
        filtered = min(filtered + TRANSFER * transfer - FILTER * pump, TANK_HEIGHT)
        feed += FILTER * pump - outlet * running
        states += seen_raw, seen_filtered, feed, valve, transfer, pump, backwash, running
    return np.array(states).reshape(script.rows, -1).T.astype(np.float64, order="C")


def run(script: Script, rng: np.random.Generator) -> tuple[Signal, Columns]:
    rows = script.rows

    def read(values: Signal, noise: float) -> Signal:
        return values + noise * rng.standard_normal(rows)

    def flow(values: Signal) -> Signal:
        return np.maximum(read(lag(values, 1.5) * 0.4, 0.008), 0)

    def switch(on: Signal) -> Signal:
        return np.where(on > 0, 2.0, 1.0)

    supply = INLET * (1 + 0.02 * wander(rng, rows, 60))
    demand = OUTLET * (1 + 0.01 * wander(rng, rows, 100))
    raw, filtered, feed, valve, transfer, pump, backwash, running = _control(script, supply, demand)
    acid = np.abs(transfer - script.strength("dosing-reversed"))
    product = demand * running
    pressure = 250 * lag(product / OUTLET, 2) ** 2
    fouling = np.arange(rows) % BACKWASH_EVERY / BACKWASH_EVERY
    chlorine = lag(transfer, 25) + 0.05 * wander(rng, rows, 150)
    columns: Columns = {
        "FIT101": flow(supply * valve),
        "LIT101": read(raw, 0.8),
        "MV101": switch(valve),
        "P101": switch(transfer),
        "AIT202": read(8.4 + 0.1 * lag(transfer, 8) + 1.2 * lag(transfer - acid, 8), 0.01),
        "AIT203": read(300 + 45 * chlorine, 0.6),
        "FIT201": flow(TRANSFER * transfer),
        "MV201": switch(transfer),
        "P203": switch(acid),
        "P205": switch(transfer),
        "DPIT301": read(2 + lag(pump, 1.5) * (17 + 1.5 * fouling), 0.06),
        "FIT301": flow(FILTER * pump),
        "LIT301": read(filtered, 0.8),
        "MV301": switch(backwash),
        "MV302": switch(pump),
        "MV303": switch(backwash),
        "MV304": switch(1 - pump),
        "P302": switch(pump),
        "AIT402": read(150 + 20 * lag(chlorine, 60), 0.3),
        "FIT401": flow(product),
        "LIT401": read(feed, 0.8),
        "P402": switch(running),
        "UV401": switch(running),
        "AIT502": read(140 + 18 * lag(chlorine, 80), 0.3),
        "FIT501": flow(1.005 * product),
        "FIT502": flow(0.75 * product),
        "FIT503": flow(0.43 * product),
        "FIT504": flow(0.18 * product),
        "P501": switch(running),
        "PIT501": read(pressure, 0.5),
        "PIT502": read(0.005 * pressure, 0.05),
        "PIT503": read(0.755 * pressure, 0.4),
        "FIT601": flow(4.2 * backwash),
        "P602": switch(backwash),
    }
    for tag, (mean, variation, noise) in ANALYSERS.items():
        columns[tag] = read(mean + variation * wander(rng, rows, 200), noise)
    columns |= {tag: np.ones(rows) for tag in STANDBY_PUMPS}
    # A pump that never runs in normal service gives some attacks away.
    columns["P206"] = switch(script.strength("dosing-reversed") // 1)
    for event in script.events:
        if event.kind == "sensor-frozen":
            # The controller keeps the true level; only the log is replayed.
            level = columns["LIT401"][event.start : event.stop]
            level += event.strength * (level[0] - level)
    by_stage = sorted(columns, key=lambda tag: tag[-3])
    return np.arange(rows, dtype=np.float64) * SECONDS_PER_ROW, {
        tag: columns[tag] for tag in by_stage
    }


SWAT = Simulator(
    run,
    faults={
        "level-spoof": ("LIT101",),
        "level-drift": ("LIT301",),
        "valve-reversed": ("MV101", "FIT101", "LIT101"),
        "pump-throttled": (
            "FIT401", "FIT501", "FIT502", "FIT503", "FIT504", "PIT501", "PIT502", "PIT503",
        ),
        "dosing-reversed": ("AIT202", "P203", "P206"),
        "sensor-frozen": ("LIT401",),
    },
    rows=5000,
    test_rows=5000,
    main_channels=(
        "FIT101", "LIT101", "MV101", "P101", "AIT201", "AIT202", "AIT203", "FIT201", "P203",
        "P206", "DPIT301", "FIT301", "LIT301", "MV301", "P302", "AIT402", "FIT401", "LIT401",
        "P402", "FIT501", "FIT502", "PIT501", "PIT503", "FIT601",
    ),
)  # fmt: skip
