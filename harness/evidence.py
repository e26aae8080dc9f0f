"""What a job leaves for the report, beside its metrics."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Resamples:
    """The ranking metric on resamples of the test data, the same ones for every model."""

    pieces: int
    kind: str
    """What the pieces are, in the plural."""
    values: tuple[float, ...]


@dataclass(frozen=True)
class Trace:
    """The test recordings end to end, in bins of equally many rows.

    Scores are scaled so that each unit's typical normal score is 0 and its threshold 1.
    """

    rows: int
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    events: tuple[float, ...]
    """Each bin's share of anomalous rows. Shares are rounded up, so that one row shows."""
    true_alarms: tuple[float, ...]
    false_alarms: tuple[float, ...]
    recordings: tuple[tuple[str, int], ...]
    """Names and first rows, where there are several and few enough to draw."""
    seconds: tuple[float, ...]
    """The time that has passed at evenly spaced rows, from first to last, if rows have times."""
    changed: tuple[float, ...] = ()
    """Each bin's share of rows with a standing change."""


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
    """How many of a sample of the true incidents name each channel as they begin."""
    false_causes: dict[str, int] = field(default_factory=dict)
    kinds: dict[str, KindRecall] = field(default_factory=dict)
    faults: int = 0
    """How many faults lie among the rows that false alarms are counted on."""
    untuned_resamples: Resamples | None = None
    """Those of the default configuration, where tuning made the model worse."""
