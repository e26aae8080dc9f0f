"""Events from any number of logs, oldest first and each once."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.dates import holds_times
from sensorbench.datasets.reading.formats import is_table, open_cells
from sensorbench.datasets.reading.inference.time_format import read_times
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find, plain, require
from sensorbench.datasets.smartthings.pages import SUFFIXES, read_page

Place = Path | str
Logs = Place | Iterable[Place] | Mapping[str, Place | Iterable[Place]]
_PAGE_NUMBER = re.compile(r"(?:(?:^|[ _-]+)page[ _-]*\d+| *\(\d+\))$", re.IGNORECASE)
_NUMBER = r" *(-?\d+(?:\.\d+)?) *"
_TRIPLE = rf"^\[?{_NUMBER},{_NUMBER},{_NUMBER}\]?$"


def read_events(logs: Logs, day_first: bool | None = None) -> pd.DataFrame:
    r"""Return the columns `time` (seconds, on the home's clock), `device`, `sensor` and `value`.

    Parameters
    ----------
    logs : path, iterable of paths, or mapping
        Files or folders of them. A device is named after its file, less any page number; a
        mapping from names to files or folders says otherwise.
    day_first : bool, optional
        The order of day and month, where the dates fit both ways.

    Returns
    -------
    DataFrame of shape (n_events, 4)
        Oldest first. Values stay text.

    Examples
    --------
    >>> _ = Path("door.csv").write_text("name,time,value\ncontact,2019-10-25 09:08:00,open\n")
    >>> read_events("door.csv")[["device", "sensor", "value"]].values.tolist()
    [['door', 'contact', 'open']]
    """
    devices = logs if isinstance(logs, Mapping) else by_device(logs)
    frames = [_log(file, name, day_first) for name in devices for file in _files(devices[name])]
    if not frames:
        raise DataError("There are no event logs to read; name saved pages or CSV files")
    events = pd.concat(frames, ignore_index=True)
    # The home's clock as it stood at first runs on through a change to or from summer time.
    zoned = events.dropna(subset="zone")
    if len(zoned):
        first_zone = zoned["zone"].iloc[(zoned["time"] - zoned["zone"]).argmin()]
        events["time"] += (first_zone - events["zone"]).fillna(0)
    events["time"] = events["time"].round(3)
    events["sensor"] = _commonest_spelling(events["sensor"])
    events = events.drop(columns="zone").sort_values("time", kind="stable")
    return events.drop_duplicates(keep="last").reset_index(drop=True)


def by_device(places: Place | Iterable[Place]) -> dict[str, list[Path]]:
    """Group files by their name less any page number, which is taken for the device's."""
    devices: dict[str, list[Path]] = {}
    for file in _files(places):
        folder = file.resolve().parent
        device = _PAGE_NUMBER.sub("", file.stem) or folder.name
        files = devices.setdefault(device, [])
        if files and files[0].resolve().parent != folder:
            raise DataError(f"{file}: has the name of {files[0]}; give each as DEVICE=PATH")
        files.append(file)
    return devices


def _files(places: Place | Iterable[Place]) -> Iterator[Path]:
    for place in map(Path, [places] if isinstance(places, str | Path) else places):
        if not place.is_dir():
            yield place
            continue
        files = sorted(
            file
            for file in place.glob("[!.]*")
            if file.is_file() and (file.suffix.lower() in SUFFIXES or is_table(file))
        )
        if not files:
            raise DataError(f"{place}: holds no saved pages or CSV files; name another folder")
        yield from files


def _log(path: Path, device: str, day_first: bool | None) -> pd.DataFrame:
    is_page = path.suffix.lower() in SUFFIXES
    cells = read_page(path) if is_page else open_cells(path)
    time, name, value = _columns(cells)
    layout = Layout(day_first=day_first)
    seconds = read_times(cells, time, layout)
    zone = np.full(len(seconds), np.nan)
    if is_page:
        bare = pc.replace_substring_regex(cells.text(time), " [A-Z]{3,4}$", "")
        local = read_times(replace(cells, table=pa.table({time: bare})), time, layout)
        seconds, zone = local, np.round(local - seconds)
    own = find("device", cells.names)
    events = pd.DataFrame(
        {
            "time": seconds,
            "device": cells.text(own).fill_null(device).to_pandas() if own else device,
            "sensor": cells.text(name).to_pandas(),
            "value": cells.text(value).to_pandas(),
            "zone": zone,
        }
    )
    steps = np.diff(seconds)
    if (steps < 0).sum() >= (steps > 0).sum():
        events = events[::-1]
    events = events.dropna(subset=["sensor", "value"])
    return _split_triples(events[~events["value"].str.contains("command was sent")])


def _commonest_spelling(names: pd.Series) -> pd.Series:
    chosen: dict[str, str] = {}
    spellings = names.value_counts().index
    return names.map({name: chosen.setdefault(plain(name), name) for name in spellings})


def _columns(cells: Cells) -> tuple[str, str, str]:
    """Return the columns of the time, the name and the value."""
    names = cells.names
    time = find("time", names) or next((n for n in names if holds_times(cells.table[n])), None)
    if time is None:
        raise DataError(
            f"{cells.source}: has no column of times; an event log has name, time, value"
        )
    if names[0] == "column 1" and len(names) >= 3:
        name, value, *_ = (other for other in names if other != time)
        return time, name, value
    return time, require(cells.source, "name", names), require(cells.source, "value", names)


def _split_triples(events: pd.DataFrame) -> pd.DataFrame:
    axes = events["value"].str.extract(_TRIPLE).dropna()
    triples = events.loc[axes.index]
    parts = [
        triples.assign(sensor=triples["sensor"] + f".{axis}", value=axes[place])
        for place, axis in enumerate("xyz")
    ]
    return pd.concat([events.drop(axes.index), *parts])
