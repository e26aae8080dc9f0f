"""What a job leaves for the report, beside its metrics."""

from dataclasses import dataclass, field
from typing import Literal

Shares = tuple[int | float, ...]
"""Most are 0, which JSON writes shorter than 0.0."""


@dataclass(frozen=True)
class Resamples:
    """The ranking metric on resamples of the test data, the same ones for every model."""

    pieces: int
    kind: str
    """What the pieces are, in the plural."""
    values: tuple[float, ...]


@dataclass(frozen=True)
class Trace:
    """The test recordings end to end, in bins that each lie within one recording.

    Scores are scaled so that each unit's typical normal score is 0 and its threshold 1.
    """

    rows: int
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    events: Shares
    """Each bin's share of anomalous rows. Shares are rounded up, so that one row shows."""
    true_alarms: Shares
    false_alarms: Shares
    recordings: tuple[tuple[str, int], ...]
    """Names and first rows, unless there are too many to draw."""
    changed: Shares = ()
    """Each bin's share of rows with a changed channel."""
    firsts: tuple[int, ...] = ()
    """Each bin's first row. Older results have none, and bins of equally many rows."""
    times: tuple[float, ...] = ()
    """The time of each bin's first row, if all recordings have times."""


@dataclass(frozen=True)
class Episode:
    """A fault, caught or missed, or a false incident."""

    outcome: Literal["caught", "missed", "false"]
    unit: str
    recording: str
    place: int
    """Which of the unit's test recordings it is. Those with injected faults count apart."""
    start: int
    stop: int
    """Its rows in the recording, half-open."""
    time: float | None = None
    seconds: float | None = None
    """When it began and how long it lasted, if the rows have times."""
    delay: int | None = None
    delay_seconds: float | None = None
    """From a fault's start to that of the incident which caught it. An early one is negative."""
    sensors: tuple[str, ...] = ()
    """The causes that the model named at the incident's first alarms."""
    kind: str = ""
    channels: tuple[str, ...] = ()
    """What the labels say of a fault."""


@dataclass(frozen=True)
class Tally:
    """A detector's faults and false incidents: all of them counted, and many of them listed."""

    faults: int
    caught: int
    false: int
    normal_rows: int
    normal_seconds: float | None
    episodes: tuple[Episode, ...]


@dataclass(frozen=True)
class Turn:
    """Where a replay retrained, or kept its model, or its operator accepted or logged a repair."""

    row: int
    kind: Literal["retrained", "kept", "accepted", "repaired"]
    remark: str = ""
    """Why the model was kept, or the accepted channels."""


@dataclass(frozen=True)
class Timeline:
    """One machine in a replay. Rows count through its test recordings, and spans are half-open."""

    unit: str
    rows: int
    times: tuple[float, ...]
    """Of its first, middle and last row, if it has times."""
    faults: tuple[tuple[int, int], ...]
    alarms: tuple[tuple[int, int], ...]
    unretrained_alarms: tuple[tuple[int, int], ...]
    calls: tuple[int, ...]
    turns: tuple[Turn, ...]


@dataclass(frozen=True)
class BudgetPoint:
    """What the model as first trained does with one budget of false calls."""

    budget: str
    faults_caught: float
    false_incidents: float
    false_alarm_rate: float
    false_per_week: float | None


@dataclass(frozen=True)
class Confusion:
    """Counts by (true class, predicted class)."""

    classes: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class KindRecall:
    """How one kind of fault was caught."""

    recall: float
    events: int
    events_caught: int


@dataclass(frozen=True)
class Evidence:
    """What a job that ended well leaves for the report. It holds no sensor reading."""

    confusion: Confusion
    resamples: Resamples | None
    """None where the test data has too few independent pieces."""
    trace: Trace | None = None
    true_causes: dict[str, int] = field(default_factory=dict)
    """How many of the listed incidents that caught a fault name each channel as they begin."""
    false_causes: dict[str, int] = field(default_factory=dict)
    kinds: dict[str, KindRecall] = field(default_factory=dict)
    faults: int = 0
    """How many faults lie among the rows that false alarms are counted on."""
    untuned_resamples: Resamples | None = None
    """Those of the default configuration, where tuning made the model worse."""
    tally: Tally | None = None
    timelines: tuple[Timeline, ...] = ()
    budgets: tuple[BudgetPoint, ...] = ()
    """From the strictest to the loosest."""
