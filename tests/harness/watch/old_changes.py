"""How `old_changes.tar.xz` was made. Run it only with sensorbench 0.2.0 and that release's tests.

Two pumps run too hot, and their incidents have ended in standing changes. P1's is accepted. P2's
is not, and its incident is marked true. `scores.json` has that release's scores for the rows after.
"""

import json
import shutil
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

from tests.harness.watch.plant import pump_rows, train, watched

ARCHIVE = Path(__file__).absolute().with_suffix(".tar.xz")
FAULTS = [("P1", "heat", 20, 700, 6), ("P2", "heat", 30, 700, 6), ("P1", "heat", 600, 700, 6)]
ROWS, SCORED = pump_rows(700, faults=FAULTS, pumps=["P1", "P2"]), 2 * 300


def kept_scores(state):
    kept = pd.concat(map(pd.read_parquet, state.rglob("*.parquet")))
    return kept.sort_values(["watch row", "pump"])["watch score"].tolist()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        train("old", pump_rows(1000, seed=0, first=-1000, pumps=["P1", "P2"]), "auto")
        with watched("old", Path("live")) as watch:
            watch.send(ROWS[:SCORED])
            [change] = watch.machine("P1")["changes"]
            watch.post(f"/changes/{change['id']}/accept", {"accepted": True})
            [incident] = watch.get("/incidents?unit=P2")
            watch.post(f"/incidents/{incident['id']}/mark", {"mark": True})
            assert watch.machine("P2")["state"] == "changed"
        shutil.copytree("live", "state")
        with watched("old", Path("live")) as watch:
            watch.send(ROWS[SCORED:])
        Path("scores.json").write_text(json.dumps(kept_scores(Path("live"))))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add("state")
            archive.add("scores.json")
