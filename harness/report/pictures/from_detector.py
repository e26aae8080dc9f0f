"""From a fitted detector and some rows to a picture."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.conditioning.sampling import seconds_of
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.expected import beside_expected, usual_scatter
from sensorbench.adapters.pipeline.encoding import LARGEST
from sensorbench.harness.report.pictures import downsample
from sensorbench.harness.report.pictures.records import Basis, Other, Picture, Sensor, Series
from sensorbench.harness.text import printable_line

REFERENCE_ROWS = 1000
"""How many rows before the span a picture can use. They tell which sensors moved."""
DEVIATIONS = 2.5
"""Half the width of the expected band. About one in a hundred normal readings lies outside."""
CONTEXT_ROWS = (60, 400)
"""The fewest and the most rows shown before the span. Half as many follow it."""
MOST_SENSORS = 3
MOVED = 3
"""A sensor has moved if it strays this many times as far in the span as it usually does."""
MOST_OTHERS = 300
"""Of more channels, those that moved most can be chosen. Each takes about 500 bytes a picture."""


def picture(
    detector: Detector,
    rows: pd.DataFrame,
    answers: pd.DataFrame,
    span: tuple[int, int],
    sensors: Sequence[str] = (),
    first_row: int = 0,
    anomalous: Flags | None = None,
) -> Picture:
    """Return the picture of one span of a recording.

    Parameters
    ----------
    detector
        The fitted detector that answered.
    rows
        Consecutive rows of one recording, as the detector takes them, with some around the span.
    answers
        The `score`, `alarm` and perhaps `changed` that the detector gave for these rows. They are
        not computed here, as a model that adapts would answer otherwise without all earlier rows.
    span
        The places in `rows` to mark, half-open.
    sensors
        The channels to show, such as the incident's cause. Those that moved most are added.
    first_row
        The number of the first of `rows` in its recording, for rows that have no times.
    anomalous
        Which of `rows` are labelled as faults, where there are labels.
    """
    start, stop = span
    before = int(np.clip(stop - start, *CONTEXT_ROWS))
    used = slice(max(start - REFERENCE_ROWS, 0), stop + before // 2)
    rows, answers = rows.iloc[used], answers.iloc[used]
    start, stop = start - used.start, stop - used.start
    scores, alarms = answers["score"].to_numpy(float), answers["alarm"].to_numpy(bool)
    changed = np.asarray(answers.get("changed", np.zeros(len(rows)))).astype(bool)
    seconds, places = seconds_of(rows), np.arange(len(rows))
    readings, expected = beside_expected(detector, rows, creep=False)
    readings = np.where(np.abs(readings) <= LARGEST, readings, np.nan)

    shown = places >= start - before
    if seconds is not None and seconds[-1] > seconds[0] and np.all(np.diff(seconds) >= 0):
        # A night between two shifts would squeeze the span to nothing.
        reach = 4 * before * np.quantile(np.diff(seconds), 0.75) or np.inf
        shown &= (seconds >= seconds[start] - reach) & (seconds <= seconds[stop - 1] + reach)
        is_timed, times = True, seconds.round(6)
    else:
        is_timed, times = False, (places + first_row + used.start).astype(np.float64)

    quiet = (places < start) & ~alarms
    strays = _strays(detector, readings, slice(start, stop), quiet)
    names = detector.encoder_.channels.names
    named = [names.index(name) for name in dict.fromkeys(sensors) if name in names]
    moved = [each for each in np.argsort(-strays).tolist() if strays[each] > MOVED]
    chosen = list(dict.fromkeys(named + moved))[:MOST_SENSORS] or [int(strays.argmax())]
    breaks = downsample.pauses(times, places[shown])
    faulty = np.zeros(len(rows), bool) if anomalous is None else anomalous[used] & shown
    flags = np.column_stack([alarms, changed, faulty])
    kept = downsample.kept_rows(np.c_[scores, readings[:, chosen]], flags, places[shown], breaks)
    others = [each for each in np.argsort(-strays).tolist() if each not in chosen][:MOST_OTHERS]

    def sensor(channel: int) -> Sensor:
        middle, counters = expected[:, channel], detector.conditioning_.counters
        half = DEVIATIONS * usual_scatter(detector)[channel]
        is_level = not (np.abs(middle - detector.encoder_.typical[channel]) > half / 2).any()
        basis: Basis = "training" if is_level else "other sensors"
        return Sensor(
            printable_line(names[channel]),
            channel in named,
            _series(readings[kept, channel], digits=8),
            basis,
            _series(middle[kept] - half),
            _series(middle[kept] + half),
            counters is not None and bool(counters[channel]),
            tuple(map(printable_line, detector.encoder_.channels.words.get(names[channel], ()))),
        )

    return Picture(
        "seconds" if is_timed else "rows",
        times[kept].tolist(),
        (float(times[start]), float(times[stop - 1])),
        tuple(map(sensor, chosen)),
        _series(scores[kept]),
        alarms[kept].astype(int).tolist(),
        changed[kept].astype(int).tolist(),
        float(detector.threshold_),
        float(detector.typical_score_),
        np.searchsorted(kept, breaks).tolist(),
        None if anomalous is None else [[times[a], times[b - 1]] for a, b in runs_of(faulty)],
        tuple(_other(detector, each, readings, kept) for each in others),
    )


def _strays(detector: Detector, readings: Floats, span: slice, quiet: Flags) -> Floats:
    """Return how far each channel lies from its quiet level in the span, in usual deviations."""
    encoder = detector.encoder_
    known = np.ma.masked_invalid(readings[quiet])
    level = np.where(known.count(axis=0), known.sum(axis=0).filled(0), encoder.typical)
    level /= np.maximum(known.count(axis=0), 1)
    usual = np.maximum(known.std(axis=0).filled(0), encoder.spread / 2)
    distance = np.sqrt(np.mean(np.nan_to_num(readings[span] - level) ** 2, axis=0))
    return np.asarray(distance / (usual + 1e-6 * np.abs(level) + 1e-12))


def _other(detector: Detector, channel: int, readings: Floats, kept: Ints) -> Other:
    encoder, counters = detector.encoder_, detector.conditioning_.counters
    name = encoder.channels.names[channel]
    words = tuple(map(printable_line, encoder.channels.words.get(name, ())))
    return Other(
        printable_line(name),
        *downsample.outline(readings[:, channel], kept, bool(words)),
        float(np.nan_to_num(encoder.typical[channel])),
        counters is not None and bool(counters[channel]),
        words,
    )


def _series(values: Floats, digits: int = 4) -> Series:
    """Round to so many digits of the values' range, so that small moves of a large one show."""
    finite = values[np.isfinite(values)]
    size = (np.ptp(finite) or np.abs(finite).max() / 100) if len(finite) else 0
    decimals = digits - int(np.floor(np.log10(size or 1)))
    if len(finite) and (usual := np.median(np.abs(finite))):  # one wild value must not blunt them
        decimals = max(decimals, digits - 1 - int(np.floor(np.log10(usual))))
    rounded = values.round(min(decimals, 100))
    return list(np.where(np.isfinite(rounded), rounded.astype(object), np.array(None)).tolist())
