"""Metrics for scores and alarms: areas are averaged over units, and counts are pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.alarms.latch import RECURRING_ROWS
from sensorbench.adapters.arrays import Flags, Floats, Ints, runs_of
from sensorbench.adapters.conditioning.sampling import spans_of
from sensorbench.datasets.records import Recording
from sensorbench.harness.metrics.curves import curve_areas
from sensorbench.harness.metrics.incidents import CallTally, count_incidents, incident_metrics
from sensorbench.harness.metrics.vus import vus_pr


@dataclass(frozen=True)
class Ranked:
    """A labelled recording with a detector's scores for it."""

    recording: Recording
    scores: Floats

    @property
    def anomalous(self) -> Flags:
        return np.asarray(self.recording.labels, np.bool_)


@dataclass(frozen=True)
class Alarmed(Ranked):
    """The same, with the rows in alarm, those with a changed channel, and those of the calls."""

    alarms: Flags
    changed: Flags
    calls: Ints
    advisories: int = 0
    off_rows: int = 0
    """The detector's off-delay."""

    @classmethod
    def of(cls, recording: Recording, answers: Answers, off_rows: int = 0) -> "Alarmed":
        advisories = sum(event.kind == "advisory" for event in answers.events)
        changed = np.asarray(answers.changed.any(axis=1))
        flags = answers.alarms, changed
        return cls(recording, answers.scores, *flags, answers.calls, advisories, off_rows)

    @cached_property
    def incidents(self) -> CallTally:
        return count_incidents(self.anomalous, self.calls)


def alarm_metrics(recordings: Sequence[Alarmed]) -> dict[str, float]:
    """Return the metrics of the alarms. Recordings without a fault have their false alarms."""
    return (
        _counts(recordings)
        | _coverage(recordings)
        | _timeliness(recordings)
        | incident_metrics(scored.incidents for scored in recordings)
        | _calls_in_time(recordings)
    )


def unit_means(units: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return each metric's mean over the units that define it."""
    names = dict.fromkeys(name for unit in units for name in unit)
    return {name: float(np.mean([unit[name] for unit in units if name in unit])) for name in names}


def unit_vus_pr(unit: Sequence[Ranked], max_buffer: int) -> float:
    """Return the VUS-PR of recordings that one model scored."""
    return vus_pr(*_pooled(unit), max_buffer, [len(scored.scores) for scored in unit])


def _pooled(unit: Sequence[Ranked]) -> tuple[Flags, Floats]:
    return np.concatenate([s.anomalous for s in unit]), np.concatenate([s.scores for s in unit])


def areas(unit: Sequence[Ranked], max_buffer: int) -> dict[str, float]:
    """Return one unit's metrics that need no alarms."""
    anomalous, scores = _pooled(unit)
    # With one kind of row, every order of the scores is as good as any other.
    if anomalous.all() or not anomalous.any():
        return {}
    return {"vus_pr": unit_vus_pr(unit, max_buffer)} | curve_areas(anomalous, scores)


def _counts(recordings: Sequence[Alarmed]) -> dict[str, float]:
    cells = sum(np.bincount(2 * s.anomalous + s.alarms, minlength=4) for s in recordings)
    quiet, false, missed, caught = np.asarray(cells).tolist()
    metrics = {"advisories": float(sum(s.advisories for s in recordings))}
    if rows := quiet + false + missed + caught:
        metrics["alarm_share"] = (false + caught) / rows
    if quiet + false:
        metrics["false_alarm_rate"] = false / (quiet + false)
        changed = sum(np.count_nonzero(s.changed & ~s.anomalous) for s in recordings)
        metrics["bridged_share"] = sum(map(_bridged_rows, recordings)) / (quiet + false)
        metrics["changed_share"] = float(changed / (quiet + false))
    if missed + caught:
        metrics["recall"] = caught / (missed + caught)
        metrics["f1"] = 2 * caught / (2 * caught + false + missed)
        metrics["accuracy"] = (quiet + caught) / (quiet + false + missed + caught)
    return metrics


def _bridged_rows(scored: Alarmed) -> int:
    """Count the normal rows through which a rightful alarm is meant to stay on.

    They lie between faults that recur, or within two off-delays of a fault's end: one for the
    score to fall, and one to clear.
    """
    found, spells = scored.incidents, runs_of(scored.alarms)
    rightful = spells[np.isin(spells[:, 0], found.true_starts)]
    stops = found.faults[:, 1]
    gaps = np.r_[found.faults[1:, 0], len(scored.alarms)][: len(stops)] - stops
    spell_ends = np.r_[0, rightful[:, 1]][np.searchsorted(rightful[:, 0], stops, "right")]
    recurs = (spell_ends - stops > gaps) & (gaps <= RECURRING_ROWS)
    tails = (spell_ends - stops).clip(0, np.minimum(gaps, 2 * scored.off_rows))
    return int(np.where(recurs, gaps, tails).sum())


def _coverage(recordings: Sequence[Alarmed]) -> dict[str, float]:
    """Return how much of a fault is shown: by any alarm, and from its own first call on."""
    shares = []
    for scored in recordings:
        found = scored.incidents
        for (start, stop), call in zip(found.faults, found.first_calls, strict=True):
            alarms = scored.alarms[start:stop]
            own = alarms[max(call - start, 0) :].sum() if call >= 0 else 0
            shares.append([alarms.any(), alarms.mean(), own / len(alarms)])
    names = "event_recall", "fault_coverage", "called_coverage"
    return (
        dict(zip(names, np.array(shares, float).mean(axis=0).tolist(), strict=True))
        if shares
        else {}
    )


def _timeliness(recordings: Sequence[Alarmed]) -> dict[str, float]:
    """Return the median wait for a first call, and the mean warning, of which a miss gives none."""
    is_timed = all(scored.recording.times is not None for scored in recordings)
    waits, warnings = [], []
    for scored in recordings:
        found, rows = scored.incidents, np.arange(len(scored.alarms))
        clocks = np.array([rows, scored.recording.times if is_timed else rows], np.float64)
        for (start, stop), call in zip(found.faults, found.first_calls, strict=True):
            left = clocks[:, stop - 1] - clocks[:, call]
            warnings.append(np.maximum(left, 0) * (call >= 0))
            if call >= 0:
                waits.append(clocks[:, max(call, start)] - clocks[:, start])
    metrics = {}
    if warnings:
        metrics["warning_rows"], metrics["warning_time"] = np.mean(warnings, axis=0).tolist()
    if waits:
        metrics["delay"], seconds = np.median(waits, axis=0).tolist()
        metrics |= {"delay_seconds": seconds} if is_timed else {}
    return metrics


def _calls_in_time(recordings: Sequence[Alarmed]) -> dict[str, float]:
    false, hours, weeks = 0, 0.0, 0.0
    for scored in recordings:
        if scored.recording.times is None:
            return {}
        false += len(scored.incidents.false_starts)
        hours += spans_of(scored.recording.times)[~scored.anomalous[:-1]].sum() / 3600
        weeks += spans_of(scored.recording.times).sum() / (168 * 3600)
    calls = sum(len(scored.calls) for scored in recordings)
    metrics = {"calls_per_week": float(calls / weeks)} if weeks > 0 else {}
    return metrics | ({"false_alarms_per_hour": float(false / hours)} if hours > 0 else {})
