import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sensorbench.adapters.pipeline.quantiles import column_quantiles

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)


@given(
    arrays(float, SHAPES, elements=st.floats(-1e100, 1e100)),
    st.lists(st.floats(0, 1), min_size=1, max_size=3),
)
def test_they_are_numpys_and_leave_the_rows_alone(rows, shares):
    before = rows.copy()
    assert (column_quantiles(rows, shares) == np.quantile(rows, shares, axis=0)).all()
    assert (rows == before).all()
