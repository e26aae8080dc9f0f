"""Metrics, as pure functions. One that the data leaves undefined is NaN, never zero."""

from sensorbench.harness.metrics.classes import accuracy, macro_f1
from sensorbench.harness.metrics.tsb_ad import series_buffer, tsb_ad_metrics
from sensorbench.harness.metrics.vus import typical_buffer, vus_pr

__all__ = ["accuracy", "macro_f1", "series_buffer", "tsb_ad_metrics", "typical_buffer", "vus_pr"]
