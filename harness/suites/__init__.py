"""Suites: which models run on which datasets, and with what budgets."""

from sensorbench.harness.suites.plan import make_plan
from sensorbench.harness.suites.schema import Suite, read_suite

__all__ = ["Suite", "make_plan", "read_suite"]
