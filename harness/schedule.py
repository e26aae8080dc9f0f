"""How often to retrain: a length of time, or a number of rows."""

import re
from contextlib import suppress
from typing import NamedTuple

from sensorbench.datasets.durations import seconds_in

FEWEST_ROWS = 10


class Schedule(NamedTuple):
    length: float
    """In seconds, or else in rows."""
    is_time: bool

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        """Read `30d`, `12 h`, `5000` or `5,000 rows`."""
        text = text.strip().lower()
        rows = re.fullmatch(r"(\d{1,12}|\d{1,3}(?:,\d{3})+) ?(rows?)?", text)
        if rows and (count := int(rows[1].replace(",", ""))) >= FEWEST_ROWS:
            return cls(count, False)
        with suppress(ValueError):
            if (seconds := seconds_in(text, strict=True)) > 0:
                return cls(seconds, True)
        raise ValueError(
            f"give a time such as 30d, 8w or 12h, or a number of rows from {FEWEST_ROWS} up"
        )

    def rows(self, step: float | None) -> float:
        """Return its length in rows, which come so many seconds apart."""
        return self.length / (step or 1) if self.is_time else self.length
