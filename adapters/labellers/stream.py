"""Labelling a recording as it arrives. A whole one is labelled this way too, so both agree."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Data, Floats, Ints
from sensorbench.adapters.front_ends.base import FrontEnd
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS, as_rows
from sensorbench.adapters.pipeline.windows import Windows, pad_start


class LabelsWindows(Protocol):
    """What a stream needs of a fitted `Labeller`."""

    step: int
    encoder_: Encoder
    front_end_: FrontEnd | None
    classes_: NDArray[Any]

    @property
    def span(self) -> int: ...
    def predict_windows(self, windows: Windows) -> Ints: ...


class LabelStream:
    """Keeps the latest answer, and the earlier rows that the next one depends on.

    Parameters
    ----------
    labeller
        A fitted labeller. `labeller.stream()` is the usual way to start.
    first_row
        The place in its recording of the first row that will be sent.

    Examples
    --------
    >>> import numpy as np
    >>> from sensorbench.adapters import labeller
    >>> rows = np.repeat([[0.0], [5.0]], 50, axis=0)  # (time, channel)
    >>> labels = ["rest"] * 50 + ["walk"] * 50
    >>> stream = labeller("dtw", window=4, step=1).fit(rows, labels).stream()
    >>> stream.update(rows[:2]).tolist(), stream.update([5.0]).tolist()
    (['rest', 'rest'], ['walk'])
    """

    def __init__(self, labeller: LabelsWindows, first_row: int) -> None:
        self._labeller = labeller
        self._carry = labeller.encoder_.start()
        self._first_row = self._next_row = first_row % labeller.step
        self._rows: Floats | None = None
        self._answer = 0
        self._inputs = np.empty((0, len(labeller.encoder_.channels.names)))

    def update(self, rows: Data) -> NDArray[Any]:
        """Return the labels of the new rows.

        Parameters
        ----------
        rows
            A DataFrame, a (time, channel) array, or one row as a list, a Series or a dict.

        Returns
        -------
        (time,) labels.
        """
        channels = self._labeller.encoder_.channels
        # Reading every cell first means that bad input leaves the stream as it was.
        numbers = channels.read(as_rows(rows, channels.names))
        classes = np.empty(len(numbers), np.int64)
        size = max(CHUNK_CELLS // len(channels.names), 1)
        for start in range(0, len(numbers), size):
            classes[start : start + size] = self._label(numbers[start : start + size])
        labels: NDArray[Any] = self._labeller.classes_[classes]
        return labels

    def report(self, rows: Data) -> pd.DataFrame:
        """Return the new rows' `label`, and `ready`: 0 where it comes from too few rows.

        Parameters
        ----------
        rows
            As for `update`.
        """
        labeller, before = self._labeller, self._next_row
        rows = as_rows(rows, labeller.encoder_.channels.names)
        labels = self.update(rows)
        answered_at = np.arange(before, self._next_row) // labeller.step * labeller.step
        seen = np.maximum(answered_at - self._first_row, 0) + 1
        needed = labeller.span + (labeller.front_end_.context if labeller.front_end_ else 0)
        columns = {"label": labels, "ready": (seen >= needed).astype(np.int64)}
        return pd.DataFrame(columns, getattr(rows, "index", None))

    def _label(self, numbers: Floats) -> Ints:
        labeller, context = self._labeller, self._labeller.span - 1
        if front_end := labeller.front_end_:
            inputs = np.concatenate([self._inputs, numbers])
            new = front_end(inputs)[len(self._inputs) :]
            self._inputs = inputs[-front_end.context :].copy()
        else:
            new, _ = labeller.encoder_.encode_numbers(numbers, self._carry)
        due = (self._next_row + np.arange(len(new))) % labeller.step == 0
        if self._rows is None:
            rows = pad_start(new, context)
            due[0] = True  # There is no answer yet to carry forward.
        else:
            rows = np.concatenate([self._rows, new])
        windows = Windows(rows, context + np.flatnonzero(due), labeller.span)
        fresh = [labeller.predict_windows(batch) for batch in windows.batches()]
        answers: Ints = np.concatenate([[self._answer], *fresh])
        self._rows, self._answer = rows[len(new) :].copy(), int(answers[-1])
        self._next_row += len(new)
        return answers.take(np.cumsum(due))
