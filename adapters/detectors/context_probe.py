"""Finding out which other rows bear on a row's score, in a model that someone else wrote.

The fitted model is given a probe, which is its training rows with one stretch of wild readings.
It is then given parts of the probe, and its scores are compared.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.seeds import seeded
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
class ContextProbe:
    """Consecutive windows, of which those from `wild_start` to `wild_stop` end in a wild row."""

    windows: Windows
    wild_start: int
    wild_stop: int

    @classmethod
    def of(
        cls, rows: Floats, count: int, window: int, seed: int, wildness: float = WILD
    ) -> "ContextProbe":
        """Return `count` windows over the training rows, which are repeated if they are too few."""
        series = rows[np.arange(count + window - 1) % len(rows)]
        start, stop = count * 5 // 8, count * 6 // 8
        wild = series[start + window - 1 : stop + window - 1]
        spread = rows[:: len(rows) // 2000 + 1].std(axis=0)
        wild += wildness * spread * np.random.default_rng(seed).normal(size=wild.shape)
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
            test = _start_test(score, training, probe_rows, seed)
            if len(np.unique(test.scores[np.isfinite(test.scores)])) > 1:
                if test.scores_rows_alone():
                    return Reach()
                if reason := test.offline_reason(seed):
                    return Reach(offline_reason=reason)
    test = _start_test(score, training, LONG_PROBE, seed)
    if test.scores_rows_alone():
        return Reach()
    if reason := test.offline_reason(seed):
        return Reach(offline_reason=reason)
    return test.memory()


def _start_test(score: Scorer, training: Windows, count: int, seed: int) -> "_Test":
    """A model that refuses wild readings is tested on its training rows as they are."""
    with suppress(ModelError):
        return _Test(score, ContextProbe.of(training.rows, count, training.length, seed))
    return _Test(score, ContextProbe.of(training.rows, count, training.length, seed, wildness=0))


class _Test:
    """Compares a model's scores of parts of the probe with its `scores` of the whole."""

    def __init__(self, score: Scorer, probe: ContextProbe) -> None:
        self._score, self._probe = score, probe
        self.scores = score(probe.whole())
        sizes = np.abs(self.scores[np.isfinite(self.scores)])
        # A normal row's score may be all rounding, as the error of a perfect reconstruction is.
        usual, wild = np.percentile(sizes, [50, 95]) if len(sizes) else (0.0, 0.0)
        self._rounding = max(1e-5 * usual, 1e-6 * wild)

    def scores_rows_alone(self) -> bool:
        probe = self._probe
        edges = [probe.wild_start - 1, probe.wild_start, probe.wild_stop - 1, probe.wild_stop]
        scattered = np.linspace(len(self.scores) - 1, 0, 12).astype(np.int64)
        groups: list[Ints] = [np.array([0]), np.array(edges[:1]), np.r_[scattered, edges[::-1]]]
        return not any(
            self._differs(Windows.of(probe.windows[group].blocks()), self.scores[group]).any()
            for group in groups
        )

    def offline_reason(self, seed: int) -> str:
        """Return why the model cannot score rows as they arrive, or nothing."""
        probe = self._probe
        if self._differs_between(0, len(self.scores)).any():
            first = seeded(seed, lambda: self._score(probe.whole()))
            if seeded(seed, lambda: self._differs(probe.whole(), first)).any():
                raise ModelError(
                    "The model cannot score causally: it gives the same rows another score each "
                    "time. Scoring must not change the model, nor draw from a generator it keeps."
                )
            return "it draws random numbers as it scores, so a row's score depends on its batch"
        # Two cuts, as one could fall where a model that works in blocks ends a block.
        cuts = probe.wild_start, probe.wild_start + 1
        looks_ahead = any(self._differs_between(0, cut).any() for cut in cuts)
        return "a row's score depends on later rows" if looks_ahead else ""

    def memory(self) -> Reach:
        """Return the reach of a model that looks at earlier rows only."""
        probe, count = self._probe, len(self.scores)
        memory = 1 + max(
            int(np.flatnonzero(self._differs_between(start, count)).max(initial=0))
            for start in (probe.wild_stop, probe.wild_stop + 1)
        )
        # A memory that fades, as a recurrent network's does, is not cut off where it was last seen.
        earlier, row = 2 * memory, probe.wild_start
        if memory > LONGEST_MEMORY or self._differs_between(row - earlier, row + 1)[-1]:
            reason = f"a row's score depends on more than the {LONGEST_MEMORY} rows before it"
            return Reach(offline_reason=reason)
        needs_padding = not np.isfinite(self.scores[:memory]).all() or any(
            self._differs_between(0, stop).any()
            for stop in (1, 2, memory // 2 + 1, memory, memory + 1)
        )
        return Reach(earlier, needs_padding)

    def _differs_between(self, start: int, stop: int) -> Flags:
        return self._differs(self._probe.between(start, stop), self.scores[start:stop])

    def _differs(self, windows: Windows, expected: Floats) -> Flags:
        """Flag the windows that get other scores, or all of them if the model fails."""
        try:
            with warnings.catch_warnings(action="ignore"):  # about too few rows, which is our doing
                scores = self._score(windows)
        except ModelError:
            return np.ones(len(expected), np.bool_)
        # float32 sums differ from one size of batch to another, but by less than this.
        same = np.isclose(scores, expected, rtol=1e-4, atol=self._rounding, equal_nan=True)
        return np.asarray(~same)
