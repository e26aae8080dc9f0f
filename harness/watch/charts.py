"""A machine's kept rows beside what the present version expects of them, and their trends."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.expected import (
    beside_expected,
    usual_scatter,
)
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.machine import Context, Machine

CHUNK_ROWS = 20_000
"""Read at once, so that months of a wide machine need little memory."""
BAND = 3.0
"""The expected band reaches so many times the usual scatter to either side."""
POINTS, GLANCE_POINTS, GLANCE_ROWS = 800, 48, 2_000
PARTS, STRAIGHT = 12, 0.9
"""A departure grows steadily if the medians of so many parts correlate this well with time."""
Json = dict[str, Any]


class SensorRows(NamedTuple):
    """One sensor. Where rows have no times, `times` are their numbers."""

    rows: Floats
    times: Floats
    readings: Floats
    expected: Floats

    def where(self, is_wanted: Any) -> "SensorRows":
        return SensorRows._make(each[is_wanted] for each in self)


def chart(
    context: Context, machine: Machine, sensor: str, rows: range, seconds: float, growing: range
) -> Json | None:
    """Return a sensor over these rows, or their last `seconds`, or None if they are not kept.

    Growth is measured over the rows of `growing`.
    """
    detector, parts = context.version.detector(machine.status.unit), list[SensorRows]()
    for part in _backwards(context, machine, detector, sensor, rows):
        parts.insert(0, part)
        if part.times[0] < parts[-1].times[-1] - seconds:
            break
    if not parts:
        return None
    series = SensorRows._make(map(np.concatenate, zip(*parts, strict=True)))
    series = series.where(series.times >= series.times[-1] - seconds)
    # What came before a clock was set back would fold the chart over itself.
    series = series.where(series.times <= np.minimum.accumulate(series.times[::-1])[::-1])
    channels = detector.encoder_.channels
    scatter = float(usual_scatter(detector)[channels.names.index(sensor)])
    departures, shown = series.readings - series.expected, _extremes(series)
    steps = np.diff(series.times[shown])
    longest = 5 * max(np.ptp(series.times) / POINTS, np.median(steps) if len(steps) else 0)
    edges = np.linspace(0, len(departures), min(POINTS // 4, len(departures)) + 1).astype(int)
    medians = _medians(departures, edges)[edges.searchsorted(shown, "right") - 1]
    is_growing = (series.rows >= growing.start) & (series.rows < growing.stop)
    return {
        "sensor": sensor,
        "words": list(channels.words.get(sensor, ())),
        "rows": series.rows[shown].tolist(),
        "times": series.times[shown].tolist(),
        "readings": _listed(series.readings[shown]),
        "expected": _listed(series.expected[shown]),
        "departures": _listed(medians),
        "band": BAND * scatter,
        "breaks": np.flatnonzero(steps > longest).tolist(),
        "growth": growth(series.where(is_growing), scatter),
    }


def glance(context: Context, machine: Machine, sensor: str | None, since_row: int) -> Json | None:
    """Return the latest reading of a sensor, or of the one that is furthest off, and its trend."""
    if not (block := machine.kept(context, machine.rows - GLANCE_ROWS)):
        return None
    detector = context.version.detector(machine.status.unit)
    readings, expected = beside_expected(detector, block.frame(), detector.adapt)
    scatters = np.maximum(usual_scatter(detector), 1e-12)
    latest = np.nan_to_num(readings[-50:] - expected[-50:]).mean(axis=0)
    place = int(np.abs(latest / scatters).argmax())
    place = block.channels.index(sensor) if sensor in block.channels else place
    series = _series(block, readings[:, place], expected[:, place])
    known = series.where(np.isfinite(series.readings))
    rate = growth(series.where(series.rows >= since_row), scatters[place])
    lead = max(machine.rows - since_row, 100)
    series = series.where(series.rows >= since_row - lead)
    edges = np.linspace(0, len(series.rows), min(GLANCE_POINTS, len(series.rows)) + 1).astype(int)
    words = detector.encoder_.channels.words.get(block.channels[place])
    return {
        "sensor": block.channels[place],
        "reading": _cell(block.values[-1, place]) if words else _last(known.readings),
        "expected": _last(known.expected),
        "band": BAND * scatters[place],
        "growth": rate,
        "departures": _listed(_medians(series.readings - series.expected, edges)),
    }


def growth(series: SensorRows, scatter: float) -> Json | None:
    """Return the `rate` at which a departure changes steadily, and `since` when, if it does.

    Wear often quickens, so failing the whole series, its last quarter and sixteenth are tried.
    """
    series = series.where(np.isfinite(series.readings - series.expected))
    for count in (len(series.rows) // share for share in (1, 4, 16)):
        part = series.where(slice(-count, None))
        if count >= 2 * PARTS and (rate := _steady_rate(part, scatter)):
            return {"rate": rate, "since": float(part.times[0])}
    return None


def _steady_rate(series: SensorRows, scatter: float) -> float | None:
    """A step is no growth: each half must have moved the same way, by more than noise does, and by
    enough to matter beside the departure."""
    edges = np.linspace(0, len(series.rows), PARTS + 1).astype(int)
    times, sizes = _medians(series.times, edges), _medians(series.readings - series.expected, edges)
    half = PARTS // 2
    moves = np.array([sizes[half - 1] - sizes[0], sizes[-1] - sizes[half]])
    least = max(scatter / 2, np.ptp(sizes) / 10, np.abs(sizes).min() / 100)
    if not ((moves > least).all() or (moves < -least).all()) or not np.ptp(times):
        return None
    if abs(np.corrcoef(times, sizes)[0, 1]) < STRAIGHT:
        return None
    return float(np.polyfit(times - times[0], sizes, 1)[0])


def _backwards(
    context: Context, machine: Machine, detector: Detector, sensor: str, rows: range
) -> Iterator[SensorRows]:
    stop = min(rows.stop, machine.rows)
    while stop > max(rows.start, 0):
        if not (block := machine.kept(context, max(rows.start, stop - CHUNK_ROWS), stop)):
            return
        place, stop = block.channels.index(sensor), block.first
        both = beside_expected(detector, block.frame(), detector.adapt)
        yield _series(block, *(each[:, place].copy() for each in both))


def _series(block: Block, readings: Floats, expected: Floats) -> SensorRows:
    rows = np.arange(block.first, block.stop, dtype=float)
    return SensorRows(
        rows, rows if np.isnan(block.seconds).any() else block.seconds, readings, expected
    )


def _extremes(series: SensorRows) -> Any:
    """Return the places to draw: the lowest and the highest of each part, so that spikes show."""
    if (count := len(series.rows)) <= POINTS:
        return np.arange(count)
    parts = np.arange(count) * (POINTS // 2) // count
    sizes = pd.Series(np.nan_to_num(series.readings - np.nan_to_num(series.expected)))
    return np.unique([0, *sizes.groupby(parts).idxmin(), *sizes.groupby(parts).idxmax(), count - 1])


def _medians(values: Floats, edges: Any) -> Floats:
    parts = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    return np.asarray(pd.Series(values).groupby(parts).median())


def _listed(values: Floats) -> list[float | None]:
    return [float(f"{value:.9g}") if np.isfinite(value) else None for value in values]


def _last(values: Floats) -> float | None:
    return next(iter(_listed(values[-1:])), None)


def _cell(cell: object) -> str | None:
    return cell if isinstance(cell, str) else None
