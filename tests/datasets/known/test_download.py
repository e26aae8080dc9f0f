"""Downloads, from a server on the loopback address only."""

import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from rich.progress import Progress
from typer.testing import CliRunner

from sensorbench.datasets import DataError, load
from sensorbench.datasets.catalog import REAL
from sensorbench.datasets.known import download
from sensorbench.datasets.known.sources import Source
from sensorbench.harness.cli.datasets import app

FILES = {"a.csv": b"hello\n", "more runs/b.csv": b"x\n1\n"}
CHECKSUMS = {
    # What `git hash-object` prints.
    "a.csv": "git:ce013625030ba8dba906f756967f9e9ca394464a",
    "more runs/b.csv": "sha256:" + hashlib.sha256(b"x\n1\n").hexdigest(),
}


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        super().do_GET()

    def copyfile(self, source, sink):
        sink.write(source.read()[: self.server.cut_off])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    root = tmp_path / "site"
    for name, content in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        server.requests, server.cut_off = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(
            root=root, server=server, url=f"http://127.0.0.1:{server.server_port}/"
        )
        server.shutdown()


@pytest.fixture
def fetch(site, tmp_path, monkeypatch):
    def fetch(path="", checksums=CHECKSUMS, progress=None):
        monkeypatch.setattr(download, "published_files", lambda _: checksums)
        source = Source("rig", "", "", site.url + path)
        return download.fetch(source, tmp_path / "data", progress or Progress(disable=True))

    return fetch


def contents(folder):
    return {
        f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()
    }


def test_only_missing_files_are_downloaded(site, fetch, tmp_path):
    progress = Progress(disable=True)
    assert fetch(progress=progress) == list(FILES)
    assert [(task.completed, task.total) for task in progress.tasks] == [(2, 2)]
    assert fetch() == []
    (tmp_path / "data/rig/a.csv").unlink()
    assert fetch() == ["a.csv"]
    assert len(site.server.requests) == 3
    assert contents(tmp_path / "data") == {f"rig/{name}": data for name, data in FILES.items()}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda site: (site.root / "a.csv").write_text("other"),
            "a.csv does not match its checksum",
        ),
        (lambda site: (site.root / "a.csv").unlink(), "could not be fetched.*404"),
        (lambda site: setattr(site.server, "cut_off", 2), "could not be fetched.*broken"),
    ],
)
def test_a_failed_download_leaves_nothing(site, fetch, tmp_path, spoil, message):
    spoil(site)
    with pytest.raises(DataError, match=message):
        fetch()
    assert not list((tmp_path / "data").iterdir())


def test_an_interrupted_download_leaves_nothing(fetch, tmp_path):
    class Interrupting(Progress):
        def advance(self, *_):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(progress=Interrupting(disable=True))
    assert not list((tmp_path / "data").iterdir())


def test_an_edited_file_is_never_overwritten(fetch, tmp_path):
    fetch()
    (tmp_path / "data/rig/a.csv").write_text("mine")
    with pytest.raises(DataError, match=r"a\.csv differs from the published file"):
        fetch()
    assert (tmp_path / "data/rig/a.csv").read_text() == "mine"


def test_only_the_listed_files_leave_a_zip(site, fetch, tmp_path):
    with zipfile.ZipFile(site.root / "all.zip", "w") as archive:
        archive.writestr("Set/dataset/a.csv", FILES["a.csv"])
        archive.writestr("../outside.txt", "no")
    with pytest.raises(DataError, match=r"holds no b\.csv"):
        fetch("all.zip", {"b.csv": CHECKSUMS["a.csv"]})
    progress = Progress(disable=True)
    fetch("all.zip", {"a.csv": CHECKSUMS["a.csv"]}, progress)
    assert contents(tmp_path / "data") == {"rig/a.csv": FILES["a.csv"]}
    assert progress.tasks[0].completed == (site.root / "all.zip").stat().st_size


def test_every_origin_has_checksums():
    for source in {entry.source for entry in REAL}:
        assert bool(download.published_files(source)) == bool(source.origin)


def test_the_command_fetches_from_a_mirror_and_goes_on_after_a_failure(site, data_dir, tmp_path):
    (site.root / "kairos").symlink_to(data_dir / "kairos")
    options = ["--mirror", site.url, "--data-dir", str(tmp_path / "data")]
    result = CliRunner().invoke(app, ["fetch", "swat", "Kairos,kairos-final", *options])
    assert "Ask iTrust" in str(result.exception)
    assert "30 fetched and checked" in result.output
    assert all(path.startswith("/kairos/") for path in site.server.requests)
    assert load("kairos", tmp_path / "data").digest == load("kairos", data_dir).digest
