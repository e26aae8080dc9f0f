"""ROS 1 bags, ROS 2 bags and MCAP logs, as a long table of their numeric fields."""

import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sensorbench.datasets.limits import check_limit
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.typed import long_cells
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import listed
from sensorbench.datasets.reading.notes import Note, Topic

# Longer arrays are images, maps and scans.
_LONGEST_ARRAY = 64
_NOT_SENSORS = (
    "std_msgs/msg/Header",
    "builtin_interfaces/msg/Time",
    "std_msgs/msg/MultiArrayLayout",
)
_BOOKKEEPING = ("/rosout", "/rosout_agg", "/clock", "/parameter_events", "/tf", "/tf_static")


def read_bag(path: Path, layout: Layout) -> Cells:
    """Give each field of each message a row, at the time when the message was logged."""
    if path.suffix.lower() != ".zstd":
        return _read(path, path, layout)
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = Path(scratch) / path.stem
        with pa.input_stream(path, compression="zstd") as packed, unpacked.open("wb") as file:
            while block := packed.read(2**20):
                check_limit(path, file.tell(), "bytes")
                file.write(block)
        return _read(path, unpacked, layout)


def _read(source: Path, path: Path, layout: Layout) -> Cells:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    topics: dict[str, dict[str, tuple[Any, Any]]] = defaultdict(
        lambda: defaultdict(lambda: (array("q"), array("d")))
    )
    rows = 0
    with AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as bag:
        links = [link for link in bag.connections if link.topic not in _BOOKKEEPING]
        undecoded = {link.topic for link in links if link.msgtype not in bag.typestore.types}
        links = [link for link in links if link.topic not in undecoded]
        check_limit(source, sum(link.msgcount for link in links), "rows")
        # A bag from before ROS 2 Iron has no definitions, and some messages have grown since.
        humble = get_typestore(Stores.ROS2_HUMBLE)
        decoders = (bag.deserialize, humble.deserialize_cdr)
        fields = _Fields(bag.typestore.fielddefs, by_name=not layout.verbatim)
        for link, time, raw in bag.messages(links) if links else ():
            if link.topic in undecoded:
                continue
            for decode in decoders:
                with suppress(Exception):  # A definition that does not fit fails in any way at all.
                    message = decode(raw, link.msgtype)
                    break
            else:
                undecoded.add(link.topic)
                continue
            for name, value in fields.numbers(link.topic, message):
                times, values = topics[link.topic][name]
                times.append(time)
                values.append(value)
                rows += 1
            check_limit(source, rows, "rows")
    signals = {
        name: (np.asarray(times), np.asarray(values))
        for topic in topics.keys() - undecoded
        for name, (times, values) in topics[topic].items()
    }
    note = Note(f"left out {listed(sorted(undecoded))} (cannot be decoded)", Topic.LEFT_OUT)
    return long_cells(
        source, "time (ns)", dict(sorted(signals.items())), *([note] if undecoded else [])
    )


class _Fields:
    """Finds the numbers in a message. The items of a list go by their names if they have any."""

    def __init__(self, definitions: Any, by_name: bool) -> None:
        self._definitions, self._by_name = definitions, by_name

    def numbers(self, name: str, value: Any, keys: Any = None) -> Iterator[tuple[str, float]]:
        if isinstance(value, int | float | np.number | np.bool_):
            yield name, float(value)
        elif isinstance(value, np.ndarray | list) and len(value) <= _LONGEST_ARRAY:
            for key, item in zip(self._keys(value, keys), value, strict=True):
                yield from self.numbers(f"{name}[{key}]", item, keys)
        elif (kind := getattr(value, "__msgtype__", None)) and kind not in _NOT_SENSORS:
            names = (getattr(value, field, None) for field in ("name", "joint_names", "names"))
            keys = next((one for one in names if isinstance(one, list)), keys)
            _constants, fields = self._definitions[kind]
            for field, _ in fields:
                if not field.endswith("covariance"):
                    yield from self.numbers(f"{name}.{field}", getattr(value, field, None), keys)

    def _keys(self, items: Any, keys: Any) -> Any:
        """Return the joints' names beside a list, or its items' own names, or else their places."""
        own = [getattr(item, "name", None) for item in items] if isinstance(items, list) else []
        for names in (own, keys or []) if self._by_name else ():
            are_names = names and all(isinstance(one, str) and one for one in names)
            if are_names and len(set(names)) == len(names) == len(items):
                return names
        return range(len(items))
