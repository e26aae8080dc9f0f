"""The one step that guesses: from the cells of a dataset's files to its schema."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.inference.channels import infer_channel
from sensorbench.datasets.reading.inference.label_columns import classes_in
from sensorbench.datasets.reading.inference.roles import assign_roles
from sensorbench.datasets.reading.inference.sensors import sensor_parts
from sensorbench.datasets.reading.inference.time_format import infer_time_format
from sensorbench.datasets.reading.layout import EXTRAS, Layout
from sensorbench.datasets.reading.long_table import with_units
from sensorbench.datasets.reading.names import find, find_each, is_unnamed, listed, require
from sensorbench.datasets.reading.notes import AmbiguousTimes
from sensorbench.datasets.reading.schema import Channel, LeftOut, Roles, Schema, Steps
from sensorbench.datasets.reading.times import TimeFormat

Parts = dict[str, list[tuple[Cells, str]]]
"""Each sensor's column in each file."""


def infer_schemas(
    training: Sequence[Cells], others: Sequence[Cells], layout: Layout, whole: bool = True
) -> list[Schema]:
    """Return the dataset's schema as each file spells it; the first is the one to store.

    The channels come from the training files. The others only show which columns are labels, and
    how dates are meant. Where the cells are not `whole` files, an empty column is still a channel.
    """
    sources = [*training, *others]
    first = assign_roles(sources[0], layout)
    roles = [first, *(assign_roles(cells, layout, first) for cells in sources[1:])]
    times = _time_formats(sources, roles, layout)
    channels, left_out = _channels(training, roles, layout, whole)
    for cells, own in zip(others, roles[len(training) :], strict=True):
        _refuse_unnamed_label(cells, own, channels, left_out, layout)
    is_coarse = not layout.verbatim and any(map(_has_coarse_clock, training, roles))
    schema = Schema(layout, first, channels, coarse_clock=is_coarse)
    if layout.step and not first.sensor:
        schema = replace(schema, steps=Steps(layout.step))
    for cells in reversed(training):
        decimal, encoding = cells.decimal or schema.decimal, cells.encoding or schema.encoding
        schema = replace(schema, decimal=decimal, encoding=encoding, transposed=cells.transposed)
    return [
        replace(schema, roles=_with_channels(own, channels, left_out, layout), time=time)
        for own, time in zip(roles, times, strict=True)
    ]


def locate(schema: Schema, cells: Cells, needs_times: bool = True) -> Schema:
    """Return a stored schema as a new file spells it.

    Only what the schema does not cover is inferred, such as a time column of another name. Unless
    it `needs_times`, times that cannot be settled stay unread.
    """
    schema = schema.with_sent_extras(cells.names)
    layout = replace(schema.layout, use=(*(one.name for one in schema.channels), *schema.extras))
    roles = assign_roles(cells, layout, schema.roles)
    if roles.sensor:  # A sensor that was left out must not pass for one with nearly its name.
        alike = {n: why for n, why in schema.roles.left_out.items() if find(n, schema.names)}
        roles = replace(roles, left_out=alike | roles.left_out)
    time = None
    if roles.time:
        try:
            time = infer_time_format(cells, roles.time, roles.date, layout, schema.time)
        except AmbiguousTimes:
            if needs_times or schema.extras or schema.steps or layout.max_gap or roles.sensor:
                raise
    return replace(schema, roles=roles, time=time)


def _time_formats(
    sources: Sequence[Cells], roles: Sequence[Roles], layout: Layout
) -> list[TimeFormat | None]:
    """Where a file's times fit several ways, the other files may show which one holds."""
    found: dict[int, TimeFormat] = {}
    known: TimeFormat | None = None

    def infer(place: int) -> None:
        nonlocal known
        own = roles[place]
        if own.time and place not in found:
            form = found[place] = infer_time_format(
                sources[place], own.time, own.date, layout, known
            )
            if known is None or (form.order and not known.order):
                known = form

    for place in range(len(sources)):
        with suppress(AmbiguousTimes):
            infer(place)
    for place in range(len(sources)):
        infer(place)
    return [found.get(place) for place in range(len(sources))]


def _channels(
    training: Sequence[Cells], roles: Sequence[Roles], layout: Layout, whole: bool
) -> tuple[tuple[Channel, ...], dict[str, LeftOut]]:
    parts = _parts(training, roles, layout.verbatim)
    is_long = bool(roles[0].sensor)
    labels = {own.label for own in roles} | {
        name for own in roles for name, why in own.left_out.items() if why == LeftOut.LABEL
    }
    left_out: dict[str, LeftOut] = {}
    if layout.use:
        wanted = [name for name in layout.use if name not in EXTRAS or name in parts]
        if not is_long or (whole and not layout.verbatim):
            for name in wanted:
                require(training[0].source, name, parts)
        found = find_each(wanted, parts)
        unwanted = parts.keys() - found.values() if is_long else set()
        left_out = {name: LeftOut.DROPPED for name in sorted(unwanted) if find(name, wanted)}
        parts = {name: parts.get(found[name] or "", []) for name in wanted}
    else:
        markers = [name for name in parts if is_long and name.rpartition(".")[2].startswith("$")]
        for reason, names in (
            (LeftOut.LABEL, labels),
            (LeftOut.DROPPED, layout.drop),
            (LeftOut.MARKER, markers),
        ):
            left_out |= {own: reason for name in names if name and (own := find(name, parts))}
    is_free = not (layout.use or layout.verbatim)
    channels = []
    for name in (name for name in parts if name not in left_out):
        # A remark with its time stands in a long table as a sensor of one row.
        is_remark = whole and is_long and sum(len(cells) for cells, _ in parts[name]) == 1
        is_doubtful = (whole and not is_long) or is_remark or is_unnamed(name)
        channel = infer_channel(name, parts[name], layout, is_doubtful and is_free)
        if isinstance(channel, Channel):
            channels.append(channel)
        else:
            left_out[name] = channel
    if not channels and not layout.use and not layout.extra:
        raise DataError(
            f"{training[0].source}: has no sensors among its columns {listed(training[0].names)}; "
            "check that separators part them, or list them under `use`"
        )
    return tuple(channels), left_out


def _parts(training: Sequence[Cells], roles: Sequence[Roles], verbatim: bool) -> Parts:
    parts: Parts = {}
    for cells, own in zip(training, roles, strict=False):
        if own.sensor:
            columns = sensor_parts(cells, own, verbatim)
        else:
            columns = {name: (with_units(cells, own, name), name) for name in own.readings}
        for name, earlier in find_each(columns, parts).items():
            parts.setdefault(earlier or name, []).append(columns[name])
    return parts


def _with_channels(
    roles: Roles, channels: Sequence[Channel], left_out: dict[str, LeftOut], layout: Layout
) -> Roles:
    """Say of each of a file's columns that proved to be no channel why it is none."""
    if roles.sensor:
        return replace(roles, left_out=roles.left_out | left_out)
    readings = dict.fromkeys(roles.readings)
    used = {find(channel.name, readings) for channel in channels}
    unused = {
        name: left_out.get(find(name, left_out) or "", LeftOut.UNTRAINED)
        for name in (() if layout.use else readings)
        if name not in used
    }
    kept = tuple(name for name in readings if name in used)
    return replace(roles, readings=kept, left_out=roles.left_out | unused)


def _refuse_unnamed_label(
    cells: Cells,
    roles: Roles,
    channels: Sequence[Channel],
    left_out: dict[str, LeftOut],
    layout: Layout,
) -> None:
    """A column of two values that only the test files have would leave them without labels."""
    if roles.label or roles.sensor or layout.use:
        return
    trained = dict.fromkeys((*(channel.name for channel in channels), *left_out))
    for name in roles.readings:
        if not find(name, trained) and len(classes_in(cells, name) or ()) == 2:
            raise DataError(
                f"{cells.source}: has no label column, and {name!r}, which the training data "
                "lacks, looks like one; name it as the `label`, or list it under `drop`"
            )


def _has_coarse_clock(cells: Cells, roles: Roles) -> bool:
    """Tell whether rows that differ often share their time."""
    if not roles.time:
        return False
    keys = [name for name in (roles.date, roles.time, *roles.group, *roles.sensor) if name]
    head = cells.table[:5000]

    def distinct(names: list[str]) -> int:
        return len(pa.TableGroupBy(head, names, use_threads=False).aggregate([]))

    moments = distinct(keys)
    if moments == len(head):
        return False
    return distinct(list(dict.fromkeys([*keys, *roles.readings]))) > 1.1 * moments
