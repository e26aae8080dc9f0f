"""How the report writes its numbers. An undefined number is empty."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from sensorbench.datasets.reading.names import counted as counted
from sensorbench.harness.metrics.table import METRICS, Metric, Unit, metric_named
from sensorbench.harness.records import Result
from sensorbench.harness.text import printable_line

ALARM_UNITS = (
    "False calls are per 1,000 normal rows. False alarms and Changed are the shares of "
    "normal rows in alarm and with a changed channel."
)
_DAY = 86400
_DATES = (1e8, 2e11)
"""Seconds outside these, before 1973 or far ahead, count from a start of their own."""
_MINUS = "\N{MINUS SIGN}"


def decimal(value: float | None) -> str:
    return "" if value is None else f"{value:z.3f}".replace("-", _MINUS)


def signed(value: float) -> str:
    return f"{value:+z.3f}".replace("-", _MINUS)


def span(low: float, high: float) -> str:
    return f"{decimal(low)} to {decimal(high)}"


def with_deviation(value: float | None, deviation: float | None) -> str:
    return decimal(value) + ("" if deviation is None else f" ± {decimal(deviation)}")


def rank(mean_rank: float | None) -> str:
    return "" if mean_rank is None else f"{mean_rank:.1f}"


def percent(share: float | None) -> str:
    if share is None:
        return ""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def rounded(value: float) -> str:
    """Keep two digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 10 else f"{float(f'{value:.2g}'):g}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{rounded(seconds / length)} {unit}"
    return f"{rounded(seconds * 1000)} ms" if 0 < seconds < 0.1 else f"{rounded(seconds)} s"


def moment(seconds: float) -> str:
    """Write a row's time: a date and a time of day, or the time since the clock's own start."""
    if _DATES[0] <= seconds < _DATES[1]:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"
    day, rest = divmod(seconds, _DAY)
    time = f"{datetime.fromtimestamp(rest, UTC):%H:%M:%S}"
    return f"day {day:.0f} {time}" if day else time


def date(seconds: float | None) -> str:
    """Write when a benchmark ended."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC" if seconds else ""


def size(count: float) -> str:
    power = min((len(f"{count:.0f}") - 1) // 3, 3)
    return f"{rounded(count / 1000**power)} {('B', 'kB', 'MB', 'GB')[power]}"


def asked(result: Result) -> str:
    """Write the false-alarm rate or the budget that a detector was asked for."""
    return result.budget or percent(result.false_alarm_rate)


def expectation(result: Result) -> str:
    """Say what false alarms to expect of a detector."""
    if not result.budget:
        return f"Expect {asked(result)} of normal rows in alarm, while they are like training."
    count, _, span = result.budget.partition("/")
    pace = f"one false call per {span}" if count == "1" else f"false calls at {result.budget}"
    most = "about" if result.false_alarms else "at most"
    return f"Expect {most} {pace} from a healthy machine that runs as it did in training."


def aims(results: Iterable[Result]) -> str:
    """Say what a dataset's detectors were asked for."""
    return f"False alarms asked for: {' or '.join(dict.fromkeys(map(asked, results)))}."


def model(result: Result) -> str:
    """Write a model's name, marked if it is offline."""
    return printable_line(result.model) + (" (offline)" if result.offline else "")


def stretch(length: float, in_time: bool) -> str:
    """Write a length in seconds, or else in rows."""
    return duration(length) if in_time else counted(round(length), "row")


def false_pace(metrics: dict[str, float], in_time: bool = True) -> str:
    """Say how often a false incident begins: "one in 3 days", or in rows if there are no times."""
    if "false_incidents" not in metrics:
        return ""
    if not metrics["false_incidents"]:
        return "none"
    if in_time and (hourly := metrics.get("false_alarms_per_hour")):
        return f"one in {duration(3600 / hourly)}"
    return f"one in {stretch(1000 / metrics['false_incidents'], in_time=False)}"


_WRITERS: dict[Unit, Callable[[float], str]] = {
    "score": decimal,
    "share": percent,
    "count": rounded,
    "rows": lambda count: counted(count, "row"),
    "seconds": duration,
    "bytes": size,
    "per hour": lambda count: f"{rounded(count)}/h",
    "per 1,000 rows": lambda count: "<0.01" if 0 < count < 0.005 else f"{count:.2f}",
}


def preferred(metrics: dict[str, float], name: str) -> str:
    """Return the name to show: for a metric in rows, that of its twin in time if there is one."""
    in_time = f"{name}_seconds"
    return in_time if in_time in metrics and in_time in METRICS else name


def metric(metrics: dict[str, float], name: str) -> str:
    """Write one of a result's metrics in its unit."""
    name = preferred(metrics, name)
    return _WRITERS[metric_named(name).unit](metrics[name]) if name in metrics else ""


def titled(metrics: dict[str, float], wanted: Iterable[Metric]) -> list[str]:
    """Write each of these metrics that was measured, after its title and with its whole unit."""
    return [
        f"{each.title} {metric(metrics, each.name)}"
        + (" per 1,000 normal rows" if each.unit == "per 1,000 rows" else "")
        for each in wanted
        if each.name in metrics
    ]
