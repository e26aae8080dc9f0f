import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from sensorbench.harness import benchmark, write_report
from sensorbench.harness.errors import UsageError
from tests.harness.helpers import plant, repeatable, write_folder
from tests.harness.stores import run, run_benchmark

MODEL = """import numpy as np
from sensorbench.adapters import RowDetector


class Mine(RowDetector):
    power: int = 1

    def fit_rows(self, rows):
        self.middle_ = np.median(rows, axis=0)

    def score_rows(self, rows):
        return (np.abs(rows - self.middle_) ** self.power).sum(axis=1)
"""


def test_an_ablation_is_repeated_from_its_record_with_its_code_as_it_was(store, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("ablated.py").write_text(MODEL)
    models = [{"name": "ablated:Mine", "label": f"p={n}", "params": {"power": n}} for n in (1, 3)]
    data = write_folder(Path("plant"))
    first, _ = run_benchmark(data, models, seed=4, false_alarm_rate=0.05, register=False)
    Path("ablated.py").write_text("raise SyntaxError")
    del sys.modules["ablated"]

    ran = run(*shlex.split(first.record.command)[1:])
    assert ran.status == 0 and "ablated.py" in ran.out, ran.err
    assert "4 of the 4 stored results came out exactly the same" in ran.out
    again = write_report()
    pd.testing.assert_frame_equal(repeatable(again.to_frame()), repeatable(first.to_frame()))
    assert not set(again.record.run_ids) & set(first.record.run_ids)
    assert not store.client.search_registered_models() and "ablated" not in sys.modules

    with pytest.raises(UsageError, match="--repeat takes --trials from the record"):
        benchmark(repeat=first.run_id[:8], trials=3)
    with pytest.raises(UsageError, match="plant is not the data"):
        benchmark(plant(seed=1), repeat=first.run_id)
    with pytest.raises(UsageError, match="no benchmarks have an id"):
        benchmark(repeat="nothing")


def test_without_its_runs_a_benchmark_is_reported_and_repeated_on_the_same_data(store):
    first, _ = run_benchmark(plant(), "random", register=False, out="then")
    for run_id in first.record.run_ids:
        store.client.delete_run(run_id)
    ran = run("report")
    assert ran.status == 0 and "runs were deleted" in ran.out
    assert Path("results/leaderboard.csv").read_text() == Path("then/leaderboard.csv").read_text()
    assert run("report", "--latex").status == 2

    with pytest.raises(UsageError, match="plant was handed over in Python"):
        benchmark(repeat=first.run_id)
    again = benchmark(plant(), repeat=first.run_id)
    assert repeatable(again.to_frame()).equals(repeatable(first.to_frame()))


def test_the_record_keeps_the_seeds_the_protocol_and_the_published_figures(paper):
    record = write_report(paper.board.run_id).record
    assert record.published == paper.board.record.published
    assert (record.request.suite["seeds"], record.request.suite["protocol"]) == ([0, 1], "tsb-ad")
