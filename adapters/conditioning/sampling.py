"""The times of rows: how far apart they usually are, and where a recording has a gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Flags, Floats, Rows
from sensorbench.adapters.errors import ModelError

FEWEST_STEPS, MOST_STEPS = 8, 64
"""A recording's sampling step is judged from so many of its first steps."""
STEP_TOLERANCE = 1.5
CHANGED_STEPS = 32
"""So many steps on end, all too long or all too short, are a new sampling step and no lost rows."""
FIRST_DATE = 1e8
"""Fewer seconds than this count from the start of a recording, and more from 1970."""


def times_of(rows: Rows) -> pd.Index | None:
    """Return the rows' time index, or else their first column of dates."""
    if not isinstance(rows, pd.DataFrame):
        return None
    if rows.index.dtype.kind in "mM":
        return rows.index
    dated = [place for place, dtype in enumerate(rows.dtypes) if dtype.kind == "M"]
    return pd.Index(rows.iloc[:, dated[0]]) if dated else None


def seconds_of(rows: Rows) -> Floats | None:
    """Return the rows' times in seconds, if they have any."""
    if (times := times_of(rows)) is None:
        return None
    # `values` is in UTC, so a change of the clocks leaves no gap.
    ticks = np.asarray(times.values)
    return np.asarray((ticks - np.zeros((), ticks.dtype)) / np.timedelta64(1, "s"))


def spelt(time: pd.Timestamp | pd.Timedelta) -> str:
    """Return a row's time as a note gives it."""
    if isinstance(time, pd.Timedelta):
        if abs(time.total_seconds()) < FIRST_DATE:
            return f"{time.total_seconds():.10g} s"
        time += pd.Timestamp(0)
    return time.isoformat(" ", "milliseconds" if time.microsecond else "seconds")


def spans_of(seconds: Floats) -> Floats:
    """Return the time from each row to the next, where a gap counts as one usual step."""
    steps, sampling = np.diff(seconds), Sampling.fit([seconds])
    return np.where(steps > sampling.longest_step, sampling.step, steps) if sampling else steps


@dataclass(frozen=True)
class Sampling:
    """How the training rows were spaced, in seconds."""

    step: float
    """The mean, gaps left out."""
    is_regular: bool
    """False for an event log, whose rows come when something happens."""
    longest_step: float
    """Anything longer is a gap."""
    tick: float | None = None
    """The median. Without it, as in models of format 2, a meter's rise is taken per row."""

    @classmethod
    def fit(cls, recordings: Sequence[Floats | None]) -> "Sampling | None":
        """Learn from each recording's times. Without times that advance, return None."""
        steps = np.concatenate([[], *(np.diff(each) for each in recordings if each is not None)])
        rising = steps[steps > 0]
        if len(rising) < FEWEST_STEPS:
            return None
        usual, long = np.quantile(rising, [0.5, 0.99])
        is_regular = np.mean(np.abs(steps - usual) <= usual / 4) >= 0.8
        longest = 5 * usual if is_regular else 20 * long
        step = steps[(steps >= 0) & (steps <= longest)].mean()
        return cls(float(step), bool(is_regular), float(longest), float(usual))

    def ticks(self, steps: Floats) -> Floats:
        """Return how many sampling steps each of these takes: more than 1 where rows were lost."""
        return np.fmax(np.rint(steps / self.tick), 1) if self.tick else np.ones(len(steps))

    def odd_runs(self, steps: Floats, before: int = 0) -> Floats:
        """Count the steps on end that are too long (above 0) or too short (below), up to each.

        `before` is the count at the step before these.
        """
        usual = self.tick or self.step
        sides = (steps > usual * STEP_TOLERANCE).astype(float)
        sides -= (steps > 0) & (steps < usual / STEP_TOLERANCE)
        if not self.is_regular or not sides.any():
            return np.zeros(len(steps))
        places = np.arange(1, len(steps) + 1)
        turns: Flags = sides != np.r_[np.sign(before), sides[:-1]]
        firsts = np.maximum.accumulate(np.where(turns, places - 1, -abs(before)))
        return np.asarray(sides * (places - firsts))

    def require_same_step(self, seconds: Floats) -> None:
        """Refuse a recording whose first times are spaced otherwise than the training rows."""
        steps = np.diff(seconds[np.isfinite(seconds)])
        steps = steps[steps > 0]
        if not self.is_regular or len(steps) < FEWEST_STEPS:
            return
        step = float(np.median(steps))
        if not 1 / STEP_TOLERANCE <= step / self.step <= STEP_TOLERANCE:
            raise ModelError(
                f"These rows are {step:.3g} s apart, but the model was trained with a sampling "
                f"step of {self.step:.3g} s, and it judges how readings move from row to row. "
                f"Resample the rows to {self.step:.3g} s, or train on rows like these."
            )
