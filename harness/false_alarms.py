"""The false alarms that are asked of a detector: a rate, or a budget of incidents."""

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.harness.errors import UsageError

Asked = float | str
"""A share of normal rows, such as 0.01, or a budget as the user wrote it, such as "1/week"."""


def rate_or_budget(rate: float | None, budget: str | None) -> Asked | None:
    """Return the one of `--false-alarm-rate` and `--false-alarms` that was given, if either was."""
    if budget is None:
        return rate
    if rate is not None:
        raise UsageError("Give --false-alarms or --false-alarm-rate, not both.")
    Budget.parse(budget)
    return budget
