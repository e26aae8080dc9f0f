"""The public names document their parameters, and their examples run."""

import doctest
import inspect
import pkgutil
import pydoc
import re
from pathlib import Path

import pytest

from sensorbench import adapters
from sensorbench.adapters.builtin_models import ENTRIES

ROOT = Path(__file__).parents[2]
PREFIX = "sensorbench.adapters"
RETURNED = ["detectors.stream.Stream", "labellers.stream.LabelStream"]
RETURNED += ["labellers.windowed.WindowLabeller", "space.IntRange", "space.FloatRange"]
METHODS = ["fit", "predict", "decision_function", "explain", "report", "score", "stream", "save"]


def public_names():
    """What the package exports, what the manual shows, and the built-in models."""
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    names = {f"{PREFIX}.{name}" for name in [*adapters.__all__, *adapters._LAZY, *RETURNED]}
    names |= {f"{PREFIX}.{entry.place}" for entries in ENTRIES.values() for entry in entries}
    names |= set(re.findall(rf"{PREFIX}(?:\.\w+)+", manual))
    for module, imported in re.findall(rf"from ({PREFIX}\S*) import ([\w, ]+)", manual):
        names |= {f"{module}.{name.strip()}" for name in imported.split(",")}
    return sorted(name for name in names if callable(pkgutil.resolve_name(name)))


def undescribed(subject):
    """The parameters that have no entry under "Parameters"."""
    if isinstance(subject, type) and not inspect.isfunction(subject.__init__):
        return set()
    section = inspect.cleandoc(subject.__doc__ or "").partition("Parameters\n----------\n")[2]
    titles = re.findall(r"^\**(\w[\w, ]*).*\n +\S", section, re.MULTILINE)
    described = {name.strip() for title in titles for name in title.split(",")}
    return set(inspect.signature(subject).parameters) - described - {"self"}


@pytest.mark.parametrize("name", public_names())
def test_a_public_name_describes_its_parameters_and_its_example_runs(name):
    subject = pkgutil.resolve_name(name)
    assert not undescribed(subject)
    example = doctest.DocTestParser().get_doctest(subject.__doc__, {}, name, None, 0)
    example.globs["__name__"] = __name__
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("base", [adapters.Detector, adapters.Classifier, adapters.Labeller])
def test_the_methods_that_users_call_describe_their_parameters(base):
    methods = {name: getattr(base, name) for name in METHODS if hasattr(base, name)}
    assert not [name for name, method in methods.items() if undescribed(method)]


def test_a_parameter_that_is_only_mentioned_counts_as_undescribed():
    class Mine(adapters.RowDetector):
        """It has an `order`."""

        order: int = 1

    assert undescribed(Mine) == {"order"}


def test_help_shows_inherited_parameters_with_the_models_own_defaults():
    assert "How many rows each score looks at" in pydoc.render_doc(adapters.detector("lof"))
    assert "window : int, default=8\n" in adapters.detector("dtw").__doc__
