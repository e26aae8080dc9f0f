"""The small experiments on which tuning judges a configuration. They hold no test row."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sensorbench.adapters.pipeline.folds import fold_edges
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.records import Dataset, Recording, Task, Unit
from sensorbench.harness.tuning.injected_faults import BRIEF, SUBTLE, with_faults
from sensorbench.harness.tuning.machines import own_running

FOLDS = 3
MAX_PROBES = 6
FAULTS = 12
TRAINING_ROWS, HELD_OUT_ROWS, VALIDATION_ROWS = 2000, 900, 20_000
MAX_CASES = 600
LABELLED_ROWS = 60_000
MIN_ROWS = 16


@dataclass(frozen=True)
class Probe:
    """Recordings to fit on, and labelled ones to be judged on."""

    train: Sequence[Recording]
    judged: Sequence[Recording]
    brief: Sequence[Recording] = ()
    """Where faults are injected: the same rows, with faults of a few rows."""


def make_probes(dataset: Dataset, seed: int) -> list[Probe]:
    """Return the probes, the same for every model. None means too little data to tune on."""
    generator = np.random.default_rng(seed)
    units = [unit for unit in dataset.units if _validation_sample(unit, dataset)] or dataset.units
    chosen = generator.permutation(len(units))[:MAX_PROBES]
    folds = min(FOLDS, MAX_PROBES // len(chosen))
    probes = []
    for turn, place in enumerate(chosen):
        unit = units[place]
        if judged := _validation_sample(unit, dataset):
            probes.append(Probe(_training_sample(unit.train, dataset, generator), judged))
        elif dataset.task == Task.DETECTION:
            blocks = [(turn + fold) % FOLDS for fold in range(folds)]
            probes += _injected(unit, dataset, blocks, generator)
        else:
            probes += _cross_validation(unit, dataset, generator)[:folds]
    return probes


def rows_between(recordings: Sequence[Recording], start: int, stop: int) -> list[Recording]:
    """Return these rows of the recordings laid end to end, still cut where a recording ends."""
    parts, offset = [], 0
    for recording in recordings:
        low, high = max(start - offset, 0), min(stop - offset, len(recording))
        if low < high:
            parts.append(recording.cut(low, high))
        offset += len(recording)
    return parts


def _validation_sample(unit: Unit, dataset: Dataset) -> list[Recording]:
    """Return the unit's validation recordings, or a part of them; none if they can rank nothing."""
    if dataset.task == Task.CLASSIFICATION:
        return [recording for recording in unit.validation if recording.label is not None]
    labelled = [recording for recording in unit.validation if recording.labels is not None]
    if dataset.task == Task.LABELLING or not labelled:
        return labelled
    sample = _spread(labelled, VALIDATION_ROWS, 20)
    for recordings in (sample, labelled):
        if np.ptp(np.concatenate([np.asarray(part.labels, int) for part in recordings])):
            return recordings
    return []


def _spread(recordings: Sequence[Recording], most: int, pieces: int) -> list[Recording]:
    """Return at most `most` rows, in unbroken pieces spread evenly over the recordings."""
    total = sum(map(len, recordings))
    if total <= most:
        return list(recordings)
    size = most // pieces
    starts = np.linspace(0, total - size, pieces).astype(int).tolist()
    return [part for start in starts for part in rows_between(recordings, start, start + size)]


def _normal(recordings: Sequence[Recording]) -> list[Recording]:
    return [part for recording in recordings for part in recording.normal_stretches()]


def _training_sample(
    recordings: Sequence[Recording], dataset: Dataset, generator: np.random.Generator
) -> list[Recording]:
    if dataset.task == Task.DETECTION:
        return _spread(_normal(recordings), TRAINING_ROWS, 4)
    if dataset.task == Task.LABELLING:
        return _spread(recordings, LABELLED_ROWS, 30)
    return [
        recordings[place] for place in np.sort(generator.permutation(len(recordings))[:MAX_CASES])
    ]


def _blocks(recordings: Sequence[Recording]) -> list[tuple[list[Recording], list[Recording]]]:
    """Return (the rest, one contiguous block) for each block."""
    edges = fold_edges([len(recording) for recording in recordings], FOLDS)
    return [
        (
            rows_between(recordings, 0, start) + rows_between(recordings, stop, edges[-1]),
            rows_between(recordings, start, stop),
        )
        for start, stop in pairwise(edges)
    ]


def _injected(
    unit: Unit, dataset: Dataset, folds: list[int], generator: np.random.Generator
) -> list[Probe]:
    normal = _normal(unit.train)
    if sum(map(len, normal)) < FOLDS * MIN_ROWS:
        return []
    blocks, running = _blocks(normal), own_running(dataset.running, dataset, normal)
    probes = []
    for fold in folds:
        rest, held_out = blocks[fold % len(blocks)]
        sample, seed = _spread(held_out, HELD_OUT_ROWS, 2), int(generator.integers(2**31))
        try:
            judged = with_faults(
                sample, seed, FAULTS, SUBTLE, running, dataset.direction, dataset.inputs
            )
            brief = with_faults(
                sample, seed, FAULTS, BRIEF, running, dataset.direction, dataset.inputs
            )
        except DataError:
            continue  # nothing moves in this block
        if any(each.faults for each in judged) and any(each.faults for each in brief):
            probes.append(Probe(_spread(rest, TRAINING_ROWS, 4), judged, brief))
    return probes


def _cross_validation(unit: Unit, dataset: Dataset, generator: np.random.Generator) -> list[Probe]:
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # slow, so on use

    is_case = dataset.task == Task.CLASSIFICATION
    recordings = _training_sample(unit.train, dataset, generator) if is_case else list(unit.train)
    groups = [recording.group or f"#{place}" for place, recording in enumerate(recordings)]
    if len(set(groups)) == 1:
        groups = [f"#{place}" for place in range(len(recordings))]
    count, seed = min(FOLDS, len(set(groups))), int(generator.integers(2**31))
    labels = [str(recording.label) for recording in recordings]
    if count < 2 or (is_case and max(map(labels.count, set(labels))) < count):
        pairs = [] if is_case else _blocks(recordings)
    else:
        splitter = StratifiedGroupKFold if is_case else GroupKFold
        with warnings.catch_warnings(action="ignore"):  # a rare class is no reason not to tune
            splits = list(
                splitter(count, shuffle=True, random_state=seed).split(labels, labels, groups)
            )
        pairs = [
            ([recordings[i] for i in rest], [recordings[i] for i in held]) for rest, held in splits
        ]
    return [
        Probe(
            _training_sample(rest, dataset, generator),
            held_out if is_case else _spread(held_out, LABELLED_ROWS // 2, 15),
        )
        for rest, held_out in pairs
        if rest and held_out
    ]
