"""A real Dask scheduler and two worker processes, on loopback."""

import subprocess
from contextlib import ExitStack

import pandas as pd
import psutil
import pytest
from distributed import Client

from sensorbench.harness import benchmark
from sensorbench.harness.errors import ClusterError
from tests.harness.gate import GATED, Gate
from tests.harness.helpers import (
    BIN,
    environment,
    free_port,
    is_gone,
    plant,
    plants,
    repeatable,
    wait_for,
    write_folder,
)

RAISES = "tests.harness.troubled:Raises"


@pytest.fixture
def cluster(tmp_path_factory):
    """The workers start in an empty folder, away from the data and the tests' models."""
    folder = tmp_path_factory.mktemp("cluster")
    gate, port = Gate(folder), free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, *local, "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        for words in (["scheduler", *local, "--port", str(port)], worker, worker):
            process = subprocess.Popen(
                [BIN / "dask", *words], cwd=folder, env=environment(**gate.variables)
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield address, gate, client


def test_a_cluster_gives_the_local_results_though_a_client_and_a_worker_die(
    workspace, cluster, monkeypatch
):
    address, gate, client = cluster
    write_folder(workspace / "plant")
    words = ["--datasets", "plant", "--trials", 5, "--no-register", "--scheduler", address]

    with gate.benchmark(*words, "--models", GATED):
        held = gate.wait()
    wait_for(lambda: is_gone(held))
    wait_for(
        lambda: "sensorbench" not in str(client.run(lambda dask_worker: list(dask_worker.plugins)))
    )

    gate.diary.write_text("")
    with gate.benchmark(*words, "--models", f"{GATED},{RAISES}", "--fresh") as process:
        held = gate.wait()
        second_knob = list(dict.fromkeys(knob for _, knob in gate.fits()))[1]
        psutil.Process(held).parent().kill()
        wait_for(lambda: is_gone(held))
        done_before = len(gate.fits())
        gate.open()
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 1, output
    assert "ArithmeticError: no luck" in output
    assert gate.fits()[done_before][1] not in ("0.5", second_knob)  # the study went on, not back
    remote = pd.read_csv("results/leaderboard.csv")

    for name, value in gate.variables.items():
        monkeypatch.setenv(name, value)
    benchmark("plant", [GATED, RAISES], trials=5, register=False, fresh=True, out="local")
    local = pd.read_csv("local/leaderboard.csv")
    pd.testing.assert_frame_equal(repeatable(remote), repeatable(local), check_exact=True)

    replay = {"retrain": 100, "trials": 2, "register": False, "fresh": True}
    remote, local = (
        repeatable(benchmark(plants(), ["z-score"], scheduler=where, **replay).to_frame())
        for where in (address, None)
    )
    assert (remote.retrainings + remote.refusals > 0).all()
    pd.testing.assert_frame_equal(remote, local, check_exact=True)


def test_an_absent_scheduler_is_named(workspace, monkeypatch):
    monkeypatch.setattr("sensorbench.harness.workers.cluster.CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(ClusterError, match=f"Cannot use the cluster at {address}"):
        benchmark(plant(), ["z-score"], scheduler=address)
