"""`auto` replayed on gecco, beside Merlion's `TSADEvaluator` (training + test rows)."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.speed.bench import ROOT, Bench, Comparison, require
from sensorbench.adapters import detector
from sensorbench.datasets import Recording, load
from sensorbench.harness.evaluation.replay import Replay
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.tuning import models

MERLION = ROOT / ".venv-merlion" / "bin" / "python"
TRAINING, TEST, PERIOD = 4_000, 12_000, "3d"
"""Only a part of gecco, as Merlion is slow."""


def compare(bench: Bench) -> Iterator[Comparison]:
    [unit] = load("gecco").units
    normal = max(unit.train[0].normal_stretches(), key=len)
    train, test = normal.cut(len(normal) - TRAINING, len(normal)), unit.test[0].cut(0, TEST)

    def replay() -> Replay:
        model = models.fit(detector("auto"), [train])
        return Replay(model, [test], Schedule.parse(PERIOD), is_attended=True)

    ours = bench.time(replay)
    kinds = [turn.kind for turn in ours.answer.turns]
    note = f"ours retrained {kinds.count('retrained')} times, and refused {kinds.count('kept')}"
    peers = {"Merlion's default detector": _merlion_seconds(train, test)}
    yield Comparison(f"{TRAINING:,} + {TEST:,}, every {PERIOD}", ours.seconds, peers, note)


def _merlion_seconds(train: Recording, test: Recording) -> float:
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "train.csv"), Path(folder, "test.csv")
        for recording, file in zip((train, test), files, strict=True):
            recording.rows.set_index(pd.to_datetime(recording.times, unit="s")).to_csv(file)
        command = [MERLION, "-m", "benchmarks.speed.peers.merlion_replay", *files, PERIOD]
        seconds, scored = subprocess.check_output(command, cwd=ROOT, text=True).split()[-2:]
    require(int(scored) > 0.99 * TEST, "how many rows were scored")
    return float(seconds)
