from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import pytest

from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import working_in
from tests.harness.report.conftest import browser, tab  # noqa: F401
from tests.harness.stores import folder_of, jobs_in_this_process
from tests.harness.watch.plant import Webhook, as_long, pump_rows, train, watched

LONG = "unit: pump\nday_first: true\nmax_gap: 1h"


@contextmanager
def no_workers(*_):
    yield []


@pytest.fixture(scope="package")
def site(tmp_path_factory, empty_store):
    """A store with `pumps`, and `long`, which was trained on one reading a row, day first."""
    with (
        working_in(tmp_path_factory.mktemp("site"), empty_store) as folder,
        jobs_in_this_process(),
        mock.patch("sensorbench.harness.train.local_supervisors", no_workers),
    ):
        normal = pump_rows(1000, seed=0, first=-1000)
        train("pumps", normal)
        train("long", day_first(as_long(normal)), settings=LONG)
        store = open_store()
        models = {name: folder_of(store, name) for name in ("pumps", "long")}
        yield SimpleNamespace(folder=folder, store=store, normal=normal, **models)


def day_first(rows):
    return rows.assign(time=rows["time"].str.replace(r"(\d+)-(\d+)-(\d+)", r"\3/\2/\1", regex=True))


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def watch(site, tmp_path, webhook):
    with watched(site.pumps, tmp_path / "state", notify=(webhook.url,)) as client:
        yield client
