"""Names as people type them: in any case, with any spacing, and now and then misspelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.units import SECONDS_IN

TIME_NAMES = {
    *("timestamp", "datetime", "time", "date", "tstamp", "stamp", "epoch", "unixtime"),
    *("timestamps", "zeit", "zeitstempel", "datum", "uhrzeit", "heure", "hora", "fecha"),
    "yyyymmdd",
}
TIME_QUALIFIERS = {*SECONDS_IN, "utc", "gmt", "local", "unix", "iso", "in"}
LABEL_NAMES = (
    *("label", "labels", "anomaly", "isanomaly", "normalattack", "attack", "isattack", "class"),
    *("anomalous", "groundtruth", "outlier", "isoutlier", "abnormal", "lbl", "classlabel"),
)


@lru_cache(maxsize=65_536)
def tokens(name: str) -> tuple[str, ...]:
    """Split `gpsTime (ms)` into gps, time and ms."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def plain(name: str) -> str:
    """Return what is left of a name without its case, spacing and punctuation."""
    return "".join(tokens(name)) or name


def find(name: str, names: Collection[str]) -> str | None:
    """Return the one of `names` that is `name`, however either is spelt."""
    if name in names:
        return name
    for spelling in (str.casefold, _essence):
        same = [other for other in names if spelling(other) == spelling(name)]
        if len(same) == 1:
            return same[0]
    return None


def find_each(wanted: Collection[str], names: Collection[str]) -> dict[str, str | None]:
    """Like `find`, but `t1` is not found for `T1` where both are wanted."""
    exact = set(wanted).intersection(names)
    others = [name for name in names if name not in exact]
    return {name: name if name in exact else find(name, others) for name in wanted}


@lru_cache(maxsize=65_536)
def _essence(name: str) -> tuple[str, ...]:
    """Punctuation counts where it tells sensors apart: `T1.1` is not `T11`, nor `V+` `V-`."""
    marks = re.findall(r"\d+|\+|-(?![\s_]*\w)", unicodedata.normalize("NFKC", name))
    return plain(name), *marks


def suggestion(name: str, names: Iterable[str]) -> str:
    """Return the end of a message: the nearest of `names`, or a list of them."""
    spellings = {plain(other): other for other in names}
    if close := get_close_matches(plain(name), spellings, n=1):
        return f"did you mean {spellings[close[0]]!r}?"
    return f"choose from {listed(spellings.values())}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Join names for a message, leaving out those past `most`."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def unique(names: Iterable[str]) -> list[str]:
    """Tidy a header. Blank and repeated names become `Unnamed: 0` and `x.1`, as in pandas."""
    tidy = [
        " ".join(unicodedata.normalize("NFC", name).split())
        if name.strip(",; \t\n")
        else f"Unnamed: {place}"
        for place, name in enumerate(names)
    ]
    taken, repeats = set(tidy), Counter[str]()
    for place, name in enumerate(tidy):
        if repeats[name]:
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            tidy[place] = f"{name}.{repeats[name]}"
        repeats[name] += 1
    return tidy


def require(source: object, name: str, names: Collection[str]) -> str:
    """Return the file's spelling of a column that must be there."""
    found = find(name, names)
    if found is None:
        raise DataError(f"{source}: has no column {name!r}; {suggestion(name, names)}")
    return found


def free_name(name: str, taken: Collection[str]) -> str:
    """Return `unit`, or `unit_id` where a channel has that name."""
    while name in taken:
        name += "_id"
    return name


def is_unnamed(name: str) -> bool:
    """Tell whether the reader made a column's name up."""
    return bool(re.fullmatch(r"column \d+|Unnamed: [\d.]+", name))


def names_time(name: str) -> bool:
    """Tell whether a name such as `Time (ms)` can only mean the time."""
    return "".join(word for word in tokens(name) if word not in TIME_QUALIFIERS) in TIME_NAMES


def time_unit_in(text: str) -> str | None:
    """Return the `ms` of `Time (ms)`."""
    return next((word for word in reversed(tokens(text)) if word in SECONDS_IN), None)


def natural(path: Path) -> str:
    """Return a key that sorts `run2` before `run10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix())


def counted(number: float, noun: str) -> str:
    """Return `1 row` or `2,000 rows`."""
    return f"1 {noun}" if number == 1 else f"{number:,.10g} {noun}s"
