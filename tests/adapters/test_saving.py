import argparse
import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from sensorbench.adapters import ModelError, RowDetector, detector, load_model, saving

ROWS = np.random.default_rng(0).normal(size=(60, 3))
SAVED = saving.dumps(detector("pca-median").fit(ROWS))


class Norm(RowDetector):
    def fit_rows(self, rows):
        pass

    def score_rows(self, rows):
        return np.linalg.norm(rows, axis=1)


def rewritten(member, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(SAVED)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return buffer.getvalue()


def test_an_own_class_loads_only_when_listed(tmp_path):
    model = Norm().fit(ROWS)
    model.save(tmp_path / "model")
    assert saving.own_types(model) == [f"{__name__}.Norm"]
    with pytest.raises(ModelError, match=r"not trusted: .*\.Norm"):
        load_model(tmp_path / "model")
    loaded = load_model(tmp_path / "model", saving.own_types(model))
    np.testing.assert_array_equal(loaded.decision_function(ROWS), model.decision_function(ROWS))


@pytest.mark.parametrize(
    "name",
    [
        "sensorbench.adapters.saving.load_model",
        "sensorbench.adapters.saving.Path",
        "sensorbench.adapters.saving.Model",
        "sensorbench.adapters.no_such.Thing",
        "sklearn.base.clone",
        "sklearn.utils._bunch.Bunch",
        "pyod.models.knn.NearestNeighbors",
        "collections.Counter",
    ],
)
def test_functions_and_imported_names_are_not_trusted(name):
    renamed = lambda text: text.replace(b'"pca-median"', json.dumps(name).encode())  # noqa: E731
    with pytest.raises(ModelError, match=f"not trusted: {name}"):
        saving.loads(rewritten("model.json", renamed))


def test_a_type_of_a_newer_release_is_named():
    with pytest.raises(ModelError, match=r"'novel'.*Upgrade"):
        saving.loads(rewritten("model.json", lambda text: text.replace(b'"channels"', b'"novel"')))


def test_a_newer_format_is_refused():
    with pytest.raises(ModelError, match=r"format 99.*Upgrade"):
        saving.loads(rewritten("sensorbench-format", lambda _: "99"))


@given(st.integers(0, len(SAVED) - 1))
def test_a_damaged_file_is_refused_or_unharmed(place):
    with pytest.raises(ModelError, match="damaged"):
        saving.loads(SAVED[:place])
    flipped = bytearray(SAVED)
    flipped[place] ^= 0x55
    try:
        scores = saving.loads(bytes(flipped)).decision_function(ROWS)
    except ModelError:
        return
    np.testing.assert_array_equal(scores, saving.loads(SAVED).decision_function(ROWS))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.zip: No such file"):
        load_model(tmp_path / "gone.zip")


def test_what_could_not_be_loaded_is_refused_when_it_is_saved():
    model = Norm().fit(ROWS)
    model.norm_ = lambda rows: rows
    with pytest.raises(ModelError, match="cannot be saved without pickle"):
        saving.dumps(model)


def test_state_comes_back_with_its_types():
    model = Norm().fit(ROWS)
    model.state_ = {
        (1, "a"): [None, True, 2, np.inf, "text", np.float32(1.5), np.float64(2), np.str_("b")],
        "foreign": (StandardScaler(with_mean=False), np.array(["x", 1], object), ROWS.T),
    }
    loaded = saving.loads(saving.dumps(model), saving.own_types(model))
    assert repr(loaded.state_) == repr(model.state_)


def test_a_foreign_part_is_held_to_the_same_list():
    model = detector("pca-median").fit(ROWS)
    model.extra_ = [argparse.Namespace(a=1)]
    with pytest.raises(ModelError, match=r"not trusted: argparse\.Namespace"):
        saving.loads(saving.dumps(model))
