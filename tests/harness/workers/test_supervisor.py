"""Whatever a model does to its process, the job ends in a result and leaves nothing behind."""

from dataclasses import replace

import pytest

from sensorbench.adapters.space import Choice
from sensorbench.harness.workers.supervisor import Supervisor
from tests.harness.gate import GATED, Gate
from tests.harness.helpers import is_gone, make_job, wait_for

TROUBLED = "tests.harness.troubled"


@pytest.fixture
def run():
    supervisor = Supervisor()
    yield lambda job: supervisor.take(job, None, 1, lambda _: None)
    supervisor.release()


def test_a_crash_is_a_failure_with_its_signal_and_traceback(run):
    outcome = run(make_job(f"{TROUBLED}:Crashes"))
    assert (outcome.result.status, outcome.result.metrics) == ("failed", {})
    assert "SIGABRT" in outcome.result.reason
    assert b"fit_rows" in outcome.files["output.txt"]


def test_a_hang_is_a_timeout_and_its_processes_end(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    result = run(make_job(f"{TROUBLED}:Hangs", seconds=6)).result
    assert result.status == "timeout"
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 2
    wait_for(lambda: all(map(is_gone, pids)))


def test_eating_memory_is_recorded_as_such(run):
    result = run(make_job(f"{TROUBLED}:Eats", memory=2**30)).result
    assert result.status == "out-of-memory"
    assert "--memory-limit" in result.reason


def test_trials_that_crash_or_raise_do_not_fail_a_study(run):
    job = make_job(f"{TROUBLED}:Moody", trials=2, space={"mood": Choice("crash")})
    crashed = run(job).result
    raised = run(replace(job, model=replace(job.model, space={"mood": Choice("raise")}))).result
    for result, reason in ((crashed, "SIGABRT"), (raised, "AssertionError")):
        assert (result.status, result.params) == ("ok", {"mood": "fine"})
        assert reason in result.trials[1].reason


def test_tuning_that_runs_out_of_time_keeps_its_trials_and_can_go_on(run, tmp_path, monkeypatch):
    gate = Gate(tmp_path)
    for name, value in gate.variables.items():
        monkeypatch.setenv(name, value)
    assert run(make_job(trials=1)).result.status == "ok"  # compiles the kernels
    short = run(make_job(GATED, trials=6, seconds=8)).result
    assert (short.status, short.cut_short, len(short.trials)) == ("ok", True, 3)
    assert short.metrics["auc_roc"] > 0.9

    gate.open()
    whole = run(replace(make_job(GATED, trials=6), trials=short.trials)).result
    assert (whole.cut_short, len(whole.trials), whole.trials[:3]) == (False, 6, short.trials)


def test_torch_keeps_to_one_thread_when_the_kernels_get_more(monkeypatch):
    monkeypatch.delenv("NUMBA_THREADING_LAYER")
    supervisor = Supervisor()
    result = supervisor.take(make_job(f"{TROUBLED}:CountsThreads"), None, 2, lambda _: None).result
    assert result.reason == "ValueError: torch has 1 threads"


def test_another_thread_may_measure_the_dataset_while_it_is_sent(run):
    class Credit(str):
        def __reduce__(self):
            assert job.dataset.nbytes
            return str, ("",)

    job = make_job("z-score")
    job = replace(job, dataset=replace(job.dataset, credit=Credit()))
    assert run(job).result.status == "ok"
