"""Finding out which other rows bear on a row's score, in a model that someone else wrote.

The fitted model is given a probe, which is its training rows with one stretch of wild readings.
It is then given parts of the probe, and its scores are compared.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.seeding import seeded
from sensorbench.adapters.pipeline.windows import Windows

LONG_PROBE = 4096
"""Rows. A model that behaves otherwise only on longer series than this is not found out."""
LONGEST_MEMORY = 512
"""Rows. A live model is given twice its memory with every new row, which must stay cheap."""
WILD = 6
"""In deviations of each column."""

Scorer = Callable[[Windows], Floats]


@dataclass(frozen=True)
class Reach:
    """What a model must be given beside a row, to score it as its author meant."""

    earlier: int = 0
    """So many rows before it."""
    needs_padding: bool = False
    """Whether it can score a recording's first rows only once rows are put in front of them."""
    offline_reason: str = ""
    """Why it needs the whole recording, if it does."""

    @property
    def is_series(self) -> bool:
        """Whether the model takes its rows as a series, in which their order matters."""
        return bool(self.earlier or self.offline_reason)


@dataclass(frozen=True)
class Probe:
    """Consecutive windows, of which those from `wild_start` to `wild_stop` end in a wild row."""

    windows: Windows
    wild_start: int
    wild_stop: int

    @classmethod
    def of(cls, rows: Floats, count: int, window: int, seed: int) -> "Probe":
        """Return `count` windows over the training rows, which are repeated if they are too few."""
        series = rows[np.arange(count + window - 1) % len(rows)]
        start, stop = count * 5 // 8, count * 6 // 8
        wild = series[start + window - 1 : stop + window - 1]
        spread = rows[:: len(rows) // 2000 + 1].std(axis=0)
        wild += WILD * spread * np.random.default_rng(seed).normal(size=wild.shape)
        return cls(Windows.over([series], window), start, stop)

    def between(self, start: int, stop: int) -> Windows:
        """Return these windows, on a copy of their own rows alone."""
        length = self.windows.length
        return Windows.over([self.windows.rows[start : stop + length - 1].copy()], length)

    def whole(self) -> Windows:
        return self.between(0, len(self.windows))


def find_reach(score: Scorer, training: Windows, probe_rows: int, seed: int) -> Reach:
    """Return what a fitted model needs. A probe of `probe_rows` is tried before the long one."""
    if probe_rows < LONG_PROBE:
        # On too few rows, a model with a long window fails or gives them all one score.
        with suppress(ModelError):
            probe = Probe.of(training.rows, probe_rows, training.length, seed)
            scores = score(probe.whole())
            if len(np.unique(scores[np.isfinite(scores)])) > 1:
                if _scores_rows_alone(score, probe, scores):
                    return Reach()
                if reason := _needs_later_rows(score, probe, scores, seed):
                    return Reach(offline_reason=reason)
    probe = Probe.of(training.rows, LONG_PROBE, training.length, seed)
    scores = score(probe.whole())
    if _scores_rows_alone(score, probe, scores):
        return Reach()
    if reason := _needs_later_rows(score, probe, scores, seed):
        return Reach(offline_reason=reason)
    return _memory(score, probe, scores)


def _scores_rows_alone(score: Scorer, probe: Probe, scores: Floats) -> bool:
    edges = [probe.wild_start - 1, probe.wild_start, probe.wild_stop - 1, probe.wild_stop]
    scattered = np.linspace(len(scores) - 1, 0, 12).astype(np.int64)
    groups: list[Ints] = [np.array([0]), np.array(edges[:1]), np.r_[scattered, edges[::-1]]]
    return all(
        _gives(score, Windows.of(probe.windows[group].blocks()), scores[group]) for group in groups
    )


def _needs_later_rows(score: Scorer, probe: Probe, scores: Floats, seed: int) -> str:
    """Return why the model cannot score rows as they arrive, or nothing."""
    if not _gives(score, probe.whole(), scores):
        first, second = (seeded(seed, lambda: score(probe.whole())) for _ in range(2))
        if _differs(first, second).any():
            raise ModelError(
                "The model cannot score causally: it gives the same rows another score each time. "
                "Scoring must not change the model, nor draw from a generator that it keeps."
            )
        return "it draws random numbers as it scores, so a row's score depends on its batch"
    # Two cuts, as one could fall where a model that works in blocks ends a block.
    for cut in (probe.wild_start, probe.wild_start + 1):
        if not _gives(score, probe.between(0, cut), scores[:cut]):
            return "a row's score depends on later rows"
    return ""


def _memory(score: Scorer, probe: Probe, scores: Floats) -> Reach:
    """Return the reach of a model that looks at earlier rows only."""
    memory, count = 1, len(scores)
    for start in (probe.wild_stop, probe.wild_stop + 1):
        try:
            differs = _differs(score(probe.between(start, count)), scores[start:])
        except ModelError:
            differs = np.ones(count - start, np.bool_)
        memory = max(memory, int(np.flatnonzero(differs).max(initial=0)) + 1)
    # A memory that fades, as a recurrent network's does, is not cut off where it was last seen.
    earlier, row = 2 * memory, probe.wild_start
    if memory > LONGEST_MEMORY or not _gives(
        lambda windows: score(windows)[-1:], probe.between(row - earlier, row + 1), scores[[row]]
    ):
        reason = f"a row's score depends on more than the {LONGEST_MEMORY} rows before it"
        return Reach(offline_reason=reason)
    opens = np.isfinite(scores[:memory]).all() and all(
        _gives(score, probe.between(0, stop), scores[:stop])
        for stop in (1, 2, memory // 2 + 1, memory, memory + 1)
    )
    return Reach(earlier, needs_padding=not opens)


def _gives(score: Scorer, windows: Windows, expected: Floats) -> bool:
    try:
        return not _differs(score(windows), expected).any()
    except ModelError:
        return False


def _differs(scores: Floats, expected: Floats) -> Flags:
    """Compare more loosely than float32 sums differ from one size of batch to another."""
    finite = np.abs(expected[np.isfinite(expected)])
    least = 1e-5 * np.median(finite) if len(finite) else 0.0
    return np.asarray(~np.isclose(scores, expected, rtol=1e-4, atol=least, equal_nan=True))
