"""Opening the models that sensorbench 0.1 saved.

Format 1 named our types by their module paths, and left some of what decides an answer to the
code. `UPGRADES` gives each object the state that it lacks, with the values of that code. They are
written out here, and must not follow the constants that new models are fitted with.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from sensorbench.adapters.storage.keys import OWN, PATHS, type_of
from sensorbench.adapters.storage.tree import parts_of, path_of

_RENAMED = {
    "bumps": "rbf-sum",
    "gauge": "residual-scaler",
    "habits": "channel-dynamics",
    "tails": "ecod",
}
"""All other keys are format 1's class names, in lower case and with hyphens."""

_FORECAST_VIEWS = [("forecast", 0.0, False), ("forecast", 1 / 8, False), ("forecast", 1 / 2, True)]
_NEAREST_VIEWS = [
    ("state", 0.0, False),
    ("state", 1 / 8, False),
    ("state", 1 / 2, False),
    ("shape", 0.0, False),
]
_AUTO_VIEWS = [("level", 0.0, False), ("relation", 1 / 8, False), *_FORECAST_VIEWS, *_NEAREST_VIEWS]

Upgrade = Callable[[Any], None]


def _add(**state: Any) -> Upgrade:
    def add(value: Any) -> None:
        vars(value).update(state)

    return add


def _rename(old: str, new: str) -> Upgrade:
    def rename(value: Any) -> None:
        if old in vars(value):
            vars(value)[new] = vars(value).pop(old)

    return rename


def _detector(model: Any) -> None:
    fixed = {"adapt": False, "screen": False} | dict.fromkeys(
        ["false_alarms", "direction", "running"]
    )
    vars(model).update(fixed | vars(model))
    if hasattr(model, "encoder_"):
        model.conditioning_, model.notes_ = type_of("conditioning")(), ()
    if hasattr(model, "calibration_"):
        model.keep_threshold()


def _ensemble(views: list[tuple[str, float, bool]]) -> Upgrade:
    def upgrade(model: Any) -> None:
        _rename("gauges_", "residual_scalers_")(model)
        model.views_ = tuple(type_of("view")(type_of(key), share, low) for key, share, low in views)

    return upgrade


def _encoder(encoder: Any) -> None:
    # Only made-up rows use the spread. A constant channel is one with a finite upper bound.
    vars(encoder)["spread"] = np.where(np.isfinite(encoder.high), 0.0, 1.0)


def _state(state: Any) -> None:
    vars(state)["n_neighbors"] = min(3, len(state.index.points))


UPGRADES: dict[str, Upgrade] = {
    "detectors.base.Detector": _detector,
    "classifiers.base.Classifier": _add(case_length_=32),
    "encoder": _encoder,
    "repair": _add(suspects=5),
    "auto-detector": _ensemble(_AUTO_VIEWS),
    "forecast-detector": _ensemble(_FORECAST_VIEWS),
    "nearest-detector": _ensemble(_NEAREST_VIEWS),
    "state": _state,
    "sync": _add(stillness_=0.01),
    "one-class-svm": _rename("bumps_", "rbf_sum_"),
    "detector-bridge": _rename("tails_", "ecod_"),
    "auto-classifier": _add(sharpness_=4),
    "attributes": _add(bands=8, max_values=4096),
    "motion": _add(zones=4, noise=0.004),
    "outline": _add(segments=64),
    "pose": _add(min_confidence=0.2, hold=30),
    "speech": _add(
        slices=32, bands=20, hertz=(100.0, 3600.0), usual_pitch=150.0, quiet=1e-3, floor=1e-5
    ),
}
"""By a type's key or, for a base class, its place. Each applies to subclasses too, users' included.
An object's parts are upgraded before it is, and its bases' entries run before its own."""


def present_path(path: str) -> str:
    """Return where the class that format 1 names by this `module.Class` is now."""
    if not path.startswith(OWN):
        return path
    key = re.sub(r"(?<!^)(?=[A-Z])", "-", path.rpartition(".")[2]).lower()
    return PATHS.get(_RENAMED.get(key, key), path)


def upgrade(model: object) -> None:
    """Bring a model that was read from format 1, and all that it holds, up to date."""
    by_path = {PATHS.get(name, OWN + name): step for name, step in UPGRADES.items()}
    for value in parts_of(model):
        for kind in reversed(type(value).__mro__):
            if step := by_path.get(path_of(kind)):
                step(value)
