"""A tuned, tracked benchmark, from the command to the registry, on all cores."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml
from joblib import cpu_count

from benchmarks.speed.bench import ROOT, Bench, Comparison
from sensorbench.datasets.known.sources import resolve_data_dir

DETECTORS = ("elliptic-envelope", "isolation-forest", "ocsvm", "lof", "gmm", "pca-median")
# What the libraries do not offer is left out of both searches.
FIXED = {
    "ocsvm": {"sharpness": 1.0},
    "dtw": {"warping": "dependent", "scaling": "none"},
    "rocket": {"scaling": "per-case"},
}
SUITES = (
    (["swat-sim"], DETECTORS),
    (["swat-sim", "pepper-sim", "kairos-sim"], DETECTORS),
    (["uea:GunPoint", "uea:BasicMotions"], ("rocket", "dtw")),
)
FIELD = ("asd", "smd")
"""Larger families, which run if `SENSORBENCH_DATA` has them."""


def run(module: list[str], suite: dict[str, object]) -> tuple[float, pd.DataFrame]:
    """Time a command in a folder without a store."""
    environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
    environment["PYTHONPATH"] = str(ROOT)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.yaml").write_text(yaml.safe_dump(suite))
        began = time.perf_counter()
        command = [sys.executable, "-m", *module, "suite.yaml"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        seconds = time.perf_counter() - began
        return seconds, pd.read_csv(Path(folder, "leaderboard.csv"), index_col="model")


def compare(bench: Bench) -> Iterator[Comparison]:
    command = ["sensorbench.harness.cli", "benchmark", "--out", ".", "--suite"]
    script = ["benchmarks.speed.peers.plain_benchmark"]
    field = (resolve_data_dir(None).absolute() / "field" / name for name in FIELD)
    for datasets, names in (*SUITES, *(([str(one)], DETECTORS) for one in field if one.exists())):
        shape = f"{len(names)} models on {', '.join(Path(one).name for one in datasets)}, 20 trials"
        models = [{"name": name, "params": FIXED.get(name, {})} for name in names]
        suite = {"datasets": datasets, "models": models, "trials": 20}
        for side in (command, script):  # both sides compile kernels and cache them
            run(
                side,
                suite | {"trials": 1} | ({"datasets": ["swat-sim"]} if names == DETECTORS else {}),
            )
        ours, board = run(command, suite)
        theirs, plain = run(script, suite)
        quality = board.vus_pr.fillna(board.macro_f1).loc[list(names)].mean()
        note = f"{cpu_count()} cores; mean quality {quality:.3f} against {plain.quality.mean():.3f}"
        yield Comparison(shape, ours, {"plain script": theirs}, note)
