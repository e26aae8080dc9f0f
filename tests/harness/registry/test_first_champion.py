from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from sensorbench.harness.report.tables import to_markdown
from tests.harness.helpers import plant, write_folder
from tests.harness.metrics.test_verdict import detector
from tests.harness.report.samples import judge, made_up
from tests.harness.stores import aliases, run


def spoilt(how):
    """The plant, with a test recording that no detector can serve."""
    dataset = plant(rows=1000)
    test = dataset.units[0].test[0]
    if how == "labels":  # the calmest rows are the labelled ones
        test.rows.loc[100:129] = 0.0
    else:
        test.rows["heat"] += 1000
    return dataset


@pytest.mark.parametrize(
    ("how", "why"),
    [("labels", "no better than guessing"), ("shift", "of normal rows are in alarm")],
)
def test_an_unfit_winner_is_registered_and_champion_only_by_force(store, how, why):
    write_folder(Path("plant"), spoilt(how))
    ran = run(
        *["benchmark", "--datasets", "plant", "--models", "z-score", "--trials", "0", "--no-adapt"]
    )
    assert ran.status == 0 and why in ran.out and "promote --force" in ran.out
    assert aliases(store, "plant") == {"challenger": 1}
    row = pd.read_csv("results/leaderboard.csv").set_index("model").loc["z-score"]
    assert row.winner and row.verdict == "unfit" and why in row.verdict_reasons
    assert all(why in Path(f"results/leaderboard.{kind}").read_text() for kind in ("html", "md"))

    assert why in run("register", row.run_id, "--name", "other").out
    assert aliases(store, "other") == {"challenger": 1}
    assert run("promote", "plant").status == 1
    assert run("promote", "plant", "--force").status == 0
    assert aliases(store, "plant") == {"champion": 1}


def board_of(**models):
    def pair(name, model):
        result, _ = made_up("data", name, 0.5)
        return replace(result, task="detection", metrics=model.metrics), model.evidence

    return judge(
        *(pair(*each) for each in (models | {"random": detector(0.1, incident_f1=0.01)}).items())
    )


@pytest.mark.parametrize(
    ("top", "other", "winner", "label"),
    [
        (detector(0.81, incident_f1=0.02), detector(0.8, incident_f1=0.41), "other", "incidents"),
        (detector(0.9, incident_f1=0.02), detector(0.8, incident_f1=0.41), "top", "Clear lead"),
        (detector(0.81, incident_f1=0.5), detector(0.8, incident_f1=0.5), "top", "Too close"),
        (detector(0.9, false_alarm_rate=0.2), detector(0.6), "other", "verdict"),
        (
            detector(0.81, incident_f1=0.5, called_coverage=0.1),
            detector(0.8, incident_f1=0.5, called_coverage=0.8),
            "other",
            "incidents",
        ),
        (
            detector(0.8005, noise=0, incident_f1=0.3),
            detector(0.8, noise=0, incident_f1=0.6),
            "other",
            "incidents",
        ),
    ],
)
def test_the_winner_is_the_best_by_incidents_of_the_fit_and_level(top, other, winner, label):
    board, (page,) = board_of(top=top, other=other)
    assert board.winners["data"].result.model == page.winner.result.model == winner
    assert label in page.sureness[0]
    assert ("top ranks first, but" in to_markdown(board)) == (winner == "other")
