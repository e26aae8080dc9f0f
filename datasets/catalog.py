"""Every dataset that has a name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.known import sources
from sensorbench.datasets.known.classes import fsdd, opportunity, sp_sw_har, uea
from sensorbench.datasets.known.classes.faults import fault_classes
from sensorbench.datasets.known.detection import (
    boat,
    field,
    kairos,
    nab,
    pepper,
    skab,
    smarthome,
    swat,
    tsb_ad,
)
from sensorbench.datasets.reading.names import suggestion
from sensorbench.datasets.records import Task, Unit
from sensorbench.datasets.simulators.boat import BOAT
from sensorbench.datasets.simulators.kairos import KAIROS
from sensorbench.datasets.simulators.pepper import PEPPER
from sensorbench.datasets.simulators.scenario import simulate
from sensorbench.datasets.simulators.smarthome import SMARTHOME
from sensorbench.datasets.simulators.swat import SWAT

Build = Callable[..., tuple[Unit, ...]]


@dataclass(frozen=True)
class Listing:
    """How to build a named dataset."""

    name: str
    about: str
    build: Build
    """Takes the source's folder, or a simulator's options."""
    source: sources.Source | None = None
    """None for a simulator."""
    task: Task = Task.DETECTION
    horizon: int = 0
    note: str = ""
    front_end: str | None = None
    inputs: tuple[str, ...] = ()
    """The channels that its makers name as given to the machine."""
    generated: bool = False
    """Published as a recording, though its authors appear to have generated the rows."""


def _faults_of(build: Build) -> Build:
    @wraps(build)
    def classes(*folder: Any, **options: Any) -> tuple[Unit, ...]:
        return fault_classes(build(*folder, **options))

    return classes


_LAYOUT_ONLY = "This loader has been tested only on files written to the published layout."
_GENERATED = "The study's authors appear to have generated these rows."
# A window's step in the study that predicts activity.
_ONE_STEP_AHEAD = 12

REAL = (
    Listing(
        "pepper", "A humanoid under three attacks", pepper.read, sources.PEPPER, note=_LAYOUT_ONLY
    ),
    Listing(
        "pepper-faults",
        "Which attack on Pepper?",
        _faults_of(pepper.read),
        sources.PEPPER,
        Task.CLASSIFICATION,
        note=_LAYOUT_ONLY,
    ),
    Listing(
        "swat", "A water-treatment plant under attack", swat.read, sources.SWAT, note=_LAYOUT_ONLY
    ),
    Listing(
        "boat", "An aquatic drone under four attacks", boat.read, sources.BOAT, note=_LAYOUT_ONLY
    ),
    Listing(
        "boat-faults",
        "Which attack on the boat?",
        _faults_of(boat.read),
        sources.BOAT,
        Task.CLASSIFICATION,
        note=_LAYOUT_ONLY,
    ),
    Listing("kairos", "A mobile robot's runs", kairos.read, sources.KAIROS),
    Listing(
        "kairos-final", "Its first runs, moved to the origin", kairos.read_final, sources.KAIROS
    ),
    Listing(
        "smarthome",
        "Short abnormal spells in a home (generated)",
        smarthome.read,
        sources.SMARTHOME,
        note=_GENERATED,
        generated=True,
    ),
    Listing(
        "smarthome-separate",
        "Whole abnormal files of that home (generated)",
        smarthome.read_separate,
        sources.SMARTHOME,
        note=_GENERATED,
        generated=True,
    ),
    Listing("skab", "34 experiments on a water pump", skab.read, sources.SKAB),
    Listing(
        "skab-faults",
        "Which fault of the pump?",
        _faults_of(skab.read),
        sources.SKAB,
        Task.CLASSIFICATION,
    ),
    Listing("nab", "Single series of servers and traffic", nab.read, sources.NAB),
    Listing("tsb-ad", "Any files in TSB-AD's layout", tsb_ad.read, sources.TSB_AD),
    Listing("tsb-ad-m", "Multivariate series in that layout", tsb_ad.read, sources.TSB_AD_M),
    Listing("alfa", "Failures of a fixed-wing drone", field.read, sources.ALFA),
    Listing("asd", "Application servers", field.read, sources.ASD),
    Listing("batadal", "A water network under attack (simulated)", field.read, sources.BATADAL),
    Listing("femto", "Bearings run to failure", field.read, sources.FEMTO),
    Listing("fridges", "A fridge's power (simulated faults)", field.read, sources.FRIDGES),
    Listing("gecco", "Drinking water across seasons", field.read, sources.GECCO),
    Listing("hrss", "A conveyor's cycles", field.read, sources.HRSS),
    Listing("hydraulic", "A hydraulic rig's cycles", field.read, sources.HYDRAULIC),
    Listing("ims", "Bearing rigs run to failure", field.read, sources.IMS),
    Listing("logan_river", "Water-quality sensors in a river", field.read, sources.LOGAN_RIVER),
    Listing(
        "paderborn",
        "Bearings under changing load",
        field.read,
        sources.PADERBORN,
        inputs=("dynamic_load", "static_load", "speed", "temp_room"),
    ),
    Listing("msl", "Telemetry of a Mars rover", field.read, sources.MSL),
    Listing("smap", "Telemetry of a satellite", field.read, sources.SMAP),
    Listing("smd", "Server machines", field.read, sources.SMD),
    Listing("tep", "The Tennessee Eastman process (simulated)", field.read, sources.TEP),
    Listing("ucr", "The UCR anomaly archive's single series", field.read, sources.UCR),
    Listing("wells3w", "Offshore oil wells", field.read, sources.WELLS3W),
    Listing(
        "sp-sw-har", "Activity from a phone", sp_sw_har.read, sources.SP_SW_HAR, Task.LABELLING
    ),
    Listing(
        "sp-sw-har-next",
        "That activity, 12 rows ahead",
        sp_sw_har.read,
        sources.SP_SW_HAR,
        Task.LABELLING,
        _ONE_STEP_AHEAD,
    ),
    Listing(
        "opportunity",
        "Gestures from worn sensors",
        opportunity.read,
        sources.OPPORTUNITY,
        Task.LABELLING,
        note=_LAYOUT_ONLY,
    ),
    Listing(
        "opportunity-next",
        "Those gestures, 12 rows ahead",
        opportunity.read,
        sources.OPPORTUNITY,
        Task.LABELLING,
        _ONE_STEP_AHEAD,
        _LAYOUT_ONLY,
    ),
    Listing(
        "fsdd", "Spoken digits", fsdd.read, sources.FSDD, Task.CLASSIFICATION, front_end="speech"
    ),
)

SIMULATED = (
    Listing("pepper-sim", "A humanoid on patrol", partial(simulate, PEPPER)),
    Listing(
        "pepper-full-sim",
        "The humanoid at Pepper's size",
        partial(simulate, PEPPER, rows=16_000, test_rows=12_000, all_channels=True),
    ),
    Listing(
        "pepper-faults-sim",
        "Which attack on the humanoid?",
        _faults_of(partial(simulate, PEPPER, test_rows=20_000)),
        task=Task.CLASSIFICATION,
    ),
    Listing("swat-sim", "Three tanks and their control", partial(simulate, SWAT)),
    Listing(
        "swat-full-sim",
        "The plant at SWaT's size",
        partial(simulate, SWAT, rows=495_000, test_rows=450_000, all_channels=True),
    ),
    Listing("boat-sim", "A drone that surveys a lake", partial(simulate, BOAT)),
    Listing(
        "boat-faults-sim",
        "Which attack on the drone?",
        _faults_of(partial(simulate, BOAT, test_rows=20_000)),
        task=Task.CLASSIFICATION,
    ),
    Listing("kairos-sim", "A robot driving laps", partial(simulate, KAIROS)),
    Listing("smarthome-sim", "A household's week", partial(simulate, SMARTHOME)),
    Listing(
        "smarthome-beta-sim",
        "The study's abnormal activity",
        partial(simulate, SMARTHOME, kinds=("beta-activity",)),
    ),
    Listing(
        "smarthome-normal-temp-sim",
        "That activity at normal temperature",
        partial(simulate, SMARTHOME, kinds=("beta-activity-normal-temp",)),
    ),
)

CATALOG = {entry.name: entry for entry in (*REAL, *SIMULATED)}


def listing(data_dir: Path) -> list[tuple[str, str, str, str]]:
    """Return each dataset's name, task, status and description."""

    def row(entry: Listing) -> tuple[str, str, str, str]:
        status = entry.source.status(data_dir) if entry.source else "simulated"
        return entry.name, entry.task, status, entry.about

    archived = [
        (uea.PREFIX + name, Task.CLASSIFICATION, "present", "From the UEA and UCR archives")
        for name in sorted(uea.available(data_dir))
    ]
    return [*map(row, REAL), *archived, *map(row, SIMULATED)]


def is_generated(name: str) -> bool:
    """Tell whether this is the name of a known dataset whose rows appear to be generated."""
    entry = CATALOG.get(name.strip().lower())
    return entry is not None and entry.generated


def source_of(name: str) -> sources.Source:
    """Return the source of a real dataset, named in any letter case."""
    key = name.strip().lower()
    if key.startswith(uea.PREFIX):
        return sources.UEA
    if key not in CATALOG:
        known = suggestion(name, (entry.name for entry in REAL))
        raise DataError(f"No dataset is called {name!r}; {known}")
    source = CATALOG[key].source
    if source is None:
        raise DataError(f"{key} is simulated, and needs no files.")
    return source
