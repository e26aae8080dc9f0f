"""What was inferred about a dataset, written as a `dataset.yaml` for its owner to correct."""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.own.folder import load, settings_file
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading import Schema
from sensorbench.datasets.reading.formats.encoding import read_text
from sensorbench.datasets.reading.settings import read_settings
from sensorbench.datasets.records import Dataset

_HEADING = "# Inferred by `sensorbench datasets show --write`. Correct whatever is wrong.\n"
_FURTHER = {
    "timezone": ("Europe/Rome", "The zone of times that have no offset"),
    "missing": ([-1], "Further codes and words for a gap"),
    "max_gap": ("10 min", "A longer gap starts a new recording"),
    "step": ("1 min", "At most one row for each step"),
}


def write_settings(path: Path, dataset: Dataset) -> Path:
    """Write a folder's or a table's settings. An existing file keeps all of its lines."""
    if "schema" not in dataset.reading or not path.exists():
        raise DataError(f"{path}: is no table or folder of tables; `--write` is for your own")
    source = settings_file(path)
    target = source or (path.parent if path.is_file() else path) / "dataset.yaml"
    own = ""
    if source:
        own = read_text(source, "bytes of settings").rstrip() + "\n\n"
    elif other := settings_file(target.parent):
        raise DataError(f"{other}: exists already, and is left as it is; show that file instead")
    elif path.is_file():
        own = yaml.safe_dump({"name": dataset.name, "train": path.name}, allow_unicode=True) + "\n"
    given = read_settings(source, Settings).model_fields_set if source else set()
    inferred = [entry for entry in _inferred(dataset) if entry[0] not in given]
    further = [(key, *rest) for key, rest in _FURTHER.items() if key not in given]
    if _HEADING in own:
        return target
    draft = target.with_name(f".{uuid.uuid4()}.yaml")
    try:
        # A setting holds for all files, so where they differ it can only be offered.
        for is_set in (True, False):
            text = own + _HEADING + "".join(_lines(*entry, is_set) for entry in inferred)
            draft.write_text(text + "".join(_lines(*one, False) for one in further), "utf-8")
            if _reads_alike(draft, dataset):
                return draft.replace(target)
    except OSError as error:
        raise DataError(f"{target}: cannot be written ({error.strerror})") from error
    finally:
        draft.unlink(missing_ok=True)
    raise DataError(f"{target}: cannot be added to; write each of its settings on a line")


def _inferred(dataset: Dataset) -> Iterator[tuple[str, Any, str]]:
    """Yield each setting, its value and its comment."""
    schema = Schema.from_json(dataset.reading["schema"])
    roles, time = schema.roles, schema.time
    runs = roles.group[bool(roles.machine) :]
    orders = {"day first": True, "month first": False}
    left_out = "; ".join(f"{name}: {why}" for name, why in roles.left_out.items())
    entries = [
        ("task", dataset.task, "detection, classification or labelling"),
        ("time", roles.time, f"Read as {time}" + f", after {roles.date}" * bool(roles.date)),
        ("day_first", orders.get(time.order or "") if time else None, "true for 31/01/2024"),
        ("time_unit", time.unit if time and time.kind == "numbers" else None, "What times count"),
        ("label", roles.label, "The column of labels"),
        ("unit", roles.machine, "The column of machines, each of which gets a model; or none"),
        ("group", runs[0] if len(runs) == 1 else None, "The column that tells runs apart"),
        ("sensor", roles.sensor[-1] if roles.sensor else None, "A long table's column of names"),
        ("value", roles.readings[0] if roles.sensor else None, "Its column of readings"),
        ("decimal", schema.decimal, "The decimal mark"),
        ("transpose", schema.transposed or None, "Whether each line is a sensor"),
        ("words", [one.name for one in schema.channels if one.words], "Channels of categories"),
        (
            "use",
            [one.name for one in schema.channels],
            f"Only these channels. Left out now: {left_out or '-'}",
        ),
    ]
    return (entry for entry in entries if entry[1] not in (None, []))


def _lines(key: str, value: Any, comment: str, is_set: bool) -> str:
    setting = yaml.safe_dump({key: value}, allow_unicode=True, default_flow_style=False)
    comment = "".join(letter if letter.isprintable() else " " for letter in comment)
    lines = (
        line if is_set and key != "use" else f"# {line}"
        for line in setting.splitlines(keepends=True)
    )
    return f"\n# {comment}\n{''.join(lines)}"


def _reads_alike(draft: Path, dataset: Dataset) -> bool:
    try:
        return load(draft).digest == dataset.digest
    except DataError:
        return False
