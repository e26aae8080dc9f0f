"""What leaves the user's disk holds no reading and no path of it."""

import io
import shlex
import shutil
import sqlite3
import struct
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from sensorbench.harness import benchmark
from sensorbench.harness.text import without_paths
from sensorbench.harness.tracking.benchmarks import RECORD_FILE
from sensorbench.harness.tracking.formats import RESULT_FILE
from sensorbench.harness.tracking.private_paths import as_given, as_place, as_typed, locate
from sensorbench.harness.tracking.store import open_store, user_name
from tests.harness.helpers import plant, write_folder
from tests.harness.stores import run, run_benchmark

WILD, UNREAD = "987654.321", "55.4321 bar?"
BENCHMARK = ["benchmark", "--models", "z-score", "--trials", 0]
OWN_PATHS = {"artifact_location", "artifact_uri", "source", "storage_location"}
"""Where MLflow itself keeps the files, which on a server are the server's paths."""


@pytest.fixture
def marked(store, tmp_path_factory):
    """A dataset outside the workspace, in a telling folder, with two telling cells."""
    folder = write_folder(tmp_path_factory.mktemp("customer-x") / "pump", plant(rows=1000))
    rows = pd.read_csv(folder / "train/train.csv", dtype=str)
    rows.loc[77, "heat"], rows.loc[99, "flow"] = WILD, UNREAD
    rows.to_csv(folder / "train/train.csv", index=False)
    return folder


def unpacked(name, content):
    yield name, content
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for member in archive.namelist():
            yield from unpacked(f"{name}/{member}", archive.read(member))


def shared():
    """Yield every file of the store and the report, and every cell of the database."""
    for path in (*Path("mlruns").rglob("*"), *Path("results").rglob("*")):
        if path.is_file() and path.name != "incidents.html":
            yield from unpacked(path, path.read_bytes())
    with closing(sqlite3.connect("mlflow.db")) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = pd.read_sql(f'SELECT * FROM "{table}"', database)
            if table in ("experiments", "runs", "logged_models", "model_versions"):
                rows = rows.drop(columns=OWN_PATHS, errors="ignore")
            if table == "experiment_tags":
                rows = rows[rows.key != "sensorbench.homes"]  # of a SQLite file only
            yield table, rows.to_csv().encode()


def test_no_reading_or_path_is_shared_and_the_data_is_found_all_the_same(
    store, marked, workspace, monkeypatch
):
    shutil.copytree(marked, "exports/fan")
    both = f"{marked},{workspace}/exports/fan"
    commands = [
        [*BENCHMARK, "--datasets", both, "--data-dir", marked.parent],
        ["recalibrate", "pump", "--false-alarm-rate", 0.005],
        ["train", "z-score", marked / "train/train.csv", "--name", "own", "--trials", 0],
        ["report", "--latex", "--scores"],
    ]
    said = [run(*words) for words in commands]
    assert [each.status for each in said] == [0] * 4 and "not measured" not in said[1].out
    markers = [WILD[:6], UNREAD[:7], "customer-x", str(workspace), str(Path(__file__).parents[3])]
    found = {(name, m) for name, content in shared() for m in markers if m.encode() in content}
    packed = [struct.pack(kind, float(WILD)) for kind in "df"]
    assert not found | {name for name, content in shared() for each in packed if each in content}
    assert "taken for gaps: heat in row 77" in Path("results/leaderboard.md").read_text()

    trained = store.client.get_run(store.client.get_model_version("own", "1").run_id)
    again = trained.data.tags["mlflow.note.content"].rpartition("\n\n")[2].replace("\\\n", "")
    assert "Already registered" in run(*shlex.split(again)[1:]).out
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    monkeypatch.chdir("exports")
    assert run("promote", "pump").status == 0
    shutil.rmtree(store.local / "places")  # as in a new container with the same mounts
    remeasured = run("recalibrate", "pump", "--false-alarm-rate", 0.004)
    assert remeasured.status == 0 and "not measured" not in remeasured.out
    marked.parent.rename(marked.parent.with_name("gone"))
    refused = run(*shlex.split(again)[1:])
    assert refused.status == 2 and "a path on another machine" in refused.err


@pytest.mark.parametrize("cwd", ["/", "."])
def test_a_place_leads_back_to_its_path_and_to_no_namesake(store, marked, monkeypatch, cwd):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    Path("pump").mkdir()
    monkeypatch.chdir(cwd)
    named, unnamed = as_typed(marked), as_typed(marked, named=False)
    assert "customer" not in named + unnamed + as_place(marked)
    shutil.rmtree(store.local / "places")
    assert as_given(named) == as_given(Path(unnamed)) == str(marked)  # Path drops a last slash
    marked.parent.rename(marked.parent.with_name(f"{marked.parent.name}-gone"))
    assert locate(named) is None


def test_a_workspace_that_moved_without_its_notes_finds_its_data(store, workspace, monkeypatch):
    Path("a/pump").mkdir(parents=True)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir("a")
    open_store()
    place = as_place(Path("pump").absolute())
    shutil.rmtree(".sensorbench")
    monkeypatch.chdir((workspace / "a").rename(workspace / "b"))
    open_store()
    assert locate(place) == str(workspace / "b/pump")


def test_the_user_is_the_account_in_the_file_of_credentials(workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace))
    Path(".mlflow").mkdir()
    Path(".mlflow/credentials").write_text("[mlflow]\nmlflow_tracking_username = operator\n")
    assert user_name("http://127.0.0.1") == "operator"


def test_what_an_earlier_release_noted_stays_out_of_new_reports(store):
    board, _ = run_benchmark(plant(), "z-score", register=False)
    note = f"a: Suspect training cells, for gaps: x = 1 = {WILD} in row 7; y = -3e+09 in row 8."
    for entry in board.entries:
        old = RESULT_FILE.dumps(replace(entry.result, training_notes=(note,)))
        store.write_files(entry.run, {RESULT_FILE.name: old})
    record = replace(board.record, command="sensorbench benchmark --datasets skab,/customer-x/a")
    parent = store.client.get_run(board.run_id)
    store.write_files(parent, {RECORD_FILE.name: RECORD_FILE.dumps(record)})
    assert run("report").status == 0
    page = Path("results/leaderboard.html").read_text()
    assert "gaps: x = 1 in row 7; y in row 8." in page and "--datasets skab,…/a" in page


def test_only_the_paths_of_a_message_are_cut():
    said = "1/week, a / b, http://x/y/z and {}c.csv: bad; 1/2000 rows in '{}f'"
    assert without_paths(said.format("/a/b/", "/d e/")) == said.format("…/", "…/")


def test_a_failure_is_stored_without_its_paths(workspace):
    Path("needy.py").write_text(
        "import os\nfrom sklearn.ensemble import IsolationForest\n"
        "class Needy(IsolationForest):\n"
        "    def fit(self, rows, y=None):\n        open(os.path.abspath('my files/weights'))\n"
    )
    board = benchmark(plant(), "needy:Needy", trials=1, jobs=1, out="results", register=False)
    assert "…/weights" in board.to_frame().set_index("model").reason["needy:Needy"]
    assert not [name for name, content in shared() if bytes(workspace) in content]
