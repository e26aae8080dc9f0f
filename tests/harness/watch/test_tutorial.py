"""From a historian's export to a notice at a webhook, by the commands of docs/watch.md."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from tests.harness.helpers import BIN, ROOT, environment, free_port, wait_for
from tests.harness.stores import run
from tests.harness.watch.conftest import no_workers


def test_the_tutorial(store):
    page = (ROOT / "docs" / "watch.md").read_text()
    page = page.replace("8750", str(free_port())).replace("8751", str(free_port()))
    blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    lines = [
        line for block in blocks for line in ([block] if "<<" in block else block.splitlines())
    ]
    shell = {"env": environment(PATH=f"{BIN}:/usr/bin:/bin", no_proxy="127.0.0.1")}
    log, started = Path("log"), []
    with (
        ExitStack() as stack,
        mock.patch("sensorbench.harness.train.local_supervisors", no_workers),
    ):
        shell["stderr"] = stack.enter_context(log.open("a"))
        for line in lines:
            if line.endswith("&"):
                process = subprocess.Popen(shlex.split(line)[:-1], stdout=shell["stderr"], **shell)
                started.append(stack.enter_context(process))
                stack.callback(process.kill)
            elif line.startswith("sensorbench"):
                assert (ran := run(*shlex.split(line)[1:])).status == 0, ran.err
            else:
                if line.startswith("curl"):
                    wait_for(lambda: "The page is at" in log.read_text(), 120)
                said = subprocess.check_output(["sh", "-c", line], **shell)
        [notice] = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
        wait_for(lambda: notice in log.read_text(), 60)
        started[-1].terminate()
        assert started[-1].wait(60) == 0

    assert [(each["unit"], each["open"]) for each in json.loads(said)] == [("P02", True)]
    assert len(list(Path("watch-pumps").rglob("*.parquet"))) == 6


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_manuals_unit(tmp_path):
    [unit] = re.findall(r"```ini\n(.*?)```", (ROOT / "docs" / "watch.md").read_text(), re.DOTALL)
    file = tmp_path / "sensorbench-watch.service"
    file.write_text(unit.replace("/srv/plant/.venv/bin", str(BIN)))
    checked = subprocess.run(["systemd-analyze", "verify", file], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert file.name not in checked.stderr  # An unknown key is only a warning.
