"""The columns that say whose reading a row holds: a sensor's, a machine's or a run's."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import flags, is_text
from sensorbench.datasets.reading.inference.label_columns import classes_in
from sensorbench.datasets.reading.inference.time_columns import FEWEST_ROWS, numbers_in
from sensorbench.datasets.reading.names import TIME_QUALIFIERS, plain, tokens
from sensorbench.datasets.reading.numbers import parse_numbers
from sensorbench.datasets.reading.units import is_unit

_SENSORS = (
    *("sensor", "sensorname", "sensorid", "tag", "tagname", "channel", "signal", "variable"),
    *("metric", "parameter", "field", "measurement", "entityid", "attribute", "name", "key"),
)
_VALUES = ("value", "reading", "val", "state")
_DEVICES = ("device", "deviceid", "devicename", "node", "source", "host", "location")
PLACES = ("zone", "room", "area", "floor", "site", "line", "axis", "phase")
_BESIDE_VALUES = {*_SENSORS, *_DEVICES, "unit", "units", "quality", "status"}
ID_WORDS = {"id", "name", "no", "nr", "number", "serial"}
_MACHINE_WORDS = {"machine", "asset", "device", "equipment", "robot", "vehicle", "turbine", "host"}
_JOINED_IDS = {
    f"{word}id" for word in (*_SENSORS, *_MACHINE_WORDS, "item", "point", "node", "meter")
}
_STATES = {"on", "off", "open", "closed", "shut", "true", "false", "yes", "no", "high", "low"}
_PROBED_TIMES = 200


def value_column(names: Sequence[str], verbatim: bool) -> str | None:
    """Return the column whose name says no more than that it holds values."""
    keys = {plain(name): name for name in names}
    usual = [keys[key] for key in _VALUES if key in keys]
    similar = [name for name in names if plain(name).endswith(("value", "wert"))]
    return usual[0] if usual else similar[0] if len(similar) == 1 and not verbatim else None


def named_sensor_columns(
    cells: Cells, names: Sequence[str], sensor: str | None, value: str
) -> tuple[str, ...]:
    """Return the device's and the sensor's column of a long table that calls them so."""
    keys = {plain(name): name for name in names if name != sensor}

    def naming(usual: tuple[str, ...]) -> str | None:
        # A `signal` of decimal numbers is itself a sensor.
        found = (keys[key] for key in usual if key in keys)
        return next((n for n in found if is_text(cells.table[n]) or classes_in(cells, n)), None)

    parts = tuple(name for name in (naming(_DEVICES), sensor or naming(_SENSORS)) if name)
    others = keys.keys() - {*_BESIDE_VALUES, plain(value)}
    has_own_readings = any(cells.coded(keys[key])[0].any() for key in others)
    if parts and has_own_readings and not sensor and not cells.coded(parts[-1])[0].any():
        return ()
    return parts


def telling_apart(
    cells: Cells, clocks: Sequence[str], keys: Sequence[str], names: Sequence[str]
) -> tuple[str, ...]:
    """Return those of `names` that tell apart the rows which share their time and their `keys`."""
    head = cells.head(100)
    names = [
        n
        for n in names
        if is_text(head.table[n]) or not (np.modf(numbers_in(head, n))[0] > 0).any()
    ]
    if not names:
        return ()
    time = cells.table[clocks[-1]]
    probes = np.unique(np.linspace(0, len(time) - 1, _PROBED_TIMES).astype(int))
    chosen = time.take(probes).combine_chunks()
    rows = np.flatnonzero(flags(pc.is_in(time, chosen)))
    if len(rows) < len(pc.unique(chosen)) + 2:
        return ()
    sample = cells.take(rows)
    fixed = [*clocks, *keys]
    frame = pd.DataFrame({name: sample.coded(name)[0] for name in cells.names})
    # Overlapping exports hold a row two or three times; only a coarse clock gives more copies.
    if frame.value_counts().max() <= 3:
        frame = frame.drop_duplicates()
    repeats = int(frame.duplicated(fixed).sum())
    if repeats < max(2, 0.2 * len(frame)):
        return ()
    most_at_once = int(frame.groupby(fixed).size().max())
    names = [name for name in names if _may_be_key(sample, name, most_at_once)]
    # Words go first: a number beside them is as a rule only their id.
    for candidates in ([name for name in names if is_text(sample.values(name))], names):
        found: list[str] = []
        left = repeats
        while candidates and left > 0.02 * repeats:
            after = {one: int(frame.duplicated([*fixed, *found, one]).sum()) for one in candidates}
            best = min(after, key=after.__getitem__)
            if after[best] > 0.75 * left:
                break
            found.append(best)
            left = after[best]
        if found and (left <= 0.1 * repeats or _recur_together(frame, fixed, found)):
            return tuple(name for name in names if name in found)
    return ()


def taking_turns(cells: Cells, keys: Sequence[str], names: Sequence[str]) -> list[str]:
    """Return the columns of words or ids that keep changing between rows of the same `keys`.

    Sensors and machines do that, even where no two of them report at the same time.
    """
    order = np.lexsort([cells.coded(key)[0] for key in keys]) if keys else np.arange(len(cells))
    is_key = {name: keys and (names_id(name) or plain(name) in PLACES) for name in names}
    return [
        name
        for name in names
        if len(cells) >= FEWEST_ROWS
        and (names_id(name) or (is_text(cells.table[name]) and is_text(cells.values(name))))
        and _may_be_key(cells, name, len(cells) // 10)
        and np.mean(np.diff(cells.coded(name)[0][order]) != 0) > (0.1 if is_key[name] else 0.3)
    ]


def starting_anew(cells: Cells, clock: NDArray[np.float64], names: Sequence[str]) -> str | None:
    """Return the column that takes a new value wherever a clock or a counter goes back."""
    restarts = np.flatnonzero(np.diff(clock) < 0)
    if not 0 < len(restarts) < len(clock) / 10:
        return None
    for name in names:
        if np.array_equal(np.flatnonzero(np.diff(codes := cells.coded(name)[0])), restarts):
            return name if codes.max() == len(restarts) else None
    return None


def is_polled(cells: Cells, key: str, seconds: NDArray[np.float64] | None) -> bool:
    """Sensors report in a fixed round, or at odd times. A mode changes at will in steady rows."""
    codes = cells.coded(key)[0]
    lap = int(codes.max()) + 1
    if seconds is None or np.mean(codes[lap:] == codes[:-lap]) > 0.9:
        return True
    low, high = np.percentile(np.diff(np.unique(seconds), prepend=0), [25, 75])
    return bool(high > 1.5 * low)


def sets_the_level(cells: Cells, key: str, value: str) -> bool:
    """Tell whether a column's words decide the size or the kind of the values, as sensors do."""
    values, words = parse_numbers(cells.table[value], cells.decimal)
    numbers = pd.Series(values).where(np.abs(values) < 1e100)
    codes = cells.coded(key)[0]
    if 0.1 < len(words) / len(values) < 0.98:
        numbers = pd.Series(np.isin(np.arange(len(values)), words), dtype=float)
    within = (numbers - numbers.groupby(codes).transform("mean")).var()
    return bool(within < 0.2 * numbers.var())


def varying_within(cells: Cells, keys: Sequence[str], names: Sequence[str]) -> list[str]:
    """Leave out the columns that only describe a key, such as a sensor's unit."""
    if not names:
        return []
    frame = pd.DataFrame({name: cells.coded(name)[0] for name in (*keys, *names)})
    distinct = frame.groupby(list(keys)).nunique().max()
    return [name for name in names if distinct[name] > 1]


def follows_gaps(cells: Cells, name: str, others: Sequence[str]) -> bool:
    """Tell whether a column's words say no more than whether another column has a reading."""
    if not is_text(cells.values(name)):
        return False
    gaps = (pd.Series(np.isnan(numbers_in(cells, other))) for other in others if other != name)
    return any(one.groupby(cells.coded(name)[0]).nunique().max() < one.nunique() for one in gaps)


def unit_column(cells: Cells, names: Sequence[str]) -> str | None:
    """Return a long table's column of units."""
    return next(
        (name for name in names if plain(name) != "status" and describes(cells, name)), None
    )


def describes(cells: Cells, name: str) -> bool:
    """Tell a reading's status, or a `unit` column that holds the likes of `kW` and no machines."""
    if {"unit", "units", "uom", "einheit", "measure"}.intersection(tokens(name)):
        return any(is_unit(word) for word in pc.unique(cells.words(name)).drop_null().to_pylist())
    return plain(name) == "status"


def names_machine(name: str) -> bool:
    words = set(tokens(name)) - ID_WORDS
    return len(words) == 1 and words <= _MACHINE_WORDS


def names_id(name: str) -> bool:
    ends_in_id = tokens(name)[-1:] in (("id",), ("serial",), ("index",), ("number",), ("nr",))
    return ends_in_id or plain(name) in _JOINED_IDS or names_machine(name)


def are_states(words: Iterable[str | None]) -> bool:
    return {word.lower() for word in words if word} <= _STATES


def names_sensor(name: str) -> bool:
    return tokens(name)[-1:] in (("name",), ("tag",), ("id",)) or plain(name) in _SENSORS


def _may_be_key(cells: Cells, name: str, most_at_once: int) -> bool:
    """Names recur, and are no states. Whole numbers are names only if most times have them all."""
    values = cells.values(name)
    distinct = pc.unique(values)
    is_named = names_id(name) or plain(name) in (*_SENSORS, *_DEVICES, *PLACES)
    most_blanks = (0.2 if is_named else 0.01) * len(values)
    if values.null_count > most_blanks or not 1 < len(distinct) <= len(values) / 2:
        return False
    if is_text(values):
        are_readings = np.isfinite(parse_numbers(values, cells.decimal)[0]).mean() > 0.5
        return (names_id(name) or not are_readings) and not are_states(distinct.to_pylist())
    is_whole = bool((np.nan_to_num(numbers_in(cells, name)) % 1 == 0).all())
    return is_whole and len(distinct) <= 1.25 * most_at_once and plain(name) not in TIME_QUALIFIERS


def _recur_together(frame: pd.DataFrame, fixed: list[str], found: list[str]) -> bool:
    """Tell whether most times have several of these words, though a coarse clock repeats too."""
    names = frame.drop_duplicates([*fixed, *found]).groupby(fixed).size()
    every = len(frame.drop_duplicates(found))
    rows = frame.groupby([*fixed, *found]).size()
    return bool((names == every).mean() > 0.9 and rows.std() < 0.1 * rows.mean())
