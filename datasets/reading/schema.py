"""The schema: all that was inferred about a dataset's files, so that nothing is guessed again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from enum import StrEnum
from typing import Any

from sensorbench.datasets.reading.layout import EXTRAS, Layout
from sensorbench.datasets.reading.names import listed, time_unit_in
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.times import TimeFormat
from sensorbench.datasets.reading.waveforms import feature_names


class LeftOut(StrEnum):
    """Why a column is no channel."""

    DROPPED = "dropped"
    CLOCK = "a clock"
    LABEL = "another label"
    COUNTER = "row numbers"
    REMARKS = "remarks"
    EMPTY = "empty"
    EVENTS = "mostly empty"
    SERIAL = "another word in most rows"
    CONTEXT = "not part of the rows"
    NO_READING = "not a reading"
    MARKER = "a logger's marker"
    UNTRAINED = "no channel in training"


@dataclass(frozen=True)
class Channel:
    """How the cells of one sensor are read."""

    name: str
    words: bool = False
    unit: str = ""
    """Cells that have a unit are converted to this one."""
    decimal: str | None = None
    """Its own decimal mark, where that is not the file's."""
    codes: tuple[float, ...] = ()
    """Numbers that stood for a missing value in training."""
    sentinels: bool = False
    """Whether its readings lie so far from `SENTINELS` that those are gaps."""
    optional: bool = False
    """Whether a table may lack its column, as not every machine of a fleet has this sensor."""


@dataclass(frozen=True)
class Quality:
    """A column that says whether readings are good."""

    column: str
    channel: str | None = None
    """The one column that it is about; or None for the whole row."""
    good: float | None = None
    """The code of a good reading, where it holds numbers."""


@dataclass(frozen=True)
class Roles:
    """The part that each column plays."""

    time: str | None = None
    date: str | None = None
    """Where the day stands apart from the time."""
    label: str | None = None
    group: tuple[str, ...] = ()
    """The columns that tell recordings apart. That of the `machine` is the first of them."""
    sensor: tuple[str, ...] = ()
    """For a long table: the columns that name the sensor."""
    readings: tuple[str, ...] = ()
    """The columns that may be channels. A long table has one, with the values of all sensors."""
    quality: tuple[Quality, ...] = ()
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    unit: str | None = None
    """The column of units, in a long table or beside a lone channel."""
    machine: str | None = None


@dataclass(frozen=True)
class Steps:
    """How rows become one for each step of time."""

    seconds: float
    waveforms: tuple[str, ...] = ()
    samples: int = 0
    """How many a whole step of a waveform has."""
    rate: float = 0.0
    """Of the waveforms, in Hz."""


@dataclass(frozen=True)
class Schema:
    r"""How a dataset's files were read. It is stored with the model, which reads new rows by it.

    Parameters
    ----------
    layout : Layout
        What the user said.
    roles : Roles
        The columns of the time, the label, the machine, the group and a long table's sensor.
    channels : tuple of Channel
        Each sensor's kind, unit and missing-value codes.
    time : TimeFormat, optional
        How the times are written.
    decimal, encoding : str, optional
        For a file or a pipe that does not show its own.
    transposed : bool
        Whether a table without a header has a line for each sensor.
    coarse_clock : bool
        Whether several readings share a time as a rule, so that equal rows are no copies.
    steps : Steps, optional
        For a wide table with a `step`, and any with `waveforms`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sensorbench.datasets.reading import read_table
    >>> _ = Path("train.csv").write_text("time,power\n31/01/2024 10:00,900 W\n")
    >>> _ = Path("new.csv").write_text("time,power\n01/02/2024 10:00,1.2 kW\n")
    >>> schema = Schema.from_json(read_table("train.csv").schema.to_json())
    >>> print(*schema.describe(), sep="\n")
    time from 'time' (dates, day first)
    units: 'power in W'
    >>> read_table("new.csv", schema).rows["power"].tolist()
    [1200.0]
    """

    layout: Layout
    roles: Roles
    channels: tuple[Channel, ...]
    time: TimeFormat | None = None
    decimal: str | None = None
    encoding: str | None = None
    transposed: bool = False
    coarse_clock: bool = False
    steps: Steps | None = None

    @property
    def extras(self) -> list[str]:
        """The channels that are made from the times."""
        own = {channel.name for channel in self.channels}
        wanted = (*self.layout.use, *self.layout.extra)
        return [name for name in dict.fromkeys(wanted) if name in EXTRAS and name not in own]

    @property
    def names(self) -> list[str]:
        """All channels, in the order of the rows' columns."""
        given = self.layout.use or (channel.name for channel in self.channels)
        return list(
            dict.fromkeys((*(n for name in given for n in self.made_of(name)), *self.extras))
        )

    def made_of(self, name: str) -> list[str]:
        """Return the columns of the rows that a channel makes: itself, or a waveform's features."""
        steps = self.steps
        return feature_names(name, steps.rate) if steps and name in steps.waveforms else [name]

    def for_model(self, channels: Sequence[str], recording_columns: Sequence[str]) -> "Schema":
        """Return the schema of new rows for a model, which may have kept only some channels."""
        wanted = set(channels)
        own = tuple(one for one in self.channels if wanted.intersection(self.made_of(one.name)))
        layout = self.layout.for_model(channels, recording_columns)
        return replace(self, layout=layout, channels=own)

    def with_optional_channels(self) -> "Schema":
        """Return the schema of a fleet's training files, each of which may lack some sensors."""
        return replace(self, channels=tuple(replace(one, optional=True) for one in self.channels))

    def with_sent_extras(self, columns: Collection[str]) -> "Schema":
        """Read as channels the `extras` and features that the sender has worked out."""
        sent = [Channel(name, name == "day_of_week") for name in self.extras if name in columns]
        own, names = self.channels, self.names
        if not any(n in columns for one in own for n in self.made_of(one.name) if n != one.name):
            return replace(self, channels=(*own, *sent))
        made = [
            one if name == one.name else Channel(name, optional=one.optional)
            for one in own
            for name in self.made_of(one.name)
            if name in names
        ]
        return replace(self, channels=(*made, *sent), steps=None)

    def describe(self) -> list[Note]:
        """Return the schema in a few lines."""
        roles, notes = self.roles, []

        def say(topic: Topic, start: str, names: Iterable[str | None], end: str = "") -> None:
            if found := [name for name in names if name]:
                text = f"{start} {listed(found)}{end}"
                notes.append(Note(text, topic, text))

        if self.time:
            is_plain_seconds = self.time == TimeFormat("numbers", dated=False)
            is_stated = self.layout.time_unit or time_unit_in(roles.time or "")
            hint = (
                "; for another unit, set `time_unit`" if is_plain_seconds and not is_stated else ""
            )
            say(Topic.TIME, "time from", (roles.date, roles.time), f" ({self.time}){hint}")
        say(Topic.LABELS, "labels from", [roles.label])
        say(Topic.CHANNELS, "a machine for each", [roles.machine])
        say(Topic.CHANNELS, "a recording for each", roles.group[bool(roles.machine) :])
        say(Topic.CHANNELS, "a long table: a channel for each", roles.sensor, ", held between rows")
        say(Topic.CHANNELS, "quality of readings from", (one.column for one in roles.quality))
        say(Topic.CHANNELS, "words in", (one.name for one in self.channels if one.words))
        units = (f"{one.name} in {one.unit}" for one in self.channels if one.unit)
        say(Topic.CHANNELS, "units:", units)
        if steps := self.steps:
            notes.append(Note(f"a row for each {steps.seconds:g} s", Topic.TIME, "step"))
            say(Topic.CHANNELS, "features of", steps.waveforms, f", sampled at {steps.rate:g} Hz")
        if self.decimal == ",":
            notes.append(Note("decimal commas", Topic.FORMAT, "decimal"))
        for reason in dict.fromkeys(roles.left_out.values()):
            names = (name for name, why in roles.left_out.items() if why == reason)
            say(Topic.LEFT_OUT, "left out", names, f" ({reason})")
        return notes

    def to_json(self) -> dict[str, Any]:
        """Return the schema as JSON's dictionaries and lists."""
        stored: dict[str, Any] = _with_sequences(asdict(self), list)
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        """Return the schema that `to_json` was called on."""
        stored = _with_sequences(stored, tuple)
        roles = stored["roles"] | {
            "quality": tuple(Quality(**one) for one in stored["roles"]["quality"]),
            "left_out": {name: LeftOut(why) for name, why in stored["roles"]["left_out"].items()},
        }
        parts = {
            "layout": Layout(**stored["layout"]),
            "roles": Roles(**roles),
            "channels": tuple(Channel(**one) for one in stored["channels"]),
            "time": stored["time"] and TimeFormat(**stored["time"]),
            "steps": stored.get("steps") and Steps(**stored["steps"]),
        }
        return cls(**{one.name: (stored | parts)[one.name] for one in fields(cls)})


def _with_sequences(value: Any, kind: type) -> Any:
    if isinstance(value, dict):
        return {key: _with_sequences(item, kind) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return kind(_with_sequences(item, kind) for item in value)
    return value.value if isinstance(value, LeftOut) else value
