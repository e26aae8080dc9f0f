"""Opening the detectors of formats 1 and 2, which had no baseline and no alarm policy.

Their scores and thresholds stay as they are. A model that adapted is given the policy in place of
its follower, with limits from the range of its training rows. They are wide, as it
kept nothing of how far its sensors wander.
"""

import pkgutil
from types import SimpleNamespace
from typing import Any

import numpy as np

from sensorbench.adapters.storage.keys import OWN, type_of
from sensorbench.adapters.storage.known_answers import KnownAnswers
from sensorbench.adapters.storage.tree import parts_of

WIDE = 3
"""A lasting departure is an alarm from so many times the reach of the training rows."""


class ChannelWatch:
    """Takes the scaled rows' range in training, `low` and `high`, for `upgrade` to read."""


class Pace(SimpleNamespace):
    """Takes the follower's settings, which `upgrade` drops."""


def upgrade(model: object, known_answers: KnownAnswers | None) -> None:
    """Bring a model, and all that it holds, up to date. An adapting one is held to its scores."""
    detector = pkgutil.resolve_name(OWN + "detectors.base.Detector")
    for value in parts_of(model):
        if isinstance(value, detector):
            _detector(value)
    if known_answers and isinstance(model, detector) and model.adapt:
        for name in set(known_answers.columns) - {"score"}:
            del known_answers.columns[name]


def _detector(model: Any) -> None:
    state = vars(model)
    state.setdefault("inputs", None)
    watch = state.pop("watch_", None)
    for name in ("pace_", "usual_evidence_", "fixed_ratio_"):
        state.pop(name, None)
    for name in {"peaks_", "fixed_peaks_"} & set(state):
        vars(state[name]).update(common=-np.inf, lasting=1.0, spells=None)
    if "calibration_" not in state:
        return
    if "peaks_" in state:
        held_out = state.get("adapting_calibration_", model.calibration_).scores
        vars(model.peaks_)["common"] = float(np.quantile(held_out, 0.98))
    channels = len(model.encoder_.typical)
    state.setdefault("rounding_", type_of("rounding")(np.zeros((channels, 0))))
    model.delays_ = type_of("delays").of(model.conditioning_.sampling, model.training_windows_)
    middle = np.zeros(len(model.scaler_.centre))
    reach = np.maximum(np.maximum(watch.high, -watch.low), 1e-9) if watch else middle + 1
    spread = model.encoder_.spread[model.conditioning_.owners(model.encoder_)]
    scatter = np.minimum(spread / model.scaler_.spread, reach) if watch else middle + 1
    model.baseline_ = type_of("baseline")(
        mean=middle,
        deviation=scatter,
        precision=None,
        scatter=scatter,
        largest=reach,
        drift=reach,
        lasting=WIDE * reach,
        gross=2 * WIDE * reach,
    )
