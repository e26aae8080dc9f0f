import shutil
from pathlib import Path

import pandas as pd
import pytest

from sensorbench.harness.cli.report import command as report
from sensorbench.harness.errors import UsageError
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.description import description
from sensorbench.harness.tracking.results import KIND
from sensorbench.harness.tracking.store import open_store
from tests.harness.report.samples import MARKUP
from tests.harness.stores import run


@pytest.fixture
def store(history, tmp_path, monkeypatch):
    """A copy of the store in the current folder, for a test to change."""
    shutil.copytree(history.folder, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    return open_store()


def rebuilt(**options):
    report(**options)
    return pd.read_csv("results/leaderboard.csv")


def test_the_store_alone_gives_the_same_files_again(history, store, tmp_path):
    done = run("report", "--out", "again")
    assert (done.out, done.err) == (f"Report: {tmp_path}/again/leaderboard.html\n", "")
    first, again = (
        {
            path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*.*")
            if ".report" not in path.parts
        }
        for folder in (history.folder / "results", tmp_path / "again")
    )
    del first[Path("incidents.html")]  # it needs the data
    assert again == first


def test_an_earlier_benchmark_goes_by_the_start_of_its_id(history, store):
    assert set(rebuilt(runs=history.first.run_id[:8]).run_id) == set(history.first.record.run_ids)


def test_across_benchmarks_different_data_of_one_name_stays_apart(history, store):
    frame = rebuilt(runs="all")
    digests = [board.record.datasets[-1].digest[:8] for board in (history.first, history.second)]
    assert set(frame.dataset) == {"plant", f"'{MARKUP}", *(f"gestures ({d})" for d in digests)}
    assert not frame.duplicated(["dataset", "model"]).any()
    assert set(frame.run_id) == {*history.first.record.run_ids, *history.second.record.run_ids}


def test_a_benchmark_that_is_running_or_was_broken_off_is_never_reported(history, store, tmp_path):
    client = store.client
    experiment = client.create_experiment("other", str(tmp_path / "other"))
    broken = client.create_run(experiment, tags={KIND: "benchmark"}).info.run_id
    client.set_terminated(broken, "FAILED")
    client.update_run(history.second.run_id, status="RUNNING")
    assert set(rebuilt().run_id) == set(history.first.record.run_ids)
    for run_id in (broken, history.second.run_id):
        with pytest.raises(UsageError, match="is not complete"):
            report(runs=run_id)
    with pytest.raises(UsageError, match="no complete benchmark"):
        report(experiment="other")


def test_a_deleted_result_is_left_out_and_the_report_says_so(history, store, tmp_path):
    store.client.delete_run(history.second.entries[0].run_id)
    assert len(rebuilt()) == len(history.second.entries) - 1
    assert "1 result deleted" in (tmp_path / "results/leaderboard.html").read_text()


def test_under_mlflow_run_the_files_go_to_that_run_too(store, tmp_path, monkeypatch):
    own = store.client.create_run(store.client.create_experiment("own", str(tmp_path / "own")))
    monkeypatch.setenv("MLFLOW_RUN_ID", own.info.run_id)
    report()
    page = (tmp_path / "results/leaderboard.html").read_bytes()
    assert store.read_file(own, "leaderboard.html") == page


def test_mistakes_are_named(history, store, tmp_path):
    with pytest.raises(UsageError, match=f"--runs zz: no benchmarks .*{history.second.run_id}"):
        report(runs="zz")
    with pytest.raises(UsageError, match=r"--experiment nope: .*sensorbench"):
        report(experiment="nope")
    with pytest.raises(UsageError, match="--out"):
        report(out=tmp_path / "mlflow.db")


def test_names_stay_text_in_markdown_and_csv(history):
    frame = pd.read_csv(history.folder / "results/leaderboard.csv")
    assert not frame[["dataset", "model"]].stack().str.match("[=+@-]").any()
    markdown = (history.folder / "results/leaderboard.md").read_text()
    assert "\\<img" in markdown
    prose = "".join(line for line in markdown.splitlines() if not line.startswith("    "))
    assert "<img" not in prose.replace("\\<", "")
    assert "| Model | nudge | shift |" in markdown


def test_runs_hold_what_the_ui_compares(history):
    client, best = history.store.client, history.second.by_dataset()["plant"][0]
    logged = client.get_run(best.run_id)
    assert logged.data.metrics["quality"] == best.result.quality
    assert {"recall.shift", "recall_at_5pct"} <= set(logged.data.metrics)
    assert [each.dataset.digest for each in logged.inputs.dataset_inputs] == [best.result.digest]
    values = [trial.value for trial in best.result.trials]
    curve = client.get_metric_history(best.run_id, "best_objective")
    assert [(m.step, m.value) for m in curve] == [(0, values[0]), (1, max(values))]
    plots = {each.path for each in client.list_artifacts(best.run_id, "plots")}
    names = "scores", "causes", "kinds", "confusion", "budgets"
    assert plots == {f"plots/{name}.svg" for name in names}
    text = client.get_run(history.second.run_id).data.tags["mlflow.note.content"]
    assert text.startswith("**plant**: pca-median, ")
    assert "1 job failed." in text.splitlines()[0]


def test_a_long_description_is_cut_between_whole_blocks(history):
    board = history.second
    judged = contests(board)
    text = description(history.store.client.get_run(board.run_id), board, judged * 20)
    assert 4000 < len(text) <= 5000
    assert text.endswith("=CHART)\n\nThe rest is in `leaderboard.html`, under Artifacts.")
