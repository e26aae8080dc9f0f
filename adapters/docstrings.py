"""Completing a model's docstring, so that `help` shows all of its parameters and an example.

Each parameter is described once, under "Parameters" in the class that introduces it.
"""

import dataclasses
import inspect
import re

from sensorbench.adapters.builtin_models import ENTRIES

_HEADING = "Parameters\n----------\n"
_SECTION = re.compile(_HEADING + r"((?:\w.*\n(?: +.*\n)+)+)")
_ENTRY = re.compile(r"(\w+).*\n((?: +.*\n)+)")

_EXAMPLES = {
    "detection": """\
>>> import numpy as np
>>> from sensorbench.adapters import detector
>>> normal = np.random.default_rng(0).normal(size=(200, 3))  # (time, channel)
>>> model = detector("{name}").fit(normal)
>>> model.report(normal[:50] * 3)[["score", "alarm", "cause"]].shape
(50, 3)
""",
    "classification": """\
>>> import numpy as np
>>> from sensorbench.adapters import classifier
>>> cases = np.random.default_rng(0).normal(size=(8, 2, 20))  # (case, channel, time)
>>> cases[4:] *= 5
>>> model = classifier("{name}").fit(cases, ["calm"] * 4 + ["rough"] * 4)
>>> model.predict(cases[:3]).shape
(3,)
""",
    "labelling": """\
>>> import numpy as np
>>> from sensorbench.adapters import labeller
>>> rows = np.random.default_rng(0).normal(size=(100, 2))  # (time, channel)
>>> rows[50:] *= 5
>>> model = labeller("{name}").fit(rows, ["rest"] * 50 + ["walk"] * 50)
>>> model.predict(rows[:30]).shape
(30,)
""",
}


def complete_docstring(cls: type) -> None:
    """List the inherited parameters too, with this class's defaults. Give built-ins an example."""
    if not cls.__doc__ or not dataclasses.is_dataclass(cls):
        return
    text = _own_text(cls)
    if descriptions := _descriptions(cls):
        fields = [field for field in dataclasses.fields(cls) if field.name in descriptions]
        section = _HEADING + "".join(_title(field) + descriptions[field.name] for field in fields)
        if _SECTION.search(text):
            text = _SECTION.sub(lambda _: section, text)
        else:
            text += "\n" + section
    for task, entries in ENTRIES.items():
        for entry in entries:
            if f"{cls.__module__}:{cls.__name__}" == f"sensorbench.adapters.{entry.place}":
                text += "\nExamples\n--------\n" + _EXAMPLES[task].format(name=entry.name)
    cls.__doc__ = text


def _own_text(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "") + "\n"


def _descriptions(cls: type) -> dict[str, str]:
    """Return each parameter's indented lines, from the nearest class that describes it."""
    sections = (_SECTION.search(_own_text(base)) for base in reversed(cls.__mro__))
    return {name: lines for found in sections if found for name, lines in _ENTRY.findall(found[1])}


def _title(field: "dataclasses.Field[object]") -> str:
    kind = re.sub(r"\w+\.", "", inspect.formatannotation(field.type))
    default = "" if field.default is dataclasses.MISSING else f", default={field.default!r}"
    return f"{field.name} : {kind}{default}\n"
