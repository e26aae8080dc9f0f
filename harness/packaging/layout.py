"""Reading new files as a stored model's training files were read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Layout, Schema
from sensorbench.datasets.reading.schema import Channel, Roles
from sensorbench.harness.packaging.bundle import Manifest, StoredUnit


def layout_for(
    manifest: Manifest, units: Sequence[StoredUnit], settings: Settings | None = None
) -> Layout | Schema:
    """Return how to read these units' channels: by `settings`, else as their dataset was read."""
    channels = tuple(dict.fromkeys(name for unit in units for name in unit.channels))
    words = tuple(dict.fromkeys(name for unit in units for name in unit.words))
    stored = manifest.reading.get("schema")
    schema = stored and Schema.from_json(stored).for_model(channels, manifest.recording_columns)
    if settings is not None:
        usual = tuple(("group", column) for column in manifest.recording_columns)
        layout = replace(settings.layout(), use=channels, extra=(), usual=usual)
    elif schema:
        layout = schema.layout
    else:
        layout = Settings.model_validate(manifest.reading).layout()
        layout = layout.for_model(channels, manifest.recording_columns)
    usual = tuple(pair for pair in layout.usual if pair[0] != "unit")
    if manifest.unit_column and (manifest.is_fleet or len(units) > 1):
        usual = (("unit", manifest.unit_column), *usual)
    layout = replace(layout, words=words, verbatim=not schema, unit=None, usual=usual)
    if not schema:
        return layout
    shared = set(channels).intersection(*(unit.channels for unit in units))
    own = tuple(
        replace(one, optional=shared.isdisjoint(schema.made_of(one.name)))
        for one in schema.channels
    )
    return replace(schema, layout=layout, channels=own)


def request_schema(manifest: Manifest, units: Sequence[StoredUnit]) -> Schema:
    """Return how to read requests. A model without a schema takes every cell as it stands."""
    if "schema" in manifest.reading:
        return cast(Schema, layout_for(manifest, units))
    words = {name for unit in units for name in unit.words}
    names = tuple(dict.fromkeys(name for unit in units for name in unit.channels))
    shared = set(names).intersection(*(unit.channels for unit in units))
    channels = tuple(Channel(name, name in words, optional=name not in shared) for name in names)
    usual = tuple(("group", column) for column in manifest.recording_columns)
    return Schema(Layout(use=names, usual=usual, verbatim=True), Roles(), channels)
