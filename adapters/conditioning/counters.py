"""Cumulative meters, which leave their training range by nature and are watched by their steps."""

import re
from collections.abc import Sequence

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel

FEWEST_RISES = 20
RESET = 0.2
"""A fall to under this share of the reading is a reset."""
MOST_REPEATED = 0.2
"""What covers the same values again, as the time of day does, has a range and keeps its level."""
PARTS = 8
"""A warm-up is told from a meter by how fast it rises in so many parts of its rows."""

_METER = re.compile(
    r"\b([kmg]?(w|va|var) ?h|energy|total\w*|count\w*|cum\w*|\w*meter|hours|\w*time\w*)\b"
    r"(?<!thermometer)(?<!barometer)(?<!manometer)"
)
_LEVEL = re.compile(
    r"\b(temp\w*|therm\w*|press(ure)?|barometer|manometer|level|humidity|volt\w*|celsius)\b"
    r"|°|℃|%|\b(deg ?[cf]|m?bar[ag]?|psi[ag]?|[hkm]?pa)\b|. [cfkv]$"
    r"|^([tp]|[tpl](t|i|e|it|ic)) ."  # an instrument's tag, such as TT-101 or P-PDG
)


def find_counters(stretches: Sequence[Floats], names: Sequence[str]) -> Flags:
    """Flag the channels that only ever rise, but for resets, and always to values not yet seen.

    A temperature or a pressure may do so for a while. Its name, or its pace, gives it away.
    """
    rises, falls = np.zeros((2, stretches[0].shape[1]), np.int64)
    for numbers in stretches:
        _count_moves(numbers, rises, falls)
    counters: Flags = (rises >= FEWEST_RISES) & (falls == 0)
    for channel in np.flatnonzero(counters).tolist():
        climbs = [climb for numbers in stretches for climb in _climbs(numbers[:, channel])]
        low, high = np.array(sorted(climbs)).T
        reached = np.maximum.accumulate(np.r_[-np.inf, high[:-1]])
        repeated = np.maximum(np.minimum(high, reached) - low, 0).sum()
        name = _words_of(names[channel])
        is_level = not _METER.search(name) and (
            bool(_LEVEL.search(name)) or _is_curve([each[:, channel] for each in stretches])
        )
        counters[channel] = not is_level and repeated <= MOST_REPEATED * (high - low).sum()
    return counters


def _words_of(name: str) -> str:
    """Return `oil temp 2 c` for `oilTemp2 (C)`."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[°℃%]", name)).lower()


def _is_curve(stretches: Sequence[Floats]) -> bool:
    """Tell whether the rise slows from each part of the rows to the next, or quickens likewise."""
    steps = np.concatenate([np.diff(readings) for readings in stretches])
    paces = np.array([part.mean() for part in np.array_split(steps[steps >= 0], PARTS)])
    changes = np.diff(paces)
    return bool(paces.max() > 2 * paces.min() and ((changes < 0).all() or (changes > 0).all()))


def _climbs(readings: Floats) -> list[tuple[float, float]]:
    """Return the first and last reading of each run between resets."""
    readings = readings[np.isfinite(readings)]
    runs = np.split(readings, np.flatnonzero(np.diff(readings) < 0) + 1)
    return [(run[0], run[-1]) for run in runs if len(run)]


@kernel
def _count_moves(numbers: Floats, rises: Ints, falls: Ints) -> None:
    last = np.full(numbers.shape[1], np.nan)
    for row in range(len(numbers)):
        for channel in range(len(last)):
            value = numbers[row, channel]
            if np.isfinite(value):
                rises[channel] += value > last[channel]
                falls[channel] += value < last[channel] and not 0 <= value < RESET * last[channel]
                last[channel] = value


@kernel
def to_steps(
    numbers: Floats, counters: Flags, restarts: Flags, ticks: Floats, last: Floats, age: Floats
) -> None:
    """Replace each counter's readings by their rise per sampling step. Moves `last` and `age` on.

    `ticks` has the sampling steps from the row before to each row.
    The first reading, the first after a restart, and a reset have no step, and become gaps.
    """
    for channel in np.flatnonzero(counters):
        for row in range(len(numbers)):
            value = numbers[row, channel]
            age[channel] += ticks[row]
            if restarts[row]:
                last[channel] = np.nan
            if np.isfinite(value):
                is_reset = 0 <= value < RESET * last[channel]
                step = (value - last[channel]) / age[channel]
                # Twelve digits: beyond them, the difference of two totals is rounding error.
                digits = 10.0 ** np.ceil(np.log10(abs(value) + 1e-30) - 12)
                numbers[row, channel] = np.nan if is_reset else np.rint(step / digits) * digits
                last[channel], age[channel] = value, 0
