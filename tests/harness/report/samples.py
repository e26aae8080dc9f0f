"""Datasets and leaderboards for the report's tests."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from sensorbench.datasets import Fault, Recording
from sensorbench.harness.evidence import Confusion, Evidence, Resamples
from sensorbench.harness.records import JobLimits, Result
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.benchmarks import BenchmarkRecord, DatasetRecord
from sensorbench.harness.tracking.results import Stored
from tests.harness.helpers import plant, plant_rows

MARKUP = '=1+1 <img src=//127.0.0.1:1/x onerror="alert(1)"></script>|[a](b) {{ 7*7 }}'


def attacked(name="plant", seed=0, kinds=("shift", "nudge"), channel="level"):
    """The plant with eight events: large and small shifts of one channel, in turn."""
    rows, labels, faults = plant_rows(1600, seed + 1000), np.zeros(1600, np.int8), []
    for number, start in enumerate(range(100, 1600, 200)):
        rows.loc[start : start + 29, "level"] += (12, 1.5)[number % 2]
        labels[start : start + 30] = 1
        faults.append(Fault(start, start + 30, kinds[number % 2]))
    dataset, names = plant(name, seed), {"level": channel}
    train = Recording("train", dataset.units[0].train[0].rows.rename(columns=names))
    test = Recording(
        name, rows.rename(columns=names), np.arange(1600.0), labels, faults=tuple(faults)
    )
    return replace(dataset, units=(replace(dataset.units[0], train=(train,), test=(test,)),))


def made_up(dataset, model, quality, noise=0.01, **fields):
    """A classifier's result and evidence. A quality of None is a failure."""
    result = Result(
        dataset, "digest", "classification", dataset.endswith("-sim"), model, model, 0, 0.01,
        JobLimits(1, 1), "failed" if quality is None else "ok",
        metrics={} if quality is None else {"macro_f1": quality, "accuracy": quality},
    )  # fmt: skip
    if quality is None:
        return result, None
    shared = np.random.default_rng(0).normal(0, 0.1, 300)
    own = np.random.default_rng(list(model.encode())).normal(0, noise, 300)
    resamples = Resamples(20, "recordings", tuple(quality + shared + own))
    return replace(result, **fields), Evidence(
        Confusion(tuple("abcde"), tuple(map(tuple, np.eye(5, dtype=int).tolist()))), resamples
    )


def judge(*pairs, sketches=None, addresses=None):
    """Return the leaderboard of made-up results, and its contests."""
    entries = tuple(
        Stored(SimpleNamespace(info=SimpleNamespace(run_id=str(n))), result)
        for n, (result, _) in enumerate(pairs)
    )
    names = dict.fromkeys(result.dataset for result, _ in pairs)
    datasets = tuple(
        DatasetRecord(name, "digest", name, "", (), (sketches or {}).get(name, ()))
        for name in names
    )
    evidence = {str(n): each for n, (_, each) in enumerate(pairs) if each}
    record = BenchmarkRecord((), datasets, "", "the command")
    board = Leaderboard("parent", record, entries, evidence=evidence)
    return board, contests(board, addresses)
