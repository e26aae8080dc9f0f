import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from sensorbench.harness import benchmark
from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import gestures, working_in
from tests.harness.report.samples import MARKUP, attacked
from tests.harness.stores import jobs_in_this_process

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# Optimising MLflow's scripts, and emulating a graphics card, cost more than they save.
THRIFTY = (
    "--js-flags=--no-turbofan,--no-maglev --disable-software-rasterizer --disable-gpu-compositing "
    "--num-raster-threads=1 "
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton"
)


@pytest.fixture(scope="session")
def history(tmp_path_factory, empty_store):
    """Two benchmarks. The second reuses the first's results on `plant`, and has a failure."""
    with working_in(tmp_path_factory.mktemp("history"), empty_store) as folder:
        options = {"trials": 2, "jobs": 1, "false_alarm_rate": 0.01}
        with jobs_in_this_process():
            first = benchmark([attacked(), gestures()], ["pca-median"], register=False, **options)
        odd = attacked(MARKUP, 1, (MARKUP, "nudge"), MARKUP)
        datasets = [attacked(), replace(odd, credit=MARKUP, notes=(MARKUP,)), gestures(seed=1)]
        broken = {"name": "gmm", "label": f"@{MARKUP}", "params": {"window": 5000}}
        second = benchmark(datasets, ["pca-median", broken], out="results", **options)
        store = open_store()
    return SimpleNamespace(folder=folder, store=store, first=first, second=second)


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=f"{QUIET} {THRIFTY}".split())


@pytest.fixture
def tab(browser):
    """A fresh page, with the errors and the requests that it has seen."""
    page = browser.new_page(viewport={"width": 1600, "height": 1200})
    page.set_default_timeout(60_000)
    page.errors, page.requested = [], []
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
