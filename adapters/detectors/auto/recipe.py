"""Fitting `auto`'s references and scales on normal rows, each judged by a fit that never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.auto.course import SPANS, Course
from sensorbench.adapters.detectors.auto.dynamics import MOST_LAGS, ChannelDynamics
from sensorbench.adapters.detectors.auto.evidence import Vote, Voting, usual_roots, usual_sizes
from sensorbench.adapters.detectors.auto.expectations import forecast_errors
from sensorbench.adapters.detectors.auto.references import FITTED_ROWS, References, Signals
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
DRIFT_WEIGHT, CHANCE_DRIFT = 5.0, 1.0
"""How far a wandering column's scales widen, beyond the drift that any sluggish column seems to
have. More misses slow faults, and less floods on drift."""
EXPLAINED = 0.8
"""A broken relation is evidence on its own where the others explain this share of a column."""


@dataclass
class SignalState:
    """What one recording's signals need of its earlier rows."""

    course: Course
    latest: Floats

    @classmethod
    def start(cls, width: int) -> "SignalState":
        return cls(Course.start(width), np.zeros((MOST_LAGS, width)))

    def advance(self, rows: Floats, weights: Floats, spans: Floats) -> Signals:
        """Return the signals of the next rows. `weights` are those of the linear forecasts."""
        if not self.course.rows:
            self.latest[:] = rows[0]
        known = np.concatenate([self.latest, rows])
        errors = forecast_errors(known, np.arange(len(self.latest), len(known)), weights)
        if self.course.rows < len(weights):  # A forecast from padding says nothing.
            lags = np.count_nonzero(weights, axis=0)
            errors *= self.course.rows + np.arange(len(rows))[:, None] >= lags
        self.latest = known[-len(self.latest) :].copy()
        return Signals(rows, errors, self.course.advance(rows, spans))


@dataclass(frozen=True)
class Recipe:
    """All that turns scaled rows into evidence."""

    weights: Floats
    spans: Floats
    references: References
    voting: Voting


def fit_recipe(
    stretches: Sequence[Floats], votes: tuple[Vote, ...], window: int, seed: int
) -> tuple[Recipe, list[Floats]]:
    """Return the recipe, and for each run of held-out rows what `Voting.evidence` returns."""
    windows = Windows.over(stretches, USUAL_WINDOW)
    dynamics = ChannelDynamics.fit(windows.rows, windows.sample(FITTED_ROWS, seed))
    del windows
    spans = np.maximum(SPANS * window / USUAL_WINDOW, 1)
    spans[0] = 1
    pieces = list(_sampled_signals(stretches, dynamics.weights, spans))
    normal = Signals(*(np.concatenate(parts) for parts in zip(*pieces, strict=True)))
    lengths = [len(piece.rows) for piece in pieces]
    del pieces
    needed = {vote.residual.removeprefix("new ") for vote in votes}
    runs = list(_held_out_residuals(normal, lengths, dynamics, needed))

    width = normal.rows.shape[1]
    rates = np.array([2 / (_span(vote, window) + 1) for vote in votes])
    pooled = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    centres = usual_roots(votes, pooled)
    voting = Voting(
        votes, rates, centres, scales=np.ones_like(centres), alone=np.zeros_like(centres)
    )
    deviations = np.concatenate(
        [voting.deviations(run, means=np.zeros_like(centres)) for run in runs], axis=1
    )
    scales = usual_sizes(deviations, _floors(normal.rows, votes, window))
    alone = np.outer([vote.alone for vote in votes], np.ones(width))
    for at, vote in enumerate(votes):
        drift = np.maximum(dynamics.drift - CHANCE_DRIFT, 0)
        if vote.residual == "relation":
            unexplained = pooled["relation"].var(axis=0) / (normal.rows.var(axis=0) + 1e-12)
            alone[at] *= unexplained < 1 - EXPLAINED
            drift = drift * np.minimum(unexplained, 1)
        # A wandering column may go on wandering, but not jump, and its forecast follows it.
        if vote.side == 0 and vote.residual not in ("jump", "forecast"):
            scales[at] *= np.sqrt(1 + DRIFT_WEIGHT * drift)
    voting = replace(voting, scales=scales.astype(np.float32), alone=alone.astype(np.float32))

    cuts = np.cumsum([len(run["step"]) for run in runs])[:-1]
    recipe = Recipe(dynamics.weights, spans, References.fit(normal, dynamics, needed), voting)
    return recipe, np.split(voting.evidence(deviations), cuts)


def _span(vote: Vote, window: int) -> float:
    return 1.0 if vote.span == 1 else max(vote.span * window / USUAL_WINDOW, 1.0)


def _sampled_signals(
    stretches: Sequence[Floats], weights: Floats, spans: Floats
) -> Iterator[Signals]:
    """Yield each stretch's signals or, where the rows are many, those of some of its pieces."""
    width, total = stretches[0].shape[1], sum(map(len, stretches))
    most = max(min(MOST_ROWS, MOST_CELLS // width), 4 * PIECE_ROWS)
    one_in, passed = -(-total // most), 0
    for rows in stretches:
        state, parts = SignalState.start(width), []
        for start in range(0, len(rows), size := CHUNK_CELLS // width + 1):
            signals = state.advance(rows[start : start + size], weights, spans)
            is_kept = (passed + np.arange(len(signals.rows))) // PIECE_ROWS % one_in == 0
            parts.append(signals if one_in == 1 else signals.take(is_kept))
            passed += len(is_kept)
        whole = Signals(*(np.concatenate(each) for each in zip(*parts, strict=True)))
        if len(whole.rows):
            yield whole


def _held_out_residuals(
    normal: Signals, lengths: list[int], dynamics: ChannelDynamics, needed: set[str]
) -> Iterator[dict[str, Singles]]:
    gap = min(FOLD_GAP, len(normal.rows) // 40) + 1
    places = Windows(normal.rows, np.arange(len(normal.rows)), gap)
    for training, held_out in folds.split(places, lengths, FOLDS):
        sample = training.ends[:: len(training) // FITTED_ROWS + 1]
        references = References.fit(normal.take(sample), dynamics, needed)
        for run in folds.stretches(held_out, len(held_out)):
            signals = normal.take(slice(run.ends[0], run.ends[-1] + 1))
            found = references.residuals(signals, references.empty_memories())
            yield {name: np.ascontiguousarray(each, np.float32) for name, each in found.items()}


def _floors(rows: Floats, votes: Sequence[Vote], window: int) -> Floats:
    """Return (vote, column): the least scale, by how finely each column's readings are graded."""
    gaps = np.diff(np.sort(rows[:: len(rows) // 5000 + 1], axis=0), axis=0)
    levels = np.count_nonzero(gaps, axis=0)
    gaps = np.sort(gaps, axis=0)
    resolution = gaps[len(gaps) - 1 - levels // 2, np.arange(len(levels))]
    spread = np.ptp(rows, axis=0)
    is_switch = ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)
    flips = np.count_nonzero(np.diff(rows, axis=0), axis=0)
    switch_floor = spread * SWITCH_SCALE / np.sqrt(1 + flips / SWITCH_FLIPS)
    graded = np.where(
        spread > 0, np.maximum(RESOLUTION_SHARE * resolution, LEAST_SCALE), CONSTANT_SCALE
    )
    least = np.where(is_switch, np.maximum(switch_floor, graded), graded)
    floors = np.array([np.sqrt(least) if vote.side else least for vote in votes])
    # That floor is meant for coarse readings. A fine sensor's noise may be small, and still grow.
    is_fine = (spread > 0) & ~is_switch & (RESOLUTION_SHARE * resolution < LEAST_SCALE / 10)
    floors[np.outer([vote.side > 0 for vote in votes], is_fine)] = np.sqrt(LEAST_SCALE / 10)
    # A busy switch that others explain, as a command does its feedback, may not part from them.
    is_relation = [vote.residual == "relation" for vote in votes]
    floors[is_relation] = np.where(flips >= SWITCH_FLIPS / 2, graded, least)
    # A mean over many rows is graded a little more finely than one reading.
    spans = np.array([_span(vote, window) for vote in votes])
    return np.asarray(floors / spans[:, None] ** 0.125)
