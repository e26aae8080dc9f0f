"""A model under check, with made-up data for its task. The properties share its few fits."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from sensorbench.adapters.model import Model

CHANNELS = ["flow", "level", "pressure", "speed"]
KINDS = ("calm", "rough")


class Broken(Exception):
    """Says how a model lacks a property."""


class Subject:
    """Gives detectors, classifiers and labellers one way to be fitted and asked."""

    def __init__(self, template: Model) -> None:
        self.template, self.task = template, template.task
        self._generator = np.random.default_rng(0)
        self.reach = _longest_window(template) + getattr(template, "smoothing", 0)
        """About how many rows bear on one answer."""
        self.labels: list[Any] = []
        if self.task == "classification":
            self.labels = [KINDS[number % 2] for number in range(16)]
            self.train = [self.recording(32, label == "rough") for label in self.labels]
            self.test = [self.recording(32, number % 2 == 1) for number in range(6)]
            return
        length = max(150, 4 * self.reach)
        rough = np.arange(length) // (length // 4) % 2 * (self.task == "labelling")
        if self.task == "labelling":
            self.labels = [np.array(KINDS)[rough]] * 2
        self.train = [self.recording(length, rough) for _ in range(2)]
        self.test = [self.recording(length, rough)[: length // 2 + extra] for extra in (0, 7)]

    def recording(self, length: int, rough: Any = False) -> pd.DataFrame:
        """Return new rows of channels that move together. Where `rough`, they also shake."""
        noise = self._generator.normal(size=(length + 3, 1 + len(CHANNELS)))
        shared = np.convolve(noise[:, 0], np.full(4, 0.5), "valid")
        shared = shared + 3 * np.asarray(rough) * np.sin(1.1 * np.arange(length))
        values = shared[:, None] + 0.3 * noise[3:, 1:]
        return pd.DataFrame(values * [1, 2, 30, 0.1] + [0, 5, 1000, -1], columns=CHANNELS)

    def fit(self, recordings: Any) -> Any:
        """Return a copy of the model, fitted on these forms of the training recordings."""
        model = clone(self.template)
        returned = model.fit(recordings, *([self.labels] if self.labels else []))
        require(returned is model, "fit must return the model itself.")
        return model

    def ask(self, model: Any, recordings: Any) -> NDArray[Any]:
        """Return a detector's scores, or another model's labels."""
        method = model.decision_function if self.task == "detection" else model.predict
        answers = np.asarray(method(recordings))
        count = len(recordings) if self.task == "classification" else sum(map(len, recordings))
        require(
            answers.shape == (count,), f"It gave answers of shape {answers.shape}, not ({count},)."
        )
        require(self.task != "detection" or np.isfinite(answers).all(), "A score is not finite.")
        return answers

    @cached_property
    def model(self) -> Any:
        """The model fitted on the training recordings."""
        return self.fit([rows.copy() for rows in self.train])

    @cached_property
    def answers(self) -> NDArray[Any]:
        """Its first answers for the test recordings."""
        return self.ask(self.model, [rows.copy() for rows in self.test])

    @cached_property
    def messy_model(self) -> Any:
        """The model fitted on recordings with words, a constant, gaps and an infinity."""
        recordings = [with_words(rows) for rows in self.train]
        recordings[0].loc[[0, 9, 10], "flow"] = np.nan
        recordings[0].loc[12, "valve"] = None
        recordings[1].loc[20, "level"] = np.inf
        return self.fit(recordings)


Property: TypeAlias = Callable[[Subject], None]


def _longest_window(model: Model) -> int:
    """Return the model's window, or a longer one of the detector that it wraps."""
    wrapped = model.get_params().items() if model.task == "detection" else ()
    windows = [value for path, value in wrapped if "__window" in path and isinstance(value, int)]
    return int(max([getattr(model, "window", 1), *windows]))


def with_words(rows: pd.DataFrame) -> pd.DataFrame:
    """Add a channel of words and a constant one."""
    return rows.assign(valve=np.where(rows["flow"] > 0, "open", "shut"), setpoint=7.0)


def require(holds: object, reason: str) -> None:
    """Fail the property with this reason unless it holds."""
    if not holds:
        raise Broken(reason)


def require_same(found: NDArray[Any], expected: NDArray[Any], when: str) -> None:
    """Fail unless labels are equal, or scores agree to a relative 1e-4."""
    require(found.shape == expected.shape, f"The number of answers changes {when}.")
    if expected.dtype.kind == "f":
        same = np.isclose(found, expected, rtol=1e-4, atol=1e-6 * np.abs(expected).mean())
    else:
        same = found == expected
    place = same.argmin()
    require(
        same.all(),
        f"{np.count_nonzero(~same)} of {len(same)} answers change {when}: the first, number "
        f"{place}, from {expected[place]} to {found[place]}.",
    )
