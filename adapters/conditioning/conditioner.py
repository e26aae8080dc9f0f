"""From a recording's readings to the scaled rows that a detector scores, stretch by stretch."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Flags, Floats, Ints
from sensorbench.adapters.conditioning.angles import Angles
from sensorbench.adapters.conditioning.constants import Constants, ConstantsState
from sensorbench.adapters.conditioning.counters import to_steps
from sensorbench.adapters.conditioning.direction import OneSided
from sensorbench.adapters.conditioning.features import InputsState
from sensorbench.adapters.conditioning.inputs import Inputs
from sensorbench.adapters.conditioning.rare_states import RareStates
from sensorbench.adapters.conditioning.running import Running
from sensorbench.adapters.conditioning.sampling import CHANGED_STEPS, MOST_STEPS, Sampling, spelt
from sensorbench.adapters.pipeline.encoding import Carry, Encoder
from sensorbench.adapters.pipeline.scaling import Scaler


@dataclass(frozen=True)
class Conditioning:
    """What training showed of the channels and the times. None means that there is no such need."""

    sampling: Sampling | None = None
    running: Running | None = None
    missing_codes: Floats | None = None
    """Each channel's code for "no reading", or NaN."""
    angles: Angles | None = None
    counters: Flags | None = None
    rare_states: RareStates | None = None
    constants: Constants | None = None
    one_sided: OneSided | None = None
    by_event: Flags | None = None
    """Channels of words, such as a door's, which may have nothing to report for a whole day."""
    inputs: Inputs | None = None

    def owners(self, encoder: Encoder) -> Ints:
        """Return the channel behind each column of the scaled rows."""
        return self.angles.owners(encoder.owners) if self.angles else encoder.owners

    def columns(self, encoded: Floats, encoder: Encoder) -> Floats:
        """Return the columns to be scaled."""
        return self.angles.on_circle(encoded, encoder.owners) if self.angles else encoded


class Stretch(NamedTuple):
    """Consecutive rows with no gap in time, in all of which the machine runs or in none."""

    readings: Floats
    """(time, channel)."""
    rows: Floats
    """(time, column), scaled."""
    surprises: Flags
    """(time, channel): readings that training never saw the like of."""
    moves: Floats | None
    crept: Flags | None
    """(time, constant channel), as `Constants.follow` returns them."""
    harmless: Floats | None
    """(time, one-sided column), as `OneSided.apply` returns it."""
    is_idle: bool
    restarts: bool
    """Whether the rows before these say nothing about them."""
    steps: Floats | None = None
    """The seconds from the row before to each row, if the rows have times."""
    explained: Floats | None = None
    """(time, channel): what `Inputs.take_out` has taken from the readings."""


@dataclass
class ConditionerState:
    carry: Carry
    constants: ConstantsState | None
    last_total: Floats
    total_age: Floats
    first_seconds: Floats
    is_unheard: Flags
    last_second: float = np.nan
    is_running: bool = True
    was_idle: bool = True
    inputs: InputsState | None = None
    odd_run: int = 0
    """As `Sampling.odd_runs` counts."""


class Conditioner:
    """Conditions one recording as it arrives. With `creep`, a constant may move digit by digit."""

    def __init__(
        self, conditioning: Conditioning, encoder: Encoder, scaler: Scaler, creep: bool
    ) -> None:
        self._conditioning, self._encoder, self._scaler = conditioning, encoder, scaler
        self._creep = creep
        constants, width = conditioning.constants, len(encoder.typical)
        self.state = ConditionerState(
            encoder.start(),
            constants.start() if constants else None,
            np.full(width, np.nan),
            np.zeros(width),
            np.empty(0),
            np.ones(width, np.bool_),
            inputs=conditioning.inputs.features.start(width) if conditioning.inputs else None,
        )

    def require_same_step(self, seconds: Floats) -> None:
        """Refuse a recording that begins with another sampling step than training had.

        A later change only warns: a machine that is being watched must not go unwatched for it.
        """
        sampling, state = self._conditioning.sampling, self.state
        if sampling is None or not len(seconds):
            return
        if len(state.first_seconds) < MOST_STEPS:
            first = np.r_[state.first_seconds, seconds[: MOST_STEPS - len(state.first_seconds)]]
            sampling.require_same_step(first)
            state.first_seconds = first
        steps = seconds - np.concatenate([[state.last_second], seconds[:-1]])
        runs = sampling.odd_runs(steps, state.odd_run)
        state.odd_run = int(runs[-1])
        for row in np.flatnonzero(np.abs(runs) == CHANGED_STEPS)[:1]:
            warnings.warn(
                f"The sampling step has changed: by {spelt(pd.Timedelta(seconds[row], 's'))}, rows "
                f"come {steps[row]:.3g} s apart, and the model was trained with "
                f"{sampling.step:.3g} s. Its alarms are less sure until that ends. Set `step`, or "
                "train on rows like these.",
                stacklevel=2,
            )

    def stretches(self, numbers: Floats, seconds: Floats | None) -> Iterator[Stretch]:
        """Yield the next rows, which `Channels.read` returned, cut at gaps and pauses."""
        conditioning, state = self._conditioning, self.state
        numbers = np.array(numbers, order="C")
        after_gap, ticks, steps = np.zeros(len(numbers), np.bool_), np.ones(len(numbers)), None
        if conditioning.sampling and seconds is not None:
            steps = seconds - np.concatenate([[state.last_second], seconds[:-1]])
            after_gap, state.last_second = steps > conditioning.sampling.longest_step, seconds[-1]
            if conditioning.counters is not None:
                ticks = conditioning.sampling.ticks(steps)
        if conditioning.missing_codes is not None:
            numbers[numbers == conditioning.missing_codes] = np.nan
        idle = np.zeros(len(numbers), np.bool_)
        if conditioning.running:
            idle = ~conditioning.running.holds(numbers, state.is_running)
            state.is_running = not idle[-1]
        if conditioning.angles:
            conditioning.angles.move_seams(numbers)
        if conditioning.counters is not None:
            totals = state.last_total, state.total_age
            to_steps(numbers, conditioning.counters, after_gap, ticks, *totals)
        explained = None
        if conditioning.inputs and state.inputs:
            explained = conditioning.inputs.take_out(numbers, after_gap, state.inputs)
        if conditioning.rare_states:
            idle |= conditioning.rare_states.matches(numbers)
        edges = [0, len(numbers)]
        if len(numbers) > 1:  # A live row is spared the search.
            edges[1:1] = (np.flatnonzero(after_gap[1:] | (idle[1:] != idle[:-1])) + 1).tolist()
        for start, stop in pairwise(edges):
            stretch = self._stretch(numbers[start:stop], bool(idle[start]), bool(after_gap[start]))
            if explained is not None:
                stretch = stretch._replace(explained=explained[start:stop])
            yield stretch if steps is None else stretch._replace(steps=steps[start:stop])

    def _stretch(self, numbers: Floats, is_idle: bool, after_gap: bool) -> Stretch:
        conditioning, state = self._conditioning, self.state
        restarts, state.was_idle = after_gap or state.was_idle, is_idle
        if is_idle:
            nothing = np.zeros(numbers.shape, np.bool_)
            return Stretch(numbers, numbers[:, :0], nothing, None, None, None, True, restarts)
        moves = crept = None
        if conditioning.constants and state.constants:
            moves, crept = conditioning.constants.follow(numbers, state.constants, self._creep)
        encoded, surprises = self._encoder.encode_numbers(numbers, state.carry)
        if conditioning.by_event is not None and state.is_unheard[conditioning.by_event].any():
            unheard = np.logical_and.accumulate(np.isnan(numbers)) & state.is_unheard
            surprises, state.is_unheard = (
                surprises & ~(unheard & conditioning.by_event),
                unheard[-1],
            )
        rows = self._scaler(conditioning.columns(encoded, self._encoder))
        harmless = conditioning.one_sided.apply(rows) if conditioning.one_sided else None
        return Stretch(numbers, rows, surprises, moves, crept, harmless, False, restarts)
