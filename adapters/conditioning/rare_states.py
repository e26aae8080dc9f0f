"""Recognising the rare but normal states of a machine, such as off and start-up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.conditioning.findings import Period
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.quantiles import column_quantiles

MOST_STOPS, FEWEST_RUNNING_ROWS = 11, 60
MOST_EXAMPLES = 256
TOLERANCE = 3.0
"""A row matches an example if no channel is further from it, in deviations of normal running."""


@dataclass(frozen=True)
class RareStates:
    """Training rows in these states. No detector learns from them, so none is blinded by them."""

    examples: Floats
    """(example, channel)."""
    tolerances: Floats
    """(example, channel)."""
    low: Floats
    high: Floats
    """A row with every channel between these is running normally, and matches no example."""

    @classmethod
    def fit(cls, numbers: Floats, periods: Sequence[Period], normal: Flags) -> "RareStates | None":
        """Take examples from the periods, and the scale from the `normal` rows."""
        if not periods:
            return None
        usual = np.ma.masked_invalid(numbers[normal][:: normal.sum() // 3000 + 1])
        mean, spread = usual.mean(axis=0).filled(0), usual.std(axis=0).filled(np.inf)
        watched = np.unique(np.concatenate([period.channels for period in periods]))
        reach = np.full(len(mean), np.inf)
        reach[watched] = 2.5 * spread[watched]
        stride = sum(period.stop - period.start for period in periods) // MOST_EXAMPLES + 1
        examples, tolerances = [], []
        for start, stop, _ in periods:
            rows = numbers[start:stop:stride]
            # On a steep ramp, the next start-up passes between two examples.
            before = np.abs(np.diff(rows, axis=0, prepend=rows[:1]))
            after = np.abs(np.diff(rows, axis=0, append=rows[-1:]))
            examples.append(rows)
            tolerances.append(TOLERANCE * spread + np.fmax(before, after) / 2 + 1e-9 * np.abs(mean))
        return cls(np.concatenate(examples), np.concatenate(tolerances), mean - reach, mean + reach)

    def matches(self, numbers: Floats) -> Flags:
        """Flag the rows that are in one of the states."""
        unusual = np.flatnonzero(((numbers < self.low) | (numbers > self.high)).any(axis=1))
        matches: Flags = _matches(numbers, unusual, self.examples, self.tolerances)
        return matches


def find_stops(numbers: Floats, measured: Flags) -> list[Period]:
    """Return the few periods, however long, in which most channels are at zero: the machine is off.

    Where it stops often, stopping is part of its course, and is left for the detector to learn.
    """
    sizes = np.abs(np.nan_to_num(numbers[:: len(numbers) // 3000 + 1], posinf=0, neginf=0))
    low, working, high = column_quantiles(sizes, [0.01, 0.75, 0.99])
    is_between = (sizes > working / 10) & (sizes < working / 2)
    stops = measured & (low < working / 10) & (is_between.mean(axis=0) < 0.05)
    needed = max(np.count_nonzero(measured & (high > low)) / 2, 2.0)
    if stops.sum() < needed:
        return []
    is_off = (np.abs(numbers[:, stops]) < working[stops] / 10).sum(axis=1) >= needed
    periods = runs_of(is_off).tolist()
    if len(periods) > MOST_STOPS or is_off.mean() > 0.6 or (~is_off).sum() < FEWEST_RUNNING_ROWS:
        return []
    return [Period(start, stop, np.flatnonzero(stops).tolist()) for start, stop in periods]


def is_at_rest(values: Floats, usual: Floats, width: Floats) -> Flags:
    """Flag the columns that are nearer zero than usual, or low and still, as after a stop."""
    low, level, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    is_still = high - low < width / 8
    return np.asarray((np.abs(level) < np.abs(usual) / 2) | ((level < usual) & is_still))


def is_start_up(values: Floats, usual: Floats) -> bool:
    """Tell whether a recording's first readings rise from near zero, or settle towards usual."""
    quarter = len(values) // 4 + 1
    first, last = values[:quarter].mean(axis=0), values[-quarter:].mean(axis=0)
    settles = np.abs(last - usual) < 0.7 * np.abs(first - usual)
    return bool(np.mean(settles | (np.abs(first) < np.abs(usual) / 2)) >= 0.5)


@kernel
def _matches(numbers: Floats, rows: Ints, examples: Floats, tolerances: Floats) -> Flags:
    matches = np.zeros(len(numbers), np.bool_)
    for row in rows:
        for example in range(len(examples)):
            for channel in range(numbers.shape[1]):
                gap = abs(numbers[row, channel] - examples[example, channel])
                if gap > tolerances[example, channel]:
                    break
            else:
                matches[row] = True
                break
    return matches
