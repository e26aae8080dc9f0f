"""Telling the user what was made of their training rows. Notes are shared, so quote no reading."""

from collections.abc import Sequence

import numpy as np

from sensorbench.adapters.conditioning.conditioner import Conditioning
from sensorbench.adapters.conditioning.findings import Cells, Findings, Period

MOST_LISTED = 8


def describe(
    names: Sequence[str],
    lengths: Sequence[int],
    conditioning: Conditioning,
    findings: Findings,
) -> tuple[str, ...]:
    """Return a sentence for each kind of finding."""
    firsts = np.cumsum([0, *lengths])

    def place(first: int, last: int) -> str:
        recording = int(np.searchsorted(firsts, first, "right"))
        start, end = first - firsts[recording - 1], last - firsts[recording - 1]
        rows = f"row {start}" if first == last else f"rows {start}-{end}"
        return f"{rows} of recording {recording}" if len(lengths) > 1 else rows

    def cells(found: Cells) -> str:
        first = int(found.rows[0])
        others = f" and {len(found.rows) - 1} more" if len(found.rows) > 1 else ""
        return f"{names[found.channel]} in {place(first, first)}{others}"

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
        "Cumulative counters, watched by their steps": [names[channel] for channel in counters],
        "Angles, which may wrap round": [names[channel] for channel in angles],
    }
    return tuple(
        f"{title}: {_listed(items, '; ', MOST_LISTED)}." for title, items in lists.items() if items
    )


def _listed(items: Sequence[str], separator: str, most: int) -> str:
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return separator.join([*items[:most], *rest])
