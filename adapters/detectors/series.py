"""Scoring with a model that takes its rows as a series, and so must be given their neighbours."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.conditioning.conditioner import Conditioner, Stretch
from sensorbench.adapters.conditioning.sampling import seconds_of
from sensorbench.adapters.detectors.context_probe import LONGEST_MEMORY, Reach, Scorer
from sensorbench.adapters.detectors.scoring import Scored, WindowScorer
from sensorbench.adapters.detectors.stream import Fitted, Stream
from sensorbench.adapters.pipeline.attribution import Repair
from sensorbench.adapters.pipeline.inputs import as_rows
from sensorbench.adapters.pipeline.seeds import seeded
from sensorbench.adapters.pipeline.windows import Windows, pad_start, trailing_mean

MARGIN = 2 * LONGEST_MEMORY
"""Held-out training rows are scored among so many of their neighbours on either side."""


class SeriesDetector(WindowScorer, Fitted, Protocol):
    """What is needed here of the fitted detector."""

    reach_: Reach
    repair_: Repair

    def vectors(self, windows: Windows) -> Floats: ...


def scores_in_series(score: Scorer, windows: Windows, seed: int) -> Floats:
    """Score the unbroken series around the windows, and return the scores of these alone."""
    start = max(windows.ends[0] - windows.length + 1 - MARGIN, 0)
    series = Windows.over([windows.rows[start : windows.ends[-1] + 1 + MARGIN]], windows.length)
    scores = np.array(seeded(seed, lambda: score(series)))
    # A rolling window has no score at either end of a series.
    if len(known := np.flatnonzero(~np.isnan(scores))):
        scores[: known[0]] = scores[known[-1] + 1 :] = np.median(scores[known])
    return np.asarray(scores[windows.ends - start - series.ends[0]])


def strays(repair: Repair, vectors: Floats) -> Floats:
    """Return each column's part in how far each vector lies from the normal ones."""

    def distance(blocks: Floats) -> Floats:
        offsets = blocks[:, 0] - repair.mean
        return np.asarray((offsets @ repair.precision * offsets).sum(axis=1))

    return repair.parts(vectors[:, None, :], distance)


@dataclass
class SeriesState:
    rows: Floats
    raw_scores: Floats
    seen: int = 0


class SeriesScoring:
    """Gives the model each stretch behind the earlier rows that it looks at.

    For an offline model, `known` holds the raw scores of the whole recording, which are handed out.
    """

    def __init__(self, detector: SeriesDetector, known: Floats | None = None) -> None:
        # As bytes, which the copies of a stream share.
        self._detector, self._known = detector, None if known is None else known.tobytes()
        self._owners = detector.conditioning_.owners(detector.encoder_)
        self.state = SeriesState(np.empty((0, len(self._owners))), np.empty(0))

    def score(self, stretch: Stretch) -> Scored:
        detector, state, count = self._detector, self.state, len(stretch.rows)
        reach, window = detector.reach_, detector.window
        if stretch.restarts:
            rows = pad_start(
                stretch.rows, window - 1 + (reach.earlier if reach.needs_padding else 0)
            )
            state.raw_scores = np.full(detector.smoothing - 1, detector.typical_score_)
        else:
            rows = np.concatenate([state.rows, stretch.rows])
        state.rows = rows[max(len(rows) - (reach.earlier + window - 1), 0) :].copy()
        windows = Windows.over([rows], window)[-count:]
        if self._known is None:
            new = detector.raw_scores(windows)
        else:
            new = np.frombuffer(self._known)[state.seen : state.seen + count]
        raw = np.concatenate([state.raw_scores, new])
        state.raw_scores, state.seen = raw[count:].copy(), state.seen + count
        parts = partial(self._parts, windows)
        return Scored(trailing_mean(raw, detector.smoothing), parts, parts)

    def _parts(self, windows: Windows, wanted: Ints) -> Floats:
        """Return how far each channel is out of line, as the model cannot be asked about a row."""
        detector = self._detector
        columns = strays(detector.repair_, detector.vectors(windows[wanted]))
        columns = columns.reshape(
            len(wanted), columns.shape[1] // windows.width, windows.width
        ).sum(axis=1)
        parts = np.zeros((len(wanted), len(detector.encoder_.typical)))
        np.add.at(parts.T, self._owners, columns.T)
        return parts


class OfflineStream(Stream):
    """A stream of an offline model, which must be given the recording that it was made for."""

    def __init__(self, detector: SeriesDetector, recording: Any, scores_only: bool) -> None:
        super().__init__(detector, scores_only=scores_only)
        self._scoring = SeriesScoring(detector, _whole_scores(detector, recording))


def _whole_scores(detector: SeriesDetector, recording: Any) -> Floats:
    """Return the raw scores of all the rows in which the machine runs, from one call."""
    encoder, conditioning = detector.encoder_, detector.conditioning_
    rows = as_rows(recording, encoder.channels.names)
    if not len(rows):
        return np.empty(0)
    conditioner = Conditioner(conditioning, encoder, detector.scaler_, creep=detector.adapt)
    seconds = seconds_of(rows) if conditioning.sampling else None
    stretches = conditioner.stretches(encoder.channels.read(rows), seconds)
    running = [stretch.rows for stretch in stretches if not stretch.is_idle]
    if not running:
        return np.empty(0)
    series = pad_start(np.concatenate(running), detector.window - 1)
    return detector.raw_scores(Windows.over([series], detector.window))
