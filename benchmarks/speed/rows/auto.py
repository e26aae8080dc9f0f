"""`auto` and `z-score` on 23,700 rows by 38, beside the last release's."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import plant
from benchmarks.speed.checkouts import RELEASE, Checkout, fresh_checkouts

ROWS, CHANNELS = 23_700, 38
PROGRAM = """
import json, sys, time, timeit
import numpy as np
from sensorbench.adapters import detector

normal, rows = np.load("rows.npy")
model, simple = detector("auto").fit(normal), detector("z-score").fit(normal)
calls = {
    "`auto`, fit": lambda: detector("auto").fit(normal),
    "`auto`, `report`": lambda: model.report(rows),
    "`z-score`, `report`": lambda: simple.report(rows),
}
clock = time.process_time if sys.argv[1] == "1" else time.perf_counter
print(json.dumps({
    name: min(timeit.repeat(call, timer=clock, number=1, repeat=5)) for name, call in calls.items()
}))
"""


def compare(bench: Bench) -> Iterator[Comparison]:
    ours, release = (_times(side, str(bench.threads)) for side in fresh_checkouts())
    for shape, seconds in ours.items():
        note = f"{ROWS / seconds:,.0f} rows a second"
        yield Comparison(shape, seconds, {RELEASE: release[shape]}, note)


def _times(side: Checkout, threads: str) -> dict[str, float]:
    folder = side.workspace("work")
    np.save(folder / "rows.npy", [plant(ROWS, CHANNELS, seed) for seed in (0, 1)])
    limits = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), threads
    )
    return dict(json.loads(side.run("python", "-c", PROGRAM, threads, cwd=folder, **limits).output))
