import warnings
from pathlib import Path

import pandas as pd
import pytest
from mlflow.entities import ViewType

from sensorbench.harness.registry import pruning
from sensorbench.harness.tracking.parent import parent_run
from tests.harness.helpers import plant, write_folder
from tests.harness.stores import add_version, aliases, folder_of, run, run_benchmark


def run_ids(store):
    runs = store.client.search_runs(store.experiment_ids(), run_view_type=ViewType.ALL)
    return {each.info.run_id for each in runs}


def disk_bytes():
    return sum(path.stat().st_size for path in Path("mlruns").rglob("*") if path.is_file())


def ids_of(board, *models):
    return {each.run_id for each in board.entries if not models or each.result.model in models}


def test_pruning_keeps_what_versions_and_the_newest_report_need(store):
    write_folder(Path("plant"), plant(rows=1000))
    first, _ = run_benchmark("plant", "z-score,pca-median")
    unneeded, _ = run_benchmark("plant", "z-score", seed=1, register=False)
    reused, _ = run_benchmark("plant", "z-score", seed=2, register=False)
    newest, _ = run_benchmark("plant", "z-score", seed=2, register=False)
    assert run("recalibrate", "plant", "--false-alarm-rate", 0.005).status == 0
    own = store.client.create_run(store.experiment_id(None)).info.run_id
    assert run("report", "--out", "before").status == 0
    before, size = run_ids(store), disk_bytes()

    listed = run("prune", "--keep", 1, "--dry-run").out
    assert (run_ids(store), disk_bytes()) == (before, size)
    said = run("prune", "--keep", 1).out
    losers = ids_of(first, "z-score", "pca-median") - {first.winners["plant"].run_id}
    gone = {unneeded.run_id, reused.run_id, *ids_of(unneeded), *losers}
    assert before - run_ids(store) == gone and own in run_ids(store)
    assert {run_id for run_id in before if run_id in listed} == gone
    assert f"removed {len(gone)} of" in said and f"({(size - disk_bytes()) / 1e6:.1f} MB)" in said
    assert disk_bytes() < size

    for run_id in ids_of(newest):
        assert store.client.get_run(run_id).data.tags["mlflow.parentRunId"] == newest.run_id
    assert run("report", "--out", "after").status == 0
    assert pd.read_csv("after/leaderboard.csv").equals(pd.read_csv("before/leaderboard.csv"))
    assert run("promote", "plant").status == run("rollback", "plant").status == 0
    assert run("recalibrate", "plant", "--false-alarm-rate", 0.02).status == 0
    assert store.client.get_model_version("plant", "3").tags["verdict"]
    assert "no result of random" not in store.client.get_model_version("plant", "3").description
    assert "removed 0 of" in run("prune", "--keep", 2).out


def test_a_deleted_version_frees_its_files(store):
    run_benchmark(plant(), "z-score", name="old-")
    run_benchmark(plant(seed=1), "z-score")
    store.client.delete_registered_model("old-plant")
    assert len(list(Path("mlruns").rglob("MLmodel"))) == 2
    run("prune", "--keep", 1)
    assert len(list(Path("mlruns").rglob("MLmodel"))) == 1
    assert len(run_ids(store)) == 3


def test_nothing_is_pruned_under_a_running_benchmark_or_with_nothing_to_keep(store):
    add_version(store, "plant", "z-score")
    with parent_run(store, None) as parent:
        refused = run("prune")
    assert refused.status == 2 and parent.info.run_id in refused.err
    assert "give 1 or more" in run("prune", "--keep", 0).err


@pytest.mark.parametrize("elsewhere", ["registered", "pruned"])
def test_a_model_in_another_registry_keeps_its_files(store, empty_store, monkeypatch, elsewhere):
    Path("other.db").write_bytes(empty_store.read_bytes())
    other = f"sqlite:///{Path('other.db').absolute()}"
    first, then = (other, store.uri) if elsewhere == "registered" else (store.uri, other)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", first)
    board, _ = run_benchmark(plant(), "z-score")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", then)
    run_benchmark(plant(seed=1), "z-score", register=False)
    assert "cannot see may use them: 1." in run("prune", "--keep", 1, "--versions").out
    assert ids_of(board) < run_ids(store) and len(list(Path("mlruns").rglob("MLmodel"))) == 1


def test_a_benchmark_that_starts_elsewhere_meanwhile_loses_nothing(store, monkeypatch):
    def measure_slowly(*args):
        store.client.create_run(experiment, tags={"sensorbench.kind": "benchmark"})
        return 0

    old, _ = run_benchmark(plant(), "z-score", register=False)
    run_benchmark(plant(seed=1), "z-score", register=False)
    size, experiment = disk_bytes(), store.experiment_id(None)
    monkeypatch.setattr(pruning.mlflow_internals, "artifact_bytes", measure_slowly)
    assert "is under way" in run("prune", "--keep", 1).err
    assert {store.client.get_run(each).info.lifecycle_stage for each in ids_of(old)} == {"active"}
    assert disk_bytes() == size


def test_old_versions_go_only_when_asked_and_never_one_that_is_needed(store):
    def numbers():
        return sorted(int(each.version) for each in store.client.search_model_versions())

    for number in range(1, 10):
        add_version(store, "plant", "z-score", seed=number)
        if number in (2, 3, 4, 5, 6):
            run("promote", "plant", "--force")
    run("rollback", "plant")
    store.client.set_registered_model_alias("plant", "audited", "1")
    run_benchmark(plant(), "z-score", register=False)
    with warnings.catch_warnings(action="ignore"):  # MLflow has deprecated its stages
        store.client.transition_model_version_stage("plant", "7", "Production")
        assert "version 2." in run("prune", "--keep", 2, "--versions", "--dry-run").out
        store.client.transition_model_version_stage("plant", "7", "Archived")
    run("prune", "--keep", 2)
    listed, size = run("prune", "--keep", 2, "--versions", "--dry-run").out, disk_bytes()
    assert numbers() == list(range(1, 10)) and "would remove version 2, 7." in listed
    folders = [folder_of(store, "plant", number) for number in (2, 7)]

    said = run("prune", "--keep", 2, "--versions").out
    assert numbers() == [1, 3, 4, 5, 6, 8, 9] and not any(each.exists() for each in folders)
    assert said.splitlines()[-1] == listed.splitlines()[-1].replace("would remove", "removed")
    assert disk_bytes() < size
    assert run("rollback", "plant").status == run("rollback", "plant").status == 0
    assert aliases(store, "plant") == {"audited": 1, "champion": 3, "challenger": 9}
