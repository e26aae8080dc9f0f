"""Tuning, measuring, tracking and serving models. `run_benchmark.py` is the file to start with."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sensorbench.harness.packaging.pyfunc import load_pyfunc as load_pyfunc
    from sensorbench.harness.report.from_store import write_report as write_report
    from sensorbench.harness.run_benchmark import benchmark as benchmark

# Every stored model's loader imports `load_pyfunc` from here, so that name can never change.
_MODULES = {
    "benchmark": ".run_benchmark",
    "load_pyfunc": ".packaging.pyfunc",
    "write_report": ".report.from_store",
}


def __getattr__(name: str) -> Any:
    # Imported on use, so that `sensorbench --help` does not wait for pandas and MLflow.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
