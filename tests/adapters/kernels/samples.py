import numpy as np

from sensorbench.adapters.kernels.series import PackedCases


def walks(seed, count, width, shortest, longest):
    """Random walks as float32 (time, channel) arrays."""
    random = np.random.default_rng(seed)
    lengths = random.integers(shortest, longest + 1, count)
    return [random.normal(0, 0.3, (n, width)).cumsum(axis=0).astype(np.float32) for n in lengths]


def pack(cases):
    values = np.concatenate([case.T for case in cases], axis=None)
    return PackedCases(values, np.cumsum([0, *map(len, cases)]), cases[0].shape[1])
