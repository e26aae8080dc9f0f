"""Whether to believe SAVE: a check on data with a known answer, and its learning curve."""

import io
from itertools import product

import numpy as np
import pandas as pd
import scipy.linalg

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.reduction.logistic import Logistic
from sensorbench.adapters.reduction.sliced_variance import estimate

FOLDS = 3
PENALTIES = (0.1, 1.0, 10.0)
COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
MAX_CASES = 1500


def synthetic_check(seed: int) -> pd.DataFrame:
    """Return how well SAVE finds a known subspace among redundant and meaningless attributes."""
    generator = np.random.default_rng(seed)
    rows = []
    for informative, redundant in product((2, 3), (5, 10)):
        classes = np.arange(3000) % (informative + 1)
        # Each class but the last is moved along one informative axis, and spread wider along it.
        marks = classes[:, None] == np.arange(informative)
        truth = generator.normal(2.0 * marks, 0.5 + marks)
        mixtures = truth @ generator.normal(size=(informative, redundant))
        vectors = np.hstack([truth, mixtures, generator.normal(size=(len(truth), 5))])
        subspace = estimate(vectors, classes, 1)
        # Redundancy lets many weights give the same coordinates, so the coordinates are compared.
        angles = scipy.linalg.subspace_angles(
            subspace.project(vectors, informative), truth - truth.mean(axis=0)
        )
        last, following = subspace.eigenvalues[informative - 1 : informative + 1]
        rows.append(
            {
                "informative": informative,
                "redundant": redundant,
                "directions_found": subspace.count_before_gap(),
                "largest_angle_degrees": np.degrees(angles.max()),
                "eigenvalue_gap": last / following,
            }
        )
    return pd.DataFrame(rows)


def learning_curve(
    vectors: Floats, classes: Ints, cases_per_component: int, quadratic: bool
) -> pd.DataFrame:
    """Return cross-validated accuracy by number of directions, each at its best penalty.

    `all_attributes` is that of logistic regression without the reduction, tuned likewise.
    """
    kept = np.linspace(0, len(vectors) - 1, min(len(vectors), MAX_CASES)).astype(int)
    vectors, classes = vectors[kept], classes[kept]
    folds = _contiguous_folds(classes)
    right, right_on_all = np.zeros((len(COUNTS), len(PENALTIES))), np.zeros(len(PENALTIES))
    available = 0

    def hits(points: Floats, fold: int, quadratic: bool) -> list[int]:
        seen, unseen = folds != fold, folds == fold
        heads = (Logistic.fit(points[seen], classes[seen], p, quadratic) for p in PENALTIES)
        return [int((head(points[unseen]) == classes[unseen]).sum()) for head in heads]

    for fold in np.unique(folds) if folds.any() else ():
        subspace = estimate(vectors[folds != fold], classes[folds != fold], cases_per_component)
        available = max(available, len(subspace.eigenvalues))
        right += [hits(subspace.project(vectors, count), fold, quadratic) for count in COUNTS]
        right_on_all += hits(vectors, fold, False)
    curve = pd.DataFrame(
        {
            "directions": np.minimum(COUNTS, available),
            "accuracy": right.max(axis=1) / len(classes),
            "penalty": np.take(PENALTIES, right.argmax(axis=1)),
            "all_attributes": right_on_all.max() / len(classes),
        }
    )
    return curve[curve["directions"] > 0].drop_duplicates("directions")


def chart(curve: pd.DataFrame, eigenvalues: Floats) -> bytes:
    """Return a PNG of the learning curve beside the eigenvalues."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(curve["directions"], curve["accuracy"], "o-", label="SAVE")
    left.plot(curve["directions"], curve["all_attributes"], "--", label="All attributes")
    left.set(xlabel="Directions kept", ylabel="Cross-validated accuracy")
    left.legend()
    right.bar(np.arange(len(eigenvalues)) + 1, eigenvalues)
    right.set(xlabel="Direction", ylabel="Eigenvalue")
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _contiguous_folds(classes: Ints) -> Ints:
    """Cut each class into runs: neighbouring cases often come from one person or recording."""
    members = pd.Series(classes).groupby(classes)
    return (members.cumcount() * FOLDS // members.transform("size")).to_numpy(np.int64)
