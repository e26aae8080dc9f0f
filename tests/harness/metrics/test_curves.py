import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from sensorbench.harness.metrics.curves import curve_areas


@given(st.integers(0, 2**32), st.integers(2, 300), st.sampled_from([0, 1, 3, 1000]))
def test_both_areas_equal_scikit_learns_whatever_the_ties(seed, rows, levels):
    generator = np.random.default_rng(seed)
    anomalous = np.r_[True, False, generator.random(rows - 2) < generator.random()]
    scores = np.round(levels * (generator.normal(size=rows) + anomalous))
    expected = {
        "auc_pr": average_precision_score(anomalous, scores),
        "auc_roc": roc_auc_score(anomalous, scores),
    }
    assert curve_areas(anomalous, scores) == pytest.approx(expected, rel=1e-12, abs=1e-15)
