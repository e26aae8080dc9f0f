"""What every classifier shares: reading cases and labels, and naming its answers."""

import statistics
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import ClassifierTags

from sensorbench.adapters.arrays import Cases, Data, Ints, Rows
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.front_ends import FRONT_ENDS
from sensorbench.adapters.front_ends.base import FrontEnd, convert_all
from sensorbench.adapters.model import Model
from sensorbench.adapters.pipeline.encoding import LARGEST, Encoder
from sensorbench.adapters.pipeline.inputs import as_recordings
from sensorbench.adapters.storage.made_up import MadeUpRows


class Classifier(Model):
    """Gives one label to each recording.

    A subclass gives `fit_cases` and `predict_cases`. Users pass a list of recordings (DataFrames
    or (time, channel) arrays), a (case, channel, time) array, or for one channel (case, time).

    Parameters
    ----------
    front_end
        "outline", "speech", "pose" or "motion", where the recordings are contours, sound, joints or
        video frames.
    random_state
        The seed. One seed gives one model.

    Attributes
    ----------
    classes_ : (class,) array
        The training labels, sorted.

    Examples
    --------
    >>> import numpy as np
    >>> from sensorbench.adapters import Classifier
    >>> class NearestMean(Classifier):
    ...     def fit_cases(self, cases, classes):  # each case is (column, time)
    ...         means = np.array([case.mean() for case in cases])
    ...         self.means_ = np.bincount(classes, means) / np.bincount(classes)
    ...     def predict_cases(self, cases):
    ...         return np.array([np.abs(case.mean() - self.means_).argmin() for case in cases])
    >>> cases = np.random.default_rng(0).normal(size=(12, 2, 30))  # (case, channel, time)
    >>> cases[6:] += 3
    >>> labels = ["low"] * 6 + ["high"] * 6
    >>> NearestMean().fit(cases, labels).predict(cases[5:7]).tolist()
    ['low', 'high']
    """

    task: ClassVar[str] = "classification"

    front_end: str | None = None
    random_state: int = 0

    def fit_cases(self, cases: Cases, classes: Ints) -> None:
        """Learn from cases whose classes are numbered from 0. There may be only one class."""
        raise NotImplementedError

    def predict_cases(self, cases: Cases) -> Ints:
        """Return one class number per case, which depends on that case alone."""
        raise NotImplementedError

    def fit(self, cases: Data, labels: Data) -> Self:
        """Learn from recordings and their labels.

        Parameters
        ----------
        cases
            A list of recordings, each a DataFrame or a (time, channel) array; a (case, channel,
            time) array; or, for one channel, a (case, time) table.
        labels
            (case,): words or numbers.
        """
        labels = np.asarray(labels)
        cases = _unboxed(cases)
        if _is_table(cases) and (isinstance(cases, np.ndarray) or len(cases) == labels.size):
            cases = np.asarray(cases)[:, None, :]
        is_plain = _is_plain(cases)
        recordings: Any = cases.swapaxes(1, 2) if is_plain else as_recordings(cases)
        if labels.shape != (len(recordings),) or pd.isna(labels).any():
            raise ModelError(
                f"Give one label for each case: there are {len(recordings)} cases and "
                f"{np.count_nonzero(~pd.isna(labels))} labels."
            )
        encoder = _plain_encoder(cases) if is_plain else Encoder.fit(recordings, keep_constant=True)
        self.__dict__.pop("encoder_", None)  # If this fit fails, no mix of two fits may answer.
        lengths = cases.shape[2:] if is_plain else map(len, recordings)
        self.case_length_ = int(statistics.median(lengths))
        self.classes_, classes = np.unique(labels.tolist(), return_inverse=True)
        self.front_end_ = None
        if self.front_end is not None:
            self.require_one_of("front_end", *FRONT_ENDS)
            numbers = [encoder.channels.read(rows) for rows in recordings]
            self.front_end_ = FRONT_ENDS[self.front_end].fit(encoder.channels, numbers)
        self.fit_cases(_encode(encoder, self.front_end_, cases, is_plain), classes)
        self.encoder_ = encoder
        return self

    def predict(self, cases: Data) -> NDArray[Any]:
        """Return one label per recording.

        Parameters
        ----------
        cases
            As for `fit`, or a single recording. Lengths may differ from those in training.

        Returns
        -------
        (case,) labels from `classes_`.
        """
        self.require_fitted()
        cases = _unboxed(cases)
        if self._has_case_per_row(cases):
            cases = np.asarray(cases)[:, None, :]
        encoded = _encode(self.encoder_, self.front_end_, cases, _is_plain(cases))
        labels: NDArray[Any] = self.classes_[self.predict_cases(encoded) if len(encoded) else []]
        return labels

    def score(self, cases: Data, labels: Data) -> float:
        """Return the accuracy.

        Parameters
        ----------
        cases, labels
            As for `fit`.
        """
        return float(np.mean(self.predict(cases) == np.asarray(labels)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def made_up_rows(self) -> MadeUpRows:
        return MadeUpRows.varied(self.encoder_, self.case_length_, most=12)

    def answer(self, recordings: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.DataFrame({"label": self.predict(recordings).astype(str)})

    def _has_case_per_row(self, cases: Any) -> bool:
        """Tell (case, time) from the (time, channel) of a single recording."""
        channels = self.encoder_.channels
        if len(channels.names) > 1 or not _is_table(cases):
            return False
        if channels.named and isinstance(cases, pd.DataFrame):
            return False
        return np.shape(cases)[1] > 1 or self.case_length_ == 1


def _unboxed(cases: Any) -> Any:
    """Return a list in place of a Series or an object array of recordings."""
    if isinstance(cases, pd.Series | np.ndarray) and cases.ndim == 1 and cases.dtype == object:
        return list(cases)
    return cases


def _is_table(cases: Any) -> bool:
    """Tell whether this is a 2-D array, a DataFrame, or equally long lists of plain values."""
    if isinstance(cases, list):
        are_rows = all(isinstance(row, list) and row and np.isscalar(row[0]) for row in cases)
        return are_rows and len(set(map(len, cases))) == 1
    return getattr(cases, "ndim", 0) == 2


def _plain_encoder(cases: NDArray[Any]) -> Encoder:
    """Plain numbers have no words or gaps to learn, so their means and a rough spread will do."""
    typical = np.einsum("ijk->j", cases, dtype=float) * (cases.shape[1] / cases.size)
    sample = cases[:: len(cases) // 4 + 1] - typical[:, None]
    spread = np.sqrt(np.einsum("ijk,ijk->j", sample, sample) * (cases.shape[1] / sample.size))
    return Encoder.plain(typical, spread)


def _encode(encoder: Encoder, front_end: FrontEnd | None, cases: Any, is_plain: bool) -> Cases:
    names, words = encoder.channels.names, encoder.channels.words
    if is_plain and front_end is None and cases.shape[1] == len(names) and not words:
        return np.ascontiguousarray(cases, np.float64)
    recordings: list[Rows] = as_recordings(cases)
    for number, rows in enumerate(recordings):
        if not len(rows):
            raise ModelError(f"Case {number} has no rows.")
    series = (
        convert_all(front_end, [encoder.channels.read(rows) for rows in recordings])
        if front_end
        else map(encoder.encode, recordings)
    )
    encoded = [np.ascontiguousarray(rows.T) for rows in series]
    return np.stack(encoded) if len({case.shape for case in encoded}) == 1 else encoded


def _is_plain(cases: Any) -> bool:
    """Tell whether the cases are one array of finite numbers."""
    return bool(
        type(cases) is np.ndarray
        and cases.ndim == 3
        and cases.size
        and cases.dtype.kind in "iuf"
        and (cases.dtype.kind != "f" or float(np.vdot(cases, cases)) <= LARGEST**2)
    )
