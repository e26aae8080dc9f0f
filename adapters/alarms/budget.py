"""A budget of false calls, as people say it: `1/week`, `2 per 8 hours`, `1/2000 rows`."""

import re
from dataclasses import dataclass

from sensorbench.adapters.errors import ModelError

FIXED_RATE = 0.01
"""What a model with `adapt=False` asks for, unless it is told otherwise."""
_DAY = 86_400.0
_SECONDS = {
    "s": 1.0,
    "sec": 1.0,
    "second": 1.0,
    "min": 60.0,
    "minute": 60.0,
    "h": 3600.0,
    "hr": 3600.0,
    "hour": 3600.0,
    "d": _DAY,
    "day": _DAY,
    "w": 7 * _DAY,
    "week": 7 * _DAY,
    "month": 365.25 * _DAY / 12,
    "y": 365.25 * _DAY,
    "year": 365.25 * _DAY,
}
_BUDGET = re.compile(
    r"(?P<count>\d*\.?\d+)\s*(?:/|per\b|an?\b|in\b|every\b)\s*"
    r"(?P<length>\d{1,3}(?:[,_ ]\d{3})+|\d*\.?\d+)?\s*(?P<unit>[a-z]+)"
)


@dataclass(frozen=True)
class Budget:
    """One false call in so many rows or, if `is_time`, in so many seconds."""

    interval: float
    is_time: bool

    @classmethod
    def parse(cls, text: object) -> "Budget":
        """Read a budget, or refuse it."""
        if found := _BUDGET.fullmatch(str(text).strip().lower()):
            unit = found["unit"] if found["unit"] in _SECONDS else found["unit"].removesuffix("s")
            count, length = (
                float(found["count"]),
                float(re.sub("[,_ ]", "", found["length"] or "1")),
            )
            if count > 0 and length > 0 and unit in (*_SECONDS, "row"):
                return cls(length * _SECONDS.get(unit, 1.0) / count, unit != "row")
        raise ModelError(
            f"Cannot read {text!r} as a budget of false alarms. Write incidents per time or per "
            "rows, such as 1/week, 2/day or '1/2000 rows'."
        )

    def rows(self, step: float | None) -> float:
        """Return the rows per false call, where rows are `step` seconds apart."""
        if not self.is_time:
            return self.interval
        if step is None:
            raise ModelError(
                "A budget of false alarms per time needs the times of the training rows, and "
                "these have none. Add a time column, or give it per rows: '1/2000 rows'."
            )
        return self.interval / step


def one_call_in(seconds: float) -> str:
    """Return the budget of one call in about this time, in whole units."""
    units = ("week", "day", "hour", "minute")
    unit = next((each for each in units if seconds >= 0.95 * _SECONDS[each]), "second")
    count = max(round(seconds / _SECONDS[unit]), 1)
    return f"1/{unit}" if count == 1 else f"1/{count} {unit}s"
