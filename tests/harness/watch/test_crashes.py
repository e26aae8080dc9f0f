"""A watch that is killed, or whose disk fails, loses no acknowledged row and doubles nothing."""

import asyncio
import json
import shutil
import sqlite3
import tarfile
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.watch.kills import kill_repeatedly
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.inbox import Inbox, Message
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.machine import Context
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.recent_rows import RecentRows
from sensorbench.harness.watch.troubles import Troubles
from sensorbench.harness.watch.versions import Version
from sensorbench.harness.watch.views import Views
from tests.harness.helpers import wait_for
from tests.harness.watch import old_folder
from tests.harness.watch.conftest import day_first
from tests.harness.watch.plant import as_long, essentials, predicted, pump_rows, watched

FAULTS = [("P1", "heat", 20, 200, 9), ("P2", "flow", 25, 28, 9), ("P1", "flow", 90, 93, 19)]
ROWS = pump_rows(130, faults=FAULTS, pumps=["P1", "P2"])
FEEDS = {"pumps": ROWS, "long": day_first(as_long(ROWS))}


class Bench:
    """An engine without threads, which can be dropped at any point as a kill would drop it."""

    def __init__(self, version, folder):
        self.stack = ExitStack()
        self.ledger = self.stack.enter_context(closing(Ledger(folder / "ledger.db")))
        done = self.ledger.fact("done", 0)
        self.inbox = self.stack.enter_context(closing(Inbox(folder / "inbox.db", done)))
        context = Context("pumps", version, self.ledger, RecentRows(folder, self.ledger))
        self.engine = Engine(context, Options("pumps"), self.inbox, Troubles())
        self.views = Views(self.engine, self.inbox, self.ledger, Troubles(), [])

    def fail(self, work, method):
        with (
            mock.patch.object(Ledger, method, side_effect=sqlite3.OperationalError("disk is full")),
            suppress(sqlite3.Error),
        ):
            work()


@pytest.fixture(scope="module")
def cases(site):
    models = {name: getattr(site, name) for name in FEEDS}
    return {
        name: (Version(model / "data"), predicted(model, FEEDS[name], "rows.csv"))
        for name, model in models.items()
    }


MISHAPS = ["kill before", "kill after", "fail to score", "fail to store", "store", "resend"]


@settings(max_examples=15)
@given(
    st.sampled_from(list(FEEDS)),
    st.lists(st.tuples(st.floats(0.01, 0.3), st.sets(st.sampled_from(MISHAPS))), max_size=6),
)
def test_no_mishap_changes_the_incidents_the_notices_or_the_kept_rows(cases, feed, steps):
    (version, expected), records = cases[feed], FEEDS[feed].to_dict("records")
    with tempfile.TemporaryDirectory() as scratch:
        bench, sent = Bench(version, folder := Path(scratch)), 0
        for share, mishaps in [*steps, (1, {"store"})]:
            stop = sent + int(share * len(records))
            message, sent = Message("records", json.dumps(records[sent:stop]).encode()), stop
            bench.inbox.add([message])
            if "kill before" in mishaps:
                bench.stack.close()
                bench = Bench(version, folder)
            if "fail to score" in mishaps:
                bench.fail(bench.engine.step, "set_machine")
            bench.engine.step()
            if "fail to store" in mishaps:  # with the files written, and the ledger not
                bench.fail(lambda engine=bench.engine: engine.store_all(60), "remove_blocks")
            if "store" in mishaps:
                bench.engine.store_all(60)
            if "kill after" in mishaps:
                bench.stack.close()
                bench = Bench(version, folder)
            if "resend" in mishaps:
                bench.inbox.add([message])
        with bench.stack:
            assert essentials(bench.views.incidents()) == expected
            assert bench.ledger.last_notice() == 2 * len(expected) - 1 == 5
        kept = pd.concat(map(pd.read_parquet, folder.rglob("*.parquet")))
        kept = kept.sort_values(["watch row", "pump"])
        assert kept["heat"].tolist() == ROWS["heat"].tolist()


def test_an_inbox_from_a_backup_uses_no_number_twice(site, tmp_path):
    inbox = tmp_path / "state" / ".watch" / "inbox.db"
    for start in (0, 10, 20):
        with watched(site.pumps, tmp_path / "state") as watch:
            assert watch.send(ROWS[start : start + 10]) == {"scored": start + 10}
        shutil.copy(*((tmp_path / "old.db", inbox) if start else (inbox, tmp_path / "old.db")))


def test_senders_share_commits_and_each_is_answered_after_its_own(tmp_path):
    commits, is_released = [], threading.Event()
    with closing(Inbox(tmp_path / "inbox.db", 0)) as inbox, ThreadPoolExecutor(20) as senders:
        assert inbox.database.value("PRAGMA synchronous") == 2  # FULL

        def slow_disk(statement):
            if statement == "COMMIT":
                commits.append(is_released.wait(60))

        inbox.database._connection.set_trace_callback(slow_disk)
        sent = [
            senders.submit(asyncio.run, inbox.add_in_loop([Message("records", b"{}")], f"{n % 19}"))
            for n in range(20)
        ]
        wait_for(lambda: all(each.running() for each in sent))
        time.sleep(0.1)
        assert not any(each.done() for each in sent)
        is_released.set()
        assert sum(each.result() for each in sent) == inbox.last == 19
    assert len(commits) < 5


def test_a_folder_of_the_last_release_goes_on_where_it_was_killed(site, tmp_path):
    with tarfile.open(old_folder.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    with watched("old", tmp_path / "state") as watch:
        wait_for(lambda: watch.get("/health")["rows"]["scored"] > 200)
        counts = watch.send(old_folder.ROWS[old_folder.SENT - 60 :])
        assert (counts["scored"], counts.get("late")) == (len(old_folder.WIDE), None)
        found = [(one["unit"], one["start"][11:16], one["mark"]) for one in watch.get("/incidents")]
    assert found == [("P1", "00:20", True), ("P2", "01:35", None), ("P1", "02:30", None)]


def test_real_kills_lose_and_double_nothing(site, tmp_path):
    faults = [("P1", "heat", start, start + 3, 9) for start in range(20, 1500, 300)]
    rows = pump_rows(1300, faults=faults, pumps=["P1", "P2"])
    outcome = kill_repeatedly(str(site.pumps), rows, tmp_path, kills=2, source="http", seed=0)
    assert outcome.scored == len(rows)
    assert essentials(outcome.incidents) == predicted(site.pumps, rows, tmp_path / "rows.csv")
    assert len(set(outcome.notices)) == 2 * len(outcome.incidents) == 10
