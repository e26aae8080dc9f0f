"""A detector's pass through a recording, which can be taken up again at any row.

A model that adapts remembers the whole recording, so no replay of the latest rows would give its
answers. Naming a cause costs far more than scoring, so a fixed model's pass names none.
"""

import copy
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.arrays import Flags, Ints
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.datasets.records import Recording
from sensorbench.harness.metrics.detection import Alarmed

PIECES, FEWEST_ROWS = 128, 2048
"""A dataset's test rows are scored in so many pieces. Shorter ones would slow the pass down, and
longer ones the way back to a row."""


class Pass:
    """A recording's answers, with copies of the stream along the way."""

    scored: Alarmed
    causes: NDArray[Any]
    """Each row's, if the model adapts."""

    def __init__(self, model: Detector, recording: Recording) -> None:
        self.model, self._rows = model, recording.timed_rows
        self._starts: list[int] = []
        self._streams: list[tuple[Stream, Detector]] = []
        self.seconds = 0.0
        """The time spent scoring."""
        self.at_budgets: dict[str, tuple[Flags, Ints]] = {}
        """The rows in alarm and the rows of calls, at other budgets than the model's own."""

    @classmethod
    def through(cls, model: Detector, recording: Recording, all_rows: int) -> "Pass":
        """Score a recording piece by piece. `all_rows` counts the whole dataset's test rows."""
        done, size = cls(model, recording), max(all_rows // PIECES, FEWEST_ROWS)
        stream, answers = model.replay(done._rows), []
        for start in range(0, len(recording) or 1, size):
            done.keep(start, stream, model)
            began = time.perf_counter()
            answers.append(stream.answers(done._rows.iloc[start : start + size], False))
            done.seconds += time.perf_counter() - began
        return done.ended(recording, Answers.joined(answers))

    def ended(self, recording: Recording, answers: Answers) -> "Pass":
        """Keep the answers for all the rows, and return the pass."""
        self.scored = Alarmed.of(recording, answers, self.model.off_rows())
        self.causes = answers.causes
        return self

    def keep(self, row: int, stream: Stream, model: Detector) -> None:
        """Keep a copy of the model's stream as it stands before this row."""
        self._starts.append(row)
        self._streams.append((_copy(stream, model), model))

    def revisit(self, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[Stream, pd.DataFrame]]:
        """Yield, for each (start, stop), the stream as it stood at `start`, and those rows.

        The caller gives the stream these rows. Spans in rising order share the way there.
        """
        stream, at, last = None, 0, 0
        for start, stop in spans:
            piece = bisect_right(self._starts, start) - 1
            if stream is None or piece != last or at > start:
                stream, at = _copy(*self._streams[piece]), self._starts[piece]
            if at < start:
                stream.update(self._rows.iloc[at:start])
            yield stream, self._rows.iloc[start:stop]
            at, last = stop, piece


def _copy(stream: Stream, model: Detector) -> Stream:
    """Copy what the stream remembers, and share the fitted model. Saving it is far slower."""
    return copy.deepcopy(stream, {id(part): part for part in (model, *vars(model).values())})
