"""Models that earlier code saved give the answers that they gave then."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensorbench.adapters import load_model, saving
from sensorbench.adapters.builtin_models import ENTRIES
from sensorbench.adapters.storage.archive import FORMAT_VERSION
from tests.adapters.golden import cases
from tests.adapters.golden.__main__ import write_missing

GOLDEN = Path(__file__).parent / "golden"
READ = {"keep_default_na": False, "comment": "#"}


def name(path):
    return f"{path.parent.name}/{path.stem}"


def assert_same(found, expected):
    for column in expected.columns.drop("recording", errors="ignore"):
        if column == "score":
            np.testing.assert_allclose(found.score, expected.score, rtol=1e-4, atol=1e-6)
        else:
            assert found[column].tolist() == expected[column].tolist(), column


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*/*.save")), ids=name)
def test_a_saved_model_answers_as_it_did_also_when_saved_again(path):
    recorded = path.with_suffix(".csv")
    request, threshold = re.match(r"# request=(\S+) threshold=(\S+)", recorded.read_text()).groups()
    rows = pd.read_csv(path.parent / "requests" / request)
    model = load_model(path, cases.TRUSTED)
    for each in (model, saving.loads(saving.dumps(model), cases.TRUSTED)):
        expected = pd.read_csv(recorded, **READ)
        if path.parent.name == "format-2" and getattr(model, "adapt", False):
            expected = expected[["score"]]  # Their alarms went off while a fault stood.
        assert_same(cases.answers(each, rows), expected)
        if model.task == "detection":
            assert each.threshold_ == pytest.approx(float(threshold), rel=1e-9)


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("format-1.1/*.zip")), ids=name)
def test_the_model_of_a_registered_version_answers_as_it_did(path):
    with zipfile.ZipFile(path) as archive:
        model = saving.loads(archive.read("fitted/0.zip"))
        expected = pd.read_csv(archive.open("answers.csv"), **READ)
    rows = pd.read_csv(path.with_name(f"{model.task}.csv"))
    rows["recording"] = pd.factorize(rows.recording)[0]
    assert_same(cases.answers(model, rows), expected)


def test_every_built_in_model_has_a_case():
    built_in = {(task, entry.name) for task, entries in ENTRIES.items() for entry in entries}
    assert built_in <= {(case.task, case.model) for case in cases.CASES}
    assert len({case.name for case in cases.CASES}) == len(cases.CASES)


def test_the_current_format_has_every_case_of_the_tasks_that_it_has_begun():
    names = {path.stem for path in GOLDEN.glob(f"format-{FORMAT_VERSION}/*.save")}
    tasks = {name.partition("-")[0] for name in names}
    assert tasks
    assert names == {case.name for case in cases.CASES if case.task in tasks}


def test_format_1_has_our_types_inside_a_skops_part():
    with zipfile.ZipFile(GOLDEN / "format-1" / "detection-committee.save") as archive:
        (part,) = (name for name in archive.namelist() if name.endswith(".skops"))
        schema = zipfile.ZipFile(archive.open(part)).read("schema.json").decode()
    assert all(f'"{kind}"' in schema for kind in ("Bumps", "Gauge", "Tails"))


def test_the_generator_overwrites_nothing_and_writes_no_older_format(tmp_path):
    wanted = [case for case in cases.CASES if case.model == "majority"]
    write_missing(tmp_path, wanted)
    (path,) = tmp_path.glob("*/*.save")
    path.write_bytes(b"kept")
    write_missing(tmp_path, wanted)
    assert path.read_bytes() == b"kept"
    (tmp_path / f"format-{FORMAT_VERSION + 1}").mkdir()
    with pytest.raises(SystemExit, match="older"):
        write_missing(tmp_path, wanted)
