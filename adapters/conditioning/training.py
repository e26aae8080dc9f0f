"""From a user's training recordings to clean, scaled stretches, and what was learned on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats, Ints, Rows
from sensorbench.adapters.conditioning import notes
from sensorbench.adapters.conditioning.angles import Angles
from sensorbench.adapters.conditioning.conditioner import Conditioning
from sensorbench.adapters.conditioning.constants import Constants
from sensorbench.adapters.conditioning.counters import find_counters, to_steps
from sensorbench.adapters.conditioning.direction import OneSided
from sensorbench.adapters.conditioning.findings import SuspectCells, mask_of
from sensorbench.adapters.conditioning.inputs import Inputs, likely_inputs, places_of
from sensorbench.adapters.conditioning.rare_states import RareStates, find_stops
from sensorbench.adapters.conditioning.rounding import Rounding
from sensorbench.adapters.conditioning.running import Running
from sensorbench.adapters.conditioning.sampling import CHANGED_STEPS, Sampling, seconds_of
from sensorbench.adapters.conditioning.screening import FAULT_MARGIN, screen
from sensorbench.adapters.conditioning.wild_cells import blank_wild_cells
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.channels import Channels
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.scaling import Scaler
from sensorbench.adapters.sharing import shared

BESIDE_FAULT = "beside_fault"
"""A key of a recording's `attrs`: whether a known fault comes just before it, and just after it."""


@dataclass(frozen=True)
class Cleaned:
    """The rows to learn from, before they are scaled."""

    conditioning: Conditioning
    encoder: Encoder
    readings: list[Floats]
    """(time, channel), one array for each unbroken stretch."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Training:
    """The rows to learn from."""

    conditioning: Conditioning
    encoder: Encoder
    rounding: Rounding
    notes: tuple[str, ...]
    scaler: Scaler
    stretches: list[Floats]
    """(time, column), scaled."""


def prepare(
    recordings: Sequence[Rows],
    scaling: str,
    screening: bool,
    running: str | None,
    direction: Mapping[str, str] | None,
    inputs: Sequence[str] = (),
) -> Training:
    """Return the training rows. The other arguments are the detector's parameters."""
    cleaned = _clean(list(recordings), screening, running, tuple(inputs))
    conditioning, encoder, told = cleaned.conditioning, cleaned.encoder, cleaned.notes
    rounding = Rounding.fit(np.concatenate(cleaned.readings))
    encoded = [
        conditioning.columns(encoder.encode_numbers(part, encoder.start())[0], encoder)
        for part in cleaned.readings
    ]
    del cleaned  # The rows may be many.
    scaler = Scaler.fit(np.concatenate(encoded), scaling)
    stretches = [scaler(part) for part in encoded]
    if direction:
        owners = conditioning.owners(encoder)
        one_sided = OneSided.fit(np.concatenate(stretches), owners, encoder.channels, direction)
        conditioning = replace(conditioning, one_sided=one_sided)
        if one_sided:
            for part in stretches:
                one_sided.apply(part)
    return Training(conditioning, encoder, rounding, told, scaler, stretches)


@shared
def _clean(
    recordings: list[Rows], screening: bool, running: str | None, inputs: tuple[str, ...]
) -> Cleaned:
    channels = Channels.fit(recordings)
    numbers = np.ascontiguousarray(np.concatenate([channels.read(rows) for rows in recordings]))
    holds_words = np.array([name in channels.words for name in channels.names])
    screened = screening & ~holds_words
    sampling, steps = _steps(recordings)
    restarts = steps > (sampling.longest_step if sampling else np.finfo(float).max)

    angles = Angles.find(numbers, channels.names, screened)
    if angles:
        angles.move_seams(numbers)
    wild = blank_wild_cells(numbers, screened)
    condition = Running.parse(running, channels) if running else None
    runs = condition.holds(numbers, True) if condition else np.ones(len(numbers), np.bool_)
    if not runs.any():
        raise ModelError(f"running: {running!r} holds in no training row. Check the condition.")
    stops = [] if condition or not screening else find_stops(numbers, screened)
    runs &= ~mask_of(stops, len(numbers))
    counters = screened & find_counters(_stretches(numbers, runs, restarts), channels.names)
    width = len(screened)
    ticks = sampling.ticks(steps) if sampling else np.ones(len(steps))
    to_steps(numbers, counters, restarts, ticks, np.full(width, np.nan), np.zeros(width))

    explaining = None
    if inputs:
        given, is_plain = places_of(inputs, channels), ~holds_words
        is_plain[given] = is_plain[angles.channels[angles.goes_round] if angles else []] = False
        explaining = Inputs.fit(numbers, np.isinf(steps), runs, channels, given, is_plain)

    places = np.flatnonzero(runs)
    starts = np.flatnonzero(restarts[runs] | (np.diff(places, prepend=-2) > 1))
    findings = screen(numbers if runs.all() else numbers[runs], starts, screened).among(places)
    for cells in findings.cells:
        numbers[cells.rows, cells.channel] = np.nan
    findings.cells, findings.states = wild + findings.cells, sorted(stops + findings.states)
    findings.distrust_states(_beside_faults(recordings))
    if sampling:
        changes = np.flatnonzero(np.abs(sampling.odd_runs(steps)) == CHANGED_STEPS)
        findings.new_steps = {int(row) - CHANGED_STEPS + 1: float(steps[row]) for row in changes}
    normal = runs & ~mask_of(findings.faults, len(numbers), FAULT_MARGIN)
    normal &= ~mask_of(findings.states, len(numbers))
    restarts[findings.seams] = True
    readings = _stretches(numbers, normal, restarts)
    encoder = Encoder.of(channels, readings)
    constants = Constants.of(encoder)
    conditioning = Conditioning(
        sampling,
        condition,
        _missing_codes(wild, width),
        angles,
        counters if counters.any() else None,
        RareStates.fit(numbers, findings.states, normal),
        constants if len(constants.channels) else None,
        by_event=holds_words if channels.words else None,
        inputs=explaining,
    )
    told = notes.describe(channels.names, recordings, conditioning, findings)
    if screening and not inputs and (likely := likely_inputs(numbers[normal], channels)):
        told += (
            f"Other channels follow {', '.join(likely[:8])}. If these are given to the machine, "
            "name them as `inputs`: they then explain the others, and raise no alarm.",
        )
    return Cleaned(conditioning, encoder, readings, told)


def _steps(recordings: list[Rows]) -> tuple[Sampling | None, Floats]:
    """Return the sampling, and the seconds up to each row: infinite where a recording begins."""
    times = [seconds_of(rows) for rows in recordings]
    steps = [
        np.r_[np.inf, np.full(len(rows) - 1, np.nan) if seconds is None else np.diff(seconds)]
        for rows, seconds in zip(recordings, times, strict=True)
    ]
    return Sampling.fit(times), np.concatenate(steps)


def _beside_faults(recordings: list[Rows]) -> Flags:
    """Flag the few rows at either end of a recording that adjoin a known fault."""
    flags = [np.zeros(len(rows), np.bool_) for rows in recordings]
    for rows, beside in zip(recordings, flags, strict=True):
        follows, precedes = getattr(rows, "attrs", {}).get(BESIDE_FAULT, (False, False))
        beside[:FAULT_MARGIN] |= follows
        beside[-FAULT_MARGIN:] |= precedes
    return np.concatenate(flags)


def _stretches(numbers: Floats, kept: Flags, restarts: Flags) -> list[Floats]:
    cuts: Ints = np.flatnonzero(restarts | np.diff(kept, prepend=False))
    return [numbers[start:stop] for start, stop in pairwise([*cuts, len(kept)]) if kept[start]]


def _missing_codes(wild: list[SuspectCells], width: int) -> Floats | None:
    """Return each channel's code, where the logger has written one several times."""
    codes = np.full(width, np.nan)
    for cells in wild:
        if cells.repeats > 1:
            codes[cells.channel] = cells.value
    return None if np.isnan(codes).all() else codes
