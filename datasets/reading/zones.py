"""Time zones: from a local clock to UTC, and back."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.reading.names import find, tokens

# Zones that have one meaning, and the American ones, in hours east of Greenwich.
ABBREVIATIONS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2}
ABBREVIATIONS |= {"eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4}
ABBREVIATIONS |= {"cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}


def zone_named(name: str) -> tzinfo:
    """Return the zone of a name such as `Europe/Rome`, `UTC` or `+05:30`."""
    if match := re.fullmatch(r"(?:utc|gmt)? ?([+-])([01]?\d)(?::?([0-5]\d))?", name, re.I):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        if found := find(name, available_timezones()):
            return ZoneInfo(found)
    raise ValueError(f"should be a zone such as Europe/Rome or +05:30, not {name!r}")


def offsets_at(seconds: NDArray[np.float64], zone: tzinfo) -> NDArray[np.float64]:
    """Return how far the zone's clock is ahead at each of these UTC times, in seconds."""
    # Clocks change on a quarter of an hour, and the zones' tables hold for a few centuries.
    rows, quarters = pd.factorize(np.nan_to_num(seconds).clip(-2e9, 8e9) // 900 * 900)
    utc = pd.DatetimeIndex(quarters.astype("datetime64[s]"))
    local = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return np.asarray((local - utc).total_seconds().take(rows))


def offsets_of(
    local: NDArray[np.float64], zone: tzinfo, second_pass: NDArray[np.bool_] | bool = False
) -> NDArray[np.float64]:
    """Return the offset of each reading of the zone's clock. A repeated hour has two passes."""
    before, after = (offsets_at(local + shift, zone) for shift in (-86_400, 86_400))
    fits_before, fits_after = (offsets_at(local - one, zone) == one for one in (before, after))
    return np.where(fits_after & (second_pass | ~fits_before), after, before)


def zone_in_name(name: str) -> str | None:
    """Return the zone that a header such as `Date Time, GMT-05:00` names."""
    name = name.replace("\u2212", "-")
    match = re.search(r"[A-Z][a-z]+(/[A-Z][a-zA-Z_]+)+([+-]\d+)?", name)
    if match and match[0] in available_timezones():  # First, as Etc/GMT+5 lies west of Greenwich.
        return match[0]
    if match := re.search(r"(?:gmt|utc) ?([+-]) ?([01]?\d(?::?[0-5]\d)?)(?!\d)", name, re.I):
        return match[1] + match[2]
    hours = [ABBREVIATIONS[word] for word in tokens(name)[1:] if word in ABBREVIATIONS]
    return f"{hours[0]:+03}:00" if hours else None
