"""How much memory there is for jobs."""

from pathlib import Path

import psutil

_LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")
"""Where a container sees its own limit, under cgroup versions 2 and 1."""


def total_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Return the machine's memory in bytes, or the container's limit if that is less."""
    texts = [(cgroup / name).read_text() for name in _LIMIT_FILES if (cgroup / name).exists()]
    limits = [int(text) for text in texts if text.strip() != "max"]
    return min([int(psutil.virtual_memory().total), *limits])


def job_memory(asked: int | None) -> int:
    """Return the bytes that one job may use: unless asked, three quarters of what there is."""
    return asked or total_memory() * 3 // 4
