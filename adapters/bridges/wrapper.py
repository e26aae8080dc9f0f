"""What all bridges share: a fresh, seeded copy of the estimator, and its errors on one line."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.bridges.requirements import requirements_of
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.model import Model
from sensorbench.adapters.pipeline.seeds import seeded
from sensorbench.adapters.storage.tree import can_store

SEED_PARAMETERS = ("random_state", "seed")


class Foreign(Model):
    """Mixed into a detector or classifier whose fitted `estimator_` is another library's object.

    A few of those, such as one that keeps a lambda, cannot be stored without pickle. Their training
    data is stored instead, and loading fits them again and checks that they answer as they did.
    """

    # There is no telling what another library's model keeps.
    holds_training_rows: ClassVar[bool] = True

    def fit_estimator(self, estimator: Any, seed: int, method: str, *data: Any) -> None:
        """Set `estimator_` to a copy fitted on the data, which answers through `method`."""
        self.estimator_ = _fit_copy(estimator, seed, *data)
        self.recipe_ = Refit(estimator, seed, method, data)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = dict(super().__getstate__())
        if state.get("estimator_") is not None and "recipe_" in state:
            if can_store(self.estimator_):
                del state["recipe_"]
            else:
                state["answers"] = self.recipe_.answers(state.pop("estimator_"))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        answers = state.pop("answers", None)
        super().__setstate__(state)
        if answers is not None:
            recipe = self.recipe_
            self.fit_estimator(recipe.estimator, recipe.seed, recipe.method, *recipe.data)
            if not np.allclose(recipe.answers(self.estimator_), answers, rtol=1e-4, equal_nan=True):
                raise ModelError(
                    f"{type(self.estimator_).__name__} cannot be stored without pickle, and "
                    "fitting it again here gave another model. Train it on this machine."
                )


@dataclass(frozen=True)
class Refit:
    """What it takes to fit an estimator again."""

    estimator: Any
    seed: int
    method: str
    data: tuple[Any, ...]

    def answers(self, fitted: Any) -> Floats:
        """Return what a fitted estimator makes of the last few training rows."""
        method = getattr(fitted, self.method)
        return np.asarray(seeded(self.seed, lambda: method(self.data[0][-32:].copy())), np.float64)


class Wrapper(Foreign):
    """Holds the unfitted estimator as a parameter.

    Parameters
    ----------
    estimator
        Another library's estimator. It stays unfitted: `fit` works on a copy, `estimator_`.
    """

    estimator: Any

    @property
    def requirements(self) -> tuple[str, ...]:  # type: ignore[override]
        return requirements_of([self.estimator, getattr(self, "estimator_", None)])


def _fit_copy(estimator: Any, seed: int, *data: Any) -> Any:
    """Return a fitted copy of the estimator, whose every `random_state` or `seed` is the seed."""
    seed %= 2**32

    def fit() -> Any:
        fresh = clone(estimator, safe=False)
        if hasattr(fresh, "get_params"):
            paths = [path for path in fresh.get_params() if _is_seed(path)]
            fresh.set_params(**dict.fromkeys(paths, seed))
            fresh = clone(fresh)  # Built once more, as some make their generator in `__init__`.
        else:
            for name in SEED_PARAMETERS:
                if isinstance(getattr(fresh, name, ""), int | None):
                    setattr(fresh, name, seed)
        fresh.fit(*(part.copy() for part in data))
        return fresh

    with blaming(f"{type(estimator).__name__} could not be fitted"):
        return seeded(seed, fit)


def _is_seed(path: str) -> bool:
    return path.endswith("random_state") or path.rpartition("__")[2] in SEED_PARAMETERS
