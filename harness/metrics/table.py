"""The one table of metrics. The CSV, terminal, Markdown, page, card and MLflow's UI all read it.

To add a metric, compute it and give it a row here.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from sensorbench.datasets.records import Task
from sensorbench.harness.records import RANKING_METRIC

Unit = Literal["score", "share", "count", "rows", "seconds", "bytes", "per hour", "per 1,000 rows"]
Place = Literal["terminal", "ui", "page", "card"]
"""The Markdown is the terminal's table. A metric on the card is always a column of the CSV."""

KIND_PREFIX = "recall."
"""A metric that begins so is the recall on one kind of fault."""
BUDGETS = (5, 7, 10)
"""Percentages of false alarms at which `recall_at_5pct` and its like are measured: of the scores
against a fixed threshold, as an adapting model's own alarms would take a pass for each."""

DETECTION: tuple[Task, ...] = (Task.DETECTION,)
CLASSES: tuple[Task, ...] = (Task.CLASSIFICATION, Task.LABELLING)
EVERY_TASK = DETECTION + CLASSES
EVERYWHERE: tuple[Place, ...] = get_args(Place)


@dataclass(frozen=True)
class Metric:
    """How one metric is named, written and ordered."""

    name: str
    title: str
    tasks: tuple[Task, ...]
    """The tasks whose tables show it."""
    unit: Unit
    better: Literal["higher", "lower"]
    places: tuple[Place, ...] = ()
    """Where it is shown. The run and the CSV hold every metric."""
    at_threshold: bool = False
    """Whether a detector's threshold bears on it, so that recalibrating outdates it."""
    is_cost: bool = False
    """Whether it varies from one run of a job to the next."""


def _alarms(
    name: str,
    title: str,
    unit: Unit,
    better: Literal["higher", "lower"],
    places: tuple[Place, ...] = (),
) -> Metric:
    return Metric(name, title, DETECTION, unit, better, places, at_threshold=True)


def _cost(name: str, title: str, unit: Unit, places: tuple[Place, ...] = ()) -> Metric:
    return Metric(name, title, EVERY_TASK, unit, "lower", places, is_cost=True)


_ROWS = (
    Metric("vus_pr", "VUS-PR", DETECTION, "score", "higher", EVERYWHERE),
    Metric("auc_pr", "AUC-PR", DETECTION, "score", "higher", ("page", "card")),
    Metric("auc_roc", "AUC-ROC", DETECTION, "score", "higher", ("page", "card")),
    _alarms("incident_f1", "Incident F1", "score", "higher", EVERYWHERE),
    _alarms("faults_caught", "Faults caught", "share", "higher", EVERYWHERE),
    _alarms("fault_coverage", "Coverage", "share", "higher", EVERYWHERE),
    _alarms("false_incidents", "False calls", "per 1,000 rows", "lower", EVERYWHERE),
    _alarms("false_alarm_rate", "False alarms", "share", "lower", EVERYWHERE),
    _alarms("changed_share", "Changed", "share", "lower", ("ui", "page", "card")),
    _alarms("called_coverage", "Coverage from its own call", "share", "higher", ("page", "card")),
    _alarms("warning_time", "Warning time, in seconds or else rows", "count", "higher"),
    _alarms("warning_rows", "Warning", "rows", "higher", ("page", "card")),
    _alarms("calls_per_catch", "Calls a catch", "score", "lower", ("page", "card")),
    _alarms("advisories", "Advisories", "count", "lower", ("page", "card")),
    _alarms("bridged_share", "Held on between and after faults", "share", "lower"),
    _alarms("calls", "Calls", "count", "lower"),
    _alarms("calls_per_week", "Calls a week", "count", "lower"),
    _alarms("alarm_share", "Time in alarm", "share", "lower"),
    _alarms("retrainings", "Retrained", "count", "higher"),
    _alarms("refusals", "Kept", "count", "lower"),
    _alarms("acceptances", "Accepted", "count", "lower"),
    _alarms("caught_by_chance", "Caught by chance", "share", "lower"),
    _alarms("f1", "Row F1", "score", "higher", ("ui", "page", "card")),
    Metric("accuracy", "Accuracy", CLASSES, "score", "higher", EVERYWHERE, at_threshold=True),
    _alarms("recall", "Recall", "share", "higher", ("card",)),
    _alarms("event_recall", "Events with an alarm", "share", "higher", ("card",)),
    _alarms("delay", "Delay", "rows", "lower", ("page", "card")),
    Metric("macro_f1", "Macro F1", CLASSES, "score", "higher", EVERYWHERE),
    Metric("vus_roc", "VUS-ROC", DETECTION, "score", "higher"),
    Metric("oracle_f1", "Oracle F1", DETECTION, "score", "higher"),
    Metric("oracle_event_f1", "Oracle event F1", DETECTION, "score", "higher"),
    Metric("oracle_range_f1", "Oracle range F1", DETECTION, "score", "higher"),
    Metric("oracle_affiliation_f1", "Oracle affiliation F1", DETECTION, "score", "higher"),
    Metric("buffer", "Buffer", DETECTION, "rows", "lower"),
    _alarms("delay_seconds", "Delay", "seconds", "lower"),
    _alarms("false_alarms_per_hour", "False calls an hour", "per hour", "lower"),
    _alarms("false_alarm_rate_low", "Fewest false alarms expected", "share", "lower"),
    _alarms("false_alarm_rate_high", "Most false alarms expected", "share", "lower"),
    _alarms("cause_top1", "Cause ranked first", "share", "higher"),
    _alarms("cause_top3", "Cause in the top three", "share", "higher"),
    *(
        Metric(f"recall_at_{n}pct", f"Recall at {n}%", DETECTION, "share", "higher")
        for n in BUDGETS
    ),
    *(
        Metric(f"false_alarm_rate_at_{n}pct", f"False alarms at {n}%", DETECTION, "share", "lower")
        for n in BUDGETS
    ),
    Metric("default_vus_pr", "Untuned", DETECTION, "score", "higher"),
    Metric("default_macro_f1", "Untuned", CLASSES, "score", "higher"),
    Metric("objective", "Objective", EVERY_TASK, "score", "higher"),
    _cost("tune_seconds", "Tuning time", "seconds"),
    _cost("fit_seconds", "Fitting time", "seconds", ("terminal", "page")),
    _cost("score_seconds", "Scoring time", "seconds", ("page",)),
    _cost("model_bytes", "Size", "bytes", ("page",)),
)
METRICS = {metric.name: metric for metric in _ROWS}
UNRETRAINED = "unretrained_"
COMPARED = (
    "calls",
    "calls_per_week",
    "faults_caught",
    "fault_coverage",
    "false_incidents",
    "warning_time",
    "warning_rows",
    "alarm_share",
    "false_alarm_rate",
)
"""A replay also has these without retraining and without an operator, under that prefix."""
METRICS |= {
    UNRETRAINED + each.name: _alarms(
        UNRETRAINED + each.name, f"{each.title}, without retraining", each.unit, each.better
    )
    for each in map(METRICS.__getitem__, COMPARED)
}
PROTOCOL_METRICS = tuple(
    metric for metric in _ROWS if metric.name.startswith(("vus_", "auc_", "oracle_"))
)
"""The columns of a table under TSB-AD's protocol. Only that protocol has VUS-ROC and `oracle_*`."""


def metric_named(name: str) -> Metric:
    """Return a metric's row."""
    if name.startswith(KIND_PREFIX):
        return _alarms(name, name.removeprefix(KIND_PREFIX), "share", "higher")
    return METRICS[name]


def shown(place: Place, task: Task | None = None) -> list[Metric]:
    """Return the metrics that a place shows, in order. With a task, its ranking metric leads."""
    metrics = [metric for metric in METRICS.values() if place in metric.places]
    if task is None:
        return metrics
    own = [metric for metric in metrics if task in metric.tasks]
    return sorted(own, key=lambda metric: metric.name != RANKING_METRIC[task])
