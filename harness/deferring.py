"""Sparing our own processes `scipy.stats`, which takes half a second to import.

scikit-learn's base class imports it, and few commands then use it.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


def defer_scipy_stats() -> None:
    """Let the module be imported only when something in it is first asked for.

    This changes the whole process, so it is for the command and its workers, not for a library.
    `importlib.util.LazyLoader` is no use here, as a plain `import` statement sets it off.
    """
    sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))


class _Deferred(ModuleType):
    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__file__":  # `inspect` asks every module for this
            raise AttributeError(attribute)
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)
        return getattr(import_module(self.__name__), attribute)
