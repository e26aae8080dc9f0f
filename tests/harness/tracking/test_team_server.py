"""A real `mlflow server` that proxies artifacts, on a real PostgreSQL."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest

from tests.harness.gate import GATED, Gate
from tests.harness.helpers import free_port, write_folder
from tests.harness.postgres import SECRET, postgres
from tests.harness.stores import run
from tests.harness.tracking.servers import mlflow_server


@pytest.fixture
def database():
    with postgres() as url:
        yield url


def test_a_benchmark_outlives_its_server_and_never_shows_the_password(
    database, tmp_path, monkeypatch
):
    port, artifacts, work = free_port(), tmp_path / "artifacts", tmp_path / "work"
    write_folder(work / "plant")
    monkeypatch.chdir(work)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://team:{SECRET}@127.0.0.1:{port}")
    monkeypatch.setenv("XDG_STATE_HOME", str(work / "state"))
    gate = Gate(tmp_path)
    words = ["--datasets", "plant", "--models", GATED, "--trials", 5, "--jobs", 1]

    with ExitStack() as outliving:
        with mlflow_server(database, port, artifacts):
            first = outliving.enter_context(
                gate.benchmark(*words, MLFLOW_HTTP_REQUEST_MAX_RETRIES=0)
            )
            gate.wait()
        gate.open()
        said = first.communicate(timeout=300)[0]
    assert first.returncode == 1
    assert "Results wait on local disk" in said
    assert said.splitlines()[-1].startswith(
        f"Error: Cannot use the store http://***@127.0.0.1:{port}"
    )

    fits = gate.fits()
    with mlflow_server(database, port, artifacts):
        with gate.benchmark(*words) as second:
            said += second.communicate(timeout=300)[0]
        assert second.returncode == 0, said
        assert gate.fits() == fits
        board = pd.read_csv("results/leaderboard.csv")
        assert list(board.status) == ["ok"] * 3

        check = (
            "import mlflow, pandas; "
            "model = mlflow.pyfunc.load_model('models:/plant@champion'); "
            "rows = pandas.read_csv('plant/test/test.csv'); "
            "assert model.predict(rows).alarm[rows.label == 1].mean() > 0.5; "
            "runs = mlflow.search_runs(search_all_experiments=True); "
            "assert sorted(runs.status) == ['FINISHED'] * 4 + ['KILLED'], runs.status; "
            "print(runs.to_csv())"
        )
        said += subprocess.check_output([sys.executable, "-c", check], text=True)
        for command in (["report"], ["history", "plant"]):
            done = run(*command)
            assert done.status == 0, done.err
            said += done.out + done.err

        (version,) = artifacts.rglob("MLmodel")
        shutil.rmtree(version.parent)
        third = run("benchmark", *words)
        said += third.out + third.err
        assert "are restored" in said and "ran again" not in said
        assert version.exists()

    assert SECRET not in said
    assert not (work / "mlruns").exists()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.is_relative_to(artifacts) for path in files)
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
