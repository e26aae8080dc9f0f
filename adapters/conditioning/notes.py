"""Telling the user what was made of their training rows. Notes are shared, so quote no reading."""

from collections.abc import Sequence

import numpy as np

from sensorbench.adapters.arrays import Rows
from sensorbench.adapters.conditioning.conditioner import Conditioning
from sensorbench.adapters.conditioning.findings import Findings, Period, SuspectCells
from sensorbench.adapters.conditioning.sampling import spelt, times_of

MOST_LISTED = 8


def describe(
    names: Sequence[str],
    recordings: Sequence[Rows],
    conditioning: Conditioning,
    findings: Findings,
) -> tuple[str, ...]:
    """Return a sentence for each kind of finding."""
    firsts = np.cumsum([0, *map(len, recordings)])

    def place(first: int, last: int) -> str:
        recording = int(np.searchsorted(firsts, first, "right"))
        start, end = first - firsts[recording - 1], last - firsts[recording - 1]
        times = times_of(recordings[recording - 1])
        if times is None or last >= firsts[recording] or times[[start, end]].hasnans:
            rows = f"row {start}" if first == last else f"rows {start}-{end}"
        else:
            rows = " to ".join(dict.fromkeys(spelt(times[row]) for row in (start, end)))
            if not rows.endswith(" s"):  # A date tells the recording.
                return rows
        return f"{rows} of recording {recording}" if len(recordings) > 1 else rows

    def cells(found: SuspectCells) -> str:
        first = int(found.rows[0])
        others = f" and {len(found.rows) - 1} more" if len(found.rows) > 1 else ""
        where = place(first, first)
        where = f"{'in' if where.startswith('row') else 'at'} {where}"
        return f"{names[found.channel]} {where}{others}"

    def period(found: Period) -> str:
        rows = place(found.start, found.stop - 1)
        return f"{rows} ({_listed([names[channel] for channel in found.channels], ', ', 3)})"

    counters: list[int] = []
    if conditioning.counters is not None:
        counters = np.flatnonzero(conditioning.counters).tolist()
    angles: list[int] = conditioning.angles.channels.tolist() if conditioning.angles else []
    lists = {
        "Suspect training cells, taken for gaps": list(map(cells, findings.cells)),
        "Suspect training periods, left out as likely faults": list(map(period, findings.faults)),
        "Rare states such as off or start-up, taken to be normal": list(
            map(period, findings.states)
        ),
        "Jumps in many channels, taken for seams between runs": [
            place(row, row) for row in findings.seams
        ],
        "Changes of the sampling step, which `step` would even out": [
            f"{step:.3g} s from {place(row, row)}" for row, step in findings.new_steps.items()
        ],
        "Cumulative counters, watched by their steps": [names[channel] for channel in counters],
        "Angles, which may wrap round": [names[channel] for channel in angles],
    }
    return tuple(
        f"{title}: {_listed(items, '; ', MOST_LISTED)}." for title, items in lists.items() if items
    )


def _listed(items: Sequence[str], separator: str, most: int) -> str:
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join([*items[:most], *rest])
