"""Made-up faults in normal data, by which a detector is judged where there are no labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Flags
from sensorbench.adapters.conditioning.running import Running
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.channels import Channels
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.records import Fault, Recording

KINDS = ("shift", "stuck", "spike", "broken correlation", "drift", "noise", "delay")
_ADDED = ("shift", "spike", "drift", "noise")
"""The others rearrange a channel's own readings."""
_SIGNS = {"up": 1, "down": -1}
MAX_COPIES = 7


@dataclass(frozen=True)
class Mix:
    """Which faults to inject."""

    kinds: tuple[str, ...]
    """Taken in turn."""
    least_size: float
    """In standard deviations of the channel. The largest is four times this."""
    channel_share: float
    """A fault touches up to this share of the channels, or two."""
    longest_rearranged: int
    slot: int = 150
    """Each stretch of about this many rows gets one fault."""
    shortest: int = 4
    longest: float = math.inf
    """A fault also leaves most of its slot normal."""


EVIDENT = Mix(KINDS, 1.0, 1 / 8, 150)
"""Stands in for the labels of a test that has none."""
SUBTLE = Mix(("shift", "drift", "noise", "shift", *KINDS, "shift", "drift", "noise"), 0.4, 1.0, 10)
"""For tuning. Any setting finds an evident fault, and a long stuck spell asks only for a long
window, so neither tells how a setting does on real faults."""
BRIEF = Mix(("shift", "noise", "shift", "drift"), 2.0, 1.0, 0, slot=75, shortest=1, longest=4)
"""For tuning too. These are plain to see, so a setting loses them only by blurring them."""


def with_faults(
    recordings: Sequence[Recording],
    seed: int,
    faults: int = 14,
    mix: Mix = EVIDENT,
    running: str | None = None,
    direction: Mapping[str, str] | None = None,
    inputs: Sequence[str] = (),
) -> list[Recording]:
    """Return labelled copies of normal recordings, several where one has room for few faults.

    Faults lie where the machine is `running`, and push a channel in its `direction`. They spare
    the `inputs`.
    """
    is_on, switch = _running_rows(recordings, running)
    everything = pd.concat([recording.rows for recording in recordings])[np.concatenate(is_on)]
    everything = everything.replace([np.inf, -np.inf], np.nan)
    moving = everything.loc[
        :, (everything.nunique() > 1) & ~everything.columns.isin([switch, *inputs])
    ]
    if moving.empty:
        raise DataError("No channel moves in the normal data, so no fault can be injected.")
    spreads = (mix.least_size * moving.select_dtypes("number").std()).to_dict()
    generator = np.random.default_rng(seed)
    kinds = cycle(mix.kinds)
    most = max(int(mix.channel_share * moving.shape[1]), min(moving.shape[1], 2))
    room = sum(max(len(recording) // mix.slot, 1) for recording in recordings)

    def size_for(name: str) -> float:
        drawn = generator.choice([-1, 1])
        sign = _SIGNS[direction[name]] if direction and name in direction else drawn
        return float(spreads.get(name, 0.0) * sign * np.exp(generator.uniform(0, np.log(4))))

    copies = []
    repeats = min(math.ceil(faults / room), MAX_COPIES)
    for recording, runs in list(zip(recordings, is_on, strict=True)) * repeats:
        columns = {name: column.to_numpy() for name, column in recording.rows.items()}
        columns |= {name: recording.rows[name].to_numpy(float, copy=True) for name in spreads}
        columns |= {name: columns[name].copy() for name in moving if name not in spreads}
        labels, found = np.zeros(len(recording), np.int8), []
        for start, stop in _places(len(recording), mix, generator):
            if not runs[start:stop].all():
                continue
            kind = next(kinds)
            count = generator.integers(1, most + 1)
            if kind == "spike" or kind not in _ADDED:
                stop = min(stop, start + (2 if kind == "spike" else mix.longest_rearranged))
            touched = tuple(
                str(name)
                for name in generator.choice(moving.columns, count, replace=False)
                if _spoil(columns[name], start, stop, kind, size_for(name), generator)
            )
            if touched:
                labels[start:stop] = 1
                found.append(Fault(start, stop, kind, touched))
        rows = pd.DataFrame(columns)
        copies.append(replace(recording, rows=rows, labels=labels, faults=tuple(found)))
    return copies


def _running_rows(
    recordings: Sequence[Recording], running: str | None
) -> tuple[list[Flags], str | None]:
    """Return each recording's flags for a machine that is on, and the channel that tells."""
    if running is None:
        return [np.ones(len(recording), np.bool_) for recording in recordings], None
    channels = Channels.fit([recording.rows for recording in recordings])
    try:
        condition = Running.parse(running, channels)
    except ModelError as error:  # such as a word that these rows never show
        raise DataError(f"No fault can be injected. {error}") from None
    flags = [condition.holds(channels.read(recording.rows), True) for recording in recordings]
    return flags, channels.names[condition.channel]


def _places(rows: int, mix: Mix, generator: np.random.Generator) -> list[tuple[int, int]]:
    slots = max(rows // mix.slot, 1)
    size = rows // slots
    places = []
    for slot in range(slots if size >= 8 else 0):
        bounds = min(mix.shortest, size / 4), min(mix.longest + 1, size / 2.5)
        length = int(np.exp(generator.uniform(*np.log(bounds))))
        start = slot * size + int(generator.integers(size // 3, size - length))
        places.append((start, start + length))
    return places


def _spoil(
    values: NDArray[Any],
    start: int,
    stop: int,
    kind: str,
    size: float,
    generator: np.random.Generator,
) -> bool:
    """Change `values[start:stop]` in place, and tell whether that made any difference."""
    before = pd.Series(values[start:stop].copy())
    length = stop - start
    if kind in _ADDED and not size:  # Words have no size: force the rarest, or flicker.
        words = pd.Series(values).value_counts().index.to_numpy()
        values[start:stop] = generator.choice(words, length) if kind == "noise" else words[-1]
    elif kind == "shift":
        values[start:stop] += size
    elif kind == "spike":
        values[start:stop] += 2 * size
    elif kind == "drift":
        values[start:stop] += 2 * size * np.arange(1, length + 1) / length
    elif kind == "noise":
        values[start:stop] += size * generator.standard_normal(length)
    elif kind == "stuck":
        values[start:stop] = values[start - 1]
    else:
        far = generator.integers(len(values) // 4, 3 * len(values) // 4)
        lag = min(start, max(length // 2, 2)) if kind == "delay" else far
        values[start:stop] = values[np.arange(start, stop) - lag]
    return not before.equals(pd.Series(values[start:stop]))
