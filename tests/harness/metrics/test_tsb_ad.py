import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.harness.metrics import series_buffer, tsb_ad_metrics
from tests.harness.metrics.tsb_ad_cases import ANSWERS, CASES, channel, scored

THEIRS = json.loads(ANSWERS.read_text())


@pytest.mark.parametrize("number", range(CASES))
def test_every_measure_and_the_buffer_equal_tsb_ads(number):
    ours = tsb_ad_metrics(*scored(number)) | {"buffer": series_buffer(channel(number))}
    assert ours == pytest.approx(THEIRS[number], abs=1e-9)


@given(st.integers(100, 10_000))
def test_reversing_time_changes_no_oracle_figure(number):
    labels, scores, _ = scored(number)
    labels[[0, -1]], labels[5] = 0, 1  # TSB-AD treats the last row in a way of its own
    forwards = tsb_ad_metrics(labels, scores, 0)
    assert tsb_ad_metrics(labels[::-1], scores[::-1], 0) == pytest.approx(forwards)
    assert all(0 <= value <= 1 + 1e-12 for value in forwards.values())


@pytest.mark.parametrize("label", [0, 1])
def test_with_one_kind_of_row_no_measure_is_defined(label):
    assert tsb_ad_metrics(np.full(9, label), np.arange(9), 2) == {}
