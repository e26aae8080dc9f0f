"""TSB-AD's measures, one at a time."""

from typing import Any


def tsb_ad_measure(name: str, labels: Any, scores: Any, max_buffer: int) -> Any:
    from TSB_AD.evaluation.basic_metrics import basic_metricor, generate_curve

    if name == "VUS-ROC":
        return lambda: generate_curve(labels, scores, max_buffer)[-2]
    method = getattr(basic_metricor(), name)
    return lambda: method(labels, scores)
