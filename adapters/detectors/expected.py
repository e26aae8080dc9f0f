"""Readings beside what was expected of them, in the sensors' own units."""

from typing import Protocol

import numpy as np

from sensorbench.adapters.alarms.baseline import Baseline
from sensorbench.adapters.arrays import Floats, Ints, Rows
from sensorbench.adapters.conditioning.conditioner import Conditioner, Conditioning, Stretch
from sensorbench.adapters.conditioning.sampling import seconds_of
from sensorbench.adapters.pipeline.encoding import Encoder
from sensorbench.adapters.pipeline.scaling import Scaler


class Expecting(Protocol):
    """What is needed here of a fitted detector."""

    encoder_: Encoder
    scaler_: Scaler
    conditioning_: Conditioning
    baseline_: Baseline


def expected_readings(
    detector: Expecting, stretch: Stretch, rows: Ints | slice
) -> tuple[Floats, Floats]:
    """Return the (time, channel) readings of some of a stretch's rows, and the expected ones.

    A counter's are its rise per row, and an input is expected within its range in training.
    Nothing is expected of words, of an angle that goes right round, or of a machine that is off.
    """
    encoder, scaler = detector.encoder_, detector.scaler_
    readings = stretch.readings[rows].copy()
    is_word = [name in encoder.channels.words for name in encoder.channels.names]
    expected = np.full(readings.shape, np.nan)
    if not stretch.is_idle:
        scaled, owners = stretch.rows[rows], detector.conditioning_.owners(encoder)
        expected[:] = encoder.typical
        columns = scaled - detector.baseline_.departures(scaled)
        expected[:, owners] = scaler.centre + scaler.spread * columns
        expected[:, np.bincount(owners, minlength=len(is_word)) > 1] = np.nan
    if (inputs := detector.conditioning_.inputs) and stretch.explained is not None:
        explained = stretch.explained[rows]
        readings, expected = readings + explained, expected + explained
        readings[:, inputs.channels] = given = explained[:, inputs.channels]
        expected[:, inputs.channels] = np.minimum(np.maximum(given, inputs.low), inputs.high)
    expected[:, is_word] = np.nan
    return readings, expected


def beside_expected(detector: Expecting, rows: Rows, creep: bool) -> tuple[Floats, Floats]:
    """Return `expected_readings` for a whole recording. Nothing is scored, so it is quick."""
    conditioner = Conditioner(detector.conditioning_, detector.encoder_, detector.scaler_, creep)
    stretches = conditioner.stretches(detector.encoder_.channels.read(rows), seconds_of(rows))
    pairs = [expected_readings(detector, stretch, slice(None)) for stretch in stretches]
    readings, expected = map(np.concatenate, zip(*pairs, strict=True))
    return readings, expected


def usual_scatter(detector: Expecting) -> Floats:
    """Return each channel's standard deviation about what is expected of it."""
    return _in_units(detector, detector.baseline_.scatter, 0)


def alarm_limits(detector: Expecting) -> Floats:
    """Return for each channel the departure that is an alarm once it lasts."""
    return _in_units(detector, detector.baseline_.lasting, 1)


def _in_units(detector: Expecting, columns: Floats, otherwise: float) -> Floats:
    sizes = np.full(len(detector.encoder_.typical), float(otherwise))
    sizes[detector.conditioning_.owners(detector.encoder_)] = columns * detector.scaler_.spread
    return sizes
