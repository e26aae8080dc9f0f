"""A trace cut into its recordings, each on its own clock."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from sensorbench.harness.evidence import Trace
from sensorbench.harness.text import printable_line


@dataclass(frozen=True)
class RecordingBins:
    """One recording's bins."""

    name: str
    start: int
    stop: int
    clock: Literal["seconds", "rows"]
    times: list[float]
    """When each bin begins: in seconds, or as a row of the recording."""


def first_rows(trace: Trace) -> list[int]:
    """Return each bin's first row, counted over all recordings."""
    bins = len(trace.highs)
    return list(trace.firsts) or [place * trace.rows // bins for place in range(bins)]


def sections(trace: Trace) -> list[RecordingBins]:
    """Return the recordings that have a bin."""
    firsts, found = first_rows(trace), []
    recordings = trace.recordings or (("", 0),)
    for (name, first), (_, end) in pairwise([*recordings, ("", trace.rows)]):
        start, stop = np.searchsorted(firsts, (first, end)).tolist()
        times = list(trace.times[start:stop])
        if times and times == sorted(times):
            found.append(RecordingBins(printable_line(name), start, stop, "seconds", times))
        elif stop > start:
            rows: list[float] = [row - first for row in firsts[start:stop]]
            found.append(RecordingBins(printable_line(name), start, stop, "rows", rows))
    return found


def timeline(traces: Mapping[str, Trace]) -> dict[str, Any]:
    """Return what the page's script draws, for the models whose bins are those of the first."""
    first = next(iter(traces.values()))

    def flags(shares: tuple[float, ...]) -> str:
        return "".join("1" if share else "0" for share in shares)

    return {
        "sections": [vars(section) for section in sections(first)],
        "events": flags(first.events),
        "models": [
            {
                "name": name,
                "lows": trace.lows,
                "highs": trace.highs,
                "true": flags(trace.true_alarms),
                "false": flags(trace.false_alarms),
                "changed": flags(trace.changed),
            }
            for name, trace in traces.items()
            if trace.firsts == first.firsts
        ],
    }
