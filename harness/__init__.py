"""Tuning, measuring, tracking and serving models. `benchmark.py` is the file to start with."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sensorbench.harness.benchmark import benchmark as benchmark
    from sensorbench.harness.packaging.pyfunc import load_pyfunc as load_pyfunc
    from sensorbench.harness.report.rebuilding import write_report as write_report

# Every stored model's loader imports `load_pyfunc` from here, so that name can never change.
_MODULES = {
    "benchmark": ".benchmark",
    "load_pyfunc": ".packaging.pyfunc",
    "write_report": ".report.rebuilding",
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # Imported on use, so that `sensorbench --help` does not wait for pandas and MLflow.
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing benchmark.py would put the module where users expect the function.
        if not (name in _MODULES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
