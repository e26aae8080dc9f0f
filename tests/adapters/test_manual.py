import re
import sys
import types
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["models.md", "alarms.md"])
def test_the_pages_example_runs(page, monkeypatch):
    module = types.ModuleType("manual_example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    *_, code = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    exec(code, vars(module))
