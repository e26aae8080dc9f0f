"""Standing changes as periods, one for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.alarms.fixed import HOLD_ROWS


@dataclass
class Change:
    channel: str
    start: str | int
    first_row: int
    end: str | int
    last_row: int


class ChangeLog:
    """Joins one machine's `changed` cells. As in an incident, a few rows without end nothing."""

    def __init__(self, saved: Sequence[dict[str, Any]] = ()) -> None:
        names = [each.name for each in fields(Change)]
        self.open = {each["channel"]: Change(*map(each.__getitem__, names)) for each in saved}

    def save(self) -> list[dict[str, Any]]:
        return [vars(change) for change in self.open.values()]

    def follow(
        self, first: int, labels: Sequence[str | int], cells: NDArray[Any], channels: Sequence[str]
    ) -> list[Change]:
        """Take the rows from number `first` on, and return the changes that ended in them."""
        ended: list[Change] = []
        edges = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), len(cells)]
        for start, stop in pairwise(edges):
            for channel in named_in(cells[start], channels):
                begun = Change(channel, labels[start], first + start, labels[start], first + start)
                change = self.open.setdefault(channel, begun)
                change.end, change.last_row = labels[stop - 1], first + stop - 1
            gone = [c for c in self.open.values() if first + stop - c.last_row - 1 > HOLD_ROWS]
            ended += (self.open.pop(change.channel) for change in gone)
        return ended

    def finish(self) -> list[Change]:
        ended, self.open = list(self.open.values()), {}
        return ended


def named_in(cell: str, channels: Sequence[str]) -> list[str]:
    """Return the channels in a `changed` cell. Their names may have commas too."""
    return [name for name in channels if f", {name}, " in f", {cell}, "] if cell else []
