"""Whether a reading fits its file. Each check stops, and names the cause and the setting."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.clock import HOUR
from sensorbench.datasets.reading.columns import is_text, matches
from sensorbench.datasets.reading.dates import DAY, STAMP
from sensorbench.datasets.reading.gaps import STATUS
from sensorbench.datasets.reading.inference import keys
from sensorbench.datasets.reading.inference.machine_column import is_machine_column
from sensorbench.datasets.reading.inference.time_columns import (
    FEWEST_ROWS,
    gives_day_alone,
    numbers_in,
)
from sensorbench.datasets.reading.long_table import by_sensor, sensor_names
from sensorbench.datasets.reading.names import find, is_unnamed, listed, plain, tokens
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.schema import LeftOut, Schema
from sensorbench.datasets.reading.table import Table
from sensorbench.datasets.reading.times import first_offset, parse_times, time_cells
from sensorbench.datasets.reading.units import SECONDS_IN, in_base_unit, is_unit

NO_ZONE = "has no offset, unlike the other times", "set `timezone`, such as Europe/Rome or UTC"
MOST_SKIPPED = 0.1
"""The share of a file's rows that may be left out with no more than a note."""
_RESHAPE = "reshape it, and pass a DataFrame or a query (docs/own-data.md, Other layouts)"
_HEAD_ROWS = 5000
_LIST = r"[\[({ ]*(\W?\w+\W?[=:] ?)?-?\d[\d.e-]*([,;| ]+(\W?\w+\W?[=:] ?)?-?\d[\d.e-]*)+[\])} ]*"
_PLAIN = "write one plain number in a cell, or list the column under `drop`"
_MARKED = r"\W{0,2}\d+[.,]\d+([^\d.]\D*|d[+-]\d+)?"
_ADORNED = rf"{_MARKED}|.*([ =(\[]|\D:)-?\d+\.\d+([^\d.].*)?|\d+ \pL\S*|0x[0-9a-f]+|{{.*: ?-?\d.*"
_RUNS = {*keys.PLACES, "location", "subject", "person", "user", "run", "trial", "session", "batch"}
_FINER = {*SECONDS_IN, "period", "interval", "slot", "fraction", "subsecond"}
_FRAME = r"[0-9a-f]{3,8}#[0-9a-f]*|([0-9a-f]{2} ){3,}[0-9a-f]{2}"


def check_lines(cells: Cells) -> tuple[Note, ...]:
    """Stop at more than a tenth of skipped rows. Return the notes, with only the first of those."""
    skipped = [note for note in cells.notes if note.topic is Topic.SKIPPED_ROW]
    lost = sum(note.rows for note in skipped)
    if lost > max(5, MOST_SKIPPED * len(cells)):
        raise DataError(
            f"{cells.source}: would lose {lost:,} rows and keep {len(cells):,}, as in "
            f'"{skipped[0]}"; give each table a file of its own, or {_RESHAPE}'
        )
    more = [Note(f"{len(skipped) - 5:,} more rows skipped", Topic.SKIPPED_ROW)][: len(skipped) > 5]
    return (
        *(note for note in cells.notes if note.topic is not Topic.SKIPPED_ROW),
        *skipped[:5],
        *more,
    )


def check_order(
    cells: Cells, rows: NDArray[np.intp], groups: Any, times: NDArray[np.float64], schema: Schema
) -> None:
    """Check each recording whose times go back; in a long table, each of its sensors."""
    if schema.roles.sensor:
        codes, names = sensor_names(cells, schema.roles.sensor)
        groups = groups * len(names) + codes
        rows = rows[by_sensor(groups[rows])]
    goes_back = (np.diff(times[rows]) < 0) & (np.diff(groups[rows]) == 0)
    for group in () if schema.layout.verbatim else np.unique(groups[rows[1:][goes_back]])[:50]:
        _check_runs(cells, rows[groups[rows] == group], times, schema)


def _check_runs(cells: Cells, rows: NDArray[np.intp], times: Any, schema: Schema) -> None:
    """Stop where sorting these rows would mix two runs, or go by what is no clock."""
    time, is_count = str(schema.roles.time), bool(schema.time and not schema.time.dated)
    if len(np.unique(times[rows])) < len(rows):  # Exports that overlap are no two runs.
        own = [n for n in (schema.roles.date, time, *schema.roles.readings) if n in cells.names]
        rows = rows[~cells.table.select(own).take(rows).to_pandas().duplicated()]
    steps, order = np.diff(times[rows]), np.argsort(times[rows], kind="stable")
    backs, ordered = np.flatnonzero(steps < 0), np.diff(times[rows][order])
    if not len(backs) or not (steps > 0).any():
        return
    remedy = (
        "put each run in a file of its own, or name the column that tells them apart as `group`"
    )
    if len(backs) < len(rows) / 10:
        # A late row or block makes three seams. Rows that fill gaps keep the usual step.
        seams, usual = ordered[np.abs(np.diff(order)) != 1], np.percentile(steps[steps > 0], 25)
        is_mixed = len(seams) > 4 * len(backs) and seams.clip(max=usual).mean() < 0.7 * usual
        is_mixed &= is_count or len(seams) > len(rows) / 50 or steps.min() < -HOUR  # Set back once.
        is_reset = is_count and backs[0] > 2 and times[rows[backs[0] + 1]] <= times[rows[0]]
        is_lost = -steps.min() > max(365 * DAY, 100 * usual * len(rows))  # A flat clock battery.
        is_lost &= (times[rows] < times[rows[steps.argmin()]] - 365 * DAY).sum() > FEWEST_ROWS
        if is_mixed or is_lost or (is_reset and np.ptp(ordered) > 0.5 * usual):
            raise cells.error(time, rows[backs[0] + 1], "starts the time anew", remedy)
        months = np.flatnonzero(np.abs(steps / DAY - 29.5) < 2.5)
        if schema.time and schema.time.order and usual <= DAY and (steps < -27 * DAY).any():
            for row in rows[months[2:] + 1]:  # A spreadsheet swaps the two up to the 12th only.
                problem = "lies a month after the row above, as where day and month are swapped"
                raise cells.error(time, row, problem, "export the dates again, all in one order")
    elif is_count and len(backs) > max(FEWEST_ROWS, len(rows) / 3) and not schema.layout.time:
        low, high = np.percentile(ordered, [25, 75])
        if high > 2 * low or not high:
            remedy = "name the right `time` column, or list this one under `use` or `drop`"
            raise cells.error(time, rows[backs[0] + 1], "goes back, as no clock does", remedy)


def check_reading(sources: Sequence[Cells], schemas: Sequence[Schema], training: int) -> None:
    """Check the first training files, and then all files against each other."""
    if schemas[0].layout.verbatim:
        return
    for cells, schema in zip(sources[: min(training, 3)], schemas, strict=False):
        head = cells.head(_HEAD_ROWS)
        if schema.roles.time and not schema.layout.time:
            _check_clocks(head, schema, schema.roles.time)
            _check_moves(cells, schema, schema.roles.time)
        _check_scales(cells, schema)
        if not schema.layout.use:
            for check in (_check_layout, _check_left_out, _check_quantities):
                check(head, schema)
    _check_files_agree(sources, schemas, training)


def _check_moves(cells: Cells, schema: Schema, time: str) -> None:
    """The clock does not stand still for a quarter of the file, unless it is that coarse."""
    roles = schema.roles
    stamp = [name for name in (roles.date, time) if name]
    rows = np.arange(0, len(cells), 1 + len(cells) // _HEAD_ROWS)
    if len({cells.table[time][row] for row in range(0, len(cells), 1 + len(cells) // 20)}) > 18:
        return
    frame = cells.table.select([*{*stamp, *roles.group, *roles.sensor}]).take(rows).to_pandas()
    repeats = frame.duplicated().groupby([frame[name] for name in stamp]).transform("sum")
    usual = repeats[~frame.duplicated(stamp)].sort_values()[:-1]
    stands = repeats.max() > max(FEWEST_ROWS, len(rows) / 4, *(20 * usual[-1:]))
    if stands and not gives_day_alone(cells.head(_HEAD_ROWS), time):
        remedy = "export the times in full, or list the column under `drop`, or name it as `time`"
        raise cells.error(time, rows[repeats.argmax()], "comes again and again", remedy)


def _check_clocks(cells: Cells, schema: Schema, time: str) -> None:
    """The zone stays, and no other clock tells apart the rows of one time."""
    roles = schema.roles
    if schema.time and schema.time.kind != "numbers":
        offsets = parse_times(time_cells(cells.head(50), time, roles.date), schema.time).offsets
        if len(np.unique(offsets)) > 6:
            raise cells.error(time, 0, "is a span, as no zone changes so often", "give its start")
    clocks = [n for n, why in roles.left_out.items() if why == LeftOut.CLOCK and n in cells.names]
    finer = (n for n in (*roles.readings, *roles.sensor, *roles.group) if plain(n) in _FINER)
    clocks += [name for name in finer if 4 * sum(np.diff(numbers_in(cells, name)) < 0) < len(cells)]
    clocks += [name for name in roles.group if matches(cells.text(name), "[ap]m").all()]
    if not clocks:
        return
    fixed = [n for n in (roles.date, roles.time, *roles.group, *roles.sensor) if n in cells.names]
    fixed = [name for name in fixed if name not in clocks]
    frame = cells.table.select([*fixed, *clocks]).to_pandas()
    repeats = frame.duplicated(fixed)
    for clock in clocks if repeats.mean() > 1 / 3 else ():
        if (~frame.duplicated([*fixed, clock])).sum() > 1.5 * (~repeats).sum():
            problem = f"comes again, while {clock!r} goes on"
            remedy = "join the two in one column, or name the one to go by as `time`"
            raise cells.error(time, int(repeats.argmax()), problem, remedy)


def _check_scales(cells: Cells, schema: Schema) -> None:
    """No channel is read as 996, 998 and then 1.002, or changes its unit beside it."""
    for name in schema.roles.readings if cells.header_line else ():
        if is_text(cells.table[name]) and keys.unit_column(cells, [name]):
            units = set(filter(is_unit, cells.words(name).unique().drop_null().to_pylist()))
            if len(units) > 1:
                problem = f"changes among {listed(sorted(units))}"
                raise cells.error(name, 0, problem, "write each unit in its reading's cell")
        values = np.abs(numbers_in(cells.head(_HEAD_ROWS), name))
        whole, parts = values[values == values.round()], values[values > np.floor(values)]
        if schema.layout.decimal or not len(parts) or parts.min() < 1 or whole.max(initial=0) > 999:
            continue
        places = next((n for n in range(4) if (parts.round(n) == parts).all()), None)
        if places == 3 and len(np.unique(whole[whole > 3 * parts.max()])) >= 5:
            problem = f"stands among whole numbers up to {whole.max():g}, so may count thousands"
            row = int((values == parts[0]).argmax())
            raise cells.error(name, row, problem, "set `decimal` to ',' or '.'")


def _check_layout(cells: Cells, schema: Schema) -> None:
    """Names look like names, and rows like readings."""
    names = [one.name for one in schema.channels]
    ends = [re.split(r"\.(?=\d+$)", name)[-1] for name in names]
    if len(names) > 9 and all(map(is_unnamed, cells.names)):  # Times passed for a first row.
        ends = [str(column[0]) for column in cells.table.columns]
    is_numbered = len({re.sub(r"\d+", "", name) for name in names}) <= max(1, len(names) / 20)
    is_daily = schema.time and schema.time.kind == "dates" and not schema.roles.date
    is_daily = is_daily and not matches(cells.text(str(schema.roles.time)), ".*:.*").any()
    words = [cells.words(name) for name in cells.names if is_text(cells.table[name])]
    captions = list(dict.fromkeys(word for column in words[:50] for word in _captions(column)))
    are_times = 2 * sum(bool(STAMP.fullmatch(end)) for end in ends) > len(ends) > 2
    hour = r"(h|he|hr|hour|p|period|interval|slot|kwh)?[\W_]?\d+h?"
    are_hours = is_daily and sum(bool(re.fullmatch(hour, n, re.I)) for n in names) in (24, 48, 96)
    if (are_times or are_hours) and not schema.roles.sensor:
        problem = f"has times for names, {listed(names, 3)}, as where a row holds a day"
    elif len(cells) < 3 and sum(end.isdigit() for end in ends) > 50:
        problem = f"has times or numbers as keys, {listed(names, 3)}, and so no rows"
    elif len(captions) > 1:
        problem = f"has properties such as {captions[0][:60]!r} above its readings"
    elif ((dlc := find("dlc", cells.names)) and matches(cells.text(dlc), r"\d+").all()) or any(
        matches(one, _FRAME if cells.header_line else f"{_FRAME}|rx|tx").mean() > 0.9
        for one in words
    ):
        problem = "holds raw bus frames, which must be decoded into signals first"
    elif schema.layout.transpose is None and is_numbered and _lies_sideways(cells, schema):
        raise DataError(
            f"{cells.source}: has {len(names)} columns and {len(cells)} lines, so each line may "
            "be a sensor; set `transpose` to true or false"
        )
    else:
        return
    raise DataError(f"{cells.source}: {problem}; {_RESHAPE}, or list the channels under `use`")


def _captions(column: Any) -> list[str]:
    """Return the words that a column of numbers or times begins with."""
    if not str(column[0].as_py() or "")[:2].isalpha() or matches(column, r"\W?\d.*").mean() < 0.8:
        return []
    words = column[:2].filter(~matches(column[:2], rf"\W?\d.*|{STATUS}|inf.*|true|false"))
    return list(words.drop_null().to_pylist())


def _lies_sideways(cells: Cells, schema: Schema) -> bool:
    """Sensors differ in level more than moments do."""
    names = schema.roles.readings
    if schema.time or len(names) < max(30, len(cells)) or not re.search(r"\d\]?$", names[0]):
        return False
    frame = pd.DataFrame({name: numbers_in(cells, name) for name in names})
    is_bare = is_unnamed(names[0]) or not cells.header_line
    return is_bare and bool(frame.mean(axis=1).var() > 4 * frame.mean().var())


def _check_left_out(cells: Cells, schema: Schema) -> None:
    """Each column of numbers that is left out is so for a reason that holds."""
    for name in (one.name for one in schema.channels if one.words and one.name in cells.names):
        words = cells.words(name).drop_null().unique()
        if len(words) > 10 and matches(words, _MARKED).all() and not schema.layout.words:
            raise cells.error(name, 0, "is a number with marks", _PLAIN)
    for name, why in schema.roles.left_out.items():
        is_code = keys.names_id(name) or plain(name) in ("crc", "checksum", "hash")
        if why == LeftOut.SERIAL and name in cells.names and not is_code:
            for pattern, kind in ((_LIST, "a list of numbers"), (_ADORNED, "a number with marks")):
                if matches(cells.words(name).drop_null(), pattern).mean() > 0.5:
                    raise cells.error(name, 0, f"is {kind}", _PLAIN)
        elif why == LeftOut.NO_READING and name in cells.names and not schema.layout.value:
            values = pd.Series(numbers_in(cells, name))
            sensors = sensor_names(cells, (*schema.roles.group, *schema.roles.sensor))[0]
            is_id = keys.names_id(name) or (values.diff() < 0).mean() < 0.1
            if (
                not (is_id and (values % 1 == 0).all())
                and values.groupby(sensors).nunique().max() > 10
            ):
                problem = f"is a reading, and would be lost beside {schema.roles.readings[0]!r}"
                remedy = "name the `value` column, or list the channels of a wide table under `use`"
                raise cells.error(name, int(values.notna().argmax()), problem, remedy)


def _check_quantities(cells: Cells, schema: Schema) -> None:
    """Each channel is one quantity, and not several sensors in turn."""
    roles, layout = schema.roles, schema.layout
    remedy = (
        "name the `sensor` and `value` columns, or the `group` of runs, or the machines' `unit`"
    )
    for name in () if roles.sensor or layout.group else roles.group[bool(roles.machine) :]:
        is_sensor = re.fullmatch("(tag|var|variable|signal|metric|parameter)(name)?", plain(name))
        may_be = schema.time and schema.time.dated and not is_machine_column(name)
        may_be = may_be and _RUNS.isdisjoint(tokens(name))
        if is_sensor or (may_be and any(_sets_scale(cells, name, n) for n in roles.readings[:5])):
            raise cells.error(name, 0, "names a sensor, which has several values here", remedy)
    if roles.sensor or roles.group or len(cells) < 2 * FEWEST_ROWS:
        return
    value = keys.value_column(roles.readings, verbatim=True)
    for name in roles.readings if value and len(roles.readings) == 2 else ():
        codes = pd.factorize(numbers_in(cells, name))[0]
        if (
            codes.max() < 32
            and np.mean(np.diff(codes) != 0) > 0.3
            and _sets_scale(cells, name, value)
        ):
            raise cells.error(name, 0, "and the next cells look like sensors in turn", remedy)
    for name in roles.readings[:50]:
        values = np.nan_to_num(numbers_in(cells, name)[:500], posinf=0, neginf=0)
        apart = np.median(np.abs(sliding_window_view(values, 9)[:, 1:] - values[:-8, None]), axis=0)
        lap = next((lap for lap, far in enumerate(apart, 1) if 0 < 20 * far < apart[0]), None)
        if lap and len(np.unique(values)) > 2 * lap:
            counts = {n: len(cells.table[n].unique()) for n in cells.names}
            is_keyed = any(counts[n] == lap == len(cells.table[n][:lap].unique()) for n in counts)
            is_lone = roles.readings == (value,) and lap < 4
            if is_keyed or is_lone or counts.get(roles.time or "", np.inf) < 0.6 * len(cells):
                problem = f"and the next readings look like {lap} sensors in turn"
                raise cells.error(name, 0, problem, f"{remedy}; or list the channels under `use`")


def _sets_scale(cells: Cells, key: str, name: str | None) -> bool:
    """Tell whether the readings under one key are several times those under another."""
    values = pd.Series(numbers_in(cells, str(name))).abs()
    levels = values.groupby(np.asarray(cells.text(key).fill_null(""))).median()
    is_apart = values.nunique() > 2 * len(levels) and levels.max() > 3 * levels.min()
    return bool(is_apart and keys.sets_the_level(cells, key, str(name)))


def check_one_sensor(tables: Sequence[Table]) -> None:
    """Files of one `value`, side by side and of the same days, hold the same quantity."""
    first, names = tables[0], tables[0].schema.names
    time, layout, ours = first.schema.time, first.schema.layout, first.rows.iloc[:, 0]
    is_lone = names == [keys.value_column(names, verbatim=True)] and ours.dtype == float
    if not (is_lone and time and time.dated) or layout.use or layout.verbatim:
        return
    for other in tables[1:20]:
        low, high = sorted((abs(ours.median()), abs(other.rows.iloc[:, 0].median())))
        spans = [one.times[[0, -1]] for one in (first, other) if one.times is not None]
        overlap = len(spans) > 1 and max(a for a, _ in spans) < min(b for _, b in spans)
        if (
            overlap
            and high > 3 * low > 0
            and Path(other.source).parent == Path(first.source).parent
        ):
            raise DataError(
                f"{other.source}: has other levels than {first.source} at the same times, as "
                "another sensor would; join them in one table, set `unit: file`, or list the "
                "channel under `use`"
            )


def _check_files_agree(sources: Sequence[Cells], schemas: Sequence[Schema], training: int) -> None:
    """All files have one kind of clock and the same units, and the test has the same sensors."""
    first, pairs = schemas[0], list(zip(sources, schemas, strict=True))
    offsets = [
        first_offset(time_cells(cells.head(1), own.roles.time, own.roles.date), own.time) or 0
        if own.roles.time and not first.layout.timezone
        else 0
        for cells, own in pairs
    ]
    for (cells, own), offset in zip(pairs, offsets, strict=True):
        if np.isnan(offset) and np.nan_to_num(offsets).any():
            raise cells.error(str(own.roles.time), 0, *NO_ZONE)
        for name in own.roles.readings:
            unit, usual = (one.units.get(name, "").strip("[]()") for one in (cells, sources[0]))
            if unit != usual and in_base_unit(unit)[1] == in_base_unit(usual)[1]:
                raise DataError(
                    f"{cells.source}: has {name!r} in {unit}, and {sources[0].source} has it in "
                    f"{usual}; convert one of them"
                )
    if (tests := pairs[training:]) and all(own.roles.sensor for _, own in tests):
        tested = {
            name: 0 for cells, own in tests for name in sensor_names(cells, own.roles.sensor)[1]
        }
        absent = [one.name for one in first.channels if not find(one.name, tested)]
        if 2 * len(absent) > len(first.channels) and not first.layout.use and not first.layout.unit:
            raise DataError(
                f"{tests[0][0].source}: has the sensors {listed(tested)}, and no reading of "
                f"{listed(absent)}; name them as in training, or list the channels under `use`"
            )
