"""Naming the channel behind an alarm, and those with a standing change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.alarms.judge import Judged
from sensorbench.adapters.arrays import Flags, Floats, Ints

Blame = Callable[[Ints], Floats]
"""Takes some rows, and returns (row, channel) values whose largest is the most to blame."""
Names = NDArray[Any]


@dataclass
class NamerState:
    blamed: Flags
    changed: Flags
    cause: int = -1


class Namer:
    """Gives one recording's `cause` and `changed`. It asks for blame sparingly, as that is slow."""

    def __init__(self, names: Sequence[str], named_share: float) -> None:
        self._named_share = named_share
        self._names = np.array([*names, ""], object)
        self.state = NamerState(*np.zeros((2, len(names)), np.bool_))

    def of_fixed(self, alarms: Flags, blame: Blame) -> tuple[Names, Names]:
        """Name each alarm's cause, for a model that has no standing changes."""
        causes = np.full(len(alarms), -1)
        if alarms.any():
            causes[alarms] = blame(np.flatnonzero(alarms)).argmax(axis=1)
        return self._names[causes], np.full(len(alarms), "", object)

    def while_idle(self, count: int) -> tuple[Names, Names]:
        """A machine that is off raises no alarm, and its standing changes stand."""
        return np.full(count, "", object), np.full(count, self._listed(self.state.changed), object)

    def of_judged(self, judged: Judged, blame: Blame, standing_blame: Blame) -> tuple[Names, Names]:
        """Name the causes and the standing changes. A lingering alarm keeps its last cause."""
        followed, state = judged.followed, self.state
        causes = np.full(len(followed.alarms), -1)
        if followed.alarms.any():
            news = _asked(followed.is_news, followed.alarms, is_known=state.cause >= 0)
            lead = followed.lead[news]
            found = np.where(lead > 0, (lead - 1) % len(state.blamed), -1)
            if (found < 0).any():
                found[found < 0] = blame(np.flatnonzero(news)[found < 0]).argmax(axis=1)
            causes = np.where(followed.alarms, np.r_[state.cause, found][np.cumsum(news)], -1)
        changed = judged.changed
        blamed = np.zeros(changed.shape, np.bool_)
        if followed.standing.any():
            naming = _asked(followed.naming, followed.standing, is_known=bool(state.blamed.any()))
            known = [state.blamed[None]]
            if naming.any():
                parts = standing_blame(np.flatnonzero(naming))
                top = parts.max(axis=1, keepdims=True)
                is_first = np.arange(parts.shape[1]) == parts.argmax(axis=1)[:, None]
                known.append(is_first | ((parts >= self._named_share * top) & (top > 0)))
            blamed = np.concatenate(known)[np.cumsum(naming)] & followed.standing[:, None]
            changed = changed | blamed
        # Copies, as a view would keep the whole stretch in memory.
        state.blamed, state.changed = blamed[-1].copy(), changed[-1].copy()
        state.cause = int(causes[-1])
        return self._names[causes], self._lists(changed)

    def _lists(self, changed: Flags) -> Names:
        differs = np.r_[True, (changed[1:] != changed[:-1]).any(axis=1)]
        lists = np.array([self._listed(flags) for flags in changed[differs]], object)
        return np.asarray(lists[np.cumsum(differs) - 1])

    def _listed(self, flags: Flags) -> str:
        return ", ".join(self._names[:-1][flags])


def _asked(due: Flags, needed: Flags, is_known: bool) -> Flags:
    """Return where to ask: also at once, if the rows before were scored and never named."""
    asked = due.copy()
    asked[0] |= needed[0] and not is_known
    return asked
