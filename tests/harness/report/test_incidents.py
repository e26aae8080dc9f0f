import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import detector
from sensorbench.datasets import Recording
from sensorbench.harness import benchmark
from sensorbench.harness.evaluation.final_fit import finish
from tests.harness.helpers import make_job, plant, plant_rows
from tests.harness.report.samples import attacked

START = 1_700_000_000


def fleet():
    """A pump with eight faults and one false incident, a healthy one, and one with no test rows."""
    worn = attacked().units[0]
    rows = worn.test[0].rows.copy()
    rows.loc[1020:1022, "heat"] += 41.03125
    test = replace(worn.test[0], name="may", rows=rows, times=START + 60 * np.arange(1600.0))
    calm = Recording("june", plant_rows(300, 7), START + 60 * np.arange(300.0), np.zeros(300, int))
    units = (
        replace(worn, name="spare", test=()),
        replace(worn, name="healthy", test=(calm,)),
        replace(worn, name="worn", test=(test,)),
    )
    return replace(attacked(), name="pumps", units=units)


def pictures_in(path):
    return [json.loads(each) for each in re.findall("data-picture='(.*?)'", path.read_text())]


def test_the_list_is_what_the_served_model_would_have_told():
    dataset = fleet()
    tally = finish(make_job("z-score", dataset)).evidence.tally
    (train,), (test,) = dataset.units[2].train, dataset.units[2].test
    model = detector("z-score").fit(train.rows)
    causes, starts = model.report(test.rows).cause, model.incidents(test.rows).start.tolist()
    own = [each for each in tally.episodes if each.unit == "worn"]
    faults = [each for each in own if each.outcome != "false"]
    assert [(e.start, e.stop, e.kind) for e in faults] == [
        (f.start, f.stop, f.kind) for f in test.faults
    ]
    assert [each.outcome for each in faults[:2]] == ["caught", "missed"]
    raised = {e.start + (e.delay or 0): e for e in own if e.outcome != "missed"}
    assert sorted(raised) == starts and raised[1020].outcome == "false"
    for row, each in raised.items():
        assert each.sensors[0] == causes[row]
        assert each.time + (each.delay_seconds or 0) == START + 60 * row
    assert (tally.faults, tally.normal_rows) == (8, 1600 - 240 + 300)


def test_pictures_show_the_right_rows_stay_out_of_mlflow_and_survive_reuse(store, workspace):
    dataset = fleet()
    for out in ("first", "reused"):
        board = benchmark(dataset, "z-score", trials=0, register=False, out=out)
    path, rows = workspace / "reused/incidents.html", dataset.units[2].test[0].rows
    assert path.read_bytes() == (workspace / "first/incidents.html").read_bytes()
    false = next(each for each in pictures_in(path) if each["span"][0] == START + 60 * 1020)
    places = ((np.array(false["times"]) - START) // 60).astype(int)
    model = detector("z-score").fit(dataset.units[2].train[0].rows)
    assert false["sensors"][0]["name"] == "heat"
    assert false["sensors"][0]["readings"] == pytest.approx(rows.heat[places].tolist(), abs=1e-6)
    assert false["scores"] == pytest.approx(model.decision_function(rows)[places], abs=0.01)

    reading = f"{rows.heat[1020]:.8f}"[:7].encode()
    holders = [f for f in workspace.rglob("*") if f.is_file() and reading in f.read_bytes()]
    assert {each.name for each in holders} == {"incidents.html"} and len(holders) == 2
    assert not any(f.path == "incidents.html" for f in store.client.list_artifacts(board.run_id))

    page = (workspace / "reused/leaderboard.html").read_text()
    assert "2023-11-15 15:13:20" in page  # of row 1020
    table = page.partition('<table class="units">')[2].partition("</table>")[0]
    assert re.search("spare.*no labelled test rows.*healthy.*no faults.*worn", table, re.DOTALL)
    assert set(pd.read_csv(workspace / "reused/units.csv").unit) == {"healthy", "worn"}


def test_a_false_incident_shows_the_fault_that_begins_inside_it(store, workspace):
    dataset = plant()
    dataset.units[0].test[0].rows.loc[70:110, "heat"] += 40
    benchmark(dataset, "z-score", trials=0, register=False, adapt=False, out=".")
    false = next(p for p in pictures_in(workspace / "incidents.html") if p["span"][0] == 70)
    assert false["faults"] == [[100, 129]]
    assert "a labelled fault, 30 rows after" in (workspace / "incidents.html").read_text()


def test_without_labels_a_false_incident_is_shown_on_the_rows_as_they_are(store, workspace):
    rows = plant_rows(900, 5)
    rows.loc[450:452, "power"] += 50
    unit = replace(plant().units[0], test=(Recording("log", rows),))
    benchmark(replace(plant(), units=(unit,)), "z-score", trials=0, register=False, out=".")
    false = next(p for p in pictures_in(workspace / "incidents.html")[::-1] if p["span"][0] == 450)
    shown = rows.power[np.array(false["times"], int)].tolist()
    assert false["sensors"][0]["readings"] == pytest.approx(shown, abs=1e-6)
