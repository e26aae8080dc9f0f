"""The faults and the false incidents of a job, one by one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from sensorbench.adapters.alarms.fixed import HOLD_ROWS
from sensorbench.adapters.arrays import runs_of
from sensorbench.adapters.conditioning.sampling import spans_of
from sensorbench.harness.evaluation.causes import EXPLAINED_INCIDENTS, named_causes
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.evaluation.scoring import Evaluation
from sensorbench.harness.evidence import Episode, Tally
from sensorbench.harness.text import printable_line


class _Found(NamedTuple):
    source: Pass
    unit: str
    place: int
    outcome: Literal["caught", "missed", "false"]
    start: int
    stop: int
    alarm: int | None
    """The row of its first call."""


def tally(evaluation: Evaluation) -> Tally:
    """Count and list the faults, and then the false incidents: of many, evenly spaced ones."""
    units = list(evaluation.unit_metrics)
    faults = [each for where in _located(units, evaluation.passes) for each in _faults(*where)]
    false = [each for where in _located(units, evaluation.untouched) for each in _false(*where)]
    listed = _spaced(faults, EXPLAINED_INCIDENTS) + _spaced(false, EXPLAINED_INCIDENTS // 2)
    causes = {
        source: named_causes(source, (each.alarm for each in own if each.alarm is not None))
        for source, own in groupby(
            sorted(listed, key=lambda each: id(each.source)), lambda each: each.source
        )
    }
    normal = [each.scored for unit in evaluation.untouched for each in unit]
    spans = [
        float(spans_of(each.recording.times)[~each.anomalous[:-1]].sum())
        for each in normal
        if each.recording.times is not None
    ]
    return Tally(
        len(faults),
        sum(each.outcome == "caught" for each in faults),
        len(false),
        sum(each.incidents.normal_rows for each in normal),
        sum(spans) if len(spans) == len(normal) else None,
        tuple(_episode(each, causes[each.source]) for each in listed),
    )


def first_causes(counted: Tally, outcome: str) -> dict[str, int]:
    """Count the channels that the listed incidents of one outcome name first."""
    own = (each for each in counted.episodes if each.outcome == outcome and each.sensors)
    return dict(Counter(each.sensors[0] for each in own).most_common())


def _located(units: list[str], passes: list[list[Pass]]) -> Iterator[tuple[Pass, str, int]]:
    for unit, own in zip(units, passes, strict=True):
        yield from ((each, unit, place) for place, each in enumerate(own))


def _faults(source: Pass, unit: str, place: int) -> Iterator[_Found]:
    found = source.scored.incidents
    for (start, stop), call in zip(found.faults.tolist(), found.first_calls.tolist(), strict=True):
        if call < 0:
            yield _Found(source, unit, place, "missed", start, stop, None)
        else:
            yield _Found(source, unit, place, "caught", start, stop, call)


def _false(source: Pass, unit: str, place: int) -> Iterator[_Found]:
    """Yield each false call, with the rows up to the end of its alarm or to the next call."""
    scored = source.scored
    stops = np.union1d(runs_of(scored.alarms, HOLD_ROWS)[:, 1], scored.calls)
    for start in scored.incidents.false_starts.tolist():
        stop = int(stops[np.searchsorted(stops, start, "right")])
        yield _Found(source, unit, place, "false", start, stop, start)


def _spaced(found: Sequence[_Found], most: int) -> list[_Found]:
    count = min(most, len(found))
    return [found[(2 * step + 1) * len(found) // (2 * count)] for step in range(count)]


def _episode(found: _Found, causes: dict[int, tuple[str, ...]]) -> Episode:
    source, unit, place, outcome, start, stop, alarm = found
    recording, times = source.scored.recording, source.scored.recording.times
    # A file's name may hold bytes that are no text, which JSON cannot carry.
    episode = Episode(outcome, unit, printable_line(recording.name), place, start, stop)
    if times is not None:
        seconds = float(times[stop - 1] - times[start])
        episode = replace(episode, time=float(times[start]), seconds=seconds)
    if alarm is not None:
        episode = replace(episode, sensors=causes[alarm])
    if outcome == "false":
        return episode
    if alarm is not None:
        waited = None if times is None else float(times[alarm] - times[start])
        episode = replace(episode, delay=alarm - start, delay_seconds=waited)
    labelled = [each for each in recording.faults if each.start < stop and each.stop > start]
    return replace(
        episode,
        kind=", ".join(dict.fromkeys(each.kind for each in labelled)),
        channels=tuple(dict.fromkeys(name for each in labelled for name in each.channels)),
    )
