"""A database as a dataset and as a watch's source: SQLite, and a real PostgreSQL."""

import logging
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import sqlalchemy

from sensorbench.datasets import DataError
from sensorbench.datasets.own import load_folder
from sensorbench.datasets.reading import read_table
from sensorbench.datasets.reading.formats import sql
from sensorbench.harness.watch import sql_source
from tests.harness.helpers import wait_for
from tests.harness.postgres import SECRET, postgres
from tests.harness.stores import run
from tests.harness.watch.plant import as_long, essentials, predicted, pump_rows, watched
from tests.harness.watch.test_sources import wait_for_rows

ROWS = pump_rows(100, faults=[("P1", "heat", 48, 53, 9)], pumps=["P1", "P2"])


@pytest.fixture(scope="module")
def server():
    with postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "CHUNK_ROWS", 70)
    monkeypatch.setenv("PLANT_PASSWORD", SECRET)
    url, written = f"sqlite:///{tmp_path}/plant.db", "sqlite:///plant.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("server")
        written = url.replace(SECRET, "${PLANT_PASSWORD}").replace("+psycopg2", "")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)

    def insert(rows, if_exists="append"):
        rows = rows.assign(time=pd.to_datetime(rows["time"]))
        kinds = {"heat": sqlalchemy.Numeric(8, 3)}
        rows.to_sql("log", engine, index=False, if_exists=if_exists, dtype=kinds)

    def settings(query="SELECT * FROM log", more=""):
        (file := tmp_path / "dataset.yaml").write_text(f"sql: {written}\nquery: {query}\n{more}")
        return file

    return SimpleNamespace(insert=insert, settings=settings, engine=engine)


def test_a_query_is_a_dataset_for_any_command(site, database, tmp_path):
    database.insert(site.normal, "replace")
    query = "SELECT * FROM log WHERE pump LIKE 'P%' AND time > '2026-01-01 08:00' -- the :pumps"
    file = database.settings(query, "unit: pump\nsplit: {test: 20%}")
    expected = site.normal.query("pump == 'P2'")[["flow", "heat", "power"]].to_numpy()
    unit = load_folder(tmp_path).units[1]
    assert (
        pd.concat([unit.train[0].rows, unit.test[0].rows]).to_numpy().tolist() == expected.tolist()
    )
    trained = run("train", "z-score", file, "--name", "queried", "--trials", 0)
    assert trained.status == 0, trained.err
    database.insert(ROWS, "replace")
    events = run("predict", "queried", file, "--events").table()
    assert "heat" in events.query("pump == 'P1' and start.str.contains('00:48')")["cause"].tolist()
    stored = [path for path in Path(site.folder).rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in path.read_bytes() for path in stored)
    assert SECRET not in trained.out + trained.err


def test_a_query_changes_nothing_and_an_error_shows_no_password(database, monkeypatch):
    database.insert(ROWS, "replace")
    for query in ("DELETE FROM log", "SELECT 1; COMMIT; DELETE FROM log", "SELECT * FROM lag"):
        with pytest.raises(DataError, match="check `sql` and `query`"):
            read_table(database.settings(query))
    assert len(pd.read_sql("SELECT * FROM log", database.engine)) == len(ROWS)
    if database.engine.name == "postgresql":
        monkeypatch.setenv("PLANT_PASSWORD", "wr@ng/w0rd")
        with pytest.raises(DataError, match="authentication failed") as error:
            read_table(database.settings())
        assert "w0rd" not in str(error.value)
        file, url = database.settings(), database.engine.url
        address = f"postgresql://{url.host}:{url.port}/?user=team&password=${{PLANT_PASSWORD}}"
        file.write_text(f"sql: {address}\nquery: SELECT 1")
        monkeypatch.setenv("PLANT_PASSWORD", "wrong&w0rd=1")
        with pytest.raises(DataError, match="authentication failed"):
            read_table(file)
        monkeypatch.delenv("PLANT_PASSWORD")
        with pytest.raises(DataError, match="needs the variable PLANT_PASSWORD"):
            read_table(database.settings())


def test_new_rows_are_scored_once_in_whatever_order_they_are_committed(
    site, database, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "sensorbench.watch")
    monkeypatch.setattr(sql_source, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(sql_source, "WINDOW_ROWS", 200)
    rows, options = as_long(ROWS), {"sql": database.settings()}
    database.insert(as_long(site.normal[-90:]), "replace")
    with watched(site.pumps, tmp_path / "state", **options) as watch:
        wait_for(lambda: "from now on" in caplog.text)
        database.insert(rows[:180].query("pump == 'P1'"))
        wait_for_rows(watch, 30)
        database.insert(rows[:180].query("pump == 'P2'"))
        wait_for_rows(watch, 60)
        database.insert(rows[180:302])
        wait_for_rows(watch, 100)
    database.insert(rows[302:])
    with watched(site.pumps, tmp_path / "state", **options) as watch:
        assert wait_for_rows(watch, 200) == {"scored": 200}
        found = essentials(watch.get("/incidents"))
    expected = predicted(site.pumps, ROWS, tmp_path / "rows.csv")
    assert [(one[0], one[1][:19], one[3]) for one in found] == [
        (one[0], one[1], one[3]) for one in expected
    ]
