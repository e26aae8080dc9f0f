import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters.kernels.shapes import Remembering, ShapeMemory, gaps


def naive_gaps(shapes, prototypes, how):
    """Return one column's distances to the prototypes, and to those and the ripe shapes."""
    kept, usual, last, found = [], 0.0, 0, []
    for now, shape in enumerate(shapes):
        held = kept[-how.slots :]
        ripe = [other for row, other in held if row + how.delay <= now]
        trained, known, distance = (
            np.sqrt(np.square(np.array([*prototypes, *others]) - shape).mean(axis=1).min())
            for others in ([], ripe, [other for _, other in held])
        )
        if now - last >= how.stride and distance > how.novelty * usual:
            kept, last = [*kept, (now, shape)], now
        usual += (distance - usual) / (now + 1)
        found.append((trained, known))
    return np.transpose(found)


@given(st.sampled_from([4, 8]), st.integers(1, 9), st.integers(1, 70), st.integers(0, 99))
def test_gaps_are_those_of_a_plain_search_also_where_a_column_stands_still(
    features, hold, piece, seed
):
    generator, how = np.random.default_rng(seed), Remembering(16, 7, 2, 0.9)
    shapes = generator.normal(size=(70, 1, 10)).astype(np.float32).repeat(hold, axis=0)[:70].copy()
    prototypes = generator.normal(size=(1, features, 32)).astype(np.float32)
    memory = ShapeMemory.empty(prototypes, how.slots)
    parts = [gaps(shapes[at : at + piece], prototypes, how, memory) for at in range(0, 70, piece)]
    expected = naive_gaps(shapes[:, 0, :features], prototypes[0].T, how)
    np.testing.assert_allclose(np.concatenate(parts, axis=1)[..., 0], expected, rtol=1e-5)
