"""Answering for many recordings at once, each through a stream of its own."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from sensorbench.adapters.errors import ModelError
from sensorbench.harness.predict.events import alarm_events, label_events
from sensorbench.harness.predict.inputs import Part

if TYPE_CHECKING:
    from sensorbench.adapters.model import Model
    from sensorbench.harness.predict.pictures import Album

Answer = tuple[dict[str, str], pd.DataFrame]
"""The columns that name a recording, and some of its rows' answers or of its events."""


@dataclass(frozen=True)
class Events:
    """How rows are joined into periods; see `events`."""

    min_rows: int
    hold_rows: int
    album: "Album | None" = None
    """Receives a picture of each incident."""


class Recordings:
    """The recordings of one source that have not ended.

    A pipe does not say when one has ended. So beyond `most`, the one that was heard from longest
    ago is taken to have, which keeps the memory constant.
    """

    def __init__(
        self, model_of: Callable[[str], "Model"], events: Events | None, most: int
    ) -> None:
        self._model_of, self._events, self._most = model_of, events, most
        self._open: dict[tuple[str, ...], _Recording] = {}

    def answer(self, part: Part) -> Iterator[Answer]:
        """Yield the answers for these rows, or the events that they end."""
        key = tuple(part.names.values())
        if part.after_gap and key in self._open:
            yield from self._open.pop(key).close()
        recording = self._open.pop(key, None)
        recording = recording or _Recording(self._model_of(part.unit), part.names, self._events)
        self._open[key] = recording
        yield recording.answer(part)
        if part.is_last:
            yield from self._open.pop(key).close()
        elif len(self._open) > self._most:
            yield from self._open.pop(next(iter(self._open))).close()

    def close(self) -> Iterator[Answer]:
        """End them all, and yield the events that were still open."""
        for key in list(self._open):
            yield from self._open.pop(key).close()


class _Recording:
    def __init__(self, model: "Model", names: dict[str, str], events: Events | None) -> None:
        self._stream, self._names, self._seen = model.stream(), names, 0
        self._reports: deque[pd.DataFrame] = deque()
        self._events = self._pictures = None
        if events and events.album:
            self._pictures = events.album.follow(model, ", ".join(names.values()))
        if events and model.task == "detection":
            self._events = alarm_events(self._handed_over(), events.min_rows, events.hold_rows)
        elif events:
            self._events = label_events(self._handed_over(), events.min_rows)

    def answer(self, part: Part) -> Answer:
        try:
            report = self._stream.report(part.rows)
        except ModelError as error:
            raise ModelError(": ".join([*self._names.values(), str(error)])) from None
        first, self._seen = self._seen, self._seen + len(report)
        report.index = pd.RangeIndex(first, self._seen) if part.times is None else part.times
        if self._events is None:
            return self._names, report
        if self._pictures:
            self._pictures.add(part.rows, report)
        self._reports.append(report)
        return self._names, next(self._events)

    def close(self) -> Iterator[Answer]:
        if self._pictures:
            self._pictures.close()
        yield from ((self._names, table) for table in self._events or ())

    def _handed_over(self) -> Iterator[pd.DataFrame]:
        """Events are asked for once after each report. Where none waits, the recording is over."""
        while self._reports:
            yield self._reports.popleft()
