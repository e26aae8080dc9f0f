import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.datasets import Recording
from sensorbench.datasets.errors import DataError
from sensorbench.harness.tuning.injected_faults import BRIEF, EVIDENT, KINDS, SUBTLE, with_faults
from tests.harness.helpers import plant_rows


def messy(count):
    rows = plant_rows(count, 0)
    return rows.assign(valve=np.where(rows["flow"] > 0, "open", "shut"), setpoint=7, gap=np.nan)


@given(st.integers(8, 700), st.integers(0, 2**31), st.sampled_from([EVIDENT, SUBTLE, BRIEF]))
def test_only_the_named_channels_change_and_only_in_labelled_rows(count, seed, mix):
    rows = messy(count)
    for copy in with_faults([Recording("run", rows)], seed, faults=3, mix=mix):
        changed = (copy.rows != rows) & rows.notna()
        allowed, labels = pd.DataFrame(False, rows.index, rows.columns), np.zeros(count)
        for fault in copy.faults:
            inside = slice(fault.start, fault.stop - 1), list(fault.channels)
            assert changed.loc[inside].any().all()
            allowed.loc[inside], labels[fault.start : fault.stop] = True, 1
        assert not (changed & ~allowed).any(axis=None)
        np.testing.assert_array_equal(copy.labels, labels)
        assert set(copy.rows["valve"]) <= {"open", "shut"}
    pd.testing.assert_frame_equal(rows, messy(count))


@pytest.mark.parametrize("mix", [EVIDENT, SUBTLE])
def test_every_kind_is_injected_and_shifts_have_their_stated_size(mix):
    rows = plant_rows(2400, 0)
    (copy,) = with_faults([Recording("run", rows)], 0, mix=mix)
    assert {fault.kind for fault in copy.faults} == set(KINDS)
    sizes = (copy.rows - rows).abs() / rows.std() / mix.least_size
    for fault in (fault for fault in copy.faults if fault.kind == "shift"):
        assert sizes.loc[fault.start, list(fault.channels)].between(1, 4).all()


def test_the_seed_fixes_the_faults():
    run = [Recording("run", plant_rows(2400, 0))]
    first, again, other = (with_faults(run, seed)[0] for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first.rows, again.rows)
    assert first.faults == again.faults != other.faults


def test_a_shift_forces_the_rarest_word():
    rows = pd.DataFrame({"valve": ["open", "open", "shut"] * 800})
    (copy,) = with_faults([Recording("run", rows)], 0)
    shifts = [fault for fault in copy.faults if fault.kind == "shift"]
    assert {word for f in shifts for word in copy.rows["valve"][f.start : f.stop]} == {"shut"}


def test_still_data_is_refused():
    with pytest.raises(DataError, match="No channel moves"):
        with_faults([Recording("run", messy(100)[["setpoint", "gap"]])], 0)


def test_brief_faults_last_one_to_four_rows():
    (copy,) = with_faults([Recording("run", plant_rows(4500, 0))], 0, mix=BRIEF)
    assert {fault.stop - fault.start for fault in copy.faults} == {1, 2, 3, 4}


def test_faults_lie_where_the_machine_runs_and_push_a_channel_in_its_direction():
    rows = plant_rows(6000, 0).assign(speed=np.arange(6000) // 500 % 2 * 900.0)
    settings = {"running": "speed > 100", "direction": {"heat": "up", "flow": "down"}}
    (copy,) = with_faults([Recording("run", rows)], 0, mix=BRIEF, **settings)
    assert copy.rows["speed"].equals(rows["speed"])
    assert not copy.labels[rows["speed"] == 0].any()
    moves = (copy.rows - rows).loc[[f.start for f in copy.faults if f.kind == "shift"]]
    assert moves["heat"].min() == 0 < moves["heat"].max()
    assert moves["flow"].min() < 0 == moves["flow"].max()
    assert moves["level"].min() < 0 < moves["level"].max()
