"""How `old_folder.tar.xz` was made. Run it only with sensorbench 0.2.0 and that release's tests.

The folder has a marked incident, an open one, rows in files and in the ledger, half a row of a long
table, and a message that was acknowledged and not scored.
"""

import shutil
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from sensorbench.harness.watch.inbox import Inbox, Message
from tests.harness.watch.plant import as_long, pump_rows, train, watched

ARCHIVE = Path(__file__).absolute().with_suffix(".tar.xz")
FAULTS = [("P1", "heat", 20, 23, 9), ("P2", "flow", 95, 112, 9), ("P1", "power", 150, 153, 9)]
WIDE = pump_rows(200, faults=FAULTS, pumps=["P1", "P2"])
ROWS, SCORED, SENT = as_long(WIDE), 602, 633

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        train("old", as_long(pump_rows(1000, seed=0, first=-1000, pumps=["P1", "P2"])))
        with watched("old", Path("live")) as watch:
            watch.send(ROWS[:300])
            watch.post("/incidents/1/mark", {"mark": True})
            watch.send(ROWS[300:SCORED])
            with watch.engine.paused():
                shutil.copytree("live", "state")
        with closing(Inbox(Path("state/.watch/inbox.db"), watch.engine.done)) as inbox:
            inbox.add([Message("records", ROWS[SCORED:SENT].to_json(orient="records").encode())])
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add("state")
