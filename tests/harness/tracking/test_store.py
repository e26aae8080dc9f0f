import ast
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import ROOT, plant
from tests.harness.stores import jobs_in_this_process, run, run_benchmark

PUBLIC = re.compile(
    r"mlflow(\.(entities(\.model_registry)?|exceptions|models|pyfunc|types(\.schema)?))?"
)


@pytest.mark.parametrize("name", ["José/sensorbench (1)", "a%20b #1?"])
def test_any_folder_and_sqlite_options_will_do(tmp_path, monkeypatch, name):
    (folder := tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db?timeout=30")
    with jobs_in_this_process():
        run_benchmark(plant(), "z-score")
    assert open_store().uri.endswith("mlflow.db?timeout=30")
    plant().units[0].test[0].rows.to_csv("rows.csv", index=False)
    answers = run("predict", "plant", "rows.csv").table()
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert run("predict", "plant", "rows.csv").table().equals(answers)
    assert [path.name for path in tmp_path.iterdir()] == [Path(name).parts[0]]
    assert {path.name for path in folder.iterdir()} == {
        "mlflow.db",
        "mlruns",
        ".sensorbench",
        "rows.csv",
    }


def test_private_mlflow_and_sql_are_in_one_module():
    found = set()
    for path in (ROOT / "harness").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("mlflow"):
                is_private = any(alias.name.startswith("_") for alias in node.names)
                if is_private or not PUBLIC.fullmatch(node.module):
                    found.add(path.name)
        source = path.read_text("utf-8")
        has_sql = re.search(r"sqlite3|\b(SELECT|UPDATE|REPLACE)\b", source)
        if "client._" in source or (has_sql and path.parent.name != "watch"):  # its own database
            found.add(path.name)
    assert found == {"mlflow_internals.py", "evaluator.py"}


def test_new_stores_have_mlflows_tables_and_share_nothing(tmp_path, empty_store, monkeypatch):
    def columns(database):
        query = "SELECT t.name, c.* FROM sqlite_master AS t, pragma_table_info(t.name) AS c"
        with closing(sqlite3.connect(database)) as connection:
            return set(connection.execute(query))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        store = open_store()
        (default,) = store.client.search_experiments()
        assert f"/{name}/" in default.artifact_location
        assert columns("mlflow.db") == columns(empty_store)
        store.experiment_id("mine")
        monkeypatch.setattr("sensorbench.harness.tracking.mlflow_internals.empty_database", None)
