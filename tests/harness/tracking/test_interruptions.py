"""Signals, neighbours and full disks, against the real command and a real store."""

import errno
import signal
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from sensorbench.harness import benchmark
from sensorbench.harness.errors import StoreError
from sensorbench.harness.tracking.store import Store, open_store
from tests.harness.gate import GATED, Gate
from tests.harness.helpers import is_gone, plant, repeatable, wait_for, write_folder

OPTIONS = ["--datasets", "plant", "--models", GATED, "--trials", 6, "--no-register"]


def statuses(kind):
    store = open_store()
    runs = store.search(store.experiment_ids(), f"tags.`sensorbench.kind` = '{kind}'")
    return [(run.info.run_name, run.info.status) for run in runs]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_workers_and_closes_the_runs(workspace, number):
    write_folder(workspace / "plant")
    gate = Gate(workspace)
    with gate.benchmark(*OPTIONS, "--jobs", 1) as process:
        worker = gate.wait()
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "Finished work is kept" in output
    assert "Traceback" not in output
    assert is_gone(worker)
    assert statuses("benchmark") == [("benchmark", "KILLED")]
    assert not (workspace / "results/leaderboard.csv").exists()


def test_a_killed_benchmark_resumes_as_if_unbroken(workspace, monkeypatch):
    write_folder(workspace / "plant")
    gate = Gate(workspace)
    for name, value in gate.variables.items():
        monkeypatch.setenv(name, value)
    with gate.benchmark(*OPTIONS, "--jobs", 2):  # the baselines run beside the job that is held
        worker = gate.wait()
        wait_for(lambda: [status for _, status in statuses("result")] == ["FINISHED"] * 2)
        benchmark("plant", ["z-score"], trials=6, register=False)
        assert sorted(statuses("benchmark")) == [
            ("benchmark", "FINISHED"),
            ("benchmark", "RUNNING"),
        ]
    wait_for(lambda: is_gone(worker))

    gate.open()
    before = Counter(knob for _, knob in gate.fits())
    resumed = benchmark("plant", [GATED], trials=6, register=False)
    assert sorted(status for _, status in statuses("benchmark")) == ["FINISHED"] * 2 + ["KILLED"]
    assert [status for _, status in statuses("result")] == ["FINISHED"] * 3
    chosen = resumed.entries[0].result.params["knob"]
    after = Counter(knob for _, knob in gate.fits())
    repeated = {float(knob) for knob in list(before)[:3] if after[knob] > before[knob]}
    assert repeated <= {chosen, 0.5}  # only the final fits use an earlier trial's knob again

    unbroken = benchmark("plant", [GATED], trials=6, register=False, fresh=True, jobs=1)
    pd.testing.assert_frame_equal(
        repeatable(resumed.to_frame()), repeatable(unbroken.to_frame()), check_exact=True
    )


def test_four_benchmarks_at_once_share_a_store_that_did_not_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "plant")
    gate = Gate(tmp_path)
    words = ["--datasets", "plant", "--models", "z-score", "--trials", 0, "--jobs", 1, "--seed"]
    with (
        gate.benchmark(*words, 0) as first,
        gate.benchmark(*words, 1) as second,
        gate.benchmark(*words, 2) as third,
        gate.benchmark(*words, 3) as fourth,
    ):
        for process in (first, second, third, fourth):
            output = process.communicate(timeout=300)[0]
            assert process.returncode == 0, output
    assert statuses("benchmark") == [("benchmark", "FINISHED")] * 4
    assert len(statuses("result")) == 8
    assert "champion" in open_store().client.get_registered_model("plant").aliases


def test_a_full_store_loses_no_result_and_leaves_no_half_written_run(workspace, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("XDG_STATE_HOME", str(workspace / "another disk"))
    (open_store().local / "spool").symlink_to("nowhere")  # cannot be written either

    with monkeypatch.context() as patch, pytest.raises(StoreError, match=r"No space left.*is kept"):
        patch.setattr(Store, "write_files", full)
        benchmark(plant(), ["z-score"], trials=0, jobs=1)
    assert statuses("result") == []

    monkeypatch.setattr("sensorbench.harness.runner.run_locally", None)  # nothing may run again
    assert benchmark(plant(), ["z-score"], trials=0).ok
    assert len(statuses("result")) == 2
    assert not list(Path("another disk").glob("*/*/spool/*"))
