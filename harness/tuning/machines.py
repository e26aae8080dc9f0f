"""What a detector is given of one machine: its normal rows, and the settings that apply to it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import runs_of
from sensorbench.adapters.conditioning.running import split_condition
from sensorbench.adapters.conditioning.training import BESIDE_FAULT
from sensorbench.datasets.records import Dataset, Recording


def normal_rows(recordings: Sequence[Recording]) -> Iterator[pd.DataFrame]:
    """Yield the stretches that are not labelled anomalous, marked where they adjoin a fault.

    A label seldom ends just where its fault does, and a day's file ends at midnight.
    """
    for place, recording in enumerate(recordings):
        earlier, later = recordings[max(place - 1, 0) : place], recordings[place + 1 : place + 2]
        opens = any(_is_faulty(each)[-1:].any() and _runs_into(each, recording) for each in earlier)
        closes = any(_is_faulty(each)[:1].any() and _runs_into(recording, each) for each in later)
        faulty = np.r_[opens, _is_faulty(recording), closes]
        if not faulty.any():
            yield recording.timed_rows
            continue
        for start, stop in runs_of(~faulty[1:-1]):
            rows = recording.cut(start, stop).timed_rows
            rows.attrs[BESIDE_FAULT] = bool(faulty[start]), bool(faulty[stop + 1])
            yield rows


def lacks(dataset: Dataset, recordings: Sequence[Recording], name: str) -> bool:
    """Tell whether only other machines of the fleet have this sensor. A misspelt one is not so."""
    key = str(name).casefold()
    has_it = key in (own.casefold() for own in recordings[0].rows.columns)
    return not has_it and key in (other.casefold() for other in dataset.channels)


def own_running(
    running: str | None, dataset: Dataset, recordings: Sequence[Recording]
) -> str | None:
    """Return the condition, unless this machine lacks its sensor and so counts as always on."""
    if not isinstance(running, str):
        return running
    name = split_condition(running, recordings[0].rows.columns)[0]
    return None if lacks(dataset, recordings, name) else running


def own_direction(
    direction: Mapping[str, str] | None, dataset: Dataset, recordings: Sequence[Recording]
) -> Mapping[str, str] | None:
    """Return the directions of the sensors that this machine has."""
    if not isinstance(direction, Mapping):
        return direction
    return {name: way for name, way in direction.items() if not lacks(dataset, recordings, name)}


def _is_faulty(recording: Recording) -> np.ndarray:
    labels = recording.labels
    return np.zeros(len(recording), np.bool_) if labels is None else labels != 0


def _runs_into(first: Recording, second: Recording) -> bool:
    """Tell whether no more time lies between two recordings than between rows within them."""
    if first.times is None or second.times is None or not (len(first) and len(second)):
        return False
    longest = max(np.diff(each).max(initial=0) for each in (first.times, second.times))
    return bool(0 <= second.times[0] - first.times[-1] <= 2 * longest)
