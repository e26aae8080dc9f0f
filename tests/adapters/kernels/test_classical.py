import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.ensemble import IsolationForest
from sklearn.ensemble._iforest import _average_path_length

from sensorbench.adapters.kernels.classical.neighbours import Neighbours
from sensorbench.adapters.kernels.classical.rbf import RbfSum
from sensorbench.adapters.kernels.classical.trees import Trees

SIZES = st.tuples(
    st.integers(1, 700), st.integers(1, 60), st.sampled_from([1, 2, 7, 40]), st.integers(0, 99)
)


@given(SIZES, st.integers(1, 45), st.sampled_from([0, 1e3, 1e6]), st.booleans())
def test_neighbours_are_exact_even_where_float32_cannot_tell_them_apart(sizes, count, offset, ties):
    points, rows, width, seed = sizes
    values = np.random.default_rng(seed).normal(size=(points + rows, width))
    values = (values.round() if ties else values) + offset
    count = min(count, points)
    index = Neighbours.among(values[:points])
    distances, places = index.search(values[points:], count)
    table = cdist(values[points:], index.points)
    np.testing.assert_allclose(np.take_along_axis(table, places, 1), distances)
    assert all(len(set(row)) == count for row in places)
    np.testing.assert_allclose(distances, np.sort(table)[:, :count])


def test_hundreds_of_neighbours_come_in_order_and_ties_by_their_place():
    points = np.random.default_rng(0).integers(6, size=(700, 2)).astype(float)
    index = Neighbours.among(points)
    distances, places = index.search(points[:3].copy(), 700)
    table = cdist(points[:3], points)
    np.testing.assert_allclose(distances, np.sort(table))
    assert (places == np.argsort(table, kind="stable")).all()


@given(SIZES, st.sampled_from([1, 1000]))
def test_bumps_match_the_plain_sum_in_any_batch(sizes, reach):
    count, rows, width, seed = sizes
    generator = np.random.default_rng(seed)
    centres, weights = generator.normal(size=(count, width)), generator.dirichlet(np.ones(count))
    rows = reach * generator.normal(size=(rows, width))
    bumps = RbfSum.at(centres, weights, 1 / width)
    expected = -logsumexp(-cdist(rows, centres, "sqeuclidean") / width, axis=1, b=weights)
    np.testing.assert_allclose(bumps.depths(rows), expected, rtol=1e-5, atol=1e-5)
    assert bumps.depths(rows[-1:].copy())[0] == bumps.depths(rows)[-1]


def test_walking_scikit_learns_trees_gives_its_scores():
    rows = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32).astype(np.float64)
    forest = IsolationForest(n_estimators=10, max_samples=64, random_state=0).fit(rows)
    columns, cuts = np.zeros((10, 64), np.uint32), np.full((10, 128), np.inf)

    def copy(number, tree, source, node, depth):
        if node >= 64:
            cuts[number, node] = depth + _average_path_length([tree.n_node_samples[source]])[0]
        elif tree.children_left[source] < 0:
            copy(number, tree, source, 2 * node, depth)
        else:
            columns[number, node], cuts[number, node] = tree.feature[source], tree.threshold[source]
            copy(number, tree, tree.children_left[source], 2 * node, depth + 1)
            copy(number, tree, tree.children_right[source], 2 * node + 1, depth + 1)

    for number, estimator in enumerate(forest.estimators_):
        copy(number, estimator.tree_, 0, 1, 0)
    cuts[:, 64:] /= 10 * _average_path_length([64])[0]
    np.testing.assert_allclose(Trees(columns, cuts).scores(rows), -forest.score_samples(rows))


def test_trees_cut_only_columns_that_vary_and_each_as_often():
    rows = np.zeros((500, 40))
    rows[:, [3, 17, 30]] = np.random.default_rng(0).normal(size=(500, 3))
    trees = Trees.grow(rows, 100, 256, 0)
    used, counts = np.unique(trees.columns[np.isfinite(trees.cuts[:, :256])], return_counts=True)
    assert used.tolist() == [3, 17, 30]
    assert counts == pytest.approx(np.full(3, counts.mean()), rel=0.1)


def test_two_threads_give_the_numbers_of_one(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(2000, 9))
    kernels = (
        lambda: Neighbours.among(rows).search(rows, 5)[0],
        lambda: RbfSum.at(rows, np.full(2000, 1 / 2000), 0.1).depths(rows),
        lambda: Trees.grow(rows, 10, 64, 0).scores(rows),
    )
    for run in kernels:
        answers = []
        for threads in (1, 2):
            monkeypatch.setattr("sensorbench.adapters.kernels.compiling._cores", threads)
            answers.append(run())
        np.testing.assert_array_equal(*answers)
