"""What every model is: a scikit-learn estimator with a search space, which saves itself."""

import dataclasses
import inspect
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, dataclass_transform

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from sensorbench.adapters.docstrings import complete_docstring
from sensorbench.adapters.errors import ModelError, suggest
from sensorbench.adapters.space import Space
from sensorbench.adapters.storage import archive
from sensorbench.adapters.storage.known_answers import Storable


@dataclass_transform(kw_only_default=True, eq_default=False)
class Model(BaseEstimator, Storable):  # type: ignore[misc]
    """The base of detectors, classifiers and labellers.

    Parameters are annotated class attributes with defaults, as in a dataclass. A subclass inherits
    those of its bases, and may give them new defaults. Learned state ends in `_` and is set by
    `fit`; it is made of arrays, numbers, text and dataclasses, so that it saves without pickle.
    """

    task: ClassVar[str]
    default_trials: ClassVar[int] = 20
    holds_training_rows: ClassVar[bool] = False
    """Whether training data can be read back out of the fitted model."""
    requirements: ClassVar[tuple[str, ...]] = ()
    """Distributions that a stored model needs beyond those that all models need."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        annotations = inspect.get_annotations(cls) | _new_defaults(cls)
        # A class with several bases needs an `__init__` of its own to take the parameters of all.
        if annotations or sum(issubclass(base, Model) for base in cls.__bases__) > 1:
            cls.__annotations__ = annotations
            dataclasses.dataclass(kw_only=True, eq=False, repr=False)(cls)
        complete_docstring(cls)

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        # scikit-learn reads the signature anew on every call, which takes longer than a small fit.
        return list(super()._get_param_names())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.three_d_array = inputs.allow_nan = inputs.string = True
        tags.target_tags.required = self.task != "detection"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")

    def search_space(self) -> Space:
        """Return the parameters that tuning may change, with the values that it may try."""
        return {}

    def parameter_paths(self) -> dict[str, str]:
        """Return what `set_params` calls each parameter, by every name that users may give it.

        A wrapped estimator's parameters go by their plain names, unless the wrapper has taken them.
        """
        paths = sorted(self.get_params(), key=lambda path: -path.count("__"))
        return {path.rpartition("__")[2]: path for path in paths} | {path: path for path in paths}

    def reveals_training_rows(self) -> bool:
        """Tell whether training data can be read back out of this fitted model."""
        return self.holds_training_rows

    def artifacts(self) -> dict[str, bytes]:
        """Return files, by name, that describe the fitted model and belong in its run."""
        return {}

    def save(self, path: str | Path) -> None:
        """Write the model to one file, which `load_model` reads.

        Parameters
        ----------
        path
            The file's name. An existing file is replaced.
        """
        Path(path).write_bytes(archive.write(self))

    def require_count(self, *parameters: str, least: int = 1) -> None:
        """Refuse parameters that are not whole numbers from `least` up."""
        for parameter in parameters:
            require_whole(parameter, getattr(self, parameter), least)

    def require_positive(self, *parameters: str) -> None:
        """Refuse parameters that are not finite numbers above 0."""
        for parameter in parameters:
            value = getattr(self, parameter)
            if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
                raise ModelError(f"{parameter} must be a number above 0, not {value!r}.")

    def require_within(self, parameter: str, low: float, high: float) -> None:
        """Refuse a parameter that is not a number from `low` to `high`."""
        value = getattr(self, parameter)
        if not isinstance(value, Real) or not low <= float(value) <= high:
            raise ModelError(f"{parameter} must be a number from {low} to {high}, not {value!r}.")

    def require_one_of(self, parameter: str, *options: str) -> None:
        """Refuse a parameter whose value is none of the options."""
        value = getattr(self, parameter)
        if value not in options:
            raise ModelError(f"Unknown {parameter} {value!r}. {suggest(str(value), options)}")

    def require_fitted(self) -> None:
        """Refuse to answer before `fit`."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")


def require_whole(name: str, value: object, least: int) -> None:
    """Refuse a value that is not a whole number from `least` up."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number from {least} up, not {value!r}.")


def _new_defaults(cls: type) -> dict[str, Any]:
    """Return the types of the inherited parameters that are given a default with no annotation.

    A dataclass would ignore `window = 8`, in the class itself or in a plain mixin.
    """
    inherited = {
        field.name: field.type
        for base in reversed(cls.__mro__[1:])
        if issubclass(base, Model) and dataclasses.is_dataclass(base)
        for field in dataclasses.fields(base)
    }
    types = {}
    for name, kind in inherited.items():
        owner = next((base for base in cls.__mro__ if name in vars(base)), Model)
        if owner is not cls and issubclass(owner, Model):
            continue
        if (
            "__init__" in vars(cls)
            and name not in inspect.signature(vars(cls)["__init__"]).parameters
        ):
            raise ModelError(
                f"{cls.__name__} has its own __init__, which would ignore its default for "
                f"{name!r}. Remove __init__, and declare parameters as `{name}: type = default`."
            )
        if name not in inspect.get_annotations(cls):
            types[name] = kind
    return types
