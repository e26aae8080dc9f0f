"""The ways in: `mlflow run`, a wheel, a git URL, and a machine that has only MLflow."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import nullcontext
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient
from mlflow.projects.utils import load_project
from typer.main import get_command

import launch
from sensorbench.harness.cli.app import app
from tests.harness.helpers import BIN, ROOT, environment, write_folder

PACKAGES = launch.PACKAGES
QUICK = ["--datasets", "plant", "--models", "z-score", "--trials", "0", "--jobs", "1"]


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "a clone"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", "MLproject", "launch.py"):
        shutil.copy(ROOT / name, folder)
    return folder


def borrowing_environment(folder):
    """Return the Python of a new environment that sees our libraries, but not ours or torch."""
    venv.create(folder, symlinks=True)
    (libraries := folder / "libraries").mkdir()
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if not library.name.startswith(("torch", "sensorbench")):
            (libraries / library.name).symlink_to(library)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(str(libraries))
    return folder / "bin/python"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_bare_mlflow_run_needs_no_pyenv_and_takes_options(tmp_path, monkeypatch):
    (workspace := tmp_path / "José" / "sensorbench (1)").mkdir(parents=True)
    monkeypatch.chdir(workspace)
    write_folder(workspace / "my plant")
    options = {"datasets": workspace / "my plant", "models": "z-score", "trials": 2, "jobs": 1}
    options |= {
        "false_alarms": "1/500 rows",
        "adapt": "false",
        "fresh": "true",
        "register": "false",
        "out": workspace / "out",
    }
    words = [word for name, value in options.items() for word in ("-P", f"{name}={value}")]
    path = os.pathsep.join([str(BIN), "/usr/bin", "/bin"])
    assert not shutil.which("pyenv", path=path)
    run(BIN / "mlflow", "run", ROOT, "-e", "benchmark", *words, env=environment(PATH=path))

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    runs = {run.info.run_name: run for run in client.search_runs(["0"])}
    assert [run.info.status for run in runs.values()] == ["FINISHED"] * 3
    child = runs["z-score / my plant"]
    assert child.data.tags["mlflow.parentRunId"] == runs["benchmark"].info.run_id
    assert child.data.params["asked_false_alarms"] == "1/500 rows"
    assert child.data.params["adapt"] == "False"
    assert not client.search_registered_models()
    assert len(pd.read_csv("out/leaderboard.csv")) == 2


def test_each_entry_point_is_a_command_that_takes_its_parameters():
    project, commands = load_project(ROOT), get_command(app).commands
    entries = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]
    services = {"ui", "watch", "sync", "label-traffic", "datasets", "models", "review"}
    assert commands.keys() - services <= entries.keys()
    for name in entries:
        entry = project.get_entry_point(name)
        line = entry.compute_command(dict.fromkeys(entry.parameters, "a b"), None)
        command, *words = shlex.split(line)[2:]
        assert commands[command].make_context(command, words).args == []


def test_the_launcher_installs_once_where_sensorbench_is_missing(clone, tmp_path):
    borrowing_environment(clone / ".venv")
    command = [borrowing_environment(tmp_path / "other"), "launch.py", "models", "list"]
    # pip reads this setting the other way round: 0 turns isolation off, so nothing is downloaded.
    offline = environment(PIP_NO_INDEX=1, PIP_NO_BUILD_ISOLATION=0)
    first, second = (run(*command, cwd=clone, env=offline) for _ in range(2))
    assert ("GB to download" in first.stderr, second.stderr) == (True, "")
    assert first.stdout == second.stdout
    assert "pca-median" in first.stdout


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """Serve pip's own index and PyTorch's on loopback. Give a function that adds a torch to one."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)

    def publish(index, version):
        (folder := tmp_path / index / "torch").mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
            about = f"torch-{version}.dist-info"
            fields = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: sympy"
            wheel.writestr(f"{about}/METADATA", fields)
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{about}/RECORD", "")
            wheel.writestr(f"torch/from-{index}", "")

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        monkeypatch.setenv("PIP_INDEX_URL", f"{address}/own")
        monkeypatch.setenv("SENSORBENCH_TORCH_INDEX", f"{address}/pytorch")
        yield publish
        server.shutdown()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has CUDA builds of torch.")
@pytest.mark.parametrize(
    ("has_gpu", "cpu_builds", "source", "warns_of_cuda"),
    [
        (False, ["own", "pytorch"], ["from-own"], False),
        (False, ["pytorch"], ["from-pytorch"], False),
        (False, [], [], True),
        (True, ["own", "pytorch"], [], True),
    ],
)
def test_torch_comes_without_cuda_where_there_is_no_gpu(
    indexes, tmp_path, monkeypatch, capfd, has_gpu, cpu_builds, source, warns_of_cuda
):
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "pip").symlink_to(Path(sysconfig.get_path("purelib"), "pip"))
    tool = tmp_path / "env/bin/nvidia-smi"
    tool.write_text(f"#!/bin/sh\nexit {0 if has_gpu else 6}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent), prepend=os.pathsep)
    (pin,) = re.findall(r"\ntorch==(.*)", (ROOT / "constraints.txt").read_text())
    indexes("own", pin)
    for index in cpu_builds:
        indexes(index, f"{pin}+cpu")

    launch.choose_torch(tmp_path / "env/bin/python")

    assert [path.name for path in site.glob("torch/from-*")] == source
    assert ("2.7 GB" in capfd.readouterr().err) == warns_of_cuda


@pytest.mark.parametrize(
    ("python", "system", "release", "machine", "refusal"),
    [
        ("3.11.0", "Linux", "2.28", "x86_64", None),
        ("3.14.2", "Linux", "2.41", "aarch64", None),
        ("3.13.1", "Darwin", "14.0", "arm64", None),
        ("3.15.0a2", "Linux", "2.41", "x86_64", "not 3.15.0a2. Name another"),
        ("3.9.6", "Darwin", "26.1", "arm64", "not 3.9.6. Name another"),
        ("3.12.0", "Darwin", "15.2", "x86_64", "This is macOS 15.2, on x86_64"),
        ("3.12.0", "Darwin", "13.6.1", "arm64", "This is macOS 13.6.1"),
        ("3.12.0", "Linux", "2.17", "x86_64", "This is Linux with glibc 2.17"),
        ("3.12.0", "Linux", "", "x86_64", "This is Linux without glibc"),
        ("3.12.0", "Linux", "2.36", "armv7l", "on armv7l"),
        ("3.12.0", "Windows", "", "AMD64", "WSL.*This is Windows"),
    ],
)
def test_a_machine_without_wheels_is_refused_in_one_line(
    monkeypatch, python, system, release, machine, refusal
):
    monkeypatch.setattr(platform, "python_version", lambda: python)
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (release, "", machine))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc" if release else "", release))
    one_line = pytest.raises(SystemExit, match=f"^Error: .*{refusal}.*$")
    with one_line if refusal else nullcontext():
        launch.require_supported()


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_runs_without_torch_when_installed_outside_the_checkout(clone, workspace, way):
    python = borrowing_environment(workspace / "env")
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", clone)
        (source,) = clone.glob("dist/*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
            run("git", *words, cwd=clone)
        source = f"git+{clone.as_uri()}"
    options = [
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        "--no-compile",
    ]
    run(python, "-m", "pip", "install", *options, source)

    (installed,) = workspace.glob("env/lib/*/site-packages/sensorbench")
    files = {p.relative_to(clone) for name in PACKAGES for p in (clone / name).rglob("*.*")}
    assert files == {path.relative_to(installed) for path in installed.rglob("*.*")}
    shutil.rmtree(clone)
    write_folder(workspace / "plant")
    run(workspace / "env/bin/sensorbench", "benchmark", *QUICK)
    assert "z-score" in Path("results/leaderboard.html").read_text()

    command = [workspace / "env/bin/sensorbench", "benchmark", *QUICK[:2], "--models", "lrcn"]
    refused = subprocess.run(command, capture_output=True, text=True)
    (line,) = refused.stderr.splitlines()
    assert "lrcn needs torch" in line


def test_parameters_become_options():
    words = shlex.split("benchmark --data_dir a_b --fresh False --no_register true --force true")
    assert launch.as_options(words) == [
        "benchmark",
        "--data-dir",
        "a_b",
        "--no-register",
        "--force",
    ]


def test_the_kernels_compile_before_the_other_libraries_are_there():
    """The launcher hides this module's errors, so only here would one show."""
    program = (
        "import runpy, sys; runpy.run_module('sensorbench.adapters.precompile', None, '__main__');"
        "print(*sys.modules)"
    )
    imported = set(run(sys.executable, "-P", "-c", program).stdout.split())
    assert "sensorbench.adapters.kernels.shapes" in imported
    assert not imported & {"pydantic", "pyod", "safetensors", "skops", "sktime", "torch"}
