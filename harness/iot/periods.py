"""Activity periods, and the one that a moment or a stretch of time falls in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats, Ints

NONE = -1


@dataclass(frozen=True)
class ActivityPeriods:
    """Time cut at every start and end. Where periods overlap, the one that starts last counts."""

    edges: Floats
    codes: Ints
    """The label at the first edge, between it and the next, at the next, and so on."""
    names: NDArray[Any]

    @classmethod
    def of(cls, starts: Floats, ends: Floats, labels: NDArray[Any]) -> "ActivityPeriods":
        """Take periods that include both their ends."""
        numbers, names = pd.factorize(labels)
        edges = np.unique([starts, ends])
        codes = np.full(2 * len(edges), NONE)
        firsts, lasts = 2 * edges.searchsorted(starts), 2 * edges.searchsorted(ends)
        for period in np.lexsort((-ends, starts)):
            codes[firsts[period] : lasts[period] + 1] = numbers[period]
        return cls(edges, codes, np.array([*names, None], object))

    def label(self, starts: Floats, ends: Floats) -> NDArray[Any]:
        """Return the label that covers most of each stretch, or holds at its start; else None."""
        # A moment before the first edge gets -1, the place of the time after the last.
        places = self.edges.searchsorted(starts) + self.edges.searchsorted(starts, "right") - 1
        best = self.codes[places]
        lasting = np.flatnonzero(ends > starts)
        starts, ends, most = starts[lasting], ends[lasting], np.zeros(len(lasting))
        for code in range(len(self.names) - 1):
            spent = np.cumsum(np.append(0, np.diff(self.edges) * (self.codes[1:-1:2] == code)))
            shared = np.interp(ends, self.edges, spent) - np.interp(starts, self.edges, spent)
            best[lasting[shared > most]] = code
            most = np.maximum(most, shared)
        labels: NDArray[Any] = self.names[best]
        return labels
