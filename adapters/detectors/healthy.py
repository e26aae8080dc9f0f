"""What a retrained detector keeps of the machine as it was when a person last called it healthy.

Wear is measured against that, and never against the model of the night before.
"""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.baseline import LEAST_SCATTERS, MARGIN, Baseline
from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.conditioning.conditioner import Conditioner
from sensorbench.adapters.conditioning.sampling import seconds_of
from sensorbench.adapters.detectors.base import Detector

WANDERS, LEAST_LEEWAY = 1.5, 0.5
"""A level may move by so many times what it did in training, or by this share of its scatter,
before that counts as a shift. Wear within this leeway is learned, so it must stay small."""
SEASONAL = 3.0
"""A channel that is all wander, as one that follows the season, may move so many times more."""
PEAK_SHARE = 0.01
"""Two models are compared at the score that this share of the rows exceeds."""
_WIDTHS = ("deviation", "scatter", "largest", "drift", "lasting", "gross", "wander")


@dataclass(frozen=True)
class Healthy:
    """A retrained detector has one as `healthy_`."""

    model: Detector | None
    """The one that a person last agreed to; None if that is the detector itself."""
    rows: int
    """How many the first of its line was trained on."""
    agreed: tuple[float, ...] = ()
    """The starts of the acceptances and repairs that the model has taken in."""


class Reference:
    """A champion's healthy model, and the levels of rows against it, column by column."""

    def __init__(self, champion: Detector) -> None:
        healthy = getattr(champion, "healthy_", Healthy(None, champion.training_windows_))
        self.rows, self.agreed = healthy.rows, healthy.agreed
        self.model = model = healthy.model or champion
        self.baseline = base = _baseline_of(model)
        wander = np.asarray(base.wander)
        reach = (WANDERS + SEASONAL * np.minimum(wander / base.scatter, 1) ** 2) * wander
        self.leeway = np.maximum(reach, LEAST_LEEWAY * base.scatter)
        conditioning, channels = model.conditioning_, model.encoder_.channels
        owners = conditioning.owners(model.encoder_)
        self.names = [channels.names[owner] for owner in owners]
        self.has_level = np.array([name not in channels.words for name in self.names], np.bool_)
        """Whether a column is a plain reading, to which an amount can be added."""
        if conditioning.angles:
            self.has_level &= ~np.isin(owners, conditioning.angles.channels)
        if conditioning.counters is not None:
            self.has_level &= ~conditioning.counters[owners]
        # Row i: how the departures change as column i rises by 1.
        self._effects = np.eye(len(owners))
        if base.precision is not None:
            self._effects = base.precision / base.precision.diagonal()

    def departures(self, recordings: Sequence[pd.DataFrame]) -> Floats:
        """Return (time, column): each scaled reading less what all the others make of it."""
        return np.asarray((_scaled(self.model, recordings) - self.baseline.mean) @ self._effects)

    def shift(self, departures: Floats) -> Floats:
        """Return by how much these rows' levels lie beyond the leeway, blaming few columns.

        One column that is off makes its fellows look off too. So this is a lasso, solved by
        moving the column that is furthest out back to its leeway until none is out.
        """
        rows, shift = departures[~np.isnan(departures).any(axis=1)], np.zeros(len(self.names))
        if not rows.size:
            return shift
        middle, reach = np.median(rows, axis=0), self.baseline.largest
        level = rows.clip(middle - reach, middle + reach).mean(axis=0)
        for _ in range(20 * len(shift)):
            alone = level + shift
            steps = (alone - alone.clip(-self.leeway, self.leeway) - shift) * self.has_level
            column = int(np.abs(steps / self.baseline.scatter).argmax())
            if abs(steps[column]) < 0.01 * self.baseline.scatter[column]:
                break
            shift[column] += steps[column]
            level -= steps[column] * self._effects[column]
        return shift

    def shifted(self, rows: pd.DataFrame, amounts: Floats) -> pd.DataFrame:
        """Return the rows with these (time, column) scaled amounts added to their readings."""
        moved = rows.copy()
        for column in np.flatnonzero(amounts.any(axis=0)):
            if (name := self.names[column]) in rows:
                added = amounts[:, column] * self.model.scaler_.spread[column]
                moved[name] = pd.to_numeric(rows[name], errors="coerce") + added
        return moved

    def matching_threshold(self, successor: Detector, scores: Floats) -> float:
        """Return the successor's threshold at which its rows are as near to an alarm as they were.

        `scores` are the healthy model's for those rows. The successor's own threshold would rise
        with noise that grows.
        """
        predecessor = self.model
        near = float(np.quantile(scores, 1 - PEAK_SHARE)) - predecessor.typical_score_
        own = successor.row_threshold(PEAK_SHARE) - successor.typical_score_
        if near <= 0 or own <= 0:
            return successor.threshold_
        margin = max((predecessor.threshold_ - predecessor.typical_score_) / near, 1)
        return min(successor.threshold_, successor.typical_score_ + margin * own)

    def hand_on(self, successor: Detector, baseline: Baseline, agreed: tuple[float, ...]) -> None:
        """Give a detector that has learned the levelled rows this baseline, on its own scale.

        It becomes the healthy model itself only if a person has `agreed` to something new.
        """
        successor.baseline_ = _on_scale_of(successor, self.model, baseline)
        predecessor = None
        if set(agreed) <= set(self.agreed):
            predecessor = copy.copy(self.model)
            predecessor.__dict__.pop("healthy_", None)
            predecessor.drop_held_out_scores()
        successor.__dict__["healthy_"] = Healthy(predecessor, self.rows, agreed)


def _baseline_of(model: Detector) -> Baseline:
    """Return the baseline. That of an older format is centred anew, on the training rows' mean."""
    base, encoder = model.baseline_, model.encoder_
    if base.wander is not None:
        return base
    owners = model.conditioning_.owners(encoder)
    is_plain = [encoder.channels.names[each] not in encoder.channels.words for each in owners]
    is_plain &= np.bincount(owners)[owners] == 1
    mean = np.where(is_plain, (encoder.typical[owners] - model.scaler_.centre), 0)
    scatter = np.where(is_plain, encoder.spread[owners] / model.scaler_.spread, 1).clip(1e-9)
    limit = np.maximum(LEAST_SCATTERS * scatter, base.lasting * hasattr(model, "peaks_"))
    mean /= model.scaler_.spread
    limits = limit, limit, limit, MARGIN * limit
    return Baseline(mean, scatter, None, scatter, *limits, wander=scatter / 3)


def _scaled(model: Detector, recordings: Sequence[pd.DataFrame]) -> Floats:
    """Return the (time, column) rows that the model scores. They are NaN where it takes none."""
    parts = []
    for rows in recordings:
        conditioner = Conditioner(model.conditioning_, model.encoder_, model.scaler_, model.adapt)
        numbers = model.encoder_.channels.read(rows)
        for stretch in conditioner.stretches(numbers, seconds_of(rows)):
            idle = np.full((len(stretch.rows), len(model.scaler_.centre)), np.nan)
            parts.append(idle if stretch.is_idle else stretch.rows)
    return np.concatenate(parts)


def _columns(model: Detector) -> list[tuple[str, int]]:
    """Name each column by its channel, and by its place among that channel's columns."""
    names, seen, keys = model.encoder_.channels.names, Counter[int](), []
    for owner in model.conditioning_.owners(model.encoder_).tolist():
        keys.append((names[owner], seen[owner]))
        seen[owner] += 1
    return keys


def _on_scale_of(successor: Detector, predecessor: Detector, baseline: Baseline) -> Baseline:
    """Return the predecessor's baseline for the successor, whose new columns keep their own."""
    keys, predecessors = (
        _columns(successor),
        {key: at for at, key in enumerate(_columns(predecessor))},
    )
    words = successor.encoder_.channels.words, predecessor.encoder_.channels.words
    counts = [_counters(model) for model in (successor, predecessor)]
    new = [
        at
        for at, key in enumerate(keys)
        if key in predecessors
        and words[0].get(key[0]) == words[1].get(key[0])
        and (key[0] in counts[0]) == (key[0] in counts[1])
    ]
    old, own = [predecessors[keys[at]] for at in new], successor.baseline_
    ratio = predecessor.scaler_.spread[old] / successor.scaler_.spread[new]
    fields = {name: np.array(getattr(own, name)) for name in ("mean", *_WIDTHS)}
    precision, farthest = None if baseline.precision is None else own.precision, own.farthest
    if successor.conditioning_.inputs:
        # It leaves other residuals, so only the limits carry over. Its rows were levelled.
        ratio = np.maximum(ratio, own.scatter[new] / baseline.scatter[old])
    else:
        offsets = (
            predecessor.scaler_.centre[old] - successor.scaler_.centre[new]
        ) / successor.scaler_.spread[new]
        fields["mean"][new] = ratio * baseline.mean[old] + offsets
        if baseline.precision is not None and len(new) == len(keys) == len(predecessors):
            precision = baseline.precision[np.ix_(old, old)] / np.outer(ratio, ratio)
            farthest = baseline.farthest
    for name in _WIDTHS:
        fields[name][new] = ratio * getattr(baseline, name)[old]
    return Baseline(precision=precision, farthest=farthest, **fields)


def _counters(model: Detector) -> set[str]:
    flags, names = model.conditioning_.counters, model.encoder_.channels.names
    return set() if flags is None else {names[at] for at in np.flatnonzero(flags)}
