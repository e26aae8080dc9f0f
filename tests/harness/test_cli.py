"""Mistakes on the command line get one line, and start no work."""

import html
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from sensorbench.harness.cli import main
from sensorbench.harness.text import markdown_safe, spreadsheet_safe, without_credentials


@pytest.fixture
def command(monkeypatch, tmp_path, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["sensorbench", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return run


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("bench", "'benchmark'"),
        ("benchmark --trails 3", "--trials"),
        ("benchmark --models loff", "Did you mean 'lof'?"),
        ("benchmark --datasets kairos-smi", "kairos-sim"),
        ("benchmark --suite defualt", "Did you mean 'default'?"),
        ("benchmark --trials -1", "--trials -1"),
        ("benchmark --trials 100000", "10000"),
        ("benchmark --false-alarm-rate 5", "less than 1"),
        ("benchmark --memory-limit lots", "such as 4GB"),
        ("benchmark --memory-limit 1MB", "at least 1MiB"),
        ("benchmark --jobs 0", "1 or more"),
        ("benchmark --models lof,LOF", "Two models are named 'lof'"),
        ("benchmark --datasets kairos-sim --models minirocket", "is for classification"),
    ],
)
def test_a_mistake_gets_one_line(command, tmp_path, line, remedy):
    status, _, error = command(line)
    assert (status, len(error.splitlines())) == (2, 1)
    assert remedy in error
    assert not list(tmp_path.iterdir())


def test_models_are_listed(command):
    status, output, _ = command("models list")
    assert not status
    assert {"pca-gaussian", "minirocket", "lrcn"} <= set(output.split())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import sensorbench.harness.cli", "numpy pandas mlflow"),
        (
            "from sensorbench.adapters import *; detector('lof'); classifier('rocket')",
            "torch sktime pyod optuna mlflow",
        ),
        ("import sensorbench.harness.workers.worker", "torch sktime pyod mlflow"),
    ],
)
def test_heavy_libraries_are_imported_only_on_use(code, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(absent.split()) & set(loaded.split())


def test_users_text_stays_text():
    frame = spreadsheet_safe(pd.DataFrame({"=a": ["=1+1", "@x", "-2+3", "-2.5", "ok"], "n": -1}))
    assert frame.to_dict("list") == {"'=a": ["'=1+1", "'@x", "'-2+3", "-2.5", "ok"], "n": [-1] * 5}
    text = "<b>*x*</b> [a](http://b) | `c`"
    assert MarkdownIt().renderInline(markdown_safe(text)) == html.escape(text)


@pytest.mark.parametrize(
    "uri",
    [
        "https://me:hunter2@host/x",
        "postgresql://me:h@un/ter2@host/db",
        "mysql://host/db?password=hunter2",
    ],
)
def test_credentials_are_hidden(uri):
    shown = without_credentials(f"cannot reach {uri} today")
    assert "ter2" not in shown
    assert "host" in shown
