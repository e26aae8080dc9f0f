"""Figures that others have published under the protocol that we follow."""

from dataclasses import dataclass

from sensorbench.harness.records import Result
from sensorbench.harness.tracking.benchmarks import DatasetRecord


@dataclass(frozen=True)
class Published:
    """Some methods' metrics on one dataset."""

    source: str
    protocol: str
    metrics: tuple[str, ...]
    figures: dict[str, tuple[float, ...]]
    plain_alarms: bool = False
    """Whether its alarms are the rows over a threshold, as ours are only with `adapt=False`."""

    def is_like(self, result: Result) -> bool:
        """Tell whether one of our results was measured in the same way."""
        is_plain = result.all_params.get("adapt", "False") == "False"  # 0.1 had no other way
        return is_plain or not self.plain_alarms


_SKAB = Published(
    "the leaderboard in the README of github.com/waico/SKAB, at commit b2c0d46.",
    "Each file's first 400 rows train; counts are pooled over the 34 files, with no point "
    "adjustment. Each published method sets its threshold in its own way, so read F1 together "
    "with the false alarms.",
    ("f1", "false_alarm_rate", "recall"),
    {
        "Conv-AE (looks ahead)": (0.78, 0.1355, 0.7198),
        "MSET": (0.78, 0.3973, 0.8587),
        "PCA, T-squared and Q": (0.76, 0.2662, 0.7508),
        "LSTM-AE": (0.74, 0.2996, 0.7408),
        "Isolation forest": (0.29, 0.0256, 0.1711),
    },
    plain_alarms=True,
)
_ARCHIVE_METHODS = ("1-NN DTW", "ROCKET", "HIVE-COTE 2")
_ARCHIVE_ACCURACIES = {
    "basicmotions": (0.975, 1.0, 1.0),
    "epilepsy": (0.9638, 0.993, 1.0),
    "racketsports": (0.8026, 0.895, 0.908),
    "gunpoint": (0.9067, 1.0, 1.0),
    "italypowerdemand": (0.9504, 0.970, 0.970),
}
_BY_SOURCE = {"skab": _SKAB} | {
    f"uea:{name}": Published(
        "the results folder of github.com/time-series-machine-learning/tsml-eval.",
        "The archive's own split into training and test cases.",
        ("accuracy",),
        {method: (value,) for method, value in zip(_ARCHIVE_METHODS, values, strict=True)},
    )
    for name, values in _ARCHIVE_ACCURACIES.items()
}


def published(dataset: DatasetRecord) -> Published | None:
    """Look a dataset up by what loaded it: a user's folder may bear a known name."""
    return _BY_SOURCE.get((dataset.source or "").lower())
