"""What every loader returns: recordings, grouped into units, grouped into a dataset."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from yaml.representer import SafeRepresenter


class Task(StrEnum):
    """What a model is asked. Each equals its name in lower case, as files and users write it."""

    DETECTION = auto()
    """A score and an alarm for each row."""
    CLASSIFICATION = auto()
    """A label for each recording."""
    LABELLING = auto()
    """A label for each row."""

    __repr__ = str.__repr__  # Stored digests hash it.


SafeRepresenter.add_representer(Task, lambda dumper, task: dumper.represent_str(task.value))


@dataclass(frozen=True)
class Fault:
    """A labelled period of one recording.

    Parameters
    ----------
    start, stop : int
        Its rows, half-open and counting from 0.
    kind : str
        What went wrong, such as `leak`.
    channels : tuple of str
        The channels that it acts on, where they are known.

    Examples
    --------
    >>> fault = Fault(40, 55, "leak", ("pressure",))
    >>> fault.stop - fault.start
    15
    """

    start: int
    stop: int
    kind: str
    channels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Recording:
    """One unbroken stretch of rows, oldest first.

    Parameters
    ----------
    name : str
        Usually its file's name.
    rows : DataFrame of shape (n_rows, n_channels)
        Channels only, with unique text names and a default index. Gaps are NaN; words stay words.
    times : ndarray of shape (n_rows,), optional
        Seconds; since 1970 where the file has dates.
    labels : ndarray of shape (n_rows,), optional
        0 or 1 for detection, a class name for labelling.
    label : str, optional
        The class of the whole recording, for classification.
    group : str, optional
        Recordings of one group (a person, a run) stay on one side of every split.
    faults : tuple of Fault
        The anomalous periods whose kind is known.
    machine : str, optional
        In a user's fleet: the name of its unit.

    Examples
    --------
    >>> rows = pd.DataFrame({"flow": [1.0, 1.1, 9.0, 1.2]})
    >>> run = Recording("run", rows, times=np.arange(4) * 0.5, labels=np.array([0, 0, 1, 0]))
    >>> [len(stretch) for stretch in run.normal_stretches()]
    [2, 1]
    >>> run.cut(1, 3).timed_rows.index.total_seconds().tolist()
    [0.5, 1.0]
    """

    name: str
    rows: pd.DataFrame
    times: NDArray[np.float64] | None = None
    labels: NDArray[Any] | None = None
    label: str | None = None
    group: str | None = None
    faults: tuple[Fault, ...] = ()
    machine: str | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def timed_rows(self) -> pd.DataFrame:
        """The rows under a `TimedeltaIndex` of their times; without times, the rows as they are."""
        return self.rows if self.times is None else self.rows.set_axis(time_index(self.times))

    def cut(self, start: int, stop: int) -> "Recording":
        """Return rows `start` to `stop` as a recording of their own."""
        return replace(
            self,
            rows=self.rows.iloc[start:stop].reset_index(drop=True),
            times=None if self.times is None else self.times[start:stop],
            labels=None if self.labels is None else self.labels[start:stop],
            faults=tuple(
                replace(
                    fault, start=max(fault.start - start, 0), stop=min(fault.stop, stop) - start
                )
                for fault in self.faults
                if fault.start < stop and fault.stop > start
            ),
        )

    def normal_stretches(self) -> list["Recording"]:
        """Return the unbroken stretches that are not labelled anomalous."""
        if self.labels is None or not self.labels.any():
            return [self]
        return [self.cut(start, stop) for start, stop in periods(self.labels == 0)]


@dataclass(frozen=True, eq=False)
class Unit:
    """Recordings that share one fitted model.

    A detector leaves out the training rows that are labelled anomalous. Where a published
    protocol keeps them, the loader gives the training recordings no labels.

    Parameters
    ----------
    name : str
        The machine, series or experiment.
    train, test : tuple of Recording
        What the model is fitted on, and measured on. All have the same channels.
    validation : tuple of Recording
        Labelled recordings for tuning, if there are any.

    Examples
    --------
    >>> run = Recording("run", pd.DataFrame({"flow": np.arange(100.0)}))
    >>> unit = Unit("pump", train=(run.cut(0, 75),), test=(run.cut(75, 100),))
    >>> len(unit.test[0])
    25
    """

    name: str
    train: tuple[Recording, ...]
    test: tuple[Recording, ...]
    validation: tuple[Recording, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """A task, and the units that models are measured on.

    Parameters
    ----------
    name : str
        As reports show it.
    task : {"detection", "classification", "labelling"}
        What a model has to tell.
    units : tuple of Unit
        Each gets a fitted model of its own.
    credit, terms : str
        Whose data it is, and on what terms.
    simulated : bool
        Whether a program made the data.
    max_buffer : int, optional
        VUS-PR's largest buffer, where the dataset sets one.
    horizon : int
        For labelling: how many rows ahead the label is to be told.
    front_end : str, optional
        The step that a model puts first, where the recordings are sound, outlines or poses.
    notes : tuple of str
        Lines that tell the user how the files were read.
    reading : dict
        What a model needs to read new files as these were read.
    running : str, optional
        For detection: when the machine is on, such as `speed > 100`. Detectors parse it.
    direction : dict of str to {"up", "down"}
        For detection: the channels on which only a rise, or only a fall, is a fault.
    inputs : tuple of str
        For detection: the channels that are given to the machine, such as its speed or recipe.

    Examples
    --------
    >>> run = Recording("run", pd.DataFrame({"flow": [1.0, 2.0], "valve": ["open", "shut"]}))
    >>> Dataset("plant", "detection", (Unit("pump", (run,), (run,)),)).channels
    ['flow', 'valve']
    """

    name: str
    task: Task
    units: tuple[Unit, ...]
    credit: str = ""
    terms: str = ""
    simulated: bool = False
    max_buffer: int | None = None
    horizon: int = 0
    front_end: str | None = None
    notes: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)
    running: str | None = None
    direction: dict[str, str] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", Task(self.task))

    @property
    def channels(self) -> list[str]:
        """The channels of all units, in the order in which they first appear."""
        return list(
            dict.fromkeys(name for unit in self.units for name in unit.train[0].rows.columns)
        )

    @cached_property
    def nbytes(self) -> int:
        """The memory that its readings take, at 8 bytes each."""
        parts = (part for unit in self.units for part in (unit.train, unit.test, unit.validation))
        return 8 * sum(int(recording.rows.size) for part in parts for recording in part)

    @cached_property
    def digest(self) -> str:
        """A hash of every cell, label and split, short enough for MLflow."""
        digest = hashlib.sha256(
            repr((self.task, self.max_buffer, self.horizon, self.front_end)).encode()
        )
        if self.running or self.direction:
            digest.update(repr((self.running, sorted(self.direction.items()))).encode())
        if self.inputs:
            digest.update(repr(sorted(self.inputs)).encode())
        for unit in self.units:
            digest.update(repr((unit.name, len(unit.train), len(unit.test))).encode())
            for recording in (*unit.train, *unit.test, *unit.validation):
                for part in _content(recording):
                    digest.update(part)
        return digest.hexdigest()[:32]


def time_index(seconds: NDArray[np.float64]) -> pd.TimedeltaIndex:
    """Return seconds as an index, in microseconds: a float holds a date no finer than that."""
    return pd.TimedeltaIndex(np.round(seconds * 1e6).clip(-9e18, 9e18).astype("timedelta64[us]"))


def periods(mask: NDArray[Any]) -> NDArray[np.int64]:
    """Return the runs of true values as (start, stop) pairs, half-open."""
    edges = np.diff(mask.astype(bool), prepend=False, append=False)
    return np.flatnonzero(edges).reshape(-1, 2)


def equal_runs(values: NDArray[Any]) -> Iterator[tuple[int, int]]:
    """Yield the (start, stop) of each run of equal values."""
    return pairwise([0, *np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)])


def _content(recording: Recording) -> Iterator[bytes]:
    rows = recording.rows
    yield repr((list(rows), len(rows), recording.label, recording.group, recording.faults)).encode()
    columns = (rows[name].to_numpy() for name in rows.columns)
    for values in (*columns, recording.times, recording.labels):
        if values is None:
            yield b"none"
        elif values.dtype.kind in "biuf":
            yield values.astype(np.float64, copy=False).tobytes()
        else:
            yield pd.util.hash_array(values.astype(object)).tobytes()
