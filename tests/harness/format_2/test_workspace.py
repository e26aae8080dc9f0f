"""What 0.2.0 stored keeps its scores and thresholds, and its alarms now last as the fault does."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensorbench.harness.tracking.store import open_store
from tests.harness.format_1.test_workspace import unpack
from tests.harness.format_2.make import FAULT, ROWS, SAVED_AT, VERSIONS
from tests.harness.stores import jobs_in_this_process, load_pyfunc, run


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = unpack(Path(__file__).with_name("workspace.tar.xz"), tmp_path_factory.mktemp("old"))
    with chdir(folder), jobs_in_this_process():
        yield open_store()


def answers_then(version):
    return pd.read_csv(f"answers/{version.replace('/', '-')}.csv").fillna("")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_keeps_its_scores_and_threshold_and_shows_the_whole_fault(old, version):
    before, now = answers_then(version), run("predict", version, ROWS).table().fillna("")
    model = load_pyfunc(old, *version.split("/")).get_raw_model()
    thresholds = json.loads(Path("answers/thresholds.json").read_text())
    assert model.threshold_ == pytest.approx(thresholds[version], rel=1e-12)
    np.testing.assert_allclose(now.score, before.score, rtol=1e-4)
    assert now.alarm[FAULT].all()
    if version == "fixed/1":
        pd.testing.assert_frame_equal(now[list(before)], before, check_dtype=False, rtol=1e-4)
    else:
        assert before.alarm[FAULT].mean() < 0.1
        assert not now.alarm[FAULT.stop + 100 :].all()


def test_a_stream_saved_in_a_standing_change_calls_for_it(old):
    model = load_pyfunc(old, "pump", 1).get_raw_model()
    saved = Path("answers/stream.npz").read_bytes()
    rows = pd.read_csv(ROWS, index_col=0, parse_dates=True)[SAVED_AT:]
    scores = answers_then("pump/1").score[SAVED_AT:]
    np.testing.assert_allclose(model.stream(saved).update(rows), scores, rtol=1e-4)
    first = model.stream(saved).events(rows).iloc[0]
    assert (first.time, first.kind, first.channel) == (rows.index[0], "opened", "level")
    assert first.reading - first.expected == pytest.approx(40, abs=8)


def test_its_benchmark_is_reported_as_it_was(old):
    assert run("report", "--out", "again").status == 0
    before, after = (pd.read_csv(f"{name}/leaderboard.csv") for name in ("results", "again"))
    measured = before.select_dtypes("number")
    pd.testing.assert_frame_equal(after[list(measured)], measured, check_dtype=False)
    assert after["fault_coverage"].isna().all()
