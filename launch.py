"""Run a sensorbench command from this checkout, installing into .venv first if that is needed.

MLproject and the Makefile call this, so it uses the standard library alone.

    python3 launch.py benchmark --trials 5
    python3 launch.py --install [EXTRA]
"""

from __future__ import annotations  # so that an old Python gets as far as its refusal

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PACKAGES = ("adapters", "datasets", "harness")
WITH_TORCH = ("networks", "chronos", "dev")
TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
"""PyTorch's own index of CPU builds. `SENSORBENCH_TORCH_INDEX` names a mirror of it."""
SUPPORTED = (
    "Python 3.11 to 3.14, on Linux (x86-64 or ARM64, with glibc 2.28 or later; on Windows, WSL) "
    "or on macOS 14 or later with Apple silicon"
)
"""Where every pin in constraints.txt has a wheel. That of torch has the fewest."""
SWITCHES = {
    "--fresh": ("--fresh", None),
    "--adapt": ("--adapt", "--no-adapt"),
    "--no-adapt": ("--no-adapt", "--adapt"),
    "--unattended": ("--unattended", None),
    "--force": ("--force", None),
    "--check": ("--check", None),
    "--json": ("--json", None),
    "--latex": ("--latex", None),
    "--scores": ("--scores", None),
    "--dry-run": ("--dry-run", None),
    "--versions": ("--versions", None),
    "--events": ("--events", None),
    "--register": ("--register", "--no-register"),
    "--no-register": ("--no-register", "--register"),
}
ANSWERS = {"true": 0, "yes": 0, "1": 0, "false": 1, "no": 1, "0": 1}


def install(extra: str | None = None) -> Path:
    """Return the Python of .venv, bringing it up to date with the pinned versions."""
    python = VENV / "bin" / "python"
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(pins + bytes(ROOT)).hexdigest()
    stamps = {VENV / "installed", VENV / f"installed-{extra}" if extra else VENV / "installed"}
    if not all(stamp.exists() and stamp.read_text() == digest for stamp in stamps):
        began = time.monotonic()
        is_new = not python.exists()
        if is_new:
            require_supported()
            venv.create(VENV, with_pip=True, symlinks=True)
        download = "0.5 GB" if extra in WITH_TORCH else "0.3 GB"
        say(f"Installing sensorbench into {VENV}, once: about {download} to download.")
        has_idle_core = is_new and (os.cpu_count() or 1) > 1
        with compiling_kernels(python) if has_idle_core else nullcontext():
            if sys.platform == "linux" and extra in WITH_TORCH:
                choose_torch(python)
            install_pinned(python, "-e", f".[{extra}]" if extra else ".")
        # pip compiles no bytecode for an editable install, and Python may be set to keep none.
        subprocess.run([python, "-m", "compileall", "-qq", *PACKAGES], cwd=ROOT)
        for stamp in stamps:
            stamp.write_text(digest)
        size = sum(path.lstat().st_size for path in VENV.rglob("*"))
        say(f"Installed in {time.monotonic() - began:.0f} s. {VENV} holds {size / 1e9:.1f} GB.")
    return python


def require_supported() -> None:
    """Refuse, in one line, a Python or a machine that the pinned versions cannot install on."""
    system, machine, python = platform.system(), platform.machine(), platform.python_version()
    if system == "Darwin":
        release = platform.mac_ver()[0]
        system, fits = f"macOS {release}", machine == "arm64" and numbers(release) >= (14,)
    elif system == "Linux":
        library, release = platform.libc_ver()
        has_glibc = library == "glibc"
        system = f"Linux with glibc {release}" if has_glibc else "Linux without glibc"
        fits = machine in ("x86_64", "aarch64") and has_glibc and numbers(release) >= (2, 28)
    else:
        fits = False
    if not fits:
        sys.exit(f"Error: sensorbench needs {SUPPORTED}. This is {system}, on {machine}.")
    if not (3, 11) <= numbers(python) <= (3, 14):
        sys.exit(
            f"Error: sensorbench needs Python 3.11 to 3.14, not {python}. "
            "Name another, as in: make benchmark PYTHON=python3.13"
        )
    if not importlib.util.find_spec("ensurepip"):  # Debian and Ubuntu package it apart
        sys.exit("Error: this Python cannot make an environment. Install python3-venv.")


def numbers(version: str) -> tuple[int, ...]:
    """Return a version's major and minor number."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


@contextmanager
def compiling_kernels(python: Path) -> Iterator[None]:
    """Compile the kernels during the block, as pip keeps only one core busy.

    What this leaves undone, for whatever reason, is compiled on first use.
    """
    install_pinned(python, "numba", "pandas", "scikit-learn")
    install_pinned(python, "--no-deps", "-e", ".")
    command = [str(python), "-P", "-m", "sensorbench.adapters.precompile"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as compiler:
        try:
            yield
        finally:
            compiler.kill()


def choose_torch(python: Path) -> None:
    """Install torch's CPU build unless there is an NVIDIA GPU. Linux would get CUDA's otherwise."""
    (pin,) = re.findall(r"^torch==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    ask = "import importlib.metadata; print(importlib.metadata.version('torch'))"
    installed = subprocess.run([python, "-c", ask], capture_output=True, text=True).stdout
    if installed.strip().partition("+")[0] == pin:  # The user may have chosen this build.
        return
    if has_nvidia_gpu():
        say("There is an NVIDIA GPU, so torch comes with CUDA: 2.7 GB more to download.")
        return
    # Without its requirements, so that nothing but torch comes from PyTorch's index.
    cpu_build = ["--no-deps", f"torch=={pin}+cpu"]
    if pip(python, *cpu_build, show_errors=False):
        return
    index = os.environ.get("SENSORBENCH_TORCH_INDEX") or TORCH_INDEX
    say("pip's own sources lack torch's CPU build, so it comes from PyTorch's index.")
    if not pip(python, "--index-url", index, *cpu_build):
        say(
            "That failed, so torch comes with CUDA: 2.7 GB more to download. To avoid it, press "
            "Ctrl-C and set SENSORBENCH_TORCH_INDEX to a mirror of PyTorch's CPU builds."
        )


def has_nvidia_gpu() -> bool:
    """Tell whether NVIDIA's driver is there and finds a GPU."""
    tool = shutil.which("nvidia-smi")
    return tool is not None and not subprocess.run([tool, "-L"], capture_output=True).returncode


def install_pinned(python: Path, *words: str) -> None:
    """Install at the versions of constraints.txt, or exit."""
    if not pip(python, "-c", "constraints.txt", *words):
        sys.exit("Error: the installation failed; pip's message is above.")


def pip(python: Path, *words: str, show_errors: bool = True) -> bool:
    """Run `pip install`, which shows each download's size and progress. Tell if it went well."""
    command = [str(python), "-m", "pip", "install", *words]
    errors = None if show_errors else subprocess.DEVNULL
    return not subprocess.run(command, cwd=ROOT, stdout=sys.stderr, stderr=errors).returncode


def say(message: str) -> None:
    """Print to standard error, as standard output belongs to the command that follows."""
    print(message, file=sys.stderr, flush=True)


def runs_this_checkout() -> bool:
    """Tell whether the present Python has this very checkout installed."""
    spec = importlib.util.find_spec("sensorbench") and importlib.util.find_spec(
        "sensorbench.harness"
    )
    return spec is not None and Path(spec.origin or "").resolve().parent == ROOT / "harness"


def as_options(words: list[str]) -> list[str]:
    """Respell what MLflow makes of `-P data_dir=x -P fresh=true` as `--data-dir x --fresh`."""
    options: list[str | None] = []
    for word in words:
        if options and options[-1] in SWITCHES and word.lower() in ANSWERS:
            options[-1] = SWITCHES[options[-1]][ANSWERS[word.lower()]]
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options.append(name.replace("_", "-") + equals + value)
        else:
            options.append(word)
    return [option for option in options if option is not None]


def main(words: list[str]) -> None:
    if words[:1] == ["--install"]:
        install(*words[1:])
        return
    python = str(sys.executable if runs_this_checkout() else install())
    os.execv(python, [python, "-P", "-m", "sensorbench.harness.cli", *as_options(words)])


if __name__ == "__main__":
    main(sys.argv[1:])
