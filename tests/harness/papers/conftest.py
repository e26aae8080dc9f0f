import shutil
import subprocess
from types import SimpleNamespace

import pytest

from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import working_in
from tests.harness.papers.series import write_published, write_series
from tests.harness.stores import jobs_in_this_process, run_benchmark


@pytest.fixture(scope="package")
def benchmarked(tmp_path_factory, empty_store):
    with (
        working_in(tmp_path_factory.mktemp("paper"), empty_store) as folder,
        jobs_in_this_process(),
    ):
        board, told = run_benchmark(
            write_series(folder / "pumps"),
            [{"name": "z-score", "label": "fixed", "params": {"adapt": False, "window": 3}}],
            seeds=[1, 0],
            protocol="tsb-ad",
            published=write_published(folder / "published.csv"),
        )
        return SimpleNamespace(folder=folder, board=board, told=told, store=open_store())


@pytest.fixture
def paper(benchmarked, monkeypatch):
    """Five series under TSB-AD's protocol, with two seeds, in the current folder's store."""
    monkeypatch.chdir(benchmarked.folder)
    with jobs_in_this_process():
        yield benchmarked


@pytest.fixture
def typeset():
    """Compile a document, and return its text."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex, with booktabs, and pdftotext")

    def text_of(path):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", path.name]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, errors="replace")
        assert done.returncode == 0 and "too large" not in done.stdout, done.stdout[-2000:]
        return subprocess.check_output(["pdftotext", path.with_suffix(".pdf"), "-"], text=True)

    return text_of
