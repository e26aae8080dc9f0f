"""The keys of `dataset.yaml`."""

import re
from dataclasses import fields
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sensorbench.datasets.durations import seconds_in
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading import Layout
from sensorbench.datasets.reading.names import find, suggestion
from sensorbench.datasets.reading.settings import ANY_CASE, SettingsModel
from sensorbench.datasets.reading.times import EPOCHS, SPREADSHEET
from sensorbench.datasets.reading.units import SECONDS_IN
from sensorbench.datasets.reading.zones import zone_named
from sensorbench.datasets.records import Task

_LAYOUT = {field.name for field in fields(Layout)}


def _seconds(value: Any) -> Any:
    return seconds_in(value) if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _pattern(pattern: str) -> str:
    try:
        pd.to_datetime([""], format=pattern, errors="coerce")
        if "%" in pattern:
            return pattern
    except (ValueError, re.error):
        pass
    raise ValueError(f"should be a pattern such as '%d.%m.%Y %H:%M:%S', not {pattern!r}")


def _time_unit(unit: str) -> str:
    if found := find(unit, [*SECONDS_IN, SPREADSHEET, *EPOCHS]):
        return found
    raise ValueError(
        f"should be ns, us, ms, s, min, h, d, {', '.join(EPOCHS)} or {SPREADSHEET}, not {unit!r}"
    )


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"should be an encoding such as cp1251, not {name!r}") from None
    return name


def _zone(name: str) -> str:
    zone_named(name)
    return name


_ONE_OR_MORE = BeforeValidator(_as_list)
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Names = Annotated[tuple[str, ...], _ONE_OR_MORE]
Extra = Annotated[Literal["time_of_day", "day_of_week", "time_since_last"], ANY_CASE]


class Split(SettingsModel):
    """Where the later parts of each file begin: at a time, or as a share of the rows."""

    test: str
    validation: str | None = None


class Settings(SettingsModel):
    """Those keys that `Layout` has too are described there."""

    name: str | None = None
    task: Annotated[Task, ANY_CASE] | None = None
    credit: str = ""
    terms: str = ""
    simulated: bool = False
    front_end: Annotated[Literal["pose"], ANY_CASE] | None = None
    horizon: int = Field(default=0, ge=0)
    max_buffer: int | None = Field(default=None, ge=0)
    running: str | None = None
    inputs: Names = ()
    direction: dict[str, Annotated[Literal["up", "down"], ANY_CASE]] = Field(default_factory=dict)

    sql: str | None = Field(default=None, repr=False)
    query: str | None = None
    cursor: str | None = None
    train: Names = ()
    test: Names = ()
    validation: Names = ()
    split: Split | None = None
    test_groups: Names = ()
    groups: dict[str, Names] = Field(default_factory=dict)
    periods: str | None = None
    lead: Annotated[float, BeforeValidator(_seconds), Field(ge=0, allow_inf_nan=False)] = 0
    max_gap: Seconds | None = None

    time: str | None = None
    label: str | None = None
    use: Names = ()
    drop: Names = ()
    words: Names = ()
    extra: Annotated[tuple[Extra, ...], _ONE_OR_MORE] = ()
    unit: str | None = None
    group: str | None = None
    sensor: str | None = None
    value: str | None = None
    normal: Names = ()
    day_first: bool | None = None
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    time_format: Annotated[str, AfterValidator(_pattern)] | None = None
    time_unit: Annotated[str, AfterValidator(_time_unit)] | None = None
    step: Seconds | None = None
    waveforms: Names = ()
    missing: Names = ()
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    transpose: bool | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        for one, other in (("split", "test_groups"), ("group", "groups"), ("label", "periods")):
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f"has both `{one}` and `{other}`; keep one")
        if bool(self.sql) != bool(self.query) or (self.sql and (self.train or self.test)):
            raise ValueError("needs `sql` and `query` together, and then `split` for the test rows")
        if self.lead and not self.periods:
            raise ValueError("has `lead`, which is for `periods`; add those, or remove it")
        for name in self.use:
            if name.casefold() in (other.casefold() for other in (*self.drop, self.label or "")):
                raise ValueError(f"has {name!r} under `use` and under `drop` or `label`; keep one")
        return self

    def layout(self) -> Layout:
        return Layout(**self.model_dump(include=_LAYOUT))

    def directions(self, source: object, channels: list[str]) -> dict[str, str]:
        """Return `direction` with each channel spelt as the data spells it."""
        return {_channel(source, "direction", n, channels): w for n, w in self.direction.items()}

    def input_channels(self, source: object, channels: list[str]) -> tuple[str, ...]:
        """Return `inputs` as the data spells them."""
        return tuple(_channel(source, "inputs", name, channels) for name in self.inputs)


def _channel(source: object, setting: str, name: str, channels: list[str]) -> str:
    if (channel := find(name, channels)) is None:
        raise DataError(
            f"{source}: `{setting}` names {name!r}, which is no channel; "
            f"{suggestion(name, channels)}"
        )
    return channel
