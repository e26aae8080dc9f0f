"""A stored model's answers as CSV, each written as soon as it is known."""

import csv
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.errors import ModelError
from sensorbench.datasets import DataError
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError
from sensorbench.harness.false_alarms import Asked
from sensorbench.harness.predict.inputs import OPEN_RECORDINGS, Part, Reader, Round
from sensorbench.harness.predict.model_uri import open_model
from sensorbench.harness.predict.streams import Answer, Recordings
from sensorbench.harness.predict.streams import Events as Events
from sensorbench.harness.text import spreadsheet_safe

if TYPE_CHECKING:
    from sensorbench.adapters.model import Model

CASES_AT_ONCE = 256


def predict(
    uri: str,
    sources: Sequence[str],
    out: TextIO,
    settings: Settings | None = None,
    unit: str | None = None,
    asked: Asked | None = None,
    events: Events | None = None,
) -> None:
    """Write the model's answers for the files, or for `-`, which is standard input.

    `asked` takes the place of a detector's own false-alarm rate or budget.
    """
    with tempfile.TemporaryDirectory() as scratch:
        bundle = open_model(uri, Path(scratch))
        manifest, task = bundle.manifest, bundle.manifest.task
        reader = Reader(manifest, unit, settings, Path(scratch))
        if events and task == Task.CLASSIFICATION:
            raise UsageError("--events needs an answer per row, and this model labels recordings.")
        if asked is not None and task != Task.DETECTION:
            option = "--false-alarms" if isinstance(asked, str) else "--false-alarm-rate"
            raise UsageError(f"{option} is for detectors, and this model is for {task}.")

        @cache
        def model_of(name: str) -> "Model":
            model = bundle.load(manifest.unit(name), asked)
            if asked is not None:
                _check_request(model)
            return model

        # What is wrong with the model or the options is said before a pipe's first row comes.
        model_of(manifest.unit(unit).name if unit else manifest.units[0].name)
        writer, names_files = _Writer(out), len(sources) > 1
        inputs = (reader.read(each, {"file": each} if names_files else {}) for each in sources)
        if task == Task.CLASSIFICATION:
            _classify(model_of, chain.from_iterable(inputs), writer)
        else:
            recordings = Recordings(model_of, events, len(manifest.units) + OPEN_RECORDINGS)
            for rounds in inputs:
                _follow(recordings, rounds, writer, keeps_rows=not events)


def _check_request(detector: Any) -> None:
    """Refuse a rate or budget that the detector cannot keep, and say if it cannot vouch for it."""
    detector.check_parameters()
    for note in detector.notes():
        if note not in detector.notes_:
            print(note, file=sys.stderr)


class _Writer:
    """Writes tables as one CSV file, under the first one's header."""

    def __init__(self, out: TextIO) -> None:
        self._out, self._rows = out, csv.writer(out, lineterminator="\n")
        self._header: list[str] = []

    def write(self, answers: Sequence[Answer], order: NDArray[np.intp] | None = None) -> None:
        """Write each table after the columns of its names, and after its index if that has a name.

        `order` is that of all their rows together.
        """
        if not answers:
            return
        columns: list[list[Any]] = []
        for names, table in answers:
            own = [(name, [text] * len(table)) for name, text in names.items()]
            if table.index.name is not None:
                own.append((str(table.index.name), table.index.tolist()))
            own += [(str(name), cells.tolist()) for name, cells in table.items()]
            self._require_header([name for name, _ in own], names.get("file"))
            columns = columns or [[] for _ in own]
            for column, (_, cells) in zip(columns, own, strict=True):
                column += cells
        rows: Iterable[Any] = zip(*map(_safe, columns), strict=True)
        if order is not None:
            rows = map(list(rows).__getitem__, order.tolist())
        self._rows.writerows(rows)
        self._out.flush()

    def _require_header(self, header: list[str], file: str | None) -> None:
        if not self._header:
            self._header = header
            self._rows.writerow(_safe(header))
        elif len(header) != len(self._header):
            raise UsageError(
                f"{file or 'The next rows'} would give the columns {', '.join(header)}, unlike "
                "what came before. Run it on its own."
            )


def _safe(cells: list[Any]) -> list[Any]:
    # Text that starts with a letter or a digit is no formula, and that is quick to see.
    is_text = cells and isinstance(cells[0], str)
    words = set(cells) if is_text else set()
    if all(word.isprintable() and (word[:1] or "a").isalnum() for word in words):
        return cells
    return list(spreadsheet_safe(pd.DataFrame({"cell": cells}))["cell"])


def _classify(model_of: Callable[[str], "Model"], rounds: Iterator[Round], writer: _Writer) -> None:
    cases = _cases(part for each in rounds for part in each.parts)
    for unit, own in groupby(cases, attrgetter("unit")):
        while some := list(islice(own, CASES_AT_ONCE)):
            labels = model_of(unit).predict([case.rows for case in some])
            for case, label in zip(some, labels, strict=True):
                writer.write([(case.names, pd.DataFrame({"label": [label]}))])


def _cases(parts: Iterator[Part]) -> Iterator[Part]:
    """Yield whole recordings."""
    rows = []
    for part in parts:
        rows.append(part.rows)
        if part.is_last:
            yield replace(part, rows=pd.concat(rows))
            rows = []


def _follow(
    recordings: Recordings, rounds: Iterator[Round], writer: _Writer, keeps_rows: bool
) -> None:
    """Answer for one source. If it breaks off, the periods that were open are still written."""
    try:
        for each in rounds:
            answers = [answer for part in each.parts for answer in recordings.answer(part)]
            writer.write(answers, each.order if keeps_rows else None)
    except (DataError, ModelError, KeyboardInterrupt):
        writer.write([(names, table) for names, table in recordings.close() if len(table)])
        raise
    writer.write(list(recordings.close()))
