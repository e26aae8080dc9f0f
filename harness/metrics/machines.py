"""Whether one machine is clearly worse off. A mean over a fleet would hide it."""

from collections.abc import Mapping

from sensorbench.datasets.reading.names import counted

MORE_IN_ALARM, FEWER_FAULTS, LOWER_VUS = 0.1, 0.4, 0.3
"""Differences in shares and in VUS-PR. They are wide, as a machine has few rows and faults, and
of a thousand machines some are always unlucky."""
MORE_CALLS = 5
"""So many times the false calls, and at least so many more."""
MOST_NAMED = 5


def setback(own: Mapping[str, float], before: Mapping[str, float]) -> str | None:
    """Say how a machine's metrics are clearly worse than before, if they are."""
    pairs = {name: (own[name], before[name]) for name in own.keys() & before}
    share, old_share = pairs.get("false_alarm_rate", (0, 0))
    if share - old_share > MORE_IN_ALARM:
        return f"{share:.0%} of its normal rows are in alarm, up from {old_share:.0%}"
    shown, old = pairs.get("event_recall", (0, 0))
    if shown < (old - old_share) / 2 and old - old_share - shown > FEWER_FAULTS:
        return f"it alarms on {shown:.0%} of its faults, down from {old:.0%}"
    calls, old = pairs.get("calls", (0, 0))
    pace, old_pace = pairs.get("false_incidents", (0, 0))
    if pace > MORE_CALLS * old_pace and calls - old >= MORE_CALLS and shown <= 0:
        return f"it makes {calls:,.0f} false calls, up from {old:,.0f}"
    for name in ("vus_pr", "macro_f1"):
        quality, old = pairs.get(name, (0, 0))
        if old - quality > LOWER_VUS:
            return f"its {name} is {quality:.3f}, down from {old:.3f}"
    return None


def named(reasons: Mapping[str, str]) -> str:
    """Return the first machines with their reasons, and the names of many more."""
    names = list(reasons)
    text = ", ".join(f"{name} ({reasons[name]})" for name in names[:MOST_NAMED])
    if others := names[MOST_NAMED:]:
        text += f" and {counted(len(others), 'other')}: {', '.join(others[:50])}"
    return text
