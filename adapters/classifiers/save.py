"""Sliced average variance estimation, then logistic regression."""

from typing import Any

import pandas as pd

from sensorbench.adapters.arrays import Cases, Floats, Ints
from sensorbench.adapters.classifiers.base import Classifier
from sensorbench.adapters.reduction import save_checks
from sensorbench.adapters.reduction.attributes import VIEWS, Attributes
from sensorbench.adapters.reduction.logistic import Logistic
from sensorbench.adapters.reduction.sliced_variance import estimate
from sensorbench.adapters.space import Choice, Space

HEADS = ("logistic", "quadratic")


class Save(Classifier):
    """Keeps the few directions along which the classes differ in mean or in spread.

    Parameters
    ----------
    n_directions
        How many directions to keep. By default, those before the gap in the eigenvalues, and at
        least one per class.
    attributes
        What describes a case: its "values" step by step, their "statistics", or "both". By default
        the values of a single column, which may be a table's row; else statistics.
    cases_per_component
        How many cases of the average class each whitened dimension must have.
    head
        "logistic", or "quadratic" to add products of pairs, so that classes may differ by their
        spread alone.
    penalty
        The strength of the logistic regression's L2 penalty: the inverse of scikit-learn's C.
    """

    n_directions: int | None = None
    attributes: str | None = None
    cases_per_component: int = 4
    head: str = "logistic"
    penalty: float = 1.0

    def search_space(self) -> Space:
        return {
            "n_directions": Choice(None, 1, 2, 4, 8, 16),
            "attributes": Choice(None, *VIEWS),
            "cases_per_component": Choice(1, 2, 4, 8),
            "head": Choice(*HEADS),
            "penalty": Choice(*save_checks.PENALTIES),
        }

    def fit_cases(self, cases: Cases, classes: Ints) -> None:
        if self.attributes is not None:
            self.require_one_of("attributes", *VIEWS)
        self.require_one_of("head", *HEADS)
        self.require_count("cases_per_component")
        if self.n_directions is not None:
            self.require_count("n_directions")
        view = self.attributes or ("values" if len(cases[0]) == 1 else "statistics")
        self.attributes_ = Attributes.fit(cases, view)
        vectors = self.attributes_(cases)
        self.subspace_ = estimate(vectors, classes, self.cases_per_component)
        wanted = self.n_directions or max(self.subspace_.count_before_gap(), len(self.classes_))
        self.n_directions_ = min(wanted, len(self.subspace_.eigenvalues))
        coordinates = self.subspace_.project(vectors, self.n_directions_)
        self.head_ = Logistic.fit(coordinates, classes, self.penalty, self.head == "quadratic")
        self._training: tuple[Floats, Ints] | None = vectors, classes

    def predict_cases(self, cases: Cases) -> Ints:
        return self.head_(self.subspace_.project(self.attributes_(cases), self.n_directions_))

    def artifacts(self) -> dict[str, bytes]:
        """Return the eigenvalues, the synthetic check and, until it is saved, a learning curve."""
        eigenvalues = self.subspace_.eigenvalues
        tables = {
            "eigenvalues.csv": pd.DataFrame({"eigenvalue": eigenvalues}),
            "synthetic-check.csv": save_checks.synthetic_check(self.random_state),
        }
        files = {}
        if self._training:
            tables["learning-curve.csv"] = curve = save_checks.learning_curve(
                *self._training, self.cases_per_component, self.head == "quadratic"
            )
            files["learning-curve.png"] = save_checks.chart(curve, eigenvalues)
        return files | {
            name: table.to_csv(index=False, float_format="%.4g").encode()
            for name, table in tables.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        # The training cases are held for the learning curve alone, and must not reach a file.
        return dict(super().__getstate__(), _training=None)
