"""A stored model reads files, pipes and requests by the schema of its training files."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

from sensorbench.datasets import load
from sensorbench.datasets.reading import read_table
from sensorbench.harness.packaging.bundle import Bundle
from sensorbench.harness.packaging.layout import layout_for
from sensorbench.harness.predict.inputs import Reader
from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import BIN, working_in
from tests.harness.stores import add_version, folder_of, load_pyfunc, run

TIMES = pd.date_range("2025-03-14", periods=400, freq="5min").strftime("%FT%T+01:00")
WATTS = np.random.default_rng(0).normal(980, 30, 400).round()
POWER = [f"{watts:g} W" if watts < 1000 else f"{watts / 1000:g} kW" for watts in WATTS]
WIDE = pd.DataFrame({"when": TIMES, "power": POWER, "door": ["on", "off", "off", "off"] * 100})
LONG = WIDE.melt("when", var_name="entity_id", value_name="state").sort_values("when")


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory, empty_store):
    with working_in(tmp_path_factory.mktemp("schema"), empty_store):
        store = open_store()
        LONG.to_csv("week.csv", index=False)
        Path("dataset.yaml").write_text("train: week.csv\nextra: time_of_day")
        add_version(store, "home", "z-score", load("dataset.yaml"))
        yield store


def test_a_file_a_pipe_and_a_request_get_the_same_answers(store):
    served, dataset = load_pyfunc(store, "home", 1), load("dataset.yaml")
    expected = served.get_raw_model().report(dataset.units[0].train[0].timed_rows).score[:50]
    LONG[:100].to_csv("today.csv", index=False)
    answers = [
        run("predict", "home", "today.csv").table(),
        run("predict", "home", "-", stdin=Path("today.csv").read_bytes()).table(),
        run(
            "predict", "home", "-", stdin=WIDE[:50].to_json(orient="records", lines=True).encode()
        ).table(),
        served.predict(LONG[:100]),
        served.predict(WIDE[:50]),
    ]
    for table in answers:
        np.testing.assert_allclose(table.score, expected)
    assert list(answers[1].when) == list(TIMES[:50])
    with pytest.raises(MlflowException, match="row 0, column 'power': 'lots' is not a number"):
        served.predict(WIDE[:2].assign(power=["lots", "5 W"]))


def test_a_sensor_with_no_event_today_is_a_gap_with_a_note():
    LONG[LONG.entity_id == "power"][:100].to_csv("quiet.csv", index=False)
    ran = run("predict", "home", "quiet.csv")
    assert (len(ran.table()), ran.err) == (100, "quiet.csv: gaps for 'door' (no reading)\n")


def test_the_model_gets_the_rows_under_their_times(store, tmp_path):
    manifest = Bundle(folder_of(store, "home") / "data").manifest
    [only] = Reader(manifest, None, None, tmp_path).read("week.csv", {})
    [batch] = only.parts
    assert list(batch.rows.index.total_seconds()) == [
        pd.Timestamp(one).timestamp() for one in TIMES
    ]


def test_a_model_without_a_schema_keeps_utc_and_every_number(store):
    manifest = Bundle(folder_of(store, "home") / "data").manifest
    WIDE.assign(power=[-9999, *WATTS[1:]]).to_csv("coded.csv", index=False)
    first = read_table("coded.csv", layout_for(manifest, manifest.units)).rows.iloc[0]
    assert np.isnan(first["power"]) and first["time_of_day"] == 0
    manifest.reading.clear()
    first = read_table("coded.csv", layout_for(manifest, manifest.units)).rows.iloc[0]
    assert (first["power"], first["time_of_day"]) == (-9999, 23 * 3600)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gives_one_line():
    with Path("/dev/full").open("w") as full:
        command = [BIN / "sensorbench", "predict", "home", "week.csv"]
        ran = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.returncode, ran.stderr) == (
        1,
        "Error: The output: the disk is full. Free some space.\n",
    )
