"""A followed file under the real logrotate."""

import os
import shutil
import subprocess

import pytest

from tests.harness.watch.plant import pump_rows, watched
from tests.harness.watch.test_sources import wait_for_rows

LOGROTATE = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
HEADER, *LINES = pump_rows(400, pumps=["P1"]).to_csv(index=False).encode().splitlines(True)
pytestmark = pytest.mark.skipif(not LOGROTATE, reason="needs logrotate")


class Log:
    """A writer that keeps its file open, as a logger does."""

    def __init__(self, folder, *rules, flags=os.O_APPEND):
        self.path, self._settings, self._flags = folder / "log.csv", folder / "rules", flags
        self._settings.write_text("\n".join([f"{self.path} {{", "rotate 5", *rules, "}\n"]))
        self._settings.chmod(0o600)
        self._written, self._file = 0, None
        self.reopen()

    def reopen(self, header=HEADER):
        self.close()
        self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT | self._flags)
        os.write(self._file, header)

    def write_up_to(self, count):
        os.write(self._file, b"".join(LINES[self._written : count]))
        self._written = count

    def rotate(self):
        state = self.path.with_name("rotations")
        subprocess.run([LOGROTATE, "--force", "--state", state, self._settings], check=True)

    def close(self):
        if self._file:
            os.close(self._file)


@pytest.mark.parametrize(("rule", "flags"), [("compress", os.O_APPEND), ("nocompress", 0)])
def test_copytruncate_while_the_watch_runs_and_while_it_is_away(site, tmp_path, rule, flags):
    log = Log(tmp_path, "copytruncate", rule, flags=flags)
    log.write_up_to(100)
    with watched(site.pumps, tmp_path / "state", follow=log.path) as watch:
        wait_for_rows(watch, 100)
        log.write_up_to(150)
        log.rotate()
        log.write_up_to(200)
        assert wait_for_rows(watch, 200) == {"scored": 200}
    for count in (250, 300):
        log.write_up_to(count)
        log.rotate()
    log.write_up_to(400)
    log.close()
    with watched(site.pumps, tmp_path / "state", follow=log.path) as watch:
        assert wait_for_rows(watch, 400) == {"scored": 400}


@pytest.mark.parametrize(("rule", "header"), [("create", HEADER), ("nocreate", b"")])
def test_a_writer_that_reopens_late_loses_no_line(site, tmp_path, rule, header):
    log = Log(tmp_path, rule)
    log.write_up_to(100)
    with watched(site.pumps, tmp_path / "state", follow=log.path) as watch:
        wait_for_rows(watch, 100)
        log.rotate()
        for count in (120, 150):
            log.write_up_to(count)
            wait_for_rows(watch, count)
    log.write_up_to(200)
    log.reopen(header)
    log.write_up_to(400)
    log.close()
    with watched(site.pumps, tmp_path / "state", follow=log.path) as watch:
        assert wait_for_rows(watch, 400) == {"scored": 400}
