"""`rocket`, fit and predict (training + test cases x channels x length)."""

from collections.abc import Iterator

import numpy as np

from benchmarks.speed.bench import Bench, Comparison, require
from benchmarks.speed.cases import gestures
from benchmarks.speed.classifiers import beside_peers
from benchmarks.speed.peers.classifiers import aeon_kernels_and_features
from sensorbench.adapters.kernels.rocket.convolution import MOST_TAPS, Kernels, transform
from sensorbench.adapters.kernels.series import Packer

SHAPES = {
    (20, 20, 1, 60): 10_000,
    (67, 300, 1, 24): 10_000,
    (40, 40, 6, 100): 10_000,
    (64, 64, 1, 300): 10_000,
    (64, 64, 24, 51): 10_000,
    (24, 24, 255, 40): 10_000,
    (12, 12, 2, 3000): 2_000,
    (1000, 200, 3, 30): 2_000,
    # The kernels were never tuned on these.
    (75, 75, 12, 29): 5_000,
    (9, 21, 3, 700): 5_000,
}


def compare(bench: Bench) -> Iterator[Comparison]:
    require_same_features(bench)
    for shape, n_kernels in SHAPES.items():
        yield beside_peers(bench, "rocket", gestures(*shape), n_kernels=n_kernels)


def require_same_features(bench: Bench) -> None:
    """Given aeon's kernels, our transform must return aeon's features."""
    cases = gestures(20, 0, 5, 90).train
    theirs, expected = bench.time_peer(aeon_kernels_and_features, cases).answer
    flat_weights, lengths, biases, dilations, paddings, sizes, channels = theirs
    used = np.arange(MOST_TAPS) < np.repeat(lengths, sizes)[:, None]
    weights = np.zeros(used.shape, np.float32)
    weights[used] = flat_weights
    tables = lengths, dilations, paddings, np.append(0, sizes.cumsum()), channels
    one_each = np.arange(len(biases) + 1)
    kernels = Kernels(*(table.astype(int) for table in tables), weights, one_each, -biases, True)
    shares, maxima = np.hsplit(transform(Packer.fit(cases, "per-case")(cases), kernels), 2)
    require(np.allclose(maxima + biases, expected[:, 1::2], atol=1e-4), "ROCKET's maxima")
    # An output within rounding of zero may fall on either side.
    require(np.isclose(shares, expected[:, ::2]).mean() > 0.999, "ROCKET's shares")
