"""Other people's models: `pyod:<Class>`, `sktime:<Class>` and `package.module:Class`."""

import inspect
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from sensorbench.adapters.bridges.detector import DetectorBridge, scoring_method
from sensorbench.adapters.bridges.function import bridge_function
from sensorbench.adapters.bridges.lookup import find_model, is_function
from sensorbench.adapters.bridges.sktime_classifier import SktimeBridge
from sensorbench.adapters.bridges.table_classifier import TableBridge
from sensorbench.adapters.bridges.wrapper import SEED_PARAMETERS
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.imports import libraries
from sensorbench.adapters.model import Model
from sensorbench.adapters.pipeline.seeds import seeded


def bridge(name: str, seed: int = 0) -> Model:
    """Return the named class, function or estimator, unfitted, behind our interface."""
    found = find_model(name)
    if getattr(found, "__module__", "").startswith("sktime.detection."):
        raise ModelError(
            f"{name} cannot score causally: sktime's detectors mark events in a series as a whole, "
            "and give no row a score from its past alone."
        )
    if not inspect.isclass(found):
        return clone(wrap(found))  # type: ignore[no-any-return]
    with blaming(f"{name} cannot be built with its default arguments, so pass an instance"):
        # A network may draw its first weights as it is built, and a plain class is built only once.
        taken = {} if hasattr(found, "get_params") else inspect.signature(found).parameters
        seeds = {name: seed for name in SEED_PARAMETERS if name in taken}
        estimator = seeded(seed, lambda: found(**seeds))
    return wrap(estimator)


def wrap(estimator: Any) -> Model:
    """Return an unfitted estimator of any supported kind behind our interface.

    Parameters
    ----------
    estimator
        A detector or classifier in the style of scikit-learn, PyOD or sktime, which is not
        changed; or a function that scores rows, as `function(rows)` or `function(train, rows)`.

    Returns
    -------
    A `Detector` or a `Classifier`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.svm import OneClassSVM
    >>> from sensorbench.adapters.bridges import wrap
    >>> normal = np.random.default_rng(0).normal(size=(200, 3))  # (time, channel)
    >>> wrap(OneClassSVM(nu=0.1)).fit(normal).predict([[0, 0, 0], [0, 9, 0]]).tolist()
    [0, 1]
    """
    if isinstance(estimator, Model) and hasattr(estimator, "task"):
        return estimator
    if "sktime" in libraries(estimator):
        if estimator.get_tag("object_type") == "classifier":
            return SktimeBridge(estimator=estimator)
    elif hasattr(estimator, "fit"):
        if hasattr(estimator, "novelty"):  # Without it, scikit-learn's LOF scores no new rows.
            estimator = clone(estimator).set_params(novelty=True)
        if "pyod" in libraries(estimator) and _needs_labels(estimator):
            raise ModelError(
                f"{type(estimator).__name__} learns from labelled faults, and detectors here are "
                "given normal rows only."
            )
        if type(estimator).__module__ == "pyod.models.lmdd":
            raise ModelError(
                "LMDD's scores grow with the number of rows that it is given, so no threshold "
                "holds for them. Choose another detector."
            )
        if wrapper := _kind(estimator):
            return wrapper(estimator=estimator)
    elif is_function(estimator):
        return bridge_function(estimator)
    raise ModelError(
        f"{type(estimator).__name__} is neither a detector (fit, and decision_function or "
        "score_samples) nor a classifier (fit and predict)."
    )


def _kind(estimator: Any) -> type[DetectorBridge] | type[TableBridge] | None:
    has_tags = hasattr(estimator, "__sklearn_tags__")
    if has_tags and is_classifier(estimator):
        return TableBridge
    if has_tags and is_regressor(estimator):
        return None
    if scoring_method(estimator) and not _needs_labels(estimator):
        return DetectorBridge
    is_clusterer = hasattr(estimator, "fit_predict")
    return TableBridge if hasattr(estimator, "predict") and not is_clusterer else None


def _needs_labels(estimator: Any) -> bool:
    parameters = inspect.signature(estimator.fit).parameters.values()
    return sum(p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters) > 1
