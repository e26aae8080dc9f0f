"""The public names document their parameters, and their examples run."""

import doctest
import inspect
import re
from typing import get_args

import pytest

from sensorbench.harness import benchmark, load_pyfunc, metrics, suites, write_report
from sensorbench.harness.progress import Progress
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.train import train

PUBLIC = [benchmark, train, load_pyfunc, write_report, Leaderboard, Progress]
PUBLIC += [getattr(package, name) for package in (metrics, suites) for name in package.__all__]


def parameters_of(subject):
    for parameter in inspect.signature(subject).parameters.values():
        is_record = parameter.kind is parameter.VAR_KEYWORD
        yield from (
            get_args(parameter.annotation)[0].__annotations__ if is_record else [parameter.name]
        )


@pytest.mark.parametrize("subject", PUBLIC, ids=lambda subject: subject.__name__)
def test_a_public_name_lists_its_parameters_and_its_example_runs(subject, store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    for name in parameters_of(subject):
        assert re.search(rf"^(\w+, )*{name}\b.*\n +\S", inspect.getdoc(subject), re.MULTILINE), name
    (example,) = doctest.DocTestFinder(recurse=False).find(subject)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
