import numpy as np
import pytest
from pyod.models.knn import KNN

from sensorbench.adapters import Classifier, ModelError, RowDetector, catalog, check_model
from sensorbench.adapters.contract import ContractError
from sensorbench.adapters.labellers.base import Labeller
from sensorbench.adapters.space import Choice
from tests.adapters.quick import quick_settings


def quick(task, name):
    return catalog.create(task, name, **quick_settings(task, name))


@pytest.mark.parametrize(
    ("task", "name"),
    [
        *((task, entry.name) for task, entries in catalog.ENTRIES.items() for entry in entries),
        ("labelling", "majority"),
        ("labelling", "dtw"),
        ("detection", "pyod:ECOD"),
        ("detection", "sklearn.svm:OneClassSVM"),
        ("classification", "sktime:DummyClassifier"),
        ("classification", "sklearn.linear_model:RidgeClassifier"),
    ],
)
def test_the_model_keeps_the_contract(task, name):
    assert "saves_and_loads" in check_model(quick(task, name))


@pytest.mark.parametrize("name", ["pca-quantile", "lof", "random"])
def test_windows_and_smoothing_keep_the_contract(name):
    assert "streams" in check_model(catalog.create("detection", name, window=8, smoothing=3))


class Sound(RowDetector):
    power: int = 2

    def fit_rows(self, rows):
        self.mean_ = rows.mean(axis=0)

    def score_rows(self, rows):
        return np.sum((rows - self.mean_) ** self.power, axis=1)


class LooksAhead(Sound):
    def score_rows(self, rows):
        return super().score_rows(rows) + np.abs(rows).mean()


class LearnsOnTest(Sound):
    def decision_function(self, rows):
        scores = super().decision_function(rows)
        self.mean_ = self.mean_ + 1
        return scores


class Unseeded(Sound):
    def fit_rows(self, rows):
        self.mean_ = np.random.default_rng().random(rows.shape[1])


class WrongSign(Sound):
    def score_rows(self, rows):
        return -super().score_rows(rows)


class GrowsWithItsRows(Sound):
    def fit_rows(self, rows):
        self.mean_, self.count_ = rows.mean(axis=0), len(rows)

    def score_rows(self, rows):
        return super().score_rows(rows) + self.count_


class ChangesAParameter(Sound):
    def fit_rows(self, rows):
        self.mean_, self.power = rows.mean(axis=0), 4


class KeepsAClosure(Sound):
    def fit_rows(self, rows):
        self.mean_, self.clip_ = rows.mean(axis=0), lambda scores: scores


class Scribbles(Sound):
    def decision_function(self, rows):
        scores = super().decision_function(rows)
        if isinstance(rows[0], np.ndarray):
            rows[0][:] = 0
        return scores


class ByPosition(Sound):
    def decision_function(self, rows):
        return super().decision_function([np.asarray(part)[:, :6] for part in rows])


class JoinsRecordings(Sound):
    window: int = 3

    def decision_function(self, rows):
        stream = self.stream()
        return np.concatenate([stream.update(part) for part in rows])


class TunesAStranger(Sound):
    def search_space(self):
        return {"depth": Choice(1, 2)}


class Crashes(Sound):
    def fit_rows(self, rows):
        raise KeyError("gone")


class VotesInItsBatch(Classifier):
    def fit_cases(self, cases, classes):
        pass

    def predict_cases(self, cases):
        spreads = np.array([case[0].std() for case in cases])
        return (spreads > spreads.mean()).astype(int)


class LabelsFromTheFuture(Labeller):
    def fit_windows(self, windows, targets, encoder):
        pass

    def predict_windows(self, windows):
        return np.full(len(windows), int(windows.rows[-1, 0] > 8))


@pytest.mark.parametrize(
    ("model", "broken", "reason"),
    [
        (LooksAhead, "causal", "when later rows change"),
        (LooksAhead, "streams", "depends on later rows"),
        (LearnsOnTest, "learns_nothing_from_test_rows", "asked about other rows"),
        (Unseeded, "seeded", "same random_state"),
        (WrongSign, "higher_is_anomalous", "Turn the sign"),
        (GrowsWithItsRows, "threshold", "raises 100% on new normal rows"),
        (ChangesAParameter, "clones", "fit changed power"),
        (KeepsAClosure, "saves_and_loads", "without pickle"),
        (Scribbles, "leaves_input_alone", "changed the rows"),
        (ByPosition, "channels_by_name", "channels"),
        (JoinsRecordings, "several_recordings", "one by one"),
        (TunesAStranger, "search_space", "'depth'"),
        (Crashes, "fits", "KeyError: 'gone'"),
        (VotesInItsBatch, "several_recordings", "one by one"),
        (LabelsFromTheFuture, "causal", "when later rows change"),
    ],
)
def test_a_planted_fault_is_caught_and_explained(model, broken, reason):
    with pytest.raises(ContractError, match=f"{model.__name__} breaks") as caught:
        check_model(model)
    assert reason in caught.value.failures[broken]


def test_names_classes_and_foreign_estimators_can_be_checked():
    assert check_model(f"{__name__}:Sound") == check_model(KNN(n_neighbors=3))
    assert "causal" in check_model(catalog.create("classification", "majority"), "labelling")
    with pytest.raises(ModelError, match="for detection, not for classification"):
        check_model(Sound, "classification")
