"""What every labeller shares.

encode -> trailing window, once every `step` rows -> the model's answer -> carried forward
"""

import math
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Data, Ints, Rows
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.front_ends import CAUSAL
from sensorbench.adapters.labellers.stream import LabelStream
from sensorbench.adapters.model import Model, require_whole
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.inputs import as_recordings
from sensorbench.adapters.pipeline.windows import Windows, pad_start
from sensorbench.adapters.storage.made_up import MadeUpRows

UNLABELLED = -1
MAX_CLASSES = 1000
LONGEST = 10_000
"""The most rows that one answer may look at."""


class Labeller(Model):
    """Gives every row a label, from that row and earlier ones.

    It answers at rows 0, `step`, 2 * `step`, ... of a recording, and the rows between repeat the
    latest answer. With a `horizon`, the answer at row t is for row t + `horizon`.

    A subclass gives `fit_windows` and `predict_windows`. Methods take one recording (a DataFrame
    or a (time, channel) array) or a list of them, and answer for all the rows in order.

    Parameters
    ----------
    window
        How many rows a window has. It takes its last row's label.
    step
        Rows from one answer to the next.
    horizon
        How many rows ahead the answer is for. 0 tells the current label.
    repeat_current
        Prediction's trivial baseline: tell the current label, whatever the horizon.
    front_end
        `pose` or `motion`, where the rows are joints or video frames.
    random_state
        The seed. One seed gives one model.

    Attributes
    ----------
    classes_ : (class,) array
        The training labels, sorted.

    Examples
    --------
    >>> import numpy as np
    >>> from sensorbench.adapters import Labeller
    >>> class Loud(Labeller):
    ...     def fit_windows(self, windows, targets, encoder):
    ...         self.limit_ = windows.rows.mean()
    ...     def predict_windows(self, windows):  # blocks() is (window, time, column)
    ...         return (windows.blocks().mean(axis=(1, 2)) > self.limit_).astype(int)
    >>> rows = np.repeat([[0.0], [5.0]], 50, axis=0)  # (time, channel)
    >>> labels = ["rest"] * 50 + ["walk"] * 50
    >>> Loud(window=1, step=1).fit(rows, labels).score(rows, labels)
    1.0
    """

    task: ClassVar[str] = "labelling"

    window: int = 24
    step: int = 12
    horizon: int = 0
    repeat_current: bool = False
    front_end: str | None = None
    random_state: int = 0

    def fit_windows(self, windows: Windows, targets: Ints, encoder: Encoder) -> None:
        """Learn from one window of `span` rows for each labelled row.

        `targets` holds the class number to be told at each of `windows.rows`, or `UNLABELLED`.
        There may be only one class. `encoder` tells which channel is behind each column.
        """
        raise NotImplementedError

    def predict_windows(self, windows: Windows) -> Ints:
        """Return one class number per window, which depends on that window alone."""
        raise NotImplementedError

    @property
    def span(self) -> int:
        """How many rows one answer looks at."""
        return self.window

    @property
    def context_rows(self) -> int:
        """How many earlier rows can bear on a row's label, rounded up to whole steps."""
        self.require_fitted()
        before = self.front_end_.context if self.front_end_ else int(self.encoder_.patience.max())
        reach = self.span - 1 + self.step - 1 + before
        return math.ceil(reach / self.step) * self.step

    def check_parameters(self) -> None:
        """Refuse bad parameters before any work is done."""
        self.require_count("window", "step")
        if self.front_end is not None:
            self.require_one_of("front_end", *CAUSAL)
        self.require_count("horizon", "random_state", least=0)
        if self.span > LONGEST:
            raise ModelError(
                f"One answer can look at {LONGEST:,} rows at most. Shorten the window."
            )

    def fit(self, recordings: Data, labels: Data) -> Self:
        """Learn from recordings and an array of labels for each. Empty labels teach nothing.

        Parameters
        ----------
        recordings
            A DataFrame or a (time, channel) array, or a list of such recordings.
        labels
            (time,) words or numbers, or a list with such an array for each recording.
        """
        self.check_parameters()
        parts = as_recordings(recordings)
        pairs = [pair for pair in zip(parts, _per_row(labels, parts), strict=True) if len(pair[0])]
        inputs = Encoder.fit([rows for rows, _ in pairs], keep_constant=True)
        encoder, front_end = inputs, None
        if self.front_end is not None:
            front_end = CAUSAL[self.front_end].fit(inputs.channels, [])
            pairs = [(front_end(inputs.channels.read(rows)), names) for rows, names in pairs]
            encoder = Encoder.fit([rows for rows, _ in pairs], keep_constant=True)

        ahead = 0 if self.repeat_current else self.horizon
        # Padded as in a stream, so training sees how recordings begin, and a gap parts their ends.
        padding = self.span
        rows = np.concatenate([pad_start(encoder.encode(rows), padding) for rows, _ in pairs])
        told = np.concatenate([_shifted(names, ahead, padding) for _, names in pairs])
        classes, targets = _number(told)
        if not len(classes):
            raise ModelError(
                f"No training row has a label {ahead} rows ahead of it. Give labels, longer "
                "recordings or a shorter horizon."
            )
        self.__dict__.pop("encoder_", None)  # If this fit fails, no mix of two fits may answer.
        self.classes_ = classes
        windows = Windows(rows, np.flatnonzero(targets != UNLABELLED), self.span)
        self.fit_windows(windows, targets, encoder)
        self.front_end_, self.encoder_ = front_end, inputs
        return self

    def stream(self, first_row: int = 0) -> LabelStream:
        """Start a recording whose rows arrive bit by bit.

        Parameters
        ----------
        first_row
            To join a recording part of the way through, the place of the first row that will be
            sent. After `context_rows` rows, the labels are those of the whole recording.
        """
        self.require_fitted()
        require_whole("first_row", first_row, 0)
        return LabelStream(self, first_row)

    def predict(self, rows: Data) -> NDArray[Any]:
        """Return one label per row.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        (time,) labels from `classes_`.
        """
        return np.concatenate([self.stream().update(part) for part in as_recordings(rows)])

    def score(self, rows: Data, labels: Data) -> float:
        """Return the accuracy on the rows that have a label `horizon` rows ahead of them.

        Parameters
        ----------
        rows, labels
            As for `fit`.
        """
        recordings = as_recordings(rows)
        ahead = [_shifted(part, self.horizon, 0) for part in _per_row(labels, recordings)]
        classes, truth = _number(np.concatenate(ahead))
        known = truth != UNLABELLED
        if not known.any():
            raise ModelError("No row has a label to compare with. Give labelled rows.")
        return float(np.mean(self.predict(recordings)[known] == classes[truth[known]]))

    def made_up_rows(self) -> MadeUpRows:
        return MadeUpRows.varied(self.encoder_, min(self.span + 2 * self.step, 96), most=4)

    def answer(self, recordings: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.DataFrame({"label": self.predict(recordings).astype(str)})


def _per_row(labels: Any, recordings: list[Rows]) -> list[NDArray[Any]]:
    """Return each recording's labels, or refuse labels that do not match the rows."""
    is_nested = np.iterable(labels) and np.ndim(next(iter(labels), 0)) > 0
    parts = [np.asarray(part, object) for part in (labels if is_nested else [labels])]
    if len(parts) != len(recordings):
        raise ModelError(
            f"Give one array of labels for each recording: there are {len(recordings)} "
            f"recordings and {len(parts)} arrays."
        )
    for number, (part, rows) in enumerate(zip(parts, recordings, strict=True)):
        if part.shape != (len(rows),):
            raise ModelError(
                f"Give one label for each row: recording {number} has {len(rows)} rows, and its "
                f"labels have shape {part.shape}."
            )
    return parts


def _shifted(labels: NDArray[Any], ahead: int, padding: int) -> NDArray[Any]:
    """Return what is to be told at each row of a padded recording, None where nothing is known."""
    told = np.full(padding + len(labels), None, object)
    told[padding : padding + len(labels[ahead:])] = labels[ahead:]
    return told


def _number(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Return the sorted classes, and each label's place among them."""
    codes, distinct = pd.factorize(np.where(pd.isna(labels), "", labels))
    named = distinct != ""
    classes, places = np.unique(distinct[named].tolist(), return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise ModelError(
            f"The labels hold {len(classes)} classes, and the most is {MAX_CLASSES}. "
            "Is this a column of measurements?"
        )
    numbers = np.full(len(distinct), UNLABELLED)
    numbers[named] = places
    return classes, numbers[codes]
