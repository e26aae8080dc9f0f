"""Screening training rows: glitches, unlabelled faults, and states that are rare but normal."""

from collections.abc import Iterator

import numpy as np
import scipy

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.conditioning.excursions import MOST_ROWS, Excursions, find_excursions
from sensorbench.adapters.conditioning.findings import Findings, Period, SuspectCells
from sensorbench.adapters.conditioning.rare_states import is_at_rest, is_start_up
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.pipeline.encoding import LARGEST
from sensorbench.adapters.pipeline.inputs import CHUNK_CELLS
from sensorbench.adapters.pipeline.quantiles import column_quantiles
from sensorbench.adapters.pipeline.regression import residual_projection, usual_ridge

FEWEST_ROWS, FEWEST_FOR_MEANS = 60, 1000
"""Among fewer rows than the second, a run's ordinary phases would stand out in a running mean."""
GLITCH_ROWS = 2
HABIT = 12
"""What recurs so often is something that the machine does, unless it is like stray glitches."""
WORKING_SPELLS = 3
MEAN_ROWS, CLEAR_MEAN = 8, 2.0
"""A running mean over so many rows must stand out by so many widths of its middle 80%."""
SEAM = 2.0
"""At a seam, a channel's step is this many times the 99th percentile of its steps."""
MOST_LEFT_OUT = 0.1
FAULT_MARGIN = 4
"""Rows left out on each side of a suspect period, where it builds up and dies away."""


def screen(numbers: Floats, starts: Ints, measured: Flags) -> Findings:
    """Find what stands out in (time, channel) readings.

    `starts` are the rows at which recordings begin. A period can stand out by a channel's level,
    its mean, its roughness, its relation to the other channels, or a jump at either end.
    """
    findings, channels = Findings(), np.flatnonzero(measured)
    if len(numbers) < FEWEST_ROWS or not len(channels):
        return findings
    values = _without_gaps(numbers[:, channels])
    low, usual, high = column_quantiles(values[:: len(values) // 3000 + 1], [0.1, 0.5, 0.9])
    severity: Singles = np.zeros(values.shape, np.float32, order="F")  # as `values` is
    is_screened = high > low
    for found in find_excursions(values, high > low):
        readings = values[:, found.column]
        if _is_habit(found) or _is_work(found):
            is_screened[found.column] = False
        elif len(glitches := _mark(found, severity, starts)):
            channel = int(channels[found.column])
            findings.cells.append(SuspectCells(channel, glitches, float(readings[glitches[0]])))
            readings[glitches] = found.usual
    by_level = severity > 0
    steps = np.empty_like(values)  # Each signal in turn takes this room, as the rows may be many.
    for signal in _further_signals(values, severity.max(axis=1) > 0, starts, steps):
        _mark_further(signal, is_screened, severity)

    np.subtract(values[1:], values[:-1], out=steps[1:])
    steps[0] = steps[starts] = 0
    findings.seams = _seams(steps, high > low, severity.max(axis=1) > 0)
    steps[findings.seams] = 0
    for column, start, stop in _offsets(steps, is_screened):
        if not severity[start:stop].any():
            severity[start:stop, column] = CLEAR_MEAN

    moving = int(np.count_nonzero(high > low))
    for start, stop in _worst_first(severity):
        columns = np.flatnonzero(severity[start:stop].any(axis=0))
        period = Period(start, stop, channels[columns].tolist())
        at_rest = is_at_rest(values[start:stop], usual, high - low)
        resting = int(np.count_nonzero(at_rest & by_level[start:stop].any(axis=0)))
        is_off = resting >= max(moving / 3, min(moving, 2))
        # A state within the usual levels would match, and so silence, rows that are not in it.
        begins = start in starts and by_level[start:stop].any()
        if is_off or (begins and is_start_up(values[start:stop, columns], usual[columns])):
            findings.states.append(period)
        else:
            findings.faults.append(period)
    findings.faults.sort()
    findings.states.sort()
    return findings


def _without_gaps(values: Floats) -> Floats:
    """Fill each gap with the reading before it, or at the start with the first reading."""
    is_reading = np.abs(values) <= LARGEST
    for column in np.flatnonzero(~is_reading.all(axis=0)):
        present = is_reading[:, column]
        readings = np.r_[values[present, column], 0]
        values[:, column] = readings[np.maximum(np.cumsum(present) - 1, 0)]
    return values


def _is_habit(found: Excursions) -> bool:
    intervals = np.diff(found.periods[:, 0])
    if len(found.periods) < HABIT:
        return False
    usual = np.median(intervals)
    lasts = found.persistence > 2 * MOST_ROWS  # Glitches meet only by chance.
    small, large = np.quantile(found.peaks, [0.1, 0.9])
    is_varied = large > 5 * small  # as the spikes of a long tail are
    is_regular = np.mean(np.abs(intervals - usual) <= usual / 10) >= 0.75
    return bool(is_regular or lasts or is_varied)


def _is_work(found: Excursions) -> bool:
    """Tell whether the channel rests at zero and now and then works, as a kettle's power does."""
    peak = np.median(found.peaks) * found.width
    rests_at_zero = -0.005 * peak <= found.low < 1.5 * found.width and found.usual < 0.2 * peak
    return bool(rests_at_zero and len(found.periods) >= WORKING_SPELLS)


def _mark(found: Excursions, severity: Singles, starts: Ints) -> Ints:
    """Enter the longer periods' peaks in `severity`, and return the rows of the glitches."""
    glitches: list[int] = []
    for (start, stop), peak in zip(found.periods, found.peaks, strict=True):
        if stop - start > GLITCH_ROWS or start in starts:
            severity[start:stop, found.column] = min(peak, 1e30)
        else:
            glitches += range(start, stop)
    return np.array(glitches, np.int64)


def _mark_further(signal: Floats, searched: Flags, severity: Singles) -> None:
    """Enter in `severity` the periods that stand out in a running mean, and are not yet known."""
    known = severity.max(axis=1) > 0
    for found in find_excursions(signal, searched):
        if len(found.periods) >= HABIT:
            continue
        for (start, stop), peak in zip(found.periods, found.peaks, strict=True):
            if stop - start >= MEAN_ROWS and peak > CLEAR_MEAN and not known[start:stop].any():
                severity[start:stop, found.column] = peak / np.sqrt(MEAN_ROWS)


def _further_signals(values: Floats, known: Flags, starts: Ints, out: Floats) -> Iterator[Floats]:
    """Yield running means of the readings, of their steps, and of their relation residuals."""
    clean = values[np.flatnonzero(~known)[:: len(values) // 10_000 + 1]]
    if len(values) < FEWEST_FOR_MEANS or len(clean) < FEWEST_ROWS:
        return
    centre, spread = clean.mean(axis=0), clean.std(axis=0)
    spread[spread == 0] = 1

    def scaled() -> Floats:
        np.divide(np.subtract(values, centre, out=out), spread, out=out)
        return out

    yield _running_means(scaled(), MEAN_ROWS)
    for column in scaled().T:
        column[1:] = np.abs(np.diff(column))
    out[0] = out[starts] = 0
    # A single step, however large, leaves the lesser of two neighbouring means as it was.
    for column in _running_means(out, MEAN_ROWS).T:
        column[MEAN_ROWS:] = np.minimum(column[MEAN_ROWS:], column[:-MEAN_ROWS])
    yield out
    if 1 < values.shape[1] < len(clean) / 5:
        sample = (clean - centre) / spread
        projection = residual_projection(sample, usual_ridge(sample))
        for rows in np.array_split(scaled(), out.size // CHUNK_CELLS + 1):
            rows[:] = rows @ projection
        yield _running_means(out, MEAN_ROWS // 2)


def _running_means(values: Floats, rows: int) -> Floats:
    """Replace the values by their centred means."""
    scipy.ndimage.uniform_filter1d(values, rows, axis=0, output=values)
    return values


def _seams(steps: Floats, searched: Flags, known: Flags) -> list[int]:
    """Return the few rows at which many channels jump at once, as where two runs were joined."""
    large = SEAM * column_quantiles(np.abs(steps[:: len(steps) // 3000 + 1]), [0.99])
    counts = np.zeros(len(steps), np.int32)
    for column in np.flatnonzero(searched):
        counts += np.abs(steps[:, column]) > large[0, column]
    jumps = counts >= max(searched.sum() / 3, 3)
    runs = runs_of(jumps & ~known & ~np.roll(known, 1), MEAN_ROWS).tolist()
    # Jumps that come close together are a spike, and no seam.
    return [start for start, stop in runs if stop - start == 1 and len(runs) < HABIT]


def _offsets(steps: Floats, searched: Flags) -> Iterator[tuple[int, int, int]]:
    """Yield (column, start, stop) where a clear jump is soon undone by one as far back."""
    for found in find_excursions(steps, searched):
        sizes, periods = steps[:, found.column], []
        jumps = [start + int(np.abs(sizes[start:stop]).argmax()) for start, stop in found.periods]
        while 1 < len(jumps) < 2 * HABIT:
            start = jumps.pop(0)
            if abs(sizes[start] + sizes[jumps[0]]) < 0.4 * abs(sizes[start]):
                periods.append((start, jumps.pop(0)))
        if sum(stop - start for start, stop in periods) <= MOST_ROWS * len(steps):
            yield from ((found.column, start, stop) for start, stop in periods)


def _worst_first(severity: Singles) -> Iterator[tuple[int, int]]:
    """Yield the periods that stand out most, up to the share of the rows that may be left out."""
    periods = runs_of(severity.max(axis=1) > 0, MEAN_ROWS).tolist()
    periods.sort(key=lambda period: -severity[slice(*period)].max(axis=0).sum())
    room = MOST_LEFT_OUT * len(severity)
    for start, stop in periods:
        if stop - start <= room:
            room -= stop - start
            yield start, stop
