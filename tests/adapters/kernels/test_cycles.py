import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters.kernels import cycles


def naive_window(readings, end, block):
    means = readings[end + 1 - 16 * block : end + 1].reshape(16, block).mean(axis=1)[::-1]
    return means - means.mean()


@given(st.integers(1, 5), st.integers(1, 40), st.sampled_from([0, 4, 8]), st.integers(0, 99))
def test_gaps_are_those_of_a_plain_search_among_the_windows_not_hidden(block, count, hidden, seed):
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(80 + count, 2))
    normal = generator.normal(size=(1, 12, 16)).astype(np.float32)
    low, high = rows.min(axis=0), rows.max(axis=0)
    sums = cycles.running_sums(rows, np.arange(2), np.zeros((2, 1)), low, high)
    firsts = np.arange(81, 81 + count, 16)
    ranges = np.tile([0, hidden], (1, len(firsts), 1))
    found = cycles.nearest_gaps(sums, firsts, np.array([1]), np.array([block]), normal, ranges)
    windows = np.array([naive_window(rows[:, 1], end, block) for end in range(80, 80 + count)])
    gaps = np.sqrt(np.square(windows[:, None] - normal[0, hidden:]).mean(axis=2))
    np.testing.assert_allclose(found[0, :count], gaps.min(axis=1), atol=2e-4)
    stored = cycles.windows_at(sums[1], np.arange(81, 81 + count), block)
    np.testing.assert_allclose(stored, windows, atol=4e-4)
