"""What the user says about the files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

EXTRAS = ("time_of_day", "day_of_week", "time_since_last")
_ROLES = ("time", "label", "unit", "group", "sensor", "value")


@dataclass(frozen=True)
class Layout:
    """What cannot be inferred from a file. Columns are named in any case and spacing.

    Parameters
    ----------
    time, label : str, optional
        The names of these columns.
    use : tuple of str
        The channels, in this order and spelling. They may include those of `extra`.
    drop : tuple of str
        Columns, or sensors of a long table, to leave out.
    words : tuple of str
        Channels whose cells are categories, even those that look like numbers.
    extra : tuple of {"time_of_day", "day_of_week", "time_since_last"}
        Channels to add from the times.
    group : str, optional
        The column that tells several runs or people in one file apart.
    sensor, value : str, optional
        The two columns of a long table.
    normal : tuple of str
        The labels of normal rows, where they are not the usual ones.
    day_first : bool, optional
        True for 31/01/2024, false for 01/31/2024.
    decimal : {".", ","}, optional
        The decimal mark.
    sheet : str, optional
        The sheet of a workbook, or the array or group of a binary file.
    max_gap : float, optional
        Seconds. A longer gap starts a new recording.
    step : float, optional
        Seconds. The table gets at most one row for each step.
    missing : tuple of str
        Further codes and words that stand for a gap.
    time_format : str, optional
        A `strptime` pattern, such as `%y.%m.%d %H:%M`.
    time_unit : str, optional
        What plain numbers count: `ns`, `us`, `ms`, `s`, `min`, `h`, `d`; or the dates of
        `spreadsheet`, `dotnet`, `filetime`, `labview` or `ntp`.
    timezone : str, optional
        The zone of the local clock, such as `Europe/Rome`.
    encoding : str, optional
        Of text files, such as `shift_jis`.
    transpose : bool, optional
        Whether a table without a header has a line for each sensor.
    usual : tuple of (str, str)
        Pairs such as `("time", "tick")`. Each fills its role if that is free and it is there.
    verbatim : bool
        Tell columns by their names alone, take every number and row as it stands, count plain
        times in seconds, and take `time_of_day` in UTC. Published datasets are read like this,
        and so are the files for a model that was stored without a schema.
    unit : str, optional
        The column that names the machine. Each machine's rows are a group.
    waveforms : tuple of str
        Channels of raw vibration or current, which become features for each `step`.

    Examples
    --------
    >>> Layout(time="tick", time_unit="ms", drop=("operator",)).drop
    ('operator',)
    """

    time: str | None = None
    label: str | None = None
    use: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    group: str | None = None
    sensor: str | None = None
    value: str | None = None
    normal: tuple[str, ...] = ()
    day_first: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    max_gap: float | None = None
    step: float | None = None
    missing: tuple[str, ...] = ()
    time_format: str | None = None
    time_unit: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    transpose: bool | None = None
    usual: tuple[tuple[str, str], ...] = ()
    verbatim: bool = False
    unit: str | None = None
    waveforms: tuple[str, ...] = ()

    def for_model(self, channels: Sequence[str], recording_columns: Sequence[str]) -> "Layout":
        """Return the layout of new rows for a model with these channels.

        They need not have the columns that training named: a live feed may be wide, or of one
        machine. The first of `recording_columns` that they have tells recordings apart.
        """
        named = {role: getattr(self, role) for role in _ROLES if getattr(self, role)}
        usual = (*(("group", column) for column in recording_columns), *named.items())
        unnamed: dict[str, Any] = dict.fromkeys(named)
        return replace(self, use=tuple(channels), extra=(), usual=usual, **unnamed)
