"""Timing our code here, and the peers' in their own environment, in the same way."""

import pickle
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
REPEAT_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    """The best time of a call, and what the call returned."""

    seconds: float
    answer: Any


@dataclass(frozen=True)
class Comparison:
    """One line of the table."""

    shape: str
    ours: float
    peers: Mapping[str, float]
    """Seconds, by the peer's name."""
    note: str = ""
    is_size: bool = False
    """Whether the figures are bytes, in place of seconds."""

    @property
    def ratio(self) -> float:
        """How many times faster we are than the fastest peer."""
        return min(self.peers.values()) / self.ours


def best_time(call: Callable[[], Any], threads: int) -> Timing:
    """Repeat a call for a while. One thread is timed by CPU, which other programs disturb less."""
    clock = time.process_time if threads == 1 else time.perf_counter
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS:
        start = clock()
        answer = call()
        times.append(clock() - start)
    return Timing(min(times), answer)


def require(agreed: object, what: str) -> None:
    """Stop the run unless the answers agree: a time for other work means nothing."""
    if not agreed:
        raise SystemExit(f"The answers differ: {what}.")


@dataclass
class Bench:
    """Times calls. The command has already set the number of threads, for both sides."""

    threads: int

    def time(self, call: Callable[[], Any]) -> Timing:
        """Time a call in this process, after one run that loads or compiles what it needs."""
        call()
        return best_time(call, self.threads)

    def time_peer(
        self,
        prepare: Callable[..., Callable[[], Any]],
        *arguments: Any,
        warm_up: tuple[Any, ...] | None = None,
    ) -> Timing:
        """Time `prepare(*arguments)()`, from `benchmarks.speed.peers`, in the peers' environment.

        An untimed run comes first, on the smaller arguments `warm_up` if they are given.
        """
        requests, replies = self._peers.stdin, self._peers.stdout
        assert requests and replies
        pickle.dump((prepare, arguments, warm_up or arguments, self.threads), requests)
        requests.flush()
        timing: Timing = pickle.load(replies)
        return timing

    @cached_property
    def _peers(self) -> subprocess.Popen[bytes]:
        if not PEERS_PYTHON.exists():
            raise SystemExit("The peers are not installed: run `make speed`.")
        command = [str(PEERS_PYTHON), "-m", "benchmarks.speed.peers"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
