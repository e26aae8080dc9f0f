"""The file of `--topics`: which channels the messages of devices hold."""

import json
from collections.abc import Collection
from typing import Any

from paho.mqtt.client import topic_matches_sub
from pydantic import Field

from sensorbench.datasets.own.settings import Seconds
from sensorbench.datasets.reading.names import find, suggestion
from sensorbench.datasets.reading.settings import SettingsModel
from sensorbench.harness.errors import UsageError


class Topics(SettingsModel):
    topics: dict[str, str | dict[str, str]] = Field(default_factory=dict)
    """For each topic: the channel of its bare value, or each channel's field in its JSON."""
    machines: dict[str, str] = Field(default_factory=dict)
    """The machine of a topic, or of the device that a `+` stands for, if it has another name."""
    step: Seconds | None = None
    """Between rows, if not that of training."""
    hold: Seconds | None = None
    """For how long rows are made for a machine from which nothing comes."""

    def check(self, channels: Collection[str]) -> None:
        if not self.topics:
            raise UsageError("--topics: the file has no `topics`. Write one as `home/t: heat`.")
        for fields in self.topics.values():
            for name in [fields] if isinstance(fields, str) else fields:
                if not find(name, channels):
                    hint = suggestion(name, channels)
                    raise UsageError(f"--topics: the model has no channel {name!r}; {hint}")

    def readings(self, topic: str, payload: bytes) -> tuple[str | None, dict[str, Any]]:
        """Return the machine that a message is about, if it says, and its readings by channel."""
        patterns = [each for each in self.topics if topic_matches_sub(each, topic)]
        if not patterns:
            return None, {}
        text = payload.decode(errors="replace").strip()
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            content = text
        found = {}
        for fields in map(self.topics.__getitem__, patterns):
            for channel, path in ({fields: ""} if isinstance(fields, str) else fields).items():
                if values := _at(content, path):
                    found[channel] = values[0]
        device = wildcard_in(patterns[0], topic)
        return self.machines.get(topic) or self.machines.get(device or "", device), found


def wildcard_in(pattern: str, topic: str) -> str | None:
    """Return the level that the last wildcard stands for, which may name the machine."""
    wanted, levels = pattern.split("/"), topic.split("/")
    places = [place for place, level in enumerate(wanted) if level in ("+", "#")]
    return levels[places[-1]] if places and places[-1] < len(levels) else None


def _at(content: Any, path: str) -> list[Any]:
    """Return the value at a path such as `ENERGY.Power.0`, in a list that is empty without one."""
    if isinstance(content, list):
        content = {str(place): item for place, item in enumerate(content)}
    if not isinstance(content, dict):
        return [] if path else [content]
    for key, inner in content.items():
        if path == key or path.startswith(f"{key}."):
            return _at(inner, path[len(key) + 1 :])
    return []
