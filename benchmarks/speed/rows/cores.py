"""Two cores beside one, by the clock on the wall."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.speed.bench import Bench, Comparison, best_time, require
from benchmarks.speed.cases import gestures
from benchmarks.speed.peers.classifiers import fit_and_predict
from sensorbench.adapters import classifier, detector
from sensorbench.adapters.kernels.compiling import use_cores


def compare(bench: Bench) -> Iterator[Comparison]:
    for name, call in workloads():
        timings = []
        for threads in (1, 2):
            use_cores(threads)
            call()
            timings.append(best_time(call, threads=2))
        one, two = timings
        require(np.array_equal(one.answer, two.answer), f"{name} on one core and on two")
        yield Comparison(name, two.seconds, {"one core": one.seconds}, "same answers")
    use_cores(bench.threads)


def workloads() -> Iterator[tuple[str, Callable[[], Any]]]:
    problem = gestures(200, 400, 6, 200)
    for name in ("dtw", "rocket", "minirocket"):
        yield (
            f"`{name}`, fit and predict, {problem}",
            fit_and_predict(partial(classifier, name), {}, problem),
        )
    normal, rows = np.random.default_rng(0).normal(size=(2, 6000, 51)).cumsum(axis=1)
    for name in ("dtw", "rocket"):
        model = detector(name).fit(normal, calibrate=False)
        yield f"`{name}` detector, 6000 + 6000 rows x 51", partial(model.decision_function, rows)
