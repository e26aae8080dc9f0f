"""Answering for many recordings at once, each through a stream of its own."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import pandas as pd

from sensorbench.adapters.alarms.incidents import Incident, IncidentLog, incident_table
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError
from sensorbench.harness.predict.inputs import Part
from sensorbench.harness.predict.label_periods import label_events

if TYPE_CHECKING:
    from sensorbench.adapters.detectors.base import Detector
    from sensorbench.adapters.model import Model
    from sensorbench.harness.predict.pictures import Album

Answer = tuple[dict[str, str], pd.DataFrame]
"""The columns that name a recording, and some of its rows' answers or of its events."""


@dataclass(frozen=True)
class Events:
    """How rows are joined into periods."""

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
        self._open: dict[tuple[str, ...], _Recording | _Incidents] = {}

    def answer(self, part: Part) -> Iterator[Answer]:
        """Yield the answers for these rows, or the events that they end."""
        key = tuple(part.names.values())
        if part.after_gap and key in self._open:
            yield from self._open.pop(key).close()
        recording = self._open.pop(key, None)
        self._open[key] = recording = recording or self._begin(part)
        try:
            answer = recording.answer(part)
        except ModelError as error:
            raise ModelError(": ".join([*key, str(error)])) from None
        yield answer
        if part.is_last:
            yield from self._open.pop(key).close()
        elif len(self._open) > self._most:
            yield from self._open.pop(next(iter(self._open))).close()

    def close(self) -> Iterator[Answer]:
        """End them all, and yield the events that were still open."""
        for key in list(self._open):
            yield from self._open.pop(key).close()

    def _begin(self, part: Part) -> "_Recording | _Incidents":
        model = self._model_of(part.unit)
        if self._events and model.task == Task.DETECTION:
            return _Incidents(cast("Detector", model), part.names, self._events)
        return _Recording(model, part.names, self._events)


class _Recording:
    """Answers row by row or, with `events`, for the periods of a labeller."""

    def __init__(self, model: "Model", names: dict[str, str], events: Events | None) -> None:
        self._stream, self._names, self._seen = model.stream(), names, 0
        self._reports: deque[pd.DataFrame] = deque()
        self._periods = label_events(self._handed_over(), events.min_rows) if events else None
        if events and events.album:
            raise UsageError(f"--pictures is for detectors, and this model is for {model.task}.")

    def answer(self, part: Part) -> Answer:
        report = self._stream.report(part.rows)
        first, self._seen = self._seen, self._seen + len(report)
        report.index = _labels(part, first)
        if self._periods is None:
            return self._names, report
        self._reports.append(report)
        return self._names, next(self._periods)

    def close(self) -> Iterator[Answer]:
        yield from ((self._names, table) for table in self._periods or ())

    def _handed_over(self) -> Iterator[pd.DataFrame]:
        """Events are asked for once after each report. Where none waits, the recording is over."""
        while self._reports:
            yield self._reports.popleft()


class _Incidents:
    """Answers with a detector's incidents, each when it has ended."""

    def __init__(self, model: "Detector", names: dict[str, str], events: Events) -> None:
        self._stream, self._log = model.stream(hold_rows=events.hold_rows), IncidentLog()
        self._names, self._min_rows = names, events.min_rows
        self._pictures = events.album and events.album.follow(model, ", ".join(names.values()))

    def answer(self, part: Part) -> Answer:
        labels, answers = _labels(part, self._log.rows), self._stream.answers(part.rows)
        ended = self._kept(self._log.follow(labels, answers))
        if self._pictures:
            self._pictures.add(part.rows, answers.report(self._stream.channels, labels), ended)
        return self._names, incident_table(ended)

    def close(self) -> Iterator[Answer]:
        ended = self._kept(self._log.finish())
        if self._pictures:
            self._pictures.close(ended)
        yield self._names, incident_table(ended)

    def _kept(self, incidents: list[Incident]) -> list[Incident]:
        return [each for each in incidents if each.causes.total() >= self._min_rows]


def _labels(part: Part, first: int) -> pd.Index:
    return pd.RangeIndex(first, first + len(part.rows)) if part.times is None else part.times
