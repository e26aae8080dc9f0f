"""One row by HTTP, beside `mlflow models serve` with scikit-learn's LOF.

    python -m benchmarks.watch.one_row

The three kinds of request take turns, on connections that stay open, so that all meet the same
load. A watch's time on the processor includes scoring the rows that it had only acknowledged.
"""

import http.client
import json
import os
import statistics
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import psutil

from benchmarks import serving
from benchmarks.watch.process import cpu_seconds, running
from sensorbench.harness.train import train
from tests.harness.helpers import free_port

TURNS, REQUESTS = 10, 50


def post(connection: http.client.HTTPConnection, path: str, content: object) -> float:
    body, began = json.dumps(content).encode(), time.perf_counter()
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    answer = connection.getresponse()
    if not answer.read() or answer.status != 200:
        raise SystemExit(f"{path} answered {answer.status}")
    return time.perf_counter() - began


def main() -> None:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    os.environ["PATH"] = f"{serving.BIN}{os.pathsep}{os.environ['PATH']}"
    table = serving.rows(serving.TRAINING_ROWS + 3 * (TURNS + 1) * REQUESTS, 1)
    table["time"] = pd.date_range("2026-01-01", periods=len(table), freq="min").astype(str)
    normal, records = (
        table[: serving.TRAINING_ROWS],
        iter(table[serving.TRAINING_ROWS :].to_dict("records")),
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        normal.to_csv("normal.csv", index=False)
        train("auto", [Path("normal.csv")], "plant", trials=0)
        serving.save_peer(normal.drop(columns="time"))
        with (
            serving.served(serving.PEER) as url,
            running("plant", port := free_port(), Path()) as watch,
        ):
            peer = next(one for one in psutil.Process().children() if "serve" in one.cmdline())
            kinds = {
                "watch, acknowledged": (watch, port, "/rows"),
                "watch, scored (?wait)": (watch, port, "/rows?wait=true"),
                "mlflow models serve": (peer, urlsplit(url).port, "/invocations"),
            }
            seconds: dict[str, list[float]] = {name: [] for name in kinds}
            cpu = dict.fromkeys(kinds, 0.0)
            for turn in range(TURNS + 1):
                for name, (server, own_port, path) in kinds.items():
                    connection = http.client.HTTPConnection("127.0.0.1", own_port)
                    before, taken = cpu_seconds(server), []
                    for _ in range(REQUESTS):
                        content: object = [record := next(records)]
                        if server is peer:
                            del record["time"]
                            content = {"dataframe_records": [record]}
                        taken.append(post(connection, path, content))
                    if server is watch:
                        post(connection, "/rows?wait=true", [])
                    connection.close()
                    if turn:  # The first one warms up.
                        seconds[name] += taken
                        cpu[name] += cpu_seconds(server) - before
    for name, taken in seconds.items():
        slow = statistics.quantiles(taken, n=20)[-1]
        print(
            f"{name}: median {1000 * statistics.median(taken):.2f} ms, 95% within "
            f"{1000 * slow:.1f} ms, {1000 * cpu[name] / len(taken):.2f} ms of CPU a row"
        )


if __name__ == "__main__":
    main()
