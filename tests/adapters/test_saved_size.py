"""Saved models are small, and lose nothing by it."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters import detector, saving
from sensorbench.adapters.pipeline import wide
from sensorbench.adapters.storage import compression


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@given(
    st.sampled_from(["f8", "f4", ">f4", "i8", "u2", "?", "U3", "c16"]),
    st.sampled_from([(130, 130), (1, 20_000), (9, 50, 40), (3, 3)]),
    st.sampled_from("CF"),
    st.booleans(),
)
def test_unpacking_gives_the_same_bytes(dtype, shape, order, is_symmetric):
    values = np.random.default_rng(0).choice([-0.0, 0.0, 1.5, 7.25, 90.0], shape)
    if dtype[-2:] in ("f8", "f4"):
        values[values == 90] = np.nan
    if is_symmetric and shape == shape[::-1]:
        values = np.where(np.tri(len(values), dtype=bool), values, values.T)
    content = npy(values.astype(dtype, order))
    files = {"0.npy": content, "1.skops": content, "2.npy": content}
    assert compression.unpack(compression.pack(files)) == files


@given(st.floats(1e-100, 1e100), st.sampled_from([-1, 0, 1]))
def test_wide_readings_are_rounded_as_float32_would(size, sign):
    mantissa, exponent = np.frexp(sign * size)
    rounded = wide.compact(np.full(wide.WIDE + 1, sign * size), wide.READING_BITS)
    assert np.frexp(rounded)[0].astype(np.float32)[0] == np.frexp(rounded)[0][0]
    assert abs(np.ldexp(rounded[0], -exponent) - mantissa) <= 2.0**-25


@pytest.mark.parametrize(
    ("name", "most_bytes"),
    [("z-score", 2e5), ("isolation-forest", 6e5), ("pca-median", 4.5e5), ("gmm", 7e5)],
)
def test_a_wide_model_is_small_and_answers_as_it_would_unrounded(monkeypatch, name, most_bytes):
    """One matrix of these 520 columns squared is 2.2 MB."""
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(100, 4)) @ generator.normal(size=(4, 520))
    normal, faulty = np.split(rows + 0.5 * generator.normal(size=rows.shape), [80])
    faulty[10:, 7] += 60
    saved = saving.dumps(detector(name, screen=False).fit(normal))
    assert len(saved) < most_bytes
    monkeypatch.setattr(wide, "WIDE", 1000)
    exact, model = detector(name, screen=False).fit(normal), saving.loads(saved)
    scores = model.decision_function(faulty)
    np.testing.assert_allclose(scores, exact.decision_function(faulty), rtol=3e-3)
    assert set(model.explain(faulty)[10:].idxmax(axis=1)) == {"7"}


def test_the_rocket_detector_is_saved_without_its_features():
    normal, rows = np.random.default_rng(0).normal(size=(2, 1000, 3))
    model = detector("rocket").fit(normal, calibrate=False)
    saved = saving.dumps(model)
    assert len(saved) < model.normal_.neighbours.points.nbytes / 10
    assert (saving.loads(saved).decision_function(rows) == model.decision_function(rows)).all()
