"""Bringing the records that an earlier release stored up to date.

Fitted models have their migrations in `adapters/storage`: `format_1.py` and `format_2.py`.
"""

from collections import Counter
from typing import Any

Content = dict[str, Any]


def result_of_format_1(result: Content) -> Content:
    """It kept the suite's rate even where the model's `params` asked for another."""
    asked = result["params"].get("false_alarm_rate", result["false_alarm_rate"])
    return result | {"false_alarm_rate": asked} if result["status"] == "ok" else result


def manifest_of_format_1(manifest: Content) -> Content:
    """It named neither the answer's columns nor the release."""
    alarms = {"score": "double", "alarm": "long", "cause": "string"}
    columns = alarms if manifest["task"] == "detection" else {"label": "string"}
    return manifest | {"columns": columns, "version": "0.1.0"}


def incident_log_of_any_format(log: Content | None) -> Content | None:
    """A watch of format 2 kept one open incident or none, where there is now one for each cause."""
    if log is None or not isinstance((log["open"] or {"last_row": 0}).get("last_row"), int):
        return log
    one = log["open"]
    return log | {"open": {Counter(one["causes"]).most_common(1)[0][0]: one} if one else {}}
