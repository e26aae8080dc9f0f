"""How a watch is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from sensorbench.harness.errors import UsageError
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.watch.access import is_loopback
from sensorbench.harness.watch.topics import Topics

DEFAULT_PORT = 8750
TOKEN_VARIABLE = "SENSORBENCH_TOKEN"
SHORTEST_TOKEN = 8
WAIT_SECONDS = 30.0
"""For which rows wait for missing ones. It trades late rows against late alarms."""


@dataclass(frozen=True)
class Options:
    """The options of `sensorbench watch`, which its help describes."""

    model: str
    state: Path | None = None
    unit: str | None = None
    port: int | None = None
    """0 takes any that is free."""
    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    mqtt: tuple[str, ...] = field(default=(), repr=False)
    mqtt_ca: Path | None = None
    mqtt_cert: Path | None = None
    mqtt_key: Path | None = None
    topics: Topics | None = None
    sql: Path | None = None
    follow: Path | None = None
    notify: tuple[str, ...] = field(default=(), repr=False)
    is_review: bool = False
    """The rows are history, so nobody is told, and no machine is silent."""
    url: str | None = None
    remind_seconds: float = 3600.0
    """0 is never."""
    silence_seconds: float | None = None
    wait_seconds: float | None = None
    expect: tuple[str, ...] = ()
    retrain: Schedule | None = None
    kept_bytes: int = 10**9
    registry_seconds: float = 3.0
    """Between two looks at the registry."""

    def __post_init__(self) -> None:
        if self.token is not None and len(self.token) < SHORTEST_TOKEN:
            raise UsageError(f"The token needs at least {SHORTEST_TOKEN} characters.")
        if not is_loopback(self.host) and not self.token:
            raise UsageError(
                f"--host {self.host} lets other machines in, so it needs a token. "
                f"Set {TOKEN_VARIABLE}, or name a --token-file."
            )
        if self.topics and not self.mqtt:
            raise UsageError("--topics is for the messages of a broker. Name that with --mqtt.")
        if self.follow and self.follow.exists() and not self.follow.is_file():
            raise UsageError(f"--follow {self.follow}: is no file. Name the file that grows.")
