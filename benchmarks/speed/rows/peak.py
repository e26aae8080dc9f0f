"""The kernels' useful multiply-adds on one core, beside a loop that does nothing else."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.cases import gestures
from sensorbench.adapters.kernels.classical.neighbours import Neighbours
from sensorbench.adapters.kernels.compiling import kernel, use_cores
from sensorbench.adapters.kernels.dtw import cases
from sensorbench.adapters.kernels.lanes import LANES, Singles, load, multiply_add, total
from sensorbench.adapters.kernels.rocket.convolution import transform
from sensorbench.adapters.kernels.rocket.random_kernels import draw_minirocket, draw_rocket
from sensorbench.adapters.kernels.series import Packer

SHAPES = ((64, 16, 1, 200), (64, 16, 6, 100), (64, 16, 64, 48))
TURNS = 1_000_000


def compare(bench: Bench) -> Iterator[Comparison]:
    alone = Bench(threads=1)
    use_cores(1)
    zeros = np.zeros((8, LANES), np.float32)
    peak = zeros.size * TURNS / alone.time(partial(only_multiply_adds, zeros, TURNS)).seconds
    for name, call, multiply_adds in workloads():
        seconds = alone.time(call).seconds
        note = f"{2e-9 * multiply_adds / seconds:.0f} of {2e-9 * peak:.0f} GFLOP/s"
        yield Comparison(name, seconds, {"at peak": multiply_adds / peak}, note)
    use_cores(bench.threads)


def workloads() -> Iterator[tuple[str, Callable[[], Any], int]]:
    """Yield each kernel with its multiply-adds; pooling, differences and minima count as none."""
    for shape in SHAPES:
        count, queries, channels, length = shape
        problem = gestures(*shape)
        packer = Packer.fit(problem.train, "none")
        train, test = packer(problem.train), packer(problem.test)
        for name, kernels in {
            "ROCKET": draw_rocket(10_000, length, channels, 0),
            "MiniRocket": draw_minirocket(10_000, length, train, 0),
        }.items():
            outputs = length + 2 * kernels.paddings - (kernels.lengths - 1) * kernels.dilations
            work = count * int(outputs @ (kernels.lengths * np.diff(kernels.term_starts)))
            yield (
                f"{name}, {count} x {channels} x {length}",
                partial(transform, train, kernels),
                work,
            )
        # Asked for all the neighbours, the search can prune nothing.
        references = cases.arrange(train, problem.classes)
        search = partial(cases.nearest, test, references, count, 1.0, False)
        yield f"DTW unpruned, {problem}", search, count * queries * channels * length**2
    rows = np.random.default_rng(0).standard_normal((4096, 256), np.float32)
    search = partial(Neighbours.among(rows).search, rows[:512].astype(float) + 1, 1)
    yield "Nearest features, 4096 + 512 x 256", search, 512 * rows.size


@kernel
def only_multiply_adds(start: Singles, turns: int) -> float:
    """Run eight independent chains, enough to fill two units with a latency of four cycles."""
    a, b, c, d = load(start, (0,)), load(start, (1,)), load(start, (2,)), load(start, (3,))
    e, f, g, h = load(start, (4,)), load(start, (5,)), load(start, (6,)), load(start, (7,))
    for _ in range(turns):
        a, b, c = multiply_add(a, a, a), multiply_add(b, b, b), multiply_add(c, c, c)
        d, e, f = multiply_add(d, d, d), multiply_add(e, e, e), multiply_add(f, f, f)
        g, h = multiply_add(g, g, g), multiply_add(h, h, h)
    return total(a + b + c + d + e + f + g + h)
