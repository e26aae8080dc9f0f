import os
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sensorbench.adapters.kernels.compiling import across_cores


def test_each_item_is_done_once_when_several_threads_call():
    def count(size):
        seen = np.zeros(size, int)
        across_cores(lambda start, stop: np.add.at(seen, range(start, stop), 1), size, 7)
        return seen.tolist()

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(count, range(200))) == [[1] * size for size in range(200)]


def test_one_thread_means_the_caller_alone(monkeypatch):
    workers = set()
    monkeypatch.setattr("sensorbench.adapters.kernels.compiling._cores", 1)
    across_cores(lambda *_: workers.add(threading.get_ident()), 5000, 1)
    assert workers == {threading.get_ident()}


def test_an_error_in_any_piece_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        across_cores(lambda start, _: 1 / (start - 77), 100, 1)


PACKAGE = {
    "own/__init__.py": "",
    "own/limits.py": "FACTOR = 2",
    "own/helper.py": "from own import (\n    limits,\n)\nFACTOR = limits.FACTOR",
    "own/main.py": """
from own.helper import FACTOR
from sensorbench.adapters.kernels.compiling import kernel

@kernel
def scale(x):
    return FACTOR * x

print(scale(21), len(scale.stats.cache_hits))
""",
}


def write_package(folder):
    (folder / "own").mkdir()
    for name, text in PACKAGE.items():
        (folder / name).write_text(text)


def run_package(place, home):
    """The kernel's result, and 1 if it came from the cache."""
    settings = {"HOME": home, "XDG_CACHE_HOME": home / "cache", "PYTHONPATH": place}
    environment = os.environ | {name: str(path) for name, path in settings.items()}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", "import own.main"]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_an_edit_to_a_helpers_helper_is_compiled(tmp_path):
    write_package(tmp_path)
    assert [run_package(tmp_path, tmp_path) for _ in range(2)] == ["42 0", "42 1"]
    (tmp_path / "own" / "limits.py").write_text("FACTOR = 3")
    assert run_package(tmp_path, tmp_path) == "63 0"


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_run_from_a_read_only_place(tmp_path, zipped, home_is_writable):
    write_package(tmp_path)
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        for name, text in PACKAGE.items():
            archive.writestr(name, text)
    # A file in the folder's place stops even root from writing there.
    (tmp_path / "own" / "__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if home_is_writable else home.touch()
    assert run_package(tmp_path / "code.zip" if zipped else tmp_path, home) == "42 0"
    assert bool(list(home.rglob("*.nbc"))) == home_is_writable


def test_a_kernel_is_compiled_again_after_its_arguments_type_was_renamed(tmp_path):
    write_package(tmp_path)
    program = PACKAGE["own/main.py"].replace("* x", "* x[0]").replace("(21)", "(Old(21))")
    program = f"from collections import namedtuple\nOld = namedtuple('Old', 'x'){program}"
    (tmp_path / "own/main.py").write_text(program)
    assert run_package(tmp_path, tmp_path) == "42 0"
    (tmp_path / "own/main.py").write_text(program.replace("Old", "New"))
    assert [run_package(tmp_path, tmp_path) for _ in range(2)] == ["42 0", "42 1"]
