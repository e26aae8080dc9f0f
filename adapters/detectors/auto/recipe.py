"""Fitting `auto`'s references and scales on normal rows, each judged by a fit that never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.detectors.auto.cycles import Cycles
from sensorbench.adapters.detectors.auto.durations import Durations
from sensorbench.adapters.detectors.auto.evidence import Vote, Voting, usual_roots, usual_sizes
from sensorbench.adapters.detectors.auto.own_past import CYCLE, Habits, OwnPast, SignalState
from sensorbench.adapters.detectors.auto.references import FITTED_ROWS, References, SlowMeans
from sensorbench.adapters.detectors.auto.running_means import SPANS
from sensorbench.adapters.detectors.residuals.dynamics import ChannelDynamics, slow_variance
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.pipeline import folds
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS
from sensorbench.adapters.pipeline.windows import Windows

USUAL_WINDOW = 32
FOLDS, FOLD_GAP = 4, 24
MOST_ROWS, MOST_CELLS, PIECE_ROWS = 50_000, 2**21, 500
"""Longer training is thinned to evenly spread pieces."""
LEAST_SCALE = 0.01
"""In deviations. No residual is trusted to be finer, however well training was foretold."""
RESOLUTION_SHARE = 0.2
"""Nor finer than this share of the step between a column's distinct readings."""
CONSTANT_SCALE = 0.03
"""For a column that was constant, as a share of its first move."""
SWITCH_SCALE, SWITCH_FLIPS = 2.0, 100
"""An on/off column's least scale, in steps, and how many flips in training begin to lower it.
Commands that are seldom used come in ever new orders, and would drown the sensors."""
DRIFT_WEIGHT, CHANCE_DRIFT = 0.5, 1.0
"""How far a wandering column's scales widen, beyond the drift that any sluggish column seems to
have. More misses slow faults, and less floods on drift."""
EXPLAINED, WANDERING = 0.98, 0.1
"""A broken relation is evidence on its own where the others explain the first share of a column,
and under the second share of what is left is slow. Looser relations drift on healthy machines."""


@dataclass(frozen=True)
class Recipe:
    """All that turns scaled rows into evidence."""

    weights: Floats
    spans: Floats
    references: References
    voting: Voting
    habits: Habits | None = None


def fit_recipe(
    rows: Floats, cuts: Ints, votes: tuple[Vote, ...], window: int, seed: int
) -> tuple[Recipe, list[Floats]]:
    """Return the recipe, and for each run of held-out rows what `Voting.evidence` returns.

    A new stretch of the rows begins at each of the `cuts`.
    """
    windows = Windows.over(np.split(rows, cuts), USUAL_WINDOW)
    dynamics = ChannelDynamics.fit(windows.rows, windows.sample(FITTED_ROWS, seed))
    del windows
    spans = np.maximum(SPANS * window / USUAL_WINDOW, 1)
    spans[0] = 1
    wanted = {vote.residual for vote in votes}
    needed = {name.removeprefix("new ") for name in wanted}
    habits, normal, lengths = _normal_signals(rows, cuts, dynamics.weights, spans, wanted)
    runs = list(_held_out_residuals(normal, lengths, dynamics, wanted))

    rates = np.array([2 / (_span(vote, window) + 1) for vote in votes])
    pooled = {name: np.concatenate([run[name] for run in runs]) for name in wanted}
    centres = usual_roots(votes, pooled)
    voting = Voting(
        votes, rates, centres, scales=np.ones_like(centres), alone=np.zeros_like(centres)
    )
    deviations = np.concatenate(
        [voting.deviations(run, means=np.zeros_like(centres)) for run in runs], axis=1
    )
    scales = usual_sizes(deviations, _floors(normal.rows, votes, window))
    alone = np.outer([vote.alone for vote in votes], np.ones(normal.rows.shape[1]))
    drift = np.maximum(dynamics.drift - CHANCE_DRIFT, 0)
    for at, vote in enumerate(votes):
        # A wandering column may go on wandering, but not jump, and its forecast follows it.
        if vote.residual in ("shape", "state"):
            scales[at] *= np.sqrt(1 + DRIFT_WEIGHT * drift)
        elif vote.residual == "relation":
            left = pooled["relation"].astype(float)
            unexplained = left.var(axis=0) / (normal.rows.var(axis=0) + 1e-12)
            is_steady = slow_variance(left) < WANDERING * left.var(axis=0)
            alone[at] *= (unexplained < 1 - EXPLAINED) & is_steady
            scales[at] *= np.sqrt(1 + DRIFT_WEIGHT * drift * np.minimum(unexplained, 1))
        elif vote.residual == "duration":
            scales[at] = 1
        elif vote.residual == "cycle" and habits.cycles:
            # Among many columns, some cycle is always a little off: one needs the other votes.
            alone[at] /= np.sqrt(len(habits.cycles.columns))
    voting = replace(voting, scales=scales.astype(np.float32), alone=alone.astype(np.float32))

    cuts = np.cumsum([len(run[votes[0].residual]) for run in runs])[:-1]
    references = References.fit(normal, dynamics, needed)
    recipe = Recipe(dynamics.weights, spans, references, voting, habits)
    return recipe, np.split(voting.evidence(deviations), cuts)


def _span(vote: Vote, window: int) -> float:
    return 1.0 if vote.span == 1 else max(vote.span * window / USUAL_WINDOW, 1.0)


def _normal_signals(
    rows: Floats, cuts: Ints, weights: Floats, spans: Floats, wanted: set[str]
) -> tuple[Habits, OwnPast, list[int]]:
    """Return the habits, the signals of the rows that are kept, and each stretch's share of those.

    Where the rows are many, only evenly spread pieces are kept.
    """
    stretches = np.split(rows, cuts)
    ages = np.concatenate([np.arange(1, len(each) + 1) for each in stretches])
    most = max(min(MOST_ROWS, MOST_CELLS // rows.shape[1]), 4 * PIECE_ROWS)
    is_kept = np.arange(len(rows)) // PIECE_ROWS % -(-len(rows) // most) == 0
    habits, parts, passed = Habits.fit(rows, None, None), [], 0
    for each in stretches:
        state = SignalState.start(rows.shape[1], habits)
        for start in range(0, len(each), size := CHUNK_CELLS // rows.shape[1] + 1):
            signals = state.advance(each[start : start + size], weights, spans, habits)
            own = is_kept[passed : (passed := passed + len(signals.rows))]
            parts.append(signals if own.all() else signals.take(own))
    normal = OwnPast(*(np.concatenate(each) for each in zip(*parts, strict=True)))
    if "duration" in wanted:  # No training row has outlasted the longest spell.
        habits = replace(habits, durations=Durations.fit(rows, ages))
    if "cycle" in wanted:
        least = _grading(normal.rows)[0]
        is_all = "shape" not in wanted  # No other vote would watch the columns without a cycle.
        if found := Cycles.fit(rows, ages, np.flatnonzero(is_kept), least, everywhere=is_all):
            habits = replace(habits, cycles=found[0])
            normal.habits[:, found[0].columns, CYCLE] = found[1]
    lengths = np.add.reduceat(is_kept, np.flatnonzero(ages == 1))
    return habits, normal, lengths[lengths > 0].tolist()


def _held_out_residuals(
    normal: OwnPast, lengths: list[int], dynamics: ChannelDynamics, wanted: set[str]
) -> Iterator[dict[str, Singles]]:
    gap = min(FOLD_GAP, len(normal.rows) // 40) + 1
    places = Windows(normal.rows, np.arange(len(normal.rows)), gap)
    needed = {name.removeprefix("new ") for name in wanted}
    for training, held_out in folds.split(places, lengths, FOLDS):
        sample = training.ends[:: len(training) // FITTED_ROWS + 1]
        references = References.fit(normal.take(sample), dynamics, needed)
        for run in folds.stretches(held_out, len(held_out)):
            signals = normal.take(slice(run.ends[0], run.ends[-1] + 1))
            states = references.empty_memories(), SlowMeans.start(normal.rows.shape[1])
            found = references.residuals(signals, *states, wanted)
            yield {name: np.ascontiguousarray(each, np.float32) for name, each in found.items()}


def _grading(rows: Floats) -> tuple[Floats, Floats]:
    """Return each column's least scale, and the usual step between its distinct readings."""
    gaps = np.diff(np.sort(rows[:: len(rows) // 5000 + 1], axis=0), axis=0)
    levels = np.count_nonzero(gaps, axis=0)
    resolution = np.sort(gaps, axis=0)[len(gaps) - 1 - levels // 2, np.arange(len(levels))]
    least = np.maximum(RESOLUTION_SHARE * resolution, LEAST_SCALE)
    return np.where(np.ptp(rows, axis=0) > 0, least, CONSTANT_SCALE), resolution


def _floors(rows: Floats, votes: Sequence[Vote], window: int) -> Floats:
    """Return (vote, column): the least scale, by how finely each column's readings are graded."""
    (graded, resolution), spread = _grading(rows), np.ptp(rows, axis=0)
    is_switch = ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)
    flips = np.count_nonzero(np.diff(rows, axis=0), axis=0)
    switch_floor = spread * SWITCH_SCALE / np.sqrt(1 + flips / SWITCH_FLIPS)
    least = np.where(is_switch, np.maximum(switch_floor, graded), graded)
    floors = np.array([np.sqrt(least) if vote.side else least for vote in votes])
    # That floor is meant for coarse readings. A fine sensor's noise may be small, and still grow.
    is_fine = (spread > 0) & ~is_switch & (RESOLUTION_SHARE * resolution < LEAST_SCALE / 10)
    floors[np.outer([vote.side > 0 for vote in votes], is_fine)] = np.sqrt(LEAST_SCALE / 10)
    # A mean over many rows is graded a little more finely than one reading.
    spans = np.array([_span(vote, window) for vote in votes])
    return np.asarray(floors / spans[:, None] ** 0.125)
