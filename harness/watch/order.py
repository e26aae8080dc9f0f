"""Telling a machine's new rows from those that come late or again."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorbench.harness.watch.blocks import Block

WILD_ROWS = 3
"""So many rows in a row may carry a time far ahead, and not make all that follow them late."""
YEAR = 366 * 86_400.0


@dataclass(frozen=True)
class Clock:
    """What training showed of a machine's times."""

    longest_step: float
    is_dated: bool
    is_coarse: bool
    """Whether several rows share a time as a rule, so that equal rows are no copies."""

    @property
    def far(self) -> float:
        return max(3600.0, 20 * self.longest_step)


def new_rows(
    block: Block, latest: list[float], clock: Clock, kept: Callable[[int], Block | None]
) -> tuple[Block, Counter[str]]:
    """Return the rows to score, and how many of the others are `late`, `repeated` or `bad`.

    `latest` holds the times of the machine's last few rows, and is brought up to date. `kept`
    returns so many of its last rows.
    """
    seconds, counts = block.seconds, Counter[str]()
    if np.isnan(seconds).any():
        return block, counts
    horizon = time.time() + YEAR if clock.is_dated else np.inf
    steps = np.diff(seconds, prepend=latest[-1] if latest else -np.inf)
    if (steps > 0).all() and seconds[-1] < horizon:
        latest[:] = (latest + seconds[-WILD_ROWS - 1 :].tolist())[-WILD_ROWS - 1 :]
        return block, counts

    seen: set[Any] = set()
    if latest and (earlier := kept(2 * len(block) + 100)):
        seen.update(_keys(earlier.with_channels(block.channels)))
    places, fate = [], "new"
    for place, key in enumerate(_keys(block)):
        moment = key[0]
        ahead = [each for each in latest if each > moment]
        may_be_alike = clock.is_coarse and not ahead and fate != "repeated"
        if moment >= horizon:
            fate = "bad"
        elif key in seen and not may_be_alike:
            fate = "repeated"
        elif ahead and (len(ahead) > WILD_ROWS or ahead[0] - moment < clock.far):
            fate = "late"
        else:
            fate = "new"
            latest[:] = [*latest[: len(latest) - len(ahead)], moment][-WILD_ROWS - 1 :]
            seen.add(key)
            places.append(place)
        counts[fate] += 1
    del counts["new"]
    return block.take(places), counts


def _keys(block: Block) -> list[tuple[float, bytes, tuple[str | None, ...]]]:
    """Return each row's time and readings, in a form in which gaps are equal."""
    words = block.words()
    numbers = np.nan_to_num(block.numbers(list(words)), nan=np.inf)
    return [
        (moment, numbers[row].tobytes(), tuple(filter(None, (c[row] for c in words.values()))))
        for row, moment in enumerate(block.seconds.tolist())
    ]
