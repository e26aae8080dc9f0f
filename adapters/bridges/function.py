"""A plain function as a detector: `function(rows)`, or `function(train, rows)`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.bridges.detector import DetectorBridge
from sensorbench.adapters.bridges.wrapper import SEED_PARAMETERS
from sensorbench.adapters.conditioning.training import Training
from sensorbench.adapters.detectors.series import strays
from sensorbench.adapters.detectors.thresholds import HeldOut
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.seeds import seeded
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Space


@dataclass
class FunctionEstimator:
    """Keeps the training rows for a function that takes them, and its keyword arguments."""

    function: Callable[..., Any]
    arguments: dict[str, Any] = field(default_factory=dict)
    random_state: int = 0
    train: Floats | None = None

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{name_of(self.function)}({arguments})"

    def __sklearn_clone__(self) -> "FunctionEstimator":
        return FunctionEstimator(self.function, dict(self.arguments), self.random_state)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self._defaults() | self.arguments | {"random_state": self.random_state}

    def set_params(self, **parameters: Any) -> Self:
        self.random_state = parameters.pop("random_state", self.random_state)
        self.arguments |= parameters
        return self

    def fit(self, rows: Floats) -> None:
        if len(required_parameters(self.function)) == 2:
            self.train = rows

    def decision_function(self, rows: Floats) -> Any:
        seeds = {name: self.random_state for name in SEED_PARAMETERS if name in self._defaults()}
        tables = [rows] if self.train is None else [self.train, rows]
        return seeded(
            self.random_state,
            lambda: self.function(*(table.copy() for table in tables), **self.arguments | seeds),
        )

    def _defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self.function).parameters.values()
        return {each.name: each.default for each in parameters if each.default is not each.empty}


class FunctionBridge(DetectorBridge):
    """A function that returns a score for each row. It gets every channel, in its own units."""

    max_fit_rows: ClassVar[int | None] = None

    scaling: str = "none"
    screen: bool = False

    def search_space(self) -> Space:
        return {}

    def parameter_paths(self) -> dict[str, str]:
        # A function's `window` is its own, and not the pipeline's.
        own = self.estimator.get_params().keys() - {"random_state"}
        return super().parameter_paths() | {name: f"estimator__{name}" for name in own}

    def explain_windows(self, windows: Windows) -> Floats:
        # Asking the function what each channel does to its score could train it again each time.
        return strays(self.repair_, self.vectors(windows))

    def _fit_training_rows(self, training: Training, calibrate: bool) -> HeldOut:
        encoder = training.encoder
        constants = np.setdiff1d(np.arange(len(encoder.typical)), encoder.owners)
        places = np.searchsorted(training.conditioning.owners(encoder), constants)
        self.layout_ = training.scaler, places, encoder.typical[constants]
        return super()._fit_training_rows(training, calibrate)

    def _given(self, rows: Floats) -> Floats:
        """Put back each column's level and the constant channels, which the pipeline takes out."""
        if self.scaling != "none" or self.window > 1:
            return rows.copy()
        scaler, places, constants = self.layout_
        return np.insert(rows * scaler.spread + scaler.centre, places, constants, axis=1)

    def _fold_model(self) -> Self:
        model = super()._fold_model()
        model.layout_ = self.layout_
        return model

    @property
    def _name(self) -> str:
        return name_of(self.estimator.function)


def bridge_function(function: Callable[..., Any]) -> FunctionBridge:
    """Return the function as an unfitted detector, or refuse it for its parameters."""
    required = required_parameters(function)
    if len(required) not in (1, 2):
        name = name_of(function)
        raise ModelError(
            f"{name}({', '.join(required)}) is not a detector. Write {name}(rows) or "
            f"{name}(train, rows), and give any further parameter a default."
        )
    return FunctionBridge(estimator=FunctionEstimator(function))


def required_parameters(function: Callable[..., Any]) -> list[str]:
    return [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def name_of(model: Any) -> str:
    """Return the name of a function or class, or of an instance's class."""
    function = getattr(model, "func", model)  # of a `functools.partial`
    return str(getattr(function, "__name__", type(model).__name__)).strip("<>")
