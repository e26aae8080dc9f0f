import re
import sys
import types
from pathlib import Path

import pytest

from sensorbench.adapters.contract import PROPERTIES

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["detection.md", "alarms.md", "real-machines.md"])
def test_the_pages_example_runs(page, monkeypatch):
    module = types.ModuleType("manual_example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    exec(code, vars(module))


def test_every_property_of_the_contract_is_described():
    text = (DOCS / "extending.md").read_text("utf-8")
    assert all(f"`{check.__name__}`" in text for checks in PROPERTIES.values() for check in checks)
