import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorbench.datasets import DataError, load
from sensorbench.datasets.records import periods
from sensorbench.datasets.simulators.boat import BOAT
from sensorbench.datasets.simulators.kairos import KAIROS
from sensorbench.datasets.simulators.pepper import PEPPER
from sensorbench.datasets.simulators.scenario import SUBTLE, Injection, Script
from sensorbench.datasets.simulators.signals import ranges, wander
from sensorbench.datasets.simulators.smarthome import SMARTHOME, beta_activity
from sensorbench.datasets.simulators.swat import SWAT

MACHINES = {"pepper": PEPPER, "swat": SWAT, "boat": BOAT, "kairos": KAIROS, "smarthome": SMARTHOME}
KINDS = [(name, kind) for name, machine in MACHINES.items() for kind in machine.faults]


@pytest.mark.parametrize("name", MACHINES)
def test_default_simulator_is_small_marked_and_seeded(name):
    dataset = load(f"{name}-sim")
    (unit,) = dataset.units
    assert (dataset.name, dataset.simulated, dataset.task) == (f"{name}-sim", True, "detection")
    assert 3000 <= len(unit.train[0]) <= 6000
    assert 10 <= len(dataset.channels) <= 50
    assert not unit.train[0].labels.any()
    assert {fault.kind for fault in unit.test[0].faults} == set(MACHINES[name].faults)
    assert (
        dataset.digest == load(f"{name}-sim", seed=0).digest != load(f"{name}-sim", seed=1).digest
    )


@settings(max_examples=15)
@given(st.sampled_from(list(MACHINES)), st.integers(0, 2**32), st.integers(500, 1500))
def test_labels_faults_and_rows_agree_for_any_seed_and_size(name, seed, rows):
    (unit,) = load(f"{name}-sim", seed=seed, rows=rows, test_rows=rows).units
    test = unit.test[0]
    assert len(unit.train[0]) == len(test) == rows
    assert periods(test.labels).tolist() == [[fault.start, fault.stop] for fault in test.faults]
    assert all(fault.channels and set(fault.channels) <= set(test.rows) for fault in test.faults)
    assert np.isfinite(test.rows.select_dtypes("number")).all(axis=None)
    assert (np.diff(test.times) > 0).all()


@pytest.mark.parametrize("strength", [1.0, SUBTLE])
@pytest.mark.parametrize(("name", "kind"), KINDS)
def test_a_fault_moves_the_channels_that_it_names_and_nothing_before_it(name, kind, strength):
    machine = MACHINES[name]

    def run(*events):
        return machine.run(Script(500, events, 5000), np.random.default_rng(3))[1]

    healthy, faulty = run(), run(Injection(300, 380, kind, strength))
    moved = [(healthy[c][300:380] != faulty[c][300:380]).any() for c in machine.faults[kind]]
    assert all(moved) if strength == 1 else any(moved)
    assert all((healthy[channel][:300] == faulty[channel][:300]).all() for channel in healthy)


@pytest.mark.parametrize(("name", "count"), [("pepper-full-sim", 255), ("swat-full-sim", 51)])
def test_full_size_has_the_real_number_of_channels(name, count):
    assert len(load(name, rows=500, test_rows=500).channels) == count


def test_the_tank_holds_the_water_that_its_flow_meters_count():
    rows = load("swat-sim").units[0].train[0].rows
    counted = (rows.FIT101 - rows.FIT201).rolling(30).sum()
    assert counted.corr(rows.LIT101.diff(30)) > 0.99
    assert rows.LIT101.between(480, 820).all()


def test_beta_activity_follows_the_study():
    gaps, acceleration, motion = beta_activity(np.random.default_rng(0), 50_000)
    assert gaps.mean() == pytest.approx(5.27, rel=0.02)
    resting = ~(acceleration & motion)
    assert (~acceleration & ~motion).sum() / resting.sum() == pytest.approx(0.5, abs=0.03)
    assert 0.1 < resting.mean() < 5.27 / 23.8


@pytest.mark.parametrize(("name", "warmth"), [("beta", 8), ("normal-temp", 0)])
def test_only_one_smarthome_variant_is_warm(name, warmth):
    test = load(f"smarthome-{name}-sim").units[0].test[0]
    excess = test.rows.Temperature - test.rows.BedroomTemperature - 1.5
    assert excess[test.labels == 1].mean() == pytest.approx(warmth, abs=0.2)
    assert (test.rows.Motion[test.labels == 1] == "active").mean() > 0.8


def test_beams_reach_the_walls():
    angles = np.radians([[0, 90, 180, 270, 45]])
    assert ranges(np.ones(1), np.full(1, 2.0), angles, (5, 3))[0] == pytest.approx(
        [4, 1, 1, 2, 2**0.5]
    )


def test_wander_has_unit_variance_from_its_first_row():
    assert wander(np.random.default_rng(0), (40, 2000), 20).std(axis=1) == pytest.approx(
        1, abs=0.06
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": 10}, "rows is 10: give 500 to"),
        ({"test_rows": 10**9}, "test_rows is 1,000,000,000"),
        ({"kinds": ["rust"]}, "choose among detour"),
        ({"row": 600}, "no option 'row': it takes seed, rows"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        load("kairos-sim", **options)
