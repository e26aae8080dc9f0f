"""A detector's pass through a recording, which can be taken up again at any row.

A model that adapts remembers the whole recording, so no replay of the latest rows would give its
answers. Naming a cause costs far more than scoring, so a fixed model's pass names none.
"""

import copy
import time
from collections.abc import Iterator, Sequence

import pandas as pd

from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.datasets.records import Recording
from sensorbench.harness.metrics.detection import Scored

PIECES, FEWEST_ROWS = 128, 2048
"""A dataset's test rows are scored in so many pieces. Shorter ones would slow the pass down, and
longer ones the way back to a row."""


class Pass:
    """Scores a recording piece by piece, and keeps a copy of the stream at the start of each piece.

    `all_rows` is the number of test rows in the whole dataset.
    """

    def __init__(self, model: Detector, recording: Recording, all_rows: int) -> None:
        self.model, self._rows = model, recording.timed_rows
        self._piece_rows = max(all_rows // PIECES, FEWEST_ROWS)
        self._streams: list[Stream] = []
        self.seconds = 0.0
        """The time spent scoring."""
        stream, answers = model.replay(self._rows), []
        for start in range(0, len(recording) or 1, self._piece_rows):
            self._streams.append(self._copy(stream))
            began = time.perf_counter()
            rows = self._rows.iloc[start : start + self._piece_rows]
            answers.append(stream.answers(rows, names_causes=False))
            self.seconds += time.perf_counter() - began
        self.scored = Scored.of(recording, Answers.joined(answers))

    def revisit(self, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[Stream, pd.DataFrame]]:
        """Yield, for each (start, stop), the stream as it stood at `start`, and those rows.

        The caller gives the stream these rows. Spans in rising order share the way there.
        """
        stream, at = None, 0
        for start, stop in spans:
            piece = start // self._piece_rows
            if stream is None or not piece * self._piece_rows <= at <= start:
                stream, at = self._copy(self._streams[piece]), piece * self._piece_rows
            if at < start:
                stream.update(self._rows.iloc[at:start])
            yield stream, self._rows.iloc[start:stop]
            at = stop

    def _copy(self, stream: Stream) -> Stream:
        """Copy what the stream remembers, and share the fitted model. Saving it is far slower."""
        shared = {id(part): part for part in (self.model, *vars(self.model).values())}
        return copy.deepcopy(stream, shared)
