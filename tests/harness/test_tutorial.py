"""The whole path on a real store, by the commands of docs/tutorial.md."""

import io
import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from sensorbench.harness.metrics import vus_pr
from tests.harness.helpers import BIN, ROOT, environment, free_port
from tests.harness.stores import aliases, run, serving


def commands(port):
    page = (ROOT / "docs" / "tutorial.md").read_text().replace("5001", str(port))
    for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        yield from [block] if "<<" in block else block.splitlines()


def test_the_tutorial(store):
    port, said, champions = free_port(), {}, []
    shell = {"env": environment(PATH=f"{BIN}:/usr/bin:/bin", no_proxy="127.0.0.1")}
    with ExitStack() as servers:
        for line in commands(port):
            if line.startswith("sensorbench"):
                command, _, source = line.partition(" < ")
                words = shlex.split(command, comments=True)[1:]
                ran = run(*words, stdin=Path(source).read_bytes() if source else b"")
                assert ran.status == line.endswith("# refused"), (line, ran.out, ran.err)
                said.setdefault(words[0], []).append(ran.out + ran.err * (words[0] != "predict"))
                champions.append(aliases(store, "pump")["champion"])
            elif line.endswith("&"):
                servers.enter_context(serving(shlex.split(line)[:-1], port, **shell))
            else:
                said[line.split()[0]] = subprocess.check_output(["sh", "-c", line], **shell)

    assert champions == [1, 1, 2, 2, 2, 2, 2, 3, 2, 2]
    served = pd.DataFrame(json.loads(said["curl"])["predictions"])
    assert list(served.score) == pytest.approx(
        list(run("predict", "pump/1", "today.csv").table().score)
    )
    assert "worse than the champion" in said["promote"][1]
    events, rows = (pd.read_csv(io.StringIO(text)) for text in said["predict"])
    assert events[["start", "cause"]].to_numpy().tolist() == [["2026-03-15 07:20:00", "pressure"]]
    assert (rows.cause[600:660] == "pressure").all()
    assert list(rows.time) == list(pd.read_csv("today.csv").time)
    kinds = re.findall(r"  (first|promoted|rolled back):", said["history"][0])
    assert kinds == ["first", "promoted", "promoted", "rolled back"]

    held_out = pd.read_csv("pump.csv")[15_000:]
    scores = run("predict", "pump", "-", stdin=held_out.to_csv(index=False).encode()).table().score
    version = store.client.get_model_version("pump", "2")
    buffer = int(store.client.get_run(version.run_id).data.params["max_buffer"])
    assert vus_pr(held_out.label, scores, buffer) == pytest.approx(float(version.tags["vus_pr"]))
