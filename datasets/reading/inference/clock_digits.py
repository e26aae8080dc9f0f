"""Times of day that are written as plain numbers: 605 for 06:05, or 60500."""

import numpy as np
from numpy.typing import NDArray


def clock_digits(counts: NDArray[np.float64], has_date: bool) -> int:
    """Return 4 or 6 if the numbers are times of day, else 0.

    A count would pass through 60. Without a date beside them, the numbers must also show that
    they skip from 59 to 00 at their usual pace.
    """
    if not len(counts) or (counts % 1).any() or counts.min() < 0 or counts.max() < 100:
        return 0
    digits = 4 if counts.max() <= 2400 else 6
    parts = [counts // 10_000, counts // 100 % 100, counts % 100]
    if parts[0].max() > 24 or max(parts[1].max(), parts[2].max()) >= 60:
        return 0
    steps, plain = np.diff(parts[0] * 3600 + parts[1] * 60 + parts[2]), np.diff(counts)
    moves = np.abs(plain[plain != 0])
    if has_date:  # Evenly from 0 on, they may as well be milliseconds since a start.
        is_even = len(moves) and np.ptp(moves) == 0 and moves[0] % 100 == 0
        return 0 if is_even and counts.max() not in (2300, 230_000) else digits
    if not len(moves):
        return 0
    usual = np.median(np.abs(steps[steps != 0]))
    skips = np.abs(plain) > np.median(moves)
    return digits if skips.any() and np.mean(np.abs(steps[skips]) == usual) >= 0.5 else 0
