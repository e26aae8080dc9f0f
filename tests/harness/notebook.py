"""A stand-in for a notebook."""

import linecache
import sys
import textwrap
from itertools import count
from types import ModuleType

import pytest

CELLS = count()


@pytest.fixture
def cell(monkeypatch):
    """Runs code as IPython does, and returns the notebook."""
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)

    def run(code, keep_source=True):
        code, name = textwrap.dedent(code), f"<cell-{next(CELLS)}>"
        if keep_source:
            monkeypatch.setitem(linecache.cache, name, (0, None, code.splitlines(True), name))
        exec(compile(code, name, "exec"), vars(notebook))
        return notebook

    return run
