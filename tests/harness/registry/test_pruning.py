from pathlib import Path

import pandas as pd
from mlflow.entities import ViewType

from sensorbench.harness.tracking.parent import parent_run
from tests.harness.helpers import plant, write_folder
from tests.harness.stores import add_version, run, run_benchmark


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
    assert store.client.get_model_version("plant", "3").tags["verdict"] == "fit"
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
