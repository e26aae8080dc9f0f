"""Lengths of time as people write them, in settings, in cells and on the command line."""

import re
from contextlib import suppress

import pandas as pd


def seconds_in(text: str, strict: bool = False) -> float:
    """Return the seconds of `5 min` or `60d`. A plain number is seconds, and `6m` minutes.

    Where those two could as well be rows and months, `strict` refuses them.
    """
    match = re.fullmatch(r"([\d.]+(?:e-?\d+)?) ?([a-z]*)", text.lower())
    with suppress(ValueError):
        if match and not (strict and match[2] in ("", "m")):
            unit = {"d": "D", "w": "W", "week": "W", "weeks": "W"}.get(match[2], match[2])
            return pd.Timedelta(match[1] + unit).total_seconds() if unit else float(match[1])
    raise ValueError(f"should be seconds or a time such as `5 min`, not {text!r}")
