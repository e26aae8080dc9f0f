"""Time registering, `predict` and a served model: `python benchmarks/serving.py`.

The peer is what one would do without sensorbench: scikit-learn's LOF behind a scaler, stored with
`mlflow.sklearn`, and run by `mlflow models predict` and `mlflow models serve`.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import requests

BIN = Path(sys.executable).parent
CHANNELS, TRAINING_ROWS = 10, 10_000
OURS, PEER = "models:/lof@champion", "peer"


def rows(count: int, seed: int) -> pd.DataFrame:
    """Sensors that follow three slow causes."""
    causes = np.sin(np.arange(count)[:, None] / [11.0, 37.0, 101.0])
    values = causes @ np.random.default_rng(0).normal(size=(3, CHANNELS))
    values += np.random.default_rng(seed).normal(0, 0.1, values.shape)
    return pd.DataFrame(values.round(4)).add_prefix("sensor")


def prepare() -> None:
    from sensorbench.harness.registry.recalibration import recalibrate
    from sensorbench.harness.tracking.store import open_store
    from sensorbench.harness.train import train

    normal = rows(TRAINING_ROWS, 1)
    normal.to_csv("normal.csv", index=False)
    for model in ("lof", "pca-median"):
        train(model, [Path("normal.csv")], model, trials=0)
    store, rates = open_store(), iter([0.02, 0.03, 0.04, 0.05, 0.06])
    seconds = median(lambda: recalibrate(store, "lof", next(rates)), 5)
    print(f"Registering a version: {seconds:.2f} s")
    save_peer(normal)


def save_peer(normal: pd.DataFrame) -> None:
    import mlflow.sklearn
    from sklearn.neighbors import LocalOutlierFactor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    peer = make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)).fit(normal)
    mlflow.sklearn.save_model(
        peer,
        PEER,
        signature=mlflow.models.infer_signature(normal),
        pip_requirements=["scikit-learn"],
        serialization_format="cloudpickle",
    )


def median(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def command(*words: str, source: str = os.devnull) -> str:
    """Run a command, and describe its times and its peak memory."""
    began, peak = time.perf_counter(), 0
    with Path(source).open("rb") as file:
        quiet = subprocess.DEVNULL
        process = psutil.Popen([BIN / words[0], *words[1:]], stdin=file, stdout=quiet, stderr=quiet)
        before = os.times()
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{' '.join(words)} failed")
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return f"{time.perf_counter() - began:.1f} s ({cpu:.1f} s CPU, {peak / 1e6:.0f} MB)"


def time_files(sizes: list[int]) -> None:
    for size in sizes:
        rows(size, 2).to_csv("rows.csv", index=False)
        print(f"\n{size:,} rows")
        for model in ("pca-median", "lof"):
            print(f"  {model}, file:", command("sensorbench", "predict", model, "rows.csv"))
            piped = command("sensorbench", "predict", model, "-", source="rows.csv")
            print(f"  {model}, pipe:", piped)
        peer = ["-m", PEER, "-i", "rows.csv", "-t", "csv", "--env-manager", "local"]
        print("  peer, file:", command("mlflow", "models", "predict", *peer))


def time_live_rows(repeats: int) -> None:
    header, *lines = rows(repeats + 1, 3).to_csv(index=False).encode().splitlines(keepends=True)
    words = [BIN / "sensorbench", "predict", OURS, "-"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def exchange(line: bytes) -> None:
            assert process.stdin and process.stdout
            process.stdin.write(line)
            process.stdin.flush()
            if not process.stdout.readline():
                raise SystemExit("predict has ended")

        exchange(header + lines.pop())
        exchange(b"")
        seconds = median(lambda: exchange(lines.pop()), repeats)
    print(f"\nOne row through a pipe: {seconds * 1000:.1f} ms")


@contextmanager
def served(uri: str) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = ["models", "serve", "-m", uri, "--env-manager", "local", "--port", str(port)]
    quiet = subprocess.DEVNULL
    server = psutil.Popen([BIN / "mlflow", *words], stdout=quiet, stderr=quiet)
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/ping", timeout=60)
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()


def time_request(url: str, size: int, repeats: int) -> float:
    body = json.dumps({"dataframe_split": rows(size, 4).to_dict("split", index=False)})
    headers = {"Content-Type": "application/json"}
    return median(
        lambda: requests.post(url, body, headers=headers, timeout=60).raise_for_status(), repeats
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    sizes = parser.parse_args().rows
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        time_files(sizes)
        time_live_rows(200)
        with served(OURS) as ours, served(PEER) as peer:
            for size, repeats in ((1, 100), (100, 50), (10_000, 5)):
                mine, theirs = (1000 * time_request(url, size, repeats) for url in (ours, peer))
                print(f"A request of {size:,} rows: {mine:.1f} ms; the peer {theirs:.1f} ms")


if __name__ == "__main__":
    main()
