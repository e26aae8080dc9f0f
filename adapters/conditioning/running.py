"""The condition that tells when a machine is on: `speed > 100`, `state == run`, or `power`."""

import operator
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.pipeline.channels import Channels

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_CONDITION = re.compile(rf"(.+?)\s*({'|'.join(_COMPARISONS)})\s*(.+)")
_ON = ("on", "run", "running", "active", "yes", "open")


def split_condition(text: str, names: Collection[str]) -> tuple[str, ...]:
    """Return the channel's name, the comparison and the value. The last two may be empty."""
    found = None if text in names else _CONDITION.fullmatch(text.strip())
    return found.groups() if found else (text.strip(), "", "")


@dataclass(frozen=True)
class Running:
    """A comparison of one channel with a number, or with the code of a word."""

    channel: int
    comparison: str
    value: float

    @classmethod
    def parse(cls, text: str, channels: Channels) -> "Running":
        """Read the condition. A bare name means "not zero", or a word such as `on`."""
        name, comparison, value = split_condition(text, channels.names)
        channel = channels.place_of(name, "running")
        value = value.strip("'\"").lower()
        if words := channels.words.get(channels.names[channel]):
            value = value or next((word for word in words if word in _ON), "")
            if value not in words or comparison.startswith(("<", ">")):
                raise ModelError(
                    f"running: {name} holds the words {', '.join(words)}. "
                    f"Name one, as in '{name} == {words[0]}'."
                )
            return cls(channel, comparison or "==", float(words.index(value)))
        try:
            number = float({"": "0", "false": "0", "true": "1"}.get(value, value))
        except ValueError:
            raise ModelError(
                f"running: {name} holds numbers, and {value!r} is none. Write '{name} > 100'."
            ) from None
        return cls(channel, comparison or "!=", number)

    def holds(self, numbers: Floats, before: bool) -> Flags:
        """Tell for each row whether the machine is on. An empty cell changes nothing."""
        readings = numbers[:, self.channel]
        answers = np.r_[before, _COMPARISONS[self.comparison](readings, self.value)]
        latest = np.maximum.accumulate(np.arange(1, len(answers)) * ~np.isnan(readings))
        return np.asarray(answers[latest])
