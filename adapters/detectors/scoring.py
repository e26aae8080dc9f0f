"""Scoring one recording stretch by stretch: the interface, and its form for trailing windows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.conditioning.conditioner import Conditioning, Stretch
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.windows import Windows, pad_start, trailing_mean

Parts = Callable[[Ints], Floats]
"""Takes some rows of a stretch, and returns a (row, channel) value for each."""


class Scored(NamedTuple):
    """A stretch's scores, and ways to ask about them."""

    scores: Floats
    parts: Parts
    """Each channel's part in the score."""
    blame: Parts
    """The largest names an alarm's cause."""


class Scoring(Protocol):
    """Scores the stretches of one recording, in their order."""

    @property
    def state(self) -> Any:
        """A dataclass of arrays and numbers, which holds all that is kept of earlier rows."""

    def score(self, stretch: Stretch) -> Scored: ...


class WindowScorer(Protocol):
    """What `WindowScoring` needs of the fitted detector."""

    window: int
    smoothing: int
    encoder_: Encoder
    conditioning_: Conditioning
    typical_score_: float
    opening_allowance_: float

    def raw_scores(self, windows: Windows) -> Floats: ...
    def explain_windows(self, windows: Windows) -> Floats: ...
    def blame_windows(self, windows: Windows) -> Floats: ...


@dataclass
class WindowState:
    rows: Floats
    raw_scores: Floats
    seen: int = 0
    since_restart: int = 0


class WindowScoring:
    """Keeps the rows and raw scores that the next windows and their smoothing reach back to."""

    def __init__(self, detector: WindowScorer) -> None:
        self._detector = detector
        self._owners = detector.conditioning_.owners(detector.encoder_)
        self.state = WindowState(np.empty((0, len(self._owners))), np.empty(0))

    def score(self, stretch: Stretch) -> Scored:
        detector, state, rows = self._detector, self.state, stretch.rows
        context = detector.window + detector.smoothing - 2
        if stretch.restarts:
            state.since_restart = 0
            state.raw_scores = np.full(detector.smoothing - 1, detector.typical_score_)
        if context:
            is_first = stretch.restarts
            rows = pad_start(rows, context) if is_first else np.concatenate([state.rows, rows])
            state.rows = rows[-context:].copy()
        windows = Windows(
            rows, np.arange(context, len(rows)), detector.window, state.seen - context
        )
        scores, first = detector.raw_scores(windows), state.since_restart
        if first < detector.window - 1:
            # A padded window is not like any normal one. It counts only for what it scores above
            # normal padded windows, and only for its real share.
            share = self._real_share(first + np.arange(len(scores)))
            excess = np.maximum(scores - detector.opening_allowance_, 0)
            scores = np.where(share < 1, detector.typical_score_ + share * excess, scores)
        if detector.smoothing > 1:
            raw = np.concatenate([state.raw_scores, scores])
            state.raw_scores = raw[len(scores) :].copy()
            scores = trailing_mean(raw, detector.smoothing)
        state.seen += len(scores)
        state.since_restart += len(scores)
        blame = partial(self._parts, windows, first, detector.blame_windows)
        parts = partial(self._parts, windows, first, detector.explain_windows)
        return Scored(scores, parts, blame)

    def _real_share(self, row: Ints) -> Floats:
        return np.clip((row + 1) / self._detector.window, 0, 1)

    def _parts(
        self, windows: Windows, first: int, explain: Callable[[Windows], Floats], wanted: Ints
    ) -> Floats:
        """Return (row, channel) parts for some of the windows, smoothed as their scores are."""
        detector = self._detector
        parts = np.zeros((len(wanted), len(detector.encoder_.typical)))
        if windows.width:
            behind = wanted[:, None] - np.arange(detector.smoothing)
            needed, places = np.unique(behind, return_inverse=True)
            sources = Windows(windows.rows, windows.ends[0] + needed, windows.length)
            columns = np.concatenate([explain(batch) for batch in sources.batches()])
            # A model that sees several numbers per column gives them one set after another.
            columns = columns.reshape(len(needed), -1, windows.width).sum(axis=1)
            columns *= self._real_share(first + needed)[:, None]
            smoothed = sum(columns[place] for place in places.T) / detector.smoothing
            np.add.at(parts.T, self._owners, np.transpose(smoothed))
        return parts
